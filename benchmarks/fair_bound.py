"""Upper bounds on fair play. docs/solver.md gives the argument.

The face-down cards form a queue, and each card that is turned, wherever it lies, is the next one in it.
A fair player cannot tell this from the real game. The player here is told the queue and the stock or reserve.
"""

import argparse
import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dragon_env import GAMES, VALIDATION_DEALS, Game
from dragon_env.engine.game import position_in
from dragon_env.engine.position import STOCK
from dragon_env.files import write_atomically
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.search.depth_first import UNLIMITED
from dragon_env.search.exact import OUT_OF_ROOM, best_chance, new_memory
from dragon_env.statistics import rate_in_words

WON, LOST, UNDECIDED = "WL?"
_SMALL_ROWS = [1 << power for power in (10, 12, 14, 16)]  # these decide most deals, and nearly every win
_QUICK_ROWS, _MOST_QUICK_PASSES = 1 << 13, 16


def hidden_queue(game: Game) -> np.ndarray:
    """The face-down cards of a deal. They are in random order, as the deal is."""
    table = game.table
    piles = zip(table.piles, table.face_down, strict=True)
    return np.array([card for pile, down in piles for card in pile[:down]], np.int64)


def verdict(game: Game, queue: np.ndarray, most_rows: int) -> str:
    """Of a deal's queue game. Quick passes in new orders, which can only win, alternate with full ones."""
    position, stock = position_in(game).copy(), game.table.stock
    position["known"]["place"][0, stock], position["known"]["index"][0, stock] = STOCK, range(len(stock))
    salt = 0
    for rows in [*(rows for rows in _SMALL_ROWS if rows < most_rows), most_rows]:
        for _ in range(min(max(rows // _QUICK_ROWS // 4, 1), _MOST_QUICK_PASSES)):
            quick = new_memory(min(rows, _QUICK_ROWS), patience=0, noise=500 * (salt > 0), salt=salt)
            if best_chance(quick, position, queue) == 1:
                return WON
            salt += 1
        if (chance := best_chance(new_memory(rows, UNLIMITED), position, queue)) != OUT_OF_ROOM:
            return WON if chance else LOST
    return UNDECIDED


def _verdicts(name: str, most_rows: int, deals: Sequence[int]) -> list[str]:
    return [verdict(game := Game(name, deal), hidden_queue(game), most_rows) for deal in deals]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="dragon", choices=GAMES)
    parser.add_argument("--deals", type=int, default=2000, help="the first validation deals")
    parser.add_argument(
        "--effort", type=int, default=20, help="a search holds up to 2 to this many positions"
    )
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, help="write a letter for each deal; an interrupted run resumes")
    args = parser.parse_args()
    deals, settings = VALIDATION_DEALS[: args.deals], (args.game, 1 << args.effort)
    job = Job(functools.partial(_verdicts, *settings), deals, 10, settings)
    with running(job, Workers(args.workers), args.out, progress=True) as results:
        letters = "".join(results)
        if args.out:
            write_atomically(args.out, letters + "\n")
    found = Counter(letters)
    print(f"At most {rate_in_words(found[WON] + found[UNDECIDED], len(deals))}.")
    print(f"Of those, {found[UNDECIDED]} are undecided, and counted as won.")


if __name__ == "__main__":
    main()

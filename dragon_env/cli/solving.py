"""`dragon solve` and `dragon label`."""

import argparse
import functools
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dragon_env.cli import options
from dragon_env.engine.arguments import whole_number
from dragon_env.engine.cards import STOCK_ACTION
from dragon_env.engine.deals import TEST_DEALS, check_deal
from dragon_env.engine.game import Game
from dragon_env.evaluation.optima import write_optima
from dragon_env.evaluation.verdicts import write_verdicts
from dragon_env.files import write_atomically
from dragon_env.formats.deal_files import after_moves, read_positions
from dragon_env.formats.records import Deal, NumberedDeals, Record
from dragon_env.jobs.journal import Job, running
from dragon_env.jobs.workers import Workers
from dragon_env.search import solver
from dragon_env.statistics import rate_in_words


def _solve_all(nodes: int | None, seconds: float | None, deals: Sequence[Deal]) -> list[dict[str, Any]]:
    return [asdict(solver.solve(after_moves(deal), nodes, seconds)) for deal in deals]


def _as_read(deal: Deal) -> dict[str, Any]:
    """What was solved, so that a user can check it, and so that the answer can be read again."""
    return {"version": 1} | deal.model_dump(
        mode="json", exclude={"format", "version", "won"}, exclude_none=True
    )


def _line_in_words(game: Game, actions: list[int]) -> list[str]:
    """A numbered line for each move, but one for a row of draws."""
    rows: list[tuple[int, str, int]] = []
    for number, action in enumerate(actions, 1):
        words = game.describe(action)
        if action == STOCK_ACTION and rows and rows[-1][1] == words:
            rows[-1] = rows[-1][0], words, rows[-1][2] + 1
        else:
            rows.append((number, words, 1))
        game.play(action)
    return [f"{number:>4}. {words}" + f" {times} times" * (times > 1) for number, words, times in rows]


def _in_words(deal: Deal, answer: dict[str, Any]) -> str:
    game = after_moves(deal, reveal=True)
    played = f", after the record's {len(deal.moves)} moves" if isinstance(deal, Record) else ""
    lines = [deal.title() + played, str(game)]
    if game.won:
        lines.append("Winnable, in 0 moves: it is won already.")
    elif answer["winnable"]:
        lines += [f"Winnable, in {len(answer['actions'])} moves:", *_line_in_words(game, answer["actions"])]
    elif answer["winnable"] is None:
        lines.append(
            f"Undecided after {answer['nodes']:,} nodes. A higher --nodes or --seconds may decide it."
        )
    else:
        lines.append("Not winnable, even with all cards known.")
    return "\n".join(lines) + "\n"


def _chosen_deals(args: argparse.Namespace) -> Sequence[Deal]:
    if args.file is not None:
        return read_positions(args.file, args.game)
    if args.deal is not None:
        return [Deal(game=args.game or "dragon", deal=check_deal(args.deal))]
    return NumberedDeals(args.game or "dragon", _test_deals(args.deals))


def _test_deals(count: int) -> range:
    return TEST_DEALS[: whole_number(count, "--deals", 1, len(TEST_DEALS))]


def _solve(args: argparse.Namespace) -> None:
    """Say whether deals, or games under way, can be won with all cards known, and how."""
    solver.check_budget(args.nodes, args.seconds)
    deals, budget = _chosen_deals(args), (args.nodes, args.seconds)
    job = Job(functools.partial(_solve_all, *budget), deals, 1 if len(deals) < 1000 else 10, budget)
    lines = []
    with running(job, Workers(args.workers, args.ray), args.out, progress=len(deals) > 1) as answers:
        for deal, solution in zip(deals, answers, strict=True):
            answer = _as_read(deal) | solution
            if args.out:
                lines.append(json.dumps(answer) + "\n")
            if args.json or not args.out:
                print(json.dumps(answer) if args.json else _in_words(deal, answer), flush=True)
        if args.out:
            write_atomically(args.out, "".join(lines))


def _label(args: argparse.Namespace) -> None:
    """Remake the shipped verdicts of a game's test deals, or what perfect fair play wins of each."""
    workers, deals = Workers(args.workers, args.ray), _test_deals(args.deals)
    if args.fair:
        values = write_optima(args.game, args.out, workers, deals)
        print(f"Perfect fair play can expect {sum(values) / len(values):.1%} of these {len(values):,} deals.")
        return
    letters = write_verdicts(args.game, args.out, workers, deals, solver.check_budget(args.nodes, None)[0])
    print(f"Winnable: {rate_in_words(letters.count('W'), len(letters))}. Undecided: {letters.count('?')}.")


def add_commands(commands: Any) -> None:
    parser = options.add_command(commands, "solve", _solve)
    options.add_game(parser, default=None)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--deal", type=int, metavar="N", help="one deal number")
    source.add_argument("--deals", type=int, metavar="N", help="the first N test deals")
    source.add_argument(
        "--file", type=Path, help="deals, a position or a record, as docs/positions.md describes"
    )
    options.add_budget(parser)
    options.add_json(parser)
    options.add_job(parser, "the answers as JSON lines")

    parser = options.add_command(commands, "label", _label)
    options.add_game(parser)
    parser.add_argument("--deals", type=int, metavar="N", default=len(TEST_DEALS), help="only the first N")
    method = parser.add_mutually_exclusive_group()
    method.add_argument("--nodes", type=int, metavar="N", help="for each deal (default: 5,000,000)")
    method.add_argument("--fair", action="store_true", help="in place of verdicts, each deal's fair optimum")
    options.add_job(parser, "the verdicts", required=True)

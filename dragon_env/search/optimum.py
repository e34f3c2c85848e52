"""The exact win chance of perfect fair play, for positions with few unseen cards."""

import numpy as np

from dragon_env.engine.game import Game
from dragon_env.search.depth_first import UNLIMITED
from dragon_env.search.exact import OUT_OF_ROOM, best_chance, new_memory
from dragon_env.search.meter import spend
from dragon_env.search.turns import count_unseen
from dragon_env.states import States, positions_in

MOST_UNSEEN = 12
MOST_POSITIONS = 25_000_000
_FIRST_ROWS, _GROWTH = 1 << 13, 16
_NO_QUEUE = np.empty(0, np.int64)


def exact_chances(states: States, most_positions: int) -> np.ndarray | None:
    """Of each position, or None if all together need more than about `most_positions`."""
    chances, rows = np.empty(len(states)), _FIRST_ROWS
    memory, done = new_memory(rows, UNLIMITED), 0
    while done < len(states):
        chances[done] = best_chance(memory, positions_in(states)[done : done + 1], _NO_QUEUE)
        spend(memory.stack.state["moves"][0])
        memory.stack.state["moves"] = 0
        if chances[done] != OUT_OF_ROOM:
            done += 1
        elif (rows := rows * _GROWTH) * 3 // 4 < 2 * most_positions:
            memory = new_memory(rows, UNLIMITED)
        else:
            return None
    return chances


def fair_optimum(game: Game) -> float:
    """The win chance of perfect fair play from where a game stands, with no step limit.

    It reads no unseen card. A position with more than 12 of them is a `ValueError`, as the work grows with
    their factorial. So is one whose search needs more than 25 million positions.
    """
    if not isinstance(game, Game):
        raise ValueError(
            f'fair_optimum takes a Game, such as Game("dragon-mini", 7), not {type(game).__name__}'
        )
    states, advice = States.of([game]), "win_chance gives an estimate"
    if (unseen := count_unseen(states)[0]) > MOST_UNSEEN:
        raise ValueError(f"fair_optimum takes at most {MOST_UNSEEN} unseen cards, not {unseen}: {advice}")
    if (chances := exact_chances(states, MOST_POSITIONS)) is None:
        raise ValueError(f"exact fair play from here needs more than {MOST_POSITIONS:,} positions: {advice}")
    return float(chances[0])

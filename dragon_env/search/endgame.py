"""Positions with no unseen card. The solver's search decides them, so they need no estimate."""

import numpy as np

from dragon_env.engine.shortcuts import NO_SHORTCUT
from dragon_env.search.depth_first import LOST, WON, Tactics, new_stack, try_each
from dragon_env.search.meter import spend
from dragon_env.search.stretch import LONGEST_LINE
from dragon_env.search.visited import new_table, rows_for
from dragon_env.states import States, positions_in

_FIRST_ROWS = 256


def solve_endgames(states: States, nodes: int, found: np.ndarray, chosen: np.ndarray) -> None:
    """Write into `found` which of the `chosen` are won or lost. It gives each up after about `nodes`."""
    left, rows, patience = np.flatnonzero(chosen), _FIRST_ROWS, 0
    while len(left) and rows <= max(rows_for(nodes), _FIRST_ROWS):
        memory = new_stack(LONGEST_LINE), new_table(rows)
        status, _, moves, lines = try_each(
            positions_in(states[left]), *memory, Tactics(patience, counts=True), rows * 3 // 4, LONGEST_LINE
        )
        found["moves"][left] += moves
        spend(moves.sum())
        found["lost"][left] = status == LOST
        wins, lines = left[status == WON], lines[status == WON]
        found["chance"][wins], found["shortcut"][wins], found["line"][wins] = 1, NO_SHORTCUT, lines
        found["length"][wins] = np.count_nonzero(lines != NO_SHORTCUT, axis=1)
        left, rows, patience = left[(status != WON) & (status != LOST)], 4 * rows, 2 * patience + 2

"""Positions with no unseen card, which the solver's search settles without the network."""

import numpy as np

from dragon_env.engine.position import unseen_set
from dragon_env.engine.shortcuts import NO_SHORTCUT
from dragon_env.jit import kernel
from dragon_env.search.depth_first import EXHAUSTED, UNLIMITED, WON, Stack, begin, run
from dragon_env.search.visited import clear_table

_FIRST_ROWS = 256


@kernel
def settle_each(stack: Stack, table: np.ndarray, starts: np.ndarray, found: np.ndarray) -> None:
    """Write the wins among them into `found`. One that outgrows the table is missed, and counts as lost."""
    for row in range(len(starts)):
        rows, patience = _FIRST_ROWS, 0
        while not unseen_set(starts[row]) and rows <= len(table):
            clear_table(table[:rows])
            stack.frames[0].position = starts[row]
            begin(stack, patience, UNLIMITED, 0, 0)
            status, best = run(stack, table[:rows], rows * 3 // 4), found[row, 0]
            if status == WON:
                best.chance, best.shortcut, best.length = 1.0, NO_SHORTCUT, stack.state[0].depth
                for depth in range(best.length):
                    best.line[depth] = stack.frames[depth + 1].shortcut
            if status == WON or (status == EXHAUSTED and stack.state[0].complete):
                break
            rows, patience = 4 * rows, 2 * patience + 2

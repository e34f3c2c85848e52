"""Lines of shortcuts, played out move by move."""

from typing import NamedTuple

import numpy as np

from dragon_env.engine.moves import play
from dragon_env.engine.shortcuts import NO_SHORTCUT, next_action
from dragon_env.jit import kernel

SHORTCUT = np.int16
"""The type of a line's entries. A short line is filled up with `NO_SHORTCUT`."""


class Moves(NamedTuple):
    """The single moves that each line took."""

    actions: np.ndarray
    """The first of them, as many as were asked for."""
    counts: np.ndarray


@kernel
def _follow(positions: np.ndarray, lines: np.ndarray, actions: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(positions)):
        count = 0
        for at in range(lines.shape[1]):
            shortcut, action = lines[row, at], NO_SHORTCUT
            if shortcut == NO_SHORTCUT:
                break
            while action != shortcut:
                action = next_action(positions[row], shortcut)
                play(positions[row], action)
                if count < actions.shape[1]:
                    actions[row, count] = action
                count += 1
        counts[row] = count


def follow(positions: np.ndarray, lines: np.ndarray, most_actions: int = 0) -> Moves:
    """Play a line on each position, in place. Each shortcut must be on offer when its time comes."""
    moves = Moves(np.full((len(lines), most_actions), NO_SHORTCUT, SHORTCUT), np.empty(len(lines), np.int64))
    _follow(positions, np.ascontiguousarray(lines, SHORTCUT), *moves)
    return moves


def spelled_out(position: np.ndarray, line: np.ndarray) -> list[int]:
    """The single moves of a line, from an array of one position, which is left as it is."""
    most = len(line) * (position["talon"].size + 2)  # a shortcut draws through the stock at most once
    (actions,), (count,) = follow(position.copy(), line[None], most)
    return actions[:count].tolist()

"""The engine for your own Numba code. docs/search.md has an example.

Nothing here checks its arguments: an action that is not on offer may corrupt memory.
"""

import numpy as np

from dragon_env.engine.cards import N_DESTINATIONS, action_of
from dragon_env.engine.choices import offered_moves
from dragon_env.engine.deals import random_below
from dragon_env.engine.moves import has_move, play
from dragon_env.engine.position import is_won, progress
from dragon_env.engine.shortcuts import offered_shortcuts, take_shortcut
from dragon_env.jit import helper, kernel
from dragon_env.jit.intrinsics import count_bits, lowest_bit
from dragon_env.states import States, positions_in, states_at

__all__ = [
    "action_of",
    "count_bits",
    "has_move",
    "helper",
    "is_won",
    "kernel",
    "lowest_bit",
    "new_moves",
    "offered_moves",
    "offered_shortcuts",
    "play",
    "positions_of",
    "progress",
    "random_below",
    "states_of",
    "take_shortcut",
]


def positions_of(states: States) -> np.ndarray:
    """A new array with an element for each position, which compiled code may copy and play on."""
    return positions_in(states[np.arange(len(states))])


def states_of(positions: np.ndarray, like: States) -> States:
    """A copy of positions that came from `positions_of`, as `States` of the same game as `like`."""
    if not isinstance(positions, np.ndarray) or (positions.dtype, positions.ndim) != (
        positions_in(like).dtype,
        1,
    ):
        raise ValueError("positions must be an array from positions_of")
    if (positions["rules"] != np.array(like.rules.record(), positions.dtype["rules"])).any():
        raise ValueError(f"these are not all positions of {like.rules.name}")
    return states_at(like.rules, positions.copy())


def new_moves() -> np.ndarray:
    """Room for a set of moves: 8 integers, in which bit `card` of `moves[to]` is that move.

    Bit 52 of `moves[0]` is action 416.
    """
    return np.zeros(N_DESTINATIONS, np.int64)

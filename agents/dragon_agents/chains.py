"""Chains in games that build in suit: each card waits for one other, and its move frees one other.

These are read off the position as it stands. No move is played.
"""

import numpy as np

from dragon_env.engine.cards import N_PILES
from dragon_env.engine.jit import Record, compiled

CHAIN_FEATURES = 14
_LONGEST = 12


@compiled
def _is_face_up(view: Record, card: int) -> bool:
    place = view.place[card]
    return place < N_PILES and view.index[card] >= view.face_down[place]


@compiled
def _describe_what_follows(position: Record, card: int, out: np.ndarray) -> None:
    """A card's move uncovers a card, which goes up or takes the next lower one, whose move uncovers ..."""
    view = position.known
    first = card
    for length in range(_LONGEST):
        pile, index = view.place[card], view.index[card]
        out[0] = length / 3
        if index == 0:
            out[1] = 1  # it ends in an empty pile
            return
        if index == view.face_down[pile]:
            out[2], out[3] = 1, index / 3  # it turns a card over
            return
        uncovered = position.under[card]
        if uncovered % 13 == view.home[uncovered // 13]:
            card = uncovered
            out[4] += 0.5
        elif uncovered - 1 == card or uncovered - 1 == first:
            out[5] = 1  # it comes back to its start
            return
        elif not _is_face_up(view, uncovered - 1):
            out[6] = 1  # it waits for a card to turn up
            return
        else:
            card = uncovered - 1
            if view.place[card] == pile and view.index[card] < index:
                out[7] = 1  # a card would have to move onto its own pile


@compiled
def _describe_what_it_awaits(position: Record, grid: np.ndarray, card: int, out: np.ndarray) -> None:
    """A card waits for the one that covers its next higher card, which waits for ..."""
    view = position.known
    first = card
    for length in range(_LONGEST):
        out[8] = length / 3
        if card % 13 == 12:
            out[9] = 1  # only an empty pile starts it
            return
        if not _is_face_up(view, card + 1):
            out[10] = 1
            return
        pile, index = view.place[card + 1], view.index[card + 1] + 1
        if pile == view.place[card] and index > view.index[card]:
            out[11] = 1
        if index == view.height[pile]:
            out[12] = 1  # it can start now
            return
        card = grid[pile, index]
        if card == first:
            out[13] = 1
            return


@compiled
def describe_chains(position: Record, grid: np.ndarray, card: int, out: np.ndarray) -> None:
    """Fill `CHAIN_FEATURES` zeros for a card."""
    if _is_face_up(position.known, card):
        _describe_what_follows(position, card, out)
        _describe_what_it_awaits(position, grid, card, out)

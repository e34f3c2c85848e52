"""Chains in games that build in suit: each card waits for one other, and its move frees one other.

These are read off the position as it stands. No move is played.
"""

import numpy as np

from dragon_env.engine.cards import rank_of, suit_of
from dragon_env.engine.position import is_face_up, is_king
from dragon_env.jit import Struct, helper

# How the chain of cards that a move frees ends.
GOES_ON, EMPTIES_A_PILE, TURNS_A_CARD, COMES_BACK, AWAITS_A_CARD = range(5)
# How the chain of cards that a card waits for starts.
UNTRACED, NEEDS_AN_EMPTY_PILE, NEEDS_A_CARD, CAN_START, IS_A_CIRCLE = range(5)
LONGEST = 12


@helper
def what_follows(position: Struct, card: int) -> tuple[int, int, int, int, bool]:
    """A card's move uncovers one, which goes up or takes the next lower card, whose move uncovers one ...

    Returns how that ends, its length, the cards that go up on the way, the cards under its last one,
    and whether some card would have to move onto its own pile.
    """
    view = position.known
    first, ups, blocked = card, 0, False
    for length in range(LONGEST):
        pile, index = view.place[card], view.index[card]
        if index == view.face_down[pile]:
            return TURNS_A_CARD if index else EMPTIES_A_PILE, length, ups, index, blocked
        uncovered = position.under[card]
        if rank_of(uncovered) == view.home[suit_of(uncovered)]:
            card = uncovered
            ups += 1
        elif uncovered - 1 == card or uncovered - 1 == first:
            return COMES_BACK, length, ups, index, blocked
        elif not is_face_up(view, uncovered - 1):
            return AWAITS_A_CARD, length, ups, index, blocked
        else:
            card = uncovered - 1
            blocked |= view.place[card] == pile and view.index[card] < index
    return GOES_ON, LONGEST, ups, view.index[card], blocked


@helper
def what_it_awaits(position: Struct, grid: np.ndarray, card: int) -> tuple[int, int, bool]:
    """A card waits for the one that covers its next higher card, which waits for ...

    Returns how that starts, its length, and whether some card would have to move onto its own pile.
    """
    view = position.known
    first, blocked = card, False
    for length in range(LONGEST):
        if is_king(position, card):
            return NEEDS_AN_EMPTY_PILE, length, blocked
        if not is_face_up(view, card + 1):
            return NEEDS_A_CARD, length, blocked
        pile, index = view.place[card + 1], view.index[card + 1] + 1
        blocked |= pile == view.place[card] and index > view.index[card]
        if index == view.height[pile]:
            return CAN_START, length, blocked
        card = grid[pile, index]
        if card == first:
            return IS_A_CIRCLE, length, blocked
    return UNTRACED, LONGEST, blocked

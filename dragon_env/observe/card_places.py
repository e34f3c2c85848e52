"""Where each card lies, as columns with an entry for each card. They come from the view alone."""

from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, NO_CARD
from dragon_env.engine.position import ABSENT, STOCK, WASTE, talon_size
from dragon_env.jit import Struct, helper
from dragon_env.jit.columns import (
    LENGTH,
    Column,
    column,
    look_up,
    look_up_16,
    running_sums,
    store_column,
    where,
)
from dragon_env.jit.intrinsics import load_word, scratch
from dragon_env.observe.card_columns import SOME_UNSEEN_CARD

CARD = np.arange(LENGTH, dtype=np.int8)
SUIT, RANK = np.divmod(CARD % N_CARDS, N_RANKS)
NOWHERE = LENGTH - 1
"""The spot of every card that is not in play."""


class Places(NamedTuple):
    """Each is 0, or `NO_CARD`, for a card that it does not apply to."""

    place: Column
    in_pile: Column
    in_talon: Column
    face_up: Column
    pile_index: Column
    above: Column
    pile_face_down: Column
    talon_index: Column
    home_gap: Column
    under: Column
    over: Column
    spot: Column
    """Its index in `line`."""
    line: Column
    """Not by card: each pile from its bottom, and then the talon. The first card is at index 1."""


@helper
def _line_up(spot: Column) -> Column:
    line, spots = scratch(), scratch()
    store_column(line, (spot & 0) + SOME_UNSEEN_CARD)
    store_column(spots, spot)
    for first in range(0, N_CARDS, 8):
        word = load_word(spots, first)  # a load between two of these stores would wait for the first
        for at in range(8):
            line[word >> 8 * at & 0xFF] = first + at
    return column(line)


@helper
def find_places(position: Struct) -> Places:
    view = position.known
    place, index = where(column(CARD) < N_CARDS, column(view.place), ABSENT), column(view.index)
    in_pile, in_talon = place < N_PILES, (place == WASTE) | (place == STOCK)
    in_play, face_down = in_pile | in_talon, in_pile * look_up_16(column(view.face_down), place)
    heights = (column(CARD) < N_PILES) * column(view.height)
    spot = where(in_play, look_up_16(running_sums(heights) - heights, place) + index + 1, NOWHERE)
    above, line = in_pile * (look_up_16(heights, place) - index - 1), _line_up(spot)
    has_next = (above > 0) | in_talon & (index < talon_size(position) - 1)
    return Places(
        place,
        in_pile,
        in_talon,
        in_pile & (index >= face_down),
        in_pile * index,
        above,
        face_down,
        in_talon * index,
        in_play * (column(RANK) - look_up_16(column(view.home), column(SUIT))),
        where(in_play & (index > 0), look_up(line, spot - 1), NO_CARD),
        where(has_next, look_up(line, spot + has_next), NO_CARD),
        spot,
        line,
    )

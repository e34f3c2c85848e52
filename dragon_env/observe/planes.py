"""The `compact` and `planes` observations, written from the player's view alone."""

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS
from dragon_env.engine.position import ABSENT, COMPACT_SIZE, N_PLACES, STOCK, UNSEEN, VIEW, WASTE
from dragon_env.engine.rule_columns import RULE_HIGHS
from dragon_env.engine.rules import MAX_FACE_DOWN, MAX_STOCK
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import SCRATCH_SIZE, copy_record, record_bytes, scratch

# Planes of one value for each card: its place, whether it is face down, and, as two one-hot digits,
# the cards in its way (on top of it, or before it in the stock).
FACE_DOWN_PLANE = N_PLACES
UNITS_PLANES = FACE_DOWN_PLANE + 1
EIGHTS_PLANES = UNITS_PLANES + 8
CARD_PLANES = EIGHTS_PLANES + 7
# A pile's planes: one-hot of 0 to 6 cards face down, or of the pile being empty.
PILE_PLANES = MAX_FACE_DOWN + 2
PILES_START = N_CARDS * CARD_PLANES
STOCK_START = PILES_START + N_PILES * PILE_PLANES
WASTE_START = STOCK_START + MAX_STOCK + 1
PLANES_SIZE = WASTE_START + MAX_STOCK + 1
# The rules follow as thermometer codes, in which a value that training never met still lies between others.
_RULE_STARTS = np.cumsum(RULE_HIGHS, dtype=np.int64) - RULE_HIGHS
_RULE_LEVELS = np.concatenate([np.arange(high, dtype=np.uint8) for high in RULE_HIGHS])

# The count of a card that is unseen or home. Both digits keep the sign bit, so this one matches no digit.
_NO_COUNT = -1
_SIGN_BIT = -0b1000_0000
_UNITS_DIGIT = _SIGN_BIT | 0b000_0111
_EIGHTS_DIGIT = _SIGN_BIT | 0b111_1000


def compact_high(has_short_deck: bool) -> np.ndarray:
    """The highest value of each byte of a compact observation."""
    place = ABSENT if has_short_deck else UNSEEN
    return np.array([(place, N_CARDS - 1, N_CARDS, MAX_FACE_DOWN, N_RANKS, MAX_STOCK, MAX_STOCK)], VIEW).view(
        np.uint8
    )


def rules_as_planes(rows: np.ndarray) -> np.ndarray:
    """For each column, as many values as its highest, of which as many as its own are 1."""
    return (rows.repeat(RULE_HIGHS, axis=-1) > _RULE_LEVELS).view(np.uint8)


def rules_in_planes(codes: np.ndarray) -> np.ndarray:
    """The inverse of `rules_as_planes` for a batch, with no check."""
    return np.add.reduceat(codes != 0, _RULE_STARTS, axis=1, dtype=np.uint8)


@helper
def write_compact(view: Struct, out: np.ndarray) -> None:
    """The view's own bytes."""
    copy_record(view, out)


@helper
def _write_card_planes(view: Struct, out: np.ndarray) -> None:
    # Each loop runs over all cards with no branch, so it compiles to a few vector instructions.
    # Lanes past the last card spill into the next plane, which is written afterwards.
    known = record_bytes(view)
    place, index, in_the_way, covered = scratch(), scratch(), scratch(), scratch()
    for card in range(SCRATCH_SIZE):
        place[card], index[card] = known[card], known[N_CARDS + card]
    waste_size = view.waste_size
    for card in range(SCRATCH_SIZE):
        before_it = np.int8(index[card] - waste_size)
        on_top = np.int8(-1 - before_it)
        in_the_way[card] = (
            before_it if place[card] == STOCK else on_top if place[card] == WASTE else _NO_COUNT
        )
        covered[card] = 0
    for pile in range(N_PILES):
        here, last, face_down = np.int8(pile), np.int8(view.height[pile] - 1), view.face_down[pile]
        for card in range(SCRATCH_SIZE):
            in_the_way[card] = last - index[card] if place[card] == here else in_the_way[card]
            covered[card] |= (place[card] == here) & (index[card] < face_down)
    for plane in range(N_PLACES):
        for card in range(SCRATCH_SIZE):
            out[plane * N_CARDS + card] = place[card] == np.int8(plane)
    for card in range(SCRATCH_SIZE):
        out[FACE_DOWN_PLANE * N_CARDS + card] = covered[card]
    for digit in range(8):
        for card in range(SCRATCH_SIZE):
            units = np.int8(in_the_way[card] & _UNITS_DIGIT)
            out[(UNITS_PLANES + digit) * N_CARDS + card] = units == np.int8(digit)
    for digit in range(7):
        for card in range(SCRATCH_SIZE):
            eights = np.int8(in_the_way[card] & _EIGHTS_DIGIT)
            out[(EIGHTS_PLANES + digit) * N_CARDS + card] = eights == np.int8(8 * digit)


@helper
def write_planes(view: Struct, out: np.ndarray) -> None:
    _write_card_planes(view, out)
    for index in range(PILES_START, PLANES_SIZE):
        out[index] = 0
    for pile in range(N_PILES):
        plane = view.face_down[pile] if view.height[pile] else PILE_PLANES - 1
        out[PILES_START + pile * PILE_PLANES + plane] = 1
    out[STOCK_START + view.stock_size] = 1
    out[WASTE_START + view.waste_size] = 1


@helper
def write_view(view: Struct, out: np.ndarray) -> None:
    """Write the larger observation that `out` has room for, if any. The place of the rules stays as it is."""
    if len(out) >= PLANES_SIZE:
        write_planes(view, out)
    elif len(out) >= COMPACT_SIZE:
        write_compact(view, out)

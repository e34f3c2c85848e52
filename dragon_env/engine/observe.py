"""Observations and masks, written from the player's view alone."""

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES, NO_CARD, STOCK_ACTION
from dragon_env.engine.intrinsics import SCRATCH_SIZE, copy_record, record_bytes, scratch, spread_bits
from dragon_env.engine.jit import Record, compiled
from dragon_env.engine.position import MAX_STOCK, N_PLACES, STOCK, UNSEEN, VIEW, WASTE

COMPACT_SIZE = VIEW.itemsize
COMPACT_HIGH = np.array([(UNSEEN, N_CARDS - 1, N_CARDS, N_PILES - 1, 13, MAX_STOCK, MAX_STOCK)], VIEW).view(
    np.uint8
)

# Planes of one value for each card: its place, whether it is face down, and, as two one-hot digits,
# the cards in its way (on top of it, or before it in the stock).
FACE_DOWN_PLANE = N_PLACES
UNITS_PLANES = FACE_DOWN_PLANE + 1
EIGHTS_PLANES = UNITS_PLANES + 8
CARD_PLANES = EIGHTS_PLANES + 7
# A pile's planes: one-hot of 0 to 6 cards face down, or of the pile being empty.
PILE_PLANES = 8
PILES_START = N_CARDS * CARD_PLANES
STOCK_START = PILES_START + N_PILES * PILE_PLANES
WASTE_START = STOCK_START + MAX_STOCK + 1
PLANES_SIZE = WASTE_START + MAX_STOCK + 1


@compiled
def write_compact(view: Record, out: np.ndarray) -> None:
    """The view's own bytes."""
    copy_record(view, out)


@compiled
def _write_card_planes(view: Record, out: np.ndarray) -> None:
    # Each loop runs over all cards with no branch, so it compiles to a few vector instructions.
    # Lanes past the last card spill into the next plane, which is written afterwards.
    known = record_bytes(view)
    place, index, in_the_way, covered = scratch(), scratch(), scratch(), scratch()
    for card in range(SCRATCH_SIZE):
        place[card], index[card] = known[card], known[N_CARDS + card]
    waste_size = view.waste_size
    for card in range(SCRATCH_SIZE):
        ahead = np.int8(index[card] - waste_size)
        in_the_way[card] = ahead if place[card] == STOCK else ~ahead if place[card] == WASTE else -1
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
            out[(UNITS_PLANES + digit) * N_CARDS + card] = np.int8(in_the_way[card] & ~0x78) == np.int8(digit)
    for digit in range(7):
        for card in range(SCRATCH_SIZE):
            out[(EIGHTS_PLANES + digit) * N_CARDS + card] = np.int8(in_the_way[card] & ~7) == np.int8(
                8 * digit
            )


@compiled
def write_planes(view: Record, out: np.ndarray) -> None:
    _write_card_planes(view, out)
    for index in range(PILES_START, PLANES_SIZE):
        out[index] = 0
    for pile in range(N_PILES):
        plane = view.face_down[pile] if view.height[pile] else PILE_PLANES - 1
        out[PILES_START + pile * PILE_PLANES + plane] = 1
    out[STOCK_START + view.stock_size] = 1
    out[WASTE_START + view.waste_size] = 1


@compiled
def write_mask(moves: np.ndarray, out: np.ndarray) -> None:
    spread_bits(moves, out)
    out[STOCK_ACTION] = moves[0] >> NO_CARD

"""The hash table of the positions that a search has met. Equivalent positions have the same 128-bit key.

A search that keeps something for each position keeps it in an array with the same rows.
"""

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES
from dragon_env.engine.deals import mix
from dragon_env.engine.moves import cards_at_home
from dragon_env.engine.position import face_up_cards, reserve_size
from dragon_env.engine.shortcuts import run_bases
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import as_bits, load_word

Key = tuple[np.uint64, np.uint64]
_ROW = np.dtype([("first", np.uint64), ("second", np.uint64)])
_IN_USE = np.uint64(1)  # set in every stored key, as 0 marks a free row


@helper
def _absorb(key: Key, part: int, word: int) -> Key:
    """Each part of a position is hashed on its own, so that the processor can work on all of them at once."""
    bits = mix(as_bits(word) + as_bits(part + 1) * np.uint64(0x9E3779B97F4A7C15))
    return key[0] + bits, key[1] + (bits ^ bits >> np.uint64(29)) * np.uint64(0xD6E8FEB86659FD93)


@helper
def position_key(position: Struct) -> Key:
    """Only for comparing positions that arise from the same deal."""
    view = position.known
    key = _absorb((np.uint64(0), np.uint64(0)), 0, face_up_cards(position))
    key = _absorb(key, 1, cards_at_home(position))
    extra = 0
    if position.rules.twin_runs:
        # Runs are in order, so their cards and bases fix them, but for which of two twins a card lies on.
        key = _absorb(key, 3, run_bases(position))
        for pile in range(N_PILES):
            extra = extra << 3 | view.face_down[pile]
    else:
        # What each card lies on fixes the piles, but for their order. That matters only to the reserve.
        for first in range(0, N_CARDS, 8):
            key = _absorb(key, 3 + first, load_word(position.under, min(first, N_CARDS - 8)))
        for pile in range(reserve_size(position)):
            extra = extra << 6 | position.top[pile] + 1
    draw = position.rules.draw
    if draw and view.stock_size and view.waste_size % draw:  # else a new pass shows the same cards
        extra |= view.waste_size << 32
    return _absorb(key, 2, extra)


@helper
def find_row(table: np.ndarray, key: Key) -> np.int64:
    """The row that holds a key, or else the free one where it belongs. The table must have room."""
    last = len(table) - 1
    row = np.int64(key[0] >> np.uint64(1)) & last
    while table[row].second and (table[row].first != key[0] or table[row].second != key[1] | _IN_USE):
        row = (row + 1) & last
    return row


@helper
def is_free(table: np.ndarray, row: np.int64 | int) -> bool:
    return not table[row].second


@helper
def put_key(table: np.ndarray, row: np.int64, key: Key) -> None:
    table[row].first, table[row].second = key[0], key[1] | _IN_USE


@helper
def add_key(table: np.ndarray, key: Key) -> bool:
    """Returns whether the key was new."""
    row = find_row(table, key)
    if not is_free(table, row):
        return False
    put_key(table, row, key)
    return True


@kernel
def copy_keys(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(source)):
        if not is_free(source, row):
            add_key(target, (source[row].first, source[row].second))


def new_table(rows: int) -> np.ndarray:
    """`rows` is a power of two."""
    return np.zeros(rows, _ROW)


def rows_for(nodes: int) -> int:
    """Of a table with room for a search of this many nodes."""
    return 1 << (nodes * 5 // 4).bit_length()


@helper
def clear_table(table: np.ndarray) -> None:
    for row in range(len(table)):
        table[row].first = table[row].second = 0

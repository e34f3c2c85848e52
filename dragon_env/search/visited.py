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
_IN_USE = np.uint64(1)  # set in every stored key, as 0 marks a free row


@helper
def _absorb(key: Key, word: int) -> Key:
    return mix(key[0] ^ as_bits(word)), mix(key[1] + as_bits(word))


@helper
def position_key(position: Struct) -> Key:
    """Only for comparing positions that arise from the same deal."""
    view = position.known
    key = _absorb((np.uint64(0x243F6A8885A308D3), np.uint64(0x13198A2E03707344)), face_up_cards(position))
    key = _absorb(key, cards_at_home(position))
    extra = 0
    if position.rules.twin_runs:
        # Runs are in order, so their cards and bases fix them, but for which of two twins a card lies on.
        key = _absorb(key, run_bases(position))
        for pile in range(N_PILES):
            extra = extra << 3 | view.face_down[pile]
    else:
        # What each card lies on fixes the piles, but for their order. That matters only to the reserve.
        for first in range(0, N_CARDS, 8):
            key = _absorb(key, load_word(position.under, min(first, N_CARDS - 8)))
        for pile in range(reserve_size(position)):
            extra = extra << 6 | position.top[pile] + 1
    draw = position.rules.draw
    if draw and view.stock_size and view.waste_size % draw:  # else a new pass shows the same cards
        extra |= view.waste_size << 32
    return _absorb(key, extra)


@helper
def find_row(table: np.ndarray, key: Key) -> int:
    """The row that holds a key, or else the free one where it belongs. The table must have room."""
    last = len(table) - 1
    row = np.int64(key[0] >> np.uint64(1)) & last
    while table[row, 1] and (table[row, 0] != key[0] or table[row, 1] != key[1] | _IN_USE):
        row = (row + 1) & last
    return row


@helper
def is_free(table: np.ndarray, row: int) -> bool:
    return not table[row, 1]


@helper
def put_key(table: np.ndarray, row: int, key: Key) -> None:
    table[row, 0], table[row, 1] = key[0], key[1] | _IN_USE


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
            add_key(target, (source[row, 0], source[row, 1]))


def new_table(rows: int) -> np.ndarray:
    """`rows` is a power of two."""
    return np.zeros((rows, 2), np.uint64)


def rows_for(nodes: int) -> int:
    """Of a table with room for a search of this many nodes."""
    return 1 << (nodes * 5 // 4).bit_length()


@helper
def clear_table(table: np.ndarray) -> None:
    for row in range(len(table)):
        table[row, 0] = table[row, 1] = 0

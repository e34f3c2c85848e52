"""The positions that a search has met, as 128-bit keys that are equal for equivalent positions."""

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_PILES
from dragon_env.engine.deals import mix
from dragon_env.engine.moves import cards_at_home
from dragon_env.engine.position import face_up_cards, reserve_size
from dragon_env.engine.shortcuts import run_bases
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import as_bits, load_word

Key = tuple[np.uint64, np.uint64]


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
def add_key(table: np.ndarray, key: Key) -> bool:
    """Add a key to a table with room and a power of two rows. Returns whether it was new."""
    last = len(table) - 1
    first, second = key[0], key[1] | np.uint64(1)  # 0 marks a free row
    row = np.int64(first >> np.uint64(1)) & last
    while table[row, 1]:
        if table[row, 0] == first and table[row, 1] == second:
            return False
        row = (row + 1) & last
    table[row, 0], table[row, 1] = first, second
    return True


@kernel
def copy_keys(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(source)):
        if source[row, 1]:
            add_key(target, (source[row, 0], source[row, 1]))


def new_table(rows: int) -> np.ndarray:
    return np.zeros((rows, 2), np.uint64)


def table_for(nodes: int) -> np.ndarray:
    """A table with room for a search of this many nodes."""
    return new_table(1 << (nodes * 5 // 4).bit_length())


@helper
def clear_table(table: np.ndarray) -> None:
    for row in range(len(table)):
        table[row, 0] = table[row, 1] = 0

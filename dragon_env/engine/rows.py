"""The kernels of `States`. Each runs over an array of positions, and is compiled only if it is used."""

import numpy as np

from dragon_env.engine.choices import offered_moves, write_mask
from dragon_env.engine.deals import fill_deck, mix
from dragon_env.engine.moves import any_move, has_move, play
from dragon_env.engine.position import COMPACT_SIZE, deal, is_won, progress
from dragon_env.engine.shortcuts import (
    NO_SHORTCUT,
    offered_shortcuts,
    shortcut_length,
    shortcut_to_follow,
    take_shortcut,
)
from dragon_env.jit import kernel
from dragon_env.jit.intrinsics import load_word, record_bytes

_MOST_FORCED = 200  # more than a whole game's worth, unless the only shortcuts go round in a circle


@kernel
def deal_rows(
    positions: np.ndarray, numbered: np.ndarray, deals: np.ndarray, decks: np.ndarray, reveal: bool
) -> None:
    for row in range(len(positions)):
        if numbered[row]:
            fill_deck(decks[row], deals[row])
        deal(positions[row], decks[row], reveal)


@kernel
def write_status(positions: np.ndarray, won: np.ndarray, progresses: np.ndarray) -> None:
    for row in range(len(positions)):
        won[row], progresses[row] = is_won(positions[row]), progress(positions[row])


@kernel
def write_keys(positions: np.ndarray, salt: np.uint64, keys: np.ndarray) -> None:
    for row in range(len(positions)):
        key, known = salt, record_bytes(positions[row].known)
        for offset in range(0, COMPACT_SIZE, 8):
            key = mix(key ^ mix(load_word(known, min(offset, COMPACT_SIZE - 8))))
        keys[row] = key


@kernel
def write_move_masks(positions: np.ndarray, useful: bool, masks: np.ndarray, moves: np.ndarray) -> None:
    for row in range(len(positions)):
        offered_moves(positions[row], useful, False, moves)
        write_mask(moves, masks[row])


@kernel
def play_moves(
    before: np.ndarray,
    actions: np.ndarray,
    after: np.ndarray,
    refused: np.ndarray,
    made: np.ndarray,
    moves: np.ndarray,
) -> None:
    for row in range(len(before)):
        after[row] = before[row]
        offered_moves(before[row], False, False, moves)
        offered = has_move(moves, actions[row])
        refused[row], made[row] = not offered and any_move(moves), offered
        if offered:
            play(after[row], actions[row])


@kernel
def write_shortcut_masks(positions: np.ndarray, masks: np.ndarray, sets: np.ndarray) -> None:
    for row in range(len(positions)):
        offered_moves(positions[row], False, False, sets[0])
        offered_shortcuts(positions[row], sets[0], sets[1])
        write_mask(sets[1], masks[row])


@kernel
def play_shortcuts(
    before: np.ndarray,
    actions: np.ndarray,
    after: np.ndarray,
    refused: np.ndarray,
    made: np.ndarray,
    sets: np.ndarray,
    play_on: bool,
) -> None:
    for row in range(len(before)):
        after[row], refused[row], made[row], chosen = before[row], False, 0, actions[row]
        for _ in range(1 + _MOST_FORCED * play_on):
            offered_moves(after[row], False, False, sets[0])
            shortcut = shortcut_to_follow(after[row], sets[0], chosen, sets[1])
            if shortcut == NO_SHORTCUT or (chosen != NO_SHORTCUT and shortcut != chosen):
                refused[row] = chosen != NO_SHORTCUT and any_move(sets[1])
                break
            made[row] += shortcut_length(after[row], shortcut)
            take_shortcut(after[row], shortcut)
            chosen = NO_SHORTCUT

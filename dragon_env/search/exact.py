"""Perfect fair play, by a search of every line and of every card that may show."""

from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import N_ACTIONS, N_DESTINATIONS, N_PILES, NO_CARD
from dragon_env.engine.chance import arrange_outcome, count_outcomes, shown_card
from dragon_env.engine.deals import mix
from dragon_env.engine.moves import cards_at_home
from dragon_env.engine.position import (
    UNSEEN,
    count_face_down,
    face_up_cards,
    is_won,
    lies_in_order,
    reserve_size,
    talon_has_unseen,
    talon_size,
)
from dragon_env.engine.shortcuts import (
    NO_SHORTCUT,
    forced_shortcut,
    keep_only,
    shortcut_length,
    take_shortcut,
)
from dragon_env.engine.worlds import swap_unseen
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import as_bits
from dragon_env.search.depth_first import ACTION_BITS, Stack, list_shortcuts, new_stack
from dragon_env.search.turns import comes_late
from dragon_env.search.visited import find_row, is_free, new_table, position_key, put_key

OUT_OF_ROOM = -1.0
_DEEPEST = 100_000

# Beside each frame of the stack. A stretch starts at its *root*, just after cards have shown.
_CHANCE = np.dtype(
    [
        ("offered", np.int64, N_DESTINATIONS),
        ("root", np.int64),
        ("row", np.int64),  # of a root, in the table
        ("best", np.float64),  # of a root, so far
        ("turn", np.int64),  # the shortcut whose outcomes are being summed
        ("outcomes", np.float64),
        ("done", np.int64),
        ("total", np.float64),
    ]
)


class Memory(NamedTuple):
    stack: Stack
    chances: np.ndarray
    table: np.ndarray
    values: np.ndarray
    """The win chance of each root in the table."""


def new_memory(rows: int, patience: int, noise: int = 0, salt: int = 0) -> Memory:
    """Room for `rows`, a power of two. The rest is as for a depth-first search."""
    depth = min(rows, _DEEPEST)
    stack = new_stack(depth)
    stack.state[["patience", "noise", "salt", "complete"]] = patience, noise, salt, True
    return Memory(stack, np.empty(depth, _CHANCE), new_table(rows), np.zeros(rows))


@helper
def _known_key(position: Struct) -> np.uint64:
    """Equal for positions that are the same to a fair player, whatever the order of their piles."""
    view, rules, factor = position.known, position.rules, np.uint64(0x9E3779B97F4A7C15)
    key = mix(mix(cards_at_home(position)) + as_bits(face_up_cards(position)))
    for pile in range(N_PILES):
        word, card = as_bits(pile + 1 if pile < reserve_size(position) else 0), position.top[pile]
        while card != NO_CARD:
            if not (rules.twin_runs and lies_in_order(position, card)):  # either twin will do
                word = word * factor + as_bits(1 + (NO_CARD if view.place[card] == UNSEEN else card))
            card = position.under[card]
        key += mix(word)
    shifted = rules.draw and view.stock_size and (view.waste_size % rules.draw or talon_has_unseen(position))
    word = as_bits(1 + (view.waste_size if shifted else 0))
    for at in range(talon_size(position)):
        card = position.talon[at]
        word = word * factor + as_bits(1 + (NO_CARD if view.place[card] == UNSEEN else card))
    return key ^ mix(word)


@helper
def _play_forced(position: Struct, state: Struct) -> int:
    """Play safe cards up, but stop before one that turns a card. Returns that shortcut, or `NO_SHORTCUT`."""
    while not (position.rules.draw and talon_has_unseen(position)):
        forced = forced_shortcut(position)
        if forced == NO_SHORTCUT or shown_card(position, forced, 0) != NO_CARD:
            return forced
        state.moves += shortcut_length(position, forced)
        take_shortcut(position, forced)
    return NO_SHORTCUT


@helper
def _enter(memory: Memory, depth: int, queued: bool) -> bool:
    """Put a new frame's shortcuts on the agenda, unless its position is won or known. False without room."""
    state, frame, chance = memory.stack.state[0], memory.stack.frames[depth], memory.chances[depth]
    table, agenda, root = memory.table, memory.stack.agenda, memory.chances[chance.root]
    frame.last, chance.turn, chance.best, chance.row = frame.first, NO_SHORTCUT, 0.0, -1
    forced = _play_forced(frame.position, state)
    if is_won(frame.position):
        root.best = 1.0
        return True
    # A position of an earlier stretch may still be the best of this one. But with a queue, one win ends all.
    if depth == chance.root or queued:
        key = _known_key(frame.position), np.uint64(0)
    else:
        key = position_key(frame.position)
        key = key[0] + mix(root.row + 1), key[1]
    row = find_row(table, key)
    if not is_free(table, row):
        if depth == chance.root:
            chance.best = memory.values[row]
        return True
    if (
        state.nodes > len(table) * 3 // 4
        or depth + 1 == len(memory.chances)
        or frame.first + N_ACTIONS > len(agenda)
    ):
        return False
    put_key(table, row, key)
    chance.row = row
    state.nodes += 1
    if forced == NO_SHORTCUT:
        list_shortcuts(state, frame, agenda)
    else:
        keep_only(state.shortcuts, forced)
        agenda[frame.last] = forced
        frame.last += 1
    for to in range(N_DESTINATIONS):
        chance.offered[to] = state.shortcuts[to]
    return True


@helper
def _next_shortcut(memory: Memory, depth: int, queued: bool) -> int:
    """What a frame tries next: its turn with another outcome, or another shortcut, or `NO_SHORTCUT`."""
    frames, chances = memory.stack.frames, memory.chances
    frame, chance, root = frames[depth], chances[depth], chances[chances[depth].root]
    if chance.turn != NO_SHORTCUT:
        at_most = (chance.total + chance.outcomes - chance.done) / chance.outcomes
        if at_most > root.best and chance.done < chance.outcomes:
            return chance.turn
        root.best, chance.turn = max(root.best, at_most), NO_SHORTCUT
    while frame.last > frame.first and root.best < 1:
        frame.last -= 1
        shortcut = memory.stack.agenda[frame.last] & (1 << ACTION_BITS) - 1
        if shown_card(frame.position, shortcut, 0) == NO_CARD:
            return shortcut
        if depth == chance.root or not comes_late(
            frames[depth - 1].position, chances[depth - 1].offered, frame.shortcut, frame.position, shortcut
        ):
            chance.turn, chance.done, chance.total = shortcut, 0, 0.0
            chance.outcomes = 1.0 if queued else count_outcomes(frame.position, shortcut)
            return shortcut
    return NO_SHORTCUT


@kernel
def best_chance(memory: Memory, positions: np.ndarray, queue: np.ndarray) -> float:
    """The win chance of `positions[0]`, or `OUT_OF_ROOM`. A memory that ran out is of no more use.

    With a `queue`, the face-down cards turn in its order, from its end, and the player knows that.
    """
    frames, chances, queued = memory.stack.frames, memory.chances, len(queue) > 0
    frames[0].position, frames[0].first, frames[0].setbacks, chances[0].root = positions[0], 0, 0, 0
    depth = 0
    while True:
        if not _enter(memory, depth, queued):
            return OUT_OF_ROOM
        while True:
            shortcut = _next_shortcut(memory, depth, queued)
            if shortcut != NO_SHORTCUT:
                break
            ended = chances[depth]
            if depth == ended.root:
                if ended.row >= 0:
                    memory.values[ended.row] = ended.best
                if depth == 0:
                    return ended.best
                chances[depth - 1].total += ended.best
                chances[depth - 1].done += 1
            depth -= 1
        frame, chance, child = frames[depth], chances[depth], frames[depth + 1]
        depth += 1
        child.position, child.shortcut, child.first, child.setbacks = frame.position, shortcut, frame.last, 0
        chances[depth].root = chance.root if chance.turn == NO_SHORTCUT else depth
        if chance.turn != NO_SHORTCUT and queued:
            card = queue[count_face_down(frame.position) - 1]
            swap_unseen(child.position, shown_card(frame.position, shortcut, 0), card)
        elif chance.turn != NO_SHORTCUT:
            arrange_outcome(child.position, shortcut, chance.done, np.uint64(0))
        memory.stack.state[0].moves += shortcut_length(child.position, shortcut)
        take_shortcut(child.position, shortcut)

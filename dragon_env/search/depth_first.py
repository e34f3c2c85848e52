"""Depth-first search over shortcuts, with all cards known. It can pause and go on.

The solver, the race and the endgames all run this one kernel, so it is compiled once.
"""

from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import N_ACTIONS, N_DESTINATIONS, TO_FOUNDATION, action_of
from dragon_env.engine.deals import mix
from dragon_env.engine.position import POSITION, count_face_down, is_won, reserve_size
from dragon_env.engine.shortcuts import (
    NO_SHORTCUT,
    find_shortcuts,
    forced_shortcut,
    look_through_stock,
    shortcut_length,
    take_shortcut,
)
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import lowest_bit
from dragon_env.search.lines import SHORTCUT
from dragon_env.search.priority import SETBACK, priority
from dragon_env.search.visited import add_key, clear_table, position_key

WON, LOST, GAVE_UP, PAUSED = range(4)
"""How a search ends. `LOST` is proved; one that `GAVE_UP` had left shortcuts out."""
UNLIMITED = 1 << 30
ACTION_BITS = 9
_HEADWAY = 1 << 20

FRAME = np.dtype(
    [
        ("position", POSITION),
        ("shortcut", np.int32),  # that led here
        ("setbacks", np.int32),  # in a row, up to here
        ("first", np.int32),  # its shortcuts still to try are agenda[first:last]
        ("last", np.int32),
    ],
    align=True,
)
STATE = np.dtype(
    [
        ("shortcuts", np.int64, N_DESTINATIONS),
        ("depth", np.int64),
        ("nodes", np.int64),
        ("patience", np.int64),
        ("regrets", np.int64),  # that are left
        ("noise", np.int64),
        ("salt", np.int64),
        ("moves", np.int64),
        ("counts", np.bool_),
        ("complete", np.bool_),  # no shortcut was left out, so running out of shortcuts proves a loss
    ],
    align=True,
)


class Tactics(NamedTuple):
    """What a search leaves out, and in which order it tries the rest."""

    patience: int = UNLIMITED
    """Setbacks allowed in a row."""
    regrets: int = UNLIMITED
    """Times that it may back up over a card that it has turned."""
    noise: int = 0
    """Up to this much is added to each priority, at random."""
    salt: int = 0
    counts: bool = False
    """Whether to count the single moves, which costs a little time."""


class Tries(NamedTuple):
    """What came of the search from each start."""

    status: np.ndarray
    nodes: np.ndarray
    moves: np.ndarray
    lines: np.ndarray
    """The shortcuts of each win, as many as fit."""


class Stack(NamedTuple):
    """The memory of a search, but for its table of visited positions."""

    state: np.ndarray
    frames: np.ndarray
    agenda: np.ndarray


def new_stack(depth: int) -> Stack:
    return Stack(np.zeros(1, STATE), np.empty(depth, FRAME), np.empty(32 * depth + N_ACTIONS, np.int32))


@helper
def list_shortcuts(state: Struct, frame: Struct, agenda: np.ndarray) -> None:
    """Put a frame's shortcuts on the agenda, the most promising last."""
    position, shortcuts = frame.position, state.shortcuts
    find_shortcuts(position, shortcuts)
    if (
        state.patience == 0
        and position.rules.same_suit
        and not position.rules.draw
        and shortcuts[TO_FOUNDATION]
    ):
        # Playing a card up before the reserve is dealt is nearly always right.
        agenda[frame.last] = _HEADWAY << ACTION_BITS | action_of(
            lowest_bit(shortcuts[TO_FOUNDATION]), TO_FOUNDATION
        )
        frame.last += 1
        state.complete = False
        return
    for to in range(N_DESTINATIONS):
        cards = shortcuts[to]
        while cards:
            shortcut = action_of(lowest_bit(cards), to)
            cards &= cards - 1
            rank = priority(position, shortcut)
            if rank > SETBACK:
                rank += _HEADWAY
            elif frame.setbacks >= state.patience:
                state.complete = False
                continue
            if state.noise:
                bits = mix(state.salt << 40 ^ state.nodes << ACTION_BITS ^ shortcut)
                rank += np.int64(bits >> np.uint64(1)) % state.noise
            entry, at = rank << ACTION_BITS | shortcut, frame.last
            while at > frame.first and agenda[at - 1] > entry:
                agenda[at] = agenda[at - 1]
                at -= 1
            agenda[at] = entry
            frame.last += 1


@helper
def _covered(position: Struct) -> int:
    return count_face_down(position) + reserve_size(position)


@helper
def _run(stack: Stack, table: np.ndarray, node_limit: int) -> int:
    """Search until a win, the end, or `node_limit` nodes in all. A node is a new position with a choice."""
    state, frames, agenda = stack.state[0], stack.frames, stack.agenda
    depth = state.depth
    while True:
        frame = frames[depth]
        if is_won(frame.position) or state.nodes >= node_limit:
            state.depth = depth
            return WON if is_won(frame.position) else PAUSED
        frame.last = frame.first
        forced = forced_shortcut(frame.position)
        if depth + 1 == len(frames) or frame.first + N_ACTIONS > len(agenda):
            state.complete = False
        elif forced >= 0:
            agenda[frame.first] = _HEADWAY << ACTION_BITS | forced
            frame.last += 1
        elif add_key(table, position_key(frame.position)):
            state.nodes += 1
            list_shortcuts(state, frame, agenda)
        while frame.last == frame.first:  # back up to a frame that has a shortcut left
            if depth == 0:
                return LOST if state.complete else GAVE_UP
            depth -= 1
            if state.regrets < UNLIMITED:
                state.regrets -= _covered(frame.position) < _covered(frames[depth].position)
                if state.regrets < 0:
                    return GAVE_UP
            frame = frames[depth]
        frame.last -= 1
        entry = agenda[frame.last]
        depth += 1
        child = frames[depth]
        child.position = frame.position
        child.shortcut = entry & (1 << ACTION_BITS) - 1
        child.setbacks = 0 if entry >> ACTION_BITS >= _HEADWAY else frame.setbacks + 1
        child.first = frame.last
        if state.counts:
            state.moves += shortcut_length(child.position, child.shortcut)
        take_shortcut(child.position, child.shortcut)


@kernel
def _try_each(
    starts: np.ndarray, stack: Stack, table: np.ndarray, tactics: Tactics, nodes: int, anew: bool, out: Tries
) -> None:
    state, root = stack.state[0], stack.frames[0]
    for row in range(len(starts)):
        if anew:
            clear_table(table)
            look_through_stock(starts[row])
            root.position = starts[row]
            state.depth = state.nodes = state.moves = root.setbacks = root.first = 0
            state.patience, state.regrets, state.noise, state.salt, state.counts = tactics
            state.complete = True
        out.status[row] = _run(stack, table, nodes)
        out.nodes[row], out.moves[row] = state.nodes, state.moves
        if out.status[row] == WON:
            for depth in range(min(state.depth, out.lines.shape[1])):
                out.lines[row, depth] = stack.frames[depth + 1].shortcut


def try_each(
    starts: np.ndarray,
    stack: Stack,
    table: np.ndarray,
    tactics: Tactics,
    nodes: int,
    longest_line: int = 0,
    anew: bool = True,
) -> Tries:
    """Search up to `nodes` from each start, whose stock is first looked through, in place.

    Unless `anew`, the paused search of a single start goes on, to `nodes` in all.
    """
    lines = np.full((len(starts), longest_line), NO_SHORTCUT, SHORTCUT)
    tries = Tries(*np.empty((3, len(starts)), np.int64), lines)  # type: ignore[call-arg]
    _try_each(starts, stack, table, tactics, nodes, anew, tries)
    return tries

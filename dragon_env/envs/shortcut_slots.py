"""Compiled episodes under `shortcuts=True`: an action is a real choice, and may make many steps.

Each of those steps is a move that the same keywords would offer without shortcuts, and is noted in the slot's
line. A line has an entry for each step up to the game's limit, or none if nobody reads it. The slot's keys
have one more than that limit.
"""

import numpy as np

from dragon_env.engine.cards import N_DESTINATIONS, STOCK_ACTION, moved_card
from dragon_env.engine.moves import has_move, turn_stock_to
from dragon_env.engine.repeats import draws_repeat
from dragon_env.engine.shortcuts import (
    NO_SHORTCUT,
    draws_to_reach,
    forced_shortcut,
    next_action,
    shortcut_to_follow,
)
from dragon_env.envs.slots import (
    NO_ACTION,
    begin,
    draw_game,
    make_move,
    offer,
    offer_an_ending,
    report,
    steps_made,
    write_outputs,
)
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.prefetch import prefetch

_AHEAD = 2


@helper
def _count_step(slot: Struct, line: np.ndarray, action: int) -> None:
    if len(line):
        line[slot.steps] = action
    slot.steps += 1


@helper
def _nothing_stops(slot: Struct, keys: np.ndarray, draws: int) -> bool:
    """Whether a shortcut is sure to stay on offer through its draws, up to its last move."""
    if slot.settings.autoplay or slot.steps + draws >= slot.step_limit:
        return False
    # A forced shortcut that is dropped as a repeat comes back on offer after a draw.
    return slot.remembered == 1 or (
        forced_shortcut(slot.position) == NO_SHORTCUT
        and not draws_repeat(slot.position, keys, slot.remembered, draws)
    )


@helper
def _set_out(slot: Struct, keys: np.ndarray, line: np.ndarray, shortcut: int) -> int:
    """Make a shortcut's next move, or more. Returns the shortcut while it is still under way."""
    position = slot.position
    action = next_action(position, shortcut)
    if action == STOCK_ACTION != shortcut:
        draws = draws_to_reach(position, moved_card(shortcut))
        if _nothing_stops(slot, keys, draws):
            # Draws bring no reward, and need no keys, as the move that ends them cannot be taken back.
            turn_stock_to(position, position.known.index[moved_card(shortcut)] + 1)
            for _ in range(draws):
                _count_step(slot, line, STOCK_ACTION)
            slot.steps_due += draws
            action = shortcut
    slot.reward_due += make_move(slot, keys, action)
    _count_step(slot, line, action)
    return NO_SHORTCUT if action == shortcut else shortcut


@helper
def _play_to_choice(
    slot: Struct, keys: np.ndarray, line: np.ndarray, shortcut: int, room: np.ndarray
) -> None:
    """Take `shortcut`, if there is one, and all that is forced after it. Then offer the shortcuts."""
    while True:
        if shortcut != NO_SHORTCUT:
            shortcut = _set_out(slot, keys, line, shortcut)
            # Either mask gives the same shortcuts. Pruning pays only if it leaves fewer repeats to look for.
            offer(slot, keys, slot.remembered > 1)
        shortcut = shortcut_to_follow(slot.position, slot.moves, shortcut, room)
        if shortcut == NO_SHORTCUT or slot.steps == slot.step_limit:
            break
    for to in range(N_DESTINATIONS):
        slot.moves[to] = room[to]


@helper
def choose(
    slot: Struct,
    keys: np.ndarray,
    line: np.ndarray,
    room: np.ndarray,
    shortcut: int,
    games: np.ndarray,
    source: int,
    starts: np.ndarray,
    drawn: bool,
    row: int,
) -> tuple[float, int, bool, bool]:
    """Take a shortcut. Returns its reward and steps, and whether it was refused and has met the step limit.

    After an ending, or with `NO_SHORTCUT`, the slot starts anew instead, and plays up to its first choice.
    """
    begins = slot.ended or shortcut == NO_SHORTCUT
    illegal = not begins and not has_move(slot.moves, shortcut)
    if begins:
        draw_game(slot, games)
        begin(slot, keys, source, starts, drawn, row)
    if illegal:
        if slot.steps < slot.step_limit:
            _count_step(slot, line, NO_ACTION)
            slot.steps_due += 1
    elif slot.over_at_start:
        slot.moves[0] = 0
    elif slot.steps < slot.step_limit:
        _play_to_choice(slot, keys, line, NO_SHORTCUT if begins else shortcut, room)
    if begins:  # what the opening brings is reported with the first choice
        offer_an_ending(slot)
        return 0.0, 0, False, False
    slot.choices += 1
    reward = 0.0
    if not illegal:
        reward, slot.reward_due = slot.reward_due, 0
    return reward, steps_made(slot), illegal, slot.steps == slot.step_limit


@kernel
def choose_rows(
    slots: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    games: np.ndarray,
    source: int,
    starts: np.ndarray,
    drawn: bool,
    lines: np.ndarray,
    room: np.ndarray,
    actions: np.ndarray,
    choice_limit: int,
    observations: np.ndarray,
    masks: np.ndarray,
    rewards: np.ndarray,
    flags: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Take a shortcut in each of `rows`.

    With no `actions`, they all start anew, and write no observation or mask: a kernel for that alone would
    take as long again to compile.
    """
    for row in rows:
        # Each slot's keys lie on a page of their own, where the processor would not look ahead.
        prefetch(keys, (row + _AHEAD) * keys.shape[1])
        slot, shortcut = slots[row], actions[row] if len(actions) else NO_SHORTCUT
        rewards[row], steps[row], illegal, cut_off = choose(
            slot, keys[row], lines[row], room, shortcut, games, source, starts, drawn, row
        )
        report(slot, cut_off or slot.choices >= choice_limit, illegal, flags, row)
        if len(actions):
            write_outputs(slot, observations[row], masks[row])

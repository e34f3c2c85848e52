"""Compiled episodes. A slot holds one game in progress; the single environment is a batch of one."""

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_DESTINATIONS
from dragon_env.engine.choices import offered_moves, write_mask
from dragon_env.engine.deals import fill_deck, mix, random_below, training_deal
from dragon_env.engine.moves import STOCK_BIT, any_move, has_move, play
from dragon_env.engine.position import POSITION, deal, is_won, progress, show_all, talon_size
from dragon_env.engine.pruning import safe_move
from dragon_env.engine.repeats import IRREVERSIBLE, drop_repeats, key_change
from dragon_env.engine.rules import RULES
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import load_word, record_bytes
from dragon_env.observe.planes import write_view

SETTINGS = np.dtype(
    [(name, np.bool_) for name in ("useful", "no_repeats", "win_reward", "autoplay", "reveal", "forgetful")]
)
SLOT = np.dtype(
    [
        ("moves", np.int64, N_DESTINATIONS),  # those on offer
        ("position", POSITION),
        ("progress", np.float64),
        ("steps", np.int64),  # those that count toward the limit: all but the moves of autoplay
        ("step_limit", np.int64),
        ("remembered", np.int64),  # keys of the positions since the last irreversible move
        ("last_action", np.int16),
        ("settings", SETTINGS),
        ("ended", np.bool_),
        ("over_at_start", np.bool_),
        ("source", np.int8),
        ("deck", np.int8, N_CARDS),
        ("seed", np.uint64),
        ("episode", np.uint64),
        ("deal", np.uint64),
        ("start", np.int32),  # its number among the starts
        ("game", np.int32),  # its number among the batch's games
        ("steps_due", np.int32),  # single moves and refused actions that no `info["steps"]` has reported yet
        # Under shortcuts: the reward that the next call of `step` is to report, and the calls so far.
        ("reward_due", np.float64),
        ("choices", np.int64),
    ],
    align=True,
)
POSITION_OFFSET = dict(SLOT.fields or {})["position"][1]
GAME = np.dtype([("step_limit", np.int64), ("number", np.int32), ("rules", RULES)], align=True)
"""What a slot takes from the game that it draws."""

# What a start is.
FROM_DEAL, FROM_DECK, FROM_POSITION = range(3)
NO_ACTION = -1
# The rows of a batch's flags.
TERMINATED, TRUNCATED, WON, ILLEGAL = range(4)


@helper
def offer(slot: Struct, keys: np.ndarray, useful: bool) -> None:
    offered_moves(slot.position, useful, slot.settings.autoplay, slot.moves)
    if slot.settings.forgetful and talon_size(slot.position):
        slot.moves[0] |= STOCK_BIT  # to drop an idle draw would tell what the stock holds
    if slot.settings.no_repeats:
        drop_repeats(slot.position, keys, slot.remembered, slot.moves)


@helper
def offer_an_ending(slot: Struct) -> None:
    """A first mask is never empty: a game that is over before it starts offers the stock action to end it."""
    slot.over_at_start = not any_move(slot.moves)
    if slot.over_at_start:
        slot.moves[0] = STOCK_BIT


@helper
def draw_game(slot: Struct, games: np.ndarray) -> None:
    """Before `begin`, let the seed pick the episode's game. With no `games`, the slot keeps its own."""
    if len(games):
        # Mixed once more, or the game would tell where the deal's shuffle puts a card.
        game = games[random_below(mix(training_deal(slot.seed, slot.episode)), len(games))[1]]
        slot.game, slot.step_limit, slot.position.rules = game.number, game.step_limit, game.rules


@helper
def _lay_out(slot: Struct, source: int, starts: np.ndarray, drawn: bool, row: int) -> None:
    start = min(row, len(starts) - 1)
    if drawn:
        slot.deal = training_deal(slot.seed, slot.episode)
        if len(starts):
            start = random_below(slot.deal, len(starts))[1]
    slot.source, slot.start = source, start
    if source == FROM_POSITION:
        position = record_bytes(slot.position)
        for offset in range(starts.shape[1]):
            position[offset] = starts[start, offset]
        if slot.settings.reveal:
            show_all(slot.position)
        return
    if source == FROM_DECK:
        for index in range(N_CARDS):
            slot.deck[index] = starts[start, index]
    else:
        if len(starts):
            slot.deal = np.int64(load_word(starts[start], 0)).view(np.uint64)
        fill_deck(slot.deck, slot.deal)
    deal(slot.position, slot.deck, slot.settings.reveal)


@helper
def begin(slot: Struct, keys: np.ndarray, source: int, starts: np.ndarray, drawn: bool, row: int) -> None:
    """Start an episode from one of `starts`, which are rows of bytes.

    If it is `drawn`, the seed picks it; with no starts, among the training deals. Or else there is one start
    for all, or one for each `row`.
    """
    _lay_out(slot, source, starts, drawn, row)
    slot.last_action = NO_ACTION
    slot.episode += np.uint64(1)
    slot.progress = progress(slot.position)
    slot.steps = slot.choices = slot.steps_due = slot.reward_due = 0
    slot.ended = False
    slot.remembered = 1
    keys[0] = 0
    offer(slot, keys, slot.settings.useful)
    offer_an_ending(slot)


@helper
def make_move(slot: Struct, keys: np.ndarray, action: int) -> float:
    """Return the reward of a move that could be on offer. `keys` must have room for one more."""
    position, settings = slot.position, slot.settings
    slot.last_action = action
    change = key_change(position, action) if settings.no_repeats else IRREVERSIBLE
    while action >= 0:
        play(position, action)
        slot.steps_due += 1
        action = safe_move(position) if settings.autoplay else -1
        if action >= 0:
            change = IRREVERSIBLE
    if change == IRREVERSIBLE:
        slot.remembered = 1
    else:
        keys[slot.remembered] = keys[slot.remembered - 1] ^ change
        slot.remembered += 1
    before, slot.progress = slot.progress, progress(position)
    return 1.0 * is_won(position) if settings.win_reward else slot.progress - before


@helper
def _take(slot: Struct, keys: np.ndarray, action: int) -> float:
    if slot.over_at_start:
        slot.moves[0] = 0
        return 0.0
    reward = make_move(slot, keys, action)
    offer(slot, keys, slot.settings.useful)
    return reward


@helper
def steps_made(slot: Struct) -> int:
    """The single moves and refused actions since the last call of this."""
    steps, slot.steps_due = slot.steps_due, 0
    return steps


@helper
def write_outputs(slot: Struct, observation: np.ndarray, mask: np.ndarray) -> None:
    write_view(slot.position.known, observation)
    write_mask(slot.moves, mask)


@helper
def report(slot: Struct, truncated: bool, illegal: bool, flags: np.ndarray, row: int) -> None:
    """Write a step's flags, and note whether it has ended the episode."""
    terminated = not any_move(slot.moves)
    slot.ended = terminated or truncated
    flags[TERMINATED, row] = terminated
    flags[TRUNCATED, row] = truncated
    flags[WON, row] = terminated and is_won(slot.position)  # a game won at its start has yet to be ended
    flags[ILLEGAL, row] = illegal


@kernel
def begin_episodes(
    slots: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    games: np.ndarray,
    source: int,
    starts: np.ndarray,
    drawn: bool,
) -> None:
    for row in rows:
        draw_game(slots[row], games)
        begin(slots[row], keys[row], source, starts, drawn, row)


@kernel
def write_rows(
    slots: np.ndarray, rows: np.ndarray, at: np.ndarray, observations: np.ndarray, masks: np.ndarray
) -> None:
    """Write the observations and masks of `rows` to the rows `at`."""
    for index in range(len(rows)):
        write_outputs(slots[rows[index]], observations[at[index]], masks[at[index]])


@kernel
def write_masks(slots: np.ndarray, masks: np.ndarray) -> None:
    for row in range(len(slots)):
        write_mask(slots[row].moves, masks[row])


@kernel
def step_one(
    slots: np.ndarray, keys: np.ndarray, action: int, observation: np.ndarray, mask: np.ndarray
) -> tuple[float, bool, bool, bool, bool, int, int]:
    """Step slot 0. Returns the reward, the four flags of a batch, the steps made, and the keys in use."""
    slot = slots[0]
    illegal = not has_move(slot.moves, action)
    reward = 0.0 if illegal else _take(slot, keys[0], action)
    write_outputs(slot, observation, mask)
    slot.steps += 1
    over, cut_off = not any_move(slot.moves), slot.steps >= slot.step_limit
    return (
        reward,
        over,
        cut_off,
        over and is_won(slot.position),
        illegal,
        steps_made(slot) + illegal,
        slot.remembered,
    )


@kernel
def step_rows(
    slots: np.ndarray,
    keys: np.ndarray,
    actions: np.ndarray,
    games: np.ndarray,
    source: int,
    starts: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    rewards: np.ndarray,
    flags: np.ndarray,
    steps: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """Step a range of slots; one that has ended starts anew. Returns the most keys that any uses.

    `steps` is empty if they are not asked for.
    """
    most_keys = 0
    for row in range(start, stop):
        slot = slots[row]
        reward, illegal = 0.0, False
        if slot.ended:
            draw_game(slot, games)
            begin(slot, keys[row], source, starts, np.bool_(True), row)  # type: ignore[arg-type]
        else:
            illegal = not has_move(slot.moves, actions[row])
            if not illegal:
                reward = _take(slot, keys[row], actions[row])
            slot.steps += 1
        rewards[row] = reward
        if len(steps):
            steps[row] = steps_made(slot) + illegal
        report(slot, slot.steps >= slot.step_limit, illegal, flags, row)
        write_outputs(slot, observations[row], masks[row])
        most_keys = max(most_keys, slot.remembered)
    return most_keys

"""Compiled episodes. A slot holds one game in progress; the single environment is a batch of one."""

import numpy as np

from dragon_env.engine.cards import N_CARDS
from dragon_env.engine.choices import offered_moves
from dragon_env.engine.deals import fill_deck, training_deal
from dragon_env.engine.jit import Record, compiled, kernel
from dragon_env.engine.moves import N_DESTINATIONS, any_move, has_move, play
from dragon_env.engine.observe import COMPACT_SIZE, write_compact, write_mask, write_planes
from dragon_env.engine.position import POSITION, deal, is_won, progress
from dragon_env.engine.pruning import safe_move
from dragon_env.engine.repeats import IRREVERSIBLE, drop_repeats, key_change

SETTINGS = np.dtype(
    [(name, np.bool_) for name in ("useful", "no_repeats", "win_reward", "autoplay", "reveal")]
)
SLOT = np.dtype(
    [
        ("moves", np.int64, N_DESTINATIONS),
        ("position", POSITION),
        ("progress", np.float64),
        ("steps", np.int64),
        ("remembered", np.int64),  # keys of the positions since the last irreversible move
        ("last_action", np.int16),
        ("settings", SETTINGS),
        ("ended", np.bool_),
        ("deck", np.int8, N_CARDS),
        ("seed", np.uint64),
        ("episode", np.uint64),
        ("deal", np.uint64),
    ],
    align=True,
)

# Where a new episode's cards come from.
FROM_SEED, FROM_DEAL, FROM_DECK, FROM_POSITION = range(4)
NO_ACTION = -1
# The rows of a batch's flags.
TERMINATED, TRUNCATED, WON, ILLEGAL = range(4)


@compiled
def _offer(slot: Record, keys: np.ndarray) -> None:
    offered_moves(slot.position, slot.settings.useful, slot.settings.autoplay, slot.moves)
    if slot.settings.no_repeats:
        drop_repeats(slot.position, keys, slot.remembered, slot.moves)


@compiled
def begin(slot: Record, keys: np.ndarray, source: int) -> None:
    if source == FROM_SEED:
        slot.deal = training_deal(slot.seed, slot.episode)
    if source == FROM_SEED or source == FROM_DEAL:
        fill_deck(slot.deck, slot.deal)
    if source != FROM_POSITION:
        deal(slot.position, slot.deck, slot.settings.reveal)
    slot.last_action = NO_ACTION
    slot.episode += np.uint64(1)
    slot.progress = progress(slot.position)
    slot.steps = 0
    slot.ended = False
    slot.remembered = 1
    keys[0] = 0
    _offer(slot, keys)


@compiled
def advance(slot: Record, keys: np.ndarray, action: int) -> float:
    """Play an offered move and return its reward."""
    position, settings = slot.position, slot.settings
    slot.last_action = action
    change = key_change(position, action) if settings.no_repeats else IRREVERSIBLE
    while action >= 0:
        play(position, action)
        action = safe_move(position) if settings.autoplay else -1
        if action >= 0:
            change = IRREVERSIBLE
    if change == IRREVERSIBLE:
        slot.remembered = 1
    else:
        keys[slot.remembered] = keys[slot.remembered - 1] ^ change
        slot.remembered += 1
    _offer(slot, keys)
    before, slot.progress = slot.progress, progress(position)
    return 1.0 * is_won(position) if settings.win_reward else slot.progress - before


@compiled
def _write(slot: Record, observation: np.ndarray, mask: np.ndarray) -> None:
    if len(observation) == COMPACT_SIZE:
        write_compact(slot.position.known, observation)
    else:
        write_planes(slot.position.known, observation)
    write_mask(slot.moves, mask)


@kernel
def begin_episodes(slots: np.ndarray, keys: np.ndarray, rows: np.ndarray, source: int) -> None:
    for row in rows:
        begin(slots[row], keys[row], source)


@kernel
def write_rows(slots: np.ndarray, rows: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> None:
    for row in rows:
        _write(slots[row], observations[row], masks[row])


@kernel
def write_masks(slots: np.ndarray, masks: np.ndarray) -> None:
    for row in range(len(slots)):
        write_mask(slots[row].moves, masks[row])


@kernel
def step_one(
    slots: np.ndarray, keys: np.ndarray, action: int, observation: np.ndarray, mask: np.ndarray
) -> tuple[float, bool, bool, bool, int]:
    """Step slot 0. Returns the reward, whether it is over, won and refused, and the keys in use."""
    slot = slots[0]
    illegal = not has_move(slot.moves, action)
    reward = 0.0 if illegal else advance(slot, keys[0], action)
    _write(slot, observation, mask)
    return reward, not any_move(slot.moves), is_won(slot.position), illegal, slot.remembered


@kernel
def step_rows(
    slots: np.ndarray,
    keys: np.ndarray,
    actions: np.ndarray,
    step_limit: int,
    observations: np.ndarray,
    masks: np.ndarray,
    rewards: np.ndarray,
    flags: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """Step a range of slots; one that has ended starts anew. Returns the most keys that any uses."""
    most_keys = 0
    for row in range(start, stop):
        slot = slots[row]
        reward, illegal = 0.0, False
        if slot.ended:
            begin(slot, keys[row], FROM_SEED)
        else:
            illegal = not has_move(slot.moves, actions[row])
            if not illegal:
                reward = advance(slot, keys[row], actions[row])
            slot.steps += 1
        terminated, truncated = not any_move(slot.moves), slot.steps >= step_limit
        slot.ended = terminated or truncated
        _write(slot, observations[row], masks[row])
        rewards[row] = reward
        flags[TERMINATED, row] = terminated
        flags[TRUNCATED, row] = truncated
        flags[WON, row] = is_won(slot.position)
        flags[ILLEGAL, row] = illegal
        most_keys = max(most_keys, slot.remembered)
    return most_keys

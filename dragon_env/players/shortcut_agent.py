"""Following shortcuts, such as "draw until the 9♦ shows, and play it", one environment step at a time."""

from typing import Any

import numpy as np

from dragon_env.engine.cards import N_ACTIONS, N_DESTINATIONS, destination, moved_card
from dragon_env.engine.choices import write_mask
from dragon_env.engine.moves import legal_moves, waste_top
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.engine.shortcuts import (
    NO_SHORTCUT,
    find_shortcuts,
    keep_only,
    next_action,
    shortcut_to_follow,
)
from dragon_env.engine.worlds import observation_bytes, rebuilt
from dragon_env.jit import helper, kernel


@helper
def _read_mask(mask: np.ndarray, moves: np.ndarray) -> None:
    for to in range(N_DESTINATIONS):
        moves[to] = 0
    for action in range(N_ACTIONS):
        moves[destination(action)] |= mask[action] << moved_card(action)


@kernel
def _from_single_moves(
    positions: np.ndarray,
    masks: np.ndarray,
    pending: np.ndarray,
    out: np.ndarray,
    listed: np.ndarray,
    sets: np.ndarray,
) -> None:
    """Write the shortcuts to choose from, and mark as `listed` each mask that has more than legal moves."""
    moves, shortcuts = sets[0], sets[1]
    for row in range(len(positions)):
        _read_mask(masks[row], moves)
        legal_moves(positions[row], waste_top(positions[row]), shortcuts)
        listed[row] = False
        for to in range(N_DESTINATIONS):
            listed[row] |= moves[to] & ~shortcuts[to] != 0
        shortcut = shortcut_to_follow(positions[row], moves, pending[row], shortcuts)
        if shortcut != NO_SHORTCUT:
            keep_only(shortcuts, shortcut)
        write_mask(shortcuts, out[row])


@kernel
def _from_listed(
    positions: np.ndarray, masks: np.ndarray, rows: np.ndarray, out: np.ndarray, sets: np.ndarray
) -> None:
    """The same where the environment has listed shortcuts itself. Apart, it is compiled only if needed."""
    moves, shortcuts = sets[0], sets[1]
    for row in rows:
        _read_mask(masks[row], moves)
        find_shortcuts(positions[row], shortcuts)
        for to in range(N_DESTINATIONS):
            shortcuts[to] &= moves[to]
        write_mask(shortcuts, out[row])


def _shortcuts_on_offer(positions: np.ndarray, masks: np.ndarray, pending: np.ndarray) -> np.ndarray:
    out, listed = np.empty(masks.shape, np.int8), np.empty(len(masks), np.bool_)
    sets = np.empty((2, N_DESTINATIONS), np.int64)
    _from_single_moves(positions, masks, pending, out, listed, sets)
    if listed.any():
        _from_listed(positions, masks, np.flatnonzero(listed), out, sets)
    return out


@kernel
def _first_actions(positions: np.ndarray, chosen: np.ndarray) -> None:
    for row in range(len(positions)):
        if chosen[row] != NO_SHORTCUT:
            chosen[row] = next_action(positions[row], chosen[row])


class ShortcutAgent:
    """Leaves each real choice among the shortcuts to `choose`, and plays that out move by move.

    In an environment with `shortcuts=True`, it answers with the whole shortcut. With None for its game, it
    plays any, and reads the rules from each observation.
    """

    def __init__(self, game: str | Rules | None) -> None:
        self.rules: Any = None if game is None else find_rules(game)
        self.game = self.rules and self.rules.name
        self.keywords: dict[str, Any] = {"mask": "useful", "repeats": "mask", "observation": "compact"}
        if game is None:
            self.keywords["show_rules"] = True
        self.start(np.zeros(0, np.uint64))

    def start(self, seeds: np.ndarray) -> None:
        self._seeds = np.asarray(seeds, np.uint64)
        self._pending = np.full(len(seeds), NO_SHORTCUT)

    def choose(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """One shortcut for each position, from a mask of two or more."""
        raise NotImplementedError

    def __call__(self, observations: Any, masks: Any, games: np.ndarray | None = None) -> np.ndarray:
        observations = observation_bytes(observations)
        positions = rebuilt(self.rules, observations)
        masks = np.array(masks, np.bool_, order="C")
        if masks.shape != (len(observations), N_ACTIONS):
            raise ValueError(f"masks must have shape ({len(observations)}, {N_ACTIONS}), not {masks.shape}")
        if games is None:  # in the caller's own loop, each row is a game
            games = np.arange(len(masks))
            if len(self._seeds) != len(games):
                self.start(np.zeros(len(games), np.uint64))
        shortcuts = _shortcuts_on_offer(positions, masks, self._pending[games])
        counts = np.count_nonzero(shortcuts, axis=1)
        stuck = counts == 0
        chosen = np.where(stuck, NO_SHORTCUT, shortcuts.argmax(axis=1))
        if len(rows := np.flatnonzero(counts > 1)):
            chosen[rows] = self.choose(
                observations[rows], shortcuts[rows].view(np.bool_), self._seeds[games[rows]]
            )
            _check_choices(shortcuts[rows], chosen[rows])
        actions = chosen.copy()
        _first_actions(positions, actions)
        actions = np.where(masks[np.arange(len(masks)), chosen], chosen, actions)
        self._pending = self._pending.copy()  # an unpickled array may be read-only
        self._pending[games] = np.where(actions == chosen, NO_SHORTCUT, chosen)
        return np.where(stuck, masks.argmax(axis=1), actions)  # a lost game is played out to its end


def _check_choices(shortcuts: np.ndarray, chosen: np.ndarray) -> None:
    offered = (shortcuts & (np.arange(N_ACTIONS) == chosen[:, None])).any(axis=1)
    if not offered.all():
        raise ValueError(
            f"choose gave {chosen[offered.argmin()]}, which is not one of the shortcuts on offer"
        )

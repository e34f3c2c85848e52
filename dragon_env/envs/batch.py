"""The slots behind every environment, with the checks that stand between users and the kernels."""

import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from dragon_env.engine.cards import N_ACTIONS, N_DESTINATIONS, STOCK_ACTION, whole_number
from dragon_env.engine.deals import check_seed
from dragon_env.engine.game import game_at, offered_actions
from dragon_env.engine.rules import find_rules
from dragon_env.engine.table import unpickled_positions
from dragon_env.engine.words import refusal
from dragon_env.envs import slots
from dragon_env.envs.buffers import Recycler
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.shares import Shares
from dragon_env.envs.shortcut_slots import choose_rows
from dragon_env.envs.starts import (
    BATCH_OPTIONS,
    TRAINING_DEALS,
    Starts,
    check_one_per_slot,
    parse_options,
    parse_pool,
)
from dragon_env.observe.kinds import (
    VIEW_SIZES,
    Observations,
    as_shown,
    copy_positions,
    empty_observations,
    put,
    take,
    write_observations,
)
from dragon_env.older import pickles
from dragon_env.states import States, states_at

MAX_ENVS = 1 << 22
_NO_LIMIT = np.iinfo(np.int64).max

Infos = dict[str, np.ndarray]
"""For each key of `info`, an array with a row for each slot."""


class Step(NamedTuple):
    """The outputs of one step. They are new arrays, which the caller may keep."""

    observations: Observations
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    infos: Infos


def info_of(infos: Infos, row: int) -> dict[str, Any]:
    """One slot's `info`, which keeps none of the others alive."""
    return {
        key: values[row].copy() if values.ndim > 1 else values[row].item() for key, values in infos.items()
    }


class Batch:
    """Many games of one kind. Whatever it refuses leaves every game as it was.

    So does an interruption, or else it leaves a game as the whole call would: only kernels change a game.
    """

    def __init__(
        self,
        game: str,
        keywords: Keywords,
        size: int = 1,
        step_limit: int | None = None,
        threads: int = 1,
        starts: Any = None,
    ) -> None:
        self.rules = find_rules(game)
        keywords.check_for(self.rules)
        self.keywords = keywords
        self.size = whole_number(size, "the number of environments", 1, MAX_ENVS)
        self.observation_space = keywords.observation_space(self.rules)
        self._step_limit = _NO_LIMIT
        if step_limit is not None and step_limit != -1:  # -1 is how gym.make lifts the limit
            self._step_limit = whole_number(step_limit, "max_episode_steps", 1, _NO_LIMIT)
        self._shares = Shares(self.size, threads)
        self._starts = parse_pool(self.rules, starts, keywords.reveal)
        self.slots = np.zeros(self.size, slots.SLOT)
        self.slots["position"]["rules"] = self.rules.record()
        self.slots["settings"] = (
            keywords.mask == "useful",
            keywords.repeats == "mask",
            keywords.reward == "win",
            keywords.autoplay,
            keywords.reveal,
            not keywords.memory,
        )
        # One choice may fill a whole line, so under shortcuts the keys cannot grow between calls.
        self.lines = np.zeros((self.size, self.rules.step_limit if keywords.shortcuts else 0), np.int16)
        width = max(self.lines.shape[1] + 1, 32) if keywords.repeats == "mask" else 2
        self.keys = np.zeros((self.size, width), np.int64)
        self.keys_in_use = 1
        self.attributes: dict[str, dict[int, Any]] = {}
        self.dealt = False
        self._prepare()

    def _prepare(self) -> None:
        """Make what follows from the rest, and is not pickled."""
        self._memory = Recycler()
        self._start_bytes = self._starts.as_bytes()
        # The observation that the kernels write as they step; they write none of the other kinds.
        self.view_size = VIEW_SIZES.get(self.keywords.observation, 0) if self.keywords.memory else 0
        # Whether one kernel writes all of a step's outputs. Such a batch skips what only the others need.
        self.is_plain = self.view_size > 0 and not self.keywords.shortcuts and not self.keywords.critic

    def __getstate__(self) -> dict[str, Any]:
        self._shares.wait()
        return {key: value for key, value in self.__dict__.items() if key not in ("_memory", "_start_bytes")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(pickles.batch_state(state, Shares, TRAINING_DEALS))
        # Unpickled arrays may be read-only, as those from Ray's object store are.
        self.slots = pickles.slots(
            self.slots, slots.SLOT, unpickled_positions(self.rules, self.slots["position"])
        )
        self.keys, self.lines = self.keys.copy(), self.lines.copy()
        source, values = self._starts
        is_position = source == slots.FROM_POSITION
        self._starts = Starts(
            source, unpickled_positions(self.rules, values) if is_position else values.copy()
        )
        self._prepare()

    def close(self) -> None:
        self._shares.close()

    def action_space(self) -> spaces.Discrete:
        """A new space. Trainers store it with a model, so it tells `evaluate` what that was trained on."""
        space: Any = spaces.Discrete(N_ACTIONS)
        space.made_with = {
            "game": self.rules.name,
            "rules": self.rules.to_dict(),
            "keywords": self.keywords.as_dict(),
        }
        return space

    def check_dealt(self) -> None:
        if not self.dealt:
            raise RuntimeError("call reset() first")
        if self._shares.at_work:
            self._shares.wait()

    def parse_options(self, options: Any, names: tuple[str, ...], size: int = 1) -> Starts | None:
        return parse_options(self.rules, options, names, size, self.keywords.reveal)

    def reset(self, seeds: Any = None, options: Any = None, rows: np.ndarray | None = None) -> None:
        """Start new episodes in `rows`, or everywhere. Seeds and plural options have an entry per slot."""
        if rows is None:
            rows = np.arange(self.size)
        else:
            self.check_dealt()
        starts = self.parse_options(options, BATCH_OPTIONS, self.size)
        if seeds is not None:
            check_one_per_slot(seeds, "seeds", self.size)
        self.begin(rows, starts, {} if seeds is None else {row: seeds[row] for row in rows.tolist()})

    def begin(self, rows: np.ndarray, starts: Starts | None, seeds: Mapping[int, Any]) -> Starts:
        """Start `rows` from `starts`, or else from the pool. Returns those that `slot.start` counts in."""
        self._shares.wait()
        if seeds or not self.dealt:
            self._seed(seeds)
        used = self._starts if starts is None else starts
        if self.keywords.shortcuts:
            unused = *self._blank_outcomes(), np.empty(self.size, np.int64)
            self._choose(rows, used, starts is None, np.empty(0, np.int64), *unused)
        else:
            start_bytes = self._start_bytes if starts is None else starts.as_bytes()
            slots.begin_episodes(self.slots, self.keys, rows, used.source, start_bytes, starts is None)
        self.dealt = True
        return used

    def _seed(self, seeds: Mapping[int, Any]) -> None:
        new_seeds = {} if self.dealt else {row: secrets.randbits(64) for row in range(self.size)}
        new_seeds |= {row: check_seed(seed) for row, seed in seeds.items() if seed is not None}
        self.slots["seed"][list(new_seeds)] = np.array(list(new_seeds.values()), np.uint64)
        self.slots["episode"][list(new_seeds)] = 0

    def _choose(self, rows: np.ndarray, starts: Starts, drawn: bool, actions: np.ndarray, *out: Any) -> None:
        beginning = self.slots, self.keys, rows, starts.source, starts.as_bytes(), drawn
        choose_rows(
            *beginning, self.lines, np.empty(N_DESTINATIONS, np.int64), actions, self._step_limit, *out
        )

    def _blank_outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """New rewards and flags."""
        return np.empty(self.size), np.empty((4, self.size), np.bool_)

    def _blank(self, count: int) -> tuple[Observations, np.ndarray, Infos]:
        """New outputs: the observations, the array that kernels write them to, and what else is seen."""
        empty: Any = self._memory.empty if count == self.size else np.empty
        if self.is_plain:
            views = empty((count, self.view_size), np.uint8)
            return views, views, {"action_mask": empty((count, N_ACTIONS), np.int8)}
        observations = empty_observations(self.keywords.observation, count, empty)
        infos = {"action_mask": empty((count, N_ACTIONS), np.int8)}
        if self.keywords.critic:
            infos["revealed"] = empty_observations("compact", count, empty)
        return observations, observations if self.view_size else np.empty((count, 0), np.uint8), infos

    def _complete(self, rows: Any, observations: Observations, infos: Infos, at: slice) -> None:
        """Write at `at` those outputs of `rows` that the kernels do not."""
        if not self.view_size:
            write_observations(self.rules, self.shown(rows), infos["action_mask"][at], take(observations, at))
        if self.keywords.critic:
            revealed = as_shown(self.positions(rows), reveal=True)
            write_observations(self.rules, revealed, None, infos["revealed"][at])

    def observe(self, rows: np.ndarray | None = None) -> tuple[Observations, Infos]:
        """What `reset` returns, for `rows` or for every slot."""
        rows = np.arange(self.size) if rows is None else rows
        observations, views, infos = self._blank(len(rows))
        slots.write_rows(self.slots, rows, np.arange(len(rows)), views, infos["action_mask"])
        self._complete(rows, observations, infos, slice(None))
        infos["is_success"], infos["illegal"] = np.zeros(len(rows), np.bool_), np.zeros(len(rows), np.bool_)
        if self.keywords.shortcuts:
            infos["steps"] = np.zeros(len(rows), np.int64)
        return observations, infos

    def masks(self, rows: slice = slice(None)) -> np.ndarray:
        """The masks, as booleans."""
        self.check_dealt()
        chosen = self.slots[rows]
        masks = np.empty((len(chosen), N_ACTIONS), np.int8)
        slots.write_masks(chosen, masks)
        return masks.view(np.bool_)

    def positions(self, rows: Any = slice(None)) -> np.ndarray:
        """A copy of the positions."""
        return copy_positions(self.slots["position"], rows)

    def shown(self, rows: Any) -> np.ndarray:
        """A copy of the positions that knows only what the player is shown."""
        return as_shown(self.positions(rows), memory=self.keywords.memory)

    def states(self, rows: Any = slice(None)) -> States:
        self.check_dealt()
        return states_at(self.rules, self.positions(rows))

    def line(self, row: int) -> list[int]:
        """The single moves that a slot's shortcuts have made, without those of autoplay."""
        steps = self.lines[row, : self.slots["steps"][row]]
        return steps[steps != slots.NO_ACTION].tolist()

    def refusal(self, row: int, action: int) -> str:
        """Why an action is not in a slot's mask."""
        game, keywords = game_at(self.rules, self.shown([row])), self.keywords
        table, draws_blind = game.table, action == STOCK_ACTION and not keywords.memory
        reason = None
        if not self.slots["moves"][row].any():
            reason = "the game is over"
        elif keywords.shortcuts:
            reason = "it is not one of the shortcuts on offer"
        elif action in game.legal_moves():
            if keywords.mask == "useful" and not draws_blind and action not in game.useful_moves():
                reason = 'no win needs it, so mask="useful" drops it'
            elif keywords.autoplay and action not in offered_actions(game, autoplay=True):
                reason = "with autoplay=True, a safe card cannot be taken back"
            else:
                reason = 'it goes back to an earlier position, so repeats="mask" drops it'
        elif not keywords.memory and action // N_DESTINATIONS in set(self.rules.deck) - table.seen:
            reason = "that card does not lie open"
        return refusal(self.rules, table, action, reason)

    def _check_actions(self, actions: Any) -> np.ndarray:
        self.check_dealt()
        actions = np.asarray(actions)
        if actions.shape != (self.size,):
            raise ValueError(f"actions must have shape ({self.size},), not {actions.shape}")
        if actions.dtype.kind not in "iu":
            raise ValueError(f"actions must be integers, not {actions.dtype}")
        checked = actions.astype(np.int64)  # a copy, so that nothing can change it after the check
        unsigned = checked.view(np.uint64)  # so that a negative action is huge
        if unsigned[unsigned.argmax()] >= N_ACTIONS:
            checked = np.where(self.slots["ended"], 0, checked)  # the action after an ending is ignored
            for row in np.flatnonzero(checked.view(np.uint64) >= N_ACTIONS)[:1]:
                whole_number(actions[row], f"the action of environment {row}", 0, N_ACTIONS - 1)
        if self.keywords.illegal == "raise":
            allowed = self.masks()[np.arange(self.size), checked] | self.slots["ended"]
            for row in np.flatnonzero(~allowed)[:1]:
                raise ValueError(f"environment {row}: {self.refusal(row, int(checked[row]))}")
        return checked

    def make_room(self) -> None:
        """Call before a kernel makes a step. Its key is counted now, as an interruption may follow it."""
        if self.keys_in_use >= self.keys.shape[1]:
            self.keys = np.concatenate([self.keys, np.zeros_like(self.keys)], axis=1)
        self.keys_in_use += 1

    def step(self, actions: Any) -> Step:
        """Step every slot. One whose episode has ended ignores its action and starts the next."""
        actions = self._check_actions(actions)
        observations, views, infos = self._blank(self.size)
        rewards, flags = self._blank_outcomes()
        infos["is_success"], infos["illegal"] = flags[slots.WON], flags[slots.ILLEGAL]
        if self.keywords.shortcuts:
            infos["steps"] = np.empty(self.size, np.int64)
        else:
            self.make_room()
        masks = infos["action_mask"]

        def step_share(share: slice) -> int:
            if self.keywords.shortcuts:
                rows, keys_in_use = np.arange(share.start, share.stop), 1
                self._choose(rows, self._starts, True, actions, rewards, flags, infos["steps"])
                slots.write_rows(self.slots, rows, rows, views, masks)
            else:
                inputs = (
                    self.slots,
                    self.keys,
                    actions,
                    self._step_limit,
                    self._starts.source,
                    self._start_bytes,
                )
                keys_in_use = slots.step_rows(*inputs, views, masks, rewards, flags, share.start, share.stop)
            if not self.is_plain:
                self._complete(share, observations, infos, share)
            return keys_in_use

        self.keys_in_use = max(self._shares.map(step_share))
        return Step(observations, rewards, flags[slots.TERMINATED], flags[slots.TRUNCATED], infos)

    def restart(self, rows: np.ndarray, step: Step) -> None:
        """Start the next episode in `rows`, and write its observation and info over those of `step`."""
        self.begin(rows, None, {})
        if self.is_plain:
            slots.write_rows(self.slots, rows, rows, step.observations, step.infos["action_mask"])
            step.infos["is_success"][rows] = step.infos["illegal"][rows] = False
        else:
            observations, infos = self.observe(rows)
            put(step.observations, rows, observations)
            put(step.infos, rows, infos)

    def keep(self, rows: np.ndarray) -> None:
        """Drop every slot but `rows`."""
        self.slots, self.size = self.slots[rows], len(rows)
        self.keys = _keep_rows(self.keys, rows, self.slots["remembered"].max())
        self.lines = _keep_rows(self.lines, rows, self.slots["steps"].max())
        self._shares = Shares(self.size, 1)


def _keep_rows(table: np.ndarray, rows: np.ndarray, columns_in_use: int) -> np.ndarray:
    table[: len(rows), :columns_in_use] = table[rows, :columns_in_use]
    return table[: len(rows)]

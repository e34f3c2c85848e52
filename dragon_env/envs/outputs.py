"""What a batch hands back: observations, masks and infos, in new arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.rule_columns import rule_row
from dragon_env.engine.rules import Rules
from dragon_env.envs.buffers import Recycler
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.slots import POSITION_OFFSET, write_rows
from dragon_env.observe.card_rows import write_cards
from dragon_env.observe.kinds import (
    VIEW_SIZES,
    Observations,
    as_shown,
    copy_positions,
    empty_observations,
    put,
    rule_codes,
    take,
    tell_rules,
    write_arrays,
    write_texts,
)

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


class Outputs:
    """Makes the arrays that the kernels write to, and itself writes what they cannot."""

    def __init__(self, games: Sequence[Rules], keywords: Keywords, tells_game: bool) -> None:
        self._games, self._keywords, self._tells_game, self._memory = games, keywords, tells_game, Recycler()
        self._shows_rules = keywords.shows_rules(games[0])
        self._rule_rows = np.stack([rule_row(rules) for rules in games])
        self._rule_codes = rule_codes(keywords.observation, self._rule_rows)
        self.view_size = VIEW_SIZES.get(keywords.observation, 0) if keywords.memory else 0
        """The size of the observation that the kernels write as they step; 0 for the other kinds."""
        self.needs_one_kernel = self.view_size > 0 and not keywords.shortcuts and not keywords.critic
        """Whether one kernel writes all outputs that change within an episode."""
        self.is_plain = self.needs_one_kernel and not self._shows_rules
        """Whether there are no others. Such a batch skips what only the others need."""

    def blank(self, count: int, recycled: bool = True) -> tuple[Observations, np.ndarray, Infos]:
        """New observations, the array that kernels write them to, and the infos that tell what is seen."""
        empty: Any = self._memory.empty if recycled else np.empty
        infos = {"action_mask": empty((count, N_ACTIONS), np.int8)}
        if self.is_plain:
            views = empty((count, self.view_size), np.uint8)
            return views, views, infos
        observations = empty_observations(self._keywords.observation, count, empty, self._shows_rules)
        if self._tells_game:
            infos["game"] = np.empty(count, np.int64)
        if self._keywords.critic:
            infos["revealed"] = empty_observations("compact", count, empty, self._shows_rules)
        return observations, observations if self.view_size else np.empty((count, 0), np.uint8), infos

    def shown(self, slots: np.ndarray, rows: Any) -> np.ndarray:
        """A copy of some slots' positions that knows only what the player is shown."""
        return as_shown(copy_positions(slots["position"], rows), memory=self._keywords.memory)

    def complete(
        self, slots: np.ndarray, rows: Any, observations: Observations, infos: Infos, at: slice
    ) -> None:
        """Write at `at` those outputs of `rows` that the kernels do not."""
        numbers = slots["game"][rows]
        out = observations if len(numbers) == len(infos["action_mask"]) else take(observations, at)
        if self._tells_game:
            infos["game"][at] = numbers
        if self._keywords.observation == "text":
            games = [self._games[number] for number in numbers]
            write_texts(games, self.shown(slots, rows), infos["action_mask"][at], out)
        elif isinstance(out, dict) and isinstance(rows, slice) and self._keywords.memory:
            write_cards(slots[rows], out, POSITION_OFFSET)
        elif not self.view_size:
            write_arrays(self.shown(slots, rows), out)
        if self._shows_rules and self._keywords.observation != "text":
            tell_rules(self._rule_codes.take(numbers, axis=0), out)
        if self._keywords.critic:
            revealed = as_shown(copy_positions(slots["position"], rows), reveal=True)
            write_arrays(revealed, infos["revealed"][at])
            if self._shows_rules:
                tell_rules(self._rule_rows.take(numbers, axis=0), infos["revealed"][at])

    def first(self, slots: np.ndarray, rows: np.ndarray) -> tuple[Observations, Infos]:
        """What `reset` returns for `rows`."""
        observations, views, infos = self.blank(len(rows), recycled=len(rows) == len(slots))
        write_rows(slots, rows, np.arange(len(rows)), views, infos["action_mask"])
        self.complete(slots, rows, observations, infos, slice(None))
        infos["is_success"], infos["illegal"] = np.zeros(len(rows), np.bool_), np.zeros(len(rows), np.bool_)
        if self._keywords.tells_steps:
            infos["steps"] = np.zeros(len(rows), np.int64)
        return observations, infos

    def overwrite(self, slots: np.ndarray, rows: np.ndarray, step: Step) -> None:
        """Write the first observation and info of `rows` over those of `step`."""
        if self.is_plain:
            write_rows(slots, rows, rows, step.observations, step.infos["action_mask"])
            step.infos["is_success"][rows] = step.infos["illegal"][rows] = False
            if self._keywords.tells_steps:
                step.infos["steps"][rows] = 0
        else:
            observations, infos = self.first(slots, rows)
            put(step.observations, rows, observations)
            put(step.infos, rows, infos)

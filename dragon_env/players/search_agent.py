"""The agent that searches each stretch, with any value function. docs/search.md shows how to use it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.position import VIEW
from dragon_env.engine.rules import Rules
from dragon_env.engine.shortcuts import NO_SHORTCUT
from dragon_env.engine.worlds import rebuilt
from dragon_env.players.planner import race_budget_for
from dragon_env.players.player import own_name
from dragon_env.players.simple import Heuristic
from dragon_env.runs.identity import Identity
from dragon_env.search.foresight import close_turns, race_turns
from dragon_env.search.lines import follow
from dragon_env.search.stretch import MOST_NODES, lines_of
from dragon_env.search.turns import stock_is_seen
from dragon_env.search.value_function import ValueFunction
from dragon_env.search.valuer import MARGIN, NODES, Valuer
from dragon_env.states import States, positions_in, states_at

_MOST_WORLDS = 100_000
_RACED_TURNS = 6


class SearchAgent(Heuristic):
    """Searches for the best way to show the next card, and plays that whole line.

    `value` is a `Judge`, or maps `States` to their win chances. A search has about `nodes` positions valued.
    With `worlds`, its best lines then race in up to that many sampled worlds.
    Where it finds no way on, it plays as the heuristic does.
    """

    _name = "judge"

    def __init__(
        self,
        game: str | Rules,
        value: Callable[[States], Any] | Valuer,
        *,
        nodes: int = NODES,
        worlds: int = 0,
    ) -> None:
        super().__init__(game)
        self.valuer = value if isinstance(value, Valuer) else ValueFunction(self.rules, value)
        self.valuer.check_game(self.rules)
        self.nodes = whole_number(nodes, "nodes", 1, MOST_NODES)
        self.race_budget = replace(
            race_budget_for(self.rules), worlds=whole_number(worlds, "worlds", 0, _MOST_WORLDS)
        )

    def _identity(self, name: str | None) -> Identity:
        name = own_name(self.valuer) and name
        return self.valuer.identity.played_by(
            name, "search", nodes=self.nodes, worlds=self.race_budget.worlds
        )

    def start(self, seeds: np.ndarray) -> None:
        super().start(seeds)
        self._plans: dict[int, dict[bytes, int]] = {}

    def _nodes(self) -> int:
        return self.nodes

    def turns(self, states: States) -> np.ndarray:
        """The chosen entry of `FOUND` for each of one or more positions."""
        found = self.valuer.search_to_play(
            states, self._nodes(), _RACED_TURNS if self.race_budget.worlds else 1
        )
        chosen = found[:, 0]
        for row in range(len(states) if self.race_budget.worlds else 0):
            close = close_turns(found[row], MARGIN)
            chosen[row] = race_turns(states[row], close, close["chance"], self.race_budget)
        return chosen

    def _planned(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        plans = (self._plans.get(seed, {}) for seed in seeds.tolist())
        views = (row.tobytes() for row in observations[:, : VIEW.itemsize])  # without any rules
        chosen = np.array([plan.get(view, NO_SHORTCUT) for plan, view in zip(plans, views, strict=True)])
        return np.where(shortcuts[np.arange(len(chosen)), chosen], chosen, NO_SHORTCUT)

    def _remember(self, states: States, lines: np.ndarray, seeds: np.ndarray) -> None:
        """Note each shortcut of each line under the observation in which it is due."""
        owners, depths = np.nonzero(lines != NO_SHORTCUT)
        due = positions_in(states[owners])
        follow(due, np.where(np.arange(lines.shape[1]) < depths[:, None], lines[owners], NO_SHORTCUT))
        self._plans |= {seed: {} for seed in seeds.tolist()}
        steps = zip(seeds[owners].tolist(), due["known"], lines[owners, depths].tolist(), strict=True)
        for seed, view, shortcut in steps:
            self._plans[seed][view.tobytes()] = shortcut

    def choose(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        chosen = self._planned(observations, shortcuts, seeds)
        rows = np.flatnonzero(chosen == NO_SHORTCUT)
        states = states_at(self.rules, rebuilt(self.rules, observations[rows]))  # with made-up unseen cards
        if (stock_seen := stock_is_seen(states)).any():
            rows, states = rows[stock_seen], states[stock_seen]
            with self._counting():
                lines = lines_of(self.turns(states))
            offered = (lines[:, 0] != NO_SHORTCUT) & shortcuts[rows, lines[:, 0]]
            self._remember(states[offered], lines[offered], seeds[rows[offered]])
            chosen[rows[offered]] = lines[offered, 0]
        if len(rows := np.flatnonzero(chosen == NO_SHORTCUT)):
            chosen[rows] = super().choose(observations[rows], shortcuts[rows], seeds[rows])
        return chosen

"""The agents that play by a judge: `judge`, and `best`, which looks further."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dragon_env.engine.position import COMPACT_SIZE
from dragon_env.engine.rule_columns import rule_row, rules_told
from dragon_env.engine.rules import GAMES, IN_SUITE, Rules
from dragon_env.judge.judge import Judge
from dragon_env.network.trunk import SHAPES
from dragon_env.network.weights import Weights
from dragon_env.players.player import Player, Searcher
from dragon_env.players.search_agent import SearchAgent
from dragon_env.players.shortcut_agent import ShortcutAgent
from dragon_env.runs.identity import Identity
from dragon_env.search.foresight import Foresight, best_turn, foresight_for
from dragon_env.search.valuer import NODES
from dragon_env.states import States


class JudgePlayer(SearchAgent, Searcher):
    """The agent `judge`, with any judge: the search of each stretch. `judge` is as for `win_chance`."""

    _name = "judge"

    def __init__(self, game: str | Rules, judge: Any = None) -> None:
        super().__init__(game, Judge.load(game, judge))

    def _identity(self, name: str | None) -> Identity:
        return self._with_effort(super()._identity(name))

    def _nodes(self) -> int:
        return round(self.effort * self.nodes)


class BestPlayer(JudgePlayer):
    """The agent `best`, with any judge. It chooses among the best turns by what follows each card."""

    _name = "best"
    batch_size = 10

    def __init__(self, game: str, judge: Any = None) -> None:
        super().__init__(game, judge)
        self.foresight: Foresight = foresight_for(self.rules)

    def _identity(self, name: str | None) -> Identity:
        return self._with_effort(super()._identity(name).but(player_settings=None))  # it has no `nodes`

    def turns(self, states: States) -> np.ndarray:
        foresight = self.foresight.scaled(self.effort)
        return np.array([best_turn(self.valuer, states[row], foresight) for row in range(len(states))])


def _registered(told: Rules) -> Rules:
    for rules in (*GAMES.values(), *IN_SUITE.values()):
        if np.array_equal(rule_row(rules), rule_row(told)):
            return rules
    raise ValueError("these observations tell rules that are not registered: call dragon_env.register")


class AnyGameJudgePlayer(ShortcutAgent, Player):
    """`JudgePlayer` with some weights, in whichever game each observation tells of."""

    _name = "judge"

    def __init__(self, weights: Mapping[str, Any]) -> None:
        super().__init__(None)
        self.weights = Weights(SHAPES, weights)

    def _identity(self, name: str | None) -> Identity:
        return self.weights.identity.played_by(name, "search", nodes=NODES, worlds=0)

    def start(self, seeds: np.ndarray) -> None:
        super().start(seeds)
        self._players: dict[Rules, JudgePlayer] = {}

    def choose(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        games, numbers = rules_told(observations[:, COMPACT_SIZE:])
        chosen = np.empty(len(observations), np.int64)
        for number, told in enumerate(games):
            if told not in self._players:
                self._players[told] = JudgePlayer(rules := _registered(told), Judge(rules, self.weights))
            rows = numbers == number
            with self._counting():
                chosen[rows] = self._players[told].choose(observations[rows], shortcuts[rows], seeds[rows])
        return chosen

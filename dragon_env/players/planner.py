"""The `planner`: it tries each shortcut in many worlds that agree with what it sees."""

import hashlib

import numpy as np

from dragon_env.engine.cards import N_CARDS
from dragon_env.engine.position import UNSEEN
from dragon_env.engine.rules import Rules
from dragon_env.players.player import Searcher
from dragon_env.players.simple import Heuristic
from dragon_env.runs.identity import Identity
from dragon_env.search.depth_first import UNLIMITED
from dragon_env.search.priority import SETBACK
from dragon_env.search.race import RaceBudget, race

_DRAGON = RaceBudget(worlds=256, nodes=200, regrets=0, trust=0.02, tie=0.01)
_CHINESE = RaceBudget(worlds=64, nodes=200, regrets=0, trust=0.05, tie=0.04)  # it has far more choices
_KLONDIKE = RaceBudget(worlds=128, nodes=100, regrets=UNLIMITED, trust=0.1, tie=0.04)
_ALL_KNOWN = RaceBudget(worlds=1, nodes=20_000, regrets=UNLIMITED, trust=0.01, tie=0, patience=3)


def race_budget_for(rules: Rules) -> RaceBudget:
    return _KLONDIKE if rules.draw else _DRAGON if rules.same_suit else _CHINESE


class Planner(Heuristic, Searcher):
    """Races the shortcuts on offer, with a head start for those that the heuristic likes."""

    _name = "planner"
    batch_size = 4

    def __init__(self, game: str) -> None:
        super().__init__(game)
        self.race_budget = race_budget_for(self.rules)

    def _identity(self, name: str | None) -> Identity:
        return self._with_effort(super()._identity(name).with_labels("search"))

    def head_starts(self, observations: np.ndarray, shortcuts: np.ndarray) -> np.ndarray:
        """What is added to each shortcut's win rate, and minus infinity for those not worth a try."""
        priorities = self.priorities(observations, shortcuts)
        best = priorities.max(axis=1, keepdims=True)
        # A shortcut that can be reversed never loses a world, so a planner would put every real choice off.
        dithers = (priorities <= SETBACK) & (best > SETBACK)
        return np.where(shortcuts & ~dithers, self.race_budget.trust * (priorities - best) / 1000, -np.inf)

    def choose(self, observations: np.ndarray, shortcuts: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        rows = zip(observations, self.head_starts(observations, shortcuts), seeds.tolist(), strict=True)
        with self._counting():
            return np.array([self._race(*row) for row in rows])

    def _race(self, observation: np.ndarray, head_starts: np.ndarray, seed: int) -> int:
        budget = (self.race_budget if UNSEEN in observation[:N_CARDS] else _ALL_KNOWN).scaled(self.effort)
        shortcuts = np.flatnonzero(head_starts > -np.inf)
        shortcuts = shortcuts[np.argsort(-head_starts[shortcuts], kind="stable")]
        digest = hashlib.blake2b(observation.tobytes(), digest_size=7, key=seed.to_bytes(8, "big"))
        salt = int.from_bytes(digest.digest(), "big")
        lines = shortcuts[:, None]
        return int(shortcuts[race(self.rules, observation, lines, head_starts[shortcuts], budget, salt)])

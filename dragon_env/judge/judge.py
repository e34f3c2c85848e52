"""A judge: one game's weights, and the searches that they guide."""

import functools
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dragon_env.engine.cards import whole_number
from dragon_env.engine.deals import FIRST_TRAINING_DEAL, LAST_DEAL
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.judge import self_play
from dragon_env.judge.network import SHAPES, pack
from dragon_env.runs.folder import weights_at
from dragon_env.runs.weights import NETWORK, read_weights
from dragon_env.search.depth_first import new_stack
from dragon_env.search.endgame import settle_each
from dragon_env.search.stretch import FOUND, LONGEST_LINE, MOST_NODES, new_room, search_each
from dragon_env.search.turns import count_unseen, stock_is_seen, with_stock_seen
from dragon_env.search.visited import table_for
from dragon_env.states import States, positions_in

FOLDER = Path(__file__).with_name("weights")
NODES = 100
_MARGIN = 0.5
_SOLVER_NODES = 30  # for each node of the budget, once no card is unseen: the solver's cost far less
STOCK_ORDERS = 64
_ROWS_BETWEEN_PAUSES = 1024


def seed_of(*known: np.ndarray) -> int:
    """A seed made of what a player knows, so that the same question gets the same answer."""
    return int.from_bytes(
        hashlib.blake2b(b"".join(one.tobytes() for one in known), digest_size=8).digest(), "big"
    )


def training_states(rules: Rules, count: int, rng: np.random.Generator) -> States:
    """Random training deals, with the stock seen."""
    return with_stock_seen(States.deal(rules, rng.integers(FIRST_TRAINING_DEAL, LAST_DEAL, count, np.uint64)))


class Judge:
    """Estimates the win chance of fair play. `weights` has an array for each entry of `SHAPES`."""

    def __init__(self, game: str | Rules, weights: Mapping[str, Any]) -> None:
        self.rules = find_rules(game)
        self._named = {name: np.array(value, np.float32) for name, value in weights.items()}
        if {name: value.shape for name, value in self._named.items()} != SHAPES:
            raise ValueError(f"a judge's weights must have the shapes {SHAPES}")
        self._weights = pack(self._named)
        if not np.isfinite(self._weights).all():
            raise ValueError("a judge's weights must be finite")

    def __reduce__(self) -> tuple[Any, ...]:
        return Judge, (self.rules, self._named)  # so that the copy's rows are aligned too

    @classmethod
    def load(cls, game: str | Rules, source: "str | Path | Judge | None" = None) -> "Judge":
        """A game's shipped judge, or the one in a weights file or a training run's folder."""
        rules = find_rules(game)
        if source is None:
            return _shipped(rules)
        judge = source if isinstance(source, Judge) else _read(rules, Path(source))
        if judge.rules != rules:
            raise ValueError(f"this judge is for {judge.rules.name}, not {rules.name}")
        return judge

    @functools.cached_property
    def name(self) -> str:
        """The method's version, and a hash of the weights."""
        return f"judge-1-{seed_of(self._weights):016x}"[:16]

    def search(
        self,
        states: States,
        nodes: int = NODES,
        turns: int = 1,
        margin: float = _MARGIN,
        hurry: float = 1.0,
    ) -> np.ndarray:
        """A row of `FOUND` for each position, whose stock must have been seen: its best `turns`."""
        if states.rules != self.rules:
            raise ValueError(f"this judge is for {self.rules.name}, not {states.rules.name}")
        found, nodes = np.empty((len(states), turns), FOUND), whole_number(nodes, "nodes", 1, MOST_NODES)
        # What each shortcut must gain. A card seen sooner is worth more than the network knows, above all
        # where the moves before it use up places or stock cards.
        haste = hurry * (0.025 if self.rules.same_suit else 0.1)
        search_each(new_room(), self._weights, positions_in(states), nodes, margin, haste, found)
        if not count_unseen(states).all():
            settle_each(
                new_stack(LONGEST_LINE), table_for(_SOLVER_NODES * nodes), positions_in(states), found
            )
        return found

    def values(self, states: States, nodes: int = NODES, margin: float = _MARGIN) -> np.ndarray:
        """The win chance of each position, whose stock must have been seen."""
        values = np.empty(len(states))
        for start in range(0, len(states), _ROWS_BETWEEN_PAUSES):
            rows = slice(start, start + _ROWS_BETWEEN_PAUSES)
            values[rows] = self.search(states[rows], nodes, margin=margin)["chance"][:, 0].clip(0)
        return values

    def win_chance(self, observations: Any) -> np.ndarray:
        """For each `compact` observation, the chance that the `judge` agent wins from it."""
        # No search reads an unseen card, so any world will do, but for the order of a stock not yet seen.
        states = States.sample(self.rules, observations)
        looks = ~stock_is_seen(states)
        chances = np.empty(len(states))
        chances[~looks] = self.values(states[~looks])
        for row in np.flatnonzero(looks):
            known = states[row].observe()
            worlds = States.sample(self.rules, known, STOCK_ORDERS, seed_of(known))
            chances[row] = self.values(with_stock_seen(worlds)).mean()
        return chances

    def self_play(
        self, games: int, seed: Any, nodes: int | None = 32, trace: float = 0.5, hurry: float = 1.0
    ) -> self_play.Experience:
        """Play training deals in one thread. `hurry` multiplies the liking for short lines.

        With `nodes=None`, the budget is that of the agent `judge`, and `hurry` does not vary.
        """
        rng = np.random.default_rng(seed)

        def search(states: States) -> np.ndarray:
            if nodes is None:
                return self.search(states, hurry=hurry)
            # Short lines and long ones by turns: the network must see both, to learn which is better.
            return self.search(states, nodes, hurry=rng.exponential(hurry))

        return self_play.play(
            search, training_states(self.rules, whole_number(games, "games", 1), rng), trace, rng
        )


def _read(rules: Rules, path: Path) -> Judge:
    path = weights_at(path)
    try:
        header, tensors = read_weights(path)
        weights = {name: tensors[NETWORK + name] for name in SHAPES}
        game, own_rules = header.settings["game"], header.settings.get("rules")
        trained_on = Rules.from_dict(own_rules) if own_rules else find_rules(game)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} holds no judge, as `dragon-train --learner judge` writes one: {error}"
        ) from None
    if trained_on != rules:
        raise ValueError(f"{path} is a judge for other rules, those of {game}")
    return Judge(rules, weights)


def weights_file(game: str | Rules) -> Path:
    """Of a game's shipped judge."""
    rules = find_rules(game)
    if not rules.shipped:
        raise ValueError(f"no judge ships for {rules.name}: train one with learner='judge', and name its run")
    return FOLDER / f"{rules.name}.safetensors"


@functools.cache
def _shipped(rules: Rules) -> Judge:
    return _read(rules, weights_file(rules))


def win_chance(game: str | Rules, observations: Any, judge: Any = None) -> np.ndarray:
    """For each `compact` observation, the chance that strong fair play wins from it.

    `judge` is a `Judge`, or the path of a run that trained one, in place of the shipped one.
    """
    return Judge.load(game, judge).win_chance(observations)

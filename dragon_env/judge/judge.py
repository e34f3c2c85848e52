"""A judge: the network under one game's rules, and the searches that it guides.

The search is best first over shortcuts, and sees no hidden card. It skips a turn that was on offer one choice
earlier, as making it then was no worse: the move in between could still have followed, with one more card
known. For the same reason, each shortcut of a line costs a little value. In games that build in suit, a card
goes up as soon as it can, even before the reserve is dealt, which is wrong in a few deals.

The network has a node for each card in play. A card's embedding of 32 numbers is the sum of eight rows of a
table, each for a few facts relative to that card, so the suits share their weights. Two rounds of message
passing follow, with a linear layer between them. In each, a card takes a weighted sum over eleven related
cards. A head turns the sum over all cards, and a few facts about the table, into the log odds of a win.
"""

import copy
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.deals import FIRST_TRAINING_DEAL, LAST_DEAL
from dragon_env.engine.rules import SHIPPED, Rules, find_rules
from dragon_env.jit import kernel
from dragon_env.jit.vectors import new_rows
from dragon_env.judge import general, self_play
from dragon_env.network.features import SKETCH, draw_sketch
from dragon_env.network.trunk import SHAPES, WORK_ROWS, chance_of, check_layout, log_odds
from dragon_env.network.weights import Weights
from dragon_env.older.judges import earlier_judges
from dragon_env.runs.folder import RunFolder, weights_at
from dragon_env.runs.identity import Identity
from dragon_env.runs.weights import NETWORK, read_weights
from dragon_env.search.chances import win_chances
from dragon_env.search.stretch import Limits, Room, advance, begin, new_room, report
from dragon_env.search.turns import with_stock_seen
from dragon_env.search.valuer import Valuer, seed_of
from dragon_env.states import States, positions_in


def training_states(rules: Rules, count: int, rng: np.random.Generator) -> States:
    """Random training deals, with the stock seen."""
    return with_stock_seen(States.deal(rules, rng.integers(FIRST_TRAINING_DEAL, LAST_DEAL, count, np.uint64)))


@kernel
def _search_each(
    room: Room,
    starts: np.ndarray,
    limits: Limits,
    weights: np.ndarray,
    sketches: np.ndarray,
    work: np.ndarray,
    found: np.ndarray,
) -> int:
    tally, valued = room.tally[0], 0
    for row in range(len(starts)):
        begin(room, starts[row])
        while True:  # a call in the loop's condition would be inlined twice
            if not advance(room, limits):
                break
            for at in range(tally.waiting):
                node = room.nodes[room.children[at]]
                draw_sketch(node.sample.position, node.sample.dealing, sketches[0])
                node.log_odds = log_odds(sketches[0], weights, work)
        report(room, found[row])
        valued += tally.valued
    return valued


@kernel
def _value_each(
    positions: np.ndarray, weights: np.ndarray, sketches: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(positions)):
        draw_sketch(positions[row], False, sketches[0])
        out[row] = chance_of(log_odds(sketches[0], weights, work))


class Judge(Valuer):
    """Estimates the win chance of fair play. `weights` has an array for each entry of `SHAPES`."""

    _name = "judge"

    def __init__(self, game: str | Rules, weights: Mapping[str, Any]) -> None:
        super().__init__(game)
        self.weights, self._of_one_game = Weights(SHAPES, weights), True
        self._title = "a judge of your own"
        # Of measuring luck. The second looks a turn further late in a game, which pays with a stock.
        self._method = 2 if self.rules.draw else 1

    @property
    def identity(self) -> Identity:
        """Of its weights: their digest, and what is known of their training."""
        return self.weights.identity

    @classmethod
    def load(cls, game: str | Rules, source: "str | Path | Judge | None" = None) -> "Judge":
        """The judge in a weights file or a run's folder; or else the game's own, or else the general one."""
        rules = find_rules(game)
        if source is None:
            return _shipped(rules)
        judge = source if isinstance(source, Judge) else _read(rules, Path(source))
        judge.check_game(rules)
        return judge

    @property
    def name(self) -> str:
        """The method's version, and a hash of the weights."""
        name = f"judge-{self._method}-{seed_of(self.weights.rows):016x}"[:16]
        return f"general-{name}" if self._is_general else name

    @property
    def title(self) -> str:
        """What a sentence calls it."""
        return "the general judge" if self._is_general else self._title

    @functools.cached_property
    def _is_general(self) -> bool:
        return general.is_general(self.identity.weights_digest)

    @property
    def calibrated(self) -> bool:
        """Whether its estimates are win chances: it was fitted to this game, or measured to hold in it."""
        return general.holds_in(self.rules) if self._is_general else self._of_one_game

    @property
    def remedy(self) -> str:
        """Why it gives no win chance if it is not `calibrated`, and what would."""
        return (
            f"the win chances of {self.title} are not known to hold in {self.rules.name}. This fits a judge "
            f"to its rules in about a minute, whose folder you then give as the judge:\n"
            f"{general.fitting_command(self.rules)}"
        )

    def _network(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.weights.rows, np.zeros(1, SKETCH), new_rows(WORK_ROWS)

    def search_stretches(self, states: States, limits: Limits, found: np.ndarray) -> int:
        return _search_each(new_room(), positions_in(states), limits, *self._network(), found)

    def glance(self, states: States) -> np.ndarray:
        """The network's own value of each position, with no search."""
        _value_each(positions_in(states), *self._network(), values := np.empty(len(states)))
        return values

    def estimates(self, observations: Any) -> np.ndarray:
        """For each `compact` observation, a value from 0 to 1. It is a win chance only if `calibrated`."""
        return win_chances(self, States.sample(self.rules, observations))

    def win_chance(self, observations: Any) -> np.ndarray:
        """For each `compact` observation, the chance that the agent `judge` wins from it."""
        if not self.calibrated:
            raise ValueError(self.remedy)
        return self.estimates(observations)

    def self_play(
        self,
        games: int,
        seed: Any,
        nodes: int | None = 32,
        trace: float = 0.5,
        hurry: float = 1.0,
        outcomes: int = 1,
    ) -> self_play.Experience:
        """Play training deals in one thread. `hurry` multiplies the liking for short lines.

        With `nodes=None`, the budget is that of the agent `judge`, and `hurry` does not vary.
        With more than one of `outcomes`, the targets leave out each turn's luck, measured over up to so many.
        That keeps their mean and lowers their noise, but a target may then lie outside 0 to 1.
        """
        rng = np.random.default_rng(seed)

        def search(states: States) -> np.ndarray:
            if nodes is None:
                return self.search_to_play(states, hurry=hurry)
            # Short lines and long ones by turns: the network must see both, to learn which is better.
            return self.search(states, nodes, hurry=rng.exponential(hurry))

        states = training_states(self.rules, whole_number(games, "games", 1), rng)
        return self_play.play(
            search, self.glance, states, trace, whole_number(outcomes, "outcomes", 1, 100), rng
        )


def _read(rules: Rules, source: Path) -> Judge:
    # Only the end of a run calibrates a judge, whichever weights won most validation deals.
    path = last if (last := RunFolder(source).checkpoint).is_file() else weights_at(source)
    try:
        header, tensors = read_weights(path)
        if (learner := header.settings.get("learner", "ppo")) != "judge":
            raise ValueError(f"its learner was {learner!s:.20}")
        weights = {name: tensors[NETWORK + name] for name in SHAPES}
        game, own_rules = header.settings["game"], header.settings.get("rules")
        of_several = isinstance(game, list) or (game == "suite" and not own_rules)
        own = None if of_several else Rules.from_dict(own_rules) if own_rules else find_rules(game)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} holds no judge, as `dragon-train --learner judge` writes one: {error}"
        ) from None
    check_layout(path, header.layout)
    if own not in (rules, None):  # a run on several games plays any
        raise ValueError(f"{path} is a judge for other rules, those of {game}")
    judge = Judge(rules, Weights(SHAPES, weights, header.identity))
    judge._of_one_game, judge._title = own is not None, f"the judge in {source}"
    return judge


def weights_file(game: str | Rules) -> Path:
    """The path of the judge that ships for a game: its own, or else the one that "general" names too."""
    if game == "general" or SHIPPED.get((rules := find_rules(game)).name) != rules:
        return general.GENERAL
    return general.FOLDER / f"{rules.name}.safetensors"


@functools.cache
def _shipped(rules: Rules) -> Judge:
    judge = _read(rules, weights_file(rules))
    judge._title = f"the judge of {rules.name}"
    return judge


def looks_further(judge: Judge) -> bool:
    """Whether it measures luck by the second method."""
    return judge._method == 2


def cited_judge(judge: Judge, name: str, or_earlier: bool) -> Judge:
    """The judge as a stored result names it, if it does: by the first method, or from an earlier release."""
    earlier = earlier_judges(judge.rules.name) if or_earlier else []
    for one in (judge, *(_read(judge.rules, path) for path in earlier)):
        by_first_method = copy.copy(one)
        by_first_method._method = 1
        for version in (one, by_first_method):
            if version.name == name:
                return version
    return judge


def win_chance(game: str | Rules, observations: Any, judge: Any = None) -> np.ndarray:
    """For each `compact` observation, the chance that strong fair play wins from it.

    Without a proof, it lies between 0.001 and 0.999. Before a stock has been seen, it is a mean over 64 of
    its orders. `judge` is a `Judge`, or the path of a run that trained one, in place of the shipped one.
    """
    return Judge.load(game, judge).win_chance(observations)

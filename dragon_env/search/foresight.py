"""Looking past a turn: its value is the mean, over the cards that may show, of a search from there."""

import math
from dataclasses import dataclass, replace

import numpy as np

from dragon_env.engine.cards import STOCK_ACTION
from dragon_env.engine.position import UNSEEN
from dragon_env.engine.rules import Rules
from dragon_env.search.chances import quick_chances
from dragon_env.search.meter import spend
from dragon_env.search.optimum import exact_chances
from dragon_env.search.race import RaceBudget, race
from dragon_env.search.stretch import MOST_NODES, NOTHING, has_turn, lines_of
from dragon_env.search.turns import count_unseen
from dragon_env.search.valuer import Valuer, seed_of
from dragon_env.states import States, positions_in, states_at


@dataclass(frozen=True)
class Foresight:
    """The budget of one decision."""

    nodes: int
    """For the stretch at hand."""
    turns: int
    """The most that are looked past."""
    inner_nodes: int
    """For the stretch after each outcome, and half as many for those beyond."""
    window: float
    """A turn that is rated this far below the best, in log odds, is passed over."""
    exact_cards: int
    """With no more unseen cards than this, outcomes are solved exactly, if `exact_positions` are enough."""
    exact_positions: int = 100_000
    outcomes: int = 32
    """A turn with more is sampled, as the reserve's is."""
    first_glance: float = 0.1
    """The weight of a turn's own value, beside that of its outcomes."""
    haste: float = 0.0
    """The cost of a shortcut in a turn's line, in log odds."""
    sequences: int = 0
    """The best turns are valued again, over as many cards in a row as have at most so many sequences."""
    settled: float = 0.005
    """So near to a win or a loss, they are not: that look has little to gain."""
    worlds: RaceBudget | None = None
    """For a race of the turns in sampled worlds, where their values are the head starts."""
    doubt: float = 0.0
    """How far from 0 and 1 the values stay that are not exact."""

    def scaled(self, effort: float) -> "Foresight":
        """With about so many times the work, which goes more into looking further than into each search."""
        each, more = effort ** (1 / 3), effort ** (2 / 3)
        return replace(
            self,
            nodes=min(math.ceil(each * self.nodes), MOST_NODES),
            inner_nodes=max(round(each * self.inner_nodes), 2),
            exact_positions=math.ceil(effort * self.exact_positions),
            sequences=round(more * self.sequences),
            worlds=self.worlds and self.worlds.scaled(effort),
        )


_FINALISTS = 3
_RESERVES = 256  # ways in which the reserve may fall, for a finalist that deals it
_VALUE_WEIGHT = 4  # of a turn's value in a race, beside its win rate in the worlds
_FORESIGHT = Foresight(
    nodes=600, turns=6, inner_nodes=32, window=0.6, exact_cards=4, haste=0.02, sequences=240
)
# Playing a world out finds the long chains of a Dragon, which the network cannot follow.
_DRAGON = Foresight(
    nodes=300,
    turns=10,
    inner_nodes=20,
    window=0.8,
    exact_cards=4,
    sequences=720,
    settled=0.02,
    worlds=RaceBudget(worlds=256, nodes=200, regrets=0, trust=0.005, tie=0.01),
)
# With the whole stock in reach, a stretch is wide, and a small search after each outcome is noisy.
_DRAW_ONE = replace(_FORESIGHT, inner_nodes=48, first_glance=0.3)
# With many places for each card, every search is slow, so the deeper look is kept for games at risk.
_CHINESE = replace(_FORESIGHT, nodes=300, sequences=720, settled=0.1)


def foresight_for(rules: Rules) -> Foresight:
    if rules.draw:
        return _DRAW_ONE if rules.draw == 1 else _FORESIGHT
    return _DRAGON if rules.same_suit else _CHINESE


def _searched_values(
    valuer: Valuer,
    states: States,
    actions: np.ndarray,
    shortcuts: bool,
    foresight: Foresight,
    nodes: list[int],
) -> np.ndarray:
    """Expectimax with the best turn of each search alone. `nodes` has a budget for each turn ahead."""
    seed = seed_of(positions_in(states)["known"]["place"] == UNSEEN)
    outcomes = states.outcomes(actions, shortcuts, most=foresight.outcomes, seed=seed)
    spend(len(outcomes.states))
    found = valuer.search(outcomes.states, nodes[0])[:, 0]
    values = quick_chances(outcomes.states, found).clip(foresight.doubt, 1 - foresight.doubt)
    goes_on = has_turn(found)
    if nodes[1:] and goes_on.any():
        values[goes_on] = _searched_values(valuer, *_moves_of(valuer, found[goes_on]), foresight, nodes[1:])
    return np.bincount(outcomes.parents, values * outcomes.probabilities, len(states))


def _moves_of(valuer: Valuer, found: np.ndarray) -> tuple[States, np.ndarray, bool]:
    return states_at(valuer.rules, found["position"].copy()), found["shortcut"], True


def move_values(
    valuer: Valuer, states: States, actions: np.ndarray, shortcuts: bool, foresight: Foresight, depth: int = 1
) -> np.ndarray:
    """The win chance of a move in each of some positions of one stretch, over `depth` turns' cards."""
    if count_unseen(states).max(initial=0) <= foresight.exact_cards:
        outcomes = states.outcomes(actions, shortcuts)
        spend(len(outcomes.states))
        if (values := exact_chances(outcomes.states, foresight.exact_positions)) is not None:
            return np.bincount(outcomes.parents, values * outcomes.probabilities, len(states))
    nodes = [foresight.inner_nodes] + [foresight.inner_nodes // 2] * (depth - 1)
    values, deals = np.empty(len(states)), (actions == STOCK_ACTION) & (not states.rules.draw)
    values[~deals] = _searched_values(valuer, states[~deals], actions[~deals], shortcuts, foresight, nodes)
    # The reserve has too many outcomes to look past, so a deeper look takes more of them. One at a time, all
    # the turns that deal it get the same cards, and none comes first by the luck of its sample.
    wider = replace(foresight, outcomes=_RESERVES) if depth > 1 else foresight
    for row in np.flatnonzero(deals):
        (values[row],) = _searched_values(valuer, states[row], actions[[row]], shortcuts, wider, nodes[:1])
    return values


def turn_values(valuer: Valuer, found: np.ndarray, foresight: Foresight, depth: int = 1) -> np.ndarray:
    """`move_values` for entries of `FOUND`."""
    return move_values(valuer, *_moves_of(valuer, found), foresight, depth)


def values_past(valuer: Valuer, found: np.ndarray, nodes: int) -> np.ndarray:
    """For entries of `FOUND` from any positions, the mean of a search after each card."""
    return _searched_values(valuer, *_moves_of(valuer, found), _FORESIGHT, [nodes])


def close_turns(found: np.ndarray, window: float) -> np.ndarray:
    """The first of a row of `FOUND`, and the turns that are within `window` of it in log odds."""
    odds = found["chance"] / (1 - found["chance"]).clip(1e-9)
    close = (found["chance"] != NOTHING) & (odds >= odds[0] * np.exp(-window))
    close[0] = True
    return found[close]


def race_turns(state: States, found: np.ndarray, values: np.ndarray, budget: RaceBudget) -> np.void:
    """The entry of `FOUND` that wins a race in sampled worlds, where the values are head starts."""
    (known,), head_starts = state.observe(), values + budget.trust * (np.arange(len(values)) == 0)
    return found[race(state.rules, known, lines_of(found), head_starts, budget, seed_of(known) >> 1)]


def _scores(valuer: Valuer, found: np.ndarray, foresight: Foresight, depth: int) -> np.ndarray:
    chances = found["chance"]
    cost = foresight.haste * found["length"] * chances[0] * (1 - chances[0])
    return turn_values(valuer, found, foresight, depth) + foresight.first_glance * chances - cost


def best_turn(valuer: Valuer, state: States, foresight: Foresight) -> np.void:
    """The entry of `FOUND` to play from one position."""
    unseen = int(count_unseen(state)[0])
    nodes = foresight.nodes if unseen else MOST_NODES
    (found,) = valuer.search(state, nodes, foresight.turns, margin=foresight.window)
    if len(found := close_turns(found, foresight.window)) == 1:
        return found[0]
    scores = _scores(valuer, found, foresight, 1)
    if unseen <= foresight.exact_cards:
        return found[scores.argmax()]
    depth = sum(math.perm(unseen, cards) <= foresight.sequences for cards in range(1, unseen))
    if depth > 1 and foresight.settled < found["chance"][0] < 1 - foresight.settled:
        found = found[np.argsort(-scores, kind="stable")[:_FINALISTS]]
        scores = _scores(valuer, found, foresight, depth)
    if foresight.worlds is None:
        return found[scores.argmax()]
    return race_turns(state, found, _VALUE_WEIGHT * scores, foresight.worlds)

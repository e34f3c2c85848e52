"""Looking past a turn: its value is the mean, over the cards that may show, of a search from there."""

from dataclasses import dataclass, replace

import numpy as np

from dragon_env.engine.rules import Rules
from dragon_env.search.optimum import exact_chances
from dragon_env.search.race import Effort, race
from dragon_env.search.stretch import MOST_NODES, NOTHING, lines_of
from dragon_env.search.turns import count_unseen
from dragon_env.search.valuer import Valuer, seed_of
from dragon_env.states import States, states_at


@dataclass(frozen=True)
class Foresight:
    """The budget of one decision."""

    nodes: int
    """For the stretch at hand."""
    turns: int
    """The most that are looked past."""
    inner_nodes: int
    """For the stretch after each outcome."""
    window: float
    """A turn that is rated this far below the best, in log odds, is passed over."""
    exact_cards: int
    """With no more unseen cards than this, outcomes are solved exactly, if `exact_positions` are enough."""
    exact_positions: int = 100_000
    outcomes: int = 32
    """A turn with more is sampled, as the reserve's is."""
    first_glance: float = 0.1
    """The weight of a turn's own value, with the cost of its line, beside that of its outcomes."""
    worlds: Effort | None = None
    """For a race of the turns in sampled worlds, where their values are the head starts."""
    doubt: float = 0.0
    """How far from 0 and 1 the values stay that are not exact."""


_FORESIGHT = Foresight(nodes=300, turns=6, inner_nodes=30, window=0.6, exact_cards=4)
# Playing a world out finds the long chains of a Dragon, which the network cannot follow.
_DRAGON = replace(
    _FORESIGHT,
    turns=10,
    inner_nodes=20,
    window=0.8,
    worlds=Effort(worlds=1024, nodes=200, regrets=0, trust=0.005, tie=0.01),
)
# With the whole stock in reach, a stretch is wide, and a small search after each outcome is noisy.
_DRAW_ONE = replace(_FORESIGHT, nodes=150, turns=5, inner_nodes=48, window=0.5, first_glance=0.7)


def foresight_for(rules: Rules) -> Foresight:
    if rules.draw == 1:
        return _DRAW_ONE
    return _DRAGON if rules.same_suit and not rules.draw else _FORESIGHT


def move_values(
    valuer: Valuer, states: States, actions: np.ndarray, shortcuts: bool, foresight: Foresight
) -> np.ndarray:
    """The win chance of a move in each of some positions of one stretch, over the cards that it may show."""
    values = None
    if count_unseen(states).max(initial=0) <= foresight.exact_cards:
        outcomes = states.outcomes(actions, shortcuts)
        values = exact_chances(outcomes.states, foresight.exact_positions)
    if values is None:
        outcomes = states.outcomes(
            actions, shortcuts, most=foresight.outcomes, seed=seed_of(states.observe())
        )
        values = valuer.values(outcomes.states, foresight.inner_nodes).clip(
            foresight.doubt, 1 - foresight.doubt
        )
    return np.bincount(outcomes.parents, values * outcomes.probabilities, len(states))


def turn_values(valuer: Valuer, found: np.ndarray, foresight: Foresight) -> np.ndarray:
    """`move_values` for entries of `FOUND`."""
    return move_values(
        valuer, states_at(valuer.rules, found["position"].copy()), found["shortcut"], True, foresight
    )


def close_turns(found: np.ndarray, window: float) -> np.ndarray:
    """The first of a row of `FOUND`, and the turns that are within `window` of it in log odds."""
    odds = found["chance"] / (1 - found["chance"]).clip(1e-9)
    close = (found["chance"] != NOTHING) & (odds >= odds[0] * np.exp(-window))
    close[0] = True
    return found[close]


def race_turns(state: States, found: np.ndarray, values: np.ndarray, effort: Effort) -> np.void:
    """The entry of `FOUND` that wins a race in sampled worlds, where the values are head starts."""
    (known,), head_starts = state.observe(), values + effort.trust * (np.arange(len(values)) == 0)
    return found[race(state.rules, known, lines_of(found), head_starts, effort, seed_of(known) >> 1)]


def best_turn(valuer: Valuer, state: States, foresight: Foresight) -> np.void:
    """The entry of `FOUND` to play from one position."""
    nodes = foresight.nodes if count_unseen(state)[0] else MOST_NODES
    (found,) = valuer.search(state, nodes, foresight.turns, margin=foresight.window)
    if len(found := close_turns(found, foresight.window)) == 1:
        return found[0]
    values = turn_values(valuer, found, foresight) + foresight.first_glance * found["chance"]
    if foresight.worlds is None or count_unseen(state)[0] <= foresight.exact_cards:
        return found[values.argmax()]
    return race_turns(state, found, values, foresight.worlds)

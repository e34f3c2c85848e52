"""Games that the judge plays against chance, and what it should learn from them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dragon_env.engine.shortcuts import NO_SHORTCUT
from dragon_env.judge.chances import GIVEN_UP, given_up
from dragon_env.search.stretch import NOTHING
from dragon_env.states import States, states_at


class Experience(NamedTuple):
    """The moment before each turn, and for half of them a position on the way, with win chances to learn."""

    samples: np.ndarray
    targets: np.ndarray
    turns: int
    wins: int
    moves: int
    """Single moves: all that the searches made, and a look through each stock."""


def play(
    search: Callable[[States], np.ndarray], states: States, trace: float, rng: np.random.Generator
) -> Experience:
    """Play each position out. The targets are those of TD(λ) from turn to turn, with `trace` as λ."""
    rules, stretches = states.rules, []
    moves = len(states) * -(-rules.stock_size // rules.draw) if rules.draw else 0
    while len(states):
        found = search(states)[:, 0]
        moves += int(found["moves"].sum())
        goes_on = (found["chance"] != NOTHING) & (found["shortcut"] != NO_SHORTCUT)
        chances = np.where(given_up(states, found), GIVEN_UP, found["chance"].clip(0))
        stretches.append((chances, goes_on, found["before"][goes_on], found["way"][goes_on]))
        turns = states_at(states.rules, found["position"][goes_on])
        # Each card is drawn afresh from the unseen ones, so the learner has nothing to peek at.
        states = turns.outcomes(
            found["shortcut"][goes_on], True, most=1, seed=int(rng.integers(1 << 63))
        ).states
    samples, targets, later, wins = [], [], np.empty(0), 0
    for chances, goes_on, before, way in reversed(stretches):
        returns = chances.copy()
        returns[goes_on] += trace * (later - chances[goes_on])
        samples += [before, way[::2]]
        targets += [later, returns[goes_on][::2]]
        later, wins = returns, wins + int((chances[~goes_on] == 1).sum())
    return Experience(
        np.concatenate(samples, dtype=samples[0].dtype),
        np.concatenate(targets, dtype=np.float32),
        sum(map(len, samples[::2])),
        wins,
        moves,
    )

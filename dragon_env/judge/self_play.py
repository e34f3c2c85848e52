"""Games that the judge plays against chance, and what it should learn from them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dragon_env.engine.rules import Rules
from dragon_env.search.chances import quick_chances
from dragon_env.search.lines import follow
from dragon_env.search.stretch import has_turn
from dragon_env.states import States, positions_in, states_at


class Experience(NamedTuple):
    """The moment before each turn, and for half of them a position on the way, with win chances to learn."""

    samples: np.ndarray
    targets: np.ndarray
    turns: int
    wins: int
    moves: int
    """Single moves: all that the searches made, and a look through each stock."""


def turn_cards(
    glance: Callable[[States], np.ndarray],
    rules: Rules,
    turns: np.ndarray,
    most: int,
    rng: np.random.Generator,
) -> tuple[States, np.ndarray, int]:
    """The position after each entry of `FOUND`, its luck among `most` outcomes, and the moves that took."""
    # Each card is drawn afresh from the unseen ones, so the learner has nothing to peek at.
    before, seed = states_at(rules, turns["position"].copy()), int(rng.integers(1 << 63))
    outcomes = before.outcomes(turns["shortcut"], True, most=most, seed=seed)
    if most == 1:
        return outcomes.states, np.zeros(len(turns)), 0
    counts, values = np.bincount(outcomes.parents), glance(outcomes.states)
    came = counts.cumsum() - counts + rng.integers(counts)
    luck = values[came] - np.bincount(outcomes.parents, values) / counts
    lengths = follow(positions_in(before), turns["shortcut"][:, None]).counts
    return outcomes.states[came], luck, int(lengths @ (counts - 1))  # the search has counted one of each


def play(
    search: Callable[[States], np.ndarray],
    glance: Callable[[States], np.ndarray],
    states: States,
    trace: float,
    outcomes: int,
    rng: np.random.Generator,
) -> Experience:
    """Play each position out. The targets are those of TD(λ) from turn to turn, with `trace` as λ.

    `glance` values positions with no search. It measures each turn's luck, which the targets then leave out.
    """
    rules, stretches = states.rules, []
    moves = len(states) * -(-rules.stock_size // rules.draw) if rules.draw else 0
    while len(states):
        found = search(states)[:, 0]
        goes_on = has_turn(found)
        chances, turns = quick_chances(states, found), found[goes_on]
        states, luck, other_moves = turn_cards(glance, rules, turns, outcomes, rng)
        moves += int(found["moves"].sum()) + other_moves
        stretches.append((chances, goes_on, luck, turns["before"].copy(), turns["way"].copy()))
    samples, targets, later, wins = [], [], np.empty(0), 0
    for chances, goes_on, luck, before, way in reversed(stretches):
        returns, later = chances.copy(), later - luck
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

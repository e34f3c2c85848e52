"""Luck: each time that cards show, the value of what came, less the mean of all that might have.

This is the chance term of AIVAT. Its other corrections need the probabilities of the agent's own actions,
which a record does not hold. Where a move has too many outcomes, as a reserve has, the mean is of a sample.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import N_CARDS, NO_CARD
from dragon_env.engine.chance import shown_card
from dragon_env.engine.moves import play
from dragon_env.engine.position import POSITION
from dragon_env.jit import kernel
from dragon_env.judge.judge import Judge, looks_further
from dragon_env.search.chances import quick_chances
from dragon_env.search.foresight import values_past
from dragon_env.search.turns import count_unseen
from dragon_env.search.valuer import seed_of
from dragon_env.states import States, positions_in, states_at

# For each value. A better search takes more luck out, and costs more time; the expectation is the same.
_NODES, _MARGIN = 64, 0.1
_MOST_OUTCOMES = 24
# The network errs most late in a game that is still open, and there a turn has few outcomes to search.
_LATE, _DECIDED, _LATE_NODES = 10, 0.05, 12


class Luck(NamedTuple):
    """For each game, summed over its turns."""

    luck: np.ndarray
    variance: np.ndarray
    """That the luck had, before the cards showed."""


def _further_if_late(judge: Judge, states: States, found: np.ndarray) -> np.ndarray:
    values = quick_chances(states, found)
    late = (count_unseen(states) <= _LATE) & (found["chance"] > _DECIDED) & (found["chance"] < 1 - _DECIDED)
    values[late] = values_past(judge, found[late], _LATE_NODES)
    return values


def quick_values(judge: Judge, states: States) -> np.ndarray:
    """The values by which the luck of a result is measured."""
    if looks_further(judge):
        return judge.values_by(partial(_further_if_late, judge), states, _NODES, _MARGIN)
    return judge.values(states, _NODES, _MARGIN)


@kernel
def _find_turns(start: np.ndarray, line: np.ndarray, positions: np.ndarray, actions: np.ndarray) -> int:
    position, count = start[0], 0
    for action in line:
        if shown_card(position, action, 0) != NO_CARD:
            positions[count], actions[count] = position, action
            count += 1
        play(position, action)
    return count


def luck_of_turns(
    value: Callable[[States], np.ndarray], starts: States, lines: Sequence[Sequence[int]]
) -> Luck:
    """`lines` are legal single moves. Whatever `value` is, a fair player's luck has an expectation of 0."""
    positions, actions = (
        np.empty((len(starts), N_CARDS), POSITION),
        np.empty((len(starts), N_CARDS), np.int64),
    )
    counts = [
        _find_turns(positions_in(starts)[[game]], np.array(line, np.int64), positions[game], actions[game])
        for game, line in enumerate(lines)
    ]
    games, turns = np.nonzero(np.arange(N_CARDS) < np.array(counts)[:, None])
    before, actions = states_at(starts.rules, positions[games, turns]), actions[games, turns]
    outcomes = before.outcomes(actions, most=_MOST_OUTCOMES, seed=seed_of(starts.observe()))
    values = value(outcomes.states)
    mean, mean_square = (
        np.bincount(outcomes.parents, outcomes.probabilities * values**power, len(before)) for power in (1, 2)
    )
    came = value(before.step(actions))
    return Luck(*(np.bincount(games, part, len(starts)) for part in (came - mean, mean_square - mean**2)))

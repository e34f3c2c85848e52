"""The win chances that users are told. Unlike a search's own values, one is 0 or 1 only with proof."""

from typing import Any

import numpy as np

from dragon_env.search.stretch import NOTHING
from dragon_env.search.turns import count_unseen, stock_is_seen, with_stock_seen
from dragon_env.search.valuer import Valuer, seed_of
from dragon_env.states import States

DOUBT = 0.001
"""How near an estimate may come to 0 or 1."""
UNDECIDED = 0.5
"""For a position with no card unseen that the solver cannot decide."""
GIVEN_UP = 0.2
"""For one whose search finds no turn, and no proof that there is none. Playing on still wins some."""
STOCK_ORDERS = 64
_SOLVER_NODES = 100_000


def unproved(chances: Any) -> Any:
    return np.clip(chances, DOUBT, 1 - DOUBT)


def in_percent(chance: float) -> str:
    """A whole percentage, but an estimate is not rounded to a certainty."""
    return "under 1%" if 0 < chance <= 0.005 else "over 99%" if 0.995 <= chance < 1 else f"{chance:.0%}"


def quick_chances(states: States, found: np.ndarray) -> np.ndarray:
    """The value of each entry of `FOUND`. A search that ran out has not shown a loss."""
    ran_out = np.where(count_unseen(states) > 0, GIVEN_UP, UNDECIDED)
    return np.where(found["chance"] == NOTHING, ran_out * ~found["lost"], found["chance"])


def estimates(states: States, found: np.ndarray) -> np.ndarray:
    """`quick_chances`, but 0 or 1 only where that is proved."""
    chances = quick_chances(states, found)
    return np.where(found["lost"] | (count_unseen(states) == 0), chances, unproved(chances))


def chances_after_a_look(valuer: Valuer, states: States) -> np.ndarray:
    """Of positions whose stock has been seen."""
    chances, known = valuer.values_by(estimates, states), count_unseen(states) == 0
    if len(hard := np.flatnonzero(known & (chances == UNDECIDED))):
        chances[hard] = [UNDECIDED if won is None else won for won in states[hard].solve(_SOLVER_NODES)]
    return chances


def stock_orders(state: States) -> States:
    """Worlds for one position, the same each time."""
    known = state.observe()
    return States.sample(state.rules, known, STOCK_ORDERS, seed_of(known))


def mean_chance(valuer: Valuer, worlds: States) -> float:
    """Over sampled worlds, with a look through the stock to follow."""
    return float(unproved(chances_after_a_look(valuer, with_stock_seen(worlds)).mean()))


def win_chances(valuer: Valuer, states: States) -> np.ndarray:
    """No search reads an unseen card, so any world will do, but for the order of a stock not yet seen."""
    looks, chances = ~stock_is_seen(states), np.empty(len(states))
    chances[~looks] = chances_after_a_look(valuer, states[~looks])
    for row in np.flatnonzero(looks):
        chances[row] = mean_chance(valuer, stock_orders(states[row]))
    return chances

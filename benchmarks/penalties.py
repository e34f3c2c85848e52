"""A bound on fair play in `dragon-mini`, by the penalties of Brown, Smith and Sun. See docs/fair-play.md.

A player who sees every card scores 1 for a win, less the luck of each card that it turns.
"""

import argparse
import functools
import math
from collections.abc import Callable

import numpy as np

from dragon_env import VALIDATION_DEALS, States, fair_optimum
from dragon_env.jit import kernel
from dragon_env.judge import Judge
from dragon_env.judge.luck import quick_values
from dragon_env.search.turns import count_unseen
from dragon_env.search.visited import position_key
from dragon_env.states import positions_in

GAME = "dragon-mini"
MOST_POSITIONS = 3000  # of a stretch, in one world
Value = Callable[[States], np.ndarray]


class TooLarge(Exception):
    """A stretch has more than `MOST_POSITIONS`."""


def all_worlds(start: States) -> States:
    """Each arrangement of one position's few unseen cards."""
    arrangements = math.factorial(count_unseen(start)[0])
    worlds = States.sample(start.rules, start.observe(), 40 * arrangements)
    worlds = worlds[np.unique(worlds.observe(reveal=True), axis=0, return_index=True)[1]]
    assert len(worlds) == arrangements
    return worlds


@kernel
def _write_keys(positions: np.ndarray, keys: np.ndarray) -> None:
    """The solver's, to which the order of the piles does not matter."""
    for row in range(len(positions)):
        keys[row] = position_key(positions[row])[0]


def _cross_stretch(states: States, scores: np.ndarray, value: Value) -> tuple[States, np.ndarray]:
    """Every position just after the next card has turned, with the best score of a line that leads there."""
    best: dict[int, float] = {}
    turned, turned_scores = [states[:0]], [scores[:0]]
    while len(states):
        better, keys = [], np.empty(len(states), np.uint64)
        _write_keys(positions_in(states), keys)
        for row, key in enumerate(keys.tolist()):
            if scores[row] > best.get(key, -math.inf):
                best[key] = scores[row]
                better.append(row)
        if len(best) > MOST_POSITIONS:
            raise TooLarge
        parents, actions = states[better].masks(shortcuts=True).nonzero()
        before, scores = states[better][parents], scores[better][parents]
        states = before._after(actions, True, False)
        turns = count_unseen(states) < count_unseen(before)
        outcomes = before[turns].outcomes(actions[turns], True)
        mean = np.bincount(outcomes.parents, value(outcomes.states) * outcomes.probabilities, turns.sum())
        turned.append(states[turns])
        turned_scores.append(scores[turns] - (value(states[turns]) - mean))
        states, scores = states[~turns], scores[~turns]
    return States.concatenate(turned), np.concatenate(turned_scores)


def _remembered(value: Value) -> Value:
    known: dict[int, float] = {}

    def look_up(states: States) -> np.ndarray:
        keys = states.keys.tolist()
        new = {key: row for row, key in enumerate(keys) if key not in known}
        known.update(zip(new, value(states[list(new.values())]), strict=True))
        return np.array([known[key] for key in keys])

    return look_up


def _best_score(world: States, value: Value) -> float:
    states, scores, best = world, np.zeros(1), 0.0
    while len(states) and count_unseen(states)[0] > 1:  # the last card holds no luck
        states, scores = _cross_stretch(states, scores, value)
        best = scores.max(initial=best)  # the player may give up at any time
    for row in np.argsort(-scores):
        if states[row].solve(1_000_000)[0] is not False:
            return max(best, 1 + scores[row])
    return best


def best_scores(worlds: States, value: Value) -> np.ndarray:
    """Of the peeking player in each world. Whatever `value` is, no fair player wins more than their mean."""
    value = _remembered(value)  # the worlds share most of what a player knows
    return np.array([_best_score(worlds[row], value) for row in range(len(worlds))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=40, help="the first validation deals")
    value, rows = functools.partial(quick_values, Judge.load(GAME)), []
    deals = VALIDATION_DEALS[: parser.parse_args().deals]
    for deal in deals:
        worlds = all_worlds(start := States.deal(GAME, [deal]))
        try:
            penalised = best_scores(worlds, value).mean()
        except TooLarge:  # in any of its worlds, so that the hidden cards have no say in which deals count
            continue
        ceiling = np.mean([verdict is not False for verdict in worlds.solve(1_000_000)])
        rows.append((fair_optimum(start.game(0)), ceiling, penalised))
    optimum, *bounds = np.array(rows).T
    print(f"Perfect fair play wins {optimum.mean():.1%} of the {len(rows)} deals that were small enough.")
    for name, bound in zip(("no penalty", "the judge's luck"), bounds, strict=True):
        gaps = 100 * (bound - optimum)
        half = 1.96 * gaps.std(ddof=1) / math.sqrt(len(gaps))
        print(f"With {name}, the bound is {gaps.mean():.2f} ± {half:.2f} points higher.")


if __name__ == "__main__":
    main()

"""How often the 95% interval of a suite score holds the true score, in simulated experiments."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import zscore

import dragon_env
from dragon_env.reporting.suite_interval import interval_over_seeds_games_and_deals

TRUE_SCORE, FLOOR, SPAN = 0.45, 0.25, 0.6
CASES = [
    (3, 8, 0.0, 0.0, "normal"),
    (3, 8, 0.02, 0.15, "normal"),
    (3, 32, 0.02, 0.15, "normal"),
    (3, 8, 0.1, 0.15, "normal"),
    (3, 32, 0.1, 0.02, "normal"),
    *(
        (seeds, games, 0.02 * (seeds > 1), 0.15, shape)
        for shape in ("exponential", "first-shortcuts")
        for seeds, games in ((1, 8), (3, 8), (1, 32))
    ),
]
"""Seeds, games, the standard deviations of the seeds' and the games' true scores, and the latter's shape."""


@functools.cache
def _real_scores(agent: str) -> np.ndarray:
    splits = (dragon_env.suite_score(agent, split) for split in ("train", "test"))
    return zscore([game.score for split in splits for game in split.games.values()])


def _game_effects(rng: np.random.Generator, games: int, shape: str) -> np.ndarray:
    """They have mean 0 and variance 1. A shape may also be that of a published agent's 40 scores."""
    if shape == "normal":
        return rng.standard_normal(games)
    return (
        rng.exponential(size=games) - 1 if shape == "exponential" else rng.choice(_real_scores(shape), games)
    )


def simulated_scores(
    seeds: int, games: int, of_seeds: float, of_games: float, shape: str = "normal", *, deals: int
) -> Iterator[np.ndarray]:
    """A seed suits some games more than others. A deal is easy for all seeds, and partly in all games."""
    rng = np.random.default_rng(0)
    normal = rng.standard_normal
    while True:
        true = TRUE_SCORE + of_games * _game_effects(rng, games, shape)
        true = true + of_seeds * (normal((seeds, 1)) + normal((seeds, games)))
        hardness = np.sqrt(0.1) * normal(deals) + np.sqrt(0.6) * normal((games, deals))
        hardness = hardness + np.sqrt(0.3) * normal((seeds, games, deals))
        won = hardness < ndtri((FLOOR + SPAN * true).clip(0, 1))[..., None]
        yield (won - FLOOR) / SPAN


def intervals(*case: Any, deals: int, experiments: int) -> np.ndarray:
    tables = itertools.islice(simulated_scores(*case, deals=deals), experiments)
    return np.array([interval_over_seeds_games_and_deals(scores) for scores in tables])


def _share_that_hold(found: np.ndarray) -> float:
    return float(((found[:, 0] <= TRUE_SCORE) & (found[:, 1] >= TRUE_SCORE)).mean())


def coverage(*case: Any, deals: int, experiments: int) -> float:
    return _share_that_hold(intervals(*case, deals=deals, experiments=experiments))


if __name__ == "__main__":
    print("| seeds | games | spread of seeds | spread of games | shape | holds the true score | mean width |")
    print("|--:|--:|--:|--:|---|--:|--:|")
    for case in CASES:
        found = intervals(*case, deals=1000, experiments=4000)
        row = *case, f"{_share_that_hold(found):.1%}", f"{np.diff(found).mean():.2f}"
        print("|", " | ".join(map(str, row)), "|", flush=True)

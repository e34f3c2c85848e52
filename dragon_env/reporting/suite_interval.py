"""The interval of a mean over seeds, games and deals. docs/suite.md gives the method."""

import math

import numpy as np

SEEDS, GAMES, DEALS = range(3)


def _mean_square(scores: np.ndarray, *factors: int) -> float:
    """That of a factor, or of an interaction, in an analysis of variance; divided by the number of scores."""
    effects = scores.mean(axis=tuple({SEEDS, GAMES, DEALS} - set(factors)), keepdims=True)
    for factor in factors:
        effects = effects - effects.mean(axis=factor, keepdims=True)
    freedom = math.prod(scores.shape[factor] - 1 for factor in factors)
    return float((effects**2).mean() / freedom) if freedom else 0.0


def interval_over_seeds_games_and_deals(scores: np.ndarray) -> tuple[float, float]:
    """The 95% interval of the mean of `scores[seed, game, deal]`, where all three are samples.

    An only seed stands for itself.
    """
    from scipy.stats import t

    def square(*factors: int) -> float:
        return _mean_square(scores, *factors)

    # What games share with seeds or with deals shows in the games' own spread, and must count once.
    of_games = max(square(GAMES), square(GAMES, DEALS), square(SEEDS, GAMES))
    of_seeds = square(SEEDS) - square(SEEDS, GAMES)
    of_deals = square(DEALS) - square(GAMES, DEALS) - square(SEEDS, DEALS) + square(SEEDS, GAMES, DEALS)
    # Each part gets its own t: with one t for their sum, three seeds that differ much would miss too often.
    quantiles = t.isf(0.025, np.maximum(np.array(scores.shape) - 1, 1))
    half = math.sqrt(quantiles**2 @ np.maximum([of_seeds, of_games, of_deals], 0))
    return float(scores.mean()) - half, float(scores.mean()) + half

"""The interval of a mean over seeds, games and deals, as three crossed random effects.

Let S, G and D be the mean squares of seeds, games and deals in an analysis of variance, and SG and so on
those of their interactions, each divided by the number of scores. The mean's variance has three parts:

- for the games, the largest of G, GD and SG;
- for the seeds, S - SG, or 0 if that is negative;
- for the deals, D - GD - SD + SGD, or 0 if that is negative.

Each is multiplied by the square of Student's t for its own degrees of freedom. The root of their sum is how
far the interval reaches on each side, and that is never less than t * sqrt(S). On the side of a long tail,
the games' t grows by 3 k (2 t^2 + 1) / 6, where k is the skewness of their mean, but it at most doubles.
"""

import math

import numpy as np

SEEDS, GAMES, DEALS = range(3)
# The samples that miss the mean are those that lack the long tail, so they show only a part of its skewness.
# This is the least whole factor that gives 95% for 8 exponential scores.
_SKEW_FACTOR = 3


def _mean_square(scores: np.ndarray, *factors: int) -> float:
    """That of a factor, or of an interaction, in an analysis of variance; divided by the number of scores."""
    effects = scores.mean(axis=tuple({SEEDS, GAMES, DEALS} - set(factors)), keepdims=True)
    for factor in factors:
        effects = effects - effects.mean(axis=factor, keepdims=True)
    freedom = math.prod(scores.shape[factor] - 1 for factor in factors)
    return float((effects**2).mean() / freedom) if freedom else 0.0


def _skewness_of_mean(values: np.ndarray, variance_of_mean: float) -> float:
    count = len(values)
    if count < 3 or not variance_of_mean:
        return 0.0
    return float(((values - values.mean()) ** 3).mean() / ((count - 1) * (count - 2)) / variance_of_mean**1.5)


def interval_over_seeds_games_and_deals(scores: np.ndarray) -> tuple[float, float]:
    """The 95% interval of the mean of `scores[seed, game, deal]`, where all three are samples.

    An only seed stands for itself. Where the games' scores are skewed, it is longer on the side of the tail.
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
    skewness = _SKEW_FACTOR * _skewness_of_mean(scores.mean(axis=(SEEDS, DEALS)), of_games)

    # The first term of Cornish and Fisher's series for Student's t. It overshoots once it passes t itself.
    shift = skewness * (2 * quantiles[GAMES] ** 2 + 1) / 6

    def reach(side: int) -> float:
        stretched = quantiles.copy()
        stretched[GAMES] += np.clip(side * shift, 0, quantiles[GAMES])
        of_all = stretched**2 @ np.maximum([of_seeds, of_games, of_deals], 0)
        return math.sqrt(max(of_all, quantiles[SEEDS] ** 2 * square(SEEDS)))  # that of the seeds alone

    return float(scores.mean()) - reach(-1), float(scores.mean()) + reach(1)

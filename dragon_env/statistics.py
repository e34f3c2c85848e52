"""Intervals and tests for win rates. SciPy takes half a second to import, so it loads on first use."""

import math
from dataclasses import dataclass

import numpy as np


def wilson_interval(wins: int, games: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a win rate."""
    from scipy.stats import binomtest

    low, high = binomtest(wins, games).proportion_ci(method="wilson")
    return float(low), float(high)


def rate_in_words(wins: int, games: int) -> str:
    """A win rate with its interval and its number of deals."""
    low, high = wilson_interval(wins, games)
    return f"{wins / games:.1%} (95% interval {low:.1%} to {high:.1%}; {wins:,} of {games:,} deals)"


def mcnemar_p_value(only_first: int, only_second: int) -> float:
    """The exact two-sided test, from the deals that just one of two agents won."""
    from scipy.stats import binomtest

    split = only_first + only_second
    return float(binomtest(only_first, split).pvalue) if split else 1.0


def _exact_interval(hits: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval: the chances that the exact binomial test does not reject."""
    from scipy.special import betaincinv

    low = betaincinv(hits, trials - hits + 1, 0.025) if hits else 0
    high = betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1
    return float(low), float(high)


def paired_interval(only_first: int, only_second: int, games: int) -> tuple[float, float]:
    """A 95% interval for the difference of two paired rates. It leaves out 0 just if McNemar's p < 0.05.

    The difference is the share of deals that only one side won, times the first side's lead in those deals.
    Each has an exact interval, and their errors add as squares. The test is that of the lead, and an end of
    this interval always has the sign of that end of the lead's.
    """
    split = only_first + only_second
    share, (least, most) = split / games, _exact_interval(split, games)

    def lower_end(ours: int) -> float:
        lead, least_lead = (2 * ours - split) / max(split, 1), 2 * _exact_interval(ours, split)[0] - 1
        of_share = least_lead * ((least if least_lead > 0 else most) - share)
        return max(share * lead - math.hypot(share * (lead - least_lead), of_share), -1.0)

    return lower_end(only_first), -lower_end(only_second)


@dataclass(frozen=True)
class Difference:
    """An estimated difference, its 95% interval, and the two-sided test that it is zero."""

    difference: float
    ci95: tuple[float, float]
    p_value: float


def _seed_variance(sides: list[np.ndarray]) -> tuple[float, float, float]:
    """The variance that runs add to the difference, the part of it due to single games, and its freedom."""
    parts, of_games, runs = np.zeros(len(sides)), 0.0, np.array([len(scores) for scores in sides])
    for side, scores in enumerate(sides):
        means = scores.mean(axis=1)
        parts[side] = means.var(ddof=1) / len(scores)
        residuals = scores - scores.mean(axis=0) - means[:, None] + means.mean()
        of_games += (residuals**2).sum() / ((len(scores) - 1) * max(scores.shape[1] - 1, 1)) / scores.size
    pooled = float((runs - 1).sum())
    if not parts.any():
        return 0.0, of_games, pooled
    # Welch's own formula for the degrees of freedom: Satterthwaite's is too low at three seeds.
    welch = parts.sum() ** 2 / (parts**2 / (runs + 1)).sum() - 2
    return float(parts.sum()), of_games, min(float(welch), pooled)


def difference_over_seeds_and_deals(first: np.ndarray, second: np.ndarray) -> Difference:
    """A t test of two mean scores. Each side has a row for each run, and a column for each shared deal.

    Runs and deals are both taken as samples, but a side's only run stands for itself.
    docs/comparing.md gives the method.
    """
    from scipy.stats import t

    by_deal = first.mean(axis=0) - second.mean(axis=0)
    deals, mean = len(by_deal), float(by_deal.mean())
    # One more split deal, so that a few deals that agree prove nothing.
    of_deals = (((by_deal - mean) ** 2).sum() + 1) / deals**2
    of_seeds, of_games, freedom = _seed_variance([side for side in (first, second) if len(side) > 1])
    # Both estimates hold the variance of single games, which must count once.
    of_seeds, of_deals = max(of_seeds, of_games), max(of_deals - of_games, 0.0)
    variance = of_seeds + of_deals
    freedom = variance**2 / (of_seeds**2 / max(freedom, 1) + of_deals**2 / max(deals - 1, 1))
    error = math.sqrt(variance)
    half = float(t.isf(0.025, freedom)) * error
    interval = max(mean - half, -1.0), min(mean + half, 1.0)
    return Difference(mean, interval, float(2 * t.sf(abs(mean) / error, freedom)))


def mean_rate_interval(won: np.ndarray) -> tuple[float, float]:
    """The 95% interval of the mean win rate of runs (rows) on the same deals (columns)."""
    if len(won) == 1:
        return wilson_interval(int(won.sum()), won.size)
    low, high = difference_over_seeds_and_deals(won, np.zeros_like(won[:1])).ci95
    return max(low, 0.0), high

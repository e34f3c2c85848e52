"""Intervals for win rates."""

from scipy.stats import binomtest


def wilson_interval(wins: int, games: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a win rate."""
    low, high = binomtest(wins, games).proportion_ci(method="wilson")
    return float(low), float(high)


def rate_in_words(wins: int, games: int) -> str:
    """A win rate with its interval and its number of deals."""
    low, high = wilson_interval(wins, games)
    return f"{wins / games:.1%} (95% interval {low:.1%} to {high:.1%}; {wins:,} of {games:,} deals)"

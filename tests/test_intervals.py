"""The intervals hold the truth as often as they say, and agree with their tests."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, multinomial, ttest_1samp

import suite_coverage
from dragon_env.reporting.suite_interval import interval_over_seeds_games_and_deals
from dragon_env.statistics import difference_over_seeds_and_deals, mcnemar_p_value, paired_interval


def assert_they_agree(only_first, only_second, games):
    low, high = paired_interval(only_first, only_second, games)
    assert -1 <= low <= (only_first - only_second) / games <= high <= 1
    assert (low > 0 or high < 0) == (mcnemar_p_value(only_first, only_second) < 0.05)
    assert (-high, -low) == paired_interval(only_second, only_first, games)


@pytest.mark.parametrize("games", [1, 6, 25])
def test_the_paired_interval_agrees_with_mcnemars_test_on_every_outcome(games):
    for only_first in range(games + 1):
        for only_second in range(games + 1 - only_first):
            assert_they_agree(only_first, only_second, games)


@given(st.integers(6, 100_000), st.integers(0, 100_000))
def test_they_agree_on_both_sides_of_the_tests_edge(split, alike):
    edge = int(binom.ppf(0.025, split, 0.5))
    assert mcnemar_p_value(edge - 1, split - edge + 1) < 0.05 < mcnemar_p_value(edge, split - edge)
    for only_first in (edge - 1, edge):
        assert_they_agree(only_first, split - only_first, split + alike)


@pytest.mark.parametrize("games", [5, 60])
def test_the_paired_interval_holds_the_true_difference(games):
    counts = np.array([(a, b, games - a - b) for a in range(games + 1) for b in range(games + 1 - a)])
    low, high = np.array([paired_interval(a, b, games) for a, b, _ in counts]).T
    rates = [0, 0.01, 0.05, 0.125, 0.25, 0.5, 0.75, 0.9]
    held = [
        multinomial.pmf(counts, games, [a, b, 1 - a - b]) @ ((low <= a - b) & (a - b <= high))
        for a in rates
        for b in rates
        if a + b <= 1
    ]
    assert 0.945 < min(held) < 0.985


def test_the_interval_over_seeds_agrees_with_its_test():
    rng, differ = np.random.default_rng(0), []
    for _ in range(100):
        found = difference_over_seeds_and_deals(*(1.0 * (rng.random((3, 40)) < rate) for rate in (0.5, 0.3)))
        differ.append(found.p_value < 0.05)
        assert differ[-1] == (found.ci95[0] > 0 or found.ci95[1] < 0)
    assert 20 < sum(differ) < 80


def test_the_suites_interval_holds_the_true_score_where_games_are_skewed():
    assert 0.94 < suite_coverage.coverage(1, 8, 0, 0.15, "exponential", deals=400, experiments=1500) < 0.98


def test_the_suites_interval_is_students_but_on_the_side_of_a_tail():
    def ours_and_students(values, shape):
        ours = interval_over_seeds_games_and_deals(np.reshape(values, shape))
        return ours, ttest_1samp(values, 0).confidence_interval()

    np.testing.assert_allclose(*ours_and_students([0.1, 0.2, 0.3, 0.4], (1, -1, 1)))
    np.testing.assert_allclose(*ours_and_students([0.1, 0.2, 0.9], (-1, 1, 1)))
    (low, high), students = ours_and_students([0, 0, -0.1, -0.1, -0.2, -1], (1, -1, 1))
    assert (low, high) == pytest.approx((students.low - (students.high - students.low) / 2, students.high))
    assert interval_over_seeds_games_and_deals(np.ones((2, 8, 3))) == (1, 1)

"""Comparing results on the deals that they share. docs/comparing.md gives the method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dragon_env.evaluation.checks import Luck, luck_judge
from dragon_env.evaluation.luck import game_scores
from dragon_env.evaluation.selection import check_unselected
from dragon_env.formats.baselines import Baseline, Scored
from dragon_env.formats.records import Deal
from dragon_env.jobs.workers import Workers
from dragon_env.judge.judge import Judge
from dragon_env.reporting.protocol import terms_of
from dragon_env.reporting.seeds import check_alike, check_seeds
from dragon_env.reporting.suite_score import SuiteScore, scaled_wins, suite_score
from dragon_env.runs.labels import Label
from dragon_env.statistics import (
    Difference,
    difference_over_seeds_and_deals,
    mcnemar_p_value,
    paired_interval,
)


@dataclass(frozen=True)
class Comparison:
    """Two sides on the deals that all their runs played. With several runs, counts are means over them."""

    games: int
    both: float
    only_first: float
    only_second: float
    difference: float
    """The first side's win rate, or its score on the suite, less the second's."""
    ci95: tuple[float, float]
    p_value: float
    """Of the test that the two win equally often: McNemar's exact test, with one run a side."""
    wins: tuple[tuple[int, ...], tuple[int, ...]]
    """Of each run of each side."""
    scope: str
    """What the interval and the test speak of, in words."""
    labels: tuple[tuple[Label, ...], tuple[Label, ...]]
    """Of each side."""
    budgets: tuple[int | None, int | None]
    """Of each side, in single moves. None where it did not train, or its budget is not known."""
    luck_adjusted: Difference | None = None

    def __str__(self) -> str:
        tests: dict[str, Comparison | Difference | None] = {
            f"first less second, on {self.games:,} deals": self,
            "with the luck out": self.luck_adjusted,
        }
        lines = [
            f"{name}: {difference_in_words(test, '+.3f')}, p = {test.p_value:.2g}"
            for name, test in tests.items()
            if test
        ]
        return "\n".join([*lines, self.scope])


def difference_in_words(found: Comparison | Difference, form: str) -> str:
    low, high = found.ci95
    return f"{found.difference:{form}} (95% interval {low:{form}} to {high:{form}})"


def _deal_keys(run: Scored, by_number: bool) -> list[Any]:
    if isinstance(run, Baseline):
        return [deal if by_number else Deal(game=run.game, deal=deal).identity() for deal in range(run.games)]
    return [record.deal if by_number else record.identity() for record in run.records]


def shared_games(runs: Sequence[Scored]) -> np.ndarray:
    """For each run (a row), the indices of its games on the deals that all the runs played (the columns)."""
    by_number = all(
        isinstance(run, Baseline) or all(record.deal is not None for record in run.records) for run in runs
    )
    places = []
    for run in runs:
        keys = _deal_keys(run, by_number)
        places.append({key: index for index, key in enumerate(keys)})
        if len(places[-1]) < len(keys):
            raise ValueError(f"the result of {run.agent} holds a deal twice, but each deal gets one attempt")
    shared = [key for key in places[0] if all(key in place for place in places)]
    if not shared:
        hint = ": a baseline holds only test deals" * any(isinstance(run, Baseline) for run in runs)
        raise ValueError(f"the results have no deal in common{hint}")
    return np.array([[place[key] for key in shared] for place in places])


def outcomes(runs: Sequence[Scored], games: np.ndarray) -> np.ndarray:
    """1 for each of those games that was won, else 0."""
    return np.array([run.won[indices] for run, indices in zip(runs, games, strict=True)], float)


def _without_luck(
    judge: Judge, runs: Sequence[Scored], games: np.ndarray, workers: Workers, progress: bool
) -> np.ndarray:
    records = [[run.records[index] for index in indices] for run, indices in zip(runs, games, strict=True)]
    check_unselected(records[0])
    return game_scores(judge, records, workers, progress)


def _scope(first: int, second: int) -> str:
    if first == second == 1:
        return "This speaks of these two runs, not of their methods: that takes several seeds a side."
    if min(first, second) > 1:
        return "This allows for seeds and deals together, so it speaks of the two methods."
    alone, other = ("first", "second") if first == 1 else ("second", "first")
    return f"This allows for deals and the {other} side's seeds, but speaks of the {alone} side's one run."


def _by_game(sides: Sequence[list[Any]]) -> list[list[list[Scored]]]:
    """For each side and each game, the result of each seed."""
    scores = [one for side in sides for one in side if isinstance(one, SuiteScore)]
    if not scores:
        for side in sides:
            check_seeds(side)
        return [[side] for side in sides]
    if len(scores) < sum(map(len, sides)) or not all(sides):
        raise ValueError(
            "a score on the suite compares only with another, from evaluate_suite or suite_score"
        )
    if len({score.split for score in scores}) > 1:
        raise ValueError("the scores are of different splits")
    seeds = [suite_score(side, scores[0].split).results for side in sides]
    return [list(map(list, zip(*side, strict=True))) for side in seeds]


def _of_scores(scores: np.ndarray, first: int) -> Difference:
    """From each run's score on each deal. The test is made about 0, as it knows only the range of rates."""
    mean = float(scores[:first].mean() - scores[first:].mean())
    low, high = difference_over_seeds_and_deals(scores[:first] - mean, scores[first:]).ci95
    return replace(
        difference_over_seeds_and_deals(scores[:first], scores[first:]), ci95=(mean + low, mean + high)
    )


def compare(
    first: Any, second: Any, *, luck: Luck = False, workers: int | None = None, progress: bool = True
) -> Comparison:
    """A paired test of two sides. Each is a result or a score on the suite, or a list with one for each seed.

    With `luck`, the games are also replayed, on `workers`, for the same test on luck-adjusted outcomes:
    True takes the shipped judge, and a path the judge of that training run.

    `difference` is the first side's mean less the second's, on the `games` that all runs played. `both`,
    `only_first` and `only_second` count the deals won, as means over all pairs of runs. `wins` is of each
    run, and `labels` and `budgets` are of each side. `scope` says whether the test is about runs or methods.
    """
    if workers is not None and luck is False:
        raise ValueError("workers only serve to take the luck out: ask for that too, or leave them out")
    sides = _by_game([list(side) if isinstance(side, list | tuple) else [side] for side in (first, second)])
    by_game, split = [ours + theirs for ours, theirs in zip(*sides, strict=True)], len(sides[0][0])
    wins, without_luck = [], []
    for runs in by_game:
        check_alike(runs)
        judge, games = luck_judge(runs[0].game, runs[0].track == "reveal", luck), shared_games(runs)
        wins.append(outcomes(runs, games))
        if judge is not None:
            without_luck.append(_without_luck(judge, runs, games, Workers(workers), progress))

    def tested(tables: list[np.ndarray]) -> Difference:
        if len(tables) == 1:
            return difference_over_seeds_and_deals(*np.split(tables[0], [split]))
        return _of_scores(
            scaled_wins([[runs[0] for runs in by_game]], np.stack(tables, 1)).mean(axis=1), split
        )

    ours, theirs = np.split(np.hstack(wins), [split])
    deals, both = ours.shape[1], float(ours.mean(axis=0) @ theirs.mean(axis=0))
    only_first, only_second = (float(side.sum()) / len(side) - both for side in (ours, theirs))
    if len(ours) == len(theirs) == len(by_game) == 1:
        both, only_first, only_second = round(both), round(only_first), round(only_second)
        found = Difference(
            (only_first - only_second) / deals,
            paired_interval(only_first, only_second, deals),
            mcnemar_p_value(only_first, only_second),
        )
    else:
        found = tested(wins)
    our_terms, their_terms = (terms_of(side[0]) for side in sides)
    return Comparison(
        deals,
        both,
        only_first,
        only_second,
        found.difference,
        found.ci95,
        found.p_value,
        (tuple(map(int, ours.sum(axis=1))), tuple(map(int, theirs.sum(axis=1)))),
        _scope(len(ours), len(theirs)) + " It holds for these very games." * (len(by_game) > 1),
        (tuple(our_terms.labels), tuple(their_terms.labels)),
        (our_terms.budget, their_terms.budget),
        tested(without_luck) if without_luck else None,
    )

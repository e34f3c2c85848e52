"""Comparing results on the deals that they share. docs/comparing.md gives the method."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    """The first side's win rate less the second's."""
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


def compare(
    first: Scored | Sequence[Scored],
    second: Scored | Sequence[Scored],
    *,
    luck: Luck = False,
    workers: int | None = None,
    progress: bool = True,
) -> Comparison:
    """A paired test of two sides. Each is a result, or a list with one for each seed.

    With `luck`, the games are also replayed, on `workers`, for the same test on luck-adjusted outcomes:
    True takes the shipped judge, and a path the judge of that training run.
    """
    sides: list[list[Any]] = [
        list(side) if isinstance(side, list | tuple) else [side] for side in (first, second)
    ]
    for side in sides:
        check_seeds(side)
    runs: list[Any] = [*sides[0], *sides[1]]
    check_alike(runs)
    judge = luck_judge(runs[0].game, runs[0].track == "reveal", luck)
    if workers is not None and judge is None:
        raise ValueError("workers only serve to take the luck out: ask for that too, or leave them out")
    games, split = shared_games(runs), [len(sides[0])]
    ours, theirs = np.split(outcomes(runs, games), split)
    deals, both = games.shape[1], float(ours.mean(axis=0) @ theirs.mean(axis=0))
    only_first, only_second = (float(side.sum()) / len(side) - both for side in (ours, theirs))
    if len(runs) == 2:
        both, only_first, only_second = round(both), round(only_first), round(only_second)
        found = Difference(
            (only_first - only_second) / deals,
            paired_interval(only_first, only_second, deals),
            mcnemar_p_value(only_first, only_second),
        )
    else:
        found = difference_over_seeds_and_deals(ours, theirs)
    adjusted = None
    if judge is not None:
        scores = _without_luck(judge, runs, games, Workers(workers), progress)
        adjusted = difference_over_seeds_and_deals(*np.split(scores, split))
    our_terms, their_terms = map(terms_of, sides)
    return Comparison(
        deals,
        both,
        only_first,
        only_second,
        found.difference,
        found.ci95,
        found.p_value,
        (tuple(map(int, ours.sum(axis=1))), tuple(map(int, theirs.sum(axis=1)))),
        _scope(len(ours), len(theirs)),
        (our_terms.labels, their_terms.labels),
        (our_terms.budget, their_terms.budget),
        adjusted,
    )

"""Telling whether some results can be the seeds of one method."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from dragon_env.evaluation.agents import named_agents
from dragon_env.formats.baselines import Baseline, Scored
from dragon_env.formats.results import Result
from dragon_env.older.settings import LATER_SETTINGS
from dragon_env.reporting.protocol import is_within

SEED_IN_NAME = re.compile(r"[-_/\\]?seed[-_]?\d+")


def _check_equal(values: Sequence[Mapping[str, Any]], who: str) -> None:
    for name in dict.fromkeys(name for one in values for name in one):
        first, *others = (one.get(name) for one in values)
        for other in others:
            if (first or None) != (other or None):  # a keyword or a setting that is off may be left out
                raise ValueError(
                    f"{who} differ in {name} ({first!r:.60} and {other!r:.60}), "
                    "so they are not seeds of one method"
                )


def _names(runs: Iterable[Scored]) -> str:
    return "the results of " + " and ".join(dict.fromkeys(run.agent for run in runs))


def check_trainings(settings: Sequence[Mapping[str, Any]], who: str) -> None:
    """Refuse the settings of training runs, unless they differ in their seeds and in nothing else."""
    # Each seed may start from the weights of the same seed of an earlier run.
    inits = [SEED_IN_NAME.sub("", str(one.get("init") or "")) for one in settings]
    methods = [{**LATER_SETTINGS, **one, "seed": 0, "threads": None} for one in settings]
    _check_equal([method | {"init": init} for method, init in zip(methods, inits, strict=True)], who)
    for first, second in combinations(settings, 2):
        if (first.get("seed"), first.get("init")) == (second.get("seed"), second.get("init")):
            raise ValueError(f"{who} have the same seed, {first.get('seed')}: one run is given twice")


def _training_settings(run: Scored) -> Mapping[str, Any] | None:
    return run.training.settings if isinstance(run, Baseline) and run.training else run.training_settings


def _same_games(first: Scored, second: Scored) -> bool:
    if isinstance(first, Result) and isinstance(second, Result):
        if all(record.deal is not None for record in (*first.records, *second.records)):
            moves = {record.deal: record.moves for record in first.records}
            shared = [record for record in second.records if record.deal in moves]
            return bool(shared) and all(record.moves == moves[record.deal] for record in shared)
        return [record.moves for record in first.records] == [record.moves for record in second.records]
    return first.mean_moves == second.mean_moves and np.array_equal(first.won, second.won)


def _check_distinct(first: Scored, second: Scored) -> None:
    if first.weights_digest and second.weights_digest:
        same, cause = first.weights_digest == second.weights_digest, "are of the same weights"
    else:
        same, cause = _same_games(first, second), "hold the very same games"
    if same:
        raise ValueError(
            f"{_names([first, second])} {cause}: one run is given twice, but each must be a seed of its own"
        )


def _check_terms(runs: Sequence[Scored]) -> None:
    _check_equal([{"labels": run.labels} for run in runs], _names(runs))
    # Runs of the trainer with equal `steps` make more moves or fewer, and their settings tell them apart.
    budgets = [run.budget for run in runs if run.budget is not None and not _training_settings(run)]
    if budgets and not is_within(min(budgets), max(budgets)):
        _check_equal([{"budget": min(budgets)}, {"budget": max(budgets)}], _names(runs))


def check_alike(runs: Sequence[Scored]) -> None:
    """Refuse results that no figure may join or compare."""
    for name in ("game", "track"):
        if len(values := dict.fromkeys(getattr(run, name) for run in runs)) > 1:
            raise ValueError(f"the results differ in {name}: {' and '.join(values)}")


def check_seeds(runs: Sequence[Any], named: bool = False) -> None:
    """Refuse a list that cannot be one method's results, one for each seed.

    Where the user has `named` the method, its seeds may be played by different code or under other keywords.
    """
    if not runs:
        raise ValueError("there is no result: give one, or a list with one for each seed")
    for run in runs:
        if not isinstance(run, Scored):
            raise ValueError(
                f"{run!r:.60} is not a result: those come from evaluate, load_result and baseline"
            )
    check_alike(runs)
    agents = named_agents()
    known = {run.agent.lower() for run in runs if isinstance(run, Baseline) or run.agent.lower() in agents}
    if len(known) > 1:
        raise ValueError(
            f"{' and '.join(sorted(known))} are different baselines or agents, not seeds of one method"
        )
    for pair in combinations(runs, 2):
        _check_distinct(*pair)
    check_trainings([settings for run in runs if (settings := _training_settings(run))], _names(runs))
    _check_terms(runs)
    if not named:
        _check_equal([{"their code": run.agent_kind} for run in runs if run.agent_kind], _names(runs))
        conditions = [run.keywords | run.model_dump(include={"illegal_limit", "wrapped"}) for run in runs]
        _check_equal(conditions, _names(runs))

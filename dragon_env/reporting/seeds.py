"""Telling whether some results can be the seeds of one method."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from dragon_env.evaluation.agents import named_agents
from dragon_env.formats.baselines import Baseline, Scored
from dragon_env.formats.results import Result
from dragon_env.runs.identity import Identity, is_within
from dragon_env.runs.key import CONDITIONS, SEED, Key, difference, key_of

SEED_IN_NAME = re.compile(r"[-_/\\]?seed[-_]?\d+")
# Budgets have a check of their own, as runs of equal settings end after more moves or fewer.
_MAY_DIFFER = (*SEED, "budget", "per_seed", "trained")
_MAY_BE_UNKNOWN = ("training_settings", "trained_on")


def _names(runs: Iterable[Scored]) -> str:
    return "the results of " + " and ".join(dict.fromkeys(run.agent for run in runs))


def _settings(run: Identity) -> dict[str, Any]:
    return {
        name: one for name, one in (run.training_settings or {}).items() if name not in (run.per_seed or ())
    }


def _method(run: Identity) -> Key:
    """Each seed may start from the weights of the same seed of an earlier run, so paths lose that part."""
    settings = {
        name: SEED_IN_NAME.sub("", one) if isinstance(one, str) else one
        for name, one in _settings(run).items()
    }
    values = run.model_dump(mode="json", exclude={"records", "training"})
    return key_of(values | {"training_settings": settings | {"seed": None} if settings else None})


def check_one_method(runs: Sequence[Identity], who: str, but: Collection[str] = ()) -> None:
    """Refuse weights or results, unless they are of different seeds and differ in nothing else."""
    for (first, its_key), (second, other_key) in combinations(zip(runs, map(_method, runs), strict=True), 2):
        unknown = [name for name in _MAY_BE_UNKNOWN if not (its_key[name] and other_key[name])]
        has_settings = "training_settings" not in unknown
        found = difference(its_key, other_key, (*_MAY_DIFFER, *but, *unknown))
        budgets = [run.budget for run in (first, second) if run.budget is not None]
        if not (found or has_settings) and budgets and not is_within(min(budgets), max(budgets)):
            found = f"budget ({first.budget} and {second.budget})"
        if found:
            raise ValueError(f"{who} differ in {found}, so they are not seeds of one method")
        if has_settings and _settings(first) == _settings(second):
            seed = _settings(first).get("seed")
            raise ValueError(f"{who} have the same seed, {seed}: one run is given twice")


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
    check_one_method(
        runs, _names(runs), (*CONDITIONS, "player", "player_settings", "by_shortcuts") if named else ()
    )

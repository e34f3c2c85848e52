"""The terms on which a method played, and how they depart from the protocol of docs/benchmark.md."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dragon_env.formats.results import Summary
from dragon_env.runs.folder import Training
from dragon_env.runs.labels import Label, joined

BUDGETS = {"1m": 1_000_000, "10m": 10_000_000, "100m": 100_000_000}
LEAST_SEEDS, LEAST_DEALS = 3, 1000
_LEAST_SHARE = 0.9  # of a budget: a run that must not pass it ends a little short


class Terms(NamedTuple):
    """Of all the seeds of one method."""

    labels: tuple[Label, ...]
    trained: bool
    budget: int | None
    """The largest of the seeds', and None unless each has one."""


def terms_of(results: Sequence[Summary], trainings: Sequence[Training] = ()) -> Terms:
    """A run's record knows its budget best, as resuming may raise that and leave the weights as they were."""
    recorded, stated = ([one.budget for one in seeds] for seeds in (trainings, results))
    budgets = next((found for found in (recorded, stated) if found and None not in found), [])
    return Terms(
        tuple(joined(*(one.labels for seeds in (results, trainings) for one in seeds))),
        bool(trainings) or any(result.trained for result in results),
        max(filter(None, budgets), default=0) if budgets else None,
    )


def is_within(moves: int, budget: int) -> bool:
    """Whether so many moves count as that budget."""
    return _LEAST_SHARE * budget <= moves <= budget


def _of_training(terms: Terms, seeds: int) -> Iterator[str]:
    if seeds < LEAST_SEEDS:
        yield f"it has fewer than {LEAST_SEEDS} training seeds"
    if terms.budget is None:
        yield "its budget in single moves is not known"
    elif not any(is_within(terms.budget, budget) for budget in BUDGETS.values()):
        yield f"its budget of {terms.budget:,} single moves is none of {', '.join(BUDGETS).upper()}"
    if "init" in terms.labels:
        yield "no budget counts the training of its starting weights"


def departures(results: Sequence[Summary], trainings: Sequence[Training] = ()) -> list[str]:
    """Why a method's results, one for each seed, fall outside the protocol. Empty if they do not."""
    found, terms, deals = [], terms_of(results, trainings), min(result.games for result in results)
    if any(result.split != "test" for result in results):
        found.append("it did not play the first test deals")
    if deals < LEAST_DEALS:
        found.append(f"it played fewer than {LEAST_DEALS:,} deals")
    return [*found, *_of_training(terms, len(results))] if terms.trained else found


def in_a_sentence(reasons: Sequence[str]) -> str:
    return f"Outside the protocol: {'; '.join(reasons)}."

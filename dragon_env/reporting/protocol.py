"""The terms on which a method played, and how they depart from the protocol of docs/benchmark.md."""

from collections.abc import Iterator, Sequence

from dragon_env.formats.results import Summary
from dragon_env.runs.identity import Identity, is_within

BUDGETS = {"1m": 1_000_000, "10m": 10_000_000, "100m": 100_000_000}
LEAST_SEEDS, LEAST_DEALS = 3, 1000
UNDECLARED = "it is unknown whether it was trained, as it declares neither a budget nor trained=False"


def terms_of(seeds: Sequence[Identity]) -> Identity:
    """What holds for all the seeds of one method: their labels, their largest budget and their mean moves."""
    budgets, moves = [seed.budget for seed in seeds], [seed.training_moves for seed in seeds]
    trained = {seed.trained for seed in seeds}
    return Identity(
        labels=[label for seed in seeds for label in seed.labels],
        trained=True if True in trained else None if None in trained else False,
        budget=None if None in budgets else max(filter(None, budgets), default=0),
        training_moves=None if None in moves else round(sum(filter(None, moves)) / len(moves)),
    )


def _of_training(seeds: Sequence[Identity], budget: int | None) -> Iterator[str]:
    if len(seeds) < LEAST_SEEDS:
        yield f"it has fewer than {LEAST_SEEDS} training seeds"
    if budget is None:
        yield "its budget in single moves is not known"
    elif not any(is_within(budget, allowed) for allowed in BUDGETS.values()):
        yield f"its budget of {budget:,} single moves is none of {', '.join(BUDGETS).upper()}"
    if short := [seed.training_moves or 0 for seed in seeds if seed.fell_short]:
        yield f"its training stopped short of its budget, after as few as {min(short):,} single moves"
    if any("init" in seed.labels and seed.starting_weights is None for seed in seeds):
        yield "no budget counts the training of its starting weights"


def departures(results: Sequence[Summary]) -> list[str]:
    """Why a method's results, one for each seed, fall outside the protocol. Empty if they do not."""
    found, terms, deals = [], terms_of(results), min(result.games for result in results)
    if any(result.split != "test" for result in results):
        found.append("it did not play the first test deals")
    if deals < LEAST_DEALS:
        found.append(f"it played fewer than {LEAST_DEALS:,} deals")
    if terms.trained is None:
        found.append(UNDECLARED)
    has_a_budget_class = terms.trained and not all(result.open_class for result in results)
    return [*found, *_of_training(results, terms.budget)] if has_a_budget_class else found


def in_a_sentence(reasons: Sequence[str]) -> str:
    return f"Outside the protocol: {'; '.join(reasons)}."

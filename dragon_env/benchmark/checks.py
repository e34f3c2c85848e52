"""Checking a claimed result, and comparing two."""

import math
from dataclasses import dataclass
from typing import Any

from dragon_env.benchmark.evaluation import check_distinct
from dragon_env.benchmark.records import Record
from dragon_env.benchmark.results import Result, tally
from dragon_env.benchmark.statistics import mcnemar_p_value, paired_interval
from dragon_env.engine.replay import replay
from dragon_env.engine.rules import GAMES
from dragon_env.engine.words import refusal


def record_fault(record: Record, autoplay: bool = False, step_limit: float = math.inf) -> str | None:
    """What is wrong with a record, if anything."""
    legal, automatic, won = replay(record.start(), record.moves)
    if legal < len(record.moves):
        game = record.model_copy(update={"moves": record.moves[:legal]}).replayed()
        return f"move {legal + 1}: {refusal(game.rules, game.table, record.moves[legal])}"
    if won != record.won:
        return "its moves win, but it says lost" if won else "it claims a win, but its moves do not win"
    if legal - automatic * autoplay > step_limit:
        return f"it takes more than the limit of {step_limit} steps"
    return None


def _differ(claimed: Any, true: Any) -> bool:
    if isinstance(true, tuple):
        return any(map(_differ, claimed, true))
    if isinstance(claimed, float) and isinstance(true, float):
        return not math.isclose(claimed, true, abs_tol=1e-9)
    return bool(claimed != true)


def verify(result: Result) -> list[str]:
    """Replay a result and return its faults. None proves the moves legal, not that the agent was fair."""
    faults = []
    autoplay, limit = bool(result.keywords.get("autoplay")), GAMES[result.game].step_limit
    for index, record in enumerate(result.records, 1):
        other_game = f"it is a game of {record.game}" if record.game != result.game else None
        if fault := other_game or record_fault(record, autoplay, limit):
            faults.append(
                f"game {index}" + f" (deal {record.deal})" * (record.deal is not None) + f": {fault}"
            )
    try:
        check_distinct(result.records)
    except ValueError as error:
        faults.append(str(error))
    figures: dict[str, Any] = tally(result.game, result.records) | {
        "track": "reveal" if result.keywords.get("reveal") else "fair"
    }
    if None not in (result.undecided, figures["undecided"]):
        # A release that has decided more deals than the one that wrote the result has a higher ceiling.
        decided_since = (result.undecided or 0) - figures["undecided"]
        risen = figures["ceiling"] - (result.ceiling or 0)
        if decided_since > 0 and -1e-9 <= risen <= decided_since / figures["games"] + 1e-9:
            del figures["ceiling"], figures["undecided"], figures["winnable_won"]
    for name, true in figures.items():
        if _differ(claimed := getattr(result, name), true):
            faults.append(f"{name} is given as {claimed}, but the games show {true}")
    return faults


@dataclass(frozen=True)
class Comparison:
    """Two agents on the deals that both played."""

    games: int
    both: int
    only_first: int
    only_second: int
    difference: float
    """The first agent's win rate less the second's."""
    ci95: tuple[float, float]
    p_value: float
    """Of McNemar's exact test that the two win equally often."""


def compare(first: Result, second: Result) -> Comparison:
    """A paired test of two results, on the deals that they share."""
    for name in ("game", "track"):
        if getattr(first, name) != getattr(second, name):
            raise ValueError(
                f"the results differ in {name}: {getattr(first, name)} and {getattr(second, name)}"
            )
    outcomes = {record.identity(): record.won for record in second.records}
    pairs = [
        (record.won, outcomes[key]) for record in first.records if (key := record.identity()) in outcomes
    ]
    if not pairs:
        raise ValueError("the results have no deal in common")
    games, only_first, only_second = len(pairs), pairs.count((True, False)), pairs.count((False, True))
    return Comparison(
        games,
        pairs.count((True, True)),
        only_first,
        only_second,
        (only_first - only_second) / games,
        paired_interval(only_first, only_second, games),
        mcnemar_p_value(only_first, only_second),
    )

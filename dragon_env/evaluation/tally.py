"""The figures that follow from a result's records."""

from collections.abc import Sequence
from typing import Any

from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS
from dragon_env.evaluation.optima import optima
from dragon_env.evaluation.verdicts import verdicts
from dragon_env.formats.records import Record
from dragon_env.statistics import wilson_interval


def _for_each(records: Sequence[Record], by_deal: Sequence[Any]) -> list[Any]:
    """Each record's entry in a table of test deals; none at all if one record has none."""
    found = [by_deal[r.deal] for r in records if r.deal is not None and r.deal < len(by_deal)]
    return found if len(found) == len(records) else []


def tally(game: str, records: Sequence[Record], reveal: bool) -> dict[str, Any]:
    """The fields of a summary that follow from the records."""
    games, wins = len(records), sum(record.won for record in records)
    numbers = [record.deal for record in records]
    splits = {"test": TEST_DEALS, "validation": VALIDATION_DEALS}
    figures = {
        "track": "reveal" if reveal else "fair",
        # Only the first deals of a set count as that set, so that none can be picked.
        "split": next((name for name, deals in splits.items() if numbers == list(deals[:games])), "other"),
        "games": games,
        "wins": wins,
        "win_rate": wins / games,
        "ci95": wilson_interval(wins, games),
        "mean_moves": sum(len(record.moves) for record in records) / games,
    } | dict.fromkeys(("ceiling", "undecided", "winnable_won", "fair_optimum"))
    if solved := _for_each(records, verdicts(game)):
        judged = [(verdict, record.won) for verdict, record in zip(solved, records, strict=True)]
        winnable = sum(bool(verdict or won) for verdict, won in judged)  # a win settles an undecided deal
        figures["ceiling"] = winnable / games
        figures["undecided"] = sum(verdict is None and not won for verdict, won in judged)
        figures["winnable_won"] = wins / winnable if winnable else None
    if not reveal and (chances := _for_each(records, optima(game))):
        figures["fair_optimum"] = sum(chances) / games
    return figures

"""The rows of a report on the suite."""

import statistics
from dataclasses import dataclass

from dragon_env.reporting import tables
from dragon_env.reporting.protocol import terms_of
from dragon_env.reporting.suite_score import SPLITS_IN_WORDS, SuiteScore
from dragon_env.runs.labels import Label

_HEAD = ["games", "method", "moves", "score", "95% interval", "in these games", "each seed", "deals a game"]


@dataclass(frozen=True)
class SuiteRow:
    """One method on one split. The fields are those of its score."""

    split: str
    method: str
    published: bool
    track: str
    budget: int | None
    """The single moves of its training, or else those that it was allowed."""
    deals: int
    validation: bool
    score: float
    low: float
    high: float
    low_these_games: float
    high_these_games: float
    deviation: float | None
    seeds: tuple[float, ...]
    games: tuple[float, ...]
    """The score in each, in the order of the split."""
    labels: tuple[Label, ...]
    outside_protocol: tuple[str, ...]
    open_class: bool


def suite_row(name: str, found: SuiteScore, published: bool) -> SuiteRow:
    deviation = statistics.stdev(found.seeds) if len(found.seeds) > 1 else None
    games = tuple(one.score for one in found.games.values())
    moves = terms_of([results[0] for results in found.results]).spent
    return SuiteRow(
        *(found.split, name, published, found.track, moves, found.deals, found.validation),
        found.score,
        *found.ci95,
        *found.ci95_these_games,
        deviation,
        found.seeds,
        games,
        found.labels,
        found.outside_protocol,
        all(results[0].open_class for results in found.results),
    )


def _figure(score: float) -> str:
    return f"{score:.3f}"


def _cells(row: SuiteRow, name: str) -> list[str]:
    return [
        f"{len(row.games)} {SPLITS_IN_WORDS[row.split]}",
        name,
        tables.steps_in_words(row.budget),
        _figure(row.score),
        f"{_figure(row.low)} to {_figure(row.high)}",
        f"{_figure(row.low_these_games)} to {_figure(row.high_these_games)}",
        "" if row.deviation is None else ", ".join(map(_figure, row.seeds)),
        f"{row.deals:,} {'validation' if row.validation else 'test'}",
    ]


OF_THE_SUITE = tables.Layout(SuiteRow, _HEAD, _cells)

"""The table and the figure of some methods' scores on the suite, with the baselines beside them."""

import os
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dragon_env.engine.suite import SPLITS
from dragon_env.evaluation.splits import splits_in
from dragon_env.reporting import tables
from dragon_env.reporting.methods import Method, gather
from dragon_env.reporting.saving import save_report
from dragon_env.reporting.seeds import SEED_IN_NAME
from dragon_env.reporting.suite_score import (
    SPLITS_IN_WORDS,
    SuiteScore,
    published_names,
    published_seeds,
    score_of,
)
from dragon_env.runs.folder import RunFolder, load_training
from dragon_env.runs.labels import Label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEAD = ["games", "method", "moves", "score", "95% interval", "in these games", "each seed", "deals a game"]


@dataclass(frozen=True)
class SuiteRow:
    """One method on one split. The fields are those of its score."""

    split: str
    method: str
    published: bool
    track: str
    budget: int | None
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


def _row(name: str, found: SuiteScore, published: bool) -> SuiteRow:
    deviation = statistics.stdev(found.seeds) if len(found.seeds) > 1 else None
    games = tuple(one.score for one in found.games.values())
    return SuiteRow(
        *(found.split, name, published, found.track, found.budget, found.deals, found.validation),
        found.score,
        *found.ci95,
        *found.ci95_these_games,
        deviation,
        found.seeds,
        games,
        found.labels,
        found.outside_protocol,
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


_LAYOUT = tables.Layout(SuiteRow, _HEAD, _cells)


@dataclass(frozen=True)
class SuiteReport:
    """What `report` returns for the suite. It prints as its table in Markdown."""

    rows: list[SuiteRow]
    notes: list[str]
    _runs: list[Method] = field(repr=False)

    def markdown(self) -> str:
        return tables.markdown(self.rows, _LAYOUT)

    def csv(self) -> str:
        return tables.comma_separated(self.rows, _LAYOUT)

    def latex(self) -> str:
        return tables.latex(self.rows, _LAYOUT)

    def scores(self) -> "Figure":
        from dragon_env.reporting.suite_figure import scores

        return scores(self.rows)

    def curves(self) -> "Figure":
        from dragon_env.reporting.curves import curves

        return curves(self._runs)

    def save(self, folder: str | Path) -> None:
        """Write the tables and scores.png and .pdf; and with a training run among the methods, its curves."""
        figures = {"scores": self.scores()} if self.rows else {}
        save_report(self, figures | ({"curves": self.curves()} if self._runs else {}), folder)

    def __str__(self) -> str:
        return "\n".join([self.markdown(), *self.notes])


def _is_run(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and RunFolder(Path(source)).record.is_file()


def _splits_in(source: Any) -> list[str]:
    if isinstance(source, SuiteScore):
        return [source.split]
    return splits_in(Path(source)) if isinstance(source, str | os.PathLike) else []


def _is_of_suite(source: Any) -> bool:
    return bool(_splits_in(source)) or (_is_run(source) and load_training(Path(source)).on_suite)


def are_of_suite(methods: Any) -> bool:
    """Whether what `report` was given are suite scores, folders of such, or runs on the suite."""
    groups = methods.values() if isinstance(methods, Mapping) else [methods]
    found = {_is_of_suite(source) for group in groups for source in group}
    if len(found) > 1:
        raise ValueError("a report is either of the suite or of single games: make one of each")
    return any(found)


def _by_name(methods: Any) -> dict[str, list[Any]]:
    if isinstance(methods, Mapping):
        return {str(name): sources for name, sources in methods.items()}
    groups: dict[str, list[Any]] = {}
    for source in methods:
        names = source.agent.split(" and ") if isinstance(source, SuiteScore) else [str(Path(source))]
        groups.setdefault(SEED_IN_NAME.sub("", names[0]) or "runs", []).append(source)
    return groups


def _baselines(split: str, names: Iterable[str] | None) -> list[SuiteRow]:
    known = published_names(split)
    for name in names or ():
        if name not in known:
            raise ValueError(f"the suite has no baseline {name!r:.60}: choose from {', '.join(known)}")
    chosen = known if names is None else names
    rows = [_row(name, score_of(published_seeds(name, split), split, False), True) for name in chosen]
    return rows if names is not None else sorted(rows, key=lambda row: row.score)


def suite_report(methods: Any, baselines: Sequence[str] | None) -> SuiteReport:
    """Each method gets a row for each split that it has played."""
    groups, named, rows = _by_name(methods), isinstance(methods, Mapping), []
    for split in SPLITS:
        own = []
        for name, sources in groups.items():
            if any(split in _splits_in(source) for source in sources):
                # A folder without this split is a seed left out, but a score is of one split only.
                seeds = [one for one in sources if not isinstance(one, SuiteScore) or one.split == split]
                own.append(_row(name, score_of(seeds, split, named), False))
        if own:
            tracks = {row.track for row in own}
            rows += own + [row for row in _baselines(split, baselines) if baselines or row.track in tracks]
    notes = [
        f"{name} has a curve, but no score for the table: {RunFolder(sources[0]).how_to_test()}"
        for name, sources in groups.items()
        if not any(map(_splits_in, sources))
    ]
    runs = {name: sources for name, sources in groups.items() if all(map(_is_run, sources))}
    return SuiteReport(rows, notes, gather(runs) if runs else [])


def published_report() -> SuiteReport:
    """The baselines alone."""
    return SuiteReport([row for split in SPLITS for row in _baselines(split, None)], [], [])

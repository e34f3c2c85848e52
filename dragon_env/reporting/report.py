"""The table and the curves of a paper, from runs and results, with the baselines beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dragon_env.evaluation.published import baseline, baseline_names
from dragon_env.reporting import floors, tables
from dragon_env.reporting.comparison import outcomes, shared_games
from dragon_env.reporting.methods import Method, gather, in_lists
from dragon_env.reporting.protocol import departures
from dragon_env.reporting.saving import save_report
from dragon_env.reporting.suite_report import SuiteReport, are_of_suite, suite_report
from dragon_env.statistics import mean_rate_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Report:
    """What `report` returns. It prints as its table in Markdown."""

    rows: list[tables.Row]
    notes: list[str]
    """What the table lacks, and how to get it."""
    _methods: list[Method] = field(repr=False)

    def markdown(self) -> str:
        return tables.markdown(self.rows)

    def csv(self) -> str:
        return tables.comma_separated(self.rows)

    def latex(self) -> str:
        return tables.latex(self.rows)

    def curves(self) -> "Figure":
        from dragon_env.reporting.curves import curves

        return curves(self._methods)

    def save(self, folder: str | Path) -> None:
        """Write table.md, .csv and .tex; and with a training run among the methods, curves.png and .pdf."""
        has_runs = any(method.trainings and not method.published for method in self._methods)
        save_report(self, {"curves": self.curves()} if has_runs else {}, folder)

    def __str__(self) -> str:
        return "\n".join([self.markdown(), *self.notes])


def row_of(method: Method, floor: floors.Floor | None = None) -> tables.Row:
    results, games = method.results, shared_games(method.results)
    if any(result.games != games.shape[1] for result in results):
        raise ValueError(f"the seeds of {method.name} played different deals, so they have no one mean")
    won = outcomes(results, games)
    rates, (low, high) = won.mean(axis=1), mean_rate_interval(won)
    moves = [training.moves for training in method.trainings if training.moves is not None]
    counted = 0 < len(moves) == len(method.trainings)
    return tables.Row(
        game=method.game,
        method=method.name,
        published=method.published,
        track=method.track,
        steps=round(sum(moves) / len(moves)) if counted else method.terms.budget,
        split=results[0].split,
        deals=games.shape[1],
        win_rate=float(won.mean()),
        low=low,
        high=high,
        deviation=float(rates.std(ddof=1)) if len(rates) > 1 else None,
        seeds=tuple(rates.tolist()),
        seconds_per_game=float(np.mean([result.seconds_per_game for result in results])),
        floor=floor.win_rate if floor else None,
        floor_agent=floor.agent if floor else None,
        labels=method.terms.labels,
        outside_protocol=tuple(departures(results, method.trainings)),
    )


def _floor(method: Method) -> floors.Floor | None:
    """The highest of its seeds', which in a row that a user has named may differ in their keywords."""
    if method.results[0].agent in floors.PUBLISHED:
        return None
    return max(filter(None, map(floors.floor_of, method.results)), default=None)


def _baselines(game: str, names: Sequence[str] | None, tracks: set[str]) -> list[Method]:
    """Those named, or else all on these tracks, weakest first."""
    chosen = [name for name in baseline_names(game) if name not in floors.FURTHER] if names is None else names
    found = [replace(gather({name: baseline(game, name)})[0], published=True) for name in chosen]
    if names is not None:
        return found
    found = [method for method in found if method.track in tracks]
    return sorted(found, key=lambda method: np.mean([result.win_rate for result in method.results]))


def _of_games(methods: Any, baselines: Sequence[str] | None) -> Report:
    own, shown = gather(methods), []
    for game in dict.fromkeys(method.game for method in own):
        here = [method for method in own if method.game == game]
        shown += here + _baselines(game, baselines, {method.track for method in here})
    notes = [
        f"{method.name} has a curve, but no result for the table: {method.untested[0].how_to_test()}"
        for method in own
        if not method.results
    ]
    return Report([row_of(method, _floor(method)) for method in shown if method.results], notes, shown)


def report(
    methods: Any, *, baselines: Sequence[str] | None = None, out: str | Path | None = None
) -> Report | SuiteReport:
    """The table and curves of some methods, beside the baselines of those names (default: all).

    `methods` maps each name to its seeds: results, result files, or the folders of training runs; or else
    scores on the suite, or their folders. A plain list is grouped by name. With `out`, the tables and the
    figures are written into that folder.
    """
    names = [baselines] if isinstance(baselines, str) else baselines
    methods = in_lists(methods)
    made = suite_report(methods, names) if are_of_suite(methods) else _of_games(methods, names)
    if out is not None:
        made.save(out)
    return made

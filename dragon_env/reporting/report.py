"""The table and the curves of a paper, from runs and results, with the baselines beside them."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dragon_env.engine.suite import SPLITS
from dragon_env.evaluation.published import baseline, baseline_names
from dragon_env.files import write_atomically
from dragon_env.reporting import floors, tables
from dragon_env.reporting.comparison import outcomes, shared_games
from dragon_env.reporting.methods import Method, gather, of_one_seed
from dragon_env.reporting.own_curves import own_curves
from dragon_env.reporting.protocol import departures
from dragon_env.reporting.suite_score import published_names, published_seeds, scaled_wins, score_of
from dragon_env.reporting.suite_table import OF_THE_SUITE, suite_row
from dragon_env.statistics import mean_rate_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Report:
    """What `report` returns. It prints as its table in Markdown."""

    rows: list[Any]
    notes: list[str]
    """What the table lacks, and how to get it."""
    _methods: list[Method] = field(repr=False)

    @property
    def _layout(self) -> tables.Layout:
        if self._methods[0].split:
            return OF_THE_SUITE
        return (
            tables.WITH_SEARCH
            if any(row.simulated_moves and not row.published for row in self.rows)
            else tables.OF_GAMES
        )

    def markdown(self) -> str:
        return tables.markdown(self.rows, self._layout)

    def csv(self) -> str:
        return tables.comma_separated(self.rows, self._layout)

    def latex(self) -> str:
        return tables.latex(self.rows, self._layout)

    def curves(self) -> "Figure":
        """The learning curves."""
        from dragon_env.reporting.curves import curves

        if self._methods[0].split:  # both splits have one curve, and a score is no level of it
            return curves(list({one.name: one for one in self._methods if one.curves}.values()))
        return curves(self._methods)

    def scores(self) -> "Figure":
        """The scores on the suite."""
        from dragon_env.reporting.suite_figure import scores

        return scores(self.rows if self._methods[0].split else [])

    def search(self) -> "Figure":
        """The wins against the moves simulated in a game."""
        from dragon_env.reporting.search_figure import search

        scored = [method for method in self._methods if method.seeds and not method.split]
        return search(list(zip(scored, self.rows, strict=False)))

    def save(self, folder: str | Path) -> None:
        """Write the table as .md, .csv and .tex, and each figure that it has as .png and .pdf."""
        files: dict[str, Any] = {
            "table.md": self.markdown(),
            "table.csv": self.csv(),
            "table.tex": self.latex(),
        }
        figures = {"scores": self.scores()} if self.rows and self._methods[0].split else {}
        if any(method.curves and not method.published for method in self._methods):
            figures["curves"] = self.curves()
        if self._layout is tables.WITH_SEARCH:
            figures["search"] = self.search()
        for name, figure in figures.items():
            for kind in ("png", "pdf"):
                figure.savefig(picture := io.BytesIO(), format=kind, dpi=150)
                files[f"{name}.{kind}"] = picture.getvalue()
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write_atomically(Path(folder) / name, content)

    def __str__(self) -> str:
        return "\n".join([self.markdown(), *self.notes])


def _mean(counts: list[float | None]) -> float | None:
    return None if None in counts else float(np.mean(counts))  # type: ignore[arg-type]


def row_of(method: Method, floor: floors.Floor | None = None) -> tables.Row:
    results, games = method.results, shared_games(method.results)
    if any(result.games != games.shape[1] for result in results):
        raise ValueError(f"the seeds of {method.name} played different deals, so they have no one mean")
    won = outcomes(results, games)
    rates, (low, high) = won.mean(axis=1), mean_rate_interval(won)
    return tables.Row(
        game=method.game,
        method=method.name,
        published=method.published,
        track=method.track,
        steps=method.terms.spent,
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
        labels=tuple(method.terms.labels),
        outside_protocol=tuple(departures(results)),
        open_class=all(result.open_class for result in results),
        simulated_moves=_mean([result.simulated_moves for result in results]),
        valued_positions=_mean([result.valued_positions for result in results]),
    )


def _floor(method: Method) -> floors.Floor | None:
    """The highest of its seeds', which in a row that a user has named may differ in their keywords."""
    if method.results[0].agent in floors.PUBLISHED:
        return None
    return max(filter(None, map(floors.floor_of, method.results)), default=None)


def _row(method: Method, named: bool) -> Any:
    if method.split:
        return suite_row(method.name, score_of(method.seeds, method.split, named), method.published)
    return row_of(method, _floor(method))


def _published(name: str, game: str, split: str | None) -> Method:
    seeds = published_seeds(name, split) if split else [[run] for run in baseline(game, name)]
    trainings = [] if split else [one for seed in seeds for one in of_one_seed(name, seed).trainings]
    return Method(name, game, split, list(seeds), trainings, published=True)


def _baselines(game: str, split: str | None, names: Sequence[str] | None, tracks: set[str]) -> list[Method]:
    """Those named, or else all on these tracks, weakest first."""
    if names is not None:
        return [_published(name, game, split) for name in names]
    names = (
        published_names(split)
        if split
        else [one for one in baseline_names(game) if one not in floors.FURTHER]
    )
    found = [method for name in names if (method := _published(name, game, split)).track in tracks]
    if split:
        return sorted(found, key=lambda method: scaled_wins(method.seeds).mean())
    return sorted(found, key=lambda method: np.mean([result.win_rate for result in method.results]))


def _add_curves(methods: Sequence[Method], curves: Mapping[str, Any]) -> None:
    for name, given in curves.items():
        rows = [method for method in methods if method.name == name]
        if len({method.game for method in rows}) != 1 or any(method.trainings for method in rows):
            raise ValueError(
                f"a curve goes with a row that is of one game and has none, but {name} is no such row"
            )
        found = own_curves(given)
        for method in rows:
            if method.seeds and len(found) != len(method.seeds):
                raise ValueError(
                    f"{name} has {len(method.seeds)} seeds, but {len(found)} curves: give one for each"
                )
            method.own_curves = found


def report(
    methods: Any,
    *,
    baselines: Sequence[str] | None = None,
    out: str | Path | None = None,
    curves: Mapping[str, Any] | None = None,
) -> Report:
    """The table and curves of some methods, beside the baselines of those names (default: all).

    `methods` maps each name to its seeds: results, result files, or the folders of training runs; or else
    scores on the suite, or their folders. A plain list is grouped by name. `curves` maps the name of a method
    that was trained elsewhere to a curve for each seed: a pair of single moves and validation win rates, or a
    CSV file of them. With `out`, the tables and the figures are written into that folder.

    What it returns has `rows`, `markdown()`, `csv()`, `latex()` and `save(folder)`. Its `curves()`,
    `search()` and `scores()` give Matplotlib figures that you can restyle.
    """
    names, own, shown = [baselines] if isinstance(baselines, str) else baselines, gather(methods), []
    _add_curves(own, curves or {})
    for game in dict.fromkeys(method.game for method in own):
        for split in (None, *SPLITS):
            shown += (here := [method for method in own if (method.game, method.split) == (game, split)])
            if any(method.seeds or not split for method in here):
                shown += _baselines(game, split, names, {method.track for method in here})
    scored = {(method.name, method.game) for method in own if method.seeds}
    notes = {
        f"{method.name} has a curve, but no result for the table: {method.untested[0].how_to_test()}": None
        for method in own
        if (method.name, method.game) not in scored
    }
    made = Report([_row(one, isinstance(methods, Mapping)) for one in shown if one.seeds], list(notes), shown)
    if out is not None:
        made.save(out)
    return made


def published_report() -> Report:
    """The suite's baselines alone."""
    methods = [method for split in SPLITS for method in _baselines("suite", split, None, {"fair"})]
    return Report([_row(method, False) for method in methods], [], methods)

"""A report's figure: wins against training steps, with a panel for each game."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dragon_env.reporting.methods import Method
from dragon_env.reporting.panels import add_legend, new_panels, tidy
from dragon_env.runs.labels import LABELS

_WIDEST_LINEAR = 4
"""Beyond this ratio of the longest run to the shortest, the axis of steps is logarithmic."""


def _draw_learner(axes: Any, method: Method, colour: str) -> Any:
    """The mean and range of the seeds, over the steps that they all reached."""
    curves = method.curves
    start, end = max(steps[0] for steps, _ in curves), min(steps[-1] for steps, _ in curves)
    grid = np.unique(np.concatenate([steps for steps, _ in curves]).clip(start, end))
    rates = np.array([np.interp(grid, *curve) for curve in curves])
    axes.fill_between(grid, rates.min(axis=0), rates.max(axis=0), color=colour, alpha=0.2, linewidth=0)
    style = {"linewidth": 1.2, "linestyle": "--"} if method.published else {"linewidth": 2.2}
    return axes.plot(grid, rates.mean(axis=0), color=colour, marker="o" * (len(grid) == 1), **style)[0]


def _label(method: Method) -> str:
    remarks = ["sees all cards"] * (method.track == "reveal") + [LABELS[one] for one in method.terms.labels]
    if not method.curves:
        remarks.append(f"{method.results[0].split.replace('other', 'chosen')} deals")
    units = {training.unit for training in method.trainings}
    remarks += sorted(f"steps are {unit}" for unit in units if unit)
    return " ".join(method.name.split()) + f" ({', '.join(remarks)})" * bool(remarks)


def _draw_game(axes: Any, methods: Sequence[Method], colours: dict[str, str]) -> None:
    lines = []
    for method in methods:
        if method.curves:
            lines.append(_draw_learner(axes, method, colours[method.name]))
        else:
            rate = np.mean([result.win_rate for result in method.results])
            lines.append(axes.axhline(rate, color=colours[method.name], linewidth=1.2, linestyle=":"))
    add_legend(axes, lines, list(map(_label, methods)))
    ends = [max(steps[-1], 1) for method in methods for steps, _ in method.curves]
    if max(ends) > _WIDEST_LINEAR * min(ends):
        axes.set_xscale("symlog", linthresh=10 ** int(np.log10(min(ends)) - 1), linscale=0.4)
    axes.set_title(f"{methods[0].game}: mean and range of the seeds", loc="left", parse_math=False)
    axes.set(xlabel="single moves of training", ylabel="validation deals won", xlim=(0, None), ylim=(0, None))
    tidy(axes)


def curves(methods: Sequence[Method]) -> Figure:
    """Learners as curves, and agents that do not learn as dotted levels."""
    games = list(dict.fromkeys(method.game for method in methods if method.curves))
    if not games:
        raise ValueError("there is no curve to draw: give the folder of a training run")
    # Colours repeat after ten, so the curves choose first.
    names = dict.fromkeys(method.name for method in sorted(methods, key=lambda one: not one.curves))
    figure, panels, colours = new_panels(len(games), names)
    for axes, game in zip(panels, games, strict=True):
        _draw_game(axes, [method for method in methods if method.game == game], colours)
    return figure

"""A suite report's figure: each method's score with its interval, and its score in each game."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from dragon_env.reporting.suite_score import SPLITS_IN_WORDS
from dragon_env.reporting.tables import marked_name

_GAMES_BELOW = 0.28  # of the distance between two methods


def _draw_split(axes: Any, rows: Sequence[Any]) -> None:
    for at, row in enumerate(rows):
        colour = "0.35" if row.published else "C0"
        axes.plot(row.games, [at + _GAMES_BELOW] * len(row.games), "|", color=colour, alpha=0.55)
        for ends, width in (((row.low, row.high), 0.8), ((row.low_these_games, row.high_these_games), 4)):
            axes.plot(ends, [at, at], color=colour, linewidth=width, solid_capstyle="butt")
        axes.plot(row.score, at, "o", color=colour, markerfacecolor="white", markersize=4)
        axes.annotate(f"{row.score:.2f}", (row.score, at), (0, 5), textcoords="offset points", ha="center")
    names = [
        textwrap.fill(marked_name(row), 40, max_lines=3) + " †" * bool(row.outside_protocol) for row in rows
    ]
    axes.set_yticks(range(len(rows)), names, parse_math=False, fontsize="small")
    for level in (0, 1):
        axes.axvline(level, color="0.6", linewidth=1, linestyle=":")
    axes.set_ylim(len(rows) - 0.4, -0.7)
    axes.set_title(f"{len(rows[0].games)} {SPLITS_IN_WORDS[rows[0].split]}", loc="left")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False, labelbottom=True)
    axes.grid(axis="x", alpha=0.25)


def scores(rows: Sequence[Any]) -> Figure:
    """A panel for each split."""
    panels = [some for split in SPLITS_IN_WORDS if (some := [row for row in rows if row.split == split])]
    if not panels:
        raise ValueError("there is no score to draw: let an agent play the suite first")
    heights = [len(some) + 1.2 for some in panels]
    figure = Figure(figsize=(8, 0.5 * sum(heights) + 0.7), layout="constrained")
    grid = figure.subplots(len(panels), sharex=True, squeeze=False, gridspec_kw={"height_ratios": heights})
    for axes, some in zip(grid[:, 0], panels, strict=True):
        _draw_split(axes, some)
    key = (
        "thick line: 95% interval in these games, to compare methods by; thin line: in games like these"
        "\ndot: mean over games; ticks: single games"
    )
    marks = "; †: outside the protocol" * any(row.outside_protocol for row in rows)
    grid[-1, 0].set_xlabel("score, from the floor at 0 to the ceiling at 1")
    figure.supxlabel(key + marks, fontsize="small")
    return figure

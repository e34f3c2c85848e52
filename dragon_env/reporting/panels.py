"""What the figures of win rates against moves have in common."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter


def new_panels(count: int, names: Iterable[str]) -> tuple[Figure, Any, dict[str, str]]:
    """A figure, its panels from the top down, and a colour for each name."""
    figure = Figure(figsize=(8, 3.8 * count), layout="constrained")
    colours = {name: f"C{number}" for number, name in enumerate(dict.fromkeys(names))}
    return figure, figure.subplots(count, squeeze=False)[:, 0], colours


def add_legend(axes: Any, lines: Sequence[Any], names: Sequence[str]) -> None:
    # Names go in afterwards: a legend would drop one that starts with _, and read $ as mathematics.
    legend = axes.legend(lines, ["name"] * len(lines), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=textwrap.fill(name, 60, max_lines=3), parse_math=False, fontsize="small")
    # The figure grows with its legends, which would else squeeze the panels to nothing.
    figure = axes.figure
    width, height = legend.get_window_extent().size / figure.dpi
    needed = width + 6, len(figure.axes) * (height + 1)
    figure.set_size_inches(np.maximum(figure.get_size_inches(), needed))


def tidy(axes: Any) -> None:
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)

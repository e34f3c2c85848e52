"""What the figures of win rates against moves have in common."""

from collections.abc import Iterable, Sequence
from typing import Any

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
        text.set(text=name, parse_math=False, fontsize="small")


def tidy(axes: Any) -> None:
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)

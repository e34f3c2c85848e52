"""Draw the docs' charts from the baselines."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dragon_env import baseline, report
from dragon_env.reporting.methods import gather
from dragon_env.reporting.report import row_of
from search_curve import GAMES, STORED

PICTURES = Path(__file__).parent.parent / "docs" / "images"
LEARNERS = ("ppo-1m", "ppo-plain-1m", "q-1m", "mlp-1m")
TIMES = Path(__file__).parent / "results" / "timing" / "training-seconds.json"
FAMILIES = {
    "mlp": "the MLP",
    "ppo": "MaskablePPO",
    "fast-ppo": "fast-ppo",
    "expert-iteration": "the judge's learner",
}


def curves() -> Figure:
    runs = {name: baseline("dragon", name) + baseline("klondike3", name) for name in LEARNERS}
    return report(runs, baselines=["heuristic", "random"]).curves()


def _tidy(axes: Any) -> None:
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)


def search() -> Figure:
    return report(
        [path for game in GAMES for path in sorted((STORED / game).glob("*.json"))], baselines=[]
    ).search()


def learning_time() -> Figure:
    figure, seconds = Figure(figsize=(10, 3.8), layout="constrained"), json.loads(TIMES.read_bytes())
    for axes, game in zip(figure.subplots(1, 2), sorted(GAMES), strict=True):
        for family, label in FAMILIES.items():
            sizes = [size for size in ("1m", "10m", "100m") if f"{game}/{family}-{size}" in seconds]
            times = [seconds[f"{game}/{family}-{size}"] for size in sizes]
            rows = [row_of(gather({"": baseline(game, f"{family}-{size}")})[0]) for size in sizes]
            rates, lows, highs = np.array([(row.win_rate, row.low, row.high) for row in rows]).T
            line, *_ = axes.errorbar(
                times, rates, [rates - lows, highs - rates], marker="o", ms=4, label=label
            )
            ends, offset = (highs, 3) if family == "fast-ppo" else (lows, -10)  # so that no two overlap
            for size, point in zip(sizes, zip(times, ends, strict=True), strict=True):
                style: dict[str, Any] = {"ha": "center", "fontsize": 8, "color": line.get_color()}
                axes.annotate(size.upper(), point, (0, offset), textcoords="offset points", **style)
        axes.margins(0.08)
        axes.set(title=game, xscale="log", xlabel="seconds of training", ylim=(0, None))
        _tidy(axes)
    figure.supylabel("test deals won, with 95% intervals", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


if __name__ == "__main__":
    for chart in (curves, search, learning_time):
        chart().savefig(PICTURES / f"{chart.__name__.replace('_', '-')}.png", dpi=110)

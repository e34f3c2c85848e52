"""Draw the docs' charts from the baselines."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dragon_env import baseline, report
from tables import summaries

PICTURES = Path(__file__).parent.parent / "docs" / "images"
LEARNERS = ("ppo-1m", "ppo-plain-1m", "q-1m", "mlp-1m")
GAMES = ("dragon", "klondike3", "klondike1")
AGENTS = ("random", "heuristic", "ppo", "judge", "planner", "best")
PUBLISHED = {"klondike3": {"lonelybot": 0.4758, "Bjarnason et al.": 0.3697}}


def curves() -> Figure:
    runs = {name: baseline("dragon", name) + baseline("klondike3", name) for name in LEARNERS}
    return report(runs, baselines=["heuristic", "random"]).curves()


def agents() -> Figure:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for axes, game in zip(figure.subplots(1, len(GAMES)), GAMES, strict=True):
        for one in (one for one in summaries() if one.game == game and one.track == "fair"):
            point, errors = (
                (1000 * one.seconds_per_game, one.win_rate),
                abs(np.c_[list(one.ci95)] - one.win_rate),
            )
            axes.errorbar(*point, yerr=errors, fmt="o", color=f"C{AGENTS.index(one.agent)}", label=one.agent)
        for label, rate in PUBLISHED.get(game, {}).items():
            axes.axhline(rate, color="0.5", linestyle=":")
            axes.text(2500, rate - 0.008, label, fontsize=8, color="0.3", ha="right", va="top")
        axes.set(title=game, xscale="log", xlabel="milliseconds a game", xlim=(0.05, 3000), ylim=(0, None))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel("test deals won, with 95% intervals", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


if __name__ == "__main__":
    for chart in (curves, agents):
        chart().savefig(PICTURES / f"{chart.__name__}.png", dpi=110)

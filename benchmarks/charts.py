"""Draw the docs' charts from the files in results/. With --train, first redo the runs behind the curves."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

import dragon_agents
from dragon_env import verdicts
from dragon_env.files import write_atomically
from tables import summaries

HERE = Path(__file__).parent
CURVES = HERE / "results" / "curves"
PICTURES = HERE.parent / "docs" / "images"
POLICIES = {"card": "per-card policy", "mlp": "flat MLP"}
SEEDS = range(3)
GAMES = ("dragon", "klondike1", "klondike3")


def train_curves() -> None:
    """Each run that has no file yet: the default settings, so 1M steps."""
    CURVES.mkdir(exist_ok=True)
    for policy in POLICIES:
        for seed in SEEDS:
            if not (path := CURVES / f"{policy}-seed{seed}.json").exists():
                changes: dict[str, Any] = {"learning_rate": 1e-3, "epochs": 2} if policy == "mlp" else {}
                settings = dragon_agents.Settings(policy=policy, seed=seed, **changes)
                with tempfile.TemporaryDirectory() as folder:
                    write_atomically(path, json.dumps(dragon_agents.train(settings, folder)) + "\n")


def curves() -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for policy, label in POLICIES.items():
        runs = [
            json.loads((CURVES / f"{policy}-seed{seed}.json").read_bytes())["evaluations"] for seed in SEEDS
        ]
        steps = [point["steps"] for point in runs[0]]
        rates = np.array([[point["wins"] / point["games"] for point in run] for run in runs])
        axes.plot(steps, rates.mean(axis=0), marker="o", markersize=4, label=label)
        axes.fill_between(steps, rates.min(axis=0), rates.max(axis=0), alpha=0.25)
    title = f"dragon, {runs[0][0]['games']:,} validation deals: mean and range of {len(SEEDS)} seeds"
    axes.set(title=title, xlabel="environment steps", ylabel="deals won", ylim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def agents() -> Figure:
    results = {game: [one for one in summaries() if one.game == game] for game in GAMES}
    figure = Figure(figsize=(7, 6.5), layout="constrained")
    panels = figure.subplots(len(GAMES), sharex=True, height_ratios=list(map(len, results.values())))
    for axes, (game, rows) in zip(panels, results.items(), strict=True):
        rates = np.array([one.win_rate for one in rows])
        errors = abs(np.array([one.ci95 for one in rows]).T - rates)
        colours = ["C0" if one.track == "fair" else "C1" for one in rows]
        bars = axes.barh([one.agent for one in rows], rates, xerr=errors, color=colours, capsize=2)
        axes.bar_label(bars, [f"{rate:.1%}" for rate in rates], padding=4, fontsize=9)
        ceiling = verdicts(game).count(True) / len(verdicts(game))
        axes.axvline(ceiling, color="0.3", linestyle="--")
        axes.text(ceiling + 0.01, 0, f"ceiling\n{ceiling:.1%}", va="center", fontsize=9, color="0.3")
        axes.set_title(game, loc="left", fontweight="bold")
        axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlim=(0, 1), xlabel="test deals won, with 95% intervals (orange: sees every card)")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", action="store_true", help="train each run that results/curves lacks")
    if parser.parse_args().train:
        train_curves()
    PICTURES.mkdir(exist_ok=True)
    for chart in (curves, agents):
        chart().savefig(PICTURES / f"{chart.__name__}.png", dpi=110)


if __name__ == "__main__":
    main()

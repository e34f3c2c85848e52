"""The learning curve of a run."""

import io
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from dragon_agents.settings import Settings
from dragon_env.toolkit import wilson_interval


def learning_curve(settings: Settings, evaluations: list[dict[str, Any]]) -> bytes:
    """A PNG of the validation win rate, with its 95% interval, against steps."""
    counted = all(point.get("environment_steps") is not None for point in evaluations)
    steps = [point["environment_steps" if counted else "steps"] for point in evaluations]
    unit = "environment steps" if counted else "training steps"
    lows, highs = zip(*(wilson_interval(point["wins"], point["games"]) for point in evaluations), strict=True)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, [point["wins"] / point["games"] for point in evaluations], marker="o", label="win rate")
    axes.fill_between(steps, lows, highs, alpha=0.2, label="95% interval")
    games = f"{len(settings.game)} games" if isinstance(settings.game, list) else settings.game
    title = f"{games}: {evaluations[-1]['games']:,} validation deals, played deterministically"
    axes.set(title=title, xlabel=unit, ylabel="deals won", ylim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()

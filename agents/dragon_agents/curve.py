"""The learning curve of a run."""

import io

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from dragon_env.toolkit import WeightsHeader, wilson_interval


def learning_curve(run: WeightsHeader) -> bytes:
    """A PNG of the validation win rate, with its 95% interval, against single moves where they are known."""
    points, game, unit = run.evaluations, run.settings["game"], run.unit or "single moves"
    steps = [(run.starting_moves or 0) + (point.environment_steps or point.steps) for point in points]
    lows, highs = zip(*(wilson_interval(point.wins, point.games) for point in points), strict=True)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, [point.wins / point.games for point in points], marker="o", label="win rate")
    axes.fill_between(steps, lows, highs, alpha=0.2, label="95% interval")
    games = f"{len(game)} games" if isinstance(game, list) else game
    title = f"{games}: {points[-1].games:,} validation deals, played deterministically"
    axes.set(title=title, xlabel=unit, ylabel="deals won", ylim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()

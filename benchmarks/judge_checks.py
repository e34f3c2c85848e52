"""What docs/judge.md says of the judge: its calibration and its speed."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dragon_env.judge import Judge
from dragon_env.judge.judge import training_states
from dragon_env.search.stretch import FOUND, Limits
from dragon_env.search.turns import count_unseen
from dragon_env.states import states_at

GAMES = ("dragon", "klondike3", "klondike1")
PICTURE = Path(__file__).parent.parent / "docs" / "images" / "calibration.png"


def forecasts(game: str, deals: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each stretch of the judge's games: the win chance, its game, and whether that was won."""
    judge, rng = Judge.load(game), np.random.default_rng(0)
    states, games, won = training_states(judge.rules, deals, rng), np.arange(deals), np.zeros(deals)
    chances, owners = [], []
    while len(states):
        found, unseen = judge.search(states)[:, 0], count_unseen(states) > 0
        goes_on = unseen & (found["chance"] > 0)
        won[games[~unseen]] = found["chance"][~unseen] == 1
        games, turns = games[goes_on], states_at(judge.rules, found["position"][goes_on])
        chances.append(found["chance"][goes_on])
        owners.append(games)
        states = turns.outcomes(
            found["shortcut"][goes_on], True, most=1, seed=int(rng.integers(1 << 63))
        ).states
    return np.concatenate(chances), np.concatenate(owners), won[np.concatenate(owners)]


def calibration(deals: int) -> None:
    figure = Figure(figsize=(5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":")
    for game in GAMES:
        (chances, games, won), points = forecasts(game, deals), []
        for tenth in range(10):
            if (rows := np.minimum(chances * 10, 9).astype(int) == tenth).any():
                misses = won[rows] - chances[rows]
                by_game = np.bincount(games[rows], misses - misses.mean())  # a game's forecasts err together
                points.append(
                    (chances[rows].mean(), won[rows].mean(), 1.96 * np.linalg.norm(by_game) / rows.sum())
                )
        axes.errorbar(*np.array(points).T, marker="o", markersize=3, linewidth=1, label=game)
        gaps = ", ".join(f"{100 * (seen - said):+.1f} ± {100 * half:.1f}" for said, seen, half in points)
        print(f"{game}: wins less win chance, in points, by tenth: {gaps}", flush=True)
    axes.set(
        xlabel="win chance", ylabel="games won from there", title=f"The judge's play of {deals:,} deals each"
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    figure.savefig(PICTURE, dpi=110)


def speed(deals: int) -> None:
    from speed import openspiel_speed

    for game in GAMES:
        judge, ratios = Judge.load(game), []
        starts = training_states(judge.rules, deals, np.random.default_rng(0))
        for _ in range(5):
            began = time.process_time()
            valued = judge.search_stretches(starts, Limits(40, 0.5, 0.1), np.empty((deals, 1), FOUND))
            ratios.append(valued / (time.process_time() - began) / openspiel_speed())
        print(f"{game}: {statistics.median(ratios):.1f} positions judged for each of OpenSpiel's steps")


def main() -> None:
    checks = {check.__name__: check for check in (calibration, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--deals", type=int, default=4000)
    args = parser.parse_args()
    checks[args.check](args.deals)


if __name__ == "__main__":
    main()

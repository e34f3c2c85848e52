"""What docs/judge.md says of the judge: its calibration and its speed."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dragon_env import evaluate
from dragon_env.engine.rules import SHIPPED
from dragon_env.judge import Judge
from dragon_env.judge.judge import training_states
from dragon_env.search.chances import estimates
from dragon_env.search.stretch import FOUND, NOTHING, Limits, has_turn
from dragon_env.search.turns import count_unseen
from dragon_env.states import positions_in, states_at

GAMES = ("dragon", "klondike3", "klondike1")
_SLOWER = {"chinese": 4}
PICTURE = Path(__file__).parent.parent / "docs" / "images" / "calibration.png"


def forecasts(game: str, deals: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each stretch of the judge's games: the win chance, its game, and whether that was won.

    A search gives both the forecast and the line to play, so the games are played here and not by `evaluate`.
    """
    judge, rng = Judge.load(game), np.random.default_rng(0)
    states, games, won = training_states(judge.rules, deals, rng), np.arange(deals), np.zeros(deals)
    positions_in(states)["started"] = True  # a look through the stock takes moves
    chances, owners = [], []
    while len(states):
        found, unseen = judge.search_to_play(states)[:, 0], count_unseen(states) > 0
        won[games[~unseen]] = found["chance"][~unseen] == 1
        if (stuck := (found["chance"] == NOTHING) & ~found["lost"]).any():  # the agent plays on from there
            played = evaluate("judge", game, states[stuck], workers=1, progress=False)
            won[games[stuck]] = [record.won for record in played.records]
        estimated, goes_on = unseen & ~found["lost"], has_turn(found)
        chances.append(estimates(states, found)[estimated])
        owners.append(games[estimated])
        games, turns = games[goes_on], states_at(judge.rules, found["position"][goes_on])
        states = turns.outcomes(
            found["shortcut"][goes_on], True, most=1, seed=int(rng.integers(1 << 63))
        ).states
    return np.concatenate(chances), np.concatenate(owners), won[np.concatenate(owners)]


def by_decile(chances: np.ndarray, games: np.ndarray, won: np.ndarray) -> np.ndarray:
    """For each tenth of the forecasts, lowest first: their mean, the share won, and half its interval."""
    points = []
    for rows in np.array_split(np.argsort(chances, kind="stable"), 10):
        misses = won[rows] - chances[rows]
        by_game = np.bincount(games[rows], misses - misses.mean())  # a game's forecasts err together
        points.append((chances[rows].mean(), won[rows].mean(), 1.96 * np.linalg.norm(by_game) / len(rows)))
    return np.array(points)


def calibration(deals: int) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.axhspan(-2, 2, color="0.92")
    print("| game | deals | mean win chance | won from there | the worst tenth, in points |")
    print("|---|--:|--:|--:|--:|")
    for game in SHIPPED:
        count = deals // _SLOWER.get(game, 1)
        said, seen, half = by_decile(*forecasts(game, count)).T
        gaps, halves = 100 * (seen - said), 100 * half
        axes.errorbar(said, gaps, halves, marker="o", markersize=3, linewidth=1, elinewidth=0.4, label=game)
        worst = f"{gaps[at := abs(gaps).argmax()]:+.1f} ± {halves[at]:.1f}"
        print(f"| `{game}` | {count:,} | {said.mean():.1%} | {seen.mean():.1%} | {worst} |", flush=True)
    axes.set(xlabel="win chance", ylabel="games won less the win chance, in points")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right center", frameon=False)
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

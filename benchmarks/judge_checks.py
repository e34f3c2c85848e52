"""What docs/judge.md says of the judge: its calibration and its speed."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dragon_agents.cli import main as dragon_train
from dragon_env import evaluate, suite
from dragon_env.engine.rules import SHIPPED
from dragon_env.files import write_atomically
from dragon_env.judge import Judge, JudgePlayer, general
from dragon_env.judge.judge import training_states
from dragon_env.judge.self_play import turn_cards
from dragon_env.runs.identity import rules_digests
from dragon_env.search.chances import estimates
from dragon_env.search.stretch import FOUND, NOTHING, Limits, has_turn
from dragon_env.search.turns import count_unseen
from dragon_env.states import positions_in

GAMES = ("dragon", "klondike3", "klondike1")
FITTED = ("dragon", "klondike3", "suite.suit-kings-heaps-draw2-steps-13", "suite.yukon")
"""Games that the general judge has not met. In the last two, its estimates are furthest off."""
_SLOWER = {"chinese": 4}
TOLERANCE, _DEALS_AT_ONCE = 0.05, 500
PICTURE = Path(__file__).parent.parent / "docs" / "images" / "calibration.png"


def forecasts(
    judge: Judge, deals: int, seed: int = 0, outcomes: int = 1
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each stretch of the judge's games: the win chance, its game, and whether that was won.

    With `outcomes`, the last is less the luck of the later turns, as in self-play.

    A search gives both the forecast and the line to play, so the games are played here and not by `evaluate`.
    """
    agent, rng = JudgePlayer(judge.rules, judge), np.random.default_rng(seed)
    states, games, won = training_states(judge.rules, deals, rng), np.arange(deals), np.zeros(deals)
    positions_in(states)["started"] = True  # a look through the stock takes moves
    chances, owners, earlier_luck, luck = [], [], [], np.zeros(deals)
    while len(states):
        found, unseen = judge.search_to_play(states)[:, 0], count_unseen(states) > 0
        won[games[~unseen]] = found["chance"][~unseen] == 1
        if (stuck := (found["chance"] == NOTHING) & ~found["lost"]).any():  # the agent plays on from there
            played = evaluate(agent, judge.rules, states[stuck], workers=1, progress=False)
            won[games[stuck]] = [record.won for record in played.records]
        estimated, goes_on = unseen & ~found["lost"], has_turn(found)
        chances.append(estimates(states, found)[estimated])
        owners.append(games[estimated])
        earlier_luck.append(luck[games[estimated]])
        games = games[goes_on]
        states, new_luck, _ = turn_cards(judge.glance, judge.rules, found[goes_on], outcomes, rng)
        luck[games] += new_luck
    owner = np.concatenate(owners)
    return np.concatenate(chances), owner, won[owner] - luck[owner] + np.concatenate(earlier_luck)


def by_group(chances: np.ndarray, games: np.ndarray, won: np.ndarray, groups: int) -> np.ndarray:
    """For each group of the forecasts, lowest first: their mean, the share won, and half its interval."""
    points = []
    for rows in np.array_split(np.argsort(chances, kind="stable"), groups):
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
        said, seen, half = by_group(*forecasts(Judge.load(game), count), 10).T
        gaps, halves = 100 * (seen - said), 100 * half
        axes.errorbar(said, gaps, halves, marker="o", markersize=3, linewidth=1, elinewidth=0.4, label=game)
        worst = f"{gaps[at := abs(gaps).argmax()]:+.1f} ± {halves[at]:.1f}"
        print(f"| `{game}` | {count:,} | {said.mean():.1%} | {seen.mean():.1%} | {worst} |", flush=True)
    axes.set(xlabel="win chance", ylabel="games won less the win chance, in points")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(PICTURE, dpi=110)


def measured(judge: Judge, deals: int) -> dict[str, Any]:
    """It holds if each fifth's whole interval is within the tolerance. A fifth beyond that ends the play."""
    parts: list[Any] = []
    for played in range(0, deals, _DEALS_AT_ONCE):
        chances, games, won = forecasts(judge, _DEALS_AT_ONCE, played, outcomes=24)
        parts.append((chances, games + played, won))
        chances, games, won = map(np.concatenate, zip(*parts, strict=True))
        said, seen, half = by_group(chances, games, won, 5).T
        if abs(seen - said).max() > TOLERANCE:
            break
    return {
        "rules": rules_digests([judge.rules])[0],
        "deals": len(parts) * _DEALS_AT_ONCE,
        "holds": bool((abs(seen - said) + half).max() <= TOLERANCE),
        **{name: one.round(3).tolist() for name, one in (("said", said), ("won", seen), ("error", half))},
    }


def general_calibration(deals: int) -> None:
    """Writes the file that says where the general judge gives win chances. It resumes."""
    games, stored = [*suite("test"), *suite("train")], json.loads(general.CALIBRATION.read_bytes())
    digest = Judge.load(games[0]).identity.weights_digest
    found = stored["games"] if stored["weights_digest"] == digest else {}
    for rules in games:
        if rules.name not in found:
            found[rules.name] = measured(Judge.load(rules), deals)
            rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(one)}" for name, one in found.items())
            write_atomically(
                general.CALIBRATION, f'{{"weights_digest": "{digest}", "games": {{\n{rows}\n}}}}\n'
            )
        print(rules.name, found[rules.name], flush=True)


def fitting(deals: int) -> None:
    """Runs the command that fits the general judge to one game, and measures its calibration."""
    for game in FITTED:
        with tempfile.TemporaryDirectory() as run:
            began = time.process_time()
            dragon_train(["--learner", "judge", "--game", game, *general.FITTING, "--out", run])
            seconds = time.process_time() - began
            print(f"{game}, {seconds:.0f} s of one core:", measured(Judge.load(game, run), deals), flush=True)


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
    checks = {check.__name__: check for check in (calibration, general_calibration, fitting, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--deals", type=int, default=4000)
    args = parser.parse_args()
    checks[args.check](args.deals)


if __name__ == "__main__":
    main()

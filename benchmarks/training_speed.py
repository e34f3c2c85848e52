"""Each learner's speed with its updates included, beside OpenSpiel's steps. Needs the `bench` extra.

It goes by the wall clock, so run it on a quiet machine with two cores.
"""

import argparse
import contextlib
import io
import json
import statistics
import tempfile
import time
from dataclasses import replace
from typing import Any

import torch

import dragon_agents
from charts import FAMILIES, TIMES
from dragon_agents import Settings
from dragon_env import baseline
from dragon_env.toolkit import write_atomically
from learners import MAIN_GAMES, all_rows, trainer_settings
from speed import openspiel_speed

STEPS = {"ppo": 24_576, "fast-ppo": 500_000, "judge": 20_000}
"""A few seconds of each learner."""
RUNS: dict[str, dict[str, Any]] = {
    "MaskablePPO, one thread": {},
    "the stock MLP, one thread": {"policy": "mlp"},
    "`fast-ppo`, one thread": {"learner": "fast-ppo", "threads": 1},
    "`fast-ppo`, two threads": {"learner": "fast-ppo", "threads": 2},
}


def _timed(settings: Settings, steps: int) -> tuple[float, int, int]:
    short = replace(settings, budget=None, steps=steps, eval_every=2 * steps, eval_deals=1)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        start = time.perf_counter()
        result = dragon_agents.train(short, folder, "cpu")
        return time.perf_counter() - start, result["steps"], result["environment_steps"]


def rates(settings: Settings) -> tuple[float, float]:
    """Steps and single moves a second. The time of the shortest run is left out: any run pays it once."""
    _timed(settings, 1)  # to compile and to import
    least, whole = _timed(settings, 1), _timed(settings, STEPS[settings.learner])
    seconds, steps, moves = (more - less for more, less in zip(whole, least, strict=True))
    return steps / seconds, moves / seconds


def table(rounds: int) -> None:
    print("| game | learner | moves a second | x OpenSpiel's steps |\n|---|---|--:|--:|")
    for game in MAIN_GAMES:
        for name, changes in RUNS.items():
            pairs = [(rates(Settings(game, **changes))[1], openspiel_speed()) for _ in range(rounds)]
            speed = statistics.median(ours for ours, _ in pairs)
            ratio = statistics.median(ours / theirs for ours, theirs in pairs)
            print(f"| `{game}` | {name} | {speed:,.0f} | {ratio:.2f} |", flush=True)


def seconds_of_rows() -> None:
    """What a seed of each published row takes: its steps, at the speed of a short run with its settings."""
    seconds = {}
    for row in all_rows():
        if row.name.rpartition("-")[0] in FAMILIES and row.game in MAIN_GAMES:
            settings: Any = trainer_settings(row, 0)
            steps = statistics.mean(
                run.training.steps for run in baseline(row.game, row.name) if run.training
            )
            seconds[row.label] = round(steps / rates(settings)[0], 1)
            print(row.label, seconds[row.label], flush=True)
    write_atomically(TIMES, json.dumps(seconds, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", action="store_true", help="time the published rows instead, for charts.py")
    args = parser.parse_args()
    torch.set_num_threads(1)  # a second one gains its small tensors nothing
    seconds_of_rows() if args.rows else table(args.rounds)


if __name__ == "__main__":
    main()

"""Tune the stock MLP for the leaderboard: one setting at a time, at 1M single moves, on validation deals.

A change is kept if it wins more. The same command resumes. For example: python benchmarks/tune_mlp.py dragon
"""

import argparse
import json
import tempfile
from typing import Any

import dragon_agents
from dragon_env.toolkit import write_atomically
from learners import BUDGETS, MAIN_GAMES, TUNING, progress_settings

SEED, DEALS = 100, 5000  # not a seed of the rows, which would keep the luck that it was chosen for
START: dict[str, Any] = {"width": 64, "learning_rate": 1e-3, "shortcuts": True}
CHOICES: dict[str, list[Any]] = {
    "gamma": [0.97, 0.9],
    "learning_rate": [3e-4, 3e-3],
    "gae_lambda": [0.6],
    "entropy_weight": [0.001, 0.04],
    "epochs": [1, 3],
    "width": [32, 128],
}


def settings_of(game: str, changes: dict[str, Any]) -> dragon_agents.Settings:
    budget = BUDGETS["1m"]
    trial = {"policy": "mlp", "seed": SEED, "eval_every": budget, "eval_deals": DEALS}
    return dragon_agents.Settings(game, **progress_settings(game, budget) | trial | changes)


def tune(game: str) -> None:
    path = TUNING / f"{game}.json"
    trials = json.loads(path.read_bytes()) if path.exists() else []

    def wins(changes: dict[str, Any]) -> int:
        settings = settings_of(game, changes)
        for trial in trials:
            if settings_of(game, trial["changes"]) == settings:
                return trial["wins"]
        with tempfile.TemporaryDirectory() as folder:
            last = dragon_agents.train(settings, folder)["evaluations"][-1]
        trials.append({"changes": changes, "wins": last["wins"], "games": last["games"]})
        write_atomically(path, "[\n" + ",\n".join(map(json.dumps, trials)) + "\n]\n")
        print(f"{game}: {trials[-1]}", flush=True)
        return last["wins"]

    best = START
    for name, values in CHOICES.items():
        best = max([best, *(best | {name: value} for value in values)], key=wins)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=MAIN_GAMES)
    TUNING.mkdir(exist_ok=True)
    tune(parser.parse_args().game)

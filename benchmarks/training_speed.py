"""Single moves a second in training, updates included, beside OpenSpiel's steps. Needs the `bench` extra.

It uses one thread. Run it on a quiet machine.
"""

import statistics
import time
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback

from dragon_agents import Settings
from dragon_agents.ppo import make_model
from speed import openspiel_speed

ROUNDS, STEPS = 5, 20_480
RUNS: dict[str, dict[str, Any]] = {
    "the default settings": {},
    "the stock MLP": {"policy": "mlp"},
    "klondike3": {"game": "klondike3"},
}


class Counter(BaseCallback):
    moves = 0

    def _on_step(self) -> bool:
        self.moves += sum(info["steps"] for info in self.locals["infos"])
        return True


def measure(settings: Settings) -> tuple[float, float]:
    """The median speed, and the median of its ratios to OpenSpiel's, measured in turn."""
    model = make_model(settings, "cpu")
    model.learn(2 * STEPS)  # an untrained policy has other games, and the first steps compile
    ours, ratios = [], []
    for _ in range(ROUNDS):
        counter, start = Counter(), time.perf_counter()
        model.learn(STEPS, counter, reset_num_timesteps=False)
        ours.append(counter.moves / (time.perf_counter() - start))
        ratios.append(ours[-1] / openspiel_speed())
    return statistics.median(ours), statistics.median(ratios)


def main() -> None:
    torch.set_num_threads(1)
    print("| run | moves a second | x OpenSpiel's steps |\n|---|--:|--:|")
    for name, changes in RUNS.items():
        speed, ratio = measure(Settings(**changes))
        print(f"| {name} | {speed:,.0f} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()

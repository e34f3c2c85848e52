"""Environment steps a second in training, updates included, beside OpenSpiel's. Needs the `bench` extra.

Run it on a quiet machine, with OMP_NUM_THREADS unset.
"""

import statistics
import time
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback

from dragon_agents import Settings
from dragon_agents.ppo import make_model
from speed import openspiel_speed

ROUNDS, STEPS = 7, 40_960
NARROW: dict[str, Any] = {"shortcuts": True, "width": 16, "learning_rate": 0.006}
SHORT_OVERLAP: dict[str, Any] = {"overlap": True, "rollout_steps": 8}
DRAGON_RUNS: dict[str, dict[str, Any]] = {
    "the default settings": {},
    "overlap": {"overlap": True},
    "overlap, short rollouts": SHORT_OVERLAP,
    "narrow": NARROW,
    "narrow, overlap, short rollouts": NARROW | SHORT_OVERLAP,
}
RUNS: dict[str, dict[str, Any]] = DRAGON_RUNS | {
    "the stock MLP": {"policy": "mlp"},
    "klondike3": {"game": "klondike3"},
    "klondike3, shortcuts": {"game": "klondike3", "shortcuts": True},
}


class Counter(BaseCallback):
    steps = 0

    def _on_step(self) -> bool:
        self.steps += sum(info.get("steps", 1) for info in self.locals["infos"])
        return True


def measure(settings: Settings) -> tuple[float, float]:
    """The median speed, and the median of its ratios to OpenSpiel's, measured in turn."""
    model = make_model(settings, "cpu")
    model.learn(STEPS)  # an untrained policy has other games, and the first steps compile
    ours, ratios = [], []
    for _ in range(ROUNDS):
        counter, start = Counter(), time.perf_counter()
        model.learn(STEPS, counter, reset_num_timesteps=False)
        ours.append(counter.steps / (time.perf_counter() - start))
        ratios.append(ours[-1] / openspiel_speed())
    return statistics.median(ours), statistics.median(ratios)


def main() -> None:
    cores = torch.get_num_threads()
    print("| run | threads | steps a second | x OpenSpiel's steps |\n|---|--:|--:|--:|")
    for number, (name, changes) in enumerate(RUNS.items()):
        for threads in sorted({cores} if number else {1, cores}):
            torch.set_num_threads(threads)
            speed, ratio = measure(Settings(**changes))
            print(f"| {name} | {threads} | {speed:,.0f} | {ratio:.3f} |", flush=True)


if __name__ == "__main__":
    main()

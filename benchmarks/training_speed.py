"""Training steps a second with the default settings, beside OpenSpiel's steps. Needs the `bench` extra."""

import statistics
import time

import torch

from dragon_agents import Settings
from dragon_agents.training import make_model
from speed import openspiel_speed

ROUNDS, STEPS = 7, 40_960


def main() -> None:
    model = make_model(Settings(), "cpu")
    model.learn(STEPS)  # an untrained policy has other games, and the first steps compile
    ours, peers = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        model.learn(STEPS, reset_num_timesteps=False)
        ours.append(STEPS / (time.perf_counter() - start))
        peers.append(openspiel_speed())
    ratio = statistics.median(mine / peer for mine, peer in zip(ours, peers, strict=True))
    print(f"{statistics.median(ours):,.0f} steps a second on {torch.get_num_threads()} threads")
    print(f"{ratio:.3f} times OpenSpiel's steps with no learning")


if __name__ == "__main__":
    main()

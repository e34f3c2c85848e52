"""Training on your own reward, and judging by wins. Usage: python own_reward.py [single moves]"""

import sys
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnvWrapper

import dragon_env
from dragon_agents import CardPolicy

KEYWORDS = {"mask": "useful", "repeats": "mask", "observation": "compact", "autoplay": True}
GAMMA = 0.99


def potential(observations: np.ndarray) -> np.ndarray:
    """Empty piles are good, and face-down cards are bad."""
    return 0.05 * (observations[:, 104:111] == 0).sum(axis=1) - 0.02 * observations[:, 111:118].sum(axis=1)


class Shaped(VecEnvWrapper):
    """Adds the change in a potential. Unlike a bonus for a move, that cannot be farmed by undoing it."""

    def reset(self) -> Any:
        observations: Any = self.venv.reset()
        self.before = potential(observations)
        return observations

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        after = potential(np.asarray(observations))  # where a game has ended, this is the next one's
        rewards, self.before = rewards + GAMMA * after * ~dones - self.before, after
        return observations, rewards, dones, infos


budget = int(sys.argv[1]) if len(sys.argv) > 1 else 250_000
envs = Shaped(dragon_env.sb3.make_vec_env("DragonSolitaire-v0", 128, seed=0, reward="win", **KEYWORDS))
model = MaskablePPO(CardPolicy, envs, 2e-3, n_steps=16, batch_size=512, n_epochs=2, gamma=GAMMA)
# The callback counts the moves of autoplay too, and notes the budget on the model.
model.learn(budget, dragon_env.sb3.WinRateCallback(50_000, 200, budget=budget))
print(dragon_env.evaluate(model, "dragon", dragon_env.VALIDATION_DEALS[:1000]))

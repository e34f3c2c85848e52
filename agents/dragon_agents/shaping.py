"""A user's own rewards for MaskablePPO."""

from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv


class Shaping(BaseCallback):
    """Rewrites each step's rewards, before the model stores them.

    The policy may read any kind of observation, so `twin` plays the same games and shows `compact` ones.
    """

    def __init__(self, shaping: Callable[..., Any], twin: VecEnv) -> None:
        super().__init__()
        self.shaping, self.twin = shaping, twin

    def _on_training_start(self) -> None:
        self.now: Any = self.twin.reset()

    def _on_step(self) -> bool:
        before, rewards = self.now, self.locals["rewards"]
        self.now, _, dones, infos = self.twin.step(self.locals["actions"])
        ours, theirs = [envs.env_method("action_masks") for envs in (self.twin, self.training_env)]
        if not (np.array_equal(dones, self.locals["dones"]) and np.array_equal(ours, theirs)):
            raise ValueError("shaping cannot follow games that a callback changes: use a curriculum")
        after = self.now.copy()
        for row in np.flatnonzero(dones):
            after[row] = infos[row]["terminal_observation"]
        shaped = np.asarray(answer := self.shaping(before, after, rewards.copy()))
        if shaped.shape != rewards.shape or shaped.dtype.kind not in "biuf" or not np.isfinite(shaped).all():
            raise ValueError(
                f"shaping must give a finite number for each of the {len(rewards)} games, not {answer!r:.60}"
            )
        rewards[:] = shaped
        return True

"""MaskablePPO, with rollouts that spend nothing on a position with one move.

Such a step is played at once, and its reward goes to the choice before it. The update is the stock one.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.utils import obs_as_tensor
from torch import Tensor

from dragon_agents.network import Graph, join
from dragon_agents.policy import CardPolicy


def select(observations: Any, rows: Any) -> Any:
    """Some rows of an array, or of each in a dict."""
    if isinstance(observations, dict):
        return {key: array[rows] for key, array in observations.items()}
    return observations[rows]


def _concatenate(parts: list[Any]) -> Any:
    if isinstance(parts[0], Graph):
        return join(parts)
    if isinstance(parts[0], dict):
        return {key: torch.cat([part[key] for part in parts]) for key in parts[0]}
    return torch.cat(parts)


class Choices(NamedTuple):
    """What the policy did at one step, in the games where it had a choice."""

    observations: Any
    masks: Tensor
    actions: Tensor
    values: Tensor
    log_probs: Tensor


def advantages(
    values: np.ndarray, rewards: np.ndarray, dones: np.ndarray, gamma: float, gae_lambda: float
) -> np.ndarray:
    """Generalised advantages from choice to choice. `values` has one step more, and NaN where none was made.

    A choice after which the rollout holds neither another nor an ending has advantage 0.
    """
    found = np.zeros_like(rewards)
    next_value, next_advantage = values[-1], np.zeros_like(values[-1])
    for step in reversed(range(len(rewards))):
        next_value = rewards[step] + gamma * np.where(dones[step], 0, next_value)
        next_advantage = gamma * np.where(dones[step], 0, next_advantage)
        chose = ~np.isnan(values[step])
        found[step] = np.nan_to_num(next_value - values[step] + gae_lambda * next_advantage)
        next_value = np.where(chose, values[step], next_value)
        next_advantage = np.where(chose, found[step], next_advantage)
    return found


class _Rollout:
    """The part of a rollout buffer that the stock update reads."""

    def __init__(self, choices: list[Choices], gains: np.ndarray, steps: int) -> None:
        self._steps, self._choices = steps, choices
        self._masks, self._actions, self._values, self._log_probs = (
            torch.cat(column) for column in list(zip(*choices, strict=True))[1:]
        )
        self._advantages = torch.from_numpy(gains).to(self._values.device)
        self.values = self._values.cpu().numpy()
        self.returns = self.values + gains

    def _minibatches(self, count: int) -> Iterator[tuple[Any, np.ndarray]]:
        observations = [choices.observations for choices in self._choices]
        if isinstance(observations[0], Graph):  # whole steps, so that no graph is built twice
            ends = np.cumsum([len(choices.actions) for choices in self._choices])
            rows = np.split(np.arange(ends[-1]), ends[:-1])
            for steps in np.array_split(np.random.permutation(len(rows)), min(count, len(rows))):
                yield join([observations[step] for step in steps]), np.concatenate([rows[s] for s in steps])
        else:
            everything = _concatenate(observations)
            for some in np.array_split(np.random.permutation(len(self.values)), count):
                yield select(everything, some), some

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        # One choice alone has no spread to scale its advantage by.
        count = min(self._steps // batch_size, len(self.values) // 2)
        for observations, rows in self._minibatches(count):
            if len(rows) > 1:
                values, gains = self._values[rows], self._advantages[rows]
                yield MaskableRolloutBufferSamples(
                    observations,
                    self._actions[rows],
                    values,
                    self._log_probs[rows],
                    gains,
                    values + gains,
                    self._masks[rows],
                )


class ChoicePPO(MaskablePPO):
    """It needs a batch from `dragon_env.sb3.make_vec_env`."""

    rollout_buffer: Any

    @property
    def actor(self) -> Any:
        """The policy that plays the rollouts."""
        return self.policy

    def settle(self) -> None:
        """Return once `policy` has learned from every rollout."""

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "lr_schedule"]  # it reads the run, which holds open files

    @torch.no_grad()
    def _choose(self, observations: Any, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray, Choices | None]:
        """Every game's action and value, which is NaN where there was no choice."""
        actions, values = masks.argmax(1), np.full(len(masks), np.nan, np.float32)
        rows = np.flatnonzero(masks.view(np.uint8).sum(1, dtype=np.uint16) > 1)
        if not len(rows):
            return actions, values, None
        seen: Any = obs_as_tensor(select(observations, rows), self.device)
        offered = torch.from_numpy(masks[rows]).to(self.device)
        if isinstance(self.actor, CardPolicy) and self.batch_size and self.batch_size % self.n_envs == 0:
            seen = self.actor.graph(seen, offered)
        chosen, worth, log_probs = self.actor(seen, action_masks=offered)
        actions[rows], values[rows] = chosen.cpu().numpy(), worth.flatten().cpu().numpy()
        return actions, values, Choices(seen, offered, chosen, worth.flatten(), log_probs)

    @torch.no_grad()
    def _value_at_cut_off(self, info: dict[str, Any]) -> float:
        observation = self.actor.obs_to_tensor(info["terminal_observation"])[0]
        return float(self.actor(observation, True, info["action_mask"][None].astype(np.bool_))[1])

    def collect_rollouts(
        self, env: Any, callback: Any, rollout_buffer: Any, n_rollout_steps: int, use_masking: bool = True
    ) -> bool:
        self.actor.set_training_mode(False)
        callback.on_rollout_start()
        choices, steps = [], []
        for _ in range(n_rollout_steps):
            action_masks = env.env_method("action_masks")
            actions, values, made = self._choose(self._last_obs, action_masks)
            new_obs, rewards, dones, infos = env.step(actions)
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            ended = np.flatnonzero(dones)
            self._update_info_buffer([infos[row] for row in ended], dones[ended])
            for row in ended:
                if infos[row]["TimeLimit.truncated"]:
                    rewards[row] += self.gamma * self._value_at_cut_off(infos[row])
            choices += [made] if made else []
            steps.append((values, rewards, dones))
            self._last_obs = new_obs
        values, rewards, dones = map(np.stack, zip(*steps, strict=True))
        last_values = self._choose(self._last_obs, env.env_method("action_masks"))[1]
        gains = advantages(np.vstack([values, last_values]), rewards, dones, self.gamma, self.gae_lambda)
        gains = gains[~np.isnan(values)]
        self.rollout_buffer = _Rollout(choices, gains, values.size) if len(gains) > 1 else None
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        if self.rollout_buffer is not None:
            super().train()

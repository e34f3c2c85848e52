"""The compiled batch as a Stable-Baselines3 `VecEnv`."""

from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.rules import find_rules
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.rendering import METADATA, Renderer
from dragon_env.extras import needs_extra

with needs_extra("train"):
    from stable_baselines3.common.vec_env import VecEnv, VecMonitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

__all__ = ["make_vec_env"]


def make_vec_env(env_id: str, n_envs: int = 1, seed: int | None = None, **keywords: Any) -> VecEnv:
    """A monitored batch for Stable-Baselines3, by Gymnasium id or game name.

    It takes the environment's keywords, `threads` and `max_episode_steps`. Slot `i` gets `seed + i`.
    """
    rules = find_rules(env_id.removeprefix("dragon_env:"))
    keywords.setdefault("max_episode_steps", rules.step_limit)
    venv = SolitaireVecEnv(rules.name, n_envs, **keywords)
    if seed is not None:
        venv.seed(seed)
    return VecMonitor(venv)


def _infos(masks: np.ndarray, won: np.ndarray, illegal: np.ndarray) -> list[dict[str, Any]]:
    return [
        {"action_mask": mask, "is_success": success, "illegal": refused}
        for mask, success, refused in zip(masks, won.tolist(), illegal.tolist(), strict=True)
    ]


def _merge_options(options: list[dict[str, Any]]) -> dict[str, Any]:
    """Stable-Baselines3 keeps options for each environment; the batch takes one dict."""
    if all(option == options[0] for option in options):
        return options[0]
    for name in ("deal", "layout"):
        if all(option.keys() == {name} for option in options):
            return {f"{name}s": [option[name] for option in options]}
    raise ValueError("options that differ between environments must each be one deal, or each one layout")


class SolitaireVecEnv(VecEnv):
    """Step for step, this equals `DummyVecEnv` over the single environment."""

    batch_class = Batch

    def __init__(
        self,
        game: str,
        n_envs: int,
        max_episode_steps: int | None = None,
        threads: int = 1,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        self.render_mode = render_mode
        self._batch = self.batch_class(game, Keywords.parse(keywords), n_envs, max_episode_steps, threads)
        self._renderer = Renderer(self._batch, render_mode)
        self._actions: Any = None
        super().__init__(self._batch.size, self._batch.observation_space, gym.spaces.Discrete(N_ACTIONS))
        self.metadata = dict(METADATA)

    def reset(self) -> np.ndarray:
        seeds, options = self._seeds, self._options
        self._reset_seeds()
        self._reset_options()
        self._batch.reset(seeds, _merge_options(options))
        observations, masks = self._batch.observe()
        neither = np.zeros(self.num_envs, np.bool_)
        self.reset_infos = _infos(masks, neither, neither)
        self._renderer.refresh()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        step = self._batch.step(self._actions)
        infos = _infos(step.masks, step.won, step.illegal)
        for info, cut_off in zip(infos, (step.truncated & ~step.terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_off
        dones = step.terminated | step.truncated
        rows = np.flatnonzero(dones)
        for row in rows:
            infos[row]["terminal_observation"] = step.observations[row].copy()
            infos[row]["action_mask"] = step.masks[row].copy()
        self._batch.restart(rows, step)
        for row in rows:
            self.reset_infos[row] = {"action_mask": step.masks[row], "is_success": False, "illegal": False}
        self._renderer.refresh()
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        """The current masks as booleans, shape (n_envs, 417)."""
        return self._batch.masks()

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        rows = list(self._get_indices(indices))
        if method_name == "action_masks":
            return self.action_masks() if indices is None else self.action_masks()[rows]
        if method_name == "render":
            return [self._renderer.render(row) for row in rows]
        raise AttributeError(f"the batch has no method {method_name!r} for each environment")

    def get_images(self) -> list[np.ndarray | None]:
        return self.env_method("render") if self.render_mode == "rgb_array" else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the batch's keywords are fixed when it is made")

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self._renderer.close()
        self._batch.close()

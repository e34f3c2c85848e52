"""For Stable-Baselines3: the compiled batch as a `VecEnv`, and an evaluation callback."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.rules import find_rules
from dragon_env.envs.actions import count_refusal
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import USE_SINGLE_ENVS, Keywords
from dragon_env.envs.members import Member, set_attribute
from dragon_env.envs.outputs import Infos, info_of
from dragon_env.envs.rendering import METADATA, Renderer
from dragon_env.envs.specs import PlainSpec
from dragon_env.extras import needs_extra
from dragon_env.observe.kinds import one_of
from dragon_env.registry import SUITE_ID
from dragon_env.sb3.callback import WinRateCallback
from dragon_env.states import States

with needs_extra("train"):
    from stable_baselines3.common.vec_env import VecEnv, VecMonitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

__all__ = ["WinRateCallback", "make_vec_env"]


def make_vec_env(env_id: str, n_envs: int = 1, seed: int | None = None, **keywords: Any) -> VecEnv:
    """A monitored batch for Stable-Baselines3, by Gymnasium id or game name.

    It takes the environment's keywords, `threads` and `max_episode_steps`. Slot `i` gets `seed + i`,
    unless a model's own seed takes its place.
    """
    game = env_id.removeprefix("dragon_env:")
    if game != SUITE_ID:
        keywords.setdefault("max_episode_steps", find_rules(game).step_limit)
    venv = SolitaireVecEnv(game, n_envs, **keywords)
    if seed is not None:
        VecEnv.seed(venv, seed)
    monitored = VecMonitor(venv)
    monitored.reset_infos = venv.reset_infos  # its own would stay empty
    return monitored


def _one_for_each(infos: Infos) -> list[dict[str, Any]]:
    """A dict for each environment. Its arrays are views of the whole batch's."""
    usual = zip(infos["action_mask"], infos["is_success"].tolist(), infos["illegal"].tolist(), strict=True)
    each = [{"action_mask": mask, "is_success": won, "illegal": refused} for mask, won, refused in usual]
    for key in infos.keys() - each[0].keys():
        for info, value in zip(each, infos[key] if infos[key].ndim > 1 else infos[key].tolist(), strict=True):
            info[key] = value
    return each


def _merge_options(options: list[dict[str, Any]]) -> dict[str, Any]:
    """Stable-Baselines3 keeps options for each environment; the batch takes one dict."""
    if all(option == options[0] for option in options):
        return options[0]
    for name in ("deal", "layout"):
        if all(option.keys() == {name} for option in options):
            return {f"{name}s": [option[name] for option in options]}
    if all(
        option.keys() == {"states"} and isinstance(option["states"], States) and len(option["states"]) == 1
        for option in options
    ):
        return {"states": States.concatenate([option["states"] for option in options])}
    raise ValueError("options that differ between environments must each be one deal, layout or position")


class SolitaireVecEnv(PlainSpec, VecEnv):
    """Step for step, this equals `DummyVecEnv` over single environments with the seeds of its slots."""

    steps_made = 0
    """The single moves and refused actions of all its games."""
    _refusals = 0

    def __init__(
        self,
        game: str,
        n_envs: int,
        max_episode_steps: int | None = None,
        threads: int = 1,
        render_mode: str | None = None,
        *,
        starts: Any = None,
        games: Any = None,
        **keywords: Any,
    ) -> None:
        self.render_mode = render_mode
        self._batch = Batch(
            game,
            Keywords.parse(keywords),
            n_envs,
            max_episode_steps,
            threads,
            starts,
            games,
            keeps_lines=False,
        )
        self._renderer = Renderer(self._batch, render_mode)
        self._actions: Any = None
        super().__init__(self._batch.size, self._batch.observation_space, self._batch.action_space())
        self.metadata = dict(METADATA)
        spec = gym.spec(self._batch.env_id)
        given = {"render_mode": render_mode, "starts": starts, "games": games}
        keywords |= {name: value for name, value in given.items() if value is not None}
        self.spec = replace(spec, kwargs=spec.kwargs | keywords, max_episode_steps=max_episode_steps)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """A model calls this. Slot `i` gets `seed * 2**32 + i`, so that no two seeds share their deals."""
        first = whole_number(super().seed(seed)[0], "a seed", 0) << 32
        self._seeds = list(range(first, first + self.num_envs))
        return self._seeds

    def reset(self) -> Any:
        seeds, options = self._seeds, self._options
        self._reset_seeds()
        self._reset_options()
        self._batch.reset(seeds, _merge_options(options))
        observations, infos = self._batch.observe()
        self.reset_infos[:] = _one_for_each(infos)
        self._renderer.refresh()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        step = self._batch.step(self._actions)
        infos = _one_for_each(step.infos)
        self.steps_made += int(step.infos["steps"].sum()) if "steps" in step.infos else self.num_envs
        if step.infos["illegal"].any():
            self._refusals = count_refusal(self._refusals)
        for info, cut_off in zip(infos, (step.truncated & ~step.terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_off
        dones = step.terminated | step.truncated
        if len(rows := dones.nonzero()[0]):
            for row in rows.tolist():
                infos[row] |= info_of(step.infos, row)
                infos[row]["terminal_observation"] = one_of(step.observations, row)
            self._batch.restart(rows, step)
            for row in rows.tolist():
                self.reset_infos[row] = info_of(step.infos, row)
        self._renderer.refresh()
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        """The current masks as booleans, shape (n_envs, 417)."""
        return self._batch.masks()

    @property
    def made_with(self) -> dict[str, Any]:
        """Its games and keywords, as plain values."""
        return self._batch.made_with()

    def set_starts(self, pool: Any) -> None:
        """Let later games start from `pool`, which is what the keyword `starts` takes. None lifts it."""
        self._batch.set_starts(pool)

    def skip_unwinnable(self, nodes: int) -> None:
        """What `WinnableDeals` does to a batch."""
        self._batch.winnable_within = whole_number(nodes, "nodes", 1)

    def states(self) -> States:
        """The positions now, as `States`. They hold the unseen cards too."""
        return self._batch.states()

    def _members(self, indices: VecEnvIndices) -> list[Member]:
        return [Member(self._batch, self._renderer, row) for row in self._get_indices(indices)]

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            return self.action_masks()[slice(None) if indices is None else list(self._get_indices(indices))]
        if method_name == "set_starts":
            if set(self._get_indices(indices)) != set(range(self.num_envs)):
                raise ValueError(f"the games of a batch share one pool: for a pool each, {USE_SINGLE_ENVS}")
            self.set_starts(*args, **kwargs)
            return [None] * self.num_envs
        return [getattr(member, method_name)(*args, **kwargs) for member in self._members(indices)]

    def get_images(self) -> list[np.ndarray | None]:
        return self.env_method("render") if self.render_mode == "rgb_array" else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if (
            hasattr(self, attr_name)
            and not hasattr(Member, attr_name)
            and attr_name not in self._batch.attributes
        ):
            return [getattr(self, attr_name) for _ in self._get_indices(indices)]
        return [getattr(member, attr_name) for member in self._members(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        rows = list(self._get_indices(indices))
        set_attribute(self._batch, attr_name, rows, [value] * len(rows))

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self._renderer.close()
        self._batch.close()

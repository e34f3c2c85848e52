"""The compiled batch as a Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dragon_env.engine.cards import N_ACTIONS, whole_number
from dragon_env.envs.batch import Batch, Step
from dragon_env.envs.keywords import Keywords, check_choice
from dragon_env.envs.rendering import METADATA, Renderer


def _infos(masks: np.ndarray, won: np.ndarray, illegal: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    """Infos as Gymnasium batches them: beside each key, which environments gave it."""
    return {
        "action_mask": masks,
        "_action_mask": rows,
        "is_success": won,
        "_is_success": rows.copy(),
        "illegal": illegal,
        "_illegal": rows.copy(),
    }


def _batched_box(box: spaces.Box, size: int) -> spaces.Box:
    """`batch_space`, with bounds that are views: tiled bounds would outweigh the games many times."""
    batched = batch_space(box, 1)
    assert isinstance(batched, spaces.Box)
    batched._shape = (size, *box.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batched, bound, np.broadcast_to(getattr(box, bound), batched.shape))
    return batched


class SolitaireVectorEnv(VectorEnv):
    """Many games, stepped in compiled code. Step for step it equals `SyncVectorEnv` over `SolitaireEnv`."""

    def __init__(
        self,
        num_envs: int = 1,
        game: str = "dragon",
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, tuple(mode.value for mode in AutoresetMode))
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.render_mode = render_mode
        self._batch = Batch(game, Keywords.parse(keywords), num_envs, max_episode_steps, threads)
        self._renderer = Renderer(self._batch, render_mode)
        self.num_envs = self._batch.size
        self._everyone = np.ones(self.num_envs, np.bool_)
        self.single_observation_space = self._batch.observation_space
        self.single_action_space = spaces.Discrete(N_ACTIONS)
        self.observation_space = _batched_box(self._batch.observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Slot `i` gets `seed + i`. Options: `deal`, `layout`, `deals`, `layouts`, `reset_mask`."""
        seeds = seed
        if seed is not None and not isinstance(seed, list | tuple | range) and np.ndim(seed) == 0:
            first = whole_number(seed, "a seed", 0)
            seeds = range(first, first + self.num_envs)
        chosen = self._reset_mask(options)
        self._batch.reset(seeds, options, None if chosen.all() else np.flatnonzero(chosen))
        if seeds is not None and seeds[0] is not None:
            super().reset(seed=int(seeds[0]))
        observations, masks = self._batch.observe()
        masks[~chosen] = 0
        self._renderer.refresh()
        return observations, _infos(masks, np.zeros_like(chosen), np.zeros_like(chosen), chosen)

    def _reset_mask(self, options: Any) -> np.ndarray:
        if not isinstance(options, dict) or "reset_mask" not in options:
            return self._everyone.copy()
        chosen = np.array(options["reset_mask"])
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_ or not chosen.any():
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, of which at least one is true")
        return chosen

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self.autoreset_mode is AutoresetMode.DISABLED and (ended := self._batch.slots["ended"]).any():
            raise RuntimeError(
                f"environment {ended.argmax()} has ended and autoreset is disabled: "
                'call reset(options={"reset_mask": ...}) first'
            )
        step = self._batch.step(actions)
        infos = _infos(step.masks, step.won, step.illegal, self._everyone.copy())
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            infos |= self._restart_ended(step)
        self._renderer.refresh()
        return step.observations, step.rewards, step.terminated, step.truncated, infos

    def _restart_ended(self, step: Step) -> dict[str, Any]:
        """Start anew where an episode has ended, and return the infos that keep its last step."""
        ended = step.terminated | step.truncated
        rows = np.flatnonzero(ended)
        if not len(rows):
            return {}
        final_observations = np.full(self.num_envs, None, object)
        for row in rows:
            final_observations[row] = step.observations[row].copy()
        final_masks = np.zeros(step.masks.shape, np.int8)
        final_masks[rows] = step.masks[rows]
        final_infos = _infos(final_masks, step.won & ended, step.illegal & ended, ended.copy())
        self._batch.restart(rows, step)
        step.won[rows] = step.illegal[rows] = False
        return {
            "final_obs": final_observations,
            "_final_obs": ended,
            "final_info": final_infos,
            "_final_info": ended.copy(),
        }

    def action_masks(self) -> np.ndarray:
        """The current masks as booleans, shape (num_envs, 417)."""
        return self._batch.masks()

    def render(self) -> Any:
        self._renderer.refresh()
        if self.render_mode in (None, "human"):
            return None
        return tuple(self._renderer.render(row) for row in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_renderer"):  # Gymnasium also closes an environment whose keywords were refused
            self._renderer.close()
            self._batch.close()

"""Wrappers for curricula, and for trainers that want the mask in the observation."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper

from dragon_env.engine.arguments import check_choice, whole_number
from dragon_env.engine.cards import N_ACTIONS
from dragon_env.envs.keywords import start_option
from dragon_env.envs.single import SolitaireEnv
from dragon_env.envs.starts import MOST_SKIPPED, SINGLE_OPTIONS, none_winnable
from dragon_env.search.solver import solve

__all__ = ["WinnableDeals", "mask_in_observation"]

_NODES = 20_000


class WinnableDeals(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Skips each training deal that the solver does not win within `nodes`, so hard wins are skipped too.

    A batch, of Gymnasium's or of Stable-Baselines3's, skips them by itself from now on, and is handed back.
    """

    def __new__(cls, env: Any = None, nodes: int = _NODES) -> Any:
        if hasattr(getattr(env, "unwrapped", None), "skip_unwinnable"):
            env.unwrapped.skip_unwinnable(nodes)
            return env
        return super().__new__(cls)

    def __init__(self, env: gym.Env[Any, Any], nodes: int = _NODES) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, nodes=nodes)
        super().__init__(env)
        if not isinstance(env.unwrapped, SolitaireEnv):
            raise ValueError(
                "WinnableDeals wraps a single solitaire environment, or one of our compiled batches"
            )
        self._solitaire = env.unwrapped
        self.nodes = whole_number(nodes, "nodes", 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """A start that `options` or an evaluation names is never skipped."""
        is_named = start_option(options, SINGLE_OPTIONS) or self.has_wrapper_attr("start_is_fixed")
        for _ in range(MOST_SKIPPED):
            outputs = self.env.reset(seed=seed, options=options)
            if is_named or solve(self._solitaire.game(), self.nodes).winnable:
                return outputs
            seed = None
        raise none_winnable(self.nodes)


class _Packing(NamedTuple):
    """A library's keys and types. With no `observation_type`, observations stay as they are."""

    observation_key: str
    mask_key: str
    observation_type: Any
    mask_type: Any

    def suited_to(self, observations: Any) -> "_Packing":
        """Only a `Box` can hold its values in another type."""
        return self if isinstance(observations, spaces.Box) else self._replace(observation_type=None)

    def space(self, observations: Any) -> spaces.Dict:
        if self.observation_type is not None:
            observations = spaces.Box(observations.low, observations.high, dtype=self.observation_type)
        masks = spaces.Box(0, 1, (N_ACTIONS,), self.mask_type)
        return spaces.Dict({self.observation_key: observations, self.mask_key: masks})

    def pack(self, observation: Any, mask: np.ndarray) -> dict[str, Any]:
        if self.observation_type is not None:
            observation = np.asarray(observation, self.observation_type)
        return {self.observation_key: observation, self.mask_key: mask.astype(self.mask_type)}


_PACKINGS = {
    "rllib": _Packing("observations", "action_mask", np.float32, np.float32),
    "tianshou": _Packing("obs", "mask", None, np.bool_),
    "torchrl": _Packing("observation", "action_mask", np.float32, np.bool_),
}


class _MaskInObservation(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env[Any, Any], library: str) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, library=library)
        super().__init__(env)
        self._packing = _PACKINGS[library].suited_to(env.observation_space)
        self.observation_space = self._packing.space(env.observation_space)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._packing.pack(observation, info["action_mask"]), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return (self._packing.pack(observation, info["action_mask"]), reward, terminated, truncated, info)


class _MasksInObservations(VectorWrapper):
    def __init__(self, env: VectorEnv, library: str) -> None:
        super().__init__(env)
        self._packing = _PACKINGS[library].suited_to(env.single_observation_space)
        self._masks: Any = None
        self.autoreset_mode = env.metadata["autoreset_mode"]
        self.single_observation_space = self._packing.space(env.single_observation_space)
        self.observation_space = gym.vector.utils.batch_space(self.single_observation_space, env.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observations, infos = self.env.reset(seed=seed, options=options)
        # After a partial reset, the infos hold only the masks of the games that were reset.
        kept = ~infos["_action_mask"][:, None]
        self._masks = (
            np.where(kept, self._masks, infos["action_mask"]) if kept.any() else infos["action_mask"]
        )
        return self._packing.pack(observations, self._masks), infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        for row in np.flatnonzero(infos.get("_final_obs", ())):
            infos["final_obs"][row] = self._packing.pack(
                infos["final_obs"][row], infos["final_info"]["action_mask"][row]
            )
        self._masks = infos["action_mask"]
        return (self._packing.pack(observations, self._masks), rewards, terminated, truncated, infos)


def mask_in_observation(env: Any, library: str) -> Any:
    """Put a single or vector environment's mask into a `Dict` observation.

    `library` is "rllib", "tianshou" or "torchrl", and sets the keys and types.
    """
    check_choice("library", library, tuple(_PACKINGS))
    return (_MasksInObservations if isinstance(env, VectorEnv) else _MaskInObservation)(env, library)

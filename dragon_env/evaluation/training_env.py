"""What stood between a live Stable-Baselines3 model and the game, so that an evaluation can repeat it."""

import copy
import io
import itertools
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np

from dragon_env.evaluation.model_record import Surroundings
from dragon_env.evaluation.vec_wrappers import changes_only_rewards
from dragon_env.evaluation.wrapped import Wrap, has_own_masks, layers
from dragon_env.observe.kinds import shapes_of

# Wrappers that change nothing of what an agent sees or does. They go by name, as that is all that another
# process tells of them.
_ONLOOKERS = {"Monitor", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "WinnableDeals"}
_ONLOOKERS |= {"HumanRendering", "RecordEpisodeStatistics", "RecordVideo", "RenderCollection"}
_ONLOOKERS |= {"PatchedTimeLimit"}  # RL Zoo's
GIVE_WRAP = "give wrap=, a function that wraps a single environment as in training"


def _is_onlooker(layer: Any) -> bool:
    ours = type(layer).__module__.startswith(("gymnasium.", "stable_baselines3.", "dragon_env.", "rl_zoo3."))
    return ours and type(layer).__name__ in _ONLOOKERS


def each(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply a function to arrays, or to dicts of them key by key."""
    if isinstance(first, dict):
        return {key: function(first[key], *(other[key] for other in others)) for key in first}
    return function(first, *others)


class FrameStack:
    """`VecFrameStack`, for a batch that games leave: each game's last observations, oldest first."""

    def __init__(self, count: int, axes: Any) -> None:
        self.count, self.axes = count, axes
        self.frames: list[Any] = []

    def keep(self, rows: np.ndarray) -> None:
        self.frames = [each(lambda array: array[rows], frame) for frame in self.frames]

    def __call__(self, observations: Any) -> Any:
        self.frames = [*(self.frames or [each(np.zeros_like, observations)] * self.count)[1:], observations]
        return each(lambda axis, *arrays: np.concatenate(arrays, axis), self.axes, *self.frames)


class _Normalise:
    """`VecNormalize`, with its statistics frozen. Of a dict, it scales the keys that it has them for."""

    def __init__(self, mean: Any, deviation: Any, clip: float) -> None:
        self.mean, self.deviation, self.clip = each(np.array, mean), each(np.array, deviation), clip

    def _scaled(self, mean: np.ndarray, deviation: np.ndarray, array: np.ndarray) -> np.ndarray:
        return ((array - mean) / deviation).clip(-self.clip, self.clip).astype(np.float32)

    def __call__(self, observations: Any) -> Any:
        scaled = each(self._scaled, self.mean, self.deviation, observations)
        return observations | scaled if isinstance(scaled, dict) else scaled


def make_filter(values: dict[str, Any]) -> Callable[[Any], Any]:
    """From an entry of `Surroundings.filters`."""
    return (_Normalise if "mean" in values else FrameStack)(**values)


def _filter_values(wrapper: Any) -> dict[str, Any]:
    if hasattr(type(wrapper), "normalize_obs"):
        return {
            "mean": each(lambda one: one.mean.tolist(), wrapper.obs_rms),
            "deviation": each(lambda one: np.sqrt(one.var + wrapper.epsilon).tolist(), wrapper.obs_rms),
            "clip": float(wrapper.clip_obs),
        }
    stack = wrapper.stacked_obs
    parts = getattr(stack, "sub_stacked_observations", None)
    return {"count": int(stack.n_stack), "axes": each(lambda part: part.stack_dimension, parts or stack)}


def plain_shapes(space: Any) -> Any:
    return each(lambda shape: list(shape or ()), shapes_of(space))


class _CopiedWrappers:
    """A `wrap` that puts copies of some wrappers, in their present state, around another environment."""

    def __init__(self, outermost: Any, innermost: Any) -> None:
        beneath = {id(layer): False for layer in layers(innermost.env)} | {id(innermost.unwrapped): True}
        stream = io.BytesIO()
        # A pickle, as a deep copy would leave a closure pointing at the environment of the training.
        pickler = type(
            "Pickler", (cloudpickle.Pickler,), {"persistent_id": lambda _, one: beneath.get(id(one))}
        )
        pickler(stream).dump(outermost)
        self._packed = stream.getvalue()

    def __call__(self, env: Any) -> Any:
        found = {"persistent_load": lambda _, unwrapped: env.unwrapped if unwrapped else env}
        return type("Unpickler", (pickle.Unpickler,), found)(io.BytesIO(self._packed)).load()


class _WithStatistics:
    """A user's `wrap`, whose `NormalizeObservation` takes the statistics of the training if it has none."""

    def __init__(self, wrap: Wrap, statistics: Any) -> None:
        self._wrap, self._statistics = wrap, copy.deepcopy(statistics)

    def __call__(self, env: Any) -> Any:
        env = self._wrap(env)
        for layer in layers(env):
            if isinstance(layer, gym.wrappers.NormalizeObservation) and layer.obs_rms.count < 1:
                layer.obs_rms = self._statistics
                break
        return env


class TrainingEnv:
    """The `VecEnv` of a model, taken apart."""

    def __init__(self, env: Any) -> None:
        from stable_baselines3.common import vec_env

        onlookers = vec_env.VecMonitor, vec_env.VecVideoRecorder, vec_env.VecCheckNan, vec_env.VecNormalize
        self._filters: list[Any] = []
        self.observation_space = env.observation_space
        """Of the observations that reach the filters."""
        self._unknown: list[Any] = []
        self.lacks_statistics = False
        """Whether a `VecNormalize` has yet to see its first observation."""
        while isinstance(env, vec_env.VecEnvWrapper):
            if type(env) is vec_env.VecFrameStack or (type(env) is vec_env.VecNormalize and env.norm_obs):
                self._filters.insert(0, env)
                self.observation_space = env.venv.observation_space
                kept = vars(env).get("obs_rms", {})
                counts = [one.count for one in (kept.values() if isinstance(kept, dict) else [kept])]
                self.lacks_statistics |= min(counts, default=1) < 1
            elif type(env) not in onlookers:
                self._unknown.append(env)
            env = env.venv
        self._inner, self._singles = env, getattr(env, "envs", [])
        self._elsewhere = isinstance(env, vec_env.SubprocVecEnv)

    def filters(self) -> list[dict[str, Any]]:
        return list(map(_filter_values, self._filters))

    def ask(self, name: str) -> list[Any]:
        """An attribute of the batch, or of each single environment. Empty if that cannot be had."""
        inner = self._inner
        if hasattr(type(inner), name):
            return [getattr(inner, name)]
        return [] if getattr(inner, "closed", False) or not inner.has_attr(name) else inner.get_attr(name)

    def surroundings(self) -> Surroundings:
        """As they are now."""
        notes = self.ask("made_with") or [getattr(self._inner.action_space, "made_with", {})]
        names = [type(one).__name__ for one in (*self._unknown, *itertools.chain(*self._chains()))]
        found = Surroundings.noted(notes)
        found.wrappers = list(dict.fromkeys(names + self._names_elsewhere()))
        found.own_masks = any(map(has_own_masks, self._singles))
        found.filters, found.shapes = self.filters(), plain_shapes(self.observation_space)
        return found

    def _chains(self) -> list[list[Any]]:
        return [[layer for layer in layers(env) if not _is_onlooker(layer)] for env in self._singles]

    def _names_elsewhere(self) -> list[str]:
        if not self._elsewhere or self._inner.closed:
            return []
        texts = self._inner.env_method("__str__")  # such as <Monitor<TimeLimit<SolitaireEnv<Dragon...>>>>
        names = [name for text in texts for name in text.partition("<SolitaireEnv")[0].split("<")[1:]]
        return [name for name in names if name not in _ONLOOKERS]

    def completed(self, wrap: Wrap) -> Wrap:
        """A user's `wrap`, with what only the training knows."""
        inner = self._inner
        if getattr(inner, "closed", False) or not any(
            inner.env_is_wrapped(gym.wrappers.NormalizeObservation)
        ):
            return wrap
        return _WithStatistics(wrap, inner.get_attr("obs_rms", 0)[0])

    def own_wrap(self) -> Wrap | None:
        """The wrappers of its single environments, or None if none matters. All others are refused."""
        for wrapper in self._unknown:
            if not changes_only_rewards(wrapper, self._inner):
                name = type(wrapper).__name__
                raise ValueError(
                    f"this model was trained through {name}, which cannot be repeated: {GIVE_WRAP}"
                )
        if self._elsewhere and self._inner.closed:
            raise ValueError(
                f"this model's environments are closed, so their wrappers are unknown: {GIVE_WRAP}"
            )
        for name in self._names_elsewhere():
            raise ValueError(f"this model was trained through {name}, in another process: {GIVE_WRAP}")
        chains = self._chains()
        if len({tuple(map(type, chain)) for chain in chains}) > 1:
            raise ValueError(f"this model's environments are not all wrapped alike: {GIVE_WRAP}")
        if not any(chains):
            return None
        try:
            return _CopiedWrappers(chains[0][0], chains[0][-1])
        except Exception as error:  # an object's own pickling may raise anything
            raise ValueError(f"this model's wrappers cannot be copied ({error}): {GIVE_WRAP}") from error

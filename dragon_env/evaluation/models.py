"""Stable-Baselines3 models as agents, shown what they were shown in training."""

import copy
import functools
import inspect
import operator
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np

from dragon_env.engine.position import COMPACT_SIZE
from dragon_env.extras import needs_extra
from dragon_env.observe.planes import PLANES_SIZE

Filter = Callable[[Any], Any]
_SIZES = {"compact": COMPACT_SIZE, "planes": PLANES_SIZE}
_LOST_STATISTICS = (
    "this model was trained under VecNormalize, whose statistics it does not hold: "
    "load it with env=VecNormalize.load(...), and evaluate that"
)


def _each(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply a function to arrays, or to dicts of them key by key."""
    if isinstance(first, dict):
        return {key: function(first[key], *(other[key] for other in others)) for key in first}
    return function(first, *others)


class _FrameStack:
    """Each game's last observations, oldest first. Before its first lies `padding`, or that one again."""

    def __init__(self, count: int, join: Callable[[Any], Any], padding: Any) -> None:
        self.count, self.join, self.padding = count, join, padding
        self.frames: list[Any] = []

    def keep(self, rows: np.ndarray) -> None:
        self.frames = [_each(lambda array: array[rows], frame) for frame in self.frames]

    def __call__(self, observations: Any) -> Any:
        if not self.frames:
            before = observations
            if self.padding is not None:
                before = _each(np.full_like, observations, self.padding)
            self.frames = [before] * self.count
        self.frames = [*self.frames[1:], observations]
        return _each(lambda *arrays: self.join(arrays), *self.frames)


def _side_by_side(count: int, space: Any = None) -> _FrameStack:
    """As `VecFrameStack` does it."""
    zero = dict.fromkeys(space, 0) if isinstance(space, gym.spaces.Dict) else 0
    return _FrameStack(count, functools.partial(np.concatenate, axis=-1), zero)


def _on_a_new_axis(count: int, padding: Any = None) -> _FrameStack:
    """As Gymnasium's `FrameStackObservation` does it."""
    return _FrameStack(count, functools.partial(np.stack, axis=1), padding)


def _row_by_row(transform: Filter, observations: Any) -> Any:
    count = len(next(iter(observations.values())) if isinstance(observations, dict) else observations)
    rows = [transform(_each(lambda array: array[row], observations)) for row in range(count)]  # noqa: B023
    return _each(lambda *arrays: np.stack(arrays), *rows)


def _cannot_follow(wrapper: str) -> ValueError:
    return ValueError(
        f"this model was trained through {wrapper}, which an evaluation cannot repeat: "
        "write an agent that does the same and calls the model"
    )


def _changes_observations(wrapper: Any) -> bool:
    """Whether a copy of a `VecEnvWrapper` of unknown kind passes on anything but what it is given."""
    space = copy.deepcopy(wrapper.venv.observation_space)
    space.seed(0)
    given = _each(lambda *rows: np.stack(rows), *(space.sample() for _ in range(wrapper.num_envs)))
    inner = SimpleNamespace(reset=lambda: copy.deepcopy(given))
    twin = object.__new__(type(wrapper))
    not_copied = {id(wrapper.venv): inner, id(wrapper.class_attributes): wrapper.class_attributes}
    try:
        vars(twin).update(copy.deepcopy(vars(wrapper), not_copied))
        np.testing.assert_equal(twin.reset(), given)
    except Exception:  # one that cannot be tried is not trusted either
        return True
    return False


def _filters(env: Any) -> Iterator[Filter]:
    """What a training environment's wrappers do to observations, from the outermost in."""
    from stable_baselines3.common import vec_env

    onlookers = vec_env.VecMonitor, vec_env.VecVideoRecorder, vec_env.VecCheckNan
    while isinstance(env, vec_env.VecEnvWrapper):
        if isinstance(env, vec_env.VecNormalize):
            yield copy.deepcopy(env).normalize_obs  # a copy has the statistics, and no environment
        elif isinstance(env, vec_env.VecFrameStack):
            yield _side_by_side(env.stacked_obs.n_stack, env.observation_space)
        elif not isinstance(env, onlookers) and _changes_observations(env):
            raise _cannot_follow(type(env).__name__)
        env = env.venv
    changing = gym.ObservationWrapper, gym.ActionWrapper
    if isinstance(env, vec_env.SubprocVecEnv) and not env.closed:
        for kind in filter(lambda kind: any(env.env_is_wrapped(kind)), changing):
            raise _cannot_follow(f"a Gymnasium {kind.__name__} in another process")
    env = env.envs[0] if isinstance(env, vec_env.DummyVecEnv) else None
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.FrameStackObservation):
            yield _on_a_new_axis(env.stack_size, None if env.padding_type == "reset" else env.padding_value)
        elif isinstance(env, gym.wrappers.TransformObservation):
            yield functools.partial(_row_by_row, env.func)
        elif isinstance(env, changing):
            raise _cannot_follow(type(env).__name__)
        env = env.env


def _was_normalised(facts: dict[str, Any]) -> bool:
    """Whether a model with these attributes saw normalised observations."""
    raw, seen = (
        facts.get("_last_original_obs"),
        facts.get("_last_obs"),
    )  # `raw` is kept only under VecNormalize
    dtype = operator.attrgetter("dtype")
    return raw is not None and (seen is None or _each(dtype, raw) != _each(dtype, seen))


def _shapes(value: Any) -> Any:
    return (
        {key: value[key].shape for key in value} if isinstance(value, dict | gym.spaces.Dict) else value.shape
    )


class Predictor:
    """A model or policy that plays deterministically, with a memory for each game if it has one."""

    def __init__(self, model: Any) -> None:
        policy = getattr(model, "policy", model)
        env = model.get_env() if hasattr(model, "get_env") else None
        self._space: Any = getattr(model, "observation_space", None)
        made_with = getattr(getattr(env or model, "action_space", None), "made_with", {})
        self.game = getattr(model, "game", None) or getattr(policy, "game", None) or made_with.get("game")
        self.rules = getattr(model, "rules", None) or getattr(policy, "rules", None)
        self.keywords = {
            "observation": self._likely_observation(),
            **made_with.get("keywords", {}),
            **getattr(policy, "keywords", {}),
            **getattr(model, "keywords", {}),
        }
        self._filters = [] if env is None else list(_filters(env))[::-1]
        if _was_normalised(getattr(model, "__dict__", {})) and model.get_vec_normalize_env() is None:
            raise ValueError(_LOST_STATISTICS)
        if not self._filters:
            self._filters = self._likely_stack()
        # A whole model holds its environment and its log files, and could not go to a worker.
        is_stock = model.predict.__module__.startswith(("stable_baselines3.", "sb3_contrib."))
        self._model = policy if is_stock else model
        self._takes = set(inspect.signature(model.predict).parameters)
        self.start(np.zeros(0))

    def _likely_observation(self) -> str:
        if isinstance(self._space, gym.spaces.Dict):
            return "cards"
        shape = getattr(self._space, "shape", None) or (PLANES_SIZE,)
        return "compact" if shape[-1] % COMPACT_SIZE == 0 else "planes"

    def _likely_stack(self) -> list[Filter]:
        """Without its environment, a model shows its frame stack by its shape."""
        shape = list(getattr(self._space, "shape", None) or ())
        size = _SIZES.get(self.keywords["observation"])
        if size and len(shape) == 1 and shape[0] > size and shape[0] % size == 0:
            return [_side_by_side(shape[0] // size)]
        return [_on_a_new_axis(shape[0])] if shape[1:] == [size] else []

    def _stacks(self) -> list[_FrameStack]:
        return [one for one in self._filters if isinstance(one, _FrameStack)]

    def start(self, seeds: np.ndarray) -> None:
        self._games = np.arange(len(seeds))
        self._memory: Any = None
        for stack in self._stacks():
            stack.frames = []

    def __call__(self, observations: Any, masks: np.ndarray, games: np.ndarray) -> np.ndarray:
        rows, self._games = np.searchsorted(self._games, games), games
        for stack in self._stacks():
            stack.keep(rows)
        for change in self._filters:
            observations = change(observations)
        given = _shapes(_each(lambda array: np.asarray(array)[0], observations))
        if self._space is not None and given != _shapes(self._space):
            raise ValueError(
                f"this model reads observations of shape {_shapes(self._space)}, not {given}: "
                "give the keywords that it was trained with, or write an agent that calls it"
            )
        extra: dict[str, Any] = {"action_masks": masks} if "action_masks" in self._takes else {}
        if self._memory is not None:
            extra["state"] = tuple(part[:, rows] for part in self._memory)
        answer = self._model.predict(observations, deterministic=True, **extra)
        self._memory = answer[1] if "state" in self._takes else None
        return answer[0]


def load_zip(path: Path) -> Any:
    """The policy in a file that a model's `save` wrote."""
    with needs_extra("train"):
        from stable_baselines3.common.save_util import load_from_zip_file
    print(f"Loading {path}: it holds pickles, which can run code. Load only what you trust.", file=sys.stderr)
    unused = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"))  # these break between Pythons
    try:
        facts, weights, _ = load_from_zip_file(path, custom_objects=unused, device="cpu")
        assert facts is not None
        spaces = facts["observation_space"], facts["action_space"]
        policy = facts["policy_class"](*spaces, lambda _: 0.0, **facts["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # a pickle may raise anything
        raise ValueError(f"{path} is no Stable-Baselines3 model that loads here: {error!r:.200}") from error
    if _was_normalised(facts):
        raise ValueError(f"{path}: {_LOST_STATISTICS}")
    policy.keywords = {**getattr(policy, "keywords", {}), **facts.get("keywords", {})}
    return policy

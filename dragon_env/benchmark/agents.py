"""Agents by name, and whatever else users hand in as one."""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import numpy as np

from dragon_env.engine.observe import COMPACT_SIZE
from dragon_env.engine.rules import find_rules
from dragon_env.envs.keywords import Keywords
from dragon_env.search.baselines import Heuristic, RandomAgent
from dragon_env.search.planner import Planner

NAMED_AGENTS = "dragon_env.agents"
"""The entry-point group of functions from a game's name to an agent."""
_AGENT_FILES = "dragon_env.agent_files"
_BUILT_IN: dict[str, Callable[[str], Any]] = {
    "random": RandomAgent,
    "heuristic": Heuristic,
    "planner": Planner,
}
_KEYWORDS = {"mask": "useful", "repeats": "mask"}


def named_agents() -> dict[str, Callable[[str], Any]]:
    """What makes each agent that has a name. None is imported before it is asked for."""

    def make(entry: Any, game: str) -> Any:
        return entry.load()(game)

    found = {entry.name: functools.partial(make, entry) for entry in entry_points(group=NAMED_AGENTS)}
    return _BUILT_IN | {name: maker for name, maker in found.items() if name not in _BUILT_IN}


def _import(spec: str) -> Any:
    module_name, _, path = spec.partition(":")
    if "" not in sys.path:  # a console script does not look in the current folder by itself
        sys.path.append("")
    try:
        module = importlib.import_module(module_name.removesuffix(".py"))
    except (ImportError, TypeError, ValueError) as error:
        raise ValueError(f"cannot import agent {spec!r}: {error}") from None
    try:
        return functools.reduce(getattr, path.split("."), module)
    except AttributeError as error:
        raise ValueError(f"cannot find agent {spec!r}: {error}") from None


def load_agent(name: str, game: str) -> Any:
    """An agent by its name, by the path of a training run or weights file, or as `module:attribute`."""
    named, game = named_agents(), find_rules(game).name
    if name.lower() in named:
        return named[name.lower()](game)
    if name and Path(name).exists():
        return entry_points(group=_AGENT_FILES)["weights"].load()(Path(name))
    if ":" in name:
        return _import(name)
    raise ValueError(
        f"unknown agent {name!r:.80}: give one of {', '.join(named)}, "
        "a training run's path, or module:attribute"
    )


class _Predictor:
    """A Stable-Baselines3 model or policy, playing deterministically."""

    def __init__(self, model: Any) -> None:
        self.model = model
        is_compact = getattr(getattr(model, "observation_space", None), "shape", None) == (COMPACT_SIZE,)
        self.keywords = {
            "observation": "compact" if is_compact else "planes",
            **getattr(model, "keywords", {}),
        }
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        masking = {"action_masks": masks} if self._takes_masks else {}
        return self.model.predict(observations, deterministic=True, **masking)[0]


def prepare(agent: Any, game: str, overrides: Mapping[str, Any] | None = None) -> tuple[Any, Keywords]:
    """An agent that is ready to be called, and the keywords that it plays under."""
    if isinstance(agent, str | Path):
        agent = load_agent(str(agent), game)
    if inspect.isclass(agent):
        agent = agent()
    if hasattr(agent, "predict"):
        agent = _Predictor(agent)
    if not callable(agent):
        raise ValueError(f"an agent maps observations and masks to actions; {type(agent).__name__} does not")
    if isinstance(own_game := getattr(agent, "game", None), str) and find_rules(own_game).name != game:
        raise ValueError(f"this agent plays {own_game}, not {game}")
    own = getattr(agent, "keywords", {})
    if isinstance(agent, functools.partial):  # whose `keywords` are its function's arguments
        own = {}
    return agent, Keywords.parse({**_KEYWORDS, **own, **(overrides or {})})


def agent_name(agent: Any) -> str:
    """What a report calls an agent."""
    return str(agent) if isinstance(agent, str | Path) else getattr(agent, "__name__", type(agent).__name__)

"""Agents by name, and whatever else users hand in as one."""

import copy
import functools
import inspect
import sys
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.metadata import entry_points
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from dragon_env.engine.rules import Rules, find_rules
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.models import Predictor, load_zip
from dragon_env.evaluation.wrapped import Wrap
from dragon_env.files import find_own
from dragon_env.judge.players import BestPlayer, JudgePlayer
from dragon_env.players.planner import Planner
from dragon_env.players.player import LEAST_EFFORT, MOST_EFFORT, Searcher
from dragon_env.players.simple import FirstAgent, Heuristic, RandomAgent
from dragon_env.runs.folder import RunFolder

NAMED_AGENTS = "dragon_env.agents"
"""The entry-point group of functions from a game's name to an agent."""
_AGENT_FILES = "dragon_env.agent_files"
_BUILT_IN: dict[str, Callable[[str], Any]] = {
    "random": RandomAgent,
    "first": FirstAgent,
    "heuristic": Heuristic,
    "planner": Planner,
    "judge": JudgePlayer,
    "best": BestPlayer,
}
_KEYWORDS = {"mask": "useful", "repeats": "mask"}


@functools.cache  # reading every package's metadata takes longer than a short evaluation
def _entry_points(group: str) -> Any:
    return entry_points(group=group)


def named_agents() -> dict[str, Callable[[str], Any]]:
    """What makes each agent that has a name. None is imported before it is asked for."""

    def make(entry: Any, game: str) -> Any:
        return entry.load()(game)

    found = {entry.name: functools.partial(make, entry) for entry in _entry_points(NAMED_AGENTS)}
    return _BUILT_IN | {name: maker for name, maker in found.items() if name not in _BUILT_IN}


def _load_file(path: Path) -> Any:
    if not path.exists() and path.with_name(f"{path.name}.zip").exists():  # as a model's `save` names it
        path = path.with_name(f"{path.name}.zip")
    if not RunFolder(path).weights.exists() and (path / "best_model.zip").exists():  # a callback's folder
        path = path / "best_model.zip"
    if not path.exists():
        raise ValueError(f"there is no agent at {path}: no such file or folder")
    if path.suffix == ".zip" or zipfile.is_zipfile(path):
        return load_zip(path)
    return _entry_points(_AGENT_FILES)["weights"].load()(path)


def _load_unnamed(name: str) -> Any:
    if name and Path(name).exists():
        return _load_file(Path(name))
    if ":" in name and not Path(name).drive:
        return find_own(name)
    raise ValueError(
        f"unknown agent {name!r:.80}: give one of {', '.join(named_agents())}, "
        "the path of a training run or a model, or module:attribute"
    )


def _load(name: str | Path, game: str) -> Any:
    named = named_agents()
    if isinstance(name, Path):
        return _load_file(name)
    if name.lower() not in named:
        return _load_unnamed(name)
    if Path(name).exists():
        print(f"{name} is the named agent. For the path of that name, give ./{name}", file=sys.stderr)
    return named[name.lower()](game)


def _with_effort(agent: Any, effort: float) -> Any:
    if not isinstance(effort, Real) or isinstance(effort, bool) or not LEAST_EFFORT <= effort <= MOST_EFFORT:
        raise ValueError(f"effort must be a number from {LEAST_EFFORT} to {MOST_EFFORT}, not {effort!r:.40}")
    if effort == 1:
        return agent
    if not isinstance(agent, Searcher):
        raise ValueError("effort scales the search of planner, judge or best, and this agent is none of them")
    agent = copy.copy(agent)
    agent.effort = float(effort)
    return agent


def load_agent(name: str | Path, game: str, effort: float = 1.0) -> Any:
    """An agent by its name, as `module:attribute`, or by the path of a run, weights or a model's zip.

    `effort`, from 0.01 to 20, scales the search of `planner`, `judge` or `best`. A zip holds pickles, which
    can run code.
    """
    return _with_effort(_load(name, find_rules(game).name), effort)


class Source(NamedTuple):
    """An agent as it was given, with any file or module that it names loaded."""

    name: str
    """What a report calls it."""
    agent: Any
    """One of `named_agents` stays a name, as it is made for each game."""
    fresh_import: str | None = None
    """Its `module:attribute`, if nothing had imported that module before: a worker then does the same."""
    effort: float = 1.0

    @classmethod
    def of(cls, agent: Any) -> "Source":
        if isinstance(agent, Source):
            return agent
        if isinstance(agent, Path):  # which must not pass for the agent of that name
            return cls(
                f"./{agent}" if str(agent).lower() in named_agents() else str(agent), _load_file(agent)
            )
        if not isinstance(agent, str):
            return cls(getattr(agent, "__name__", type(agent).__name__), agent)
        if agent.lower() in named_agents():
            return cls(agent, agent)
        module = agent.partition(":")[0].removesuffix(".py").partition(".")[0]
        is_fresh = not Path(agent).exists() and module not in sys.modules
        return cls(agent, _load_unnamed(agent), agent if is_fresh else None)

    def for_game(self, game: str) -> Any:
        """What `prepare` takes."""
        return _with_effort(
            _load(self.agent, game) if isinstance(self.agent, str) else self.agent, self.effort
        )

    def own_game(self, wrap: Wrap | None = None) -> str | None:
        """The one game that it says it plays, as a run does."""
        agent = (
            Predictor(self.agent, wrap)
            if hasattr(self.agent, "predict") and not inspect.isclass(self.agent)
            else self.agent
        )
        return find_rules(game).name if isinstance(game := getattr(agent, "game", None), str) else None


def _check_game(agent: Any, game: str) -> None:
    own_game, own_rules = getattr(agent, "game", None), getattr(agent, "rules", None)
    if isinstance(own_game, str) and (own_name := find_rules(own_game).name) != game:
        raise ValueError(f"this agent plays {own_name}, not {game}: its `game` says so")
    if isinstance(own_rules, Rules) and own_rules != find_rules(game):
        raise ValueError(f"this agent plays by the rules {own_rules}, which are not those of {game}")


def own_keywords(agent: Any) -> dict[str, Any]:
    """The environment keywords that an agent asks for."""
    if isinstance(agent, functools.partial):  # whose `keywords` are its function's arguments
        return {}
    own = getattr(agent, "keywords", {})
    return {name: value for name, value in own.items() if name != "starts"}  # those were for its training


def prepare(
    agent: Any, game: str, overrides: Mapping[str, Any] | None = None, wrap: Wrap | None = None
) -> tuple[Any, Keywords]:
    """An agent that is ready to be called, and the keywords that it plays under."""
    if not (wrap is None or callable(wrap)):
        raise ValueError(f"wrap must be a function from an environment to a wrapped one, not {wrap!r:.60}")
    if isinstance(agent, str | Path):
        agent = load_agent(agent, game)
    if inspect.isclass(agent):
        agent = agent()
    if hasattr(agent, "predict"):
        agent = Predictor(agent, wrap)
    if not callable(agent):
        raise ValueError(f"an agent maps observations and masks to actions; {type(agent).__name__} does not")
    _check_game(agent, game)
    keywords = Keywords.parse({**_KEYWORDS, **own_keywords(agent), **(overrides or {})})
    keywords = replace(keywords, critic=False)  # what it shows is for no agent
    keywords = keywords.for_game(find_rules(game))
    if isinstance(agent, Predictor):
        agent.check(find_rules(game), keywords)
    return agent, keywords

"""Dragon Solitaire and Klondike as Gymnasium environments. Importing the package registers them."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS
from dragon_env.engine.game import Game
from dragon_env.engine.rules import GAMES

if TYPE_CHECKING:
    from dragon_env.benchmark.agents import load_agent
    from dragon_env.benchmark.checks import compare, verify
    from dragon_env.benchmark.evaluation import evaluate
    from dragon_env.benchmark.labels import verdicts
    from dragon_env.benchmark.results import load_result
    from dragon_env.search.post_mortem import explain
    from dragon_env.search.sampling import sample_worlds
    from dragon_env.search.solver import solve

__all__ = [
    "GAMES",
    "TEST_DEALS",
    "VALIDATION_DEALS",
    "Game",
    "compare",
    "evaluate",
    "explain",
    "load_agent",
    "load_result",
    "sample_worlds",
    "solve",
    "verdicts",
    "verify",
]

# Loaded on first use, so that a worker which only steps an environment starts quickly.
_LAZY = {
    "compare": "benchmark.checks",
    "evaluate": "benchmark.evaluation",
    "explain": "search.post_mortem",
    "load_agent": "benchmark.agents",
    "load_result": "benchmark.results",
    "sample_worlds": "search.sampling",
    "solve": "search.solver",
    "verdicts": "benchmark.labels",
    "verify": "benchmark.checks",
}

for _rules in GAMES.values():
    gymnasium.register(
        _rules.env_id,
        entry_point="dragon_env.envs.single:SolitaireEnv",
        vector_entry_point="dragon_env.envs.vector:SolitaireVectorEnv",
        max_episode_steps=_rules.step_limit,
        kwargs={"game": _rules.name},
    )


def __getattr__(name: str) -> Any:
    if name in ("sb3", "wrappers"):
        return importlib.import_module(f"dragon_env.{name}")
    if name in _LAZY:
        return getattr(importlib.import_module(f"dragon_env.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Dragon Solitaire and Klondike as Gymnasium environments. Importing the package registers them."""

import importlib
from typing import TYPE_CHECKING, Any

from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS
from dragon_env.engine.game import Game
from dragon_env.engine.rules import GAMES, Rules
from dragon_env.engine.suite import suite
from dragon_env.registry import register
from dragon_env.version import __version__ as __version__

if TYPE_CHECKING:
    from dragon_env.envs.text import parse_move
    from dragon_env.evaluation.agents import load_agent
    from dragon_env.evaluation.checks import verify
    from dragon_env.evaluation.evaluate import evaluate
    from dragon_env.evaluation.published import baseline
    from dragon_env.evaluation.quality import move_quality
    from dragon_env.evaluation.verdicts import verdicts
    from dragon_env.formats.results import load_result
    from dragon_env.jobs.ray_pool import start_ray as start_ray
    from dragon_env.judge.advice import advise, review
    from dragon_env.judge.judge import win_chance
    from dragon_env.players.search_agent import SearchAgent
    from dragon_env.reporting.comparison import compare
    from dragon_env.reporting.report import report
    from dragon_env.reporting.suite_score import evaluate_suite, suite_score
    from dragon_env.search.optimum import fair_optimum
    from dragon_env.search.post_mortem import explain
    from dragon_env.search.sampling import sample_worlds
    from dragon_env.search.solver import solve
    from dragon_env.states import States

# Without `start_ray`, so that a star import needs no extra.
__all__ = [
    "GAMES",
    "TEST_DEALS",
    "VALIDATION_DEALS",
    "Game",
    "Rules",
    "SearchAgent",
    "States",
    "advise",
    "baseline",
    "compare",
    "evaluate",
    "evaluate_suite",
    "explain",
    "fair_optimum",
    "load_agent",
    "load_result",
    "move_quality",
    "parse_move",
    "register",
    "report",
    "review",
    "sample_worlds",
    "solve",
    "suite",
    "suite_score",
    "verdicts",
    "verify",
    "win_chance",
]

# Loaded on first use, so that a worker which only steps an environment starts quickly.
_LAZY = {
    "SearchAgent": "players.search_agent",
    "States": "states",
    "advise": "judge.advice",
    "baseline": "evaluation.published",
    "compare": "reporting.comparison",
    "evaluate": "evaluation.evaluate",
    "evaluate_suite": "reporting.suite_score",
    "explain": "search.post_mortem",
    "fair_optimum": "search.optimum",
    "load_agent": "evaluation.agents",
    "load_result": "formats.results",
    "move_quality": "evaluation.quality",
    "parse_move": "envs.text",
    "report": "reporting.report",
    "review": "judge.advice",
    "sample_worlds": "search.sampling",
    "solve": "search.solver",
    "start_ray": "jobs.ray_pool",
    "suite_score": "reporting.suite_score",
    "verdicts": "evaluation.verdicts",
    "verify": "evaluation.checks",
    "win_chance": "judge.judge",
}


def __getattr__(name: str) -> Any:
    if name in ("compiled", "jax", "judge", "language", "sb3", "toolkit", "wrappers"):
        return importlib.import_module(f"dragon_env.{name}")
    if name in _LAZY:
        return getattr(importlib.import_module(f"dragon_env.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""The agents that come with the package: `ppo` and `ppo-reveal`."""

from typing import Any

from dragon_agents.weights import weights_file
from dragon_env.toolkit import find_rules, needs_extra


def _load(name: str) -> Any:
    path = weights_file(name)
    with needs_extra("train"):
        from dragon_agents.learners import load
    return load(path)


def ppo(game: str) -> Any:
    """A policy from reinforcement learning alone, with no search."""
    return _load(find_rules(game).name)


def ppo_reveal(game: str) -> Any:
    """The same, trained and playing with every card visible."""
    return _load(f"{find_rules(game).name}-reveal")

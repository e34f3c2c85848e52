"""The agents that come with the package: `ppo` and `ppo-reveal`."""

from typing import Any

from dragon_agents.learners import load
from dragon_agents.weights import weights_file
from dragon_env.toolkit import find_rules


def _load(name: str) -> Any:
    return load(weights_file(name))


def ppo(game: str) -> Any:
    """A policy from reinforcement learning alone, with no search."""
    return _load(find_rules(game).name)


def ppo_reveal(game: str) -> Any:
    """The same, trained and playing with every card visible."""
    return _load(f"{find_rules(game).name}-reveal")

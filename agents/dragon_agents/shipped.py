"""The agents that come with the package: `ppo`, `ppo-reveal`, `fast-ppo` and `no-search`."""

from typing import Any

from dragon_agents.fast_ppo import policy_player
from dragon_agents.learners import load
from dragon_agents.weights import weights_file
from dragon_env.toolkit import find_rules


def ppo(game: str) -> Any:
    """A policy from reinforcement learning alone, with no search."""
    return load(weights_file(find_rules(game).name))


def ppo_reveal(game: str) -> Any:
    """The same, trained and playing with every card visible."""
    return load(weights_file(f"{find_rules(game).name}-reveal"))


def fast_ppo(game: str) -> Any:
    """The policy of the compiled learner, which needs no torch: the game's own, or else the general one."""
    agent = load(weights_file(find_rules(game).name, "fast-ppo"))
    return agent if agent.game else policy_player(game, agent.weights)


def no_search(game: str) -> Any:
    """The strongest network that plays with no search: the judge's trunk, and then a long run of PPO."""
    return load(weights_file(find_rules(game).name, "no-search"))

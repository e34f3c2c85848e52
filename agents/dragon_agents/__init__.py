"""Learners for Dragon Solitaire and Klondike. MaskablePPO and its networks need the `train` extra."""

import importlib
from typing import TYPE_CHECKING, Any

from dragon_env.toolkit import needs_extra

if TYPE_CHECKING:
    from dragon_agents.fast_network import FastNetwork
    from dragon_agents.learners import load
    from dragon_agents.network import CardNetwork
    from dragon_agents.network_agent import NetworkAgent
    from dragon_agents.policy import CardPolicy
    from dragon_agents.seeds import train_seeds
    from dragon_agents.settings import Settings
    from dragon_agents.training import resume, train

__all__ = [
    "CardNetwork",
    "CardPolicy",
    "FastNetwork",
    "NetworkAgent",
    "Settings",
    "load",
    "resume",
    "train",
    "train_seeds",
]

_MODULES = {
    "CardNetwork": "network",
    "CardPolicy": "policy",
    "FastNetwork": "fast_network",
    "NetworkAgent": "network_agent",
    "Settings": "settings",
    "load": "learners",
    "resume": "training",
    "train": "training",
    "train_seeds": "seeds",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the compiled learners need no torch.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("train"):
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

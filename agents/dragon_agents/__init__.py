"""Learners for Dragon Solitaire and Klondike. MaskablePPO and its networks need the `train` extra."""

import importlib
from typing import Any

from dragon_env.toolkit import needs_extra

__all__ = [
    "CardNetwork",
    "CardPolicy",
    "DeepNetwork",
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
    "DeepNetwork": "deep_network",
    "FastNetwork": "fast_network",
    "NetworkAgent": "feature_network",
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

"""Masked PPO agents for Dragon Solitaire and Klondike. They need the `train` extra."""

import importlib
from typing import Any

from dragon_env.extras import needs_extra

__all__ = ["CardPolicy", "Settings", "load", "resume", "train"]

_MODULES = {
    "CardPolicy": "policy",
    "Settings": "settings",
    "load": "agent",
    "resume": "training",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    # On first use, so that `dragon-train --help` and its errors need no torch.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("train"):
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

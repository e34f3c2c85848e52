"""The trainer's settings that older runs lack, each with the value that held for those runs."""

from typing import Any

LATER_SETTINGS: dict[str, Any] = {
    "derived": True,
    "memory": True,
    "observation": "planes",
    "learner": "ppo",
    "nodes": 32,
    "trace": 0.5,
    "thinning": 2.0,
    "schedule": "linear",
    "optimizer": "adam",
    "max_grad_norm": 0.5,
    "outcomes": 1,
}
"""Those that were off are left out."""


def is_the_trainers(settings: dict[str, Any]) -> bool:
    """Whether they have what our trainer has always stored. Another learner's lack nothing."""
    return settings.keys() >= {"game", "steps", "seed", "envs", "batch_size", "eval_every", "eval_deals"}


def completed(settings: dict[str, Any]) -> dict[str, Any]:
    return LATER_SETTINGS | settings if is_the_trainers(settings) else settings

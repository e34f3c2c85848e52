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

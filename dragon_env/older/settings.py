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
_OFF_IN_FAST_PPO = {"entropy_decay": 0.0, "muon": False, "luck_out": False, "settled": 0.0}
_OFF = {"shortcuts": False, "warmup": 0.0, "weight_decay": 0.0} | dict.fromkeys(
    ("budget", "starts", "init", "policy_keywords", "rules", "threads", "curriculum", "shaping")
)

# Runs once stored the settings of the other learners too.
_OF_TORCH = (
    *("policy", "policy_keywords", "observation", "width", "rounds", "derived", "shaping"),
    *("autoplay", "memory", "reveal", "optimizer", "weight_decay", "max_grad_norm"),
)
_OF_PPO = (
    *("reward", "shortcuts", "starts", "curriculum", "rollout_steps", "epochs"),
    *("gamma", "gae_lambda", "clip_range", "entropy_weight", "value_weight"),
)
_OF_JUDGE = ("nodes", "trace", "outcomes")
_OF_FAST_PPO = ("thinning", *_OFF_IN_FAST_PPO)
_UNUSED_BY = {
    "ppo": (*_OF_JUDGE, *_OF_FAST_PPO, "threads"),
    "fast-ppo": (*_OF_JUDGE, *_OF_TORCH),
    "judge": (*_OF_PPO, *_OF_TORCH, *_OF_FAST_PPO),
}


def is_the_trainers(settings: dict[str, Any]) -> bool:
    """Whether they have what our trainer has always stored. Another learner's lack nothing."""
    return settings.keys() >= {"game", "steps", "seed", "envs", "batch_size", "eval_every", "eval_deals"}


def completed(settings: dict[str, Any]) -> dict[str, Any]:
    """As the same run would store them today."""
    if not is_the_trainers(settings):
        return settings
    settings = LATER_SETTINGS | _OFF | _OFF_IN_FAST_PPO | settings
    unused = ("overlap", *_UNUSED_BY.get(str(settings["learner"]), ()))
    return {name: value for name, value in settings.items() if name not in unused}

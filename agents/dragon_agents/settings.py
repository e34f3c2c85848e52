"""Everything that defines a training run."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from dragon_env.engine.cards import whole_number
from dragon_env.engine.deals import VALIDATION_DEALS
from dragon_env.engine.rules import find_rules
from dragon_env.envs.keywords import Keywords, check_choice

POLICIES = ("card", "mlp")
MAX_SETTINGS_BYTES = 1 << 16
MAX_ROLLOUT = 1 << 20
_INTEGER_RANGES = {
    "seed": (0, None),
    "width": (1, 1024),
    "rounds": (0, 16),
    "batch_size": (2, MAX_ROLLOUT),
    "rollout_steps": (2, MAX_ROLLOUT),
    "eval_deals": (1, len(VALIDATION_DEALS)),
}


@dataclass(frozen=True)
class Settings:
    """A run's settings. A settings file is a JSON object with any of these keys."""

    game: str = "dragon"
    steps: int = 1_000_000
    """Environment steps, rounded up to whole rollouts."""
    seed: int = 0

    policy: str = "card"
    """`card` for the per-card policy, or `mlp` for the stock `MlpPolicy` on planes."""
    width: int = 32
    """Numbers that describe a card in the per-card policy."""
    rounds: int = 1
    """Times that each card reads its neighbours."""

    reward: str = "progress"
    autoplay: bool = True
    reveal: bool = False
    shortcuts: bool = False
    """Ask the policy only at real choices, and let it play any stock card that drawing can reach."""

    envs: int = 256
    rollout_steps: int = 16
    """Steps of each environment between updates."""
    batch_size: int = 512
    epochs: int = 1
    learning_rate: float = 3e-3
    """At the start; it falls in a straight line to 0."""
    gamma: float = 0.998
    gae_lambda: float = 0.9
    clip_range: float = 0.2
    entropy_weight: float = 0.01
    value_weight: float = 2.0

    eval_every: int = 100_000
    """Steps between evaluations. Each one also writes a checkpoint."""
    eval_deals: int = 2_000
    """How many validation deals, from the first on."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "game", find_rules(self.game).name)
        check_choice("policy", self.policy, POLICIES)
        check_choice("shortcuts", self.shortcuts, (False, True))
        if self.shortcuts and self.policy != "card":
            raise ValueError("shortcuts need the per-card policy")
        self.keywords()
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is int:
                whole_number(value, field.name, *_INTEGER_RANGES.get(field.name, (1, None)))
            elif field.type is float:
                highest = 1 if field.name in ("gamma", "gae_lambda") else 100
                if type(value) not in (int, float) or math.isnan(value) or not 0 <= value <= highest:
                    raise ValueError(f"{field.name} must be a number from 0 to {highest}, not {value!r:.40}")
        if self.envs * self.rollout_steps > MAX_ROLLOUT:
            raise ValueError(f"envs times rollout_steps must be at most {MAX_ROLLOUT}")
        if self.envs * self.rollout_steps % self.batch_size:
            raise ValueError("batch_size must divide envs times rollout_steps")

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "Settings":
        names = [field.name for field in fields(cls)]
        for name in values:
            if name not in names:
                raise ValueError(f"unknown setting {name!r}: the settings are {', '.join(names)}")
        return cls(**values)

    def keywords(self) -> Keywords:
        """The environment keywords that the agent trains and plays under."""
        return Keywords(
            mask="useful",
            repeats="mask",
            observation="compact" if self.policy == "card" else "planes",
            reward=self.reward,
            autoplay=False if self.shortcuts else self.autoplay,  # shortcuts play safe cards themselves
            reveal=self.reveal,
        )


def read_settings_file(path: Path) -> dict[str, Any]:
    """The values in a settings file."""
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise ValueError(f"{path} is larger than the {MAX_SETTINGS_BYTES:,} bytes that settings may take")
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold a JSON object of settings")
    return values

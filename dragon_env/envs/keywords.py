"""The environments' keywords and reset options, checked before anything is built or moved."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from gymnasium import spaces

from dragon_env.engine.observe import COMPACT_HIGH, PLANES_SIZE

CHOICES: dict[str, tuple[Any, ...]] = {
    "mask": ("legal", "useful"),
    "repeats": ("allow", "mask"),
    "observation": ("planes", "compact"),
    "reward": ("progress", "win"),
    "autoplay": (False, True),
    "reveal": (False, True),
    "illegal": ("ignore", "raise"),
}


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r:.60}")


@dataclass(frozen=True)
class Keywords:
    """The keywords that every environment takes. docs/environment.md explains them."""

    mask: str = "legal"
    repeats: str = "allow"
    observation: str = "planes"
    reward: str = "progress"
    autoplay: bool = False
    reveal: bool = False
    illegal: str = "ignore"

    def __post_init__(self) -> None:
        for field in fields(self):
            check_choice(field.name, getattr(self, field.name), CHOICES[field.name])

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> "Keywords":
        for name in keywords:
            if name not in CHOICES:
                raise ValueError(f"unknown keyword {name!r}: the keywords are {', '.join(CHOICES)}")
        return cls(**keywords)

    def observation_space(self) -> spaces.Box:
        if self.observation == "planes":
            return spaces.Box(0, 1, (PLANES_SIZE,), np.uint8)
        return spaces.Box(np.zeros_like(COMPACT_HIGH), COMPACT_HIGH, dtype=np.uint8)


def deal_option(options: Any, ours: tuple[str, ...]) -> tuple[str, Any] | None:
    """The one option of `ours` that names the deal, if any.

    Other libraries pass options of their own, so only a near miss of one of ours is an error.
    """
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {type(options).__name__}")
    for name in options:
        spelling = str(name).lower()
        near = [our for our in ours if spelling.startswith(our)] or difflib.get_close_matches(spelling, ours)
        if name not in ours and near:
            raise ValueError(f"unknown reset option {name!r}: did you mean {near[0]!r}?")
    given = [(name, options[name]) for name in ours if name in options]
    if len(given) > 1:
        raise ValueError(f"give only one of the options {' and '.join(name for name, _ in given)}")
    return given[0] if given else None

"""The environments' keywords and reset options, checked before anything is built or moved."""

import difflib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from dragon_env.engine.arguments import check_choice
from dragon_env.engine.rule_columns import shows_rules
from dragon_env.engine.rules import Rules
from dragon_env.observe.kinds import OBSERVATIONS, check_show_rules, check_sight, observation_space

CHOICES: dict[str, tuple[Any, ...]] = {
    "mask": ("legal", "useful"),
    "repeats": ("allow", "mask"),
    "observation": OBSERVATIONS,
    "reward": ("progress", "win"),
    "autoplay": (False, True),
    "reveal": (False, True),
    "illegal": ("ignore", "raise"),
    "shortcuts": (False, True),
    "memory": (True, False),
    "critic": (False, True),
    "show_rules": (None, True, False),
}
"""Each keyword's values, the default first."""
_STORED_ONLY_IF_SET = ("shortcuts", "memory", "critic", "show_rules")

USE_SINGLE_ENVS = 'use gym.make_vec(..., vectorization_mode="sync"), or DummyVecEnv over gym.make'
_MISPLACED = {
    "games": "only SolitaireSuite-v0 draws its games; evaluate plays one game at a time",
    "starts": "only an environment draws its starts; evaluate takes them as deals",
    **dict.fromkeys(("wrappers", "wrapper_class"), f"a batch has no single games to wrap; {USE_SINGLE_ENVS}"),
}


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
    shortcuts: bool = False
    memory: bool = True
    critic: bool = False
    show_rules: bool | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            check_choice(field.name, getattr(self, field.name), CHOICES[field.name])
        check_sight(self.reveal, self.memory)

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> "Keywords":
        for name in keywords:
            if name in _MISPLACED:
                raise ValueError(f"{name} cannot be given here: {_MISPLACED[name]}")
            if name not in CHOICES:
                raise ValueError(f"unknown keyword {name!r}: the keywords are {', '.join(CHOICES)}")
        return cls(**keywords)

    def check_for(self, rules: Rules) -> None:
        """Refuse what cannot be right in this game."""
        check_show_rules(self.observation, rules, self.show_rules)
        if self.shortcuts and not self.memory and rules.draw:
            raise ValueError(
                f"in {rules.name}, shortcuts=True offers cards from the stock, which memory=False hides: "
                "give only one of them"
            )

    def shows_rules(self, rules: Rules) -> bool:
        return shows_rules(rules, self.show_rules)

    def for_game(self, rules: Rules) -> "Keywords":
        """The same keywords in the form that is stored: `show_rules` is set only if it changes something."""
        return replace(self, show_rules=None) if self.shows_rules(rules) == shows_rules(rules) else self

    @property
    def tells_steps(self) -> bool:
        """Whether an action may make several moves, so that `info["steps"]` has to count them."""
        return self.shortcuts or self.autoplay

    def as_dict(self) -> dict[str, Any]:
        """Plain values to store. Keywords that older files lack are left out while they are not set."""
        return {
            name: np.asarray(value).item()
            for name, value in asdict(self).items()
            if name not in _STORED_ONLY_IF_SET or value != CHOICES[name][0]
        }

    def observation_space(self, rules: Rules) -> Any:
        return observation_space(self.observation, rules.ranks, self.shows_rules(rules))


def start_option(options: Any, ours: tuple[str, ...]) -> tuple[str, Any] | None:
    """The one option of `ours` that says where to start, if any. Minari passes options of its own."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {type(options).__name__}")
    for name in options:
        spelling = str(name).lower()
        if name not in ours and not spelling.startswith("minari"):
            near = [our for our in ours if spelling.startswith(our)] or difflib.get_close_matches(
                spelling, ours
            )
            hint = f"did you mean {near[0]!r}?" if near else f"the options are {', '.join(ours)}"
            raise ValueError(f"unknown reset option {name!r:.60}: {hint}")
    given = [(name, options[name]) for name in ours if name in options]
    if len(given) > 1:
        raise ValueError(f"give only one of the options {' and '.join(name for name, _ in given)}")
    return given[0] if given else None

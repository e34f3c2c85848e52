"""The terms that a conversation is held under: the game, its keywords and its limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dragon_env.engine.arguments import check_choice, whole_number
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.envs.keywords import Keywords

ILLEGAL_LIMIT = 10
_CHOICES_IN_A_GAME = 500  # even a random player's wins take fewer
_FIXED = {"observation": "text", "illegal": "ignore", "critic": False, "reward": "progress"}


def default_keywords(offers: bool) -> dict[str, Any]:
    """With the moves listed, a model is asked only at real choices. Without, any legal move is taken."""
    check_choice("offers", offers, (True, False))
    if offers:
        return _FIXED | {"mask": "useful", "repeats": "mask", "shortcuts": True}
    return _FIXED | {"mask": "legal", "repeats": "allow", "shortcuts": False}


@dataclass(frozen=True)
class Terms:
    rules: Rules
    keywords: Keywords
    offers: bool
    """Whether the moves on offer are listed."""
    answer_limit: int
    illegal_limit: int

    @classmethod
    def parse(
        cls,
        game: str | Rules,
        keywords: Mapping[str, Any] | None,
        offers: bool,
        answer_limit: int | None,
        illegal_limit: int | None,
    ) -> "Terms":
        rules, in_force = find_rules(game), Keywords.parse({**default_keywords(offers), **(keywords or {})})
        in_force.check_for(rules)
        for name, value in _FIXED.items():
            if getattr(in_force, name) != value:
                raise ValueError(f"a language model always plays with the keyword {name}={value!r}")
        if not offers and (in_force.shortcuts or in_force.mask == "useful" or in_force.autoplay):
            raise ValueError(
                'offers=False does not go with shortcuts=True, mask="useful" or autoplay=True: '
                "without the list, a model cannot tell which legal moves they drop"
            )
        if answer_limit is None:
            answer_limit = _CHOICES_IN_A_GAME if in_force.shortcuts else rules.step_limit
        return cls(
            rules,
            in_force,
            bool(offers),
            whole_number(answer_limit, "answer_limit", 1),
            whole_number(ILLEGAL_LIMIT if illegal_limit is None else illegal_limit, "illegal_limit", 1),
        )

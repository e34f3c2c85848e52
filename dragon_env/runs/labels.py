"""What a method must state: its budget, and a label for each other help. docs/benchmark.md explains them."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from dragon_env.engine.cards import whole_number

Label = Literal["search", "teacher", "critic", "init"]
LABELS: dict[Label, str] = {
    "search": "search at play time",
    "teacher": "a teacher",
    "critic": "a critic that saw the cards",
    "init": "starting weights",
}


def joined(*groups: Iterable[str]) -> list[Label]:
    """The labels that any group has, each once, and always in the same order."""
    found = {label for group in groups for label in group}
    return [label for label in LABELS if label in found]


def check_labels(labels: Any, what: str) -> list[Label]:
    """One label or several, as a user gave them."""
    given = list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    for label in given:
        if not isinstance(label, str) or label not in LABELS:
            raise ValueError(f"{what} must be among {', '.join(LABELS)}, not {label!r:.60}")
    return joined(given)


def check_budget(declared: Any, known: int | None) -> int | None:
    """The budget of a method for which a user may have declared one."""
    if declared is None:
        return known
    declared = whole_number(declared, "budget", 0)
    if known not in (None, declared):
        raise ValueError(f"this agent's budget is known to be {known:,} single moves, not {declared:,}")
    return declared


def implied_by(settings: Mapping[str, Any]) -> list[Label]:
    """The labels that follow from a training run's settings."""
    return joined(["search"] * (settings.get("learner") == "judge"), ["init"] * bool(settings.get("init")))


def in_words(labels: Iterable[Label]) -> str:
    return ", ".join(LABELS[label] for label in labels)

"""What a method must state: its budget, and a label for each other help. docs/benchmark.md explains them."""

from collections.abc import Iterable
from typing import Any, Literal

Label = Literal["search", "teacher", "critic", "init", "curriculum", "shaping", "features"]
LABELS: dict[Label, str] = {
    "search": "search at play time",
    "teacher": "a teacher",
    "critic": "a critic that saw the cards",
    "init": "starting weights",
    "curriculum": "a curriculum",
    "shaping": "a reward of its own",
    "features": "hand-made features",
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


def in_words(labels: Iterable[Label]) -> str:
    return ", ".join(LABELS[label] for label in labels)

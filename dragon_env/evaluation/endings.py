"""Why each game of an evaluation ended."""

from collections.abc import Mapping, Sequence
from typing import Any

from dragon_env.engine.replay import after_line
from dragon_env.formats.records import Record
from dragon_env.states import States


def _by_the_count(record: Record, outcome: Mapping[str, Any], illegal_limit: int | None) -> str | None:
    if record.transcript and record.transcript.ending != "stuck":
        return record.transcript.ending
    reasons = {
        "won": record.won,
        "resigned": outcome["resigned"],
        "step_limit": outcome["cut_off"],
        "illegal_limit": outcome["illegal"] == illegal_limit,
    }
    return next((ending for ending, holds in reasons.items() if holds), None)


def endings_of(
    records: Sequence[Record], outcomes: Sequence[Mapping[str, Any]], conditions: Mapping[str, Any]
) -> list[str]:
    """One of `ENDINGS` for each game. `conditions` are those of the evaluation's key."""
    keywords = conditions["keywords"]
    found = [
        _by_the_count(*game, conditions["illegal_limit"]) for game in zip(records, outcomes, strict=True)
    ]
    stuck = [record for record, ending in zip(records, found, strict=True) if ending is None]
    ends = [after_line(record.start(keywords["reveal"]), record.moves) for record in stuck]
    masks: Any = States.of(ends).masks("useful", keywords.get("shortcuts", False)) if ends else []
    has_moves = (mask.any() for mask in masks)
    masked = "repeats_or_wrappers" if conditions["wrapped"] else "only_repeats"
    return [ending or (masked if next(has_moves) else "dead_end") for ending in found]

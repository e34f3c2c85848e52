"""What a result keeps of a language model's games. docs/formats.md describes it."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, Field

from dragon_env.engine.cards import N_ACTIONS

Refusal = Literal["empty", "unreadable", "ambiguous", "illegal", "not_offered"]
Ending = Literal["won", "stuck", "resigned", "illegal_limit", "answer_limit", "step_limit"]


class Exchange(BaseModel):
    """One call of the model. With neither an action nor a refusal, it resigned."""

    prompt: str
    answer: str
    action: int | None = Field(default=None, ge=0, lt=N_ACTIONS)
    refusal: Refusal | None = None


class Transcript(BaseModel):
    """One game."""

    exchanges: list[Exchange]
    ending: Ending

    def actions(self) -> list[int]:
        return [one.action for one in self.exchanges if one.action is not None]


def _listed(counts: dict[Any, int]) -> str:
    return ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in counts.items()) or "none"


class Conversations(BaseModel):
    """How the model was asked, and the sums over all transcripts."""

    instructions: str = Field(repr=False)
    """What stood before the first prompt of every call."""
    history: int | None
    offers: bool
    answer_limit: int
    calls: int
    refusals: dict[Refusal, int]
    endings: dict[Ending, int]

    def __str__(self) -> str:
        return (
            f"calls:    {self.calls:,}\nrefused:  {_listed(self.refusals)}\nendings:  {_listed(self.endings)}"
        )


def count_up(transcripts: Iterable[Transcript]) -> dict[str, Any]:
    """The fields of `Conversations` that follow from the transcripts."""
    calls, refusals, endings = 0, Counter[str](), Counter[str]()
    for transcript in transcripts:
        calls += len(transcript.exchanges)
        refusals.update(one.refusal for one in transcript.exchanges if one.refusal)
        endings[transcript.ending] += 1
    return {"calls": calls, "refusals": dict(refusals.most_common()), "endings": dict(endings.most_common())}

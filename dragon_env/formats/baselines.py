"""Baselines as they are stored: results without their moves. docs/comparing.md describes the file."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn

import numpy as np
from pydantic import BaseModel, Field, model_validator

from dragon_env.files import write_atomically
from dragon_env.formats.records import Version, parse
from dragon_env.formats.results import Result, Summary, read_stored
from dragon_env.older.counts import upgrade_baseline
from dragon_env.runs.folder import Training

FORMAT = "dragon-baseline"


class Baseline(Summary):
    """One published run on the first test deals: its summary, and which deals it won."""

    outcomes: str = Field(repr=False)
    """A bit for each deal, from each byte's highest, in Base64."""
    training: Training | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _check_outcomes(self) -> "Baseline":
        if self.split != "test":
            raise ValueError("a baseline is played on the first test deals")
        if len(self.won) != self.games or self.won.sum() != self.wins:
            raise ValueError(f"the outcomes are not {self.wins:,} wins in {self.games:,} games")
        return self

    @model_validator(mode="after")
    def _add_terms_of_training(self) -> "Baseline":
        if self.training:
            self.take_training(self.training.identity)
        return self

    @classmethod
    def of(cls, name: str, result: Result, training: Training | None) -> "Baseline":
        outcomes = base64.b64encode(np.packbits(result.won).tobytes()).decode()
        summary = result.summary().model_dump(exclude={"training_settings"} if training else None)
        return parse(cls, summary | {"agent": name, "outcomes": outcomes, "training": training})

    @property
    def won(self) -> np.ndarray:
        """Whether it won each deal, by deal number."""
        bits = np.frombuffer(base64.b64decode(self.outcomes, validate=True), np.uint8)
        return np.unpackbits(bits)[: self.games].astype(bool)

    @property
    def records(self) -> NoReturn:
        """Refuses, so that nothing which replays games takes a baseline for a result."""
        raise ValueError(
            f"the baseline {self.agent} holds each deal's outcome, but no moves to replay: "
            "for those, evaluate the agent itself"
        )


Scored = Result | Baseline


class _File(BaseModel):
    format: Literal["dragon-baseline"]
    version: Version
    runs: list[Baseline] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, values: Any) -> Any:
        if values.get("version") == 1 and isinstance(values.get("runs"), list):
            return values | {"runs": list(map(upgrade_baseline, values["runs"]))}
        return values


def save_baseline(path: Path, runs: Sequence[Baseline], outside_protocol: Sequence[str]) -> None:
    """Write one run to a line. The reasons are for whoever reads the file: a report works them out anew."""
    head = f'"format":"{FORMAT}","version":2,"outside_protocol":{json.dumps(list(outside_protocol))}'
    lines = ",\n".join(run.model_dump_json() for run in runs)
    write_atomically(path, f'{{{head},"runs":[\n{lines}\n]}}\n')


def load_scored(path: Path) -> Sequence[Scored]:
    """The runs of a baseline's file, or the one result of a result file."""
    stored = read_stored(path, {FORMAT: _File, "dragon-result": Result}, "a baseline")
    return stored.runs if isinstance(stored, _File) else [stored]

"""Weights and checkpoints: tensors with a JSON header, in a safetensors file. Nothing is pickled."""

import contextlib
import hashlib
import importlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, ValidationError, model_validator

from dragon_env.files import first_fault, write_atomically
from dragon_env.older.counts import upgrade_run
from dragon_env.older.weights import upgrade_header
from dragon_env.runs.labels import Label, implied_by, joined

FORMAT = "dragon-weights"
VERSION = 4
NETWORK, OPTIMIZER = "policy.", "optimizer."
"""The prefixes of the tensors' names."""


class Point(BaseModel):
    """One evaluation on validation deals."""

    steps: NonNegativeInt
    environment_steps: NonNegativeInt | None = None
    """Single moves, whoever made them, and refused actions. None where they were not counted."""
    wins: NonNegativeInt
    games: PositiveInt

    @model_validator(mode="after")
    def _check_wins(self) -> "Point":
        if self.wins > self.games:
            raise ValueError("it has more wins than games")
        return self


class RunTerms(BaseModel):
    """The terms on which a run trained, as both its weights and its record give them."""

    settings: dict[str, Any]
    labels: list[Label] = []
    """Those that its settings imply are added."""

    @model_validator(mode="after")
    def _complete_labels(self) -> "RunTerms":
        if (labels := joined(self.labels, implied_by(self.settings))) != self.labels:
            self.labels = labels
        return self

    def _budget_at(self, moves: int | None) -> int | None:
        allowed = self.settings.get("budget")
        return max(moves, allowed) if moves is not None and isinstance(allowed, int) else moves


class WeightsHeader(RunTerms):
    """What a weights file says of the run that wrote it."""

    model_config = ConfigDict(strict=True)
    steps: NonNegativeInt
    environment_steps: NonNegativeInt | None = None
    """As in a `Point`."""
    evaluations: list[Point]
    layout: str | None = None
    """For a judge, a hash of the features that its network reads."""

    @property
    def budget(self) -> int | None:
        """The single moves that the run was allowed, or else those that it made. None if it counted none."""
        return self._budget_at(self.environment_steps)


def write_weights(
    path: Path, header: WeightsHeader, tensors: Mapping[str, Any], framework: str = "numpy"
) -> None:
    """`framework` is "numpy" or "torch", for the kind of the tensors."""
    values = {"format": FORMAT, "version": VERSION} | header.model_dump(exclude_unset=True)
    save = importlib.import_module(f"safetensors.{framework}").save
    write_atomically(path, save(dict(tensors), {"dragon": json.dumps(values)}))


def _header(metadata: dict[str, str] | None) -> WeightsHeader:
    values = json.loads((metadata or {}).get("dragon", "null"))
    if not isinstance(values, dict) or values.get("format") != FORMAT:
        raise ValueError(f"it has no {FORMAT} header")
    if (version := values.get("version")) not in range(1, VERSION + 1):
        raise ValueError(f"it is version {version!r:.20}, and this release reads up to {VERSION}")
    if version != VERSION:
        values = upgrade_run(upgrade_header(values))
    try:
        return WeightsHeader.model_validate(values)
    except ValidationError as error:
        raise ValueError(f"its header is damaged: {first_fault(error.errors())}") from None


@contextlib.contextmanager
def _opened(path: Path, framework: str) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, framework) as file:
            yield file
    except (safetensors.SafetensorError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def read_header(path: Path) -> WeightsHeader:
    with _opened(path, "numpy") as file:
        return _header(file.metadata())


def read_weights(path: Path, framework: str = "numpy") -> tuple[WeightsHeader, dict[str, Any]]:
    """The header, and the tensors by name."""
    with _opened(path, framework) as file:
        header, tensors = _header(file.metadata()), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    # Torch's tensors would keep the file mapped, and Windows cannot replace a mapped file.
    return header, {key: value.clone() for key, value in tensors.items()} if framework == "torch" else tensors


def weights_digest(path: Path) -> str:
    """A hash of the network in a weights file, whatever its header and its optimizer hold."""
    digest = hashlib.blake2b(digest_size=8)
    try:
        tensors = dict(safetensors.deserialize(path.read_bytes()))
    except safetensors.SafetensorError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    for name in sorted(name for name in tensors if not name.startswith(OPTIMIZER)):
        digest.update(name.encode() + tensors[name]["data"])
    return digest.hexdigest()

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

from dragon_env.files import write_atomically
from dragon_env.older.weights import upgrade_header

FORMAT = "dragon-weights"
VERSION = 3
NETWORK, OPTIMIZER = "policy.", "optimizer."
"""The prefixes of the tensors' names."""


class Point(BaseModel):
    """One evaluation on validation deals."""

    steps: NonNegativeInt
    environment_steps: NonNegativeInt | None = None
    """Where `steps` counts the choices of a run with shortcuts, these are more."""
    wins: NonNegativeInt
    games: PositiveInt

    @model_validator(mode="after")
    def _check_wins(self) -> "Point":
        if self.wins > self.games:
            raise ValueError("it has more wins than games")
        return self


class WeightsHeader(BaseModel):
    """What a weights file says of the run that wrote it."""

    model_config = ConfigDict(strict=True)
    settings: dict[str, Any]
    steps: NonNegativeInt
    environment_steps: NonNegativeInt | None = None
    """None where they were not counted."""
    evaluations: list[Point]
    layout: str | None = None
    """For a judge, a hash of the features that its network reads."""


def write_weights(
    path: Path, header: WeightsHeader, tensors: Mapping[str, Any], framework: str = "numpy"
) -> None:
    """`framework` is "numpy" or "torch", for the kind of the tensors."""
    values = {"format": FORMAT, "version": VERSION} | header.model_dump(exclude_unset=True)
    save = importlib.import_module(f"safetensors.{framework}").save
    write_atomically(path, save(dict(tensors), {"dragon": json.dumps(values)}))


def first_damage(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"damaged at {'.'.join(map(str, fault['loc'])) or 'its top'}: {fault['msg']}"


def _header(metadata: dict[str, str] | None) -> WeightsHeader:
    values = json.loads((metadata or {}).get("dragon", "null"))
    if not isinstance(values, dict) or values.get("format") != FORMAT:
        raise ValueError(f"it has no {FORMAT} header")
    if (version := values.get("version")) not in range(1, VERSION + 1):
        raise ValueError(f"it is version {version!r:.20}, and this release reads up to {VERSION}")
    try:
        return WeightsHeader.model_validate(values if version == VERSION else upgrade_header(values))
    except ValidationError as error:
        raise ValueError(f"its header is {first_damage(error)}") from None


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

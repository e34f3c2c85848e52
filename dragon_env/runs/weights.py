"""Weights and checkpoints: tensors with a JSON header, in a safetensors file. Nothing is pickled."""

import contextlib
import importlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    field_serializer,
    model_validator,
)

from dragon_env.engine.rules import IN_SUITE, SHIPPED, Rules
from dragon_env.engine.suite import suite
from dragon_env.files import STRICT_JSON, first_fault, write_atomically
from dragon_env.older import identities
from dragon_env.older.counts import upgrade_run
from dragon_env.older.weights import upgrade_header
from dragon_env.runs.identity import Identity, rules_digests, tensors_digest
from dragon_env.runs.labels import Label

FORMAT = "dragon-weights"
VERSION = 5
BEST, CHECKPOINT = "best.safetensors", "checkpoint.safetensors"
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


def _games_named(settings: Mapping[str, Any]) -> list[Rules]:
    """Empty if the settings do not tell. A name alone tells only of our own games."""
    game = str(settings.get("game"))
    if settings.get("rules"):
        with contextlib.suppress(ValueError):
            return [Rules.from_dict(settings["rules"])]
        return []
    if game == "suite":
        return suite("train")
    return [games[game] for games in (SHIPPED, IN_SUITE) if game in games]


def derived_identity(settings: dict[str, Any], labels: Iterable[str], moves: int | None) -> Identity:
    """The identity of a run that states none, from its settings, its labels and its single moves."""
    identity, allowed = Identity(**identities.of_run(settings)).with_labels(*labels), settings.get("budget")
    # Starting weights may have met any game.
    games = [] if "init" in identity.labels else _games_named(settings)
    return identity.but(
        trained=True,
        budget=max(moves, allowed) if moves is not None and isinstance(allowed, int) else moves,
        training_moves=moves,
        trained_on=rules_digests(games) or None,
    )


class RunTerms(BaseModel):
    """The terms on which a run trained, as both its weights and its record give them."""

    settings: dict[str, Any]
    labels: list[Label] = []
    """Those of its identity."""
    identity: Identity = Identity()
    """If it is not given, it follows from the other fields."""
    starting_moves: NonNegativeInt | None = 0
    """The single moves that its starting weights had trained for. None if that is not known."""
    unit: str | None = None
    """What its curve counts, if not the single moves of all its training."""

    @field_serializer("identity")
    def _with_settings_once(self, identity: Identity) -> dict[str, Any]:
        return identity.model_dump(exclude={"training_settings"}, exclude_defaults=True)

    def _complete(self, moves: int | None) -> None:
        """Make the identity agree with the other fields, which a user may have changed in a copy."""
        derived = derived_identity(self.settings, self.labels, moves)
        if "identity" not in self.model_fields_set:
            self.identity = derived
        self.identity = self.identity.with_labels(*self.labels).but(
            training_settings=derived.training_settings
        )
        self.labels = self.identity.labels
        if moves is None:
            self.unit = self.unit or identities.unit_of(self.settings)
        elif self.starting_moves is None:
            self.unit = self.unit or "single moves since its starting weights"
        else:
            self.raise_to(moves + self.starting_moves)

    def raise_to(self, moves: int, budget: int | None = None) -> None:
        """Have the identity tell of at least so many single moves, and at least that budget."""
        moves = max(moves, self.identity.training_moves or 0)
        budget = max(moves, budget or 0, self.identity.budget or 0)
        self.identity = self.identity.but(training_moves=moves, budget=budget)

    @property
    def budget(self) -> int | None:
        """The single moves that the run was allowed, or else those that it made. None if not known."""
        return self.identity.budget


class WeightsHeader(RunTerms):
    """What a weights file says of the run that wrote it.

    That is its `settings`, `steps`, `environment_steps`, `evaluations`, `layout` and `identity`.
    """

    model_config = ConfigDict(strict=True)
    steps: NonNegativeInt
    environment_steps: NonNegativeInt | None = None
    """As in a `Point`."""
    evaluations: list[Point]
    layout: str | None = None
    """For a compiled network, a hash of the features that it reads."""

    @model_validator(mode="after")
    def _complete_identity(self) -> "WeightsHeader":
        self._complete(self.environment_steps)
        return self


def _metadata(header: WeightsHeader) -> dict[str, str]:
    values = header.model_dump(exclude_unset=True)
    values.get("identity", {}).pop("weights_digest", None)  # a reader takes it from the tensors
    return {"dragon": json.dumps({"format": FORMAT, "version": VERSION} | values)}


def write_weights(
    path: str | Path, header: WeightsHeader, tensors: Mapping[str, Any], framework: str = "numpy"
) -> None:
    """Write a weights file, in one step. `framework` is "numpy" or "torch", for the kind of the tensors."""
    # Safetensors writes an array's memory whatever its strides, and refuses tensors that layers share.
    plain = {
        name: one.detach().cpu().contiguous().clone() if framework == "torch" else np.asarray(one, order="C")
        for name, one in tensors.items()
    }
    save = importlib.import_module(f"safetensors.{framework}").save
    write_atomically(Path(path), save(plain, _metadata(header)))


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ValueError(
            f"cannot read {path}: its header is damaged: {first_fault(error.errors())}"
        ) from None
    except (safetensors.SafetensorError, RecursionError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def _digest(content: bytes) -> str:
    tensors = safetensors.deserialize(content)
    return tensors_digest({name: one["data"] for name, one in tensors if not name.startswith(OPTIMIZER)})


class WeightsFile:
    """A weights file, read once: its `header`, its digest and its `tensors` are of the same bytes."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._content = content = self.path.read_bytes()
        with _reading(self.path):
            digest = _digest(content)
            # Safetensors gives the metadata only of a path, which may hold another file by now.
            self._data_at = 8 + int.from_bytes(content[:8], "little")
            self._index = json.loads(content[8 : self._data_at])
            self.header = self._header()
        self.header.identity = self.header.identity.but(weights_digest=digest)

    def _header(self) -> WeightsHeader:
        values = STRICT_JSON.decode((self._index.get("__metadata__") or {}).get("dragon", "null"))
        if not isinstance(values, dict) or values.get("format") != FORMAT:
            raise ValueError(f"it has no {FORMAT} header")
        if (version := values.get("version")) not in range(1, VERSION + 1):
            raise ValueError(f"it is version {version!r:.20}, and this release reads up to {VERSION}")
        if version == VERSION:
            return WeightsHeader.model_validate(values)
        values = values if version == 4 else upgrade_run(upgrade_header(values))
        header = WeightsHeader.model_validate(identities.without_inherited_search(values))
        if self.path.name == BEST:  # it told only of the run up to these weights
            with contextlib.suppress(OSError, ValueError):
                latest = read_header(self.path.with_name(CHECKPOINT))
                if identities.goes_on_from(latest, header):
                    header.settings, header.identity = latest.settings, latest.identity
        return header

    def tensors(self, framework: str = "numpy") -> dict[str, Any]:
        """By name. The other framework is "torch"."""
        load = importlib.import_module(f"safetensors.{framework}").load
        with _reading(self.path):
            return load(self._content)

    def write(self, path: Path, header: WeightsHeader) -> None:
        """Write the same tensors under another header."""
        index = json.dumps(self._index | {"__metadata__": _metadata(header)}).encode()
        index += b" " * (-len(index) % 8)
        write_atomically(path, len(index).to_bytes(8, "little") + index + self._content[self._data_at :])


def read_header(path: str | Path) -> WeightsHeader:
    """The header of a weights file."""
    return WeightsFile(path).header


def read_weights(path: str | Path, framework: str = "numpy") -> tuple[WeightsHeader, dict[str, Any]]:
    """The header of a weights file, and its tensors by name. The other framework is "torch"."""
    file = WeightsFile(path)
    return file.header, file.tensors(framework)


def weights_digest(path: str | Path) -> str:
    """A hash of the network in a weights file, whatever its header and its optimizer hold."""
    content = Path(path).read_bytes()
    with _reading(Path(path)):
        return _digest(content)

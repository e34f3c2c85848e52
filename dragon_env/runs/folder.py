"""The folder of a training run, whichever learner wrote it: its files, and the record of its training."""

import contextlib
import itertools
import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, field_validator, model_validator

from dragon_env.engine.rules import IN_SUITE
from dragon_env.files import first_fault, read_json, write_atomically
from dragon_env.older.counts import upgrade_record
from dragon_env.older.identities import stands_by_its_last, without_inherited_search
from dragon_env.runs.locks import locked
from dragon_env.runs.weights import (
    BEST,
    CHECKPOINT,
    Point,
    RunTerms,
    WeightsHeader,
    read_header,
    weights_digest,
)
from dragon_env.statistics import wilson_interval

_RUNS = Path("runs")
_RECORD_VERSION = 3
_MAX_RECORD_BYTES = 16 << 20


class Training(RunTerms):
    """A run's settings, how long it trained, and its validation curve."""

    steps: int
    evaluations: list[Point] = Field(min_length=1)
    best: Point | None = Field(default=None, exclude=True)
    """The evaluation of the weights that stand for the run."""

    @field_validator("settings")
    @classmethod
    def _check_settings(cls, settings: dict[str, Any]) -> dict[str, Any]:
        games = game if isinstance(game := settings.get("game"), list) and game else [game]
        if not (
            all(isinstance(one, str) for one in games) and isinstance(settings.get("seed", ""), int | None)
        ):
            raise ValueError('they must name the "game" and the "seed"')
        return settings

    @model_validator(mode="after")
    def _complete_identity(self) -> "Training":
        self._complete(self.evaluations[-1].environment_steps)
        if self.best and self.best.environment_steps and self.moves is not None:
            self.raise_to(self.best.environment_steps)  # an older run could lose the checkpoint of its best
        return self

    @property
    def games(self) -> list[str]:
        """The names in its settings: of one game, of several, or "suite"."""
        return game if isinstance(game := self.settings["game"], list) else [game]

    @property
    def game(self) -> str:
        return "+".join(self.games)

    @property
    def on_suite(self) -> bool:
        """Whether it trained on a set of the suite's games, and not on a user's game of that name."""
        if isinstance(self.settings["game"], list):
            return all(name in IN_SUITE for name in self.games)
        return self.game == "suite" and not self.settings.get("rules")

    @property
    def seed(self) -> int | None:
        return self.settings["seed"]

    @property
    def moves(self) -> int | None:
        """The single moves that it made, with those of its starting weights, if they were counted."""
        return self.identity.training_moves

    @property
    def curve(self) -> tuple[list[int], list[float]]:
        """The single moves, or what `unit` says, and the validation win rate, at each evaluation."""
        start = self.starting_moves or 0
        steps = [start + (point.environment_steps or point.steps) for point in self.evaluations]
        return steps, [point.wins / point.games for point in self.evaluations]


class RunFolder:
    """The paths of a run's files, which need not exist. docs/training.md describes each.

    They are `best`, `checkpoint`, `record`, `test`, `curve`, `scalars` and `tensorboard`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = path = Path(path)
        self.best, self.checkpoint = path / BEST, path / CHECKPOINT
        self.record, self.test = path / "result.json", path / "test.json"
        self.curve, self.scalars = path / "learning_curve.png", path / "scalars.csv"
        self.tensorboard = path / "tensorboard"
        self.history, self.best_model = path / "history.json", path / "best_model.zip"
        if self.history.exists() and not self.checkpoint.exists():  # the folder of a WinRateCallback
            self.record = self.history
        self._held: int | None = None

    def __str__(self) -> str:
        return str(self.path)

    @classmethod
    def new(cls, game: str, seed: int) -> "RunFolder":
        """Make a folder under `runs` that no run has used."""
        for count in itertools.count(1):
            path = _RUNS / (f"{game}-seed{seed}" + (f"-{count}" if count > 1 else ""))
            with contextlib.suppress(FileExistsError):
                path.mkdir(parents=True)
                return cls(path)
            if not _RUNS.is_dir():
                break
        raise ValueError(f"{_RUNS} is not a folder: name another with --out")

    @classmethod
    def of_seed(cls, parent: str | Path, seed: int) -> "RunFolder":
        return cls(Path(parent) / f"seed{seed}")

    @classmethod
    def latest(cls, game: str | None, seed: int | None) -> "RunFolder":
        """The run under `runs` that saved last, among those of this game and seed where given."""
        name = f"{game or '*'}-seed{'*' if seed is None else seed}"
        found = [cls(path) for path in (*_RUNS.glob(name), *_RUNS.glob(f"{name}-*"))]
        if not (begun := [run for run in found if run.checkpoint.exists()]):
            raise ValueError(f"there is no such run to resume in {_RUNS}: name its folder with --out")
        return max(begun, key=lambda run: run.checkpoint.stat().st_mtime)

    def check_unused(self) -> None:
        """Refuse a folder in which a new run would overwrite anything that was learned."""
        with contextlib.suppress(ValueError):
            learned = any(path.exists() and read_header(path).steps for path in (self.checkpoint, self.best))
            if not (learned or self.record.exists() or self.curve.exists()):
                return
        raise ValueError(
            f"{self} already holds a run: go on with --resume, or name another folder with --out"
        )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other trainers out."""
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path / ".lock", f"another process is training in {self}"):
            # Windows opens no folder, and lets nobody move one that has an open file.
            self._held = None if os.name == "nt" else os.open(self.path, os.O_RDONLY)
            try:
                yield
            finally:
                if self._held is not None:
                    os.close(self._held)
                self._held = None

    def check_held(self) -> None:
        """Refuse to go on if the path no longer leads to the folder that was locked."""
        with contextlib.suppress(FileNotFoundError):
            if self._held is None or os.path.samestat(os.fstat(self._held), self.path.stat()):
                return
        raise ValueError(
            f"{self} was moved or deleted, so its run stops: go on with --resume --out and its new name"
        )

    @property
    def weights(self) -> Path:
        """The weights that stand for the run: the best, or the latest while it has no best."""
        with contextlib.suppress(OSError, ValueError):
            if self.checkpoint.exists() and stands_by_its_last(read_header(self.best)):
                return self.checkpoint
        return self.best if self.best.exists() else self.checkpoint

    def weights_digest(self) -> str | None:
        """What tells those weights from all others. None if the folder holds no weights."""
        return weights_digest(self.weights) if self.weights.is_file() else None

    def write_record(self, latest: WeightsHeader, best: Point, budget_spent: bool = False) -> dict[str, Any]:
        """Write the record of a run that has ended, and return it."""
        rate = {"win_rate": best.wins / best.games, "ci95": wilson_interval(best.wins, best.games)}
        digest = self.weights_digest() or latest.identity.weights_digest
        latest = latest.model_copy(update={"identity": latest.identity.but(weights_digest=digest)})
        record = {"version": _RECORD_VERSION} | latest.model_dump(exclude={"layout"}, exclude_unset=True)
        record |= {"budget_spent": budget_spent, "best": best.model_dump(exclude_unset=True) | rate}
        write_atomically(self.record, json.dumps(record, indent=2) + "\n")
        return record

    def how_to_test(self) -> str:
        """The advice for a run that has not played the test deals."""
        training = load_training(self.path)
        command, out = (
            (["suite"], self) if training.on_suite else (["eval", "--game", training.games[0]], self.test)
        )
        return f"make one with {shlex.join(['dragon', *command, '--agent', str(self), '--out', str(out)])}"


def weights_at(source: str | Path) -> Path:
    """A weights file itself, or the one that stands for a run's folder."""
    return RunFolder(source).weights if Path(source).is_dir() else Path(source)


def load_training(run: str | Path) -> Training:
    """A finished run's `settings`, `identity` and `curve`, from its folder or from the record in it."""
    run = Path(run)
    path = RunFolder(run).record if run.is_dir() else run
    if run.is_dir() and not path.exists():
        raise ValueError(f"{run} is not the folder of a finished run: it has no {path.name}")
    record = read_json(path, _MAX_RECORD_BYTES)
    version = record.get("version", 1) if isinstance(record, dict) else 1
    if version not in range(1, _RECORD_VERSION + 1):
        raise ValueError(f"{path} is version {version!r:.20}, and this release reads up to {_RECORD_VERSION}")
    if version != _RECORD_VERSION:
        record = without_inherited_search(record if version == 2 else upgrade_record(record))
    try:
        return Training.model_validate(record)
    except ValidationError as error:
        raise ValueError(f"{path} is not what a training run writes: {first_fault(error.errors())}") from None

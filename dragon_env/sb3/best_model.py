"""The folder of a `WinRateCallback`: the model that has won most, and the history of its training."""

import io
import itertools
import json
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dragon_env.evaluation.model_record import ATTRIBUTE, ModelRecord
from dragon_env.files import write_atomically
from dragon_env.runs.folder import RunFolder, load_training
from dragon_env.runs.weights import Point, WeightsHeader


def _with_record(content: bytes, record: ModelRecord) -> bytes:
    """A model's zip, with another record."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        data = json.loads(old.read("data")) | {ATTRIBUTE: record.model_dump(mode="json")}
        for name in old.namelist():
            new.writestr(name, json.dumps(data, indent=4) if name == "data" else old.read(name))
    return out.getvalue()


class BestModel:
    """Its files are always of one training. Another takes the folder over only with a better model."""

    def __init__(self, path: str | Path) -> None:
        self.run = RunFolder(path)
        self.zip, self.statistics = self.run.best_model, self.run.path / "vecnormalize.pkl"
        self.run.record = self.run.history
        self.run.path.mkdir(parents=True, exist_ok=True)
        self._replayed: dict[str, int | None] = {}

    def record(self) -> ModelRecord | None:
        """Of the model that it holds now, if any. Nothing is unpickled."""
        try:
            with zipfile.ZipFile(self.zip) as file:
                values = json.loads(file.read("data")).get(ATTRIBUTE)
        except (FileNotFoundError, zipfile.BadZipFile, KeyError):
            return None
        return ModelRecord.read(values)

    def evaluations(self) -> list[Point]:
        return load_training(self.run.history).evaluations if self.run.history.exists() else []

    def _stored_wins(
        self, stored: ModelRecord | None, now: ModelRecord, replay: Callable[[Path], int | None]
    ) -> int | None:
        """Those of its model on the present deals. None if it has none that plays them on the same terms."""
        assert now.score is not None
        terms = now.score.games, now.scored_in
        if stored and stored.score and (stored.score.games, stored.scored_in) == terms:
            return stored.score.wins
        if not self.zip.exists():
            return None
        if (key := repr((stored and stored.identity.weights_digest, terms))) not in self._replayed:
            self._replayed[key] = replay(self.zip)
        return self._replayed[key]

    def offer(self, model: Any, now: ModelRecord, replay: Callable[[Path], int | None]) -> bool:
        """Save a model that has just got `now.score`, unless the one here is as good. True if it did."""
        stored = self.record()
        wins = self._stored_wins(stored, now, replay)
        if wins is not None and now.score and wins >= now.score.wins:
            return False
        model.save(content := io.BytesIO())
        if wins is None or not (stored and stored.training == now.training):
            self._set_aside()
        if (normalising := model.get_vec_normalize_env()) is not None:
            write_atomically(self.statistics, pickle.dumps(normalising))  # as its `save` does
        write_atomically(self.zip, _with_record(content.getvalue(), now))
        return True

    def _set_aside(self) -> None:
        if files := [path for path in (self.zip, self.statistics, self.run.history) if path.exists()]:
            names = (self.run.path / f"earlier-{count}" for count in itertools.count(1))
            (folder := next(path for path in names if not path.exists())).mkdir()
            for path in files:
                path.rename(folder / path.name)

    def update(self, now: ModelRecord, header: WeightsHeader, budget_spent: bool) -> None:
        """If the model here is of this training, write its history, and charge it with the moves since."""
        stored = self.record()
        if not (stored and stored.score and now.goes_on_from(stored)):
            return
        identity = now.identity.but(weights_digest=stored.identity.weights_digest)
        if (latest := stored.model_copy(update={"identity": identity, "moves": now.moves})) != stored:
            write_atomically(self.zip, _with_record(self.zip.read_bytes(), latest))
        header.identity = identity
        self.run.write_record(header, stored.score, budget_spent)

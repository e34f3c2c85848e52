"""A run's logs, as a CSV file and for TensorBoard. Resuming drops what was logged past the checkpoint."""

import csv
import io
import time
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from dragon_env.toolkit import RunFolder, write_atomically, writing

_HEADER = ("steps", "environment_steps", "name", "value")
Counts = Callable[[], tuple[int, int | None]]


def _cell(value: Any) -> float | str | None:
    """A number or a text. Pictures and arrays are for TensorBoard alone."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + value  # or it would be a formula
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    return float(value) if isinstance(value, Real) else None


def restart(first_step: int) -> Event:
    """What tells TensorBoard to forget the events from a step on."""
    return Event(wall_time=time.time(), step=first_step, session_log=SessionLog(status=SessionLog.START))


class Table:
    """The CSV file. It has a line for each value, so that names may come and go."""

    def __init__(self, folder: RunFolder, first_step: int, counts: Counts) -> None:
        self._path, self._counts = folder.scalars, counts
        text = self._path.read_text(encoding="utf-8-sig") if self._path.exists() else ""
        rows = csv.reader(io.StringIO(text[: text.rfind("\n") + 1]))  # a kill may have left half a line
        kept = [
            row
            for row in rows
            if len(row) == len(_HEADER) and row[0].isdecimal() and int(row[0]) < first_step
        ]
        csv.writer(start := io.StringIO(), lineterminator="\n").writerows([_HEADER, *kept])
        write_atomically(self._path, start.getvalue())

    def add(self, values: Mapping[str, Any]) -> None:
        counts, cells = self._counts(), {name: _cell(value) for name, value in values.items()}
        with writing(self._path), self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(
                (*counts, _cell(name), cell) for name, cell in cells.items() if cell is not None
            )


class ScalarLog:
    """Both logs, for a learner that has only numbers to tell."""

    def __init__(self, folder: RunFolder, first_step: int, counts: Counts) -> None:
        self._table, self._path, self._counts = Table(folder, first_step, counts), folder.tensorboard, counts
        with writing(self._path):
            self._board = EventFileWriter(str(self._path))
            self._board.add_event(restart(first_step))

    def add(self, scalars: Mapping[str, float]) -> None:
        self._table.add(scalars)
        summary = Summary(value=[Summary.Value(tag=name, simple_value=one) for name, one in scalars.items()])
        with writing(self._path):
            self._board.add_event(Event(wall_time=time.time(), step=self._counts()[0], summary=summary))
            self._board.flush()

    def close(self) -> None:
        with writing(self._path):
            self._board.close()

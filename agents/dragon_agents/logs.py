"""A run's logs: Stable-Baselines3's logger, writing to TensorBoard and to a CSV file."""

import csv
import io
import sys
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, SeqWriter, TensorBoardOutputFormat
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tqdm import tqdm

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


class _Table(KVWriter, SeqWriter):
    """A line for each value, so that names may come and go. Messages go to the terminal."""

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

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        cells = {name: _cell(value) for name, value in key_values.items() if "csv" not in key_excluded[name]}
        with writing(self._path), self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(
                (*self._counts(), _cell(name), cell) for name, cell in cells.items() if cell is not None
            )

    def write_sequence(self, sequence: list[str]) -> None:
        tqdm.write(" ".join(sequence), file=sys.stderr)

    def close(self) -> None:
        pass


class _Board(TensorBoardOutputFormat):
    def write(self, *arguments: Any, **keywords: Any) -> None:
        with writing(Path(self.writer.log_dir)):
            super().write(*arguments, **keywords)


def run_logger(folder: RunFolder, first_step: int, counts: Counts) -> Logger:
    """It keeps what was logged before `first_step`, and drops what a stopped run logged from there on."""
    board: Any = _Board(str(folder.tensorboard))
    board.writer.file_writer.add_event(Event(session_log=SessionLog(status=SessionLog.START)), first_step)
    return Logger(str(folder), [board, _Table(folder, first_step, counts)])

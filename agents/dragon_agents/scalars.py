"""A run's scalars, for TensorBoard and as a CSV file."""

import csv
from collections.abc import Mapping

from torch.utils.tensorboard import SummaryWriter

from dragon_env.toolkit import RunFolder, write_atomically

_HEADER = "steps,environment_steps,name,value\n"


class Scalars:
    """Keeps what was logged before `first_step`, and drops what a stopped run logged after its checkpoint."""

    def __init__(self, folder: RunFolder, first_step: int) -> None:
        path = folder.scalars
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True) if path.exists() else []
        kept = [line for line in lines if line.endswith("\n") and _steps_of(line) in range(first_step)]
        write_atomically(path, _HEADER + "".join(kept))
        self._file = path.open("a", encoding="utf-8", newline="")
        self._rows = csv.writer(self._file, lineterminator="\n")
        self._board = SummaryWriter(str(folder.tensorboard), purge_step=first_step)

    def write(self, steps: int, environment_steps: int | None, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._rows.writerow((steps, environment_steps, name, float(value)))
            self._board.add_scalar(name, value, steps)
        self._file.flush()

    def close(self) -> None:
        self._file.close()
        self._board.close()


def _steps_of(line: str) -> int:
    first = line.partition(",")[0]
    return int(first) if first.isdecimal() else -1

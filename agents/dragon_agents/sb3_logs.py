"""Stable-Baselines3's logger, writing to a run's logs."""

import sys
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, SeqWriter, TensorBoardOutputFormat
from tqdm import tqdm

from dragon_agents.logs import Counts, Table, restart
from dragon_env.toolkit import RunFolder, writing


class _Table(Table, KVWriter, SeqWriter):
    """Messages go to the terminal."""

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        self.add({name: value for name, value in key_values.items() if "csv" not in key_excluded[name]})

    def write_sequence(self, sequence: list[str]) -> None:
        tqdm.write(" ".join(sequence), file=sys.stderr)

    def close(self) -> None:
        pass


class _Board(TensorBoardOutputFormat):
    def write(self, *arguments: Any, **keywords: Any) -> None:
        with writing(Path(self.writer.log_dir)):
            super().write(*arguments, **keywords)


def run_logger(folder: RunFolder, first_step: int, counts: Counts) -> Logger:
    board: Any = _Board(str(folder.tensorboard))
    board.writer.file_writer.add_event(restart(first_step))
    return Logger(str(folder), [_Table(folder, first_step, counts), board])

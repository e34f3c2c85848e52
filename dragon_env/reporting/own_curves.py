"""Learning curves that a user has measured: win rates on validation deals against single moves."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dragon_env.files import read_text

Curve = tuple[Sequence[float], Sequence[float]]

_COLUMNS = ("moves", "win_rate")
_MAX_BYTES = 16 << 20


def _in_file(path: Path) -> list[list[str]]:
    lines = [line for line in read_text(path, _MAX_BYTES).lower().splitlines() if line.strip(" \t,;")]
    rows = list(csv.DictReader(lines, skipinitialspace=True))
    if not rows or not rows[0].keys() >= {*_COLUMNS}:
        raise ValueError(f"{path} must be a CSV file whose first line is {','.join(_COLUMNS)}")
    return [[row[name] for row in rows] for name in _COLUMNS]


def _checked(curve: Any) -> Curve:
    is_file = isinstance(curve, str | os.PathLike)
    what, columns = (curve, _in_file(Path(curve))) if is_file else ("a curve", curve)
    try:
        moves, rates = np.array(columns, float).reshape(2, len(columns[0]))
    except (TypeError, ValueError, LookupError) as error:
        raise ValueError(
            f"{what} must be two equally long lists of numbers, moves and win rates: {error}"
        ) from None
    if not (len(moves) and (np.diff(moves, prepend=-1) > 0).all() and np.isfinite(moves[-1])):
        raise ValueError(f"the moves of {what} must rise from each point to the next")
    if not ((rates >= 0) & (rates <= 1)).all():
        raise ValueError(f"the win rates of {what} must be shares from 0 to 1, not percentages")
    return moves.tolist(), rates.tolist()


def own_curves(given: Any) -> list[Curve]:
    """From a list with a pair of moves and win rates, or a CSV file of those, for each seed."""
    return [_checked(curve) for curve in ([given] if isinstance(given, str | os.PathLike) else given)]

"""A report's table, in Markdown, CSV and LaTeX. In each, a user's names stay text."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields


@dataclass(frozen=True)
class Row:
    """One method on one game."""

    game: str
    method: str
    published: bool
    """Whether it is one of the package's baselines."""
    track: str
    steps: int | None
    """Environment steps of training, the mean of the seeds."""
    split: str
    deals: int
    win_rate: float
    """The mean of the seeds."""
    low: float
    high: float
    """With `low`, the 95% interval over seeds and deals."""
    deviation: float | None
    seeds: tuple[float, ...]
    """The win rate of each."""
    seconds_per_game: float


_HEAD = ["game", "method", "steps", "wins (%)", "95% interval", "SD", "each seed", "deals"]
_NAME_COLUMNS = 2
_LATEX_SIGNS = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would belong to the \\ before it.
    "[": "{[}",
    "*": "{*}",
}


def _steps_in_words(steps: int) -> str:
    size, letter = next((unit for unit in ((1e6, "M"), (1e3, "k")) if steps >= unit[0]), (1, ""))
    return f"{float(f'{steps / size:.3g}'):g}{letter}"


def _cells(row: Row) -> list[str]:
    cells = [
        row.game,
        row.method + " (baseline)" * row.published + " (sees all cards)" * (row.track == "reveal"),
        "" if row.steps is None else _steps_in_words(row.steps),
        f"{100 * row.win_rate:.1f}",
        f"{100 * row.low:.1f} to {100 * row.high:.1f}",
        "" if row.deviation is None else f"{100 * row.deviation:.1f}",
        "" if row.deviation is None else ", ".join(f"{100 * rate:.1f}" for rate in row.seeds),
        f"{row.deals:,} {'chosen' if row.split == 'other' else row.split}",
    ]
    return [" ".join(cell.split()) for cell in cells]


def markdown(rows: Sequence[Row]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in cells) + " |\n"

    rule = "|---" * _NAME_COLUMNS + "|--:" * (len(_HEAD) - _NAME_COLUMNS) + "|\n"
    return line(_HEAD) + rule + "".join(line(_cells(row)) for row in rows)


def latex(rows: Sequence[Row]) -> str:
    """A `tabular` for the booktabs package, with a rule between games."""

    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(str.maketrans(_LATEX_SIGNS)) for cell in cells) + r" \\"

    columns = "l" * _NAME_COLUMNS + "r" * (len(_HEAD) - _NAME_COLUMNS)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(_HEAD)]
    for at, row in enumerate(rows):
        lines += [r"\midrule"] * (at == 0 or row.game != rows[at - 1].game) + [line(_cells(row))]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    name = " ".join(name.split())
    return "'" * name.startswith(tuple("=+-@")) + name


def comma_separated(rows: Sequence[Row]) -> str:
    """Every field of the rows, unrounded."""
    text = io.StringIO()
    writer = csv.DictWriter(text, [field.name for field in fields(Row)], lineterminator="\n")
    writer.writeheader()
    for row in rows:
        names = {"game": _as_text(row.game), "method": _as_text(row.method)}
        writer.writerow(asdict(row) | names | {"seeds": " ".join(map(str, row.seeds))})
    return text.getvalue()

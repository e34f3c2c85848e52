"""A report's table, in Markdown, CSV and LaTeX. In each, a user's names stay text."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import groupby
from typing import Any, NamedTuple

from dragon_env.reporting.protocol import in_a_sentence
from dragon_env.runs.labels import LABELS, Label


@dataclass(frozen=True)
class Row:
    """One method on one game."""

    game: str
    method: str
    published: bool
    """Whether it is one of the package's baselines."""
    track: str
    steps: int | None
    """Single moves of training: the mean of the seeds, or else the budget that their results state."""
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
    floor: float | None
    """What `random` or `first` wins of these deals with the same moves on offer, whichever is more."""
    floor_agent: str | None
    labels: tuple[Label, ...]
    outside_protocol: tuple[str, ...]
    """Each reason why it is, if it is."""
    simulated_moves: float | None = None
    """The single moves made in search, in a game. None where they were not counted."""
    valued_positions: float | None = None
    """Likewise, the positions given to a network."""
    open_class: bool = False


_HEAD = ["game", "method", "moves", "wins (%)", "95% interval", "floor (%)", "SD", "each seed", "deals"]
_NAME_COLUMNS = 2
_LATEX_SIGNS = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "†": r"\dag{}",
    # At the start of a row, these would belong to the \\ before it.
    "[": "{[}",
    "*": "{*}",
}


def steps_in_words(steps: float | None) -> str:
    if steps is None:
        return ""
    size, letter = next((unit for unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if steps >= unit[0]), (1, ""))
    return f"{float(f'{steps / size:.3g}'):g}{letter}"


def _footnotes(rows: Sequence[Any]) -> dict[tuple[str, ...], int]:
    """A number for each set of reasons why rows are outside the protocol."""
    reasons = dict.fromkeys(row.outside_protocol for row in rows if row.outside_protocol)
    return {some: number for number, some in enumerate(reasons, 1)}


def _footnote_lines(rows: Sequence[Any]) -> list[str]:
    return [f"†{number} {in_a_sentence(some)}" for some, number in _footnotes(rows).items()]


def marked_name(row: Any) -> str:
    """Of a row's method, with its terms."""
    remarks = (
        ["baseline"] * row.published
        + ["open class"] * row.open_class
        + ["sees all cards"] * (row.track == "reveal")
        + [LABELS[label] for label in row.labels]
    )
    return " ".join(row.method.split()) + f" ({', '.join(remarks)})" * bool(remarks)


def _cells(row: Row, name: str) -> list[str]:
    return [
        row.game,
        name,
        steps_in_words(row.steps),
        f"{100 * row.win_rate:.1f}",
        f"{100 * row.low:.1f} to {100 * row.high:.1f}",
        "" if row.floor is None else f"{100 * row.floor:.1f}",
        "" if row.deviation is None else f"{100 * row.deviation:.1f}",
        "" if row.deviation is None else ", ".join(f"{100 * rate:.1f}" for rate in row.seeds),
        f"{row.deals:,} {'chosen' if row.split == 'other' else row.split}",
    ]


class Layout(NamedTuple):
    """The columns of one kind of table."""

    row: type
    head: list[str]
    cells: Callable[[Any, str], list[str]]
    """From a row, and the name to show for its method."""

    def lines(self, rows: Sequence[Any]) -> list[list[str]]:
        marks = {reasons: f" †{number}" for reasons, number in _footnotes(rows).items()}
        return [self.cells(row, marked_name(row) + marks.get(row.outside_protocol, "")) for row in rows]


OF_GAMES = Layout(Row, _HEAD, _cells)
WITH_SEARCH = Layout(
    Row,
    [*_HEAD, "moves simulated", "positions valued"],
    lambda row, name: [*_cells(row, name), *map(steps_in_words, (row.simulated_moves, row.valued_positions))],
)


def markdown(rows: Sequence[Any], layout: Layout) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in cells) + " |\n"

    rule = "|---" * _NAME_COLUMNS + "|--:" * (len(layout.head) - _NAME_COLUMNS) + "|\n"
    table = line(layout.head) + rule + "".join(map(line, layout.lines(rows)))
    return table + "".join(f"\n{note}\n" for note in _footnote_lines(rows))


def _latex_text(text: str) -> str:
    return text.translate(str.maketrans(_LATEX_SIGNS))


def latex(rows: Sequence[Any], layout: Layout) -> str:
    """A `tabular` for the booktabs package, with a rule between games. Its footnotes follow it."""

    def line(cells: list[str]) -> str:
        return " & ".join(map(_latex_text, cells)) + r" \\"

    columns = "l" * _NAME_COLUMNS + "r" * (len(layout.head) - _NAME_COLUMNS)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(layout.head)]
    for _, of_one_game in groupby(layout.lines(rows), key=lambda cells: cells[0]):
        lines += [r"\midrule", *map(line, of_one_game)]
    notes = [rf"\par{{\footnotesize {_latex_text(note)}}}" for note in _footnote_lines(rows)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", *notes, ""])


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    name = " ".join(name.split())
    return "'" * name.startswith(tuple("=+-@")) + name


def _in_csv(name: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return ("; " if name == "outside_protocol" else " ").join(map(str, value))
    return _as_text(value) if isinstance(value, str) else value


def comma_separated(rows: Sequence[Any], layout: Layout) -> str:
    """Every field of the rows, unrounded."""
    text = io.StringIO()
    writer = csv.DictWriter(text, [field.name for field in fields(layout.row)], lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _in_csv(name, value) for name, value in asdict(row).items()} for row in rows)
    return text.getvalue()

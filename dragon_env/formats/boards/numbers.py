"""A plain list of deal numbers."""

import re
from collections.abc import Iterator

from dragon_env.engine.deals import check_deal
from dragon_env.formats.boards.board import Line, on_line
from dragon_env.formats.boards.text import split_label

_WORD = re.compile(r"""[^ ,;"'\[\]]+""")
_NUMBERS = re.compile(r"""[ ,;"'\[-]*\d[\d ,;"'\[\].eE+-]*""")
_THOUSANDS = re.compile(r"(?<![\d,])\d{1,3}(?:(?:,\d{3}){1,6}(?!,?\d)| 0\d\d\b)")


def recognises(lines: list[Line]) -> bool:
    return any(_NUMBERS.fullmatch(row) and split_label(row)[0] is None for _, row in lines[:3])


def skipped(prose: list[Line]) -> Iterator[str]:
    """A board shows when a line is missing, but a list does not: so say what was skipped, a header aside."""
    for at, (line, row) in enumerate(prose):
        if re.match(r"\d+[ ,;]", row):
            raise ValueError(f"line {line}: write a deal number alone, or put # before a remark")
        if at or re.search(r"\d|^\W*(#|nan\b|inf(inity)?\b|null\b)", row, re.I):  # a lost cell is no header
            yield f"line {line} is skipped as a title: {row!r:.40}"


def read(lines: list[Line]) -> Iterator[int]:
    rows = [_WORD.findall(row) for _, row in lines]
    if len(rows) > 1 and len(rows[0]) > 1 and len(set(map(len, rows))) == 1 and not lines[0][1].endswith(","):
        raise ValueError("this looks like a table: keep only the column of deal numbers")
    for (line, text), words in zip(lines, rows, strict=True):
        with on_line(line):
            if grouped := _THOUSANDS.search(text):
                raise ValueError(
                    f"{grouped[0]!r} may be one number or several: write one with no separator, "
                    "and several with a comma and a space between them"
                )
            for word in words:
                if not (word.isdecimal() and len(word) <= 20):
                    raise ValueError(f"{word!r:.40} is not a deal number")
                yield check_deal(int(word))

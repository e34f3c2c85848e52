"""A plain list of deal numbers."""

import re
from array import array
from collections.abc import Iterator
from itertools import islice

from dragon_env.engine.deals import LAST_DEAL, check_deal
from dragon_env.formats.boards.board import Line, on_line
from dragon_env.formats.boards.text import one_by_one, split_label

MAX_LISTED = 1_000_000

_WORD = re.compile(r"""[^\s,;"'\[\]]+""")
_NUMBERS = re.compile(r"""[\s,;"'\[-]*\d[\d\s,;"'\[\].eE+-]*""")
_THOUSANDS = re.compile(r"(?<![\d,.])\d{1,3}(?:(?:,\d{3}){1,6}(?!,?\d)| 0\d\d\b)")
_FLOAT = re.compile(r"(\d{1,20})(?:\.(\d{0,40}))?(?:[eE]\+?(\d\d?))?")
_EXACT_IN_A_FLOAT = 1 << 53
_ROWS_FOR_SHAPE, _START_OF_A_ROW = 1000, 1000


def recognises(lines: list[Line]) -> bool:
    starts = (row[:_START_OF_A_ROW] for _, row in islice(one_by_one(lines), 3))
    return any(_NUMBERS.fullmatch(row) and split_label(row)[0] is None for row in starts)


def skipped(prose: list[Line]) -> Iterator[str]:
    """A board shows when a line is missing, but a list does not: so say what was skipped, a header aside."""
    for at, (line, row) in enumerate(prose):
        if re.match(r"\d+[ ,;]", row):
            raise ValueError(f"line {line}: write a deal number alone, or put # before a remark")
        if at or re.search(r"\d|^\W*(#|nan\b|inf(inity)?\b|null\b)", row, re.I):  # a lost cell is no header
            yield f"line {line} is skipped as a title: {row!r:.40}"


def doubts_about_zero(lines: list[Line], remarks: list[Line]) -> Iterator[str]:
    """pandas heads a column that has no name with 0. Only a list that counts on from there is let through."""
    (line, first), *later = islice(one_by_one(lines), 2)
    if first == "0" and later and not any(above <= line for above, _ in remarks):
        advice = (
            'if it is the header that pandas writes, remove it; if it is deal 0, put a line "deal" above it'
        )
        if later[0][1] != "1":
            raise ValueError(f"line {line}: this 0 may not be a deal: {advice}")
        yield f"line {line} is read as deal 0: {advice}"


def _is_table(rows: list[str], header: str) -> bool:
    """Whether rows, of which one has several numbers, are those of a table and not of one long list."""
    if (brackets := sum(row.count("[") for row in rows)) > 0:
        return brackets > 1
    cells = [row.count(",") + row.count(";") for row in rows]
    has_names = len(_WORD.findall(header)) > 1 and header.count(",") + header.count(";") == cells[0]
    if len(rows) == 1:
        return has_names and cells[0] > 0
    if all(row.endswith(",") for row in rows[:-1]):  # a list that goes on, or a last column that is empty
        return len(set(cells)) == 1 and (has_names or ", " not in rows[0])
    counts = [sum(1 for _ in _WORD.finditer(row)) for row in rows]
    return has_names or len(set(counts)) < len(counts) or (len(set(cells)) == 1 and cells[0] > 0)


def _from_float(word: str) -> int:
    """As `np.savetxt` and pandas write whole numbers."""
    whole, fraction, exponent = found.groups("") if (found := _FLOAT.fullmatch(word)) else ("", "", "")
    if not whole or fraction[(shift := int(exponent or 0)) :].strip("0"):
        raise ValueError(f"{word!r:.40} is not a deal number")
    if fraction == "000" and len(whole) <= 3 and not exponent:
        raise ValueError(f"{word!r} may be {whole} or {whole}000: write it with no point")
    if shift > len(fraction) or (number := int(whole + fraction[:shift])) >= _EXACT_IN_A_FLOAT:
        raise ValueError(
            f"{word!r:.40} is not a deal number, as it may have been rounded: "
            'write all its digits, as np.savetxt does with fmt="%d"'
        )
    return number


def _number(word: str) -> int:
    if word.isdecimal() and len(word) <= 20:
        return number if (number := int(word)) <= LAST_DEAL else check_deal(number)
    return _from_float(word)


def _numbers(row: str) -> Iterator[int]:
    if ("," in row or " 0" in row) and (grouped := _THOUSANDS.search(row)):
        raise ValueError(
            f"{grouped[0]!r} may be one number or several: write one with no separator, "
            "and several with a comma and a space between them"
        )
    return map(_number, map(re.Match.group, _WORD.finditer(row)))


def read(lines: list[Line], prose: list[Line]) -> "array[int]":
    first = dict(islice(one_by_one(lines), _ROWS_FOR_SHAPE))
    header = next((row for line, row in reversed(prose) if line < lines[0][0]), "")
    deals, may_be_table = array("Q"), True
    try:
        for line, row in one_by_one(lines):
            if row.isdecimal() or _WORD.fullmatch(row):
                deals.append(_number(row))
            else:
                if (
                    may_be_table
                    and any(islice(_WORD.finditer(row), 1, None))
                    and not _THOUSANDS.fullmatch(row)
                ):
                    if _is_table(list((first | {line: row}).values()), header):
                        raise ValueError("this looks like a table: keep only the column of deal numbers")
                    may_be_table = False
                deals.extend(islice(_numbers(row), MAX_LISTED + 1))
            if len(deals) > MAX_LISTED:
                raise ValueError(f"a list holds at most {MAX_LISTED:,} deals")
    except ValueError:
        with on_line(line):  # entering it for each of a million lines would take longer than reading them
            raise
    return deals

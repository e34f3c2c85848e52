"""Parting a board from the lines of words above and below it."""

import re
from itertools import takewhile

from dragon_env.formats.boards.board import Line
from dragon_env.formats.boards.remarks import is_draw_count
from dragon_env.formats.boards.text import is_prose

_VERDICT = re.compile(r"Winnable, in \d|Not winnable,|Undecided after \d")
_NUMBERED_MOVE = re.compile(r"\d+\. .*\b(?:onto|to|draw|turn|deal|concede)\b")


def _without_answer(lines: list[Line]) -> list[Line]:
    """Less the verdict and the moves that `dragon solve` prints below a board."""
    end = next((at for at, (_, row) in enumerate(lines) if _VERDICT.match(row)), len(lines))
    later = [(line, row) for line, row in lines[end + 1 :] if not _NUMBERED_MOVE.match(row)]
    for line in (line for line, row in later if not is_prose(row)):
        raise ValueError(
            f"line {line} comes after a verdict: keep one printed position, or write several with --json"
        )
    return lines[:end] + later


def split_prose(lines: list[Line]) -> tuple[list[Line], list[Line]]:
    """The lines of cards or numbers; and those of the title, the footer and the draw count."""
    lines = _without_answer(lines)
    title = list(takewhile(lambda line: is_prose(line[1]), lines))
    footer = list(takewhile(lambda line: is_prose(line[1]), reversed(lines[len(title) :])))
    body = lines[len(title) : len(lines) - len(footer)]
    draws = {(line, row) for line, row in body if row[:1].isalpha() and is_draw_count(row)}
    return [line for line in body if line not in draws], sorted([*title, *draws, *footer])

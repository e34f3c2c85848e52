"""Parting a board from the lines of words above and below it."""

import re
from itertools import accumulate, takewhile

from dragon_env.engine.cards import N_CARDS, N_PILES
from dragon_env.formats.boards.board import Line
from dragon_env.formats.boards.remarks import is_draw_count
from dragon_env.formats.boards.text import count_cards, is_prose, split_label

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


def check_one_board(lines: list[Line]) -> None:
    """Refuse a solver's log. A slip may repeat one label or a few cards, and gets a message of its own."""
    piles = [(line, label) for line, row in lines if isinstance(label := split_label(row)[0], int)]
    first_lines = {label: line for line, label in reversed(piles)}
    again = [line for line, label in piles if first_lines[label] != line]
    totals = list(accumulate(0 if is_prose(row) else count_cards(row) for _, row in lines))
    if len(again) > 2:
        line = again[0]
    elif totals[-1] > N_CARDS + 2 * N_PILES:
        line = next(line for (line, _), total in zip(lines, totals, strict=True) if total > N_CARDS)
    else:
        return
    raise ValueError(
        f"line {line} goes on past the first board, as a solver's log with several boards does: "
        "a file holds one board, so keep only that"
    )

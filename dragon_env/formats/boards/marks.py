"""Punctuation that singles some cards out. The program that wrote it may have its own order of the cards."""

import re

from dragon_env.formats.boards.board import Board, Line
from dragon_env.formats.boards.text import CARD, UNSEEN, split_label

_SIGNS = "|/*•.-\"'"
_QUOTES = "\"'"  # those at the ends of a line have been stripped
_CARD = re.compile(rf"{CARD}|{UNSEEN}", re.I)


def _marked_lines(sign: str, piles: dict[int, list[str]], others: dict[int, list[str]]) -> list[int]:
    """Each row comes as what stands before, between and after its cards."""
    gaps = {line: tuple(gap.count(sign) for gap in row[1:-1]) for line, row in piles.items() if row[2:]}
    if len(set(gaps.values())) > 1 and len(set().union(*gaps.values())) > 1:
        return [line for line, counts in gaps.items() if any(counts)]
    leading = [line for line, row in (piles | others).items() if row[0].endswith(sign)]
    if sign not in _QUOTES and leading and not piles.keys() <= set(leading):
        return leading
    # In `6S* 2D` the sign belongs to a card, although it stands between all of them.
    return [line for line, row in piles.items() if row[2:] and row[1] == f"{sign} " and sign not in row[-1]]


def check_unmarked(board: Board, lines: list[Line]) -> None:
    """A sign is a mere separator if it stands alike between all cards, or at the same places of each pile."""
    parts = {line: _CARD.split(split_label(text)[1]) for line, text in lines}
    piles, others = (
        {row.line: parts[row.line] for row in rows if row and row.cards}
        for rows in (board.piles, [board.stock, board.waste])
    )
    for sign in _SIGNS:
        if marked := _marked_lines(sign, piles, others):
            raise ValueError(
                f"line {min(marked)}: {sign} may mark face-down cards, in a form whose order is not known: "
                "put those cards in brackets, and start the stock with its first card out"
            )

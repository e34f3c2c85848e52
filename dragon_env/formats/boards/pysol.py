"""The board of PySol and fc-solve: a talon, and piles from the bottom with face-down cards in <>."""

import re

from dragon_env.formats.boards.board import Board, Line, Row, foundation_counts, on_line
from dragon_env.formats.boards.marks import check_unmarked
from dragon_env.formats.boards.text import read_cards, split_label

_FOUNDATION = re.compile(r"\b([cdhs])-(10|[02-9atjqk])\b", re.I)
_TURNED = re.compile(r"(?P<waste>[^=]*)==>(?P<stock>[^=]*)<==")


def recognises(lines: list[Line]) -> bool:
    """By a talon, and no label but its own and the foundations'."""
    labels = {split_label(row)[0] for _, row in lines}
    return "talon" in labels and labels <= {"talon", "foundation", None}


def read(lines: list[Line]) -> Board:
    board = Board([])
    for line, text in lines:
        label, rest = split_label(text)
        with on_line(line):
            if label == "foundation":
                tops = _FOUNDATION.sub(lambda top: "" if top[2] == "0" else top[2] + top[1], rest)
                board.foundations = foundation_counts(read_cards(tops))
            elif label and board.stock:
                raise ValueError("this is a second talon, but a file holds one board")
            elif label:
                # Klondike-Solver writes a game under way as "waste from its top ==> stock <==".
                if turned := _TURNED.fullmatch(rest):
                    board.waste = Row(line, read_cards(turned["waste"])).turned_over()
                board.stock = Row(line, read_cards(turned["stock"] if turned else rest))
            else:
                board.piles.append(Row(line, read_cards(text.removeprefix(":"))))
    check_unmarked(board, lines)
    return board

"""The board of sigoden/klondike: a bar after each pile's face-down cards, and a stock drawn from its end."""

import re
from dataclasses import replace

from dragon_env.engine.cards import N_PILES
from dragon_env.formats.boards.board import Board, Card, Line, Row, foundation_counts, on_line
from dragon_env.formats.boards.text import read_cards, split_label

_DRAW_COUNT = re.compile(r"\W*draw\W?count", re.I)
_UNKNOWN_DIRECTION = (
    'rows named like "Tableau1:" are of a form whose stock is drawn from its end, but {} is missing: '
    'add it, or if the stock starts with its first card out, name the piles like "Pile 1:"'
)


def _has_draw_count(prose: list[Line]) -> bool:
    return any(_DRAW_COUNT.match(row) for _, row in prose)


def recognises(lines: list[Line], prose: list[Line]) -> bool:
    """By its spelling of a pile's label; or by its line for the draw, and a numbered row."""
    label = re.compile(r"\W*(tableau ?|foundation)\d" if _has_draw_count(prose) else r"\W*tableau\d", re.I)
    has_reserve = any(split_label(row)[0] == "reserve" for _, row in lines)
    return not has_reserve and any(label.match(row) for _, row in lines)


def _pile(text: str) -> list[Card]:
    face_down, bar, face_up = text.partition("|")
    if not bar and read_cards(text):
        raise ValueError(_UNKNOWN_DIRECTION.format("the bar before this pile's face-up cards"))
    if "|" in face_up:
        raise ValueError("a pile has one bar, before its face-up cards")
    return [replace(card, face_down=True) for card in read_cards(face_down)] + read_cards(face_up)


def read(lines: list[Line], prose: list[Line]) -> Board:
    """An empty row may be left out. The waste's bar only marks the cards that are fanned out."""
    if not _has_draw_count(prose):
        raise ValueError(_UNKNOWN_DIRECTION.format('its line "DrawCount: ..."'))
    numbers = range(1, N_PILES + 1)
    rows: dict[str | int | None, Row] = {}
    home: list[Card] = []
    for line, text in lines:
        label, rest = split_label(text)
        with on_line(line):
            if label == "foundation":
                home += read_cards(rest)
            elif label in rows or label not in ("stock", "waste", *numbers):
                raise ValueError(f"this board has one row each for Stock, Waste and Tableau1 to {N_PILES}")
            else:
                rows[label] = Row(line, _pile(rest) if label in numbers else read_cards(rest))
    piles = [rows.get(number, Row(lines[0][0], [], f"Tableau{number}")) for number in numbers]
    stock = rows["stock"].turned_over() if "stock" in rows else None
    return Board(piles, stock, rows.get("waste"), foundation_counts(home), counts_face_down=True)

"""Boards in JSON: ours, and that of Solvitaire and lonelybot."""

import functools
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, N_SUITS, RANKS, parse_card
from dragon_env.engine.layouts import check_list
from dragon_env.formats.boards.board import Board, Card, Row, foundation_counts
from dragon_env.formats.boards.text import UNSEEN

SOLVITAIRE_PILES = "tableau piles"
_TABLE_KEYS = "stock", "waste", "foundations", "foundation"
OUR_KEYS = "piles", "face_down", "reserve", *_TABLE_KEYS
SOLVITAIRE_KEYS = SOLVITAIRE_PILES, *_TABLE_KEYS
_NUMBERED_RANK = re.compile(r"^1[1-3]?(?=[CDHScdhs]$)")
_UNSEEN = re.compile(UNSEEN, re.I)


def _card(name: Any) -> Card:
    return _named_card(name) if isinstance(name, str) else Card(parse_card(name))


@functools.lru_cache(maxsize=256)
def _named_card(name: str) -> Card:
    if _UNSEEN.fullmatch(name):
        return Card(None, face_down=True)
    lettered = _NUMBERED_RANK.sub(lambda rank: RANKS[int(rank[0]) - 1], name)
    return Card(parse_card(lettered), lower_case=name.rstrip()[-1:].islower())


def _row(line: int, names: Any, where: str) -> Row:
    names = [] if names == "" else names  # as Solvitaire writes an empty list
    if len(check_list(names, where)) > N_CARDS:
        raise ValueError(f"{where} has {len(names)} cards, more than a deck")
    try:
        return Row(line, list(map(_card, names)), where)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def _either(values: Mapping[str, Any], first: str, second: str) -> Any:
    if values.get(first) and values.get(second):
        raise ValueError(f'give either "{first}" or "{second}"')
    return values.get(first) or values.get(second) or values.get(first, values.get(second))


def _foundations(line: int, given: Any) -> list[int]:
    """From a count for each suit, or from cards, in one list or in a list for each foundation."""
    if len(check_list(given, "the foundations")) == N_SUITS and all(isinstance(one, int) for one in given):
        return [whole_number(count, "a foundation", 0, N_RANKS) for count in given]
    names = [name for one in given for name in (one if isinstance(one, list) else [one]) if name != ""]
    return foundation_counts(_row(line, names, "the foundations").cards)


def _board(line: int, values: Mapping[str, Any], key: str) -> Board:
    piles = check_list(values[key], f'"{key}"', N_PILES)
    stock, waste = _either(values, "stock", "reserve"), values.get("waste")
    home = _either(values, "foundations", "foundation")
    return Board(
        [_row(line, names, f"pile {pile}") for pile, names in enumerate(piles)],
        None if stock is None else _row(line, stock, "the stock"),
        None if waste is None else _row(line, waste, "the waste"),
        None if home in (None, "") else _foundations(line, home),
    )


def read_ours(line: int, values: Mapping[str, Any]) -> Board:
    board = _board(line, values, "piles")
    if values.get("face_down") is None:
        board.take_case_as_marks()
        return board
    for row, count in zip(board.piles, check_list(values["face_down"], '"face_down"', N_PILES), strict=True):
        count = whole_number(count, f"the face-down cards of {row.name}", 0, len(row.cards))
        row.cards[:count] = [replace(card, face_down=True) for card in row.cards[:count]]
    board.counts_face_down = True
    return board


def read_solvitaire(line: int, values: Mapping[str, Any]) -> Board:
    """Its stock is dealt from the end of the list, and a lower-case suit marks a face-down card."""
    board = _board(line, values, SOLVITAIRE_PILES)
    board.piles = [row.with_case_as_marks() for row in board.piles]
    board.stock = board.stock and board.stock.turned_over()
    return board

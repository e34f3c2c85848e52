"""The deck of Klondike-Solver and MinimalKlondike: three digits a card, dealt row by row, then the stock."""

import re
from collections.abc import Iterator
from itertools import islice

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS
from dragon_env.formats.boards.board import Board, Card, Line, Row, on_line
from dragon_env.formats.boards.text import one_by_one

_CARD = re.compile(r"(0[1-9]|1[0-3])([1-4])")
_LENGTH = 3 * N_CARDS
_LONGEST_DEAL_NUMBER = 20


def recognises(lines: list[Line]) -> bool:
    """By digits too many for a deal number, or by being written out card by card."""
    found = (word[0] for _, row in one_by_one(lines) for word in re.finditer(r"[^\s,;]+", row))
    words = list(islice(found, _LENGTH))
    if not all(word.isdecimal() for word in words):
        return False
    cards = sum(bool(_CARD.fullmatch(word)) for word in words)
    return any(len(word) > _LONGEST_DEAL_NUMBER for word in words) or cards > 0.8 * max(len(words), N_CARDS)


def _cards(digits: str) -> list[Card]:
    if len(digits) != _LENGTH:
        raise ValueError(f"a deck is {_LENGTH} digits, three to a card, but this has {len(digits)}")
    cards = []
    for at in range(0, _LENGTH, 3):
        if not (card := _CARD.fullmatch(code := digits[at : at + 3])):
            raise ValueError(
                f"card {at // 3 + 1} is {code!r}, not a rank from 01 to 13 and a suit from 1 to 4"
            )
        cards.append(Card(N_RANKS * (int(card[2]) - 1) + int(card[1]) - 1))
    return cards


def _board(line: int, digits: str) -> Board:
    with on_line(line):
        cards = _cards(digits)
    piles, deck = [Row(line, [], f"pile {pile}") for pile in range(N_PILES)], iter(cards)
    for first in range(N_PILES):
        for pile in piles[first:]:
            pile.cards.append(next(deck))
    return Board(piles, Row(line, list(deck)))


def read(lines: list[Line]) -> Iterator[Board]:
    """A deck starts on a new line, and may run over several."""
    start, digits = 0, ""
    for line, row in one_by_one(lines):
        start, digits = start if digits else line, digits + re.sub(r"[\s,;]", "", row)
        if len(digits) > _LENGTH - 3:
            yield _board(start, digits)
            digits = ""
    if digits:
        yield _board(start, digits)

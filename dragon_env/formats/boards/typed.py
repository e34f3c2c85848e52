"""Our own form, as it is typed and as a game prints: a pile to a line, from its bottom card."""

import re

from dragon_env.engine.cards import N_PILES
from dragon_env.formats.boards.board import Board, Card, Line, Row, foundation_counts, on_line
from dragon_env.formats.boards.marks import check_unmarked
from dragon_env.formats.boards.text import SUIT, read_cards, says_empty, split_label

_NO_FOUNDATION = re.compile(rf"- ?{SUIT}(?!\w)", re.I)


def _add_pile(board: Board, row: Row, number: int | None, offsets: set[int]) -> None:
    board.piles_are_certain &= number is not None
    if number is not None:
        offsets.add(number - len(board.piles))
        if len(offsets) > 1 or not offsets <= {0, 1}:
            raise ValueError("the piles must come in order, from the left, the empty ones too")
        if number == N_PILES + 1 and len(row.cards) > N_PILES:
            raise ValueError(
                "a stock in row 8 belongs to piles that start from their top card, but their minus signs are "
                'missing: put them back, or if the piles start from the bottom, call this row "stock:"'
            )
    board.piles.append(row)


def _joined(first: Row | None, more: Row) -> Row:
    return Row(first.line, first.cards + more.cards) if first else more


def read(lines: list[Line]) -> Board:
    board, offsets = Board([], may_be_dragon=True), set[int]()
    home: list[Card] = []
    stock_label = last_label = None
    for line, text in lines:
        label, rest = split_label(text)
        if label is None and last_label == stock_label and len(board.piles) == N_PILES:
            label = stock_label  # a long stock goes on over the next lines
        with on_line(line):
            rest = _NO_FOUNDATION.sub("", rest) if label == "foundation" else rest
            row = Row(line, [] if says_empty(rest) else read_cards(rest))
            if not isinstance(label, str):
                _add_pile(board, row, label, offsets)
            elif label == "foundation":
                home += row.cards
                board.foundations = foundation_counts(home)
            elif label == "waste":
                board.waste = _joined(board.waste, row)
            elif board.stock and board.stock.cards and row.cards and label != stock_label:
                raise ValueError(f'there is a {stock_label} and a {label}: call the turned cards "waste:"')
            else:
                board.stock, stock_label = _joined(board.stock, row), label
        last_label = label
    if board.stock is None and len(board.piles) == N_PILES + 1:
        board.stock = board.piles.pop()
    check_unmarked(board, lines)
    board.take_case_as_marks()
    return board

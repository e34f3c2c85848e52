"""What the text forms share: lines without their comments and titles, and a row of cards with its marks."""

import re
import string
import unicodedata
from collections.abc import Iterator

from dragon_env.engine.cards import parse_card
from dragon_env.formats.boards.board import Card, Line

SUIT = r"[cdhs♣♦♥♠♧♢♡♤]"
CARD = rf"(?:10|[2-9atjqk]) ?{SUIT}"
UNSEEN = r"\?\?|##|xx"
LIST_SIGNS = "0123456789.eE+ \t\r\n,;\"'[]"

_LABEL = re.compile(
    r"(?P<name>game|stock|reserve|talon|waste|foundation)(?:(?<=foundation) ?\d:|s?\b ?[:=]?)"
    r"|(?:pile|column|tableau) ?(?P<number>\d)\b ?:?|(?P<bare>\d\d?) ?[:.)](?!\d+(?:e[+-]?\d+)?\b)",
    re.I,
)
_PUNCTUATION = r"""\s,;|/.*•"'\-"""
_TOKEN = re.compile(rf"{CARD}|{UNSEEN}|[\[\]()<>]", re.I)
_WORD = re.compile(rf"[^{_PUNCTUATION}\[\]()<>]+")
_CARDS = re.compile(rf"(?:{CARD}|{UNSEEN})+", re.I)
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}[ ,;]*")
# Neither an unseen card nor a spreadsheet's error, such as #N/A, starts a comment.
_COMMENT = re.compile(r"(?<!#)#(?!#(?!#)|N/A|DIV/0!|(?:NAME|NUM|REF|VALUE)[!?]).*")
_RULE = re.compile(r"""[\s,;|"']*(?::?[-=_*~]{3}[-=_*~\s,;|"':]*)?""")
# Word processors curl quotes and lengthen dashes; emoji keyboards follow a suit with a variation selector.
_PLAIN = str.maketrans("–—−‘’“”", "---''\"\"", "\ufe0e\ufe0f\u200b\ufeff")  # noqa: RUF001
_SHORTEST_RUN = 1 << 12
_RUN = re.compile(f"[{re.escape(LIST_SIGNS)}]+")
_CLOSERS = {"[": "]", "(": ")", "<": ">"}


def _long_runs(text: str) -> Iterator[tuple[int, int]]:
    """Where many whole lines in a row hold nothing but numbers."""
    for start, end in map(re.Match.span, _RUN.finditer(text)):
        start = start and (text.find("\n", start, end) + 1 or end)
        end = end if end == len(text) else text.rfind("\n", start, end) + 1
        if end - start >= _SHORTEST_RUN:
            yield start, end


def _parts(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each line with its number, but a long run as one part; and whether it is such a run."""
    number, done = 1, 0
    for start, end in [*_long_runs(text), (len(text), len(text))]:
        rows = unicodedata.normalize("NFKC", text[done:start]).translate(_PLAIN).splitlines()
        yield from ((line, row, False) for line, row in enumerate(rows, number))
        yield number + len(rows), text[start:end], True
        number, done = number + len(rows) + text.count("\n", start, end), end


def plain_lines(text: str) -> tuple[list[Line], list[Line]]:
    """The lines that say something, in plain signs and without comments; and the comments.

    A long run of lines of numbers stays one entry, as it is: `one_by_one` takes it apart.
    """
    lines, comments = [], []
    for number, row, is_run in _parts(text):
        if is_run:
            lines += [(number, row)] * bool(re.search(r"\d", row))
            continue
        if comment := _COMMENT.search(row):
            row = row[: comment.start()]
            comments.append((number, " ".join(comment[0].split())))
        if not _RULE.fullmatch(row := " ".join(row.split())):
            lines.append((number, row.strip("\"' ")))
    return lines, comments


def one_by_one(lines: list[Line]) -> Iterator[Line]:
    """Single lines, of which only a few are in memory at a time."""
    for number, text in lines:
        start = 0
        while start < len(text):
            end = text.find("\n", start + _SHORTEST_RUN) + 1 or len(text)
            for row in text[start:end].splitlines():
                if (row := row.strip(" \t\"'")) and (row[0].isdecimal() or not _RULE.fullmatch(row)):
                    yield number, row
                number += 1
            start = end


def split_label(row: str) -> tuple[str | int | None, str]:
    """A row's label, which is a word such as "stock" or a number, and what follows it."""
    label = _LABEL.match(bare := row.lstrip("\"'-*•|,; "))
    if label is None:
        return None, row
    return label["name"].lower() if label["name"] else int(label["number"] or label["bare"]), bare[
        label.end() :
    ]


def is_prose(row: str) -> bool:
    """Whether a line is a title or a remark: a date, or words that are mostly not cards, with no label."""
    if len(row) >= _SHORTEST_RUN and _RUN.fullmatch(row):
        return False
    label, rest = split_label(row)
    if _DATE.fullmatch(row) or (label == "game" and not rest.strip(string.digits + " ,;")):
        return True
    if says_empty(row) or (label is not None and (label != "game" or ":" in row or len(rest.split()) == 1)):
        return False
    words = _WORD.findall(re.sub(rf"\b{CARD}\b", "AS", row, flags=re.I))
    others = [word for word in words if not _CARDS.fullmatch(word)]
    return 2 * len(others) >= len(words) and any(re.search(r"[^\W\d]{3}", word) for word in others)


def names_a_card(prose: str) -> bool:
    """In a sentence, "as" and "Ah" are words."""
    return any(not card.isalpha() or card.isupper() for card in re.findall(rf"\b{CARD}(?!\w)", prose, re.I))


def count_cards(row: str) -> int:
    return sum(len(token) > 1 for token in _TOKEN.findall(row))


def says_empty(row: str) -> bool:
    return row.strip(" ,;:-()[]").lower() in ("empty", "none")


def read_cards(row: str) -> list[Card]:
    """`??`, `##` and cards in brackets are face down. Brackets round a whole row only make it a list."""
    if strays := _WORD.findall(_TOKEN.sub(" ", row)):
        # A word that only holds a card, such as "Pasta", is quoted whole.
        wholes = (word for word in _WORD.findall(row) if strays[0] in word and not _CARDS.fullmatch(word))
        parse_card(next(wholes, strays[0]))
    tokens = _TOKEN.findall(row)
    if tokens and tokens[0] in "[(" and tokens.count(tokens[0]) == 1 and tokens[-1] == _CLOSERS[tokens[0]]:
        tokens = tokens[1:-1]
    cards, closer = [], None
    for token in tokens:
        if token in _CLOSERS and closer is None:
            closer = _CLOSERS[token]
        elif token == closer:
            closer = None
        elif len(token) == 1:
            raise ValueError(f"the bracket {token} has no partner")
        elif re.fullmatch(UNSEEN, token, re.I):
            cards.append(Card(None, face_down=True))
        else:
            cards.append(Card(parse_card(token.replace(" ", "")), closer is not None, token[-1].islower()))
    if closer:
        raise ValueError(f"a closing {closer} is missing")
    return cards

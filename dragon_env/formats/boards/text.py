"""What the text forms share: lines without their comments and titles, and a row of cards with its marks."""

import re
import string
import unicodedata

from dragon_env.engine.cards import parse_card
from dragon_env.formats.boards.board import Card, Line

SUIT = r"[cdhs♣♦♥♠♧♢♡♤]"
CARD = rf"(?:10|[2-9atjqk]) ?{SUIT}"
UNSEEN = r"\?\?|##|xx"

_LABEL = re.compile(
    r"(?P<name>game|stock|reserve|talon|waste|foundation)(?:(?<=foundation) ?\d:|s?\b ?[:=]?)"
    r"|(?:pile|column|tableau) ?(?P<number>\d)\b ?:?|(?P<bare>\d\d?) ?[:.)](?!\d+\b)",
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
_CLOSERS = {"[": "]", "(": ")", "<": ">"}


def plain_lines(text: str) -> tuple[list[Line], list[Line]]:
    """The lines that say something, in plain signs and without comments; and the comments."""
    lines, comments = [], []
    for number, row in enumerate(unicodedata.normalize("NFKC", text).translate(_PLAIN).splitlines(), 1):
        if comment := _COMMENT.search(row):
            row = row[: comment.start()]
            comments.append((number, " ".join(comment[0].split())))
        if not _RULE.fullmatch(row := " ".join(row.split())):
            lines.append((number, row.strip("\"' ")))
    return lines, comments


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


def gaps_with(sign: str, row: str) -> tuple[bool, ...]:
    """For each gap between two cards of a row, whether this sign is in it."""
    return tuple(sign in gap for gap in re.split(rf"{CARD}|{UNSEEN}", row, flags=re.I)[1:-1])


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

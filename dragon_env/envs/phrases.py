"""Finding the move that an answer gives, as words. docs/environment.md says which one that is.

No pattern can backtrack over more than a bounded length, so the time is linear in an answer's length.
"""

import re
from itertools import takewhile
from typing import Any

from dragon_env.engine.cards import RANKS
from dragon_env.observe.text import END_THE_GAME

Phrase = re.Match[str]
"""A move in words. Its groups are `card` with `home`, `pile`, `empty` or `target`; `stock`; or `resign`."""

_STYLE = "[a-z]{1,2}|strong|code|mark|span"  # as in HTML
# Any tag or special token is a marker, but for the tags that mark a move or style it.
_MARKER = re.compile(
    rf"((?i:[<◁](?!/?(?:answer|move|action|{_STYLE})>)[/|\uff5c]?[a-z][\w:▁]{{0,30}}[|\uff5c]?[>▷]"
    r"|\[/?think\w{0,3}\])|assistantfinal)"  # the last is gpt-oss's, decoded without its special tokens
)
_CHANNEL = re.compile(r"(?:\A|<\|channel\|?>)(?:thought|analysis)(?![ :])(?:<\|message\|>)?")
_THINKING = re.compile(r"think|thought|reasoning|scratchpad|analysis", re.IGNORECASE)
_CLOSING = re.compile(r"/|\Wend", re.IGNORECASE)
_PLAIN_TAG = re.compile(r"</?\w+>")

_CARD = r"(?<!\w)(?:10|[2-9atjqk])[cdhs♠-♧](?!\w)"
_SUIT_WORDS = {"club": "♣", "diamond": "♦", "heart": "♥", "spade": "♠"}
_RANK_NAMES = "ace|two|three|four|five|six|seven|eight|nine|ten|jack|queen|king"
_RANK_WORDS = dict(zip(_RANK_NAMES.split("|"), RANKS.lower(), strict=True))
_SPELLINGS: list[tuple[str, Any]] = [
    (r"\\u(266[0-7]|2192|fe0f)", lambda found: chr(int(found[1], 16))),  # as JSON escapes them
    (r"\\(club|diamond|heart|spade)suit", lambda found: _SUIT_WORDS[found[1]]),
    (r"\\(?:text[a-z]{0,2}|mathrm|mathbf) ?\{([^{}]{0,200})\}", r"\1"),
    (r"\\(?:to|rightarrow)\b|[-=]{1,2}>|→", " to "),
    (r"```[a-z]{0,9}\r?\n", "\n"),
    (r"(?m)^ {0,9}\* ", "- "),
    (rf"[*`$\ufe0e\ufe0f]|(?<![a-z0-9])_|_(?![a-z0-9])|</?(?:{_STYLE})>", ""),
    (r"(?:[^\S\n]|\\[ ,;]|~)+", " "),
    (
        rf"\b({_RANK_NAMES}|10|[2-9ajqk]) of ({'|'.join(_SUIT_WORDS)})s\b",
        lambda found: _RANK_WORDS.get(found[1], found[1]) + _SUIT_WORDS[found[2]],
    ),
    (r"\b(10|[2-9ajqk]) (?=[♠-♧])", r"\1"),
    (rf"\[({_CARD})\]", r"\1"),  # as the table shows a card of the stock
]

_PILE = r"(?:tableau )?(?:pile|column)"
_WHERE = (
    r"(?: \(?(?:(?:from|in|on top of|on|of) )?(?:the )?(?:top of (?:the )?)?"
    rf"(?:{_PILE} [0-9]|waste|stock|foundations?)(?: pile)?\)?)?"
)
_MOVE = (
    rf"(?P<card>{_CARD})(?: stack| run| sequence)?{_WHERE}(?: up| back)? "
    r"(?:onto|on to|on top of|on|into|to) (?:the |its |an? )?(?:"
    rf"(?P<home>(?:(?:{'|'.join(_SUIT_WORDS)})s? |[♠-♧] )?foundations?(?: pile)?|home)\b"
    rf"|(?P<empty>empty )?{_PILE}(?: (?P<pile>[0-9]{{1,9}}))?\b"
    rf"|(?P<target>{_CARD}){_WHERE})"
    r"|\b(?P<stock>draw(?:ing)?(?: a card| cards)?(?: from(?: the)? stock)?|deal(?:ing)?(?: the)? reserve"
    r"|turn(?: the)? waste over|turn over(?: the)? waste)\b"
)
_MENTION = re.compile(_MOVE)
_DECORATION = " \n\"'“”‘’.!->#•[](){}"  # noqa: RUF001 - the quotes that models put around an answer
_LEAD_IN = (
    r"(?:(?:so|therefore|thus),? )?"
    r"(?:(?:i(?: will| would|['’]ll|['’]d)?|let['’]s|let me) "  # noqa: RUF001
    r"|(?:my|the) (?:final |best )?(?:answer|move|choice) is )?"
    r"(?:(?:choose|pick|take|go with|move|play|put|place):? )?[\"'“\[]?(?:the )?"
)
_ONLY_A_MOVE = re.compile(
    rf"{_LEAD_IN}(?!drawing|dealing)(?:{_MOVE}|deal|concede|{END_THE_GAME}|(?P<resign>resign))"
)

# A list's number and an abbreviation end none.
_SENTENCE_END = re.compile(r"\n|(?:(?<=\D[.!?])|(?<=pile \d[.!]))(?<!\.\w\.)(?<!vs\.) ")
_LIST_ITEM = re.compile(r"\A ?(?:[-•]|[0-9]{1,3}[.)]) ")
_LABEL = re.compile(
    r"(?:^|(?<=[.!] ))[-#> ]{0,9}(?:(?:my|the) )?(?:(?:final|best|chosen|next) )?(?:answer|move|action)"
    r"(?: is)? ?:\s{0,9}",
    re.MULTILINE,
)
_REASON = re.compile(r" \(| [-–—] |,? (?:because|since) ")  # noqa: RUF001
_MARKED = re.compile(
    r"\\boxed ?\{((?:[^{}]|\{[^{}]{0,60}\}){0,200})\}"
    r"|<(?:answer|move|action)>([^<]*)"
    r"|[\"'](?:answer|move|action|final_answer)[\"'] ?:\s{0,9}[\"']([^\"'\n]{0,200})[\"']"
    r"|\[([^\[\]\n]{1,200})\][\].]{0,2}\Z"
)


def after_thinking(words: str) -> str:
    """The last text that the markers leave, or nothing if they show that text to be thinking."""
    parts = ["", *_MARKER.split(_CHANNEL.sub("<think>", words)), ""]  # markers and texts by turns
    last = max((at for at in range(1, len(parts), 2) if parts[at].strip()), default=1)
    text, after = parts[last : last + 2]
    # A tag that a model writes as it thinks does not end its thinking.
    before = [one for one in parts[:last:2] if _THINKING.search(one) or not _PLAIN_TAG.fullmatch(one)][-1]
    opened = _THINKING.search(before) and not _CLOSING.search(before)
    closed = _THINKING.search(after) and _CLOSING.search(after)
    never_closed = last == 3 and not (parts[1].strip() or _CLOSING.search(parts[2]) or after)
    return "" if opened or closed or never_closed else text.strip()


def _plain(words: str) -> str:
    """A text as the patterns expect it."""
    text = words.lower()
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def mentioned(words: str) -> list[Phrase]:
    """Every move that a text names, whatever it says of it."""
    return list(_MENTION.finditer(_plain(words)))


def _only_move(text: str) -> Phrase | None:
    return _ONLY_A_MOVE.fullmatch(text.strip(_DECORATION))


def _labelled(sentence: str) -> Phrase | None:
    """The move after a label. A reason may follow it, if that names no other."""
    if not (label := _LABEL.match(sentence)) or _LIST_ITEM.match(rest := sentence[label.end() :]):
        return None
    move, *reason = _REASON.split(rest, maxsplit=1)
    return _only_move(rest) or (None if _MENTION.search("".join(reason)) else _only_move(move))


def _stated(sentence: str) -> Phrase | None:
    """The move of a sentence or line that says nothing else. An item of a list is only an option."""
    return _labelled(sentence) or (None if _LIST_ITEM.match(sentence) else _only_move(sentence))


def given_moves(answer: str) -> list[Phrase]:
    """The moves that an answer gives, rather than mentions. To be played, they must all be the same."""
    text = _LABEL.sub("answer: ", _plain(answer))  # the move may be on the line below its label
    text = text if "\n" in text else _LIST_ITEM.sub("", text)  # one item is no list
    sentences = [one for one in _SENTENCE_END.split(text) if one.strip(_DECORATION)]
    closing = list(takewhile(_stated, reversed(sentences)))
    marked = [_only_move("".join(groups)) for groups in _MARKED.findall(text)]
    if closing and _LABEL.match(closing[0]):  # it overrules the reasoning above it
        return list(filter(None, [*marked, *map(_labelled, closing)]))
    marked += [_labelled(one) for one in sentences if _LABEL.match(one)]
    if closing or (marked and all(marked)):
        return list(filter(None, [*marked, *map(_stated, closing)]))
    # A line further up may be a heading, so no other move may be named anywhere.
    alone = list(filter(None, map(_stated, text.split("\n"))))
    return [*alone, *_MENTION.finditer(text)] if alone and not marked else []

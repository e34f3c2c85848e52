"""The one reader of answers in words. docs/environment.md says which move it takes from a long answer.

No pattern can backtrack over more than a bounded length, so the time is linear in an answer's length.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from dragon_env.engine.cards import (
    CARD_SIGNS,
    N_CARDS,
    N_DESTINATIONS,
    N_PILES,
    RANKS,
    STOCK_ACTION,
    TO_FOUNDATION,
    parse_card,
)
from dragon_env.engine.game import Game
from dragon_env.engine.position import COMPACT_SIZE, VIEW
from dragon_env.engine.worlds import COMPACT_SIZES
from dragon_env.observe.text import END_THE_GAME

RESIGN = -1
"""What `read_answer` gives for an answer that gives the game up."""


_Fault = Literal["empty", "unreadable", "ambiguous", "illegal"]


class AnswerError(ValueError):
    """An answer that gives no action."""

    def __init__(self, message: str, kind: _Fault = "unreadable") -> None:
        super().__init__(message)
        self.kind = kind


_LONGEST_ANSWER = 1_000_000
_THINKING = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning|scratchpad)[>\]]")
_CARD = r"(?<!\w)(?:10|[2-9atjqk])[cdhs♠-♧](?!\w)"
_SUIT_WORDS = {"club": "♣", "diamond": "♦", "heart": "♥", "spade": "♠"}
_RANK_NAMES = "ace|two|three|four|five|six|seven|eight|nine|ten|jack|queen|king"
_RANK_WORDS = dict(zip(_RANK_NAMES.split("|"), RANKS.lower(), strict=True))
_SPELLINGS: list[tuple[str, Any]] = [
    (r"\\u(266[0-7]|2192|fe0f)", lambda found: chr(int(found[1], 16))),  # as JSON escapes them
    (r"\\(club|diamond|heart|spade)suit", lambda found: _SUIT_WORDS[found[1]]),
    (r"\\(?:text[a-z]{0,2}|mathrm|mathbf) ?\{([^{}]{0,200})\}", r"\1"),
    (r"\\(?:to|rightarrow)\b|[-=]{1,2}>|→", " to "),
    (r"```(?:[a-z]{0,9}\r?\n)?([^`\n]{1,200})\n?```", r"[\1]"),  # a fence sets a line apart, as brackets do
    (r"[*`$\ufe0e\ufe0f]|(?<![a-z0-9])_|_(?![a-z0-9])", ""),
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
_MOVE = re.compile(
    rf"(?P<card>{_CARD}){_WHERE}(?: up| back)? (?:onto|on to|on top of|on|into|to) (?:the |its |an? )?(?:"
    rf"(?P<home>(?:(?:{'|'.join(_SUIT_WORDS)})s? |[♠-♧] )?foundations?(?: pile)?|home)\b"
    rf"|(?P<empty>empty )?{_PILE}(?: (?P<pile>[0-9]{{1,9}}))?\b"
    rf"|(?P<target>{_CARD}){_WHERE})"
    r"|\b(?P<stock>draw(?:ing)?(?: a card| cards)?(?: from(?: the)? stock)?|deal(?:ing)?(?: the)? reserve"
    rf"|turn(?: the)? waste over|turn over(?: the)? waste)\b"
    r"|\b(?P<resign>(?:i )?resign)\b"
)
# In a sentence, these words more often mean something else.
_ONLY_ALONE = ("deal", "concede", END_THE_GAME)
_DECORATION = " \"'“”‘’.!->#•[](){}"  # noqa: RUF001 - the quotes that models put around an answer
_LABEL = re.compile(
    r"(?:^|(?<=[.!] ))[-#> ]{0,9}(?:(?:my|the) )?(?:(?:final|best|chosen|next) )?(?:answer|move|action)"
    r"(?: is)? ?:\s{0,9}(.+)",
    re.MULTILINE,
)
_LEAD_IN = re.compile(
    r"(?:(?:so|therefore|thus),? )?(?:i(?: will|'ll)? |(?:my|the) (?:final |best )?(?:answer|move) is )?"
    r"(?:(?:choose|move|play) )?[\"'“]?(?:the )?"
)
_MARKED = re.compile(
    r"\\boxed ?\{((?:[^{}]|\{[^{}]{0,60}\}){0,200})\}"
    r"|<(?:answer|move|action)>([^<]*)"
    r"|[\"'](?:answer|move|action|final_answer)[\"'] ?:\s{0,9}[\"']([^\"'\n]{0,200})[\"']"
)
_BRACKETED = re.compile(r"\[([^\[\]\n]{0,200})\]")
_CLAUSE_END = re.compile(r"[\n.,;!]|\b(?:because|since|so|but|which)\b")
_DOUBT = re.compile(
    rf"\b(?:no|not|never|cannot|avoid|illegal|invalid|impossible|bad|wrong|mistake|instead of|rather than)\b"
    r"|\bor\b|n['’]t\b"  # noqa: RUF001
    rf"|{_CARD} ?(?:and|/) ?{_CARD}"
)
_PILE_LINE = re.compile(r"^Pile [0-9]: (?:.* )?(\S+)$", re.MULTILINE)


def _no_move(words: str, cause: str, kind: _Fault = "unreadable") -> AnswerError:
    return AnswerError(f"{words.strip()[-60:]!r} is not a move: {cause}", kind)


def _without_thinking(text: str) -> str:
    """A block may be cut off before its end, and a chat template may have opened it before the answer."""
    kept, start, thinking = [], 0, False
    for tag in _THINKING.finditer(text):
        if not thinking:
            kept.append(text[start : tag.start()])
            if tag[1]:
                kept.clear()
        start, thinking = tag.end(), not tag[1]
    return "\n".join(kept if thinking else [*kept, text[start:]])


def _plain(words: str) -> str:
    """An answer as the patterns expect it."""
    text = _without_thinking(words.lower())
    if len(text) > _LONGEST_ANSWER:
        raise _no_move(words, f"it has more than {_LONGEST_ANSWER:,} characters outside its thinking")
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def _alone(text: str) -> str | None:
    """The move, if a text is nothing but one."""
    text = text.strip(_DECORATION + "\n")
    lead_in = _LEAD_IN.match(text)
    text = text[lead_in.end() if lead_in else 0 :]
    return "draw" if text in _ONLY_ALONE else text if _MOVE.fullmatch(text) else None


def _labelled(text: str) -> list[str]:
    return [part for part in _LABEL.findall(text) if _alone(part) or _MOVE.search(part)]


def _closing_lines(text: str) -> Iterator[str]:
    """From the last one up, the lines that are each nothing but a move, with or without a label."""
    for line in reversed(text.split("\n")):
        if _alone(line) or (_LABEL.match(line) and _labelled(line)):
            yield line
        elif line.strip(_DECORATION):
            return


def _answering_parts(text: str) -> list[str]:
    """The parts that are set apart as the answer, or else the whole text."""
    marked = [part for groups in _MARKED.findall(text) if (part := "".join(groups))]
    closing = list(_closing_lines(text))
    if closing and _LABEL.match(closing[0]):  # it overrules the reasoning above it
        return marked + _labelled("\n".join(reversed(closing)))
    if marked:
        return marked + closing
    return closing + _labelled(text) + list(filter(_alone, _BRACKETED.findall(text))) or [text]


def _named_moves(part: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Each move in a part of an answer, and whether its clause denies it or offers another."""
    for clause in _CLAUSE_END.split(_alone(part) or part):
        if moves := list(_MOVE.finditer(clause)):
            doubted = bool(_DOUBT.search(clause))
            yield from ((move, doubted) for move in moves)


def _pile_tops(position: Any) -> list[int | None]:
    """Each pile's top card, and None for an empty pile."""
    if isinstance(position, str) and len(tops := _PILE_LINE.findall(position)) == N_PILES:
        return [None if top == "empty" else parse_card(top) for top in tops]
    observation = position.observation() if isinstance(position, Game) else position
    if np.ndim(observation) != 1 or len(observation) not in COMPACT_SIZES:
        raise ValueError('the position must be one "text" or "compact" observation, or a Game')
    view = np.array(observation[:COMPACT_SIZE], np.uint8).view(VIEW)[0]
    cards = {(view["place"][card], view["index"][card] + 1): card for card in range(N_CARDS)}
    return [cards.get((pile, height)) for pile, height in enumerate(view["height"])]


def _destination(move: re.Match[str], tops: list[int | None]) -> int:
    if move["home"]:
        return TO_FOUNDATION
    if move["pile"]:
        if int(move["pile"]) >= N_PILES:
            raise AnswerError(f"there is no pile {move['pile']}: the piles are 0 to {N_PILES - 1}", "illegal")
        return int(move["pile"])
    if move["target"]:
        if (target := parse_card(move["target"])) not in tops:
            raise AnswerError(f"{CARD_SIGNS[target]} is not on top of a pile", "illegal")
        return tops.index(target)
    if not move["empty"]:
        raise AnswerError("say which pile")
    if None not in tops:
        raise AnswerError("no pile is empty", "illegal")
    return tops.index(None)


def _action(move: re.Match[str], tops: list[int | None]) -> int:
    if not move["card"]:
        return RESIGN if move["resign"] else STOCK_ACTION
    return N_DESTINATIONS * parse_card(move["card"]) + _destination(move, tops)


def read_answer(words: str, position: Any) -> int:
    """The action that an answer names, or `RESIGN`. It raises an `AnswerError` rather than guess."""
    if not isinstance(words, str):
        raise ValueError(f"a move in words must be a string, not {type(words).__name__}")
    tops, text = _pile_tops(position), _plain(words)
    if not text:
        raise _no_move(words, "it is empty, or holds nothing but thinking", "empty")
    meanings: dict[int | str, re.Match[str]] = {}
    parts, any_doubted = _answering_parts(text), False
    for part in parts:
        for move, doubted in _named_moves(part):
            any_doubted |= doubted
            try:
                meanings[_action(move, tops)] = move
            except AnswerError as error:
                meanings[f"{parse_card(move['card'])} {error}"] = move
            if len(meanings) > 1:
                raise _no_move(words, "it names more than one, so give only the one to play", "ambiguous")
    if not meanings:
        raise _no_move(words, 'write one like "9♦ onto 10♦", "9♦ to its foundation" or "draw"')
    if any_doubted:
        raise _no_move(
            words, "it denies a move or leaves a choice, so give only the one to play", "ambiguous"
        )
    (move,) = meanings.values()
    if move["resign"] and not any(map(_alone, parts)):  # weak models echo the word from their instructions
        raise _no_move(words, 'to give up, write "resign" on a line of its own')
    return _action(move, tops)


def parse_move(words: str, position: Any) -> int:
    """The action that `words` name: "9d onto 10d", "9♦ to foundation", "Ks to empty pile 3" or "draw".

    `position` is a "text" or "compact" observation, or a `Game`. Whether the action is legal is not checked.
    """
    if (action := read_answer(words, position)) == RESIGN:
        raise _no_move(words, "only evaluate and an Episode take a resignation")
    return action


def has_words(answers: Any) -> bool:
    if isinstance(answers, np.ndarray) and (answers.dtype.kind not in "UO" or answers.ndim != 1):
        return False
    return isinstance(answers, list | tuple | np.ndarray) and any(isinstance(one, str) for one in answers)


def resigns(words: str, position: Any) -> bool:
    with contextlib.suppress(AnswerError):
        return read_answer(words, position) == RESIGN
    return False


def action_to_step(words: str, position: Any, mask: np.ndarray, raises: bool) -> int:
    """As `parse_move`. Unless it `raises`, words that give no action become one outside the mask."""
    try:
        return parse_move(words, position)
    except AnswerError:
        if raises:
            raise
        return int(mask.argmin())

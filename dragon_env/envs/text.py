"""The one reader of answers in words: from the move that an answer gives to its action."""

import contextlib
import re
from typing import Any, Literal

import numpy as np

from dragon_env.engine.cards import (
    CARD_SIGNS,
    N_CARDS,
    N_DESTINATIONS,
    N_PILES,
    STOCK_ACTION,
    TO_FOUNDATION,
    parse_card,
)
from dragon_env.engine.game import Game
from dragon_env.engine.position import COMPACT_SIZE, VIEW
from dragon_env.engine.worlds import COMPACT_SIZES
from dragon_env.envs.phrases import Phrase, after_thinking, given_moves, mentioned

RESIGN = -1
"""What `read_answer` gives for an answer that gives the game up."""


_Fault = Literal["empty", "unreadable", "ambiguous", "illegal"]


class AnswerError(ValueError):
    """An answer that gives no action."""

    def __init__(self, message: str, kind: _Fault = "unreadable") -> None:
        super().__init__(message)
        self.kind = kind


_LONGEST_ANSWER = 1_000_000
_PILE_LINE = re.compile(r"^Pile [0-9]: (?:.* )?(\S+)$", re.MULTILINE)


def _no_move(words: str, cause: str, kind: _Fault = "unreadable") -> AnswerError:
    return AnswerError(f"{words.strip()[-60:]!r} is not a move: {cause}", kind)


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


def _destination(move: Phrase, tops: list[int | None]) -> int:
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


def _meaning(move: Phrase, tops: list[int | None]) -> int | AnswerError:
    if not move["card"]:
        return RESIGN if move.groupdict().get("resign") else STOCK_ACTION
    try:
        return N_DESTINATIONS * parse_card(move["card"]) + _destination(move, tops)
    except AnswerError as error:
        return error


def meanings(moves: list[Phrase], position: Any) -> list[int | AnswerError]:
    """The different actions of some moves, or for a move that has none in this position, why not."""
    tops = _pile_tops(position)
    found = (_meaning(move, tops) for move in {move[0]: move for move in moves}.values())
    return list({str(meaning): meaning for meaning in found}.values())


def read_answer(words: str, position: Any) -> int:
    """The action that an answer gives, or `RESIGN`. It raises an `AnswerError` rather than guess."""
    if not isinstance(words, str):
        raise ValueError(f"a move in words must be a string, not {type(words).__name__}")
    if len(text := after_thinking(words)) > _LONGEST_ANSWER:
        raise _no_move(text, f"it has more than {_LONGEST_ANSWER:,} characters outside its thinking")
    found = meanings(given_moves(text), position)
    if not text:
        raise AnswerError("the answer is not a move: it is empty, or holds nothing but thinking", "empty")
    if not found and mentioned(text):
        raise _no_move(text, "it only mentions one, so end with the move on a line of its own", "ambiguous")
    if not found:
        raise _no_move(text, 'write one like "9♦ onto 10♦", "9♦ to its foundation" or "draw"')
    if len(found) > 1:
        raise _no_move(
            text, "it names more than one, so end with the one to play on a line of its own", "ambiguous"
        )
    if isinstance(found[0], AnswerError):
        raise found[0]
    return found[0]


def as_offered(action: int, game: Game, mask: np.ndarray) -> int:
    """Of several empty piles that are alike, a mask may offer only one. This is the same move to that one."""
    if mask[action] or action == STOCK_ACTION:
        return action
    table, to = game.table, action % N_DESTINATIONS
    awaiting_the_reserve = 0 if game.rules.draw else len(table.stock)
    alike = [pile for pile in range(awaiting_the_reserve, N_PILES) if not table.piles[pile]]
    return next((action - to + pile for pile in alike if to in alike and mask[action - to + pile]), action)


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


def action_to_step(words: str, game: Game, mask: np.ndarray, raises: bool) -> int:
    """As `parse_move`. Unless it `raises`, words that give no action become one outside the mask."""
    try:
        return as_offered(parse_move(words, game), game, mask)
    except AnswerError:
        if raises:
            raise
        return int(mask.argmin())

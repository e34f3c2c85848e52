"""From a move in words to its action, for agents that read and write text."""

import re
from typing import Any

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_DESTINATIONS, N_PILES, STOCK_ACTION, TO_FOUNDATION, parse_card
from dragon_env.engine.game import Game
from dragon_env.engine.position import COMPACT_SIZE, VIEW
from dragon_env.observe.text import END_THE_GAME

_LONGEST_MOVE = 200
_DECORATION = " \t`*_\"'“”‘’.!->"  # noqa: RUF001 - the quotes that models put around an answer
_PREFIX = re.compile(r"((my |final )?(answer|move|action) ?:|move|play)[ *`\"']*")
_STOCK_MOVE = re.compile(
    r"draw( a card| cards| from( the)? stock)?|deal(( the)? reserve)?|turn( the)? waste over"
    rf"|turn over( the)? waste|concede|{END_THE_GAME}"
)
_CARD_MOVE = re.compile(
    r"(the )?(?P<card>\S+) (onto|on|to|->|→) (the |its |an? )?"
    r"((?P<home>foundations?|home)|(?P<empty>empty )?pile( (?P<pile>[0-9]+))?|(?P<target>\S+))"
)
_PILE_LINE = re.compile(r"^Pile [0-9]: (?:.* )?(\S+)$", re.MULTILINE)


def _plain(words: str) -> str:
    """An answer's last line, as the patterns expect it. A model may reason above it."""
    line = words.rstrip(_DECORATION + "\r\n").rpartition("\n")[2]
    if len(line) > _LONGEST_MOVE:
        return ""
    line = " ".join(line.lower().split()).strip(_DECORATION)
    prefix = _PREFIX.match(line)
    return line[prefix.end() :] if prefix else line


def resigns(words: str) -> bool:
    return _plain(words) in ("resign", "i resign")


def _pile_tops(position: Any) -> list[int | None]:
    """Each pile's top card, and None for an empty pile."""
    if isinstance(position, str) and len(tops := _PILE_LINE.findall(position)) == N_PILES:
        return [None if top == "empty" else parse_card(top) for top in tops]
    observation = position.observation() if isinstance(position, Game) else position
    if np.shape(observation) != (COMPACT_SIZE,):
        raise ValueError('the position must be one "text" or "compact" observation, or a Game')
    view = np.array(observation, np.uint8).view(VIEW)[0]
    cards = {(view["place"][card], view["index"][card] + 1): card for card in range(N_CARDS)}
    return [cards.get((pile, height)) for pile, height in enumerate(view["height"])]


def _destination(move: re.Match[str], tops: list[int | None]) -> int:
    if move["home"]:
        return TO_FOUNDATION
    if move["pile"]:
        if int(move["pile"]) >= N_PILES:
            raise ValueError(f"there is no pile {move['pile']}: the piles are 0 to {N_PILES - 1}")
        return int(move["pile"])
    if move["target"]:
        if parse_card(move["target"]) not in tops:
            raise ValueError(f"{move['target']} is not on top of a pile")
        return tops.index(parse_card(move["target"]))
    if not move["empty"] or None not in tops:
        raise ValueError("no pile is empty" if move["empty"] else "say which pile")
    return tops.index(None)


def parse_move(words: str, position: Any) -> int:
    """The action that `words` name: "9d onto 10d", "9♦ to foundation", "Ks to empty pile 3" or "draw".

    `position` is a "text" or "compact" observation, or a `Game`. Whether the action is legal is not checked.
    """
    if not isinstance(words, str):
        raise ValueError(f"a move in words must be a string, not {type(words).__name__}")
    tops, line = _pile_tops(position), _plain(words)
    if _STOCK_MOVE.fullmatch(line):
        return STOCK_ACTION
    if move := _CARD_MOVE.fullmatch(line):
        return N_DESTINATIONS * parse_card(move["card"]) + _destination(move, tops)
    raise ValueError(
        f'{words.strip()[-60:]!r} is not a move: write one like "9d onto 10d", "9d to foundation" or "draw"'
    )

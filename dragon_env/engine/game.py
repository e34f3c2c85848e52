"""One game, for people who write their own search."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from dragon_env.engine.cards import CARD_NAMES, N_ACTIONS, N_DESTINATIONS, N_PILES, check_action
from dragon_env.engine.choices import offered_moves, write_mask
from dragon_env.engine.deals import check_deal, numbered_deck
from dragon_env.engine.layouts import Layout, deck_layout, layout_deck
from dragon_env.engine.moves import has_move, play
from dragon_env.engine.position import COMPACT_SIZE, POSITION, deal, is_won, progress
from dragon_env.engine.pruning import safe_move
from dragon_env.engine.rule_columns import rule_row, shows_rules
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.engine.table import Table, new_position, parse_table, table_position, unpickled_positions
from dragon_env.engine.words import describe, refusal
from dragon_env.jit import kernel


@kernel
def _deal(positions: np.ndarray, deck: np.ndarray, reveal: bool) -> None:
    deal(positions[0], deck, reveal)


@kernel
def _fill_mask(
    positions: np.ndarray, useful: bool, autoplay: bool, moves: np.ndarray, mask: np.ndarray
) -> None:
    offered_moves(positions[0], useful, autoplay, moves)
    write_mask(moves, mask)


@kernel
def _play_if_legal(positions: np.ndarray, action: int, moves: np.ndarray) -> bool:
    offered_moves(positions[0], False, False, moves)
    if not has_move(moves, action):
        return False
    play(positions[0], action)
    return True


@kernel
def _status(positions: np.ndarray) -> tuple[bool, float, int]:
    return is_won(positions[0]), progress(positions[0]), safe_move(positions[0])


class Game:
    """A game of some `rules` that starts from a `deal` number or a layout.

    It holds the unseen cards too, so a fair agent must not be given one.
    With `reveal`, printing it and `observation()` show every card.
    """

    def __init__(
        self,
        game: str | Rules = "dragon",
        deal: int | None = None,
        *,
        layout: Mapping[str, Any] | None = None,
        reveal: bool = False,
    ) -> None:
        rules = find_rules(game)
        if (deal is None) == (layout is None):
            raise ValueError("give either a deal number or a layout")
        deck = numbered_deck(deal) if layout is None else layout_deck(rules, layout)
        position = new_position(rules)
        _deal(position, deck, bool(reveal))
        self._begin(rules, position, deck, None if deal is None else check_deal(deal))

    def _begin(self, rules: Rules, position: np.ndarray, deck: np.ndarray | None, deal: int | None) -> None:
        self.rules = rules
        self.deal = deal
        self._deck = deck
        self._position = position
        self._past: list[tuple[int, bytes]] = []

    @classmethod
    def from_position(
        cls,
        game: str | Rules,
        piles: Sequence[Sequence[str]],
        *,
        face_down: Sequence[int] = (0,) * N_PILES,
        foundations: Sequence[int] = (0, 0, 0, 0),
        stock: Sequence[str] = (),
        waste: Sequence[str] = (),
        reveal: bool = False,
        seen: Sequence[str] = (),
        started: bool = True,
    ) -> "Game":
        """A game under way. `foundations` counts the cards of each suit.

        Face-down cards and the stock are unseen, but for those in `seen`. A game that has not `started` is a
        fresh deal, which may be conceded if it has no move.
        """
        rules = find_rules(game)
        table = parse_table(rules, piles, face_down, foundations, stock, waste, reveal, seen)
        shape = tuple(map(len, table.piles)), tuple(table.face_down), len(table.stock)
        if not started and shape != (rules.pile_sizes, rules.face_down, rules.stock_size):
            raise ValueError(f"started=False is for a fresh deal, and {rules.name} is not dealt like this")
        position = table_position(rules, table)
        position["started"] = bool(started)
        made = cls.__new__(cls)
        made._begin(rules, position, None, None)
        return made

    def position(self) -> dict[str, Any]:
        """The keywords with which `from_position` gives this position, as values that JSON can hold."""
        table = self.table

        def names(cards: Iterable[int]) -> list[str]:
            return [CARD_NAMES[card] for card in cards]

        face_down = (pile[:count] for pile, count in zip(table.piles, table.face_down, strict=True))
        return {
            "piles": list(map(names, table.piles)),
            "face_down": table.face_down,
            "foundations": table.foundations,
            "stock": names(table.stock),
            "waste": names(table.waste),
            "seen": names(card for card in chain(*face_down, table.stock) if card in table.seen),
            "started": bool(self._position["started"][0]),
        }

    @property
    def layout(self) -> Layout | None:
        """The deal that the game began with, or None if it began at a later position."""
        return None if self._deck is None else deck_layout(self.rules, self._deck)

    @property
    def table(self) -> Table:
        """Where every card is now: `piles`, `face_down`, `foundations`, `stock`, `waste` and `seen`.

        Cards are given by their numbers.
        """
        return Table.read(self._position[0])

    @property
    def moves(self) -> list[int]:
        """The actions played so far."""
        return [action for action, _ in self._past]

    @property
    def won(self) -> bool:
        """Whether every card is on its foundation."""
        return _status(self._position)[0]

    @property
    def progress(self) -> float:
        """The measure behind the default reward: 0 at the deal, 1 at a win."""
        return _status(self._position)[1]

    def observation(self) -> np.ndarray:
        """The `compact` observation of the position."""
        known = np.frombuffer(self._position["known"].tobytes(), np.uint8, COMPACT_SIZE)
        return np.concatenate([known, rule_row(self.rules)]) if shows_rules(self.rules) else known.copy()

    def legal_moves(self) -> list[int]:
        """The actions that the rules allow, in ascending order."""
        return offered_actions(self)

    def useful_moves(self) -> list[int]:
        """The legal actions, less those that a win never needs."""
        return offered_actions(self, useful=True)

    def play(self, action: int, *, autoplay: bool = False) -> None:
        """Make a move, or raise a `ValueError` that says why it is illegal.

        With `autoplay`, safe cards then go up, each as a move of its own.
        """
        action = check_action(action)
        before = self._position.tobytes()
        if not _play_if_legal(self._position, action, np.empty(N_DESTINATIONS, np.int64)):
            raise ValueError(refusal(self.rules, self.table, action))
        self._past.append((action, before))
        while autoplay and (safe := _status(self._position)[2]) >= 0:
            self.play(safe)

    def undo(self) -> int:
        """Take the last move back, and return its action."""
        if not self._past:
            raise ValueError("there is no move to undo")
        action, before = self._past.pop()
        self._position.view(np.uint8)[:] = np.frombuffer(before, np.uint8)
        return action

    def copy(self) -> "Game":
        """An independent game with the same position and history."""
        return copy.copy(self)

    def __copy__(self) -> "Game":
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _position=self._position.copy(), _past=self._past.copy())
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        stored = self._position.dtype
        self._position = unpickled_positions(self.rules, self._position)
        if stored != POSITION:
            past = np.frombuffer(b"".join(before for _, before in self._past), stored)
            upgraded = (position.tobytes() for position in unpickled_positions(self.rules, past))
            self._past = list(zip(self.moves, upgraded, strict=True))

    def describe(self, action: int) -> str:
        """An action in words, as it would be played now: "9♦ onto 10♦"."""
        return describe(self.rules, self.table, check_action(action))

    def __str__(self) -> str:
        return str(self.table)

    def __repr__(self) -> str:
        deal = "" if self.deal is None else f" deal {self.deal}"
        return f"<Game {self.rules.name}{deal} after {len(self._past)} moves>"


# What the rest of the package needs of a `Game`. These are not members, so no user is handed an array that
# could corrupt one.


def game_at(rules: Rules, position: np.ndarray) -> Game:
    """A game with no past moves that takes over an array of one `POSITION`, without a copy or a check."""
    game = Game.__new__(Game)
    game._begin(rules, position, None, None)
    return game


def position_in(game: Game) -> np.ndarray:
    """The game's own array of one `POSITION`, which changes with every move."""
    return game._position


def offered_actions(game: Game, *, useful: bool = False, autoplay: bool = False) -> list[int]:
    """The legal actions in ascending order, less those that `mask="useful"` or `autoplay=True` drops."""
    mask = np.empty(N_ACTIONS, np.int8)
    _fill_mask(game._position, useful, autoplay, np.empty(N_DESTINATIONS, np.int64), mask)
    return mask.nonzero()[0].tolist()

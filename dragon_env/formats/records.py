"""Deals and game records, as they are stored. docs/formats.md describes them."""

import json
import math
from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.deals import check_deal
from dragon_env.engine.game import Game
from dragon_env.engine.layouts import deck_layout, layout_deck
from dragon_env.engine.rules import GAMES, Rules, find_rules
from dragon_env.files import first_fault
from dragon_env.formats.transcripts import Transcript
from dragon_env.registry import register

MAX_MOVES = 10_000
_ACTIONS = tuple(range(N_ACTIONS))
_ORDERS_ENOUGH = 1 << 80  # of a deck, so that no two of a million numbers can be expected to share one
Model = TypeVar("Model", bound=BaseModel)


def _deal_number(value: Any) -> int:
    is_digits = isinstance(value, str) and value.isdecimal() and len(value) <= 20
    return check_deal(int(value) if is_digits else value)


def _digits(deal: int) -> str:
    return str(deal)


def _shared_actions(moves: list[int]) -> list[int]:
    """Python would make an object for every action above 256, which triples the memory of a large result."""
    return [_ACTIONS[move] for move in moves]


def _known_version(version: int) -> int:
    if not 1 <= version <= 2:
        raise ValueError(f"this release reads versions 1 to 2, not {version}: install a later one")
    return version


def own_rules(game: str, given: Any) -> dict[str, Any] | None:
    """The rules that a file must hold for a game: none for a shipped one. `given` are those that it does."""
    rules = GAMES[game]
    if given is not None and Rules.from_dict(given) != rules:
        raise ValueError(f"these are not the rules that {game} has here: {rules}")
    return None if rules.shipped else rules.to_dict()


GameName = Annotated[str, AfterValidator(lambda game: find_rules(game).name)]
# Written as a string, as JavaScript would round a number of 64 bits.
DealNumber = Annotated[int, BeforeValidator(_deal_number), PlainSerializer(_digits, when_used="json")]
Moves = Annotated[
    list[Annotated[int, Field(strict=True, ge=0, lt=N_ACTIONS)]],
    Field(max_length=MAX_MOVES),
    AfterValidator(_shared_actions),
]
Version = Annotated[int, AfterValidator(_known_version)]
_POSITION_KEYS = ("piles", "face_down", "foundations", "stock", "waste", "seen", "started")


class Deal(BaseModel):
    """Where a game starts: at a deal number, a layout, or a position under way."""

    game: GameName
    deal: DealNumber | None = None
    layout: Any = None
    position: Any = None
    rules: Any = None

    @model_validator(mode="after")
    def _check_start(self) -> "Deal":
        if (self.deal, self.layout, self.position).count(None) != 2:
            raise ValueError('give either "deal" or "layout", or for a game under way "position"')
        if self.layout is not None:
            rules = GAMES[self.game]
            self.layout = deck_layout(rules, layout_deck(rules, self.layout))
        if self.position is not None:
            if not isinstance(self.position, dict) or not {"piles"} <= self.position.keys() <= {
                *_POSITION_KEYS
            }:
                raise ValueError(f"a position has piles, and may have {', '.join(_POSITION_KEYS[1:])}")
            self.position = self.start().position()
        self.rules = own_rules(self.game, self.rules)
        return self

    @staticmethod
    def of(game: Game) -> "Deal":
        """A start where this game stands now."""
        name, position = game.rules.name, game.position()
        if game.deal is not None and not game.moves:
            return Deal(game=name, deal=game.deal)
        if not position["started"] and not position["seen"]:
            return Deal(game=name, layout=position)
        return Deal(game=name, position=position)

    def identity(self) -> str:
        """Equal for two starts with the same cards in the same places, however each is named."""
        if self.position is not None:
            return json.dumps(self.position)
        layout: Any = self.layout or self.start().layout
        return " ".join(chain(*layout["piles"], layout["stock"]))

    def shows_hidden_cards(self) -> bool:
        """Whether the player knows a card from the start that no fair play could have shown."""
        if self.position is None:
            return False
        drawn = self.position["stock"] if GAMES[self.game].draw and self.position["started"] else ()
        return any(card not in drawn for card in self.position["seen"])

    def title(self) -> str:
        if self.position is not None:
            return f"{self.game}, from a position under way"
        return self.game if self.deal is None else f"{self.game} deal {self.deal}"

    def start(self, reveal: bool = False) -> Game:
        """The game before its first move."""
        if self.position is not None:
            return Game.from_position(self.game, **self.position, reveal=reveal)
        return Game(self.game, self.deal, layout=self.layout, reveal=reveal)


class NumberedDeals(Sequence[Deal]):
    """Deals of one game by their checked numbers. A `Deal` is large, so each is made when it is needed."""

    __slots__ = ("game", "numbers")

    def __init__(self, game: str, numbers: Sequence[int]) -> None:
        self.game, self.numbers = game, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return NumberedDeals(self.game, self.numbers[at])
        return Deal(game=self.game, deal=self.numbers[at])


def deal_numbers(deals: Sequence[Deal]) -> np.ndarray | None:
    """The number of each deal, or None if one of them has none."""
    if isinstance(deals, NumberedDeals):
        return np.asarray(deals.numbers, np.uint64)
    numbers = [deal.deal for deal in deals]
    return None if None in numbers else np.array(numbers, np.uint64)


def first_repeat(deals: Sequence[Deal]) -> tuple[int, int] | None:
    """The places, from 1, of the first two starts of one game that have the same cards in the same places."""
    numbers = deal_numbers(deals)
    if numbers is None or not deals or math.factorial(GAMES[deals[0].game].deck_size) < _ORDERS_ENOUGH:
        first_met: dict[str, int] = {}
        pairs = ((first_met.setdefault(deal.identity(), at), at) for at, deal in enumerate(deals, 1))
        return next(((first, at) for first, at in pairs if first != at), None)
    ordered = np.sort(numbers)
    if (ordered[1:] != ordered[:-1]).all():
        return None
    second = np.argsort(numbers, kind="stable")[1:][ordered[1:] == ordered[:-1]].min()
    return int((numbers == numbers[second]).argmax()) + 1, int(second) + 1


class Record(Deal):
    """One game, as single moves."""

    format: Literal["dragon-record"] = "dragon-record"
    version: Version = 1
    moves: Moves
    won: bool
    transcript: Transcript | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _set_version(self) -> "Record":
        # Version 2 is written only where it is needed, so that older readers open all the rest.
        self.version = 2 if self.position or self.rules else 1
        return self

    def replayed(self, reveal: bool = False) -> Game:
        """The game after its last move. An illegal move raises a `ValueError`."""
        game = self.start(reveal)
        for number, move in enumerate(self.moves, 1):
            try:
                game.play(move)
            except ValueError as error:
                raise ValueError(f"move {number}: {error}") from None
        return game


def parse(model: type[Model], values: Any) -> Model:
    """Check stored values. A game whose `rules` they hold is registered."""
    if isinstance(values, dict) and "rules" in model.model_fields and values.get("rules") is not None:
        register(Rules.from_dict(values["rules"]))
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise ValueError(first_fault(error.errors())) from None

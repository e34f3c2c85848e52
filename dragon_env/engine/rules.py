"""Rules as a value, and the table of games. A new variant is one more row."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any

import numpy as np

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, N_SUITS

# The observations have room for no more.
MAX_STOCK = 24
MAX_FACE_DOWN = 6

RULES = np.dtype(
    [
        ("pile_sizes", np.int8, N_PILES),
        ("dealt_down", np.int8, N_PILES),
        ("face_down", np.int8),  # their sum
        ("ranks", np.int8),
        ("draw", np.int8),
        ("fitting", np.uint8),  # one number for `same_suit` and the rank that alone fills an empty pile
        ("same_suit", np.bool_),
        ("kings_only", np.bool_),
        ("ordered_runs", np.bool_),
        ("twin_runs", np.bool_),
    ]
)

_WORD = r"[A-Za-z0-9][\w-]{0,59}"
# Only the suite's names and ids have a dot, so none can be one that a user has chosen.
_SPELLINGS = {
    "name": (rf"(suite\.)?{_WORD}", "yukon"),
    "env_id": (rf"({_WORD}/|Suite\.)?{_WORD}", "Yukon-v0"),
}


def _for_each_pile(counts: Any, what: str, most: list[int]) -> tuple[int, ...]:
    if not isinstance(counts, list | tuple | range | np.ndarray) or getattr(counts, "ndim", 1) != 1:
        raise ValueError(f"{what} must be a list of {N_PILES} numbers, not {counts!r:.40}")
    if len(counts) != N_PILES:
        raise ValueError(f"{what} must have {N_PILES} entries, not {len(counts)}: a pile may be dealt 0")
    return tuple(whole_number(counts[pile], f"{what}[{pile}]", 0, most[pile]) for pile in range(N_PILES))


@dataclass(frozen=True)
class Rules:
    """What sets one game apart from the others. Rules that the engine cannot play are a `ValueError`.

    `name` is the game's name here, and `env_id` that in Gymnasium: each has up to 60 letters, digits, `-` or
    `_`. `pile_sizes` gives the cards that are dealt to each of the seven piles.
    """

    name: str
    env_id: str
    pile_sizes: tuple[int, ...]
    same_suit: bool
    """Piles build down in suit; otherwise in alternating colours."""
    kings_only: bool = False
    """An empty pile takes only a king, or the top rank of a short deck; otherwise any card."""
    draw: int = 0
    """Cards turned by a draw. With 0, the left-over cards are a reserve."""
    face_down: tuple[int, ...] = None  # type: ignore[assignment]
    """Face-down cards in each pile at the deal. Left out, pile `i` has `i`, or all but its top card."""
    ranks: int = N_RANKS
    """The cards of each suit, from the ace up."""

    def __post_init__(self) -> None:
        values = vars(self)  # frozen, but lists and NumPy's numbers must become plain, equal values
        for what, (pattern, example) in _SPELLINGS.items():
            if not (isinstance(values[what], str) and re.fullmatch(pattern, values[what], re.ASCII)):
                raise ValueError(
                    f"{what} must be up to 60 letters, digits, - or _, such as {example!r}, "
                    f"not {values[what]!r:.80}"
                )
        for what in ("same_suit", "kings_only"):
            if not isinstance(values[what], bool | np.bool_):
                raise ValueError(f"{what} must be True or False, not {values[what]!r:.40}")
            values[what] = bool(values[what])
        values["ranks"] = whole_number(self.ranks, "ranks", 1, N_RANKS)
        values["draw"] = whole_number(self.draw, "draw", 0, MAX_STOCK)
        values["pile_sizes"] = _for_each_pile(self.pile_sizes, "pile_sizes", [N_CARDS] * N_PILES)
        most = [min(max(size - 1, 0), MAX_FACE_DOWN) for size in self.pile_sizes]
        down = list(map(min, enumerate(most))) if self.face_down is None else self.face_down
        values["face_down"] = _for_each_pile(down, "face_down", most)
        self._check_left_over_cards()

    def _check_left_over_cards(self) -> None:
        dealt, left = f"pile_sizes deal {sum(self.pile_sizes)} of {self.deck_size} cards", self.stock_size
        if left < 0:
            raise ValueError(f"{dealt}, more than the deck has")
        if self.draw and not 0 < left <= MAX_STOCK:
            raise ValueError(f"{dealt} and leave {left}, but a stock to draw from holds 1 to {MAX_STOCK}")
        if not self.draw and left > N_PILES:
            raise ValueError(
                f"{dealt} and leave {left}, but a reserve holds at most {N_PILES}, one for each pile; "
                f"with draw=1 or more, they are a stock of up to {MAX_STOCK}"
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        Rules.__init__(self, **state)  # an older pickle lacks the later fields

    @property
    def deck(self) -> tuple[int, ...]:
        """The numbers of the cards that the game is played with."""
        return tuple(card for card in range(N_CARDS) if card % N_RANKS < self.ranks)

    @property
    def deck_size(self) -> int:
        return N_SUITS * self.ranks

    @property
    def stock_size(self) -> int:
        """Cards left over after the deal: the stock or the reserve."""
        return self.deck_size - sum(self.pile_sizes)

    @property
    def ordered_runs(self) -> bool:
        """Whether the face-up cards of a pile are always in order, as in Klondike."""
        face_up = (size - down for size, down in zip(self.pile_sizes, self.face_down, strict=True))
        return self.draw > 0 and max(face_up) <= 1

    @property
    def twin_runs(self) -> bool:
        """Whether a card that lies in a run can move only to the twin of the card under it."""
        return self.ordered_runs and self.kings_only and not self.same_suit

    @property
    def step_limit(self) -> int:
        """The step at which the registered environment cuts a game off."""
        return 1000 if self.draw else 500

    @property
    def shipped(self) -> bool:
        """Whether this game comes with the package, as a main game or in the suite."""
        return SHIPPED.get(self.name) == self or self.in_suite

    @property
    def in_suite(self) -> bool:
        return IN_SUITE.get(self.name) == self

    def to_dict(self) -> dict[str, Any]:
        """These rules as values that JSON can hold."""
        return {key: list(value) if isinstance(value, tuple) else value for key, value in vars(self).items()}

    @classmethod
    def from_dict(cls, values: Any) -> "Rules":
        """The inverse of `to_dict`."""
        if not isinstance(values, Mapping):
            raise ValueError(f"rules must be a dict, not {type(values).__name__}")
        known = {field.name: field.default for field in fields(cls)}
        for key in values.keys() - known:
            raise ValueError(f"rules have no {key!r:.40}: they have {', '.join(known)}")
        if missing := [key for key, default in known.items() if default is MISSING and key not in values]:
            raise ValueError(f"the rules lack {', '.join(missing)}")
        return cls(**values)

    def record(self) -> tuple[object, ...]:
        """These rules as a value of the `RULES` dtype."""
        switches = self.same_suit, self.kings_only, self.ordered_runs, self.twin_runs
        fitting = self.same_suit * (N_RANKS + 1) + self.kings_only * self.ranks
        return self.pile_sizes, self.face_down, sum(self.face_down), self.ranks, self.draw, fitting, *switches


_KLONDIKE_PILES = (1, 2, 3, 4, 5, 6, 7)
SHIPPED = {
    rules.name: rules
    for rules in (
        Rules("dragon", "DragonSolitaire-v0", (7,) * 7, same_suit=True),
        Rules("dragon-full", "DragonSolitaireFull-v0", (8, 8, 8, 7, 7, 7, 7), same_suit=True),
        Rules("dragon-reserve7", "DragonSolitaireReserve7-v0", (7, 7, 7, 6, 6, 6, 6), same_suit=True),
        Rules("chinese", "ChineseSolitaire-v0", (7,) * 7, same_suit=False),
        Rules("klondike1", "KlondikeDraw1-v0", _KLONDIKE_PILES, same_suit=False, kings_only=True, draw=1),
        Rules("klondike3", "KlondikeDraw3-v0", _KLONDIKE_PILES, same_suit=False, kings_only=True, draw=3),
        Rules(
            "dragon-mini",
            "DragonSolitaireMini-v0",
            (14, 14, 0, 0, 0, 0, 0),
            same_suit=True,
            kings_only=True,
            face_down=(0, 4, 0, 0, 0, 0, 0),
            ranks=7,
        ),
    )
}
"""The main games."""
IN_SUITE: dict[str, Rules] = {}
"""The games of both splits, which engine/suite.py enters as the package is imported."""


class _Games(dict[str, Rules]):
    """Finds the suite's games too, but does not list them: a loop over the games expects agents for each."""

    def __missing__(self, name: str) -> Rules:
        return IN_SUITE[name]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in IN_SUITE

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


GAMES: dict[str, Rules] = _Games(SHIPPED)
"""The `Rules` of each main game by name, and of those that `register` has added."""


def find_rules(game: "str | Rules") -> Rules:
    """The rules of a registered game, by its name, its Gymnasium id or themselves."""
    if isinstance(game, Rules):
        if GAMES.get(game.name) != game:
            raise ValueError(f"these rules of {game.name!r} are not registered: call dragon_env.register")
        return game
    if isinstance(game, str) and game in GAMES:  # every record of a result asks
        return GAMES[game]
    for rules in (*GAMES.values(), *IN_SUITE.values()):
        if isinstance(game, str) and game.strip().lower() in (rules.name.lower(), rules.env_id.lower()):
            return rules
    raise ValueError(f"unknown game {game!r:.60}: choose from {', '.join(GAMES)}, or dragon_env.suite")

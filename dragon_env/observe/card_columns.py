"""The arrays and columns of `observation="cards"`. docs/cards.md explains each."""

from collections.abc import Iterable

import numpy as np
from gymnasium import spaces

from dragon_env.engine.cards import N_CARDS, N_PILES, N_RANKS, N_SUITS
from dragon_env.engine.position import ABSENT, MAX_STOCK

SOME_UNSEEN_CARD = N_CARDS + 1
"""A link to a card that the player has not seen. `NO_CARD` is a link to nothing."""

_Highs = dict[str, int]


def _flags(names: str) -> _Highs:
    return dict.fromkeys(names.split(), 1)


def _counts(names: str) -> _Highs:
    return dict.fromkeys(names.split(), N_CARDS)


def _links(names: str) -> _Highs:
    return dict.fromkeys(names.split(), SOME_UNSEEN_CARD)


_PROSPECTS = _counts("going_up wanted helpers deepest_helped going_up_second")
_AFTER_A_MOVE = _PROSPECTS | _counts("wanted_gained wanted_lost gained")

# For each array: its rows, and the highest value of each column.
_ARRAYS: dict[str, tuple[tuple[int, ...], _Highs]] = {
    "cards": (
        (N_CARDS,),
        {"rank": N_RANKS - 1, "suit": N_SUITS - 1, "is_king": 1, "place": ABSENT}
        | _flags("unseen home in_pile in_talon")
        | _counts("home_gap pile_index above pile_face_down covered")
        | _flags("is_top is_bottom face_down covers under_reserve")
        | _counts("talon_index")
        | _flags("waste_top"),
    ),
    "links": ((N_CARDS,), _links("higher lower under over pile_top higher_a higher_b lower_a lower_b")),
    "piles": ((N_PILES,), _counts("height face_down") | _flags("empty under_reserve") | _links("top")),
    "table": (
        (),
        _counts("home face_down stock waste talon_unseen empty_piles empty_under_reserve")
        | _flags("has_empty_pile has_reserve all_face_up has_talon_unseen"),
    ),
    "derived_cards": (
        (N_CARDS,),
        _flags("goes_up goes_up_second fits_a_card fits_an_empty_pile in_order heads_a_run")
        | _counts("breaks")
        | {"reachable": 1, "draw_phase": 2, "lead": 4}
        | _flags("twin_in_pile twin_unseen higher_above higher_buried")
        | _flags("frees_on frees_a_pile frees_a_card frees_itself frees_a_place")
        | _counts("frees_length frees_ups frees_depth")
        | _flags("frees_blocked awaits_on awaits_a_pile awaits_a_card awaits_nothing awaits_itself")
        | _counts("awaits_length")
        | _flags("awaits_blocked"),
    ),
    "derived_links": ((N_CARDS,), _links("blocker freed")),
    "derived_table": ((), _flags("waste_in_threes") | _counts("reachable") | _PROSPECTS),
    "derived_talon": (
        (MAX_STOCK,),
        {f"{move}_{name}": high for move in ("up", "built") for name, high in _AFTER_A_MOVE.items()}
        | _counts("helps helps_depth"),
    ),
}

CARD_COLUMNS = {key: tuple(highs) for key, (_, highs) in _ARRAYS.items()}
"""For each array of `observation="cards"`, the names of its last axis."""
CARD_SHAPES = {key: (*rows, len(highs)) for key, (rows, highs) in _ARRAYS.items()}


def _struct(names: Iterable[str]) -> np.dtype:
    return np.dtype([(name, np.uint8) for name in names])


# The arrays that compiled code writes row by row, as it sees them: with a field for each column.
ROWS = {key: _struct(CARD_COLUMNS[key]) for key in ("piles", "table", "derived_table")}
ROWS["derived_talon"] = np.dtype(
    [
        ("up", _struct(_AFTER_A_MOVE)),
        ("built", _struct(_AFTER_A_MOVE)),
        *_struct(["helps", "helps_depth"]).descr,
    ]
)


def cards_space() -> spaces.Dict:
    """The space of one observation. It is the same in every game."""
    highs = {key: np.array(list(highs.values()), np.uint8) for key, (_, highs) in _ARRAYS.items()}
    return spaces.Dict(
        {key: spaces.Box(0, np.broadcast_to(highs[key], CARD_SHAPES[key]), dtype=np.uint8) for key in highs}
    )

"""From what a player knows back to a whole position, with a guess for every unseen card.

The work is done on a *line*: the cards of the piles, each from its bottom, and then the talon. Its *holes*
are the set of its indices whose cards are unseen.
"""

from typing import Any

import numpy as np

from dragon_env.engine.cards import ALL_CARDS, N_CARDS, N_PILES, N_RANKS, N_SUITS, NO_CARD
from dragon_env.engine.position import (
    ABSENT,
    FOUNDATION,
    POSITION,
    STOCK,
    UNSEEN,
    VIEW,
    WASTE,
    deck_cards,
    find_sets,
    talon_size,
    unseen_set,
)
from dragon_env.engine.rule_columns import RULE_COLUMNS, rule_row, rules_told
from dragon_env.engine.rules import MAX_STOCK, Rules
from dragon_env.engine.table import new_position
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import SCRATCH_SIZE, count_bits, lowest_bit, record_bytes, scratch, unsigned
from dragon_env.jit.lanes import indices_of

_VIEW_SIZE = VIEW.itemsize
COMPACT_SIZES = _VIEW_SIZE, _VIEW_SIZE + len(RULE_COLUMNS)
"""The sizes of a compact observation, without and with the rules."""
_RANKS = np.arange(N_CARDS, dtype=np.int8) % N_RANKS

POSSIBLE, _BAD_VALUE, _BAD_DECK, _BAD_TALON, _BAD_PILES, _BAD_PLACES, _FORGOTTEN, _OUT_OF_ORDER = range(8)
_FAULTS = {
    _BAD_VALUE: "a value is out of range",
    _BAD_DECK: "its cards are not this game's deck",
    _BAD_TALON: "this game has no such stock, waste or reserve",
    _BAD_PILES: "a pile has more cards face down than it can have",
    _BAD_PLACES: "the places of its cards do not agree with each other",
    _FORGOTTEN: "a card that has been turned is unseen, as under memory=False",
    _OUT_OF_ORDER: "the face-up cards of a pile are out of order",
}
_CLASH = -1


@helper
def list_unseen(position: Struct, out: Any) -> int:
    """List the unseen cards in ascending order, and return how many there are."""
    cards = unseen_set(position)
    count = count_bits(cards)
    for at in range(count):
        out[at] = lowest_bit(cards)
        cards &= cards - 1
    return count


@helper
def swap_unseen(position: Struct, first: int, second: int) -> None:
    """Let two unseen cards change places. The player's view stays as it is."""
    position.under[first], position.under[second] = position.under[second], position.under[first]
    for card in range(N_CARDS):
        under = position.under[card]
        position.under[card] = second if under == first else first if under == second else under
    for index in range(MAX_STOCK):
        card = position.talon[index]
        position.talon[index] = second if card == first else first if card == second else card


@helper
def _first(count: int) -> int:
    """The set of the indices below `count`."""
    return (1 << count) - 1


@helper
def _line_up(position: Struct, line: Any) -> int:
    """Write the seen cards to `line`, and fill `face_up`. Returns the holes, or else `_CLASH`."""
    view, starts, sizes = position.known, scratch(), scratch()
    length = face_up_slots = 0
    for pile in range(N_PILES):
        starts[pile], sizes[pile] = length, view.height[pile]
        face_up_slots |= (_first(view.height[pile]) ^ _first(view.face_down[pile])) << length
        length += view.height[pile]
    starts[WASTE] = starts[STOCK] = length
    sizes[WASTE] = sizes[STOCK] = talon_size(position)
    cards = deck_cards(position) & ~unseen_set(position) & ~indices_of(view.place, FOUNDATION)
    count, taken, outside = count_bits(cards), 0, False
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        place, index = unsigned(view.place[card]), view.index[card]
        slot = (starts[place] + index) & SCRATCH_SIZE - 1
        outside |= index >= sizes[place]
        line[slot] = card
        taken |= 1 << slot
    if outside or count_bits(taken) != count or face_up_slots & ~taken:
        return _CLASH
    covered_slots, covered = taken & ~face_up_slots & _first(length), 0
    while covered_slots:
        covered |= 1 << line[lowest_bit(covered_slots)]
        covered_slots &= covered_slots - 1
    for pile in range(N_PILES):
        position.face_up[pile] = indices_of(view.place, pile) & ~covered
    return _first(length + talon_size(position)) & ~taken


@helper
def fill_holes(position: Struct, line: Any, holes: int, guesses: Any) -> None:
    """Put `guesses` in the holes, in order, and lay the line out."""
    for at in range(count_bits(holes)):
        line[lowest_bit(holes)] = guesses[at]
        holes &= holes - 1
    for card in range(N_CARDS):
        position.under[card] = NO_CARD
    length, size = 0, talon_size(position)
    for pile in range(N_PILES):
        length += position.known.height[pile]
    for slot in range(1, length):
        position.under[unsigned(line[slot])] = line[slot - 1]
    for index in range(MAX_STOCK):
        position.talon[index] = line[length + index] if index < size else NO_CARD
    start = 0
    for pile in range(N_PILES):
        height, position.top[pile] = position.known.height[pile], NO_CARD
        if height:
            position.under[unsigned(line[start])], position.top[pile] = NO_CARD, line[start + height - 1]
        start += height


@helper
def _fault_in_counts(position: Struct) -> int:
    view, rules = position.known, position.rules
    in_piles, left_over, too_many_down = 0, N_SUITS * rules.ranks, False
    for pile in range(N_PILES):
        in_piles += view.height[pile]
        left_over -= rules.pile_sizes[pile]
        too_many_down |= view.face_down[pile] > min(max(view.height[pile] - 1, 0), rules.dealt_down[pile])
    talon, at_home, too_high = talon_size(position), 0, False
    for suit in range(N_SUITS):
        at_home += view.home[suit]
        too_high |= view.home[suit] > rules.ranks
    if talon > left_over or (not rules.draw and (view.waste_size or 0 < talon < left_over)):
        return _BAD_TALON
    if too_high or in_piles + talon + at_home != N_SUITS * rules.ranks:
        return _BAD_DECK
    return _BAD_PILES if too_many_down else POSSIBLE


@helper
def _fault_in_places(position: Struct) -> int:
    view = position.known
    if indices_of(view.place, ABSENT) != ALL_CARDS & ~deck_cards(position):
        return _BAD_DECK
    at_home, wrong = 0, False
    for suit in range(N_SUITS):
        at_home |= _first(view.home[suit]) << N_RANKS * suit
    for card in range(N_CARDS):
        place, index = view.place[card], view.index[card]
        wrong |= (place > ABSENT) | (place >= UNSEEN) & (index != 0)
        wrong |= (place == FOUNDATION) & (index != _RANKS[card])
        wrong |= (place == WASTE) & (index >= view.waste_size) | (place == STOCK) & (index < view.waste_size)
    return _BAD_PLACES if wrong or at_home != indices_of(view.place, FOUNDATION) else POSSIBLE


@helper
def take_view(position: Struct, observation: np.ndarray, line: Any) -> tuple[int, int]:
    """Make any bytes the position's view. Returns `POSSIBLE` or a fault, and the holes of `line`."""
    known, too_large = record_bytes(position.known), False
    for offset in range(_VIEW_SIZE):
        known[offset] = observation[offset]
    for offset in range(_VIEW_SIZE):
        too_large |= known[offset] > N_CARDS
    fault = _BAD_VALUE if too_large else _fault_in_counts(position) or _fault_in_places(position)
    holes = _CLASH if fault else _line_up(position, line)
    return fault or (_BAD_PLACES if holes == _CLASH else POSSIBLE), holes


@helper
def complete(position: Struct, line: Any, holes: int, memory: bool) -> int:
    """After `take_view` and `fill_holes`, work out the rest. Returns `POSSIBLE` or a fault."""
    view, rules = position.known, position.rules
    find_sets(position)
    moved, out_of_order, length = position.at_home != 0 or talon_size(position) > 0, False, 0
    for pile in range(N_PILES):
        moved |= view.height[pile] != rules.pile_sizes[pile]
        if rules.ordered_runs and view.height[pile]:
            base = 1 << line[length + view.face_down[pile]]
            out_of_order |= position.face_up[pile] & ~position.settled & ~base != 0
        length += view.height[pile]
    position.started = moved  # only a deal with no left-over cards can have to concede
    seen = _first(talon_size(position)) & ~(holes >> length)
    if memory and (seen != _first(count_bits(seen)) or count_bits(seen) < view.waste_size):
        return _FORGOTTEN
    return _OUT_OF_ORDER if out_of_order else POSSIBLE


@helper
def _rebuild(position: Struct, observation: np.ndarray, memory: bool) -> int:
    """Returns `POSSIBLE` or a fault."""
    line, unseen = scratch(), scratch()
    fault, holes = take_view(position, observation, line)
    if fault:
        return fault
    list_unseen(position, unseen)
    fill_holes(position, line, holes, unseen)
    return complete(position, line, holes, memory)


@kernel
def _rebuild_rows(positions: np.ndarray, observations: np.ndarray, memory: bool) -> tuple[int, int]:
    for row in range(len(observations)):
        fault = _rebuild(positions[row], observations[row], memory)
        if fault:
            return row, fault
    return 0, POSSIBLE


def refuse_fault(rules: Rules | None, row: int, fault: int) -> None:
    """Raise what a kernel has found, if anything."""
    if fault:
        game = "its game" if rules is None else rules.name
        raise ValueError(f"observation {row} shows no possible position of {game}: {_FAULTS[fault]}")


def observation_bytes(observations: Any) -> np.ndarray:
    """A batch of compact observations as a new array of bytes, not yet checked."""
    observations = np.asarray(observations)
    if (
        observations.ndim != 2
        or observations.shape[1] not in COMPACT_SIZES
        or observations.dtype.kind not in "iuf"
    ):
        raise ValueError(
            f'observations must be a batch from observation="compact", of shape (n, {_VIEW_SIZE}), '
            f"or (n, {COMPACT_SIZES[1]}) with the rules, "
            f"not {observations.dtype} of shape {observations.shape}"
        )
    if observations.dtype == np.uint8:
        return observations.copy()
    with np.errstate(invalid="ignore"):
        converted = observations.astype(np.uint8, order="C")
    converted[converted != observations] = 255  # so that a fraction or a wrapped value is refused
    return converted


def check_told_rules(rules: Rules, observations: np.ndarray) -> None:
    """Refuse compact observations that tell of another game."""
    told = observations[:, _VIEW_SIZE:]
    if told.size and (others := (told != rule_row(rules)).any(axis=1)).any():
        raise ValueError(f"observation {others.argmax()} tells other rules than those of {rules.name}")


def _blank_positions(rules: Rules | None, observations: np.ndarray) -> np.ndarray:
    """For each observation, a position that has its rules and no cards yet."""
    if rules is not None:
        check_told_rules(rules, observations)
        games, numbers = [rules], np.zeros(len(observations), np.int64)
    elif observations.shape[1] == _VIEW_SIZE:
        raise ValueError("these observations do not tell their rules, so give their game")
    else:
        games, numbers = rules_told(observations[:, _VIEW_SIZE:])
    blanks = np.frombuffer(b"".join(new_position(one).tobytes() for one in games), f"V{POSITION.itemsize}")
    return blanks[numbers].view(POSITION)


def rebuilt(rules: Rules | None, observations: Any, memory: bool = True) -> np.ndarray:
    """A position for each compact observation, which is checked. Its unseen cards lie in ascending order.

    Without `rules`, each observation must tell its own.
    """
    observations = observation_bytes(observations)
    positions = _blank_positions(rules, observations)
    refuse_fault(rules, *_rebuild_rows(positions, observations, bool(memory)))
    return positions

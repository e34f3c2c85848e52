"""What the policy reads of each shortcut on offer. Stored weights depend on every number here.

A shortcut is described by patterns, as a card is in the judge's features, and by sets of cards. One that
shows no card is made on a copy of the position, to see what it opens and closes. One that does show a card is
not, so nothing here depends on an unseen card.
"""

import math
from itertools import accumulate

import numpy as np

from dragon_env.engine.cards import (
    ALL_CARDS,
    N_DESTINATIONS,
    N_PILES,
    N_RANKS,
    NO_CARD,
    STOCK_ACTION,
    TO_FOUNDATION,
    action_of,
    holds,
    rank_of,
)
from dragon_env.engine.chance import shown_card
from dragon_env.engine.moves import next_home
from dragon_env.engine.position import in_talon, reserve_size, talon_has_unseen
from dragon_env.engine.pruning import reachable_cards, wanted_cards
from dragon_env.engine.shortcuts import find_shortcuts, take_shortcut
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import count_bits, lowest_bit
from dragon_env.network.features import KINDS, of_four, of_three
from dragon_env.observe.card_features import deepest_helped

_UP, _ONTO_A_CARD, _ONTO_AN_EMPTY_PILE, _FROM_THE_STOCK = range(4)
_GOALS = 4

_CARD = KINDS, _GOALS, 2, N_RANKS
_PILES = _GOALS, 8, 2, 8
_OPENS = 9, 3, 3, 2
_HELPERS = 4, 7, 4
_SHIFT = 4, 4, 4, 2
_HELPS = 7, 4, _GOALS
_SIZES = [_CARD, _PILES, _OPENS, _HELPERS, _SHIFT, _HELPS]
CARD, PILES, OPENS, HELPERS, SHIFT, HELPS, N_MOVE_PATTERNS = accumulate(map(math.prod, _SIZES), initial=0)
MOVE_PATTERNS = len(_SIZES)

# The sets: the card, what it lands on, what it uncovers, and what moves with it or follows it in the talon;
# the cards that can move afterwards and could not before, and the reverse; the same for the draws' reach.
MOVED, TARGET, UNCOVERED, FOLLOWER, FREED, BLOCKED, REACHED, MISSED, SETS = range(9)

MOVE = np.dtype(
    [("sets", np.int64, SETS), ("patterns", np.uint16, MOVE_PATTERNS), ("action", np.int16)], align=True
)

_REVISION = 1
DEFINITION = _REVISION, _SIZES, SETS


@helper
def _in_reach(position: Struct) -> int:
    return 0 if talon_has_unseen(position) else reachable_cards(position)


@helper
def _movers(shortcuts: np.ndarray) -> tuple[int, int]:
    """The cards that some shortcuts move, and the number of the shortcuts."""
    cards = count = 0
    for to in range(N_DESTINATIONS):
        cards, count = cards | shortcuts[to], count + count_bits(shortcuts[to])
    return cards & ALL_CARDS, count


@helper
def _helpers(position: Struct, reachable: int, stranded: int) -> tuple[int, int]:
    """How many talon cards can start a place for a `stranded` card, and the most cards under such a one."""
    cards, helpers, deepest = reachable & wanted_cards(position), 0, 0
    while cards:
        depth = deepest_helped(position, lowest_bit(cards), reachable, stranded)
        helpers, deepest = helpers + (depth > 0), max(deepest, depth)
        cards &= cards - 1
    return helpers, deepest


@helper
def _describe_places(position: Struct, sketch: Struct, card: int, to: int, shows: bool, move: Struct) -> int:
    """Where a card comes from and where it goes. Returns the kind of its goal."""
    view, goal, target, target_down, landing, source_down = position.known, _UP, 0, 7, False, 7
    if card == NO_CARD:
        goal = _FROM_THE_STOCK
        for pile in range(reserve_size(position)):
            target |= 1 << position.top[pile]
    elif to != TO_FOUNDATION:
        goal = _ONTO_A_CARD if view.height[to] else _ONTO_AN_EMPTY_PILE
        target, target_down, landing = 1 << position.top[to], view.face_down[to], to < reserve_size(position)
    follower = sketch.over[card]
    if card != NO_CARD and view.place[card] < N_PILES:
        source_down, follower = view.face_down[view.place[card]], sketch.top[card]
    move.sets[MOVED], move.sets[TARGET] = 1 << card & ALL_CARDS, target & ALL_CARDS
    move.sets[UNCOVERED], move.sets[FOLLOWER] = 1 << sketch.under[card] & ALL_CARDS, 1 << follower & ALL_CARDS
    move.patterns[0] = CARD + of_four(_CARD, sketch.kind[card], goal, shows, rank_of(card))
    move.patterns[1] = PILES + of_four(_PILES, goal, target_down, landing, source_down)
    return goal


@helper
def describe_moves(
    position: Struct,
    sketch: Struct,
    shortcuts: np.ndarray,
    spare: np.ndarray,
    spare_moves: np.ndarray,
    moves: np.ndarray,
) -> int:
    """Write a `MOVE` for each shortcut, and return their number. `spare` holds a position to try them in."""
    view, covers, count = position.known, 0, 0
    for pile in range(N_PILES):
        if view.face_down[pile] and position.face_up[pile]:
            covers |= 1 << sketch.grid[pile, view.face_down[pile]]
    movers, reachable, wanted = _movers(shortcuts)[0], _in_reach(position), wanted_cards(position)
    turners, helpers = count_bits(movers & covers), _helpers(position, reachable, covers & ~movers)[0]
    for to in range(N_DESTINATIONS):
        cards = shortcuts[to]
        while cards:
            card, move = lowest_bit(cards), moves[count]
            cards, count, move.action = cards & cards - 1, count + 1, action_of(card, to)
            shows = move.action == STOCK_ACTION or shown_card(position, move.action, 0) != NO_CARD
            goal = _describe_places(position, sketch, card, to, shows, move)
            then_movers, then_reachable, then_wanted, opens, going_up = movers, reachable, wanted, 0, 0
            then_helpers = deepest = helps = later = 0
            if not shows:
                spare[0] = position
                then = spare[0]
                take_shortcut(then, move.action)
                find_shortcuts(then, spare_moves)
                then_movers, opens = _movers(spare_moves)
                then_reachable, then_wanted = _in_reach(then), wanted_cards(then)
                then_helpers, deepest = _helpers(then, then_reachable, covers & ~then_movers)
                going_up = count_bits(then_reachable & next_home(then))
            others = ~(1 << card)
            reached, missed = then_reachable & ~reachable, reachable & ~then_reachable & others
            move.sets[FREED], move.sets[BLOCKED] = then_movers & ~movers, movers & ~then_movers & others
            move.sets[REACHED], move.sets[MISSED] = reached, missed
            from_talon = card != NO_CARD and in_talon(view, card)
            if from_talon:
                helps = deepest_helped(position, card, reachable, covers & ~movers) if goal != _UP else 0
                for index in range(view.index[card] + 1, view.waste_size + view.stock_size):
                    later += holds(reachable & movers, position.talon[index])
            gained, lost = count_bits(reached & then_wanted), count_bits(missed & then_wanted)
            move.patterns[2] = OPENS + of_four(
                _OPENS, opens, count_bits(then_movers & covers), turners, shows
            )
            move.patterns[3] = HELPERS + of_three(_HELPERS, then_helpers, deepest, helpers)
            move.patterns[4] = SHIFT + of_four(_SHIFT, gained, lost, going_up, from_talon)
            move.patterns[5] = HELPS + of_three(_HELPS, helps, later, goal)
    return count

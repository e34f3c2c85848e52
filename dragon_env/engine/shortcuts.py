"""Shortcuts: useful moves, where one may stand for several actions.

A shortcut is named by its last action. In Klondike, it includes the draws that bring its card to the top of
the waste, or the move that takes a run off its card and onto that card's twin. docs/solver.md says why no
win is lost.

Environments, `States` and agents all follow shortcuts by the same two rules: `shortcut_to_follow` says which
one goes on without a question, and `next_action` says what its next move is.
"""

import numpy as np

from dragon_env.engine.cards import (
    KINGS,
    N_DESTINATIONS,
    N_PILES,
    NO_CARD,
    STOCK_ACTION,
    TO_FOUNDATION,
    action_of,
    destination,
    holds,
    moved_card,
)
from dragon_env.engine.moves import (
    STOCK_BIT,
    cards_at_home,
    has_move,
    legal_moves,
    next_home,
    pile_tops,
    play,
    turn_stock_to,
    waste_top,
)
from dragon_env.engine.position import face_up_cards, fits_on, in_talon, talon_has_unseen, talon_size
from dragon_env.engine.pruning import drop_useless_moves, reachable_cards, safe_cards
from dragon_env.engine.twins import children, parents, twins
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import count_bits, lowest_bit
from dragon_env.jit.lanes import destinations_of

NO_SHORTCUT = -1


@helper
def run_bases(position: Struct) -> int:
    """The lowest card of each pile's ordered run."""
    bases = 0
    for pile in range(N_PILES):
        run = position.face_up[pile]
        bases |= run & ~children(run)
    return bases


@helper
def worth_placing(position: Struct, spare: int, eager: int) -> int:
    """Those of the `spare` cards that lead, through other spare cards, to a place for an `eager` one."""
    at_home = cards_at_home(position)
    needed = parents(eager & ~children(pile_tops(position))) & spare
    while True:
        more = (parents(needed) | (needed & at_home & ~KINGS) << 1) & spare & ~needed
        if not more:
            return needed
        needed |= more


@helper
def _keep_klondike_shortcuts(position: Struct, reachable: int, shortcuts: np.ndarray) -> None:
    face_up, tops, bases = face_up_cards(position), pile_tops(position), run_bases(position)
    covered = next_home(position) & face_up & ~tops
    shortcuts[TO_FOUNDATION] |= covered & twins(tops)
    spare = cards_at_home(position) & ~safe_cards(position)
    eager = bases | children(covered) & face_up
    if position.rules.draw == 1:
        spare |= reachable
    else:
        eager |= reachable
    allowed = bases | reachable & ~spare | worth_placing(position, spare, eager)
    placed = 0
    for pile in range(N_PILES):  # twins take the same cards, so one of them will do
        shortcuts[pile] &= allowed & ~placed
        placed |= shortcuts[pile]


@helper
def find_shortcuts(position: Struct, shortcuts: np.ndarray) -> None:
    """Fill a set of moves with the shortcuts worth trying. A draw is one while it can show a card."""
    unseen = talon_has_unseen(position)
    reachable = waste_top(position) if unseen else reachable_cards(position)
    legal_moves(position, reachable, shortcuts)
    drop_useless_moves(position, shortcuts)
    if position.rules.twin_runs:
        _keep_klondike_shortcuts(position, reachable, shortcuts)
    if position.rules.draw:
        shortcuts[0] = shortcuts[0] & ~STOCK_BIT | STOCK_BIT * unseen


@helper
def forced_shortcut(position: Struct) -> int:
    """A shortcut that plays a safe card up, or -1. It is never worse than any other.

    In draw 1, the whole stock must have been seen.
    """
    safe = next_home(position) & safe_cards(position)
    tops = pile_tops(position)
    cards = safe & tops
    if safe and not cards:
        if position.rules.twin_runs:
            cards = safe & twins(tops) & face_up_cards(position)
        if position.rules.draw == 1:
            cards |= safe & reachable_cards(position)
    return action_of(lowest_bit(cards), TO_FOUNDATION) if cards else NO_SHORTCUT


@helper
def look_through_stock(position: Struct) -> None:
    """Show every stock card, and change nothing else: for a search of a world that is all known."""
    if position.rules.draw and talon_has_unseen(position):
        waste_size = position.known.waste_size
        turn_stock_to(position, talon_size(position))
        turn_stock_to(position, waste_size)


@helper
def next_action(position: Struct, shortcut: int) -> int:
    """The first action of a shortcut; the shortcut itself once nothing is in its way."""
    view, card = position.known, moved_card(shortcut)
    if card == NO_CARD:
        return shortcut
    if in_talon(view, card):
        return shortcut if holds(waste_top(position), card) else STOCK_ACTION
    if destination(shortcut) == TO_FOUNDATION and position.top[view.place[card]] != card:
        cover = lowest_bit(fits_on(position, card) & position.face_up[view.place[card]])
        return action_of(cover, view.place[lowest_bit(twins(1 << card))])
    return shortcut


@helper
def take_shortcut(position: Struct, shortcut: int) -> None:
    """Make the moves of a shortcut that is on offer, in place."""
    action = next_action(position, shortcut)
    while True:
        if action == STOCK_ACTION and shortcut != STOCK_ACTION:
            turn_stock_to(position, position.known.index[moved_card(shortcut)] + 1)
            action = shortcut
        play(position, action)
        if action == shortcut:
            return
        action = shortcut


@helper
def draws_to_reach(position: Struct, card: int) -> int:
    """The stock actions that bring a reachable card to the top of the waste."""
    draw, now, then = position.rules.draw, position.known.waste_size, position.known.index[card] + 1
    size = talon_size(position)
    in_this_pass = (then >= now) & (((then - now) % draw == 0) | (then == size))
    rest_of_this_pass = (size - now + draw - 1) // draw + 1  # with the turning over
    return (0 if in_this_pass else rest_of_this_pass) + (then - now * in_this_pass + draw - 1) // draw


@helper
def shortcut_length(position: Struct, shortcut: int) -> int:
    """The number of single moves that `take_shortcut` stands for."""
    action = next_action(position, shortcut)
    if action == shortcut:
        return 1
    return 1 + (draws_to_reach(position, moved_card(shortcut)) if action == STOCK_ACTION else 1)


@helper
def keep_only(shortcuts: np.ndarray, shortcut: int) -> None:
    for to in range(N_DESTINATIONS):
        shortcuts[to] = 0
    shortcuts[destination(shortcut)] = 1 << moved_card(shortcut)


@helper
def _only_shortcut(shortcuts: np.ndarray) -> int:
    """The one shortcut in a set, or `NO_SHORTCUT` if it has none or several."""
    count = 0
    for to in range(N_DESTINATIONS):
        count += count_bits(shortcuts[to])
    if count != 1:
        return NO_SHORTCUT
    to = lowest_bit(destinations_of(shortcuts, -1))
    return action_of(lowest_bit(shortcuts[to]), to)


@helper
def offered_shortcuts(position: Struct, moves: np.ndarray, shortcuts: np.ndarray) -> None:
    """Fill `shortcuts` with those worth taking whose first action is in `moves`. It reads no unseen card."""
    draw = position.rules.draw
    if draw and talon_has_unseen(position) and position.known.waste_size % draw == 0:
        keep_only(shortcuts, STOCK_ACTION)  # a look costs nothing, as the next pass comes by here again
        shortcuts[0] &= moves[0] & STOCK_BIT
        return
    forced = forced_shortcut(position)
    if forced >= 0 and has_move(moves, next_action(position, forced)):
        keep_only(shortcuts, forced)
        return
    find_shortcuts(position, shortcuts)
    face_up = face_up_cards(position)
    covered = shortcuts[TO_FOUNDATION] & face_up & ~pile_tops(position)
    at_hand = face_up | cards_at_home(position) | waste_top(position) | STOCK_BIT
    after_draws = ~at_hand * has_move(moves, STOCK_ACTION)
    for to in range(N_DESTINATIONS):
        shortcuts[to] &= moves[to] & at_hand | after_draws
    while covered:
        card = lowest_bit(covered)
        covered &= covered - 1
        can_start = has_move(moves, next_action(position, action_of(card, TO_FOUNDATION)))
        shortcuts[TO_FOUNDATION] = shortcuts[TO_FOUNDATION] & ~(1 << card) | can_start << card


@helper
def shortcut_to_follow(position: Struct, moves: np.ndarray, pending: int, shortcuts: np.ndarray) -> int:
    """List the shortcuts that `moves` allow, and return the one that needs no asking, if any does.

    That is the one under way, while it is still on offer, or else the only one.
    """
    offered_shortcuts(position, moves, shortcuts)
    if pending != NO_SHORTCUT and has_move(shortcuts, pending):
        return pending
    return _only_shortcut(shortcuts)

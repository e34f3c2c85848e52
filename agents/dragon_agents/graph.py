"""What the per-card policy reads: a graph of the cards in play and the moves on offer.

It is built from observations and masks alone. Cards that are unseen or home get no row of their own.
"""

from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import N_ACTIONS, N_CARDS, N_PILES, NO_CARD, STOCK_ACTION, TO_FOUNDATION
from dragon_env.engine.chains import TURNS_A_CARD, is_face_up, what_follows, what_it_awaits
from dragon_env.engine.intrinsics import count_bits, lowest_bit
from dragon_env.engine.jit import Record, compiled, kernel
from dragon_env.engine.moves import fits_on, next_home, pile_tops
from dragon_env.engine.position import (
    FOUNDATION,
    STOCK,
    UNSEEN,
    WASTE,
    cards_face_down,
    cards_home,
    reserve_size,
    talon_size,
)
from dragon_env.engine.pruning import reachable_cards, wanted_cards
from dragon_env.engine.rules import Rules
from dragon_env.engine.table import new_position
from dragon_env.engine.worlds import GRID_SHAPE, check_observations, restore, unseen_cards
from dragon_env.search.priority import deepest_pile_helped
from dragon_env.search.steps import children, take_step

# Rows that stand for a neighbour with no row of its own. The cards' rows follow them.
NOTHING, AN_UNSEEN_CARD, A_CARD_AT_HOME = range(3)
SHARED_ROWS = 3

CARD_FEATURES = 44
TABLE_FEATURES = 25
MOVE_FEATURES = 26
MOVE_LINKS = 4


def card_links(rules: Rules) -> int:
    """How many neighbours a card reads."""
    return 7 if rules.same_suit else 9


class Graph(NamedTuple):
    """A batch of positions. Links are row numbers; owners are positions in the batch."""

    cards: np.ndarray
    card_links: np.ndarray
    card_owners: np.ndarray
    tables: np.ndarray
    moves: np.ndarray
    move_links: np.ndarray
    move_owners: np.ndarray
    move_actions: np.ndarray
    move_columns: np.ndarray
    """Each move's number among those of its position."""


@compiled
def _in_order(position: Record, card: int) -> bool:
    """Whether a card in a pile lies on a face-up card that it fits."""
    view = position.known
    on_face_up = view.index[card] > view.face_down[view.place[card]]
    return on_face_up and fits_on(position, position.under[card]) >> card & 1 == 1


@compiled
def _under(position: Record, card: int) -> int:
    if card == NO_CARD:
        return NO_CARD
    place, index = position.known.place[card], position.known.index[card]
    if place < N_PILES:
        return position.under[card]
    return position.talon[index - 1] if (place == WASTE or place == STOCK) and index else NO_CARD


@compiled
def _over(position: Record, grid: np.ndarray, card: int) -> int:
    if card == NO_CARD:
        return NO_CARD
    place, index = position.known.place[card], position.known.index[card] + 1
    if place < N_PILES:
        return grid[place, index] if index < position.known.height[place] else NO_CARD
    return (
        position.talon[index]
        if (place == WASTE or place == STOCK) and index < talon_size(position)
        else NO_CARD
    )


@compiled
def _pile_top(position: Record, card: int) -> int:
    place = position.known.place[card]
    return position.top[place] if place < N_PILES else NO_CARD


@compiled
def _relative(card: int, suit: int, step: int) -> int:
    """The card of `suit` that is `step` ranks above `card`."""
    rank = card % 13 + step
    return 13 * suit + rank if 0 <= rank < 13 else NO_CARD


@compiled
def _link_card(position: Record, grid: np.ndarray, rows: np.ndarray, card: int, out: np.ndarray) -> None:
    suit, under = card // 13, _under(position, card)
    higher = _relative(card, suit, 1)
    out[0] = rows[higher]
    out[1] = rows[_relative(card, suit, -1)]
    out[2] = rows[under]
    out[3] = rows[_over(position, grid, card)]
    out[4] = rows[_pile_top(position, card)]
    if position.rules.same_suit:
        # The card that keeps this one from moving, and the one that its move would set free.
        out[5] = rows[_over(position, grid, higher)]
        known = rows[under] >= SHARED_ROWS
        out[6] = rows[_relative(under, under // 13, -1)] if known else NOTHING
    else:
        first = suit ^ 1  # with 3 - first, the suits of the other colour
        out[5], out[6] = rows[_relative(card, first, 1)], rows[_relative(card, 3 - first, 1)]
        out[7], out[8] = rows[_relative(card, first, -1)], rows[_relative(card, 3 - first, -1)]


@compiled
def _describe_pile_card(position: Record, grid: np.ndarray, card: int, out: np.ndarray) -> None:
    view = position.known
    pile, index = view.place[card], view.index[card]
    down, above = view.face_down[pile], view.height[pile] - 1 - index
    breaks = 0
    for higher in range(max(index, down) + 1, view.height[pile]):
        breaks += not _in_order(position, grid[pile, higher])
    out[10] = above == 0
    out[11] = above / 8
    out[12] = breaks == 0
    out[13] = breaks / 4
    out[14] = _in_order(position, card)
    out[15] = index == 0
    out[16] = (index == down) * (down > 0)
    out[17] = (index == down) * down / 3
    out[18] = down / 3
    out[19] = (index - down) / 8
    out[20] = pile < reserve_size(position)
    out[21] = index < down
    if position.rules.same_suit and card % 13 < 12 and view.place[card + 1] == pile:
        out[22] = view.index[card + 1] > index
        out[23] = view.index[card + 1] < index - 1


@compiled
def _describe_chains(position: Record, grid: np.ndarray, card: int, out: np.ndarray) -> None:
    ending, length, ups, below, blocked = what_follows(position, card)
    out[28 + ending] = 1
    out[33] = length / 3
    out[34] = ups / 2
    out[35] = (ending == TURNS_A_CARD) * below / 3
    out[36] = blocked
    start, length, blocked = what_it_awaits(position, grid, card)
    out[37 + start] = 1
    out[42] = length / 3
    out[43] = blocked


@compiled
def _describe_card(position: Record, grid: np.ndarray, reachable: int, card: int, out: np.ndarray) -> None:
    view = position.known
    place, rank = view.place[card], card % 13
    for feature in range(CARD_FEATURES):
        out[feature] = 0
    out[0] = rank / 6 - 1
    out[1] = rank == 12
    out[2] = (rank - view.home[card // 13]) / 6
    out[3] = next_home(position) >> card & 1
    out[4] = rank == view.home[card // 13] + 1
    for pile in range(N_PILES):
        if pile != place and fits_on(position, position.top[pile]) >> card & 1:
            out[6 if position.top[pile] == NO_CARD else 5] = 1
    if not position.rules.same_suit:
        first, twin = card // 13 ^ 1, 13 * (3 - card // 13) + rank
        out[7] = min(max(rank - min(view.home[first], view.home[3 - first]), 0), 4) / 2
        out[8] = view.place[twin] < N_PILES
        out[9] = view.place[twin] == UNSEEN
    if place < N_PILES:
        _describe_pile_card(position, grid, card, out)
        if position.rules.same_suit and is_face_up(view, card):
            _describe_chains(position, grid, card, out)
    else:
        index = view.index[card]
        out[24] = 1 + index / 12
        out[25] = reachable >> card & 1
        out[26] = index == view.waste_size - 1
        out[27] = index % 3 - 1


@compiled
def _describe_table(position: Record, reachable: int, out: np.ndarray) -> None:
    view = position.known
    empty = empty_for_reserve = unseen_in_stock = 0
    for pile in range(N_PILES):
        out[pile] = view.face_down[pile] / 3
        empty += view.height[pile] == 0
        empty_for_reserve += view.height[pile] == 0 and pile < reserve_size(position)
    for index in range(talon_size(position)):
        unseen_in_stock += view.place[position.talon[index]] == UNSEEN
    out[7] = empty > 0
    out[8] = empty / 2
    out[9] = empty_for_reserve
    out[10] = reserve_size(position) > 0
    out[11] = cards_face_down(position) / 10
    out[12] = cards_face_down(position) == 0
    out[13] = cards_home(position) / 26
    out[14] = talon_size(position) / 12
    out[15] = view.waste_size / 12
    out[16] = unseen_in_stock > 0
    out[17] = unseen_in_stock / 12
    out[18] = view.waste_size % 3 == 0
    out[19] = count_bits(reachable) / 12


@compiled
def _describe_move(
    position: Record, rows: np.ndarray, action: int, out: np.ndarray, links: np.ndarray
) -> None:
    view = position.known
    card, to = action >> 3, action & 7
    for feature in range(MOVE_FEATURES):
        out[feature] = 0
    if action == STOCK_ACTION:
        out[0] = 1
        for link in range(MOVE_LINKS):
            links[link] = rows[position.top[link]] if link < reserve_size(position) else NOTHING
        return
    source = view.place[card]
    links[0] = rows[card]
    links[1] = A_CARD_AT_HOME if to == TO_FOUNDATION else rows[position.top[to]]
    links[2] = rows[_under(position, card)]
    links[3] = rows[_pile_top(position, card)]
    out[1] = to == TO_FOUNDATION
    out[2] = source == FOUNDATION
    out[3] = source == WASTE or source == STOCK
    if to < N_PILES:
        out[4] = position.top[to] == NO_CARD
        out[5] = to < reserve_size(position)
        out[6] = view.face_down[to] / 3
    if source < N_PILES:
        index, down = view.index[card], view.face_down[source]
        out[7] = (index == down) * (down > 0)
        out[8] = index == 0
        out[9] = _in_order(position, card)
        out[10] = source < reserve_size(position)
        out[11] = (index == down) * down / 3
        out[12] = index == view.height[source] - 1
        out[13] = out[4] * out[8]
        out[14] = out[4] * out[7]
        out[15] = out[4] * (card % 13 == 12)


@compiled
def _describe_stock(position: Record, reachable: int, out: np.ndarray) -> None:
    """What the stock cards that drawing can reach are good for."""
    placeable = reachable & children(pile_tops(position))
    helpers = deepest = 0
    while placeable:
        depth = deepest_pile_helped(position, lowest_bit(placeable))
        helpers, deepest = helpers + (depth > 0), max(deepest, depth)
        placeable &= placeable - 1
    out[0] = count_bits(reachable & next_home(position)) / 2
    out[1] = count_bits(reachable & wanted_cards(position)) / 3
    out[2] = helpers / 2
    out[3] = deepest / 3
    out[4] = count_bits(reachable & next_home(position) << 1) / 2


@compiled
def _describe_stock_move(positions: np.ndarray, reachable: int, step: int, out: np.ndarray) -> None:
    """A card taken from the stock shifts the others, and so changes which of them can be reached."""
    position, card = positions[0], step >> 3
    if step & 7 != TO_FOUNDATION:
        depth = deepest_pile_helped(position, card)
        out[16], out[17] = depth > 0, depth / 3
    positions[1] = position
    after = positions[1]
    take_step(after, step)
    then = reachable_cards(after)
    _describe_stock(after, then, out[18:])
    out[23] = count_bits(then & ~reachable & wanted_cards(after)) / 2
    out[24] = count_bits(reachable & ~then & ~(1 << card) & wanted_cards(after)) / 2
    out[25] = count_bits(then & ~reachable) / 6


@kernel
def _build(
    positions: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    graph: Graph,
    guesses: np.ndarray,
    grid: np.ndarray,
    rows: np.ndarray,
) -> None:
    position = positions[0]
    view = position.known
    n_cards = n_moves = 0
    rows[NO_CARD] = NOTHING
    for owner in range(len(observations)):
        unseen_cards(observations[owner], guesses)
        restore(position, observations[owner], guesses, grid)
        in_play = 0
        for card in range(N_CARDS):
            if view.place[card] == UNSEEN or view.place[card] == FOUNDATION:
                rows[card] = AN_UNSEEN_CARD if view.place[card] == UNSEEN else A_CARD_AT_HOME
            else:
                rows[card] = SHARED_ROWS + n_cards + count_bits(in_play)
                in_play |= 1 << card
        reachable = reachable_cards(position)
        _describe_table(position, reachable, graph.tables[owner])
        stock_is_known = reachable != 0 and reachable & ~in_play == 0
        if stock_is_known:
            _describe_stock(position, reachable, graph.tables[owner, 20:])
        while in_play:
            card = lowest_bit(in_play)
            in_play &= in_play - 1
            _describe_card(position, grid, reachable, card, graph.cards[n_cards])
            _link_card(position, grid, rows, card, graph.card_links[n_cards])
            graph.card_owners[n_cards] = owner
            n_cards += 1
        first_move = n_moves
        for action in range(N_ACTIONS):
            if masks[owner, action]:
                _describe_move(position, rows, action, graph.moves[n_moves], graph.move_links[n_moves])
                if action != STOCK_ACTION and reachable >> (action >> 3) & 1 and stock_is_known:
                    _describe_stock_move(positions, reachable, action, graph.moves[n_moves])
                graph.move_owners[n_moves] = owner
                graph.move_actions[n_moves] = action
                graph.move_columns[n_moves] = n_moves - first_move
                n_moves += 1


def build_graph(rules: Rules, observations: np.ndarray, masks: np.ndarray) -> Graph:
    """The graph of a batch of compact observations and their masks."""
    observations = check_observations(rules, observations)
    masks = np.array(masks, np.bool_, order="C").reshape(len(observations), N_ACTIONS)
    places = observations[:, :N_CARDS]
    n_cards, n_moves = np.count_nonzero((places != UNSEEN) & (places != FOUNDATION)), np.count_nonzero(masks)
    graph = Graph(
        cards=np.empty((n_cards, CARD_FEATURES), np.float32),
        card_links=np.empty((n_cards, card_links(rules)), np.int64),
        card_owners=np.empty(n_cards, np.int64),
        tables=np.zeros((len(observations), TABLE_FEATURES), np.float32),
        moves=np.empty((n_moves, MOVE_FEATURES), np.float32),
        move_links=np.empty((n_moves, MOVE_LINKS), np.int64),
        move_owners=np.empty(n_moves, np.int64),
        move_actions=np.empty(n_moves, np.int64),
        move_columns=np.empty(n_moves, np.int64),
    )
    scratch = np.empty(N_CARDS, np.int8), np.empty(GRID_SHAPE, np.int8), np.empty(N_CARDS + 1, np.int64)
    _build(new_position(rules).repeat(2), observations, masks, graph, *scratch)
    return graph

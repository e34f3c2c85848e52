"""What the per-card policy reads: a graph of the cards in play and the moves on offer.

It is built from observations and masks alone. Cards that are unseen or home get no row of their own.
"""

from typing import NamedTuple

import numpy as np

from dragon_agents import features
from dragon_env.engine.cards import N_ACTIONS, N_CARDS, N_PILES, NO_CARD, STOCK_ACTION, TO_FOUNDATION
from dragon_env.engine.intrinsics import count_bits, lowest_bit
from dragon_env.engine.jit import Record, compiled, kernel
from dragon_env.engine.position import (
    FOUNDATION,
    STOCK,
    UNSEEN,
    WASTE,
    reserve_size,
    talon_size,
)
from dragon_env.engine.pruning import reachable_cards
from dragon_env.engine.rules import Rules
from dragon_env.engine.table import new_position
from dragon_env.engine.worlds import check_observations, restore, restore_space, unseen_cards

# Rows that stand for a neighbour with no row of its own. The cards' rows follow them.
NOTHING, AN_UNSEEN_CARD, A_CARD_AT_HOME = range(3)
SHARED_ROWS = 3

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
def _link_move(position: Record, rows: np.ndarray, action: int, links: np.ndarray) -> None:
    card, to = action >> 3, action & 7
    if action == STOCK_ACTION:
        for link in range(MOVE_LINKS):
            links[link] = rows[position.top[link]] if link < reserve_size(position) else NOTHING
        return
    links[0] = rows[card]
    links[1] = A_CARD_AT_HOME if to == TO_FOUNDATION else rows[position.top[to]]
    links[2] = rows[_under(position, card)]
    links[3] = rows[_pile_top(position, card)]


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
        features.describe_table(position, reachable, graph.tables[owner])
        stock_is_known = reachable != 0 and reachable & ~in_play == 0
        if stock_is_known:
            features.describe_stock(position, reachable, graph.tables[owner, features.STOCK_FEATURES_START :])
        while in_play:
            card = lowest_bit(in_play)
            in_play &= in_play - 1
            features.describe_card(position, grid, reachable, card, graph.cards[n_cards])
            _link_card(position, grid, rows, card, graph.card_links[n_cards])
            graph.card_owners[n_cards] = owner
            n_cards += 1
        first_move = n_moves
        for action in range(N_ACTIONS):
            if masks[owner, action]:
                features.describe_move(position, action, graph.moves[n_moves])
                _link_move(position, rows, action, graph.move_links[n_moves])
                if action != STOCK_ACTION and reachable >> (action >> 3) & 1 and stock_is_known:
                    features.describe_stock_move(positions, reachable, action, graph.moves[n_moves])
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
        cards=np.zeros((n_cards, features.CARD_FEATURES), np.float32),
        card_links=np.empty((n_cards, card_links(rules)), np.int64),
        card_owners=np.empty(n_cards, np.int64),
        tables=np.zeros((len(observations), features.TABLE_FEATURES), np.float32),
        moves=np.zeros((n_moves, features.MOVE_FEATURES), np.float32),
        move_links=np.empty((n_moves, MOVE_LINKS), np.int64),
        move_owners=np.empty(n_moves, np.int64),
        move_actions=np.empty(n_moves, np.int64),
        move_columns=np.empty(n_moves, np.int64),
    )
    scratch = *restore_space(), np.empty(N_CARDS + 1, np.int64)
    _build(new_position(rules).repeat(2), observations, masks, graph, *scratch)
    return graph

"""A position as plain Python lists: for reading, printing, and building positions by hand."""

from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np

from dragon_env.engine.cards import (
    CARD_NAMES,
    CARD_SIGNS,
    N_PILES,
    N_RANKS,
    N_SUITS,
    NO_CARD,
    SUIT_SIGNS,
    whole_number,
)
from dragon_env.engine.layouts import check_list, deck_faults, parse_cards
from dragon_env.engine.position import (
    ABSENT,
    FOUNDATION,
    POSITION,
    STOCK,
    UNSEEN,
    WASTE,
    find_sets,
    fitting_cards,
)
from dragon_env.engine.rules import Rules
from dragon_env.jit import Struct, kernel
from dragon_env.older import pickles


def new_position(rules: Rules) -> np.ndarray:
    """An array of one position that has its rules and no cards yet."""
    position = np.zeros(1, POSITION)
    position["rules"] = rules.record()
    return position


@dataclass(frozen=True)
class Table:
    """Where every card is, by card number, unseen cards included."""

    piles: list[list[int]]
    """From bottom to top."""
    face_down: list[int]
    foundations: list[int]
    """Cards on the foundation of each suit."""
    stock: list[int]
    """The stock or reserve, first out first."""
    waste: list[int]
    """From bottom to top."""
    seen: frozenset[int]

    @classmethod
    def read(cls, position: Struct) -> "Table":
        view, under = position["known"], position["under"].tolist()
        piles = []
        for card in position["top"].tolist():
            pile = []
            while card != NO_CARD:
                pile.append(card)
                card = under[card]
            piles.append(pile[::-1])
        waste_size, talon = int(view["waste_size"]), position["talon"].tolist()
        return cls(
            piles,
            view["face_down"].tolist(),
            view["home"].tolist(),
            talon[waste_size : waste_size + int(view["stock_size"])],
            talon[:waste_size],
            frozenset(np.flatnonzero(view["place"] < UNSEEN).tolist()),
        )

    def __str__(self) -> str:
        """The table as the player knows it. A card that is known but face down is in brackets."""

        def covered(card: int) -> str:
            return f"[{CARD_SIGNS[card]}]" if card in self.seen else "##"

        tops = [
            CARD_SIGNS[N_RANKS * suit + count - 1] if count else f"-{SUIT_SIGNS[suit]}"
            for suit, count in enumerate(self.foundations)
        ]
        lines = [f"foundations: {' '.join(tops)}"]
        if self.stock:
            lines.append(f"stock: {' '.join(map(covered, self.stock))}")
        if self.waste:
            lines.append(
                f"waste: {' '.join(CARD_SIGNS[card] if card in self.seen else '##' for card in self.waste)}"
            )
        for number, (pile, down) in enumerate(zip(self.piles, self.face_down, strict=True)):
            cards = [*map(covered, pile[:down]), *(CARD_SIGNS[card] for card in pile[down:])]
            lines.append(f"{number}: {' '.join(f'{card:>3}' for card in cards)}".rstrip())
        return "\n".join(lines)


def parse_table(
    rules: Rules,
    piles: Any,
    face_down: Any,
    foundations: Any,
    stock: Any,
    waste: Any,
    reveal: bool,
    seen: Any = (),
) -> Table:
    """Check a position written with card names."""
    pile_cards = [
        parse_cards(names, f"pile {pile}") for pile, names in enumerate(check_list(piles, "piles", N_PILES))
    ]
    down = [
        whole_number(count, f"face_down[{pile}]", 0, min(most, max(len(pile_cards[pile]) - 1, 0)))
        for pile, (count, most) in enumerate(
            zip(check_list(face_down, "face_down", N_PILES), rules.face_down, strict=True)
        )
    ]
    home = [
        whole_number(count, "a foundation", 0, rules.ranks)
        for count in check_list(foundations, "foundations", N_SUITS)
    ]
    stock_cards, waste_cards = parse_cards(stock, "the stock"), parse_cards(waste, "the waste")
    if rules.draw and len(stock_cards) + len(waste_cards) > rules.stock_size:
        raise ValueError(f"the stock and waste of {rules.name} hold at most {rules.stock_size} cards")
    if not rules.draw and (waste_cards or len(stock_cards) not in (0, rules.stock_size)):
        raise ValueError(f"{rules.name} has no waste, and its reserve holds {rules.stock_size} cards or none")
    runs = [cards[count:] for cards, count in zip(pile_cards, down, strict=True)]
    for lower, upper in chain.from_iterable(map(pairwise, runs if rules.ordered_runs else [])):
        if not fitting_cards(lower, rules.same_suit) >> upper & 1:
            raise ValueError(
                f"in {rules.name}, {CARD_NAMES[upper]} cannot lie face up on {CARD_NAMES[lower]}"
            )
    at_home = [N_RANKS * suit + rank for suit, count in enumerate(home) for rank in range(count)]
    deck = [*chain.from_iterable(pile_cards), *at_home, *stock_cards, *waste_cards]
    if faults := deck_faults(deck, rules.deck):
        raise ValueError(faults)
    known = frozenset(chain(deck if reveal else (), *runs, at_home, waste_cards, parse_cards(seen, "seen")))
    for card in known.difference(deck):
        raise ValueError(f"seen: {CARD_NAMES[card]} is not in this game's deck")
    for earlier, later in pairwise(stock_cards):
        if later in known and earlier not in known:
            raise ValueError(f"stock cards are seen in order, but {CARD_NAMES[later]} follows an unseen one")
    return Table(pile_cards, down, home, stock_cards, waste_cards, known)


@kernel
def settle(positions: np.ndarray) -> None:
    for position in positions:
        find_sets(position)


def table_position(rules: Rules, table: Table) -> np.ndarray:
    """The inverse of `Table.read`, for a game under way."""
    positions = new_position(rules)
    position = positions[0]
    view = position["known"]
    talon = table.waste + table.stock
    spots = [(card, WASTE if card in table.waste else STOCK, index) for index, card in enumerate(talon)]
    for suit, count in enumerate(table.foundations):
        spots += [(N_RANKS * suit + rank, FOUNDATION, rank) for rank in range(count)]
    position["under"] = NO_CARD
    for pile, (cards, down) in enumerate(zip(table.piles, table.face_down, strict=True)):
        spots += [(card, pile, index) for index, card in enumerate(cards)]
        position["under"][cards[1:]] = cards[:-1]
        position["top"][pile] = cards[-1] if cards else NO_CARD
        position["face_up"][pile] = sum(1 << card for card in cards[down:])
    view["place"] = ABSENT
    for card, place, index in spots:
        view["place"][card], view["index"][card] = (place, index) if card in table.seen else (UNSEEN, 0)
    view["height"] = [len(cards) for cards in table.piles]
    view["face_down"], view["home"] = table.face_down, table.foundations
    view["stock_size"], view["waste_size"] = len(table.stock), len(table.waste)
    position["talon"][: len(talon)] = talon
    position["started"] = True
    settle(positions)
    return positions


def unpickled_positions(rules: Rules, stored: np.ndarray) -> np.ndarray:
    """A copy of positions that any release pickled. The stored ones may be read-only, as Ray's are."""
    if stored.dtype == POSITION:
        return np.array(stored, POSITION)
    positions = pickles.positions(stored, new_position(rules))
    settle(positions)
    return positions

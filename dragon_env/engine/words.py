"""Moves in words, and why one is not legal. No word gives an unseen card away."""

from dragon_env.engine.cards import (
    CARD_SIGNS,
    N_DESTINATIONS,
    N_RANKS,
    STOCK_ACTION,
    TO_FOUNDATION,
)
from dragon_env.engine.rules import Rules
from dragon_env.engine.table import Table


def describe(rules: Rules, table: Table, action: int) -> str:
    """An action in words, such as "9♦ onto 10♦"."""
    if action == STOCK_ACTION:
        if rules.draw:
            return "turn the waste over" if table.waste and not table.stock else "draw"
        return "deal the reserve" if rules.stock_size else "concede"
    card, to = divmod(action, N_DESTINATIONS)
    if to == TO_FOUNDATION:
        return f"{CARD_SIGNS[card]} to its foundation"
    if not table.piles[to]:
        return f"{CARD_SIGNS[card]} to empty pile {to}"
    return f"{CARD_SIGNS[card]} onto {CARD_SIGNS[table.piles[to][-1]]}"


def building_rule(rules: Rules) -> str:
    return f"piles build down by one rank, in {'suit' if rules.same_suit else 'alternating colours'}"


def filling_rule(rules: Rules) -> str:
    highest = "a king" if rules.ranks == N_RANKS else f"a card of rank {CARD_SIGNS[rules.ranks - 1][:-1]}"
    return f"an empty pile takes {f'only {highest}' if rules.kings_only else 'any card'}"


def _why_stuck(table: Table, card: int, to: int) -> str | None:
    """What keeps a card from leaving its place."""
    suit, rank = divmod(card, N_RANKS)
    if card not in table.seen:
        return "has not been turned up"
    if card in table.stock:
        return "is in the stock"
    if card in table.waste[:-1]:
        return "is not on top of the waste"
    if rank < table.foundations[suit] and to == TO_FOUNDATION:
        return "is already there"
    if rank < table.foundations[suit] - 1:
        return "is not on top of its foundation"
    for pile, cards in enumerate(table.piles):
        if card in cards[: table.face_down[pile]]:
            return "is face down"
        if card in cards and pile == to:
            return f"is already in pile {to}"
        if card in cards[:-1] and to == TO_FOUNDATION:
            return "is not on top of its pile"
    return None


def why_illegal(rules: Rules, table: Table, action: int) -> str:
    """The reason that the rules refuse an action."""
    if sum(table.foundations) == rules.deck_size:
        return "the game is won"
    if action == STOCK_ACTION:
        if rules.draw:
            return "the stock and the waste are empty"
        return "it has been dealt" if rules.stock_size else "only a deal with no first move can be conceded"
    card, to = divmod(action, N_DESTINATIONS)
    if card not in rules.deck:
        return f"{CARD_SIGNS[card]} is not in this game's deck"
    if stuck := _why_stuck(table, card, to):
        return f"{CARD_SIGNS[card]} {stuck}"
    if to == TO_FOUNDATION:
        suit = card // N_RANKS
        return f"that foundation takes {CARD_SIGNS[N_RANKS * suit + table.foundations[suit]]} next"
    if not table.piles[to]:
        return filling_rule(rules)
    return building_rule(rules)


def refusal(rules: Rules, table: Table, action: int, reason: str | None = None) -> str:
    """The message for a refused action. Without a `reason`, it is the rules that refuse."""
    reason = reason or why_illegal(rules, table, action)
    return f"action {action} ({describe(rules, table, action)}) is not allowed: {reason}"

"""The `text` observation. No word gives an unseen card away."""

import string
from collections.abc import Iterable, Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from dragon_env.engine.cards import CARD_SIGNS, N_ACTIONS, N_RANKS, STOCK_ACTION, SUIT_SIGNS
from dragon_env.engine.rules import Rules
from dragon_env.engine.table import Table
from dragon_env.engine.words import building_rule, describe, filling_rule

END_THE_GAME = "end the game"
"""What the stock action does where there is no stock, in a game that is over before its first move."""


_LONGEST_TEXT = 1000 + 24 * N_ACTIONS
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n" + SUIT_SIGNS


class TextSpace(spaces.Text):
    """A `Text` space that works in the shared memory of `AsyncVectorEnv`.

    Gymnasium reads that memory once, before any step, and counts on getting a view. For `Text` it gets
    strings, which then never change.
    """


class _SharedTexts(Sequence[str]):
    """That view. `AsyncVectorEnv` hands out a deep copy, unless it has `copy=False`."""

    def __init__(self, space: TextSpace, memory: Any, count: int) -> None:
        self._space, self._memory, self._count = space, memory, count

    def __deepcopy__(self, _memo: Any) -> Any:
        return read_from_shared_memory.dispatch(spaces.Text)(self._space, self._memory, self._count)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self.__deepcopy__({})[index]


@read_from_shared_memory.register
def _view_of_texts(space: TextSpace, shared_memory: Any, n: int = 1) -> Any:
    return _SharedTexts(space, shared_memory, n)


def text_space() -> TextSpace:
    return TextSpace(_LONGEST_TEXT, charset=_CHARACTERS)


def _rules_in_words(rules: Rules) -> list[str]:
    lines = [
        f"Move all {rules.deck_size} cards to the foundations, in suit from the ace up.",
        f"The {building_rule(rules)}, and {filling_rule(rules)}. "
        "A face-up card moves with all that lies on it.",
    ]
    if rules.draw:
        lines.append(f"A draw turns {rules.draw} from the stock to the waste, whose top card can be played.")
    elif rules.stock_size:
        lines.append("The reserve is dealt once, a card onto each pile from pile 0 on.")
    return [*lines, "Piles are listed from the bottom up. ## is unknown; a card in brackets is face down."]


def table_in_words(rules: Rules, table: Table) -> str:
    """The table as the player knows it."""

    def row(cards: list[int], face_down: int) -> str:
        signs = [CARD_SIGNS[card] for card in cards]
        signs[:face_down] = [f"[{sign}]" for sign in signs[:face_down]]
        known = [sign if card in table.seen else "##" for card, sign in zip(cards, signs, strict=True)]
        return " ".join(known) or "empty"

    tops = [
        CARD_SIGNS[N_RANKS * suit + count - 1] if count else f"no {SUIT_SIGNS[suit]}"
        for suit, count in enumerate(table.foundations)
    ]
    lines = [f"Foundations: {', '.join(tops)}"]
    if rules.stock_size:
        name = "Stock" if rules.draw else "Reserve"
        lines.append(f"{name}, next card first: {row(table.stock, len(table.stock))}")
    if rules.draw:
        lines.append(f"Waste, top card last: {row(table.waste, 0)}")
    lines += [f"Pile {pile}: {row(cards, table.face_down[pile])}" for pile, cards in enumerate(table.piles)]
    return "\n".join(lines)


def offers_in_words(rules: Rules, table: Table, actions: Iterable[int]) -> str:
    only_ends = STOCK_ACTION if not table.stock and not table.waste else None
    offers = [END_THE_GAME if action == only_ends else describe(rules, table, action) for action in actions]
    return "\n".join(["Moves on offer:", *offers]) if offers else "The game is over."


def position_in_words(rules: Rules, table: Table, actions: Iterable[int]) -> str:
    """The rules in brief, the table and the moves on offer."""
    brief = "\n".join(_rules_in_words(rules))
    return "\n\n".join([brief, table_in_words(rules, table), offers_in_words(rules, table, actions)])

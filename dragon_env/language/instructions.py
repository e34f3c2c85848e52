"""What a model is told before a game: all the rules that are in force, written from the terms."""

from collections.abc import Iterator

from dragon_env.engine.cards import CARD_SIGNS, N_PILES
from dragon_env.engine.rules import Rules
from dragon_env.language.terms import Terms


def _ranks(rules: Rules) -> list[str]:
    return [sign[:-1] for sign in CARD_SIGNS[: rules.ranks]]


def _rules_of_play(rules: Rules) -> Iterator[str]:
    fitting = "the same suit" if rules.same_suit else "the other colour (♦ and ♥ are red, ♣ and ♠ are black)"
    filling = f"only a card of rank {_ranks(rules)[-1]}" if rules.kings_only else "any card"
    yield (
        "Each suit has a foundation, which is built up from the A, one rank at a time. "
        "The top card of a pile may go to its foundation."
    )
    yield (
        f"A card fits on a pile whose top card is one rank higher and of {fitting}. "
        f"An empty pile takes {filling}."
    )
    yield (
        "Any face-up card of a pile may move to another pile where it fits. "
        "All the cards that lie on it go along, whether or not they are in order."
    )
    yield "The top card of a foundation may come back to a pile where it fits."
    if any(rules.face_down):
        yield "A face-down card turns up as soon as nothing lies on it."
    if rules.draw:
        cards = "card" if rules.draw == 1 else f"{rules.draw} cards (or all that are left), one by one,"
        yield (
            f'"draw" turns the next {cards} from the stock onto the waste. '
            "The top card of the waste may go to its foundation, or to a pile where it fits. "
            'When the stock is empty, "turn the waste over" makes the waste the stock again, '
            "in the same order. You may do that any number of times."
        )
    elif rules.stock_size:
        piles = "pile 0" if rules.stock_size == 1 else f"each of piles 0 to {rules.stock_size - 1} in turn"
        yield (
            f'"deal the reserve" puts a card of the reserve face up on {piles}, whether or not it fits. '
            "You may do that once, at any time."
        )


def _shortcuts(rules: Rules) -> Iterator[str]:
    if rules.draw:
        yield (
            "A move on offer may name a card that is deeper in the stock or the waste. "
            "The draws that bring it to the top of the waste are then made for you."
        )
    if rules.twin_runs:
        yield (
            "A move on offer may send a covered card to its foundation. "
            "The cards on it are then first moved to another pile for you."
        )
    yield (
        "You are asked only where there is a choice. These moves are made for you: "
        + "a first look through the stock, " * bool(rules.draw)
        + "a move to a foundation that cannot hurt, and the move on offer when there is only one."
    )


def _keywords(terms: Terms) -> Iterator[str]:
    keywords = terms.keywords
    if keywords.shortcuts or keywords.mask == "useful":
        yield "You must choose one of the moves on offer. Some legal moves that no win needs are left out."
    if keywords.repeats == "mask":
        yield "A move that goes back to an earlier position is not allowed."
    if keywords.autoplay:
        yield (
            "After each move, the cards that are no longer needed in the piles go to their foundations "
            "by themselves. Such a card cannot come back."
        )
    if keywords.shortcuts:
        yield from _shortcuts(terms.rules)


def _notation(terms: Terms) -> str:
    notation = (
        f"The piles are numbered 0 to {N_PILES - 1}. Each is listed from the bottom up, so its top card is "
        "the last. ## is a card that you cannot see."
    )
    if terms.rules.draw and not terms.keywords.memory:
        return f"{notation} Of the stock and the waste, only the top card of the waste is shown."
    if terms.rules.draw or terms.keywords.reveal:
        return f"{notation} A card in square brackets is face down, but known to you."
    return notation


def _answering(terms: Terms) -> str:
    forms = ["CARD onto CARD", "CARD to its foundation", "CARD to empty pile NUMBER"]
    if terms.rules.stock_size:
        forms += ["draw", "turn the waste over"] if terms.rules.draw else ["deal the reserve"]
    written = ", ".join(f'"{form}"' for form in forms)
    move = "one of the moves on offer" if terms.offers else f"one move ({written})"
    return (
        f'Answer with {move}, or with "resign". If you reason first, end with the move on a line of its own.'
        # A trainer such as TRL acts only on tool calls, and ends a rollout at the first answer without one.
        ' If you have the tool "move", give every answer by calling it instead, until the game is over.'
    )


def instructions(terms: Terms) -> str:
    """The same for every deal."""
    rules = terms.rules
    goal = (
        f"You are playing solitaire with {rules.deck_size} cards, in the suits ♣ ♦ ♥ ♠. From the lowest, "
        f"the ranks are {' '.join(_ranks(rules))}. You win when all the cards are on the foundations."
    )
    ending = (
        f"You lose if no move is {'on offer' if terms.offers else 'allowed'}, if you resign, "
        f"when {terms.illegal_limit} of your answers have been refused, "
        f"or if you have not won after {terms.answer_limit} answers"
    )
    if terms.keywords.shortcuts or terms.answer_limit > rules.step_limit:
        ending += f" or {rules.step_limit} single moves, refused ones included"
    listed = [*_rules_of_play(rules), *_keywords(terms), f"{ending}."]
    return "\n\n".join([goal, "\n".join(f"- {rule}" for rule in listed), _notation(terms), _answering(terms)])

"""Telling whether starts are independent and were not picked by their cards, as measuring luck needs."""

from collections.abc import Iterator, Sequence

import numpy as np

from dragon_env.engine.cards import CARD_NAMES, N_CARDS, N_PILES
from dragon_env.engine.deals import FIRST_TRAINING_DEAL
from dragon_env.evaluation.verdicts import verdicts
from dragon_env.formats.records import Deal, deal_numbers
from dragon_env.states import States

_EXAMINED = 2000  # the first so many starts
_SHUFFLES = 100
_TOO_ALIKE = 8  # in standard deviations; the count's upper tail is long when the starts are few
_NODES = 1000
_FALSE_ALARMS = 1e-4
_CARD_NUMBERS = {name: card for card, name in enumerate(CARD_NAMES)}


def _examined(starts: Sequence[Deal]) -> Sequence[Deal]:
    """None of a run of consecutive deal numbers, which are independent and leave nothing to pick."""
    numbers = deal_numbers(starts)
    consecutive = numbers is not None and (np.diff(np.sort(numbers)) == 1).all()
    return [] if consecutive else starts[:_EXAMINED]


def _left_to_chance(start: Deal) -> Iterator[tuple[int, int]]:
    """The place and the number of each card whose luck is measured: of a start under way, the unseen ones."""
    position = start.start().position()
    # The stock counts from its last card, so that a card keeps its place as a game goes on.
    for row, names in enumerate([*position["piles"], position["stock"][::-1]]):
        covered = names if start.position is None or row == N_PILES else names[: position["face_down"][row]]
        for depth, name in enumerate(covered):
            if name not in position["seen"]:
                yield row * N_CARDS + depth, _CARD_NUMBERS[name]


def check_independent(starts: Sequence[Deal]) -> None:
    """Refuse starts that have the same card in the same place far more often than they do once reshuffled."""
    found = [(at, *pair) for at, start in enumerate(_examined(starts)) for pair in _left_to_chance(start)]
    owners, places, cards = np.array(found, np.int64).reshape(-1, 3).T

    def matching_pairs(cards: np.ndarray) -> int:
        counts = np.bincount(places * N_CARDS + cards)
        return int(counts @ (counts - 1)) // 2

    rng = np.random.default_rng(0)
    by_chance = [matching_pairs(cards[np.argsort(owners + rng.random(len(cards)))]) for _ in range(_SHUFFLES)]
    if matching_pairs(cards) > np.mean(by_chance) + _TOO_ALIKE * max(float(np.std(by_chance)), 1):
        raise ValueError(
            "luck can be taken out of independent deals only, and these starts have too many cards in the "
            "same places, as positions from one deal do: take one start from each deal, or leave luck out"
        )


def _won_by_solver(states: States) -> np.ndarray:
    return states.solve(_NODES).astype(bool)


def _winnable_and_usual(starts: Sequence[Deal]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each kind of start, which are known to be winnable, and the same for such starts left to chance."""
    dealt = [start for start in starts if start.position is None]
    if dealt:
        game, winnable = dealt[0].game, np.array(verdicts(dealt[0].game), bool)
        solved = [start.deal for start in dealt if start.deal is not None and start.deal < len(winnable)]
        if len(solved) == len(dealt):
            yield winnable[solved], winnable
        else:
            usual = States.deal(game, range(FIRST_TRAINING_DEAL, FIRST_TRAINING_DEAL + _EXAMINED))
            yield _won_by_solver(States.of(start.start() for start in dealt)), _won_by_solver(usual)
    if len(dealt) < len(starts):
        states = States.of(start.start() for start in starts if start.position is not None)
        usual = States.sample(states.rules, states.observe(), _EXAMINED // len(states))
        yield _won_by_solver(states), _won_by_solver(usual)


def picking_fault(starts: Sequence[Deal]) -> str | None:
    """A fault, if far more or far fewer of the starts can be won than chance would give."""
    from scipy.stats import fisher_exact

    for chosen, usual in _winnable_and_usual(_examined(starts)):
        if fisher_exact([[won.sum(), (~won).sum()] for won in (chosen, usual)]).pvalue < _FALSE_ALARMS:
            return (
                f"luck cannot be taken out of deals that were picked by their cards: the solver wins "
                f"{chosen.mean():.0%} of these, against {usual.mean():.0%} of those that chance gives"
            )
    return None


def check_unselected(starts: Sequence[Deal]) -> None:
    """Refuse starts that are seen to be dependent, or picked by their cards."""
    check_independent(starts)
    if fault := picking_fault(starts):
        raise ValueError(fault)

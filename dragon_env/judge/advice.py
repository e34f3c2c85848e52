"""Fair advice: what each move is worth, given what the player knows, and which moves of a game cost most."""

import functools
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from dragon_env.engine.arguments import check_choice
from dragon_env.engine.cards import STOCK_ACTION
from dragon_env.engine.game import Game
from dragon_env.judge.judge import Judge
from dragon_env.search.chances import (
    DOUBT,
    STOCK_ORDERS,
    UNDECIDED,
    chances_after_a_look,
    estimates,
    in_percent,
    mean_chance,
    stock_orders,
    unproved,
)
from dragon_env.search.decisions import Decision, decisions, first_step
from dragon_env.search.foresight import best_turn, foresight_for, move_values, turn_values
from dragon_env.search.lines import follow, spelled_out
from dragon_env.search.stretch import NOTHING, lines_of
from dragon_env.search.turns import count_unseen, stock_is_seen, with_stock_seen
from dragon_env.states import States, positions_in

_NODES, _TURNS = 100, 2  # after each move
_HEAD_START = 0.02  # of the move that `best` would make: a smaller lead is more often noise than not
_SUSPECTS = 32
SMALLEST_MISTAKE = 0.02


@dataclass(frozen=True)
class Advice:
    """One move on offer."""

    action: int
    text: str
    win_chance: float | None
    """None where the judge's win chances are not known to hold."""


@dataclass(frozen=True)
class Mistake:
    """A move that was worse than another, for all that the player could know."""

    move: int
    """Its number, from 1."""
    played: int
    better: int
    cost: float | None
    """In win chance."""
    text: str


@dataclass(frozen=True)
class Review:
    """What a judge makes of a game. Its figures are None where its win chances are not known to hold."""

    chances: list[float] | None
    """Before the first move, and after each one."""
    mistakes: list[Mistake]
    """The costliest first."""
    luck: float | None
    """The win chance that the cards which showed have added, or taken away."""
    text: str
    judge: str
    """Its name."""


_Costed = tuple[float, Mistake]


def _history(game: Game) -> States:
    """The game's position before its first move, and after each one."""
    earlier, steps = game.copy(), [States.of([game])]
    for _ in game.moves:
        earlier.undo()
        steps.append(States.of([earlier]))
    return States.concatenate(steps[::-1])


def _before_a_look(judge: Judge, state: States, moves: np.ndarray, shortcuts: bool) -> np.ndarray:
    """Each move's win chance over a sample of stocks, with a look through the stock to follow."""
    worlds = stock_orders(state)
    steps = (worlds.step(np.full(len(worlds), move), shortcuts) for move in moves)
    chances = np.array([mean_chance(judge, after) for after in steps])
    if np.flatnonzero(state.masks(shortcuts=True)).tolist() == [STOCK_ACTION]:
        chances = np.minimum(chances, chances[moves == STOCK_ACTION])  # nothing beats a look that is free
    return chances


def _after_a_look(judge: Judge, state: States, moves: np.ndarray, shortcuts: bool) -> np.ndarray:
    foresight = replace(foresight_for(judge.rules), doubt=DOUBT)
    before = state[np.zeros(len(moves), np.int64)]
    after = before.outcomes(moves, shortcuts, most=1).states  # `step` would play on past a shortcut
    if not count_unseen(state)[0]:
        return chances_after_a_look(judge, after)
    chances, shows = np.zeros(len(moves)), count_unseen(after) < count_unseen(before)
    chances[shows] = move_values(judge, before[shows], moves[shows], shortcuts, foresight)
    found = judge.search(quiet := after[~shows], _NODES, _TURNS)
    values, exists = np.zeros(found.shape), found["chance"] != NOTHING
    values[exists] = turn_values(judge, found[exists], foresight)
    # Only the best turns were valued, so another may yet win.
    chances[~shows] = np.where(exists[:, 0], values.max(axis=1).clip(DOUBT), estimates(quiet, found[:, 0]))
    return chances


def _as_known(state: States) -> States:
    """The same position with made-up unseen cards, so that nothing can read the real ones."""
    return States.sample(state.rules, state.observe())


def _chances(judge: Judge, state: States, moves: np.ndarray, shortcuts: bool = False) -> np.ndarray:
    value = _after_a_look if stock_is_seen(state)[0] else _before_a_look
    return value(judge, _as_known(state), moves, shortcuts)


def chances_of_moves(judge: Judge, state: States, moves: np.ndarray, shortcuts: bool) -> np.ndarray:
    """The win chance of each move or shortcut that an environment offers in one position."""
    if not shortcuts or state.masks(shortcuts=True)[0, moves].all():
        return _chances(judge, state, moves, shortcuts)
    # Where `repeats` drops a forced shortcut, an environment offers the others, which `States` refuse.
    after = States.concatenate([stock_orders(state)] * len(moves))
    follow(positions_in(after), moves.repeat(STOCK_ORDERS)[:, None])
    return unproved(chances_after_a_look(judge, with_stock_seen(after)).reshape(len(moves), -1).mean(axis=1))


def _plan(judge: Judge, state: States, shortcuts: bool = False) -> list[int]:
    """What `best` would play from here, up to the next card that shows."""
    if not stock_is_seen(state)[0]:
        return [STOCK_ACTION]
    state = _as_known(state)
    (line,) = lines_of(np.array([best_turn(judge, state, foresight_for(judge.rules))]))
    return line.tolist() if shortcuts else spelled_out(positions_in(state), line)


def _ranked(judge: Judge, state: States, shortcuts: bool = False) -> dict[int, float]:
    """The win chance of each move on offer in one position, best first."""
    moves = np.flatnonzero(state.masks("useful", shortcuts))
    if not len(moves):
        return {}
    chances, planned = _chances(judge, state, moves, shortcuts), _plan(judge, state, shortcuts)[:1]
    order = np.argsort(-chances - _HEAD_START * np.isin(moves, planned), kind="stable")
    return dict(zip(moves[order].tolist(), chances[order].tolist(), strict=True))


def _way_out(judge: Judge, game: Game) -> int | None:
    """The move that leaves a circle into which the advice itself has led, if it has.

    Each position gets a search of its own, so two can each point at the other. From where such a circle
    closed, the advice keeps to the plan of `best`, which ends in a new card or a win.
    """
    history, moves = _history(game), game.moves
    keys, unseen = history.keys.tolist(), count_unseen(history)
    first_advice = functools.cache(lambda key: next(iter(_ranked(judge, history[keys.index(key)])), None))
    for now in range(len(keys)):
        # A plan stays within its stretch and visits no position twice. That rules most moments out cheaply.
        if unseen[now] > unseen[-1] or keys[now] not in keys[:now] or len(set(keys[now:])) < len(keys) - now:
            continue
        circle = range(now - 1 - keys[now - 1 :: -1].index(keys[now]), now)
        if all(first_advice(keys[at]) == moves[at] for at in circle):
            planned, played = _plan(judge, history[now]), moves[now:]
            if len(played) < len(planned) and planned[: len(played)] == played:
                return planned[len(played)]
    return None


def _check_game(game: Any, caller: str) -> None:
    if not isinstance(game, Game):
        raise ValueError(f'{caller} takes a Game, such as Game("dragon", deal=7), not {type(game).__name__}')


def advise(game: Game, judge: Any = None, *, shortcuts: bool = False) -> list[Advice]:
    """The useful moves, or with `shortcuts` the shortcuts on offer, best first. No unseen card is read.

    The way that a game came to its position changes nothing, unless it followed the advice round a circle.
    `judge` is as for `win_chance`.
    """
    _check_game(game, "advise")
    check_choice("shortcuts", shortcuts, (False, True))
    judge = Judge.load(game.rules, judge)
    chances = _ranked(judge, States.of([game]), shortcuts)
    way_out = None if shortcuts else _way_out(judge, game)
    moves = sorted(chances, key=lambda move: move != way_out)
    falling = accumulate((chances[move] for move in moves), min) if judge.calibrated else [None] * len(moves)
    return [Advice(move, game.describe(move), chance) for move, chance in zip(moves, falling, strict=True)]


def _before_cards_show(judge: Judge, states: States, moves: np.ndarray) -> np.ndarray:
    """The win chance of one move in each position, as a mean over the cards that it may show."""
    chances, seen = np.empty(len(states)), stock_is_seen(states)
    outcomes = states[seen].outcomes(moves[seen], most=STOCK_ORDERS)
    later = chances_after_a_look(judge, outcomes.states) * outcomes.probabilities
    chances[seen] = np.bincount(outcomes.parents, later, seen.sum())
    for row in np.flatnonzero(~seen):
        chances[row] = mean_chance(judge, stock_orders(states[row]).step(np.full(STOCK_ORDERS, moves[row])))
    return chances


def _mistake(judge: Judge, state: States, made: Decision, shortcuts: bool, left: float) -> _Costed | None:
    """A closer look at a move that `left` this win chance. Both must show that another move was better."""
    moves = np.union1d(np.flatnonzero(state.masks("useful", shortcuts)), [made.action])
    if len(moves) == 1:
        return None
    chances, before = chances_of_moves(judge, state, moves, shortcuts), state.game(0)
    better, lead = int(moves[chances.argmax()]), chances.max() - chances[moves == made.action][0]
    is_open = not count_unseen(state)[0] and lead == UNDECIDED  # one of the two moves is undecided
    if is_open or (cost := float(min(lead, chances.max() - left))) < SMALLEST_MISTAKE:
        return None
    plan = _plan(judge, state) if better == STOCK_ACTION and not shortcuts else []
    advice = first_step(before, plan if plan[:1] == [better] else [better])
    move = f"Move {made.start + 1} ({before.describe(made.action)})"
    if not judge.calibrated:
        text = f"{move} looks like a mistake. Better: {advice}."
        return cost, Mistake(made.start + 1, made.action, better, None, text)
    text = f"{move} cost {100 * cost:.0f} points of win chance. "
    text += f"Better: {advice}, with {in_percent(left + cost)}."
    return cost, Mistake(made.start + 1, made.action, better, cost, text)


def _summary(start: float, end: float, won: bool, costs: list[float]) -> str:
    """The luck takes up the rounding, so that the whole numbers add up too."""
    cost = sum(round(100 * one) for one in costs)
    luck = round(100 * end) - round(100 * start) + cost
    ending = "The game was won" if won else f"It is {in_percent(end)} after the last move"
    lost = f"the moves below cost {cost}" if costs else "no move was a clear mistake"
    return f"The win chance began at {in_percent(start)}. {ending}. Luck gave {luck:+} points, and {lost}."


def review(game: Game, judge: Any = None, *, shortcuts: bool = False) -> Review:
    """Look through the moves of a game so far, each by what the player could know at the time.

    The first win chance, plus the luck, less the costs of the mistakes, is the last win chance.
    Only the 32 largest drops in the win chance are examined for mistakes.
    With `shortcuts`, a mistake's `played` and `better` are shortcuts.
    """
    _check_game(game, "review")
    check_choice("shortcuts", shortcuts, (False, True))
    judge, states = Judge.load(game.rules, judge), _as_known(_history(game))
    at_a_glance, unseen = judge.estimates(states.observe()), count_unseen(states)
    by_chance = (unseen[1:] < unseen[:-1]) & (unseen[:-1] > 1)
    left, moves = at_a_glance[1:].copy(), np.array(game.moves, np.int64)
    left[by_chance] = _before_cards_show(judge, states[:-1][by_chance], moves[by_chance])
    # A quick estimate picks the suspects, and a closer look at each decides.
    drops = {one: at_a_glance[one.start] - left[one.end - 1] for one in decisions(game, shortcuts)}
    largest = sorted(drops, key=lambda one: -drops[one])[:_SUSPECTS]
    suspects = {one.start: one for one in largest if drops[one] > SMALLEST_MISTAKE / 2}
    # Separate estimates of each position would also drift by the judge's own errors. Built from the end, the
    # curve moves only where cards show or a mistake is made.
    chances, costed, luck = [float(at_a_glance[-1])], list[_Costed](), 0.0
    for at in reversed(range(len(moves))):
        chance = float(left[at]) if by_chance[at] else chances[-1]
        luck += chances[-1] - chance
        if at in suspects and (found := _mistake(judge, states[at], suspects[at], shortcuts, chance)):
            costed.append(found)
            chance += found[0]
        chances.append(chance)
    mistakes = [one for _, one in sorted(costed, key=lambda pair: -pair[0])]
    if not judge.calibrated:
        verdict = "The worst move comes first" if mistakes else "No move looks like a mistake"
        return Review(None, mistakes, None, f"{verdict}. There are no figures, as {judge.remedy}", judge.name)
    text = _summary(chances[-1], chances[0], game.won, [cost for cost, _ in costed])
    return Review(chances[::-1], mistakes, luck, text, judge.name)

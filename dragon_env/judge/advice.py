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
from dragon_env.judge.luck import luck_of_turns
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
from dragon_env.search.foresight import best_turn, foresight_for, move_values, turn_values
from dragon_env.search.lines import follow, spelled_out
from dragon_env.search.stretch import NOTHING, lines_of
from dragon_env.search.turns import count_unseen, stock_is_seen, with_stock_seen
from dragon_env.states import States, positions_in

_NODES, _TURNS = 100, 2  # after each move
_HEAD_START = 0.02  # of the move that `best` would make: a smaller lead is more often noise than not
_SUSPECTS = 6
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
    cost: float
    """In win chance."""
    text: str


@dataclass(frozen=True)
class Review:
    """What a judge makes of a game."""

    chances: list[float]
    """Before the first move, and after each one."""
    mistakes: list[Mistake]
    """The costliest first."""
    luck: float
    """The win chance that the cards which showed have added, or taken away."""
    text: str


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


def _mistake(judge: Judge, state: States, number: int, played: int) -> Mistake:
    before = state.game(0)
    moves = np.union1d(before.useful_moves(), [played]).astype(np.int64)
    chances = _chances(judge, state, moves)
    better, cost = int(moves[chances.argmax()]), float(chances.max() - chances[moves == played][0])
    if not count_unseen(state)[0] and cost == UNDECIDED:  # one of the two moves is, so no loss is shown
        cost = 0.0
    text = (
        f"Move {number} ({before.describe(played)}) cost {100 * cost:.0f} points of win chance. "
        f"Better: {before.describe(better)}, with {in_percent(chances.max())}."
    )
    return Mistake(number, played, better, cost, text)


def review(game: Game, judge: Any = None) -> Review:
    """Look through the moves of a game so far, each by what the player could know at the time."""
    _check_game(game, "review")
    judge, moves, states = Judge.load(game.rules, judge), game.moves, _history(game)
    chances = judge.win_chance(states.observe())
    # A quick estimate picks the suspects, and a closer look at each decides.
    seen = with_stock_seen(states)
    outcomes = seen[:-1].outcomes(np.array(moves, np.int64), most=STOCK_ORDERS)
    later = chances_after_a_look(judge, outcomes.states) * outcomes.probabilities
    drops = chances_after_a_look(judge, seen[:-1]) - np.bincount(outcomes.parents, later, len(moves))
    suspects = [at for at in np.argsort(-drops)[:_SUSPECTS].tolist() if drops[at] > SMALLEST_MISTAKE / 2]
    mistakes = [_mistake(judge, states[at], at + 1, moves[at]) for at in suspects]
    mistakes = sorted((one for one in mistakes if one.cost >= SMALLEST_MISTAKE), key=lambda one: -one.cost)
    luck = float(luck_of_turns(judge.values, seen[0], [moves]).luck[0])
    if stock_is_seen(states[-1])[0]:  # its order was luck too
        luck += float(chances_after_a_look(judge, seen[0])[0] - chances[0])
    end = "The game was won" if game.won else f"It is {in_percent(chances[-1])} after the last move"
    text = (
        f"The win chance began at {in_percent(chances[0])}. {end}. Luck gave {100 * luck:+.0f} points, "
        + (
            f"and the moves below cost {100 * sum(one.cost for one in mistakes):.0f}."
            if mistakes
            else "and no move was a clear mistake."
        )
    )
    return Review(chances.tolist(), mistakes, luck, text)

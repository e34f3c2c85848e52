"""Fair advice: what each move is worth, given what the player knows, and which moves of a game cost most."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dragon_env.engine.cards import STOCK_ACTION
from dragon_env.engine.game import Game, game_at, position_in
from dragon_env.engine.shortcuts import next_action
from dragon_env.jit import kernel
from dragon_env.judge.foresight import best_turn, foresight_for, move_values, turn_values
from dragon_env.judge.judge import STOCK_ORDERS, Judge, seed_of
from dragon_env.judge.luck import luck_of_turns
from dragon_env.search.stretch import MOST_NODES, NOTHING
from dragon_env.search.turns import count_unseen, stock_is_seen, with_stock_seen
from dragon_env.states import States, positions_in

_NODES, _TURNS = 100, 2  # after each move
_HEAD_START = 0.02  # of the move that `best` would make: a smaller lead is more often noise than not
_SUSPECTS = 6
_SMALLEST_MISTAKE = 0.02


@dataclass(frozen=True)
class Advice:
    """One move on offer."""

    action: int
    text: str
    win_chance: float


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


@kernel
def _first_action(positions: np.ndarray, shortcut: int) -> int:
    return next_action(positions[0], shortcut)


def _history(game: Game) -> list[Game]:
    """The game before its first move, and after each one."""
    earlier, steps = game.copy(), [game_at(game.rules, position_in(game).copy())]
    for _ in game.moves:
        earlier.undo()
        steps.append(game_at(game.rules, position_in(earlier).copy()))
    return steps[::-1]


def _before_a_look(judge: Judge, state: States, moves: np.ndarray) -> np.ndarray:
    """Each move's win chance over a sample of stocks, with a look through the stock to follow."""
    known = state.observe()
    worlds = States.sample(judge.rules, known, STOCK_ORDERS, seed_of(known))
    chances = np.array(
        [judge.values(with_stock_seen(worlds.step(np.full(len(worlds), move)))).mean() for move in moves]
    )
    if state.masks(shortcuts=True).sum() == 1:  # the look is free, so nothing else can be better
        chances = np.minimum(chances, chances[moves == STOCK_ACTION])
    return chances


def _after_a_look(judge: Judge, state: States, moves: np.ndarray) -> np.ndarray:
    foresight, before = foresight_for(judge.rules), state[np.zeros(len(moves), np.int64)]
    after = before.step(moves)
    if not count_unseen(state)[0]:
        return judge.values(after, MOST_NODES)
    chances, shows = np.zeros(len(moves)), count_unseen(after) < count_unseen(before)
    chances[shows] = move_values(judge, before[shows], moves[shows], False, foresight)
    found = judge.search(after[~shows], _NODES, _TURNS)
    values, exists = np.zeros(found.shape), found["chance"] != NOTHING
    values[exists] = turn_values(judge, found[exists], foresight)
    chances[~shows] = values.max(axis=1)
    return chances


def _chances(judge: Judge, game: Game, moves: np.ndarray) -> tuple[np.ndarray, int | None]:
    """The win chance of each move, and the move that `best` would make."""
    state = States.sample(judge.rules, game.observation()[None])  # the game's own unseen cards stay out of it
    if not stock_is_seen(state)[0]:
        return _before_a_look(judge, state, moves), STOCK_ACTION
    turn = best_turn(judge, state, foresight_for(judge.rules))
    planned = None if turn["chance"] == NOTHING else _first_action(positions_in(state), int(turn["line"][0]))
    return _after_a_look(judge, state, moves), planned


def _check_game(game: Any, caller: str) -> None:
    if not isinstance(game, Game):
        raise ValueError(f'{caller} takes a Game, such as Game("dragon", deal=7), not {type(game).__name__}')


def advise(game: Game, judge: Any = None) -> list[Advice]:
    """The useful moves, best first. No unseen card is read. `judge` is as for `win_chance`.

    A move back to an earlier position of the game never comes first while there is another.
    """
    _check_game(game, "advise")
    judge, moves = Judge.load(game.rules, judge), np.array(game.useful_moves(), np.int64)
    if not len(moves):
        return []
    chances, planned = _chances(judge, game, moves)
    scores = chances + _HEAD_START * (moves == planned)
    goes_back = np.isin(States.of([game] * len(moves)).step(moves).keys, States.of(_history(game)).keys)
    if not goes_back.all():
        scores = np.minimum(scores, scores[~goes_back].max())
    order = np.lexsort((goes_back, -scores))
    ranked = zip(moves[order].tolist(), np.minimum.accumulate(chances[order]).tolist(), strict=True)
    return [Advice(move, game.describe(move), chance) for move, chance in ranked]


def _mistake(judge: Judge, before: Game, number: int, played: int) -> Mistake:
    moves = np.union1d(before.useful_moves(), [played]).astype(np.int64)
    chances = _chances(judge, before, moves)[0]
    better, cost = int(moves[chances.argmax()]), float(chances.max() - chances[moves == played][0])
    text = (
        f"Move {number} ({before.describe(played)}) cost {100 * cost:.0f} points of win chance. "
        f"Better: {before.describe(better)}, with {chances.max():.0%}."
    )
    return Mistake(number, played, better, cost, text)


def review(game: Game, judge: Any = None) -> Review:
    """Look through the moves of a game so far, each by what the player could know at the time."""
    _check_game(game, "review")
    judge, moves, steps = Judge.load(game.rules, judge), game.moves, _history(game)
    states = States.of(steps)
    chances = judge.win_chance(states.observe())
    # A quick estimate picks the suspects, and a closer look at each decides.
    seen = with_stock_seen(states)
    outcomes = seen[:-1].outcomes(np.array(moves, np.int64), most=STOCK_ORDERS)
    drops = judge.values(seen[:-1]) - np.bincount(
        outcomes.parents, judge.values(outcomes.states) * outcomes.probabilities, len(moves)
    )
    suspects = [at for at in np.argsort(-drops)[:_SUSPECTS].tolist() if drops[at] > _SMALLEST_MISTAKE / 2]
    mistakes = [_mistake(judge, steps[at], at + 1, moves[at]) for at in suspects]
    mistakes = sorted((one for one in mistakes if one.cost >= _SMALLEST_MISTAKE), key=lambda one: -one.cost)
    luck = float(luck_of_turns(judge.values, seen[0], [moves]).luck[0])
    if stock_is_seen(states[-1])[0]:  # its order was luck too
        luck += float(judge.values(seen[0])[0] - chances[0])
    end = "The game was won" if game.won else f"It is {chances[-1]:.0%} after the last move"
    text = f"The win chance began at {chances[0]:.0%}. {end}. Luck gave {100 * luck:+.0f} points, " + (
        f"and the moves below cost {100 * sum(one.cost for one in mistakes):.0f}."
        if mistakes
        else "and no move was a clear mistake."
    )
    return Review(chances.tolist(), mistakes, luck, text)

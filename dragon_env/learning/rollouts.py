"""Games played by the policy in compiled code, and the passes of PPO over what they gave."""

import math
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.arguments import is_list, whole_number
from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.position import unseen_set
from dragon_env.engine.shortcuts import NO_SHORTCUT
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.shortcut_slots import choose
from dragon_env.envs.slots import WON, report
from dragon_env.jit import helper, kernel
from dragon_env.jit.vectors import WIDTH, load, total
from dragon_env.learning.luck import LuckModel, note_shown
from dragon_env.learning.network import MOST_WEIGHT, Network, real_number
from dragon_env.learning.updates import MEASURES, Loss, add_gradient
from dragon_env.network.features import SKETCH, draw_sketch
from dragon_env.network.move_features import MOVE, describe_moves
from dragon_env.network.policy import POLICY_SHAPES, Room, score_moves
from dragon_env.network.trunk import chance_of, log_odds
from dragon_env.registry import SUITE_ID

MAX_STEPS, MAX_GAMES = 1 << 17, 1 << 13
"""In a rollout. These keep a run's memory under 1 GB."""

_LEAST_CHANCE = 0.1  # of a step to be learned from, as the entropy bonus holds for every step
_PLAYED_OUT = 4  # one game in so many goes on though it is settled, so that endings are still learned

STEP = np.dtype(
    [
        ("sketch", SKETCH),
        *((name, np.int64) for name in ("first_move", "moves", "chosen")),
        *(
            (name, np.float64)
            for name in ("log_chance", "value", "reward", "surprise", "advantage", "target")
        ),
        ("shown", np.float32, (1, WIDTH)),
        ("ended", np.bool_),
    ],
    align=True,
)


class _Games(NamedTuple):
    slots: np.ndarray
    keys: np.ndarray
    lines: np.ndarray
    flags: np.ndarray
    most_doubt: np.ndarray
    """In each game so far. Doubt is the variance of the outcome, as the value has it."""
    games: np.ndarray
    source: int
    starts: np.ndarray


class _Method(NamedTuple):
    gamma: float
    gae_lambda: float
    settled: float
    luck_weights: np.ndarray


class Played(NamedTuple):
    """The sums of a rollout."""

    moves: int
    """Single moves, whoever made them."""
    games: int
    """That ended, among those that `settled` could not have stopped."""
    wins: int


@helper
def _draw(log_chances: np.ndarray, count: int, uniform: float) -> int:
    for move in range(count - 1):
        uniform -= math.exp(log_chances[move])
        if uniform < 0:
            return move
    return count - 1


@helper
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    return total(load(one, 0) * load(other, 0))


@helper
def _estimate_advantages(steps: np.ndarray, value: float, method: _Method) -> None:
    """`value` is that after the last step. A game that is cut off is lost, so nothing follows any ending."""
    advantage = 0.0
    for at in range(len(steps) - 1, -1, -1):
        step = steps[at]
        discount = 0.0 if step.ended else method.gamma
        step.surprise = step.reward + discount * value - step.value
        luck = _dot(step.shown, method.luck_weights)
        advantage = step.reward + discount * (value + method.gae_lambda * advantage) - step.value - luck
        step.advantage, value = advantage, step.value
        step.target = min(max(value + advantage, 0.0), 1.0)


@kernel
def _play(
    games: _Games,
    steps: np.ndarray,
    moves: np.ndarray,
    uniforms: np.ndarray,
    method: _Method,
    weights: np.ndarray,
    room: Room,
    last: np.ndarray,
    start: int,
    stop: int,
) -> tuple[int, int, int]:
    """Fill the steps of a range of games, one game after another. Returns the fields of `Played`."""
    length, made, ended, won = steps.shape[1], 0, 0, 0
    first_move = start * length * N_ACTIONS
    for row in range(start, stop):
        slot, at, shortcut = games.slots[row], 0, NO_SHORTCUT
        unseen, doubt, plays_out = 0, 0.0, method.settled == 0 or row % _PLAYED_OUT == 0
        while True:
            while slot.ended or shortcut != NO_SHORTCUT:
                drawing: Any = games.games, games.source, games.starts, np.bool_(True), row
                reward, count, _, cut_off = choose(
                    slot, games.keys[row], games.lines[row], room.spare_moves, shortcut, *drawing
                )
                report(slot, cut_off, False, games.flags, row)
                if shortcut != NO_SHORTCUT:
                    taken, made = steps[row, at - 1], made + count
                    taken.reward, taken.ended = reward, slot.ended
                    note_shown(taken.sketch, room.work, unseen, unseen_set(slot.position), doubt, taken.shown)
                    if plays_out:
                        ended, won = ended + slot.ended, won + games.flags[WON, row]
                shortcut = NO_SHORTCUT
            step = steps[row, at] if at < length else last[0]
            draw_sketch(slot.position, False, step.sketch)
            step.value = chance_of(log_odds(step.sketch, weights, room.work))
            if at == length:
                break
            unseen, doubt = unseen_set(slot.position), step.value * (1 - step.value)
            games.most_doubt[row] = max(doubt, games.most_doubt[row]) if slot.choices else doubt
            if at and not plays_out and doubt < method.settled * games.most_doubt[row]:
                steps[row, at - 1].reward += method.gamma * step.value
                steps[row, at - 1].ended = slot.ended = True
                continue
            offered = moves[first_move:]
            count = describe_moves(
                slot.position, step.sketch, slot.moves, room.spare, room.spare_moves, offered
            )
            score_moves(step.sketch, offered[:count], weights, room)
            step.first_move, step.moves, first_move = first_move, count, first_move + count
            step.chosen = _draw(room.log_chances, count, uniforms[row, at])
            step.log_chance, shortcut, at = room.log_chances[step.chosen], offered[step.chosen].action, at + 1
        _estimate_advantages(steps[row], last[0].value, method)
    return made, ended, won


class Rollouts:
    """`envs` games with shortcuts and no repeats, which a network plays for `steps` choices at a time.

    `game` may be a list of games, from which each episode then draws one.
    """

    def __init__(
        self,
        network: Network,
        game: Any,
        envs: int,
        steps: int,
        *,
        seed: Any = 0,
        reward: str = "win",
        starts: Any = None,
    ) -> None:
        if network.shapes != POLICY_SHAPES:
            raise ValueError("the network must have a policy")
        size = whole_number(envs, "envs", 1, MAX_GAMES) * whole_number(steps, "steps", 1)
        if size > MAX_STEPS:
            raise ValueError(f"a rollout can have at most {MAX_STEPS:,} steps over all games, not {size:,}")
        self.network, self._rng = network, np.random.default_rng(seed)
        keywords = Keywords("useful", "mask", "compact", reward, shortcuts=True)
        name, games = (SUITE_ID, game) if is_list(game) else (game, None)
        batch = Batch(name, keywords, envs, starts=starts, games=games)
        batch.reset(self._rng.integers(1 << 63, size=envs).tolist())
        self._batch, self._uncounted_moves, flags = batch, 0, np.zeros((4, envs), np.bool_)
        notes, self._luck = (flags, np.zeros(envs)), LuckModel()
        self.games = _Games(batch.slots, batch.keys, batch.lines, *notes, batch.games_to_draw, *batch.pool)
        # There is room for every action at every step, but only the pages in use take memory.
        self.steps, self.moves = np.zeros((envs, steps), STEP), np.empty(size * N_ACTIONS, MOVE)

    def set_starts(self, pool: Any) -> None:
        """Let later games start from `pool`, which is what `starts` takes. None lifts it."""
        self._batch.set_starts(pool)
        source, starts = self._batch.pool
        self.games = self.games._replace(source=source, starts=starts)

    def play(
        self, gamma: float, gae_lambda: float, *, luck_out: bool = False, settled: float = 0.0
    ) -> Played:
        """Play the next rollout, and estimate its advantages, which are then standardised.

        With `luck_out`, they and the value's targets leave out what they can of the luck of the shown cards.
        A game is settled when its value v has v(1 - v) under `settled` times the most that it has had. Three
        games in four stop there, and are paid that value.
        """
        network = self.network
        discounts = real_number(gamma, "gamma", 1), real_number(gae_lambda, "gae_lambda", 1)
        luck_weights = self._luck.weights if luck_out else np.zeros_like(self._luck.weights)
        method = _Method(*discounts, real_number(settled, "settled", 1), luck_weights)
        with network.lock:
            uniforms = self._rng.random(self.steps.shape)
            given = self.games, self.steps, self.moves, uniforms, method, network.rows
            sums = network.in_rooms(
                lambda thread: _play(
                    *given, network.rooms[thread], np.zeros(1, STEP), *network.share(len(self.steps), thread)
                )
            )
            if luck_out:  # for the next rollout: a fit to this one would take out more than luck
                self._luck.fit(self.steps["shown"].reshape(-1, WIDTH), self.steps["surprise"].reshape(-1))
            advantages = self.steps["advantage"].copy()
            self.steps["advantage"] = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            played = Played(*map(sum, zip(*sums, strict=True)))
            self._uncounted_moves += played.moves
        return played

    def _add_gradient(self, chosen: np.ndarray, scales: np.ndarray, loss: Loss) -> np.ndarray:
        """Of the scaled losses of some steps, numbered game after game. Returns their scaled `MEASURES`."""
        network, steps = self.network, self.steps.reshape(-1)

        def add(thread: int) -> np.ndarray:
            share, measures = chosen[slice(*network.share(len(chosen), thread))], np.zeros(len(MEASURES))
            room = network.rows, network.rooms[thread], network.gradients[thread]
            add_gradient(steps, self.moves, share, loss, scales, *room, measures)
            return measures

        return np.sum(network.in_rooms(add), axis=0)

    def learn(self, learning_rate: float, batch_size: int, loss: Loss, thinning: float) -> dict[str, float]:
        """One pass over the rollout, in random minibatches. Returns the means that MaskablePPO logs.

        A step whose advantage is under `thinning` times the mean size is left out at random, the more often
        the smaller it is. Those that stay count for more, so the gradient keeps its expectation.
        """
        rate = real_number(learning_rate, "learning_rate", MOST_WEIGHT)
        loss = Loss(*(real_number(*pair, MOST_WEIGHT) for pair in zip(loss, Loss._fields, strict=True)))
        size, thinning = whole_number(batch_size, "batch_size", 1), real_number(thinning, "thinning", 100)
        with self.network.lock:
            if not self.steps["moves"].all():
                raise ValueError("play a rollout first")
            self.network.count(self._uncounted_moves, self._batch.games)
            self._uncounted_moves = 0
            return self._learn(rate, size, loss, thinning)

    def _learn(self, learning_rate: float, batch_size: int, loss: Loss, thinning: float) -> dict[str, float]:
        sizes, count = np.abs(self.steps["advantage"]).reshape(-1), self.steps.size
        chances = (
            (sizes / bar).clip(_LEAST_CHANCE, 1) if (bar := thinning * sizes.mean()) > 0 else np.ones(count)
        )
        scales, stays = 1 / (chances * batch_size), self._rng.random(count) < chances
        order, measures = self._rng.permutation(count), np.zeros(len(MEASURES))
        for start in range(0, count, batch_size):
            # In order, so that a thread mostly reads steps that it wrote.
            chosen = np.sort(order[start : start + batch_size])
            measures += self._add_gradient(chosen[stays[chosen]], scales, loss)
            self.network.step(learning_rate)
        return dict(zip(MEASURES, (measures * batch_size / count).tolist(), strict=True))

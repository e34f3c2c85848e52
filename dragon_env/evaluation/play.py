"""Letting an agent play a batch of deals, one attempt each."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.cards import whole_number
from dragon_env.engine.game import Game, game_at, position_in
from dragon_env.engine.replay import with_autoplay
from dragon_env.engine.rules import Rules
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.slots import FROM_POSITION, NO_ACTION
from dragon_env.envs.starts import Starts
from dragon_env.envs.text import parse_move, resigns
from dragon_env.observe.kinds import Observations, as_batched, take


class Attempt(NamedTuple):
    """How one deal went. It took `len(actions) + illegal` environment steps."""

    won: bool
    actions: list[int]
    """The agent's own single moves, without those of autoplay."""
    illegal: int
    """Answers that were refused."""
    choices: int
    """Times that the agent was asked."""
    resigned: bool


def _as_bytes(observation: Any) -> bytes:
    if isinstance(observation, dict):
        return b"".join(array.tobytes() for array in observation.values())
    return observation.encode() if isinstance(observation, str) else observation.tobytes()


def _game_seeds(seed: int, observations: Observations, count: int) -> np.ndarray:
    # Made from what the agent sees anyway, so a seed says nothing about the deal's number or unseen cards.
    firsts = (f"{seed} ".encode() + _as_bytes(take(observations, row)) for row in range(count))
    digests = (hashlib.blake2b(first, digest_size=8).digest() for first in firsts)
    return np.array([int.from_bytes(digest, "big") for digest in digests], np.uint64)


def _new_batch(rules: Rules, keywords: Keywords, size: int) -> Batch:
    return Batch(rules.name, replace(keywords, critic=False), size, rules.step_limit)


def play_batch(
    agent: Any,
    rules: Rules,
    keywords: Keywords,
    deals: Mapping[str, Any],
    seed: int = 0,
    illegal_limit: int | None = None,
) -> list[Attempt]:
    """Play `deals`, a reset option with one entry a game.

    A game is lost when it reaches the step limit, or has had `illegal_limit` answers refused.
    """
    if illegal_limit is not None:
        illegal_limit = whole_number(illegal_limit, "the limit on illegal answers", 1)
    (entries,) = deals.values()
    batch = _new_batch(rules, keywords, len(entries))
    batch.reset(options=deals)
    return _Round(batch).play(agent, seed, illegal_limit)


def play_on(agent: Any, keywords: Keywords, game: Game) -> list[int]:
    """The single moves with which an agent would finish a game."""
    batch = _new_batch(game.rules, keywords, 1)
    batch.begin(np.arange(1), Starts(FROM_POSITION, position_in(game)), {})
    actions = _Round(batch).play(agent, seed=0)[0].actions
    return with_autoplay(game, actions) if keywords.autoplay else actions


def _has_words(answers: Any) -> bool:
    if isinstance(answers, np.ndarray) and (answers.dtype.kind not in "UO" or answers.ndim != 1):
        return False
    return isinstance(answers, list | tuple | np.ndarray) and any(isinstance(one, str) for one in answers)


class _Round:
    """Games played side by side. One that is over leaves the batch, and `games` numbers those that stay."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.games = batch, np.arange(batch.size)
        self.observations, infos = batch.observe()
        self.masks = infos["action_mask"]
        self.won, self.resigned = np.zeros((2, batch.size), np.bool_)
        self.illegal, self.choices = np.zeros((2, batch.size), np.int64)
        self.lines = np.full((batch.size, batch.rules.step_limit), NO_ACTION, np.int16)

    def play(self, agent: Any, seed: int, illegal_limit: int | None = None) -> list[Attempt]:
        keeps_track = hasattr(agent, "start")
        if keeps_track:
            agent.start(_game_seeds(seed, self.observations, len(self.games)))
        self._end(self.batch.slots["over_at_start"].copy())
        while len(self.games):
            seen = as_batched(self.observations), self.masks.view(np.bool_)
            answers = agent(*seen, *([self.games.copy()] if keeps_track else []))
            self.choices[self.games] += 1
            actions = self._read(answers) if _has_words(answers) else answers
            if len(self.games):
                self._step(actions, illegal_limit)
        lines = [line[line != NO_ACTION].tolist() for line in self.lines]
        counts = self.illegal.tolist(), self.choices.tolist(), self.resigned.tolist()
        return [Attempt(*facts) for facts in zip(self.won.tolist(), lines, *counts, strict=True)]

    def _read(self, answers: Any) -> list[Any]:
        """End the games that are resigned, and return an action for each of the others."""
        if len(answers) != len(self.games):
            raise ValueError(f"the agent gave {len(answers)} answers for {len(self.games)} games")
        resigned = np.array([isinstance(answer, str) and resigns(answer) for answer in answers])
        self.resigned[self.games] = resigned
        self._end(resigned)
        others = [answer for answer, gone in zip(answers, resigned, strict=True) if not gone]
        return [self._parse(row, one) if isinstance(one, str) else one for row, one in enumerate(others)]

    def _parse(self, row: int, words: str) -> int:
        try:
            return parse_move(words, game_at(self.batch.rules, self.batch.shown([row])))
        except ValueError:
            if self.batch.keywords.illegal == "raise":
                raise
            return int(self.batch.masks(slice(row, row + 1)).argmin())  # refused, like any illegal answer

    def _step(self, actions: Any, illegal_limit: int | None) -> None:
        self.observations, _, terminated, truncated, infos = self.batch.step(actions)
        self.masks, games, slots = infos["action_mask"], self.games, self.batch.slots
        self.illegal[games] += infos["illegal"]
        if not self.batch.keywords.shortcuts:
            self.lines[games, slots["steps"] - 1] = np.where(
                infos["illegal"], NO_ACTION, slots["last_action"]
            )
        over = terminated | truncated
        self._end(over if illegal_limit is None else over | (self.illegal[games] >= illegal_limit))

    def _end(self, over: np.ndarray) -> None:
        if not over.any():
            return
        self.won[self.games[over]] = self.batch.slots["progress"][over] == 1
        for row in np.flatnonzero(over) if self.batch.keywords.shortcuts else ():
            line = self.batch.line(int(row))
            self.lines[self.games[row], : len(line)] = line
        live = np.flatnonzero(~over)
        self.games, self.masks = self.games[live], self.masks[live]
        self.observations = take(self.observations, live)
        if len(live):
            self.batch.keep(live)

"""Letting an agent play a batch of deals, one attempt each."""

import contextlib
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.game import Game, game_at, position_in
from dragon_env.engine.replay import with_autoplay
from dragon_env.engine.rules import Rules
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.slots import FROM_POSITION, NO_ACTION
from dragon_env.envs.starts import Starts
from dragon_env.envs.text import action_to_step, has_words, resigns
from dragon_env.evaluation.declared import carried_by
from dragon_env.evaluation.generators import seeded_generators
from dragon_env.observe.kinds import as_batched, take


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
    cut_off: bool = False
    """It ended at the step limit."""


def _as_bytes(observation: Any) -> bytes:
    if isinstance(observation, dict):
        return b"".join(array.tobytes() for array in observation.values())
    return observation.encode() if isinstance(observation, str) else observation.tobytes()


def game_seed(seed: int, first_observation: Any) -> int:
    """Made from what the agent sees anyway, so it says nothing about the deal's number or unseen cards."""
    digest = hashlib.blake2b(f"{seed} ".encode() + _as_bytes(first_observation), digest_size=8).digest()
    return int.from_bytes(digest, "big")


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
    (entries,) = deals.values()
    batch = _new_batch(rules, keywords, len(entries))
    batch.reset(options=deals)
    return _BatchRound(batch).play(agent, seed, illegal_limit)


def batch_of_one(keywords: Keywords, game: Game) -> Batch:
    """An environment that starts where a game stands."""
    batch = _new_batch(game.rules, keywords, 1)
    batch.begin(np.arange(1), Starts(FROM_POSITION, position_in(game)), {})
    return batch


def play_on(agent: Any, keywords: Keywords, game: Game) -> list[int]:
    """The single moves with which an agent would finish a game."""
    actions = _BatchRound(batch_of_one(keywords, game)).play(agent, seed=0)[0].actions
    return with_autoplay(game, actions) if keywords.autoplay else actions


class SelfPlaying(ABC):
    """An agent of this package whose games do not move in step, so that it plays them by itself."""

    @property
    @abstractmethod
    def player(self) -> Any:
        """The subclass of `Player` that plays its games."""


class Round(ABC):
    """Games played side by side. One that is over leaves, and `games` numbers those that stay."""

    def __init__(self, keywords: Keywords, size: int) -> None:
        self.keywords, self.games = keywords, np.arange(size)
        self.resigned = np.zeros(size, np.bool_)
        self.illegal, self.choices = np.zeros((2, size), np.int64)

    @abstractmethod
    def _begin(self, seed: int) -> np.ndarray:
        """Start the games, and return the seed of each."""

    @abstractmethod
    def _seen(self) -> tuple[Any, np.ndarray]:
        """The observations and masks of `games`."""

    @abstractmethod
    def _shown(self, row: int) -> Game:
        """A position, for reading a move in words."""

    @abstractmethod
    def _step(self, actions: Any) -> np.ndarray:
        """Step `games`, count in `illegal`, and return which are over."""

    @abstractmethod
    def _attempt(self, game: int) -> Attempt: ...

    def _end(self, over: np.ndarray) -> None:
        self.games = self.games[~over]

    def _outcome(self, game: int, won: Any, actions: list[int], cut_off: Any) -> Attempt:
        counts = int(self.illegal[game]), int(self.choices[game])
        return Attempt(bool(won), actions, *counts, bool(self.resigned[game]), bool(cut_off))

    def play(self, agent: Any, seed: int, illegal_limit: int | None = None) -> list[Attempt]:
        seeds = self._begin(seed)
        with contextlib.nullcontext() if carried_by(agent).player else seeded_generators(seeds):
            self._play_out(agent, seeds, illegal_limit)
        return [self._attempt(game) for game in range(len(seeds))]

    def _play_out(self, agent: Any, seeds: np.ndarray, illegal_limit: int | None) -> None:
        keeps_track = hasattr(agent, "start")
        if keeps_track:
            agent.start(seeds)
        while len(self.games):
            answers = agent(*self._seen(), *([self.games.copy()] if keeps_track else []))
            self.choices[self.games] += 1
            actions = self._read(answers) if has_words(answers) else answers
            if len(self.games):
                over = self._step(actions)
                self._end(
                    over if illegal_limit is None else over | (self.illegal[self.games] >= illegal_limit)
                )

    def _read(self, answers: Any) -> list[Any]:
        """End the games that are resigned, and return an action for each of the others."""
        if len(answers) != len(self.games):
            raise ValueError(f"the agent gave {len(answers)} answers for {len(self.games)} games")
        resigned = np.array(
            [isinstance(one, str) and resigns(one, self._shown(row)) for row, one in enumerate(answers)]
        )
        self.resigned[self.games] = resigned
        self._end(resigned)
        others = [answer for answer, gone in zip(answers, resigned, strict=True) if not gone]
        return [self._parse(row, one) if isinstance(one, str) else one for row, one in enumerate(others)]

    def _parse(self, row: int, words: str) -> int:
        return action_to_step(words, self._shown(row), self._seen()[1][row], self.keywords.illegal == "raise")


class _BatchRound(Round):
    """On the compiled batch."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch.keywords, batch.size)
        self.batch = batch
        self.observations, infos = batch.observe()
        self.masks = infos["action_mask"]
        self.won, self.cut_off = np.zeros((2, batch.size), np.bool_)
        self.lines = np.full((batch.size, batch.rules.step_limit), NO_ACTION, np.int16)

    def _begin(self, seed: int) -> np.ndarray:
        seeds = np.array([game_seed(seed, take(self.observations, row)) for row in self.games], np.uint64)
        self._end(self.batch.slots["over_at_start"].copy())
        return seeds

    def _seen(self) -> tuple[Any, np.ndarray]:
        return as_batched(self.observations), self.masks.view(np.bool_)

    def _shown(self, row: int) -> Game:
        return game_at(self.batch.rules, self.batch.shown([row]))

    def _step(self, actions: Any) -> np.ndarray:
        self.observations, _, terminated, truncated, infos = self.batch.step(actions)
        self.masks, games, slots = infos["action_mask"], self.games, self.batch.slots
        self.illegal[games] += infos["illegal"]
        self.cut_off[games] = truncated & ~terminated
        if not self.keywords.shortcuts:
            self.lines[games, slots["steps"] - 1] = np.where(
                infos["illegal"], NO_ACTION, slots["last_action"]
            )
        return terminated | truncated

    def _end(self, over: np.ndarray) -> None:
        if not over.any():
            return
        self.won[self.games[over]] = self.batch.slots["progress"][over] == 1
        for row in np.flatnonzero(over) if self.keywords.shortcuts else ():
            line = self.batch.line(int(row))
            self.lines[self.games[row], : len(line)] = line
        live = np.flatnonzero(~over)
        self.games, self.masks = self.games[live], self.masks[live]
        self.observations = take(self.observations, live)
        if len(live):
            self.batch.keep(live)

    def _attempt(self, game: int) -> Attempt:
        line = self.lines[game]
        return self._outcome(game, self.won[game], line[line != NO_ACTION].tolist(), self.cut_off[game])

"""Letting an agent play a batch of deals, one attempt each."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.game import Game
from dragon_env.engine.replay import with_autoplay
from dragon_env.engine.rules import Rules
from dragon_env.envs.batch import Batch
from dragon_env.envs.keywords import Keywords


class Attempt(NamedTuple):
    """How one deal went."""

    won: bool
    actions: list[int]
    """The agent's own moves, without those of autoplay."""
    illegal: int
    """Steps on which its action was refused."""


def _game_seeds(seed: int, observations: np.ndarray) -> np.ndarray:
    # Made from what the agent sees anyway, so a seed says nothing about the deal's number or unseen cards.
    digests = (hashlib.blake2b(f"{seed} ".encode() + row.tobytes(), digest_size=8) for row in observations)
    return np.array([int.from_bytes(digest.digest(), "big") for digest in digests], np.uint64)


def play_batch(
    agent: Any, rules: Rules, keywords: Keywords, deals: Mapping[str, Any], seed: int = 0
) -> list[Attempt]:
    """Play `deals`, a reset option with one entry a game. A game that reaches the step limit is lost."""
    (entries,) = deals.values()
    batch = Batch(rules.name, keywords, len(entries), rules.step_limit)
    batch.reset(options=deals)
    return _play_out(agent, batch, seed)


def play_on(agent: Any, keywords: Keywords, game: Game) -> list[int]:
    """The single moves with which an agent would finish a game."""
    batch = Batch(game.rules.name, keywords, 1, game.rules.step_limit)
    batch.take_over(game)
    actions = _play_out(agent, batch, seed=0)[0].actions if batch.masks().any() else []
    return with_autoplay(game, actions) if keywords.autoplay else actions


def _play_out(agent: Any, batch: Batch, seed: int) -> list[Attempt]:
    rules = batch.rules
    observations, masks = batch.observe()
    games = np.arange(batch.size)
    won = np.zeros(batch.size, np.bool_)
    illegal = np.zeros(batch.size, np.int64)
    played = np.full((batch.size, rules.step_limit), -1, np.int16)
    keeps_track = hasattr(agent, "start")
    if keeps_track:
        agent.start(_game_seeds(seed, observations))
    for turn in range(rules.step_limit):
        actions = agent(observations, masks.view(np.bool_), *([games.copy()] if keeps_track else []))
        step = batch.step(actions)
        played[games, turn] = np.where(step.illegal, -1, actions)
        won[games] = step.won
        illegal[games] += step.illegal
        observations, masks = step.observations, step.masks
        if step.terminated.any():
            live = np.flatnonzero(~step.terminated)
            if not len(live):
                break
            batch.keep(live)
            games, observations, masks = games[live], observations[live], masks[live]
    return [
        Attempt(bool(success), actions[actions >= 0].tolist(), int(refused))
        for success, actions, refused in zip(won, played, illegal, strict=True)
    ]

"""Training a judge by expert iteration: a search plays, and the network learns the values that it finds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dragon_agents.compiled_learner import CompiledLearner, stored_weights
from dragon_agents.learner_settings import JudgeSettings
from dragon_agents.learners import Run
from dragon_agents.storage import Stored
from dragon_env import Rules
from dragon_env.judge import SHAPES, AnyGameJudgePlayer, Judge, JudgePlayer
from dragon_env.learning import add_value_gradient

_GAMES_AT_ONCE = 32  # in one thread
_USES = 3
_MOST_SAMPLES = 400_000
_FRESH_SHARE = 0.3  # of all samples so far: older ones are from a much weaker player
_EARLY_STEPS = 30_000
# The end of a run plays as the agent will, and learns from those games alone, and mostly from how they end.
# So the win chance is the agent's own.
_LAST_SHARE, _LAST_TRACE = 0.2, 0.95
_MOST_LAST_STEPS = 500_000  # their targets are noisy, and more would undo what a long run has gained
_PULL = 0.1  # games are played by a running mean of the weights, as a search seeks out their noise


class _Replay:
    """The latest samples. A resumed run starts with none."""

    def __init__(self) -> None:
        self.samples: Any = None
        self.targets = np.empty(_MOST_SAMPLES, np.float32)
        self.added = 0

    def add(self, samples: np.ndarray, targets: np.ndarray) -> None:
        if self.samples is None:
            self.samples = np.empty(_MOST_SAMPLES, samples.dtype)
        rows = (self.added + np.arange(len(samples))) % _MOST_SAMPLES
        self.samples[rows], self.targets[rows] = samples, targets
        self.added += len(samples)

    def draw(self, rng: np.random.Generator, count: int, newest: int) -> tuple[np.ndarray, np.ndarray]:
        span = min(max(int(self.added * _FRESH_SHARE), newest), _MOST_SAMPLES)
        rows = (self.added - 1 - rng.integers(span, size=count)) % _MOST_SAMPLES
        return self.samples.take(rows), self.targets[rows]


class JudgeLearner(CompiledLearner):
    """Plays `envs` games to their ends, and learns from those and from earlier ones. A step is a turn.

    With several games, each share of those played is of one, and the replay buffer mixes them.
    """

    settings: JudgeSettings

    def __init__(self, settings: JudgeSettings, device: str, steps_done: int) -> None:
        self.shares = np.diff([*range(0, settings.envs, _GAMES_AT_ONCE), settings.envs])
        super().__init__(settings, device, steps_done, len(self.shares))
        self.replay, self.next_games = _Replay(), self._games_in_turn()
        self.last_share = (
            _LAST_SHARE if settings.budget else min(_LAST_SHARE, _MOST_LAST_STEPS / settings.steps)
        )

    def player(self, game: Rules) -> JudgePlayer:
        return JudgePlayer(game, Judge(game, self.network.weights))

    def _games_in_turn(self) -> Iterator[Rules]:
        while True:
            yield from (self.games[number] for number in self.rng.permutation(len(self.games)))

    def _update(self, new_samples: int, learning_rate: float) -> float:
        losses = []
        for _ in range(-(-_USES * new_samples // self.settings.batch_size)):
            minibatch = self.replay.draw(self.rng, self.settings.batch_size, new_samples)
            losses.append(add_value_gradient(self.network, *minibatch))
            self.network.step(learning_rate)
        return float(np.mean(losses))

    def _way_of_play(self) -> tuple[int | None, float, float]:
        """The nodes, trace and hurry of the next games."""
        settings, run = self.settings, self.run
        if run.remaining <= self.last_share:
            return None, max(settings.trace, _LAST_TRACE), 1.0
        # An untrained network plays far better if it hurries to the next turn, and trusts outcomes.
        early = 0 if settings.init else _EARLY_STEPS / (_EARLY_STEPS + run.steps)
        return settings.nodes, settings.trace + early * (1 - settings.trace), 1 + 2 * early

    def _play(self, weights: dict[str, np.ndarray]) -> list[Any]:
        seeds = self.rng.integers(1 << 63, size=len(self.shares))
        shares = list(zip(self.shares, seeds, self.next_games, strict=False))
        judges = {game: Judge(game, weights) for game in {game for *_, game in shares}}
        way, threads = (*self._way_of_play(), self.settings.outcomes), self.network.threads
        played = self.network.on_threads(
            lambda thread: [
                judges[game].self_play(count, seed, *way) for count, seed, game in shares[thread::threads]
            ]
        )
        return [one for of_thread in played for one in of_thread]

    def learn(self, run: Run) -> None:
        self.run, settings = run, self.settings
        steady = {name: one.copy() for name, one in self.network.weights.items()}
        while run.goes_on():
            for name, now in self.network.weights.items():
                steady[name] += _PULL * (now - steady[name])
            played = self._play(steady)
            if not self.may_learn_from(moves := sum(one.moves for one in played)):
                break
            for one in played:
                self.replay.add(one.samples, one.targets)
            if not self.replay.added and not run.steps:
                raise ValueError(f"no game of {settings.game} turned a card, so a judge has nothing to learn")
            before, rate = run.remaining, run.count(sum(one.turns for one in played), moves)
            scalars = {"rollout/success_rate": sum(one.wins for one in played) / settings.envs}
            if new_samples := sum(len(one.samples) for one in played):
                scalars["train/loss"] = self._update(new_samples, rate)
            run.logger.add(scalars)
            if run.remaining <= self.last_share < before:
                self.replay = _Replay()

    @staticmethod
    def load(stored: Stored) -> JudgePlayer | AnyGameJudgePlayer:
        weights, game = stored_weights(stored, SHAPES), stored.settings.only_game
        return AnyGameJudgePlayer(weights) if game is None else JudgePlayer(game, Judge(game, weights))

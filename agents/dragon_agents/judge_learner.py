"""Training a judge by self-play: games in compiled code, gradients by torch."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

import dragon_env
from dragon_agents.judge_network import JudgeNetwork
from dragon_agents.memory import keep_freed_memory
from dragon_env.judge import Judge, JudgePlayer, inputs

if TYPE_CHECKING:
    from dragon_agents.learners import Run
    from dragon_agents.settings import Settings
    from dragon_agents.storage import Stored

_GAMES_AT_ONCE = 64  # in one thread; fixed, so that the number of threads changes nothing
_USES = 2
_MOST_SAMPLES = 400_000
_FRESH_SHARE = 0.3  # of all samples so far: older ones are from a much weaker player
_EARLY_STEPS = 30_000
# The end of a run plays as the agent will, and leans on outcomes, so that the win chance is the agent's own.
_LAST_SHARE, _LAST_TRACE = 0.2, 0.8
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


class JudgeLearner:
    """While the next games are played, the network learns from those before. A step is a turn."""

    def __init__(self, settings: "Settings", device: str, steps_done: int) -> None:
        if device not in ("auto", "cpu"):
            raise ValueError(
                f"the judge learns on the CPU, not on {device!r}: its games and inputs are made there"
            )
        keep_freed_memory()
        self.settings, self.rng = settings, np.random.default_rng([settings.seed, steps_done])
        torch.manual_seed(int(self.rng.integers(1 << 32)))
        self.network = JudgeNetwork()
        self.optimizer = torch.optim.Adam(self.network.parameters(), settings.learning_rate, fused=True)
        self.replay = _Replay()

    def _update(self, new_samples: int) -> float:
        losses = []
        for _ in range(-(-_USES * new_samples // self.settings.batch_size)):
            samples, targets = self.replay.draw(self.rng, self.settings.batch_size, new_samples)
            loss = binary_cross_entropy_with_logits(self.network(inputs(samples)), torch.from_numpy(targets))
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            losses.append(loss.item())
        return float(np.mean(losses)) if losses else float("nan")

    def _way_of_play(self, run: "Run") -> tuple[int | None, float, float]:
        """The nodes, trace and hurry of the next games."""
        settings = self.settings
        if run.remaining <= _LAST_SHARE:
            return None, max(settings.trace, _LAST_TRACE), 1.0
        # An untrained network plays far better if it hurries to the next turn, and trusts outcomes.
        early = 0 if settings.init else _EARLY_STEPS / (_EARLY_STEPS + run.steps)
        return settings.nodes, settings.trace + early * (1 - settings.trace), 1 + 2 * early

    def learn(self, run: "Run") -> None:
        settings, new_samples, self.run = self.settings, 0, run
        run.environment_steps, steady = None, self.network.arrays()
        shares = np.diff([*range(0, settings.envs, _GAMES_AT_ONCE), settings.envs])
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            while run.goes_on():
                for name, now in self.network.arrays().items():
                    steady[name] += _PULL * (now - steady[name])
                judge, seeds = Judge(settings.game, steady), self.rng.integers(1 << 63, size=len(shares))
                self.optimizer.param_groups[0]["lr"] = settings.learning_rate * run.remaining
                loss = threads.submit(self._update, new_samples)
                games = [
                    threads.submit(judge.self_play, count, seed, *self._way_of_play(run))
                    for count, seed in zip(shares, seeds, strict=True)
                ]
                scalars = {"train/loss": loss.result()} if new_samples else {}
                played = [one.result() for one in games]
                for one in played:
                    self.replay.add(one.samples, one.targets)
                if not (new_samples := sum(len(one.samples) for one in played)) and not self.replay.added:
                    raise ValueError(
                        f"no game of {settings.game} turned a card, so a judge has nothing to learn"
                    )
                run.count(sum(one.turns for one in played), 0)
                self._log(scalars | {"rollout/success_rate": sum(one.wins for one in played) / settings.envs})

    def _log(self, scalars: dict[str, float]) -> None:
        for name, value in scalars.items():
            self.run.logger.record(name, value)
        self.run.logger.dump(self.run.steps)

    def validation_wins(self) -> int:
        game, deals = self.settings.game, dragon_env.VALIDATION_DEALS[: self.settings.eval_deals]
        player = JudgePlayer(game, Judge(game, self.network.arrays()))
        result = dragon_env.evaluate(player, game, deals, workers=1, progress=False)
        low, high = result.ci95
        self._log({"eval/win_rate": result.win_rate, "eval/win_rate_low": low, "eval/win_rate_high": high})
        return result.wins

    @staticmethod
    def load(stored: "Stored") -> JudgePlayer:
        network = JudgeNetwork()
        stored.restore(network)
        return JudgePlayer(stored.settings.game, Judge(stored.settings.game, network.arrays()))

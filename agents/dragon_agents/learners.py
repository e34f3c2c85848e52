"""What a learner must do, and the run that it reports to: evaluations, checkpoints, logs and the result."""

import json
import math
import pkgutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

import dragon_env
from dragon_agents import names, storage
from dragon_agents.logs import Counts
from dragon_agents.settings import Settings
from dragon_env.toolkit import (
    RunFolder,
    WeightsFile,
    WeightsHeader,
    needs_extra,
    rate_in_words,
    write_atomically,
)


class Learner(Protocol):
    """A way to train a network. Its settings name it."""

    def __init__(self, settings: Settings, device: str, steps_done: int) -> None: ...

    def learn(self, run: "Run") -> None:
        """While `run.goes_on()`: learn a little, and tell `run.count` and `run.logger`."""

    def set_starts(self, pool: Any) -> None:
        """For a learner with the setting `curriculum`. The first call comes before `learn`, for all games."""

    def validation_wins(self) -> int:
        """Let the network as it stands play the run's validation deals, and log that under `eval/`."""

    def broken_weights(self) -> str | None:
        """The name of weights that are NaN or infinite, if any are."""

    def save(self, path: Path, header: WeightsHeader, with_optimizer: bool) -> None: ...

    def restore(self, stored: storage.Stored, with_optimizer: bool) -> None: ...

    @staticmethod
    def open_log(folder: RunFolder, first_step: int, counts: Counts) -> Any:
        """What becomes `run.logger`. The run closes it."""

    @staticmethod
    def load(stored: storage.Stored) -> Any:
        """The agent of a weights file."""


def learner_class(settings: Settings) -> type[Learner]:
    with needs_extra("train"):
        return pkgutil.resolve_name(settings.implementation)


class Run:
    """Plays the same validation deals each time, keeps the weights that win most, and writes checkpoints."""

    def __init__(
        self,
        settings: Settings,
        folder: RunFolder,
        learner: Learner,
        progress: WeightsHeader,
        label: str = "",
    ) -> None:
        """A run with a `label` is one of several, and shows no bar."""
        self.settings, self.folder, self.learner, self.label = settings, folder, learner, label
        self.steps, self.environment_steps = progress.steps, progress.environment_steps
        self.evaluations = [point.model_dump(exclude_unset=True) for point in progress.evaluations]
        self._identity, self._starting_moves = progress.identity, progress.starting_moves
        self._clock = "steps" if settings.budget is None else "environment_steps"
        self._budget_spent = False
        self._pool_is_for: int | None = None

    @property
    def _done(self) -> int:
        return getattr(self, self._clock)

    @property
    def remaining(self) -> float:
        """The share of the run that is still to come."""
        return max(1 - self._done / self.settings.length, 0.0)

    def _learning_rate(self, done_before: int) -> float:
        """It rises by where an update's steps end and falls by where they begin, so that it is never 0."""
        settings = self.settings
        rising, falling = settings.warmup * settings.length, (1 - settings.warmup) * settings.length
        left = min((settings.length - done_before) / falling, 1.0) if falling else 1.0
        fallen = {"linear": left, "cosine": (1 - math.cos(math.pi * left)) / 2, "constant": 1.0}
        return settings.learning_rate * min(self._done / rising if rising else 1.0, fallen[settings.schedule])

    def has_room(self, environment_steps: int) -> bool:
        """Whether the budget allows so many more. A learner must not learn from steps that it does not."""
        self._budget_spent = (
            self.settings.budget is not None and self._done + environment_steps > self.settings.length
        )
        return not self._budget_spent

    def goes_on(self) -> bool:
        """Call this just after an update, so that a checkpoint leaves no gathered step unlearned."""
        self._check_weights()
        every = self.settings.eval_every
        if not self.evaluations or self._done // every > self.evaluations[-1][self._clock] // every:
            self._evaluate()
        if self.remaining > 0:
            self._follow_curriculum()
        return self.remaining > 0

    def _follow_curriculum(self) -> None:
        if (name := getattr(self.settings, "curriculum", None)) and self._pool_is_for != self.steps:
            self.learner.set_starts(names.find(name)(self.environment_steps))
            self._pool_is_for = self.steps

    def count(self, steps: int, environment_steps: int) -> float:
        """Count the steps that are about to be learned from, and return the learning rate for that."""
        done_before = self._done
        self.steps += steps
        if self.environment_steps is not None:
            self.environment_steps += environment_steps
        self._bar.update(min(self._done, self.settings.length) - self._bar.n)
        return self._learning_rate(done_before)

    def diverged(self, what: str) -> ValueError:
        return ValueError(
            f"{what} became NaN or infinite after step {self.steps:,}, so training stops. "
            f"The last good weights are kept in {self.folder}"
        )

    def _check_weights(self) -> None:
        if name := self.learner.broken_weights():
            raise self.diverged(f"the weights {name}")

    def _header(self) -> WeightsHeader:
        counts = {"steps": self.steps, "environment_steps": self.environment_steps}
        terms = {
            "settings": json.loads(json.dumps(asdict(self.settings))),
            "starting_moves": self._starting_moves,
        }
        terms |= {"unit": self.settings.unit} if self.environment_steps is None else {}
        identity = self._identity.but(budget=None, training_moves=None, release=dragon_env.__version__)
        header = WeightsHeader.model_validate(
            {**terms, **counts, "identity": identity, "evaluations": self.evaluations}
        )
        if self._starting_moves is not None and self.settings.budget is not None:
            header.raise_to(0, self._starting_moves + self.settings.budget)
        return header

    def save(self, path: Path) -> None:
        self.learner.save(path, self._header(), with_optimizer=path == self.folder.checkpoint)

    def _keep_best(self) -> None:
        """Bring the best weights up to the checkpoint. They follow it, so a resume makes up for a kill."""
        last, header = self.evaluations[-1], self._header()
        best = WeightsFile(self.folder.best) if self.folder.best.exists() else None
        if best and not best.header.evaluations:
            raise ValueError(f"{self.folder.best} is damaged: it holds no evaluation")
        to_beat = 0 if best is None or self.settings.keeps_last else best.header.evaluations[-1].wins
        if best is None or (last["steps"] == self.steps and last["wins"] >= to_beat):
            self.save(self.folder.best)
        else:  # they were chosen among all the later ones too
            terms = {"settings": header.settings, "identity": header.identity}
            best.write(self.folder.best, best.header.model_copy(update=terms))

    def _evaluate(self) -> None:
        wins, games = self.learner.validation_wins(), self.settings.eval_deals
        counts = {"steps": self.steps, "environment_steps": self.environment_steps}
        self.evaluations.append(counts | {"wins": wins, "games": games})
        # A resumed run is unfinished again: its record would give the new weights the earlier budget.
        self.folder.record.unlink(missing_ok=True)
        self.save(self.folder.checkpoint)
        self._keep_best()
        tqdm.write(f"{self.label}step {self._done:>11,}: wins {rate_in_words(wins, games)}", file=sys.stderr)

    def finish(self) -> dict[str, Any]:
        """Train to the end, and write the curve and the result."""
        if self.evaluations:
            self._keep_best()
        first_step = self.steps + 1 if self.evaluations else 0
        self.logger = self.learner.open_log(
            self.folder, first_step, lambda: (self.steps, self.environment_steps)
        )
        bar: dict[str, Any] = {
            "unit": "step",
            "unit_scale": True,
            "mininterval": 1,
            "disable": bool(self.label),
        }
        try:
            with tqdm(initial=self._done, total=self.settings.length, **bar) as self._bar:
                self._follow_curriculum()
                self.learner.learn(self)
                self._check_weights()
                if not self.evaluations or self.steps > self.evaluations[-1]["steps"]:
                    self._evaluate()
        finally:
            self.logger.close()
        return self._write_result()

    def _write_result(self) -> dict[str, Any]:
        from dragon_agents.curve import learning_curve  # matplotlib is slow to import

        history = WeightsFile(self.folder.best).header.evaluations
        write_atomically(self.folder.curve, learning_curve(self.settings, self.evaluations))
        return self.folder.write_record(self._header(), history[-1], self._budget_spent)


def load(source: str | Path) -> Any:
    """A shipped agent by name, the one in a weights file, or the best of a training run's folder.

    If the run had a policy of a user's own, this imports the module that the file names, which runs it.
    """
    stored = storage.load(storage.locate(source))
    agent, header = learner_class(stored.settings).load(stored), stored.header
    agent.weights_digest, agent.training_settings = header.identity.weights_digest, asdict(stored.settings)
    agent.protocol_labels, agent.training_budget = header.labels, header.budget
    if hasattr(agent, "policy"):  # which can be evaluated alone, or trained further
        agent.policy.protocol_labels = header.labels
    return agent

"""What a learner must do, and the run that it reports to: evaluations, checkpoints, logs and the result."""

import contextlib
import json
import math
import pkgutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

import dragon_env
from dragon_agents import names, storage
from dragon_agents.logs import Counts
from dragon_agents.settings import Settings
from dragon_agents.stopping import deferred_stop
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


@dataclass(frozen=True)
class Options:
    """How a run is carried out this time. Unlike its settings, these are not stored."""

    device: str = "auto"
    callbacks: Sequence[Any] = ()
    on_evaluation: Callable[[int, float], Any] | None = None
    label: str = ""
    """A run with a label is one of several, and shows no bar."""
    stop_asked: Callable[[], bool] = lambda: False


class Run:
    """Plays the same validation deals each time, keeps the weights that win most, and writes checkpoints."""

    def __init__(
        self, settings: Settings, folder: RunFolder, learner: Learner, begun: WeightsHeader, options: Options
    ) -> None:
        """`begun` tells of the run so far. The folder must be locked."""
        self.settings, self.folder, self.learner = settings, folder, learner
        self._begun, self._options = begun, options
        self.steps, self.environment_steps = begun.steps, begun.environment_steps
        self.evaluations = [point.model_dump(exclude_unset=True) for point in begun.evaluations]
        self._clock = "steps" if settings.budget is None else "environment_steps"
        self._budget_spent = self._pruned = False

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
        self.folder.check_held()
        every = self.settings.eval_every
        if self._signalled() or self._options.stop_asked():
            self.store()
            raise KeyboardInterrupt
        if not self.evaluations or self._done // every > self.evaluations[-1][self._clock] // every:
            is_wanted = self._evaluate()
            if self.remaining > 0 and not is_wanted:
                self._pruned = True
                self.store()
        if (goes_on := self.remaining > 0 and not self._pruned) and self.steps > self._begun.steps:
            self._follow_curriculum()
        return goes_on

    def _follow_curriculum(self) -> None:
        if name := self.settings.hooks.get("curriculum"):
            self.learner.set_starts(names.find(name)(self.environment_steps))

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

    def _counts(self) -> tuple[int, int | None]:
        """For a line of the logs."""
        self.folder.check_held()
        return self.steps, self.environment_steps

    def _header(self) -> WeightsHeader:
        identity, start = (
            self._begun.identity.but(budget=None, training_moves=None),
            self._begun.starting_moves,
        )
        if self.steps > self._begun.steps:
            identity = identity.but(release=dragon_env.__version__)
        header = WeightsHeader.model_validate(
            {
                "settings": json.loads(json.dumps(asdict(self.settings))),  # names, without their code
                "identity": identity,
                "starting_moves": start,
                "steps": self.steps,
                "environment_steps": self.environment_steps,
                "evaluations": self.evaluations,
            }
            | ({"unit": self.settings.unit} if self.environment_steps is None else {})
        )
        if start is not None and self.settings.budget is not None and not self._pruned:
            header.raise_to(0, start + self.settings.budget)
        return header

    def store(self) -> None:
        """Write a checkpoint, and then the best weights. If that fails, resuming makes up for it."""
        self.folder.check_held()
        self.learner.save(self.folder.checkpoint, header := self._header(), with_optimizer=True)
        # A resumed run is unfinished again: its record would give the new weights the earlier budget.
        self.folder.record.unlink(missing_ok=True)
        if not self.evaluations:
            return
        last, best = self.evaluations[-1], self._best() if self.folder.best.exists() else None
        to_beat = 0 if best is None or self.settings.keeps_last else best.header.evaluations[-1].wins
        if best is None or (last["steps"] == self.steps and last["wins"] >= to_beat):
            self.learner.save(self.folder.best, header, with_optimizer=False)
        else:  # they were chosen among all the later ones too
            terms = {"settings": header.settings, "identity": header.identity}
            best.write(self.folder.best, best.header.model_copy(update=terms))

    def _best(self) -> WeightsFile:
        if not (best := WeightsFile(self.folder.best)).header.evaluations:
            raise ValueError(f"{self.folder.best} is damaged: it holds no evaluation")
        return best

    def _evaluate(self) -> bool:
        """False if `on_evaluation` says so."""
        wins, games, options = self.learner.validation_wins(), self.settings.eval_deals, self._options
        counts = {"steps": self.steps, "environment_steps": self.environment_steps}
        self.evaluations.append(counts | {"wins": wins, "games": games})
        self.store()
        tqdm.write(f"{options.label}step {self._done:>11,}: wins {rate_in_words(wins, games)}", sys.stderr)
        moves = self.steps if self.environment_steps is None else self.environment_steps
        verdict = options.on_evaluation and options.on_evaluation(moves, wins / games)
        return verdict is None or bool(verdict)

    def finish(self) -> dict[str, Any]:
        """Train to the end, and write the curve and the result."""
        bar: dict[str, Any] = {"unit": "step", "unit_scale": True, "mininterval": 1}
        bar |= {"initial": self._done, "total": self.settings.length, "disable": bool(self._options.label)}
        self._follow_curriculum()
        with deferred_stop() as self._signalled:
            self.store()
            first_step = self.steps + 1 if self.evaluations else 0
            self.logger = self.learner.open_log(self.folder, first_step, self._counts)
            with contextlib.closing(self.logger), tqdm(**bar) as self._bar:
                self.learner.learn(self)
                self._check_weights()
                if not self.evaluations or self.steps > self.evaluations[-1]["steps"]:
                    self._evaluate()
            return self._write_result()

    def _write_result(self) -> dict[str, Any]:
        from dragon_agents.curve import learning_curve  # matplotlib is slow to import

        header, best = self._header(), self._best().header
        if best.identity.training_moves is not None:  # an older run could lose the checkpoint of its best
            header.raise_to(best.identity.training_moves)
        picture = learning_curve(header)
        self.folder.check_held()
        write_atomically(self.folder.curve, picture)
        return self.folder.write_record(header, best.evaluations[-1], self._budget_spent or self._pruned)


def load(source: str | Path) -> Any:
    """A shipped agent by name, the one in a weights file, or the best of a training run's folder.

    From MaskablePPO, the agent's `policy` is the network. If that is of a user's own class, this imports the
    module that the file names, which runs it.
    """
    stored = storage.load(storage.locate(source))
    agent = learner_class(stored.settings).load(stored)
    for name in ("weights_digest", "training_settings"):
        if not hasattr(agent, name):
            setattr(agent, name, getattr(stored.header.identity, name))
    return agent

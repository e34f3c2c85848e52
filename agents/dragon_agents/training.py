"""Starting and resuming runs."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import dragon_env
from dragon_agents import storage, weights
from dragon_agents.learners import Learner, Run, learner_class
from dragon_agents.settings import LEARNERS, SUITE, Settings
from dragon_env.judge import weights_file
from dragon_env.toolkit import Identity, RunFolder, WeightsHeader, rules_digests


def _initial_weights(init: str, game: Any, learner: str) -> storage.Stored:
    if init in LEARNERS and not Path(init).exists():  # as an agent's name: its weights for this game
        init, learner = SUITE if isinstance(game, list) else game, init
    if learner == "judge" and init in dragon_env.GAMES:
        return storage.load(weights_file(init))
    if learner == "fast-ppo" and init in dragon_env.GAMES:
        return storage.load(weights.weights_file(init, learner))
    return storage.load(storage.locate(init))


def inherited_settings(given: dict[str, Any]) -> dict[str, Any]:
    """Those settings of the weights in `init` that shape the network and what it sees."""
    game, learner = given.get("game", Settings.game), given.get("learner", Settings.learner)
    stored = _initial_weights(str(given["init"]), game, learner).settings
    taken = set() if "game" in given else {"game", "rules"}
    if given.get("learner", stored.learner) == stored.learner:
        taken |= {"learner", *stored.of_the_network}
    if given.keys() & {"autoplay", "memory"}:  # which decide whether shortcuts are allowed
        taken.discard("shortcuts")
    return {name: getattr(stored, name) for name in taken}


def stored_settings(folder: RunFolder) -> dict[str, Any]:
    return asdict(storage.load(folder.checkpoint).settings)


def _learner(settings: Settings, device: str, steps_done: int, callbacks: Sequence[Any]) -> Learner:
    if callbacks and not settings.takes_callbacks:
        raise ValueError(f"callbacks have no effect on the {settings.learner} learner")
    extra = {"callbacks": callbacks} if callbacks else {}
    return learner_class(settings)(settings, device, steps_done, **extra)


def new_learner(settings: Settings, device: str, callbacks: Sequence[Any] = ()) -> Learner:
    """The learner of a new run. Whatever is wrong with the settings shows here, before any file is made."""
    learner = _learner(settings, device, 0, callbacks)
    if settings.init is not None:
        learner.restore(
            _initial_weights(settings.init, settings.game, settings.learner), with_optimizer=False
        )
    return learner


def _first_header(settings: Settings) -> WeightsHeader:
    identity = Identity(trained=True, training_moves=0, trained_on=rules_digests(settings.games))
    identity = identity.with_labels(*settings.labels).but(per_seed=list(settings.of_the_machine))
    if settings.init is not None:
        earlier = _initial_weights(settings.init, settings.game, settings.learner).header.identity
        if "init" in earlier.labels and earlier.starting_weights is None:  # its moves leave out a stage
            earlier = earlier.but(training_moves=None)
        identity = identity.started_from(earlier)
    terms: dict[str, Any] = {"identity": identity, "starting_moves": identity.training_moves}
    return WeightsHeader(settings={}, steps=0, environment_steps=0, evaluations=[], **terms)


def start(settings: Settings, folder: RunFolder, learner: Learner, label: str = "") -> dict[str, Any]:
    with folder.locked():
        folder.check_unused()
        run = Run(settings, folder, learner, _first_header(settings), label)
        run.save(folder.checkpoint)
        return run.finish()


def train(
    settings: Settings, folder: str | Path, device: str = "auto", *, callbacks: Sequence[Any] = ()
) -> dict[str, Any]:
    """Start a run in a folder that holds none, and return its result. Callbacks are Stable-Baselines3's."""
    return start(settings, RunFolder(folder), new_learner(settings, device, callbacks))


def _finished_result(folder: RunFolder, settings: Settings, stored: storage.Stored) -> dict[str, Any] | None:
    """A run with a budget ends short of it, so only its result says that it has ended."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        result = json.loads(folder.record.read_bytes())
        # An older record lacks some settings, and has others.
        recorded = asdict(stored.settings) | result["settings"]
        same = asdict(settings).items() <= recorded.items()
        if result["budget_spent"] and same and result["steps"] == stored.header.steps:
            return result
    return None


def _done(stored: storage.Stored, length: str) -> int:
    return (stored.header.environment_steps or 0) if length == "budget" else stored.header.steps


def go_on(
    folder: RunFolder, device: str, callbacks: Sequence[Any], given: dict[str, Any], label: str = ""
) -> dict[str, Any]:
    if not folder.checkpoint.is_file():
        raise ValueError(f"{folder} holds no run to resume")
    with folder.locked():
        stored = storage.load(folder.checkpoint)
        if given.get("budget") is not None and stored.header.environment_steps is None:
            raise ValueError(
                f"the run in {folder} did not count single moves, so it can have no budget: "
                f"it goes by steps, and has trained for {stored.header.steps:,} of {stored.settings.steps:,}"
            )
        settings = Settings.parse(asdict(stored.settings) | given)
        length = "steps" if stored.settings.budget is None or settings.budget is None else "budget"
        for name, value in asdict(stored.settings).items():
            if (
                name not in (length, "eval_every", *settings.of_the_machine)
                and getattr(settings, name) != value
            ):
                raise ValueError(f"the run in {folder} has {name} {value!r}, and resuming cannot change that")
        if getattr(settings, length) < min(getattr(stored.settings, length), done := _done(stored, length)):
            raise ValueError(
                f"the run in {folder} has already trained for {done:,} steps, so its {length} cannot become "
                f"{getattr(settings, length):,}"
            )
        counts = [point.environment_steps for point in stored.header.evaluations]
        if settings.budget is not None and None in (stored.header.environment_steps, *counts):
            raise ValueError(f"{folder.checkpoint} is damaged: it has a budget, but no environment_steps")
        if (result := _finished_result(folder, settings, stored)) is not None:
            return result
        learner = _learner(settings, device, stored.header.steps, callbacks)
        learner.restore(stored, with_optimizer=True)
        return Run(settings, folder, learner, stored.header, label).finish()


def resume(
    folder: str | Path, device: str = "auto", *, callbacks: Sequence[Any] = (), **given: Any
) -> dict[str, Any]:
    """Go on from a run's checkpoint. Of the settings `given`, only its length and `threads` may differ."""
    return go_on(RunFolder(folder), device, callbacks, given)

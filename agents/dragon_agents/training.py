"""Starting and resuming runs."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import dragon_env
from dragon_agents import names, storage, weights
from dragon_agents.learners import Learner, Options, Run, learner_class
from dragon_agents.settings import LEARNERS, Settings
from dragon_env.judge import weights_file
from dragon_env.toolkit import Identity, RunFolder, WeightsFile, WeightsHeader, rules_digests

_GENERAL = "general"
"""The name of the shipped weights that play any game."""
_AGENTS = (*LEARNERS, "no-search")
_generators = threading.Lock()
_code_of_runs: dict[tuple[Path, str], str] = {}
"""What the runs of this process were given that has no name of its own, by folder and setting."""


def initial_weights(init: str, game: Any, learner: str) -> storage.Stored:
    """Those that the setting `init` names, in a run of that game and learner."""
    is_path, named = Path(init).exists(), dragon_env.GAMES.get(init)
    if init in _AGENTS and not is_path:  # its weights for this game
        init, learner = game if isinstance(game, str) and game in dragon_env.GAMES else _GENERAL, init
    elif not ((named and named.shipped) or (init == _GENERAL and not is_path)):
        return storage.load(storage.locate(init))
    return storage.load(weights_file(init) if learner == "judge" else weights.weights_file(init, learner))


def inherited_settings(given: dict[str, Any]) -> dict[str, Any]:
    """Those settings of the weights in `init` that shape the network and what it sees."""
    game, learner = given.get("game", Settings.game), given.get("learner", Settings.learner)
    stored = initial_weights(str(given["init"]), game, learner).settings
    taken = set() if "game" in given or given["init"] in (*_AGENTS, _GENERAL) else {"game", "rules"}
    if given.get("learner", stored.learner) == stored.learner:
        taken |= {"learner", *stored.of_the_network}
    if given.keys() & {"autoplay", "memory"}:  # which decide whether shortcuts are allowed
        taken.discard("shortcuts")
    return {name: getattr(stored, name) for name in taken}


def stored_settings(folder: RunFolder) -> dict[str, Any]:
    return asdict(storage.load(folder.checkpoint).settings)


@contextlib.contextmanager
def _alone(settings: Settings) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        if settings.shares_generators:
            if not _generators.acquire(blocking=False):
                raise ValueError(
                    f"two runs of {settings.learner} in the threads of one process would share its random "
                    "generators, so a seed would not give one network: use processes"
                )
            held.callback(_generators.release)
        yield


def _learner(settings: Settings, steps_done: int, options: Options) -> Learner:
    if options.callbacks and not settings.takes_callbacks:
        raise ValueError(f"callbacks have no effect on the {settings.learner} learner")
    hooks = {name: names.find(hook) for name, hook in settings.hooks.items()}
    for name, hook in (hooks | {"on_evaluation": options.on_evaluation}).items():
        if hook is not None and not callable(hook):
            raise ValueError(f"{name} must be a function, not {hook!r:.60}")
    extra = {"callbacks": options.callbacks} if options.callbacks else {}
    return learner_class(settings)(settings, options.device, steps_done, **extra)


def new_run(settings: Settings, folder: RunFolder, options: Options) -> Run:
    """It has made no file yet. Whatever is wrong with the settings shows here."""
    learner = _learner(settings, 0, options)
    identity = Identity(trained=True, training_moves=0, release=dragon_env.__version__).but(
        labels=settings.labels, per_seed=settings.of_the_machine, trained_on=rules_digests(settings.games)
    )
    identity = identity.with_labels(*getattr(learner, "labels", ()))  # which only its network tells
    if settings.init is not None:
        first = initial_weights(settings.init, settings.game, settings.learner)
        learner.restore(first, with_optimizer=False)
        earlier = first.header.identity
        if "init" in earlier.labels and earlier.starting_weights is None:  # its moves leave out a stage
            earlier = earlier.but(training_moves=None)
        identity = identity.started_from(earlier)
    terms: dict[str, Any] = {"identity": identity, "starting_moves": identity.training_moves}
    header = WeightsHeader(settings={}, steps=0, environment_steps=0, evaluations=[], **terms)
    return Run(settings, folder, learner, header, options)


def _remember_code(settings: Settings, folder: RunFolder) -> None:
    for name, value in vars(settings).items():
        if isinstance(value, names.Named) and not names.is_importable(value):
            _code_of_runs[folder.path.resolve(), name] = value


def _with_its_code(values: dict[str, Any], folder: RunFolder) -> dict[str, Any]:
    path = folder.path.resolve()
    return {
        name: own if (own := _code_of_runs.get((path, name))) == one else one for name, one in values.items()
    }


@contextlib.contextmanager
def _taken(folder: RunFolder) -> Iterator[None]:
    with folder.locked():
        folder.check_unused()
        folder.best.unlink(missing_ok=True)  # of a run that learned nothing
        yield


def prepare(settings: Settings, folder: RunFolder, options: Options) -> None:
    """Write a new run's first checkpoint, so that it can be resumed though its turn has not come."""
    with _taken(folder):
        new_run(settings, folder, options).store()


def start(settings: Settings, folder: RunFolder, options: Options) -> dict[str, Any]:
    with _alone(settings):
        run = new_run(settings, folder, options)
        with _taken(folder):
            _remember_code(settings, folder)
            return run.finish()


def train(
    settings: Settings,
    folder: str | Path,
    device: str = "auto",
    *,
    callbacks: Sequence[Any] = (),
    on_evaluation: Callable[[int, float], Any] | None = None,
) -> dict[str, Any]:
    """Start a run in a folder that holds none, and return what it writes to `result.json`.

    `callbacks` are Stable-Baselines3's, and see the model and its `rollout_buffer` as in any MaskablePPO.
    What they record goes to TensorBoard, and numbers and texts to `scalars.csv` too, unless `exclude` names
    "tensorboard" or "csv". One that returns False ends the run. They are not stored: give them to `resume`.

    `on_evaluation(moves, win_rate)` is called after each validation. If it returns False, the run ends there,
    and its budget is the moves that it has made. If it raises, the run stops just after a checkpoint.
    """
    return start(settings, RunFolder(folder), Options(device, callbacks, on_evaluation))


def _finished_result(folder: RunFolder, settings: Settings, stored: storage.Stored) -> dict[str, Any] | None:
    """A run with a budget ends short of it, so only its result says that it has ended."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        result = json.loads(folder.record.read_bytes())
        same = all(
            result["settings"].get(name) == getattr(settings, name) == getattr(stored.settings, name)
            for name in ("steps", "budget")
        )
        has_ended = result.get("budget_spent") or _done(stored, settings) >= settings.length
        if same and has_ended and result["steps"] == stored.header.steps:
            return result
    return None


def _done(stored: storage.Stored, settings: Settings) -> int:
    """In the unit of the length of those settings."""
    return stored.header.steps if settings.budget is None else stored.header.environment_steps or 0


def _resumed_settings(folder: RunFolder, stored: storage.Stored, given: dict[str, Any]) -> Settings:
    if given.get("budget") is not None and stored.header.environment_steps is None:
        raise ValueError(
            f"the run in {folder} did not count single moves, so it can have no budget: "
            f"it goes by steps, and has trained for {stored.header.steps:,} of {stored.settings.steps:,}"
        )
    settings = Settings.parse(_with_its_code(asdict(stored.settings), folder) | given)
    length = "steps" if stored.settings.budget is None or settings.budget is None else "budget"
    for name, value in asdict(stored.settings).items():
        if name not in (length, "eval_every", *settings.of_the_machine) and getattr(settings, name) != value:
            raise ValueError(f"the run in {folder} has {name} {value!r}, and resuming cannot change that")
    if settings.length < min(stored.settings.length, done := _done(stored, settings)):
        raise ValueError(
            f"the run in {folder} has already trained for {done:,} steps, so its {length} cannot become "
            f"{settings.length:,}"
        )
    counts = [point.environment_steps for point in stored.header.evaluations]
    if settings.budget is not None and None in (stored.header.environment_steps, *counts):
        raise ValueError(f"{folder.checkpoint} is damaged: it has a budget, but no environment_steps")
    return settings


def _restated(folder: RunFolder, settings: Settings, result: dict[str, Any]) -> dict[str, Any]:
    """Give a finished run other settings that leave it finished, and return its result."""
    for file in map(WeightsFile, (folder.best, folder.checkpoint)):
        file.write(file.path, file.header.model_copy(update={"settings": asdict(settings)}))
    latest, best = WeightsFile(folder.checkpoint).header, WeightsFile(folder.best).header
    return folder.write_record(latest, best.evaluations[-1], bool(result.get("budget_spent")))


def go_on(folder: RunFolder, given: dict[str, Any], options: Options) -> dict[str, Any]:
    if not folder.checkpoint.is_file():
        raise ValueError(f"{folder} holds no run to resume")
    with folder.locked():
        stored = storage.load(folder.checkpoint)
        settings = _resumed_settings(folder, stored, given)
        _remember_code(settings, folder)
        if (result := _finished_result(folder, settings, stored)) is not None:
            return result if settings == stored.settings else _restated(folder, settings, result)
        with _alone(settings):
            learner = _learner(settings, stored.header.steps, options)
            learner.restore(stored, with_optimizer=True)
            return Run(settings, folder, learner, stored.header, options).finish()


def resume(
    folder: str | Path,
    device: str = "auto",
    *,
    callbacks: Sequence[Any] = (),
    on_evaluation: Callable[[int, float], Any] | None = None,
    **given: Any,
) -> dict[str, Any]:
    """Go on from a run's checkpoint. Its length, `eval_every` and `threads` may be `given` anew."""
    return go_on(RunFolder(folder), given, Options(device, callbacks, on_evaluation))

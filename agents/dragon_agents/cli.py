"""The `dragon-train` command."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import create_model
from pydantic_settings import BaseSettings, CliSettingsSource

from dragon_agents import seeds, training
from dragon_agents.learners import Options
from dragon_agents.settings import SUITE, Settings, checked, declared, is_suite
from dragon_env.toolkit import RunFolder, load_training, open_game, rate_in_words, read_json

MAX_SETTINGS_BYTES, MAX_RECORD_BYTES = 1 << 16, 16 << 20


def _parser() -> tuple[argparse.ArgumentParser, CliSettingsSource[Any]]:
    parser = argparse.ArgumentParser(
        description="Train an agent to play solitaire, by default with masked PPO."
    )
    add = parser.add_argument
    add(
        "--settings",
        type=Path,
        metavar="FILE",
        help="a JSON file of settings, or a run's result.json; flags win",
    )
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: a new one in runs/)")
    add(
        "--resume",
        action="store_true",
        help="go on with the run in --out, or start it; without --out, go on with the latest",
    )
    add("--device", default="auto", help="auto (default), cpu, cuda, ...")
    add("--seeds", type=int, nargs="+", metavar="SEED", help="a run for each, side by side")
    add("--folders", type=Path, nargs="+", metavar="DIR", help="in place of --out: one for each of --seeds")
    add("--workers", type=int, metavar="N", help="processes for --seeds (default: one a core)")
    add("--ray", nargs="?", const="", metavar="ADDRESS", help="run --seeds on a Ray cluster")
    add("--game", nargs="+", help="one or more: a name, suite, a JSON file of rules, or module:name")
    usual = {name: field.default for name, field in declared().items() if name != "game"}
    usual |= {name: value for name, value in asdict(Settings()).items() if name in usual}
    fields: dict[str, Any] = {name: (declared()[name].type, value) for name, value in usual.items()}
    model = create_model("Settings", __base__=BaseSettings, **fields)
    style: dict[str, Any] = {"cli_kebab_case": True, "cli_implicit_flags": True, "cli_hide_none_type": True}
    return parser, CliSettingsSource(model, root_parser=parser, **style)


def _game_name(game: Any) -> Any:
    """The name under which a run stores a value of `--game`, or a list of those."""
    if isinstance(game, list):
        return list(map(_game_name, game))
    return SUITE if is_suite(game) else open_game(game).name if isinstance(game, str) else game


def _read_settings(path: Path) -> tuple[dict[str, Any], str | None]:
    """With the digest of the starting weights, if they are those of a run."""
    limit = MAX_RECORD_BYTES if path == RunFolder(path.parent).record else MAX_SETTINGS_BYTES
    values = {} if path.is_dir() else read_json(path, limit)
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold a JSON object of settings")
    if path.is_dir() or "evaluations" in values:
        run = load_training(path).identity
        return dict(run.training_settings or {}), run.starting_weights
    return values, None


def _given(args: argparse.Namespace, flags: dict[str, Any]) -> dict[str, Any]:
    given, starting_weights = _read_settings(args.settings) if args.settings else ({}, None)
    if args.seeds is None and any(one is not None for one in (args.workers, args.ray, args.folders)):
        raise ValueError("--workers, --ray and --folders have no effect without --seeds")
    if args.folders and (args.out or len(set(args.folders)) != len(args.seeds)):
        raise ValueError("--folders takes the place of --out, with a folder for each of --seeds")
    if args.seeds is not None and "seed" in flags:
        raise ValueError("give --seed or --seeds, not both")
    if flags.keys() & {"steps", "budget"}:  # either takes the place of the file's length
        given = {name: value for name, value in given.items() if name not in ("steps", "budget")}
    if args.game:
        given |= {"game": args.game if len(args.game) > 1 else args.game[0]}
    given |= {name: checked(name, value, strict=False) for name, value in flags.items()}
    if "game" in given and not given.get("rules"):
        given["game"] = _game_name(given["game"])
    if (
        starting_weights
        and "init" not in flags
        and not (args.out and RunFolder(args.out).checkpoint.exists())
    ):
        first = training.initial_weights(given["init"], given["game"], given["learner"])
        if first.header.identity.weights_digest != starting_weights:
            raise ValueError(
                f"{first.path} no longer holds the weights that the run started from, {starting_weights}: "
                "name the starting weights with --init"
            )
    return given


def _report(result: dict[str, Any], folder: RunFolder) -> None:
    best, steps = result["best"], f"{result['steps']:,} steps"
    if result["environment_steps"] not in (None, result["steps"]):
        steps += f" ({result['environment_steps']:,} of the environment)"
    print(f"Trained for {steps}. The best weights, from step {best['steps']:,},")
    print(f"win {rate_in_words(best['wins'], best['games'])} of the validation set.")
    print(f"Weights: {folder.best}\nLearning curve: {folder.curve}")
    print(f"Scalars: {folder.scalars}")
    print(f"Logs: tensorboard --logdir {shlex.quote(str(folder.tensorboard))}")


def _in_a_name(game: Any) -> str:
    return f"{len(game)}-games" if isinstance(game, list) else game


def _latest(given: dict[str, Any], seed: int | None) -> RunFolder:
    return RunFolder.latest(_in_a_name(given["game"]) if "game" in given else None, seed)


def _new_settings(given: dict[str, Any]) -> Settings:
    return Settings.parse((training.inherited_settings(given) if given.get("init") else {}) | given)


def _new_folders(settings: Settings, seeds: Sequence[int], options: Options) -> list[Path]:
    training.new_run(settings, RunFolder(""), options)  # so that a refusal leaves no folder
    return [RunFolder.new(_in_a_name(settings.game), seed).path for seed in seeds]


def _of_one_job(begun: list[RunFolder], given: dict[str, Any]) -> Settings:
    """The settings that the seeds of a job are to go on with."""
    first, *others = (training.stored_settings(folder) for folder in begun)
    settings = Settings.parse(first | given)
    free = ("seed", "steps", "budget", "eval_every", "init", *settings.of_the_machine)
    for folder, other in zip(begun[1:], others, strict=True):
        if differing := [name for name in first if name not in free and first[name] != other.get(name)]:
            raise ValueError(
                f"{begun[0]} and {folder} differ in {differing[0]}, so they are not seeds of one job: "
                "name its folders with --out or --folders"
            )
    return settings


def _run_seeds(args: argparse.Namespace, given: dict[str, Any], options: Options) -> None:
    where = seeds.seed_workers([checked("seed", seed) for seed in args.seeds], args.workers, args.ray)
    if not (args.out or args.folders):
        args.folders = (
            [_latest(given, seed).path for seed in args.seeds]
            if args.resume
            else _new_folders(_new_settings(given), args.seeds, options)
        )
    folders = [RunFolder(path) for path in args.folders or ()]
    folders = folders or [RunFolder.of_seed(args.out, seed) for seed in args.seeds]
    begun = [folder for folder in folders if args.resume and folder.checkpoint.exists()]
    settings = _of_one_job(begun, given) if begun else _new_settings(given)
    new = {seed: folder for seed, folder in zip(args.seeds, folders, strict=True) if folder not in begun}
    for folder in new.values():
        folder.check_unused()
    for seed, folder in new.items():
        training.prepare(replace(settings, seed=seed), folder, options)
    runs = [(given | {"seed": seed}, folder) for seed, folder in zip(args.seeds, folders, strict=True)]
    results = seeds.run_side_by_side(runs, options, where)
    for seed, folder, result in zip(args.seeds, folders, results, strict=True):
        print(f"Seed {seed}:")
        _report(result, folder)


def _run(args: argparse.Namespace, given: dict[str, Any], options: Options) -> None:
    if args.resume and not args.out:
        args.out = _latest(given, given.get("seed")).path
    if args.resume and (folder := RunFolder(args.out)).checkpoint.exists():
        _report(training.go_on(folder, given, options), folder)
        return
    settings = _new_settings(given)
    args.out = args.out or _new_folders(settings, [settings.seed], options)[0]
    _report(training.start(settings, folder := RunFolder(args.out), options), folder)


def _advice(argv: Sequence[str], typed: argparse.Namespace, args: argparse.Namespace) -> str:
    """The same command again, with the folders that it has come to."""
    again = [] if typed.resume else ["--resume"]
    again += ["--out", args.out] if args.out and not typed.out else []
    again += ["--folders", *args.folders] if args.folders and not typed.folders else []
    return f" Go on with: {shlex.join(map(str, [*again, *argv]))}" if args.out or args.folders else ""


def main(argv: Sequence[str] | None = None) -> int:
    parser, flags = _parser()
    argv = sys.argv[1:] if argv is None else argv
    typed, args = parser.parse_args(argv), parser.parse_args(argv)
    try:
        given = _given(args, flags(parsed_args=args)())
        (_run if args.seeds is None else _run_seeds)(args, given, Options(args.device))
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return 2
    except (KeyboardInterrupt, SystemExit) as stop:
        print(f"\nStopped.{_advice(argv, typed, args)}", file=sys.stderr)
        if isinstance(stop, SystemExit):
            raise
        return 130
    return 0

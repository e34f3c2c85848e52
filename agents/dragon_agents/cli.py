"""The `dragon-train` command."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import create_model
from pydantic_settings import BaseSettings, CliSettingsSource

from dragon_agents import seeds, training
from dragon_agents.settings import SUITE, Settings, checked, declared, is_suite
from dragon_env.toolkit import RunFolder, open_game, rate_in_words, read_json

MAX_SETTINGS_BYTES = 1 << 16


def _parser() -> tuple[argparse.ArgumentParser, CliSettingsSource[Any]]:
    parser = argparse.ArgumentParser(
        description="Train an agent to play solitaire, by default with masked PPO."
    )
    add = parser.add_argument
    add("--settings", type=Path, metavar="FILE", help="a JSON file of settings; flags win")
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: a new one in runs/)")
    add("--resume", action="store_true", help="go on with the run in --out, or the latest one")
    add("--device", default="auto", help="auto (default), cpu, cuda, ...")
    add("--seeds", type=int, nargs="+", metavar="SEED", help="a run for each, side by side")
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


def _read_settings(path: Path) -> dict[str, Any]:
    values = read_json(path, MAX_SETTINGS_BYTES)
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold a JSON object of settings")
    return values


def _given(args: argparse.Namespace, flags: dict[str, Any]) -> dict[str, Any]:
    given = _read_settings(args.settings) if args.settings else {}
    if args.seeds is None and (args.workers is not None or args.ray is not None):
        raise ValueError("--workers and --ray have no effect without --seeds")
    if args.seeds is not None and "seed" in flags:
        raise ValueError("give --seed or --seeds, not both")
    if "budget" in flags:  # it takes the place of the file's length
        given.pop("steps", None)
    if args.game:
        given |= {"game": args.game if len(args.game) > 1 else args.game[0]}
    given |= {name: checked(name, value, strict=False) for name, value in flags.items()}
    if "game" in given and not given.get("rules"):
        given["game"] = _game_name(given["game"])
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


def _run_seeds(args: argparse.Namespace, given: dict[str, Any]) -> None:
    where = seeds.seed_workers([checked("seed", seed) for seed in args.seeds], args.workers, args.ray)
    if args.out:
        folders = {seed: RunFolder.of_seed(args.out, seed) for seed in args.seeds}
        started = [folder for folder in folders.values() if folder.checkpoint.exists()]
        if args.resume and not started:
            raise ValueError(f"{args.out} holds no run of these seeds to resume")
        if args.resume:  # a seed that had not begun takes the settings of one that had
            given = training.stored_settings(started[0]) | given
        for folder in [] if args.resume else folders.values():
            folder.check_unused()
    elif args.resume:
        folders = {seed: _latest(given, seed) for seed in args.seeds}
    if not args.resume:
        settings = Settings.parse(given)
        training.new_learner(settings, args.device)
        if not args.out:
            folders = {seed: RunFolder.new(_in_a_name(settings.game), seed) for seed in args.seeds}
    results = seeds.run_side_by_side(seeds.SeedJob(given, args.device), folders, where)
    for (seed, folder), result in zip(folders.items(), results, strict=True):
        print(f"Seed {seed}:")
        _report(result, folder)


def _run(args: argparse.Namespace, given: dict[str, Any]) -> None:
    if not args.resume and given.get("init") is not None:
        given = training.inherited_settings(given) | given
    if args.seeds is not None:
        _run_seeds(args, given)
    elif args.resume:
        args.out = args.out or _latest(given, given.get("seed")).path
        _report(training.resume(args.out, args.device, **given), RunFolder(args.out))
    else:
        settings = Settings.parse(given)
        learner = training.new_learner(settings, args.device)
        args.out = args.out or RunFolder.new(_in_a_name(settings.game), settings.seed).path
        _report(training.start(settings, RunFolder(args.out), learner), RunFolder(args.out))


def main(argv: Sequence[str] | None = None) -> int:
    parser, flags = _parser()
    args = parser.parse_args(argv)
    try:
        _run(args, _given(args, flags(parsed_args=args)()))
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        again = [
            *(["--out", args.out] if args.out else []),
            *(["--seeds", *args.seeds] if args.seeds else []),
        ]
        advice = f" Go on with: --resume {shlex.join(map(str, again))}" if again else ""
        print(f"\nStopped.{advice}", file=sys.stderr)
        return 130
    return 0

"""Train the learners' rows of the leaderboard, the studies, and weights for the games that have none.

Each seed's checkpoint is chosen on validation deals and plays the test deals once. The same command resumes.
For example: python benchmarks/learners.py "dragon/ppo-1m" "*/q-*"
"""

import argparse
import importlib
import itertools
import json
import shutil
import statistics
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

import dragon_agents
import dragon_env
from dragon_agents import weights
from dragon_agents.memory import keep_freed_memory
from dragon_env.engine.rules import SHIPPED
from dragon_env.evaluation.published import FOLDER
from dragon_env.reporting.protocol import BUDGETS
from dragon_env.reporting.publishing import store_baseline
from dragon_env.toolkit import RunFolder, WeightsHeader, write_atomically

ROOT = Path(__file__).parent.parent
STUDIES = ROOT / "benchmarks" / "results" / "studies"
TUNING = ROOT / "benchmarks" / "results" / "mlp-tuning"
SEEDS = range(3)
MAIN_GAMES = ("dragon", "klondike3")
sys.path.append(str(ROOT / "agents" / "examples"))


class Row(NamedTuple):
    game: str
    name: str
    settings: dict[str, Any]
    """The trainer's, or the keywords of an example's `train`."""
    example: str | None = None
    """It has a `train` of its own, or `SETTINGS` for the trainer."""
    study: bool = False
    deals: int = len(dragon_env.TEST_DEALS)

    @property
    def label(self) -> str:
        return f"{self.game}/{self.name}"

    @property
    def file(self) -> Path:
        return (STUDIES if self.study else FOLDER) / self.game / f"{self.name}.json"


def progress_settings(game: str, budget: int) -> dict[str, Any]:
    """The settings of the published rows that learn from the reward `progress`."""
    draws = dragon_env.GAMES[game].draw
    settings: dict[str, Any] = {"budget": budget, "eval_every": budget // (10 if game == "dragon" else 4)}
    settings |= {"reward": "progress"}
    if budget > BUDGETS["1m"]:
        longer = {"envs": 512, "entropy_weight": 0.005, "eval_every": budget // 5, "eval_deals": 5000}
        return settings | longer
    # A choice in Klondike takes many steps, so a budget holds few, and each is used more.
    return settings | ({"envs": 128, "batch_size": 256, "epochs": 3} if draws else {})


def ppo_settings(game: str, budget: int) -> dict[str, Any]:
    if budget > BUDGETS["1m"] or dragon_env.GAMES[game].draw:
        return progress_settings(game, budget)
    return {"budget": budget, "eval_every": budget // 4}


def mlp_settings(game: str, budget: int) -> dict[str, Any]:
    """Those of the best trial of tune_mlp.py. A long run makes one pass, as the default learner's does."""
    trials = json.loads((TUNING / f"{game}.json").read_bytes())
    tuned = max(trials, key=lambda trial: trial["wins"])["changes"]
    one_pass = {"epochs": 1} if budget > BUDGETS["1m"] else {}
    return progress_settings(game, budget) | {"policy": "mlp"} | tuned | one_pass


def fast_settings(budget: int) -> dict[str, Any]:
    evaluations, deals = {1_000_000: (4, 2000), 10_000_000: (5, 5000), 100_000_000: (10, 5000)}[budget]
    return {"learner": "fast-ppo", "budget": budget, "eval_every": budget // evaluations, "eval_deals": deals}


def expert_settings(budget: int) -> dict[str, Any]:
    """Searches take most of a budget, so it holds few games, and the network learns after every few."""
    envs, batch_size = (8, 64) if budget == BUDGETS["1m"] else (32, 128)
    few = {"envs": envs, "batch_size": batch_size, "nodes": 24, "eval_every": budget // 2, "eval_deals": 300}
    return {"learner": "judge", "budget": budget, "outcomes": 1} | few


def all_rows() -> list[Row]:
    rows = []
    for game, (size, budget) in itertools.product(MAIN_GAMES, BUDGETS.items()):
        rows.append(Row(game, f"fast-ppo-{size}", fast_settings(budget)))
        if budget < BUDGETS["100m"]:
            deals = 2000 if game == "klondike3" else 10_000  # there, a search with a poor value is slow
            rows.append(Row(game, f"expert-iteration-{size}", expert_settings(budget), deals=deals))
    for size in ("1m", "10m"):
        budget = BUDGETS[size]
        for game in SHIPPED if size == "1m" else MAIN_GAMES:
            rows.append(Row(game, f"ppo-{size}", ppo_settings(game, budget)))
        for game in MAIN_GAMES:
            rows.append(
                Row(game, f"ppo-plain-{size}", ppo_settings(game, budget) | {"derived": False, "rounds": 2})
            )
            rows.append(Row(game, f"mlp-{size}", mlp_settings(game, budget)))
    budget = BUDGETS["1m"]
    rows += [Row(game, "q-1m", {"game": game, "budget": budget}, "q_learning") for game in MAIN_GAMES]
    seldom = {"budget": budget, "eval_every": budget // 2, "eval_deals": 1000}  # as this network is slow
    rows += [Row(game, "attention-1m", seldom, "attention") for game in MAIN_GAMES]
    for count in (100, 1000):
        settings = ppo_settings("klondike3", budget) | {"starts": count}
        rows.append(Row("klondike3", f"study-{count}-deals", settings, study=True))
    for kind in ("plain", "recurrent"):
        for memory in ("memory", "no-memory"):
            keywords = {"budget": budget, "memory": memory == "memory", "recurrent": kind == "recurrent"}
            rows.append(Row("klondike3", f"study-{kind}-{memory}", keywords, "recurrent_ppo", study=True))
    for game in SHIPPED:
        if game not in weights.names():
            settings = {"shortcuts": True, "steps": 2_000_000, "eval_every": 500_000, "eval_deals": 5000}
            rows.append(Row(game, "weights", settings))
        if game not in weights.names("fast-ppo"):
            rows.append(Row(game, "fast-weights", fast_settings(BUDGETS["10m"])))
    return rows


def trainer_settings(row: Row, seed: int) -> dragon_agents.Settings | None:
    """None for an example that trains by itself."""
    own = {} if row.example is None else getattr(importlib.import_module(row.example), "SETTINGS", None)
    return None if own is None else dragon_agents.Settings(row.game, seed=seed, **own | row.settings)


def _train(row: Row, seed: int, folder: RunFolder) -> Any:
    """Train one seed, or finish it, and return its chosen agent."""
    if (settings := trainer_settings(row, seed)) is None:
        return _train_example(row, seed, folder)
    if folder.checkpoint.exists():
        dragon_agents.resume(folder.path, **vars(settings))
    else:
        dragon_agents.train(settings, folder.path)
    return dragon_agents.load(folder.path)


def _train_example(row: Row, seed: int, folder: RunFolder) -> Any:
    from dragon_agents import torch_storage  # not above, as other rows need no torch

    keep_freed_memory()  # as the trainer does
    example = importlib.import_module(str(row.example))
    agent, curve = example.train(seed=seed, **row.settings)
    settings = {"game": row.game, "seed": seed, "example": row.example} | row.settings
    points = [point | {"environment_steps": point["steps"]} for point in curve]  # they count single moves
    counts = dict.fromkeys(("steps", "environment_steps"), curve[-1]["steps"])
    header = WeightsHeader.model_validate({"settings": settings, **counts, "evaluations": points})
    with folder.locked():
        torch_storage.save(folder.best, header, agent.network)
        folder.write_record(header, max(reversed(header.evaluations), key=lambda point: point.wins))
    return agent


def run_row(row: Row, work: Path, out: Path | None = None) -> None:
    folders = [RunFolder.of_seed(work / row.game / row.name, seed) for seed in SEEDS]
    for seed, folder in zip(SEEDS, folders, strict=True):
        if not folder.test.exists():
            agent = _train(row, seed, folder)
            agent.batch_size = 5000  # the last games of each batch cost a call of the network for each move
            dragon_env.evaluate(agent, row.game, row.deals, workers=1, progress=False).save(folder.test)
    results = [dragon_env.load_result(folder.test) for folder in folders]
    store_baseline(row.name, results, [folder.path for folder in folders], out or row.file)
    rates = [result.win_rate for result in results]
    each = ", ".join(f"{rate:.1%}" for rate in rates)
    print(f"{row.label}: {statistics.mean(rates):.1%} of {row.deals:,} test deals ({each})", flush=True)


def _note_wins(game: str, agent: Any) -> None:
    result = dragon_env.evaluate(agent, game, dragon_env.VALIDATION_DEALS[:60], workers=1)
    wins_file = ROOT / "tests" / "data" / "shipped_wins.json"
    wins = json.loads(wins_file.read_bytes()) | {game: [one.deal for one in result.records if one.won]}
    lines = ",\n".join(f' "{name}": {json.dumps(deals)}' for name, deals in wins.items())
    write_atomically(wins_file, f"{{\n{lines}\n}}\n")


def ship_weights(row: Row, work: Path) -> None:
    """Put a run's best weights into the package, with their settings, and note `ppo`'s wins for the tests."""
    folder, learner = RunFolder(work / row.game / row.name), row.settings.get("learner", "ppo")
    agent, path = _train(row, 0, folder), weights.FOLDERS[learner] / f"{row.game}.safetensors"
    if learner == "ppo":
        _note_wins(row.game, agent)
    write_atomically(
        path.with_suffix(".json"), json.dumps({"game": row.game} | row.settings, indent=2) + "\n"
    )
    shutil.copyfile(folder.best, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", default=["*"], help="patterns of GAME/NAME (default: all)")
    parser.add_argument(
        "--work", type=Path, default=ROOT / "runs" / "learners", help="where the runs are kept"
    )
    parser.add_argument("--list", action="store_true", help="only list the rows")
    args, rows = parser.parse_args(), all_rows()
    for pattern in args.rows:
        if not any(fnmatch(row.label, pattern) for row in rows):
            parser.error(f"no row matches {pattern!r}: see --list")
    for row in rows:
        if not any(fnmatch(row.label, pattern) for pattern in args.rows):
            continue
        if args.list or row.file.exists():
            print(f"{row.label}: {'stored' if row.file.exists() else 'to do'}")
        elif row.name.endswith("weights"):
            ship_weights(row, args.work)
        else:
            run_row(row, args.work)


if __name__ == "__main__":
    main()

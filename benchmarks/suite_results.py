"""Makes what is published for the suite, and the tables and the figure of docs/suite.md. It resumes.

For example: python benchmarks/suite_results.py ceilings floors heuristic fast-ppo-1m page
"""

import argparse
import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import dragon_agents
import dragon_env
from dragon_agents.fast_ppo import policy_player
from dragon_env import TEST_DEALS, baseline, suite, verdicts
from dragon_env.engine.suite import SPLITS
from dragon_env.evaluation.verdicts import FOLDER, write_verdicts
from dragon_env.files import write_atomically
from dragon_env.formats.results import Result
from dragon_env.jobs.workers import Workers
from dragon_env.judge import JudgePlayer, weights_file
from dragon_env.reporting.floors import AGENTS
from dragon_env.reporting.protocol import BUDGETS
from dragon_env.reporting.publishing import store_baseline
from dragon_env.reporting.report import published_report
from dragon_env.reporting.suite_score import DEALS, SuiteScore, interval_in_these_games, scale, scaled_wins
from dragon_env.statistics import mean_rate_interval, wilson_interval

ROOT = Path(__file__).parent.parent
WORK, PAGE = ROOT / "runs" / "suite", ROOT / "docs" / "suite.md"
GAMES = [rules.name for split in SPLITS for rules in suite(split)]
NODES = dict.fromkeys(GAMES, 200_000) | {"suite.yukon": 1_000_000}
GENERALIST, SPECIALIST, SEEDS = "generalist-1m", "specialist-1m", (0, 1, 2)
NAMED = "heuristic", "planner", "judge", "best"
TRAINED = {GENERALIST: ("ppo", BUDGETS["1m"])}
TRAINED |= {f"fast-ppo-{name}": ("fast-ppo", budget) for name, budget in BUDGETS.items()}
STUDIED, UNSEEN_DEALS = "fast-ppo-10m", 2000
FEWER_DEALS = {("planner", "train"): 100, ("best", "test"): 250, ("best", "train"): 50}
SPECIAL_GAMES = ("suite.yukon", "suite.suit-any-runs-draw4-narrow-9", "suite.colour-any-runs-draw3-flat-11")
"""The first three test games."""


def ceilings() -> None:
    for game in GAMES:
        if not (path := FOLDER / f"{game}.json").exists():
            write_verdicts(game, path, Workers(1), TEST_DEALS[:DEALS], NODES[game])


def _played(agent: Any, game: str, out: Path, keywords: Any = None, deals: int = DEALS) -> Result:
    if out.exists():
        return dragon_env.load_result(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    return dragon_env.evaluate(agent, game, deals, keywords=keywords, workers=1, out=out)


def floors() -> None:
    """Game by game, as no score can be given before they are stored."""
    for agent, game in itertools.product(AGENTS, GAMES):
        name = f"{agent}-shortcuts"
        store_baseline(name, [_played(agent, game, WORK / name / f"{game}.json", {"shortcuts": True})])


def _store(name: str, agents: dict[Any, Path], splits: Iterable[str]) -> None:
    """`agents` has one for each seed, with the folder for its results."""
    for split in splits:
        deals = FEWER_DEALS.get((name, split), DEALS)
        seeds = [
            dragon_env.evaluate_suite(agent, split, deals, workers=1, out=out)
            for agent, out in agents.items()
        ]
        score = dragon_env.suite_score(seeds, split)
        for results in zip(*score.results, strict=True):
            store_baseline(name, results)
        print(score, flush=True)


def _settings(game: Any, learner: str = "ppo", budget: int = 1_000_000, seed: int = 0) -> Any:
    how: dict[str, Any] = {"eval_deals": 960} if learner == "ppo" else {"eval_deals": 3200, "threads": 1}
    how |= {"budget": budget, "eval_every": budget // 2, "seed": seed}
    return dragon_agents.Settings(game=game, learner=learner, **how)


def _runs(game: str, folder: Path, *terms: Any) -> list[Path]:
    return dragon_agents.train_seeds(_settings(game, *terms), SEEDS, folder, workers=1)


def row(name: str, splits: Iterable[str]) -> None:
    """Train the row's seeds, if it has such, and let them play."""
    if name in TRAINED:
        _store(name, {run: run for run in _runs("suite", WORK / name, *TRAINED[name])}, splits)
    else:
        _store(name, {name: WORK / name}, splits)


def _on_some_games(count: int, seed: int) -> SuiteScore:
    games, run = suite("train")[seed * count :][:count], WORK / f"{count}-games" / f"seed{seed}"
    if (run / "checkpoint.safetensors").exists():
        dragon_agents.resume(run)
    else:
        dragon_agents.train(_settings([one.name for one in games], *TRAINED[STUDIED], seed=seed), run)
    return dragon_env.evaluate_suite(run, workers=1, out=run)


def fewer_games() -> None:
    """Prints how the test score grows with the number of training games. Each seed has other ones."""
    found = {count: [_on_some_games(count, seed).results[0] for seed in SEEDS] for count in (2, 8)}
    rows = []
    for count, seeds in (found | {len(suite("train")): dragon_env.suite_score(STUDIED).results}).items():
        scores = scaled_wins(seeds).mean(axis=1)
        low, high = interval_in_these_games(scores)
        each = ", ".join(f"{score:.3f}" for score in scores.mean(axis=1))
        rows.append([str(count), f"{scores.mean():.3f}", f"{low:.3f} to {high:.3f}", each])
    print(_table(["training games", "test score", "95% interval in these games", "each seed"], rows))


def main_games() -> None:
    """Prints what the general weights win in two games that they have never seen, beside the games' own."""
    rows, some_game = [], GAMES[0]
    for game in ("dragon", "klondike3"):
        players = {
            "fast-ppo": policy_player(game, dragon_env.load_agent("fast-ppo", some_game).weights),
            "judge": JudgePlayer(game, weights_file(some_game)),
        }
        for name, player in players.items():
            result = _played(player, game, WORK / "main-games" / f"{name}-{game}.json", deals=UNSEEN_DEALS)
            (own,) = baseline(game, name)
            found, wins = dragon_env.compare(result, own), sum(own.won[:UNSEEN_DEALS])
            rates = [_rate(won, UNSEEN_DEALS) for won in (result.wins, wins)]
            rows.append([f"`{name}` in `{game}`", *rates, _percent(found.difference, *found.ci95)])
    print(_table(["agent", "general weights", "the game's own", "difference"], rows))


def specialists() -> None:
    for game in SPECIAL_GAMES:
        runs = _runs(game, WORK / SPECIALIST / game)
        store_baseline(SPECIALIST, [_played(run, game, run / "test.json") for run in runs], runs)


def _wins(game: str, name: str) -> str:
    won = np.array([run.won for run in baseline(game, name)], float)
    return _percent(won.mean(), *mean_rate_interval(won))


def _percent(rate: float, low: float, high: float) -> str:
    return f"{100 * rate:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def _rate(wins: int, deals: int) -> str:
    return _percent(wins / deals, *wilson_interval(wins, deals))


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *rows)]
    return "\n".join([lines[0], "|---" + "|--:" * (len(head) - 1) + "|", *lines[1:], ""])


def _floor_and_ceiling(game: str) -> list[str]:
    return [_rate(round(rate * DEALS), DEALS) for rate in scale(game)]


def _games(split: str) -> str:
    rows = []
    for game in (rules.name for rules in suite(split)):
        floor, ceiling = _floor_and_ceiling(game)
        wins = _wins(game, "heuristic"), _wins(game, GENERALIST)
        rows.append([f"`{game}`", floor, *wins, ceiling, str(verdicts(game).count(None))])
    return _table(["game", "floor", "`heuristic`", f"`{GENERALIST}`", "ceiling", "undecided"], rows)


def _beside_specialists() -> str:
    rows = []
    for game in SPECIAL_GAMES:
        found = dragon_env.compare(baseline(game, GENERALIST), baseline(game, SPECIALIST))
        wins = (_wins(game, name) for name in ("heuristic", GENERALIST, SPECIALIST))
        rows.append([f"`{game}`", *wins, _percent(found.difference, *found.ci95)])
    return _table(["game", "`heuristic`", f"`{GENERALIST}`", f"`{SPECIALIST}`", "difference"], rows)


def fresh_page() -> str:
    tables = {"scores": published_report().markdown(), "specialists": _beside_specialists()}
    text = PAGE.read_text(encoding="utf-8")
    for name, table in (tables | {split: _games(split) for split in SPLITS}).items():
        mark = f"<!-- {name}: written by benchmarks/suite_results.py -->\n"
        before, after = text.split(mark)
        text = before + mark + table + re.sub(r"^(\|.*\n|\n†.*\n(†.*\n)*)*", "", after)
    return text


def page() -> None:
    write_atomically(PAGE, fresh_page())
    published_report().scores().savefig(ROOT / "docs" / "images" / "suite.png", dpi=110)


def main() -> None:
    steps = {step.__name__: step for step in (ceilings, floors, specialists, fewer_games, main_games, page)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("steps", nargs="+", choices=[*steps, *NAMED, *TRAINED])
    parser.add_argument("--splits", nargs="+", choices=SPLITS, default=["test", "train"], help="of a row")
    args = parser.parse_args()
    for name in args.steps:
        steps[name]() if name in steps else row(name, args.splits)


if __name__ == "__main__":
    main()

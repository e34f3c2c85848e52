"""Makes what is published for the suite, and the tables and the figure of docs/suite.md. It resumes.

For example: python benchmarks/suite_results.py ceilings floors heuristic generalist specialists page
"""

import argparse
import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np

import dragon_agents
import dragon_env
from dragon_env import TEST_DEALS, baseline, suite, verdicts
from dragon_env.engine.suite import SPLITS
from dragon_env.evaluation import labels
from dragon_env.files import write_atomically
from dragon_env.formats.results import Result
from dragon_env.jobs.workers import Workers
from dragon_env.reporting.floors import AGENTS
from dragon_env.reporting.publishing import store_baseline
from dragon_env.reporting.report import published_report
from dragon_env.reporting.suite_score import DEALS, scale
from dragon_env.statistics import mean_rate_interval, wilson_interval

ROOT = Path(__file__).parent.parent
WORK, PAGE = ROOT / "runs" / "suite", ROOT / "docs" / "suite.md"
GAMES = [rules.name for split in SPLITS for rules in suite(split)]
NODES = dict.fromkeys(GAMES, 200_000) | {"suite.yukon": 1_000_000}
GENERALIST, SPECIALIST, SEEDS = "generalist-1m", "specialist-1m", (0, 1, 2)
SPECIAL_GAMES = ("suite.yukon", "suite.suit-any-runs-draw4-narrow-9", "suite.colour-any-runs-draw3-flat-11")
"""The first three test games."""


def ceilings() -> None:
    for game in GAMES:
        if not (path := labels.FOLDER / f"{game}.json").exists():
            labels.label(game, path, Workers(1), TEST_DEALS[:DEALS], NODES[game])


def _played(agent: str | Path, game: str, out: Path, keywords: dict[str, bool] | None = None) -> Result:
    if out.exists():
        return dragon_env.load_result(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    return dragon_env.evaluate(agent, game, DEALS, keywords=keywords, workers=1, out=out)


def floors() -> None:
    """Game by game, as no score can be given before they are stored."""
    for agent, game in itertools.product(AGENTS, GAMES):
        name = f"{agent}-shortcuts"
        store_baseline(name, [_played(agent, game, WORK / name / f"{game}.json", {"shortcuts": True})])


def _store(name: str, agents: dict[Any, Path]) -> None:
    """`agents` has one for each seed, with the folder for its results."""
    for split in SPLITS:
        seeds = [dragon_env.evaluate_suite(agent, split, workers=1, out=out) for agent, out in agents.items()]
        for results in zip(*dragon_env.suite_score(seeds, split).results, strict=True):
            store_baseline(name, results)


def heuristic() -> None:
    _store("heuristic", {"heuristic": WORK / "heuristic"})


def _runs(game: str, folder: Path) -> list[Path]:
    settings = dragon_agents.Settings(game=game, budget=1_000_000, eval_every=500_000, eval_deals=960)
    return dragon_agents.train_seeds(settings, SEEDS, folder, workers=1)


def generalist() -> None:
    _store(GENERALIST, {run: run for run in _runs("suite", WORK / GENERALIST)})


def specialists() -> None:
    for game in SPECIAL_GAMES:
        runs = _runs(game, WORK / SPECIALIST / game)
        store_baseline(SPECIALIST, [_played(run, game, run / "test.json") for run in runs], runs)


def _wins(game: str, name: str) -> str:
    won = np.array([run.won for run in baseline(game, name)], float)
    return _percent(won.mean(), *mean_rate_interval(won))


def _percent(rate: float, low: float, high: float) -> str:
    return f"{100 * rate:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *rows)]
    return "\n".join([lines[0], "|---" + "|--:" * (len(head) - 1) + "|", *lines[1:], ""])


def _floor_and_ceiling(game: str) -> list[str]:
    return [_percent(rate, *wilson_interval(round(rate * DEALS), DEALS)) for rate in scale(game)]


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
        text = before + mark + table + re.sub(r"^(\|.*\n)*", "", after)
    return text


def page() -> None:
    write_atomically(PAGE, fresh_page())
    published_report().scores().savefig(ROOT / "docs" / "images" / "suite.png", dpi=110)


def main() -> None:
    steps = {step.__name__: step for step in (ceilings, floors, heuristic, generalist, specialists, page)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("steps", nargs="+", choices=steps)
    for name in parser.parse_args().steps:
        steps[name]()


if __name__ == "__main__":
    main()

"""Rewrite the tables of results from the shipped verdicts and baselines."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dragon_env import baseline, compare, verdicts
from dragon_env.engine.rules import SHIPPED
from dragon_env.evaluation.published import baseline_names
from dragon_env.files import write_atomically
from dragon_env.formats.baselines import load_scored
from dragon_env.formats.results import Summary
from dragon_env.reporting.floors import FURTHER, PUBLISHED, floor_of
from dragon_env.reporting.methods import gather
from dragon_env.reporting.protocol import departures, terms_of
from dragon_env.reporting.report import row_of
from dragon_env.runs.labels import in_words
from dragon_env.statistics import wilson_interval

HERE = Path(__file__).parent
PAGES = HERE.parent / "docs" / "benchmark.md", HERE.parent / "README.md"
SEEDS_HEAD = "mean wins | 95% interval | standard deviation | each seed | deals"
REMARKS_HEAD = "labels | outside the protocol"
SEEDS_RULE = "--:|--:|--:|---|--:"


def summaries() -> list[Summary]:
    """Every baseline of one run but the further floors, and the runs of which only a summary was kept."""
    found = [Summary.model_validate_json(path.read_bytes()) for path in (HERE / "results").glob("*.json")]
    for game in SHIPPED:
        names = set(baseline_names(game)) - FURTHER
        found += [runs[0] for name in names if len(runs := baseline(game, name)) == 1]
    return sorted(found, key=lambda one: (list(SHIPPED).index(one.game), one.track, one.win_rate, one.agent))


def _rate(wins: int, games: int) -> str:
    low, high = wilson_interval(wins, games)
    return f"{wins / games:.1%} | {low:.1%} to {high:.1%}"


def _with_interval(wins: int, games: int) -> str:
    return _rate(wins, games).replace(" | ", " (") + ")"


def ceilings() -> list[str]:
    rows = ["| game | winnable | 95% interval | won | lost | undecided |", "|---|--:|--:|--:|--:|--:|"]
    for game in SHIPPED:
        won, lost, undecided = map(verdicts(game).count, (True, False, None))
        rows.append(
            f"| `{game}` | {_rate(won, won + lost + undecided)} | {won:,} | {lost:,} | {undecided:,} |"
        )
    return rows


def _adjusted(one: Summary) -> str:
    if (luck := one.luck_adjusted) is None:
        return ""
    return f"{luck.win_rate:.1%} ({luck.ci95[0]:.1%} to {luck.ci95[1]:.1%})"


def _outside(runs: Sequence[Summary]) -> str:
    return "; ".join(departures(runs))


def _remarks(runs: Sequence[Summary]) -> str:
    return f"{in_words(terms_of(runs).labels)} | {_outside(runs)}"


def floors() -> list[str]:
    names = list(PUBLISHED)
    rows = ["| game | `" + "` | `".join(names) + "` |", "|---|" + "--:|" * len(names)]
    for game in SHIPPED:
        cells = [_with_interval(run.wins, run.games) for name in names for run in baseline(game, name)]
        rows.append(f"| `{game}` | {' | '.join(cells)} |")
    return rows


def results() -> list[str]:
    head = "| game | agent | track | wins | 95% interval | deals | luck taken out | of winnable | ms a game |"
    return [f"{head} {REMARKS_HEAD} |", "|---|---|---|--:|--:|--:|--:|--:|--:|---|---|"] + [
        f"| `{one.game}` | `{one.agent}` | {one.track} | {_rate(one.wins, one.games)} | {one.games:,} "
        f"| {_adjusted(one)} | {one.winnable_won:.1%} | {one.seconds_per_game * 1000:,.1f} "
        f"| {_remarks([one])} |"
        for one in summaries()
    ]


def _seeds(runs: list[Any]) -> str:
    row = row_of(gather({"": runs})[0])
    assert row.deviation is not None
    each = ", ".join(f"{rate:.1%}" for rate in row.seeds)
    mean = f"{row.win_rate:.1%} | {row.low:.1%} to {row.high:.1%}"
    return f"{mean} | {100 * row.deviation:.1f} | {each} | {row.deals:,}"


def learners() -> list[str]:
    rows = [
        f"| game | learner | {SEEDS_HEAD} | floor | {REMARKS_HEAD} |",
        f"|---|---|{SEEDS_RULE}|--:|---|---|",
    ]
    for game in SHIPPED:
        found = [runs for name in baseline_names(game) if len(runs := baseline(game, name)) > 1]
        for runs in sorted(found, key=lambda runs: runs[0].budget or 0):
            floor = floor_of(runs[0])
            assert floor is not None
            rows.append(
                f"| `{game}` | `{runs[0].agent}` | {_seeds(runs)} | {floor.win_rate:.1%} | {_remarks(runs)} |"
            )
    return rows


def _study(name: str) -> list[Any]:
    return list(load_scored(HERE / "results" / "studies" / "klondike3" / f"study-{name}.json"))


def _change(runs: list[Any], usual: list[Any]) -> str:
    found = compare(runs, usual)
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * share for share in (found.difference, *found.ci95)))


def starts() -> list[str]:
    usual = baseline("klondike3", "ppo-1m")
    rows = [f"| training deals | {SEEDS_HEAD} | against all, in points |", f"|--:|{SEEDS_RULE}|--:|"]
    for count in (100, 1000):
        runs = _study(f"{count}-deals")
        rows.append(f"| {count:,} | {_seeds(runs)} | {_change(runs, usual)} |")
    return [*rows, f"| all | {_seeds(usual)} | |"]


def memory() -> list[str]:
    rows = [
        f"| policy | `memory` | {SEEDS_HEAD} | against with, in points | outside the protocol |",
        f"|---|---|{SEEDS_RULE}|--:|---|",
    ]
    for policy in ("plain", "recurrent"):
        usual, runs = _study(f"{policy}-memory"), _study(f"{policy}-no-memory")
        rows.append(f"| {policy} | with | {_seeds(usual)} | | {_outside(usual)} |")
        rows.append(f"| {policy} | without | {_seeds(runs)} | {_change(runs, usual)} | {_outside(runs)} |")
    return rows


def headlines() -> list[str]:
    def cell(wins: int, games: int) -> str:
        return f"{_with_interval(wins, games)} of {games:,}"

    games, found = ("dragon", "klondike3", "klondike1"), {(one.agent, one.game): one for one in summaries()}
    rows = {
        f"`{agent}`": [
            cell(one.wins, one.games) if (one := found.get((agent, game))) else "not run" for game in games
        ]
        for agent in ("heuristic", "ppo", "fast-ppo", "judge", "best")
    }
    rows["all cards known"] = [cell(verdicts(game).count(True), len(verdicts(game))) for game in games]
    head = ["| player | `" + "` | `".join(games) + "` |", "|---|---|---|---|"]
    return head + [f"| {' | '.join([name, *cells])} |" for name, cells in rows.items()]


def fresh_page(path: Path) -> str:
    page = path.read_text(encoding="utf-8")
    for table in (ceilings, floors, results, learners, starts, memory, headlines):
        mark = f"<!-- {table.__name__}: written by benchmarks/tables.py -->\n"
        if mark in page:
            page = re.sub(rf"{re.escape(mark)}(\|.*\n)*", mark + "\n".join(table()) + "\n", page)
    return page


if __name__ == "__main__":
    for path in PAGES:
        write_atomically(path, fresh_page(path))

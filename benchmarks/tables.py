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
from dragon_env.reporting.protocol import BUDGETS, departures, terms_of
from dragon_env.reporting.report import published_report, row_of
from dragon_env.runs.labels import LABELS
from dragon_env.statistics import wilson_interval

HERE = Path(__file__).parent
ROOT = HERE.parent
PAGES = (
    *(next((ROOT / "docs").rglob(name)) for name in ("leaderboard.md", "results.md")),
    ROOT / "README.md",
)
SEEDS_HEAD = "mean wins | 95% interval | standard deviation | each seed | deals"
SEEDS_RULE = "--:|--:|--:|---|--:"
LETTERS = dict(zip(LABELS, "abcdefghij", strict=False))
CLASSES = ["open", *(name.upper() for name in reversed(BUDGETS)), "no training"]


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


def _name(name: str, labels: Sequence[str], outside: Sequence[str]) -> str:
    marks = ",".join([LETTERS[label] for label in LABELS if label in labels] + ["†"] * bool(outside))
    return f"`{name}`" + f" <sup>{marks}</sup>" * bool(marks)


def _name_of(runs: Sequence[Summary]) -> str:
    return _name(runs[0].agent, terms_of(runs).labels, departures(runs))


def _class(is_open: bool, moves: int | None) -> str:
    if is_open or moves is None:
        return "open" if is_open else "no training"
    return next((name.upper() for name, budget in BUDGETS.items() if moves <= budget), "open")


def _ranked(head: str, rows: list[tuple[str, float, list[str]]]) -> list[str]:
    """From each row's class, figure and cells."""
    lines = [f"| class | method | {head} |", "|---|---|" + "--:|" * (head.count("|") + 1)]
    rows = sorted(rows, key=lambda row: (CLASSES.index(row[0]), -row[1]))
    for at, (name, _, cells) in enumerate(rows):
        lines.append(f"| {' | '.join([name * (at == 0 or rows[at - 1][0] != name), *cells])} |")
    return lines


def _leaders(game: str) -> list[str]:
    rows = []
    for one in (one for one in summaries() if (one.game, one.track) == (game, "fair")):
        cells = [_name_of([one]), _with_interval(one.wins, one.games), _adjusted(one), f"{one.games:,}"]
        rows.append((_class(bool(one.open_class), one.budget), one.win_rate, cells))
    for runs in _learners(game):
        row = row_of(gather({"": runs})[0])
        cells = [
            _name_of(runs),
            f"{row.win_rate:.1%} ({row.low:.1%} to {row.high:.1%})",
            "",
            f"{row.deals:,}",
        ]
        is_taught = "teacher" in terms_of(runs).labels  # its budget may leave out the teacher's training
        rows.append((_class(is_taught, runs[0].budget), row.win_rate, cells))
    return _ranked("wins (95% interval) | with the luck out | deals", rows)


def dragon() -> list[str]:
    return _leaders("dragon")


def klondike3() -> list[str]:
    return _leaders("klondike3")


def suite() -> list[str]:
    rows = []
    for row in (row for row in published_report().rows if row.split == "test" and row.method not in FURTHER):
        score = f"{row.score:.3f} ({row.low_these_games:.3f} to {row.high_these_games:.3f})"
        cells = [_name(row.method, row.labels, row.outside_protocol), score, f"{row.deals:,}"]
        rows.append((_class(row.open_class, row.budget), row.score, cells))
    return _ranked("score (95% interval) | deals a game", rows)


def notes() -> list[str]:
    marks = {letter: LABELS[label] for label, letter in LETTERS.items()}
    marks["†"] = "fewer deals than the protocol asks for, or a budget that it does not count"
    return [
        "| mark | the method had |",
        "|---|---|",
        *(f"| {mark} | {text} |" for mark, text in marks.items()),
    ]


def floors() -> list[str]:
    names = list(PUBLISHED)
    rows = ["| game | `" + "` | `".join(names) + "` |", "|---|" + "--:|" * len(names)]
    for game in SHIPPED:
        cells = [_with_interval(run.wins, run.games) for name in names for run in baseline(game, name)]
        rows.append(f"| `{game}` | {' | '.join(cells)} |")
    return rows


def results() -> list[str]:
    head = "| game | agent | wins | 95% interval | deals | with the luck out | of the winnable |"
    return [head, "|---|---|--:|--:|--:|--:|--:|"] + [
        f"| `{one.game}` | {_name_of([one])} | {_rate(one.wins, one.games)} | {one.games:,} "
        f"| {_adjusted(one)} | {one.winnable_won:.1%} |"
        for one in summaries()
    ]


def _learners(game: str) -> list[list[Any]]:
    found = [runs for name in baseline_names(game) if len(runs := baseline(game, name)) > 1]
    return sorted(found, key=lambda runs: runs[0].budget or 0)


def _seeds(runs: list[Any]) -> str:
    row = row_of(gather({"": runs})[0])
    assert row.deviation is not None
    each = ", ".join(f"{rate:.1%}" for rate in row.seeds)
    mean = f"{row.win_rate:.1%} | {row.low:.1%} to {row.high:.1%}"
    return f"{mean} | {100 * row.deviation:.1f} | {each} | {row.deals:,}"


def learners() -> list[str]:
    rows = [f"| game | learner | {SEEDS_HEAD} | floor |", f"|---|---|{SEEDS_RULE}|--:|"]
    for game in SHIPPED:
        for runs in _learners(game):
            floor = floor_of(runs[0])
            assert floor is not None
            rows.append(f"| `{game}` | {_name_of(runs)} | {_seeds(runs)} | {floor.win_rate:.1%} |")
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
        f"| policy | `memory` | {SEEDS_HEAD} | against with, in points |",
        f"|---|---|{SEEDS_RULE}|--:|",
    ]
    for policy in ("plain", "recurrent"):
        usual, runs = _study(f"{policy}-memory"), _study(f"{policy}-no-memory")
        rows.append(f"| {policy} | with | {_seeds(usual)} | |")
        rows.append(f"| {policy} | without | {_seeds(runs)} | {_change(runs, usual)} |")
    return rows


def headlines() -> list[str]:
    def cell(wins: int, games: int) -> str:
        return f"{_with_interval(wins, games)} of {games:,}"

    games, found = ("dragon", "klondike3", "klondike1"), {(one.agent, one.game): one for one in summaries()}
    rows = {
        f"`{agent}`": [
            cell(one.wins, one.games) if (one := found.get((agent, game))) else "not run" for game in games
        ]
        for agent in ("heuristic", "ppo", "fast-ppo", "no-search", "judge", "best")
    }
    rows["all cards known"] = [cell(verdicts(game).count(True), len(verdicts(game))) for game in games]
    head = ["| player | `" + "` | `".join(games) + "` |", "|---|---|---|---|"]
    return head + [f"| {' | '.join([name, *cells])} |" for name, cells in rows.items()]


def fresh_page(path: Path) -> str:
    page = path.read_text(encoding="utf-8")
    for table in (
        dragon,
        klondike3,
        suite,
        notes,
        ceilings,
        floors,
        results,
        learners,
        starts,
        memory,
        headlines,
    ):
        mark = f"<!-- {table.__name__}: written by benchmarks/tables.py -->\n"
        if mark in page:
            page = re.sub(rf"{re.escape(mark)}(\|.*\n)*", mark + "\n".join(table()) + "\n", page)
    return page


if __name__ == "__main__":
    for path in PAGES:
        write_atomically(path, fresh_page(path))

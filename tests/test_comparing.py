"""Comparisons over seeds and deals, baselines, and reports."""

import csv
import io
import json
import re
import shutil

import numpy as np
import pytest
from scipy.stats import ttest_ind, ttest_rel

from comparison_power import bootstrap_differs, simulated_sides
from dragon_env import baseline, compare, evaluate, report, verify
from dragon_env.cli import main
from dragon_env.evaluation.luck import game_scores
from dragon_env.evaluation.published import FOLDER, baseline_names
from dragon_env.formats.baselines import load_scored
from dragon_env.jobs.workers import Workers
from dragon_env.judge import Judge
from dragon_env.reporting.publishing import store_baseline
from dragon_env.statistics import difference_over_seeds_and_deals, mean_rate_interval
from helpers import DATA, ROOT, needs_module
from plain import numbered_layout

DEALS = 200


@pytest.fixture(scope="module")
def seeds():
    return [evaluate("random", "dragon", DEALS, seed=seed) for seed in range(3)]


@pytest.fixture(scope="module")
def heuristic():
    return evaluate("heuristic", "dragon", DEALS)


@pytest.fixture
def runs(tmp_path, monkeypatch, seeds):
    """Three evaluated runs, as folders."""
    monkeypatch.chdir(tmp_path)
    stored = json.loads((DATA / "formats" / "run-1" / "result.json").read_text())
    for seed, result in enumerate(seeds):
        (folder := tmp_path / "mine" / f"seed{seed}").mkdir(parents=True)
        points = [
            {"steps": 100 * at, "environment_steps": 500 * at, "wins": at * seed, "games": 8} for at in (0, 2)
        ]
        changes = {
            "settings": stored["settings"] | {"seed": seed, "shortcuts": True, "derived": False},
            "evaluations": points,
        }
        (folder / "result.json").write_text(json.dumps(stored | changes))
        result.save(folder / "test.json")
    return [f"mine/seed{seed}" for seed in range(3)]


@pytest.fixture
def dragon(capsys):
    def run(*words, status=0):
        assert main(words) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return run


def share_called_different(seeds, spread, gap, trials):
    rng, found = np.random.default_rng(0), np.zeros(2)
    for _ in range(trials):
        sides = simulated_sides(rng, seeds, 500, (spread, spread), gap, alike=not gap)
        found += difference_over_seeds_and_deals(*sides).p_value < 0.05, bootstrap_differs(rng, *sides)
    return found / trials


def test_seeds_of_one_method_are_seldom_called_different():
    ours, bootstrap = share_called_different(3, 0.05, 0, 1000)
    assert 0.02 < ours < 0.06
    assert bootstrap > 0.12
    assert share_called_different(3, 0, 0, 200)[0] < 0.05


def test_a_gap_of_twice_the_spread_is_usually_found_with_five_seeds():
    assert share_called_different(5, 0.05, 0.1, 200)[0] > 0.6


def test_each_source_of_noise_alone_gives_the_textbook_test():
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(0.1, 1, 3000), rng.normal(0, 1, 3000)
    found = difference_over_seeds_and_deals(np.tile(ours, (3, 1)), theirs[None])
    assert found.p_value == pytest.approx(ttest_rel(ours, theirs).pvalue, rel=0.01)
    ours, theirs = np.array([0.3, 0.32, 0.35]), np.array([0.25, 0.28, 0.29])
    found = difference_over_seeds_and_deals(*(np.tile(rates, (9000, 1)).T for rates in (ours, theirs)))
    assert found.p_value == pytest.approx(ttest_ind(ours, theirs).pvalue, rel=0.01)
    assert found.ci95 == pytest.approx(tuple(ttest_ind(ours, theirs).confidence_interval()), abs=1e-4)


@pytest.mark.parametrize("deals", [1, 2, 3])
def test_a_few_deals_prove_nothing(deals):
    assert difference_over_seeds_and_deals(np.ones((3, deals)), np.zeros((3, deals))).p_value > 0.05
    assert mean_rate_interval(np.zeros((3, deals)))[1] > 0.5


def test_compare_takes_a_list_of_seeds(seeds, heuristic):
    found, pairs = compare(heuristic, seeds), [compare(heuristic, [seed]) for seed in seeds]
    for name in ("both", "only_first", "only_second", "difference"):
        assert getattr(found, name) == pytest.approx(np.mean([getattr(pair, name) for pair in pairs]))
    assert found.wins == ((heuristic.wins,), tuple(seed.wins for seed in seeds))
    assert 0 < found.ci95[0] < found.difference < found.ci95[1]
    assert "first side's one run" in found.scope
    assert "these two runs" in pairs[0].scope
    assert type(pairs[0].both) is int
    assert compare(seeds[:2], seeds[1:]).scope.endswith("the two methods.")


def test_what_cannot_be_seeds_is_refused(seeds):
    doubled = seeds[0].model_copy(update={"records": seeds[0].records * 2})
    for side, cause in [
        ([], "no result"),
        ([seeds[0], seeds[0]], "given twice"),
        (["a.json"], "not a result"),
        (doubled, "a deal twice"),
        (baseline("dragon", "random") + baseline("dragon", "heuristic"), "different baselines"),
        (baseline("klondike3", "random"), "differ in game"),
    ]:
        with pytest.raises(ValueError, match=cause):
            compare(side, seeds)


def test_a_baseline_pairs_as_the_result_behind_it(seeds, heuristic):
    published = baseline("DragonSolitaire-v0", "heuristic")
    assert compare(seeds, published) == compare(seeds, heuristic)
    by_layout = evaluate("heuristic", "dragon", [numbered_layout("dragon", deal) for deal in (7, 3, 20_000)])
    short = [run.model_copy(update={"games": 50}) for run in published]
    assert (compare(by_layout, short).games, compare(by_layout, short).p_value) == (2, 1)
    with pytest.raises(ValueError, match="only test deals"):
        compare(evaluate("random", "dragon", [10_000]), published)


def test_a_baseline_has_no_moves_to_check(seeds):
    with pytest.raises(ValueError, match="no moves"):
        verify(baseline("dragon", "random")[0])
    with pytest.raises(ValueError, match="no moves"):
        compare(seeds, baseline("dragon", "random"), luck=True)
    with pytest.raises(ValueError, match=r"no baseline .*: choose from .*heuristic"):
        baseline("dragon", "../chinese/random")


def test_the_shipped_baselines_are_whole(game):
    for name in baseline_names(game):
        assert {(run.game, run.agent, run.split) for run in baseline(game, name)} == {(game, name, "test")}
    for name in {"random", "heuristic"} & set(baseline_names(game)):
        won = [record.won for record in evaluate(name, game, 50).records]
        assert baseline(game, name)[0].won[:50].tolist() == won


def test_a_version_1_baseline_opens():
    runs = load_scored(DATA / "formats" / "baseline-1.json")
    assert [np.flatnonzero(run.won).tolist() for run in runs] == [[], [17]]
    assert runs[1].training.curve == ([0, 64], [0, 0])


def test_a_row_is_stored_and_compared_from_the_command_line(dragon, runs, seeds, tmp_path):
    files = [f"{run}/test.json" for run in runs]
    dragon("baseline", "mine-1k", *files, "--runs", *runs, "--out", "row.json")
    stored = load_scored(tmp_path / "row.json")
    assert [run.won.tolist() for run in stored] == [[one.won for one in seed.records] for seed in seeds]
    assert [(run.training.seed, run.seconds_per_game) for run in stored] == [
        (seed.seed, seed.seconds_per_game) for seed in seeds
    ]
    answers = [
        json.loads(dragon("compare", *side, "--against", "heuristic", "--json")) | {"first": ""}
        for side in (runs, files, ["row.json"])
    ]
    assert answers[0] == answers[1] == answers[2]
    assert answers[0]["p_value"] == compare(seeds, baseline("dragon", "heuristic")).p_value
    assert "mean of 3 seeds" in dragon("compare", *runs, "--against", "heuristic")
    assert "these two runs" in dragon("compare", "heuristic", "random", "--game", "klondike3")
    assert "--against" in dragon("compare", *runs, status=2)
    assert "neither a file nor a baseline" in dragon("compare", runs[0], "nobody", status=2)
    assert "not of chinese" in dragon("compare", *runs[:2], "--game", "chinese", status=2)
    (tmp_path / "row.json").write_text((tmp_path / "row.json").read_text().replace('"wins":', '"wins":1', 1))
    assert "outcomes are not" in dragon("compare", "row.json", "random", status=2)


def test_only_sound_results_become_baselines(seeds, tmp_path):
    for results, cause in [
        ([seeds[0].model_copy(update={"mean_moves": 1.0})], "does not verify"),
        ([evaluate("random", "dragon", [5, 6])], "first test deals"),
        ([seeds[0], evaluate("random", "dragon", 5)], "same deals"),
    ]:
        with pytest.raises(ValueError, match=cause):
            store_baseline("mine", results, out=tmp_path / "row.json")
    assert not list(tmp_path.iterdir())
    assert not (FOLDER / "dragon" / "mine.json").exists()


def test_a_report_gives_the_mean_the_spread_and_each_seed(runs, seeds):
    mine, *published = report(runs).rows
    rates = [seed.win_rate for seed in seeds]
    assert (mine.method, mine.steps, mine.deals, list(mine.seeds)) == ("mine", 1000, DEALS, rates)
    assert (mine.win_rate, mine.deviation) == pytest.approx((np.mean(rates), np.std(rates, ddof=1)))
    assert (mine.low, mine.high) == mean_rate_interval(np.array([seed.won for seed in seeds], float))
    assert mine.low < min(rates) <= max(rates) < mine.high < mine.low + 0.1
    assert {"random", "heuristic"} <= {row.method for row in published}
    assert {row.track for row in published} == {"fair"}
    (row,) = report({"h": baseline("dragon", "heuristic")}, baselines=[]).rows
    assert (row.win_rate, (row.low, row.high)) == (0.2095, baseline("dragon", "heuristic")[0].ci95)


def test_a_report_leaves_no_seed_out_and_mixes_no_methods(runs, seeds, tmp_path):
    (tmp_path / runs[1] / "test.json").unlink()
    with pytest.raises(ValueError, match=r"eval .* --agent .*seed1.* --out .*test\.json"):
        report(runs)
    alone = report(runs[1], baselines=[])
    assert (alone.rows, len(alone.notes)) == ([], 1)
    (whole,) = report({"mine": [*runs, seeds[1]]}, baselines=[]).rows
    assert sorted(whole.seeds) == sorted(seed.win_rate for seed in seeds)
    with pytest.raises(ValueError, match="different deals"):
        report({"mine": [seeds[0], evaluate("random", "dragon", 5, seed=1)]})
    path = tmp_path / runs[2] / "result.json"
    path.write_text(path.read_text().replace('"width": 4', '"width": 8'))
    with pytest.raises(ValueError, match="differ in width"):
        report(runs[::2])


def test_a_report_draws_a_users_own_curves(dragon, seeds, tmp_path):
    curves = [([0, 500], [0.0, 0.1 * (seed + 1)]) for seed in range(3)]
    (axes,) = report({"mine": seeds}, baselines=[], curves={"mine": curves}).curves().axes
    assert axes.lines[0].get_xydata() == pytest.approx(np.array([[0, 0], [500, 0.2]]))
    seeds[0].save(result := tmp_path / "mine.json")
    (curve := tmp_path / "curve.csv").write_text("\nMoves, win_rate,loss\n0,0,3\n1e3,0.25,2\n,,\n")
    dragon("report", "--row", "a", str(result), "--curve", "a", str(curve), "--out", str(tmp_path))
    assert (tmp_path / "curves.png").exists()
    for given, cause in [
        ({"other": curves}, "no such row"),
        ({"mine": curves[:2]}, "3 seeds, but 2 curves"),
        ({"mine": [([0, 5], [3, 20])]}, "not percentages"),
        ({"mine": [([5, 0], [0, 0])]}, "must rise"),
        ({"mine": [([0, 5], [0])]}, "equally long"),
        ({"mine": result}, "first line is moves,win_rate"),
    ]:
        with pytest.raises(ValueError, match=cause):
            report({"mine": seeds}, baselines=[], curves=given)


def test_verify_takes_runs(dragon, runs, tmp_path):
    assert dragon("verify", *runs).endswith("Verified 3 of 3 files.\n")
    run = shutil.copytree(DATA / "formats" / "run-1", tmp_path / "run")
    assert "holds no result: make one with dragon eval" in dragon("verify", "run", status=2)
    evaluate(run, "dragon", 2, out=run / "test.json")
    evaluate("fast-ppo", "dragon", 2, out=run / "other.json")
    assert main(["verify", "run/test.json", runs[0]]) == 0
    assert main(["verify", "run"]) == 1


def test_other_steps_never_pass_for_the_environments(runs, tmp_path):
    needs_module("matplotlib")
    path = tmp_path / runs[0] / "result.json"
    path.write_text(path.read_text().replace("environment_steps", "unknown"))
    made = report(runs[0], baselines=[])
    assert made.rows[0].steps is None
    assert made.curves().axes[0].get_legend().get_texts()[0].get_text() == "mine (steps are choices)"


def test_names_stay_text_in_every_output(dragon, runs, tmp_path):
    needs_module("matplotlib")
    name = "=_a|b $\\oops{$ & <i>\n50%"
    printed = dragon("report", "--row", name, *runs, "--baselines", "heuristic", "--out", "paper")
    assert printed == (tmp_path / "paper" / "table.md").read_text()
    assert r"| dragon | =\_a\|b \$\\oops{\$ \& \<i\> 50% †1 | 1k | " in printed
    latex = (tmp_path / "paper" / "table.tex").read_text()
    assert (
        r"=\_a\textbar{}b \$\textbackslash{}oops\{\$ \& \textless{}i\textgreater{} 50\% \dag{}1 & 1k & "
        in latex
    )
    rows = list(csv.DictReader(io.StringIO((tmp_path / "paper" / "table.csv").read_text())))
    assert [row["method"] for row in rows] == ["'" + name.replace("\n", " "), "heuristic"]
    assert (tmp_path / "paper" / "curves.pdf").read_bytes().startswith(b"%PDF")
    (axes,) = report({"_$": runs}, baselines=["heuristic"]).curves().axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["_$", "heuristic (test deals)"]
    assert axes.lines[0].get_xydata().tolist() == [[0, 0], [1000, 0.25]]


def test_the_paper_in_the_docs_runs_small(tmp_path, monkeypatch, capsys):
    needs_module("torch")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "comparing.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    assert len(script.splitlines()) < 30
    for full, small in {
        "budget=1_000_000": "budget=2000, envs=4, batch_size=64, eval_deals=5",
        '"runs/mine"': '"runs/mine", workers=1',
        "game, out=": "game, 20, out=",
    }.items():
        assert script.count(full) == 1
        script = script.replace(full, small)
    exec(script, {"__name__": "__main__"})
    assert "first less second, on 20 deals: " in capsys.readouterr().out
    mine, _, rival = csv.DictReader(io.StringIO((tmp_path / "paper" / "table.csv").read_text()))
    assert (len(mine["seeds"].split()), mine["deals"], rival["deals"]) == (3, "20", "10000")
    assert 0 < int(mine["steps"]) <= 2000
    assert (tmp_path / "paper" / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_luck_is_taken_out_beside_the_plain_figures(seeds):
    ours, theirs = evaluate("heuristic", "dragon", range(40, 20, -1)), seeds[0]
    plain, found = compare(ours, theirs), compare(ours, theirs, luck=True, workers=1)
    assert (found.difference, found.p_value, plain.luck_adjusted) == (plain.difference, plain.p_value, None)
    scores = game_scores(Judge.load("dragon"), [ours.records, theirs.records[40:20:-1]], Workers(1), False)
    paired = difference_over_seeds_and_deals(scores[:1], scores[1:])
    assert found.luck_adjusted.ci95 == pytest.approx(paired.ci95)
    assert found.luck_adjusted.difference != plain.difference

"""What counts as the seeds of one method, and as the result of a run."""

import json
import os
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import dragon_agents
from dragon_env import baseline, compare, evaluate, load_result, report
from dragon_env.cli import main
from dragon_env.runs.weights import read_weights, write_weights
from helpers import DATA

DEALS = 10


def make_run(folder, seed, **changes):
    """A stored run, with weights of its own for each seed."""
    shutil.copytree(DATA / "formats" / "run-1", folder)
    return retrain(Path(folder), 1 - 2 * seed, seed=seed, **changes)


def retrain(run, scale, **changes):
    """Leave a run as training leaves it, with other settings and scaled weights."""
    for path in run.glob("*.safetensors"):
        header, tensors = read_weights(path)
        header.settings |= changes
        write_weights(
            path, header, {name: value * scale if value.ndim else value for name, value in tensors.items()}
        )
    record = json.loads((run / "result.json").read_text())
    (run / "result.json").write_text(json.dumps(record | {"settings": record["settings"] | changes}))
    return run


def evaluated(run, **options):
    return evaluate(run, "dragon", DEALS, out=run / "test.json", **options)


def without_origin(path):
    """Rewrite a result as it was stored before results named their weights."""
    result = load_result(path)
    result.agent_kind = result.weights_digest = result.training_settings = None
    result.save(path)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refused(capsys):
    """Asserts that every command which takes some runs for one method fails, and names the cause."""

    def check(runs, cause):
        runs, files = list(map(str, runs)), [f"{run}/test.json" for run in runs]
        for command in (
            ["report", *runs],
            ["report", "--row", "mine", *files],
            ["compare", *runs, "--against", "random"],
            ["compare", *files, "--against", "random"],
            ["baseline", "mine", *files, "--out", "row.json"],
            ["baseline", "mine", *files, "--runs", *runs, "--out", "row.json"],
        ):
            assert main(command) == 2
            assert cause in capsys.readouterr().err

    return check


def refused_in_python(results, cause):
    for call in (
        lambda: compare(results, baseline("dragon", "random")),
        lambda: report({"mine": results}, baselines=[]),
    ):
        with pytest.raises(ValueError, match=cause):
            call()


def test_a_resumed_run_has_no_score_until_it_is_evaluated_again(refused):
    run = Path(shutil.copytree(DATA / "formats" / "run-1", "run"))
    old = evaluated(run)
    assert report(run, baselines=[]).rows[0].win_rate == old.win_rate
    dragon_agents.resume(run, steps=192)
    assert dragon_agents.load(run).weights_digest != old.weights_digest
    refused([run], "not of the weights that run has now")
    (run / "test.json").rename("old.json")
    with pytest.raises(ValueError, match="not of the weights"):
        report({"mine": [run, old]})
    assert main(["baseline", "mine", "old.json", "--runs", "run", "--out", "row.json"]) == 2
    new = evaluated(run)
    (row,) = report(run, baselines=[]).rows
    assert (new.training_settings["steps"], row.win_rate) == (192, new.win_rate)
    shutil.copy(DATA / "formats" / "run-1" / "result.json", run)  # as if the resumed run had been interrupted
    refused([run], "finish it with --resume")


def test_a_result_that_names_no_weights_gets_no_budget_from_the_run_around_it():
    run = Path(shutil.copytree(DATA / "formats" / "run-4", "run"))
    agent = dragon_agents.load(run)
    evaluate(agent, "dragon", DEALS, out="own.json")
    evaluate(lambda *seen: agent(*seen), "dragon", DEALS, keywords=agent.keywords, out=run / "test.json")
    (row,) = report(run, baselines=[]).rows
    assert row.steps is None
    assert "its budget in single moves is not known" in row.outside_protocol
    os.replace("own.json", run / "test.json")
    assert report(run, baselines=[]).rows[0].steps == agent.identity.training_moves


def test_real_seeds_are_seeds():
    runs = [make_run(f"mine/seed{seed}", seed, init=f"earlier/seed{seed}") for seed in range(3)]
    results = list(map(evaluated, runs))
    for sources in (runs, results, {"mine": runs}, {"mine": results}):
        assert [len(row.seeds) for row in report(sources, baselines=[]).rows] == [3]
    assert len(compare(results, baseline("dragon", "ppo-1m")).wins[0]) == 3
    files = [f"{run}/test.json" for run in runs]
    assert main(["baseline", "mine", *files, "--runs", *map(str, runs), "--out", "row.json"]) == 0
    assert main(["compare", "row.json", "--against", *files]) == 0
    assert main(["baseline", "mine", *files, "--runs", *map(str, runs[::-1]), "--out", "other.json"]) == 2


def test_one_run_is_never_several_seeds(refused):
    runs = [make_run(f"mine/seed{copy}", 0) for copy in range(3)]
    results = [evaluated(run, seed=seed) for seed, run in enumerate(runs)]
    refused(runs, "one run is given twice")
    refused_in_python(results, "the same weights")
    refused_in_python([results[0], evaluate(dragon_agents.load(runs[0]), "dragon", 5)], "the same weights")
    for run in runs:
        without_origin(run / "test.json")
    refused(runs, "one run is given twice")
    refused_in_python([load_result(run / "test.json") for run in runs], "the very same games")
    later = evaluate(retrain(runs[1], -1) / "checkpoint.safetensors", "dragon", DEALS)
    refused_in_python([results[0], later], "the same seed")


@pytest.mark.parametrize("change", [{"steps": 6400}, {"gae_lambda": 0.5}])
def test_runs_with_other_settings_are_other_methods(change, refused):
    runs = [make_run("mine/seed0", 0), make_run("mine/seed1", 1, **change)]
    results, (name,) = list(map(evaluated, runs)), change
    refused(runs, f"differ in {name}")
    refused_in_python(results, f"differ in {name}")
    assert len(report({"short": runs[0], "long": runs[1]}, baselines=[]).rows) == 2


def test_runs_from_before_a_setting_are_seeds_of_those_with_its_default():
    runs = [make_run("mine/seed0", 0), make_run("mine/seed1", 1)]
    later = asdict(dragon_agents.Settings.parse(read_weights(runs[1] / "best.safetensors")[0].settings))
    record = json.loads((runs[1] / "result.json").read_text())
    (runs[1] / "result.json").write_text(json.dumps(record | {"settings": later | {"threads": 2}}))
    assert len(report(runs, baselines=[]).notes) == 1
    with pytest.raises(ValueError, match="differ in schedule"):
        report([runs[0], retrain(runs[1], 1, schedule="cosine")])


def test_a_fixed_agent_has_seeds_only_if_they_change_its_play():
    random, heuristic = (
        [evaluate(name, "dragon", DEALS, seed=seed) for seed in range(2)] for name in ("random", "heuristic")
    )
    assert len(report(random, baselines=[]).rows[0].seeds) == 2
    refused_in_python(heuristic, "the very same games")
    refused_in_python([random[0], heuristic[0]], "different baselines or agents")
    refused_in_python([*baseline("dragon", "random"), *baseline("dragon", "random")], "given twice")
    with pytest.raises(ValueError, match="differ in autoplay"):
        compare([random[0], evaluate("random", "dragon", DEALS, seed=1, keywords={"autoplay": True})], random)


def test_nothing_but_a_name_for_the_row_makes_seeds_of_two_lambdas():
    first = evaluate(lambda observations, masks: masks.argmax(1), "dragon", DEALS)
    last = evaluate(lambda observations, masks: masks.cumsum(1).argmax(1), "dragon", DEALS, seed=1)
    with pytest.raises(ValueError, match="name each row"):
        report([first, last])
    assert len(report({"first": first, "last": last}, baselines=[]).rows) == 2
    assert len(report({"mine": [first, last]}, baselines=[]).rows[0].seeds) == 2


def test_one_function_with_a_network_for_each_seed_is_one_method_once_it_is_called_so():
    def agent(network):
        return lambda observations, masks: (masks * network).argmax(1)

    results = [evaluate(agent(network), "dragon", DEALS) for network in (1, range(1, 418))]
    assert len(compare(results, results[0]).wins[0]) == 2
    with pytest.raises(ValueError, match="name each row"):
        report(results)
    for seed, result in enumerate(results):
        result.save(f"seed{seed}.json")
    assert len(report(["seed0.json", "seed1.json"], baselines=[]).rows[0].seeds) == 2

"""Equal terms: one unit for budgets, labels that travel, floors, and the check of the protocol."""

import functools
import json

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import dragon_agents
import dragon_env
from dragon_env import (
    VALIDATION_DEALS,
    SearchAgent,
    baseline,
    compare,
    evaluate,
    load_agent,
    load_result,
    report,
)
from dragon_env.cli import main
from dragon_env.evaluation.agents import prepare
from dragon_env.evaluation.declared import carried_by
from dragon_env.formats.baselines import load_scored
from dragon_env.formats.results import Summary
from dragon_env.reporting.floors import PUBLISHED
from dragon_env.reporting.protocol import UNDECLARED, departures
from dragon_env.runs.folder import load_training
from dragon_env.runs.weights import read_weights, write_weights
from helpers import DATA

FORMATS = DATA / "formats"
UNKNOWN = "its budget in single moves is not known"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def first_move(observations, masks):
    return masks.argmax(axis=1)


def any_move(observations, masks):
    return (np.random.random(masks.shape) * masks + masks).argmax(axis=1)


def only_row(method):
    (row,) = report({"mine": method}, baselines=[]).rows
    return row


def found_in(agent, game="dragon"):
    """What a result would say of an agent, with no game played."""
    return dict(carried_by(prepare(agent, game)[0]))


def test_a_count_that_left_autoplay_out_is_never_shown_as_single_moves():
    old = load_scored(FORMATS / "baseline-1-autoplay.json")
    assert (old[0].wins, old[0].training.curve[0][-1]) == (8116, 999_424)
    assert (only_row(old).steps, only_row(old).outside_protocol) == (None, (UNKNOWN,))
    assert compare(old, evaluate(first_move, "dragon-mini", 5, budget=1000)).budgets == (None, 1000)
    legend = report({"old": old}, baselines=[]).curves().axes[0].get_legend()
    assert legend.get_texts()[0].get_text() == "old (hand-made features, steps are the agent's own actions)"
    budgets = [load_training(FORMATS / run).budget for run in ("run-1", "run-2-overlap", "run-2", "run-4")]
    assert budgets == [None, None, 1000, 1000]


def test_an_older_result_of_such_a_run_is_no_seed_of_a_new_one():
    new = load_result(FORMATS / "result-1-labels.json")
    settings = new.training_settings | {"seed": 1}
    stored = new.model_dump(exclude={"labels", "budget", "per_seed"}) | {"training_settings": settings}
    old = type(new)(**stored | {"weights_digest": "other"}).with_labels(*new.labels)
    with pytest.raises(ValueError, match=r"differ in (steps|budget)"):
        compare([new, old], new)


def test_the_steps_of_an_older_example_are_single_moves_unless_it_had_autoplay():
    assert only_row(baseline("dragon", "q-1m")).outside_protocol == ()
    text = (FORMATS / "baseline-1.json").read_text().replace('"autoplay":true,', "")
    for autoplay, moves in (("false", 64), ("true", None)):
        with open("row.json", "w") as file:
            file.write(text.replace('"autoplay":false', f'"autoplay":{autoplay}'))
        assert only_row("row.json").steps == moves


def test_a_record_of_a_later_release_is_refused(tmp_path):
    record = json.loads((FORMATS / "run-4" / "result.json").read_text())
    (tmp_path / "result.json").write_text(json.dumps(record | {"version": 99}))
    with pytest.raises(ValueError, match="is version 99"):
        report(tmp_path)


def test_stored_labels_open():
    result, (run,) = load_result(FORMATS / "result-1-labels.json"), load_scored(FORMATS / "baseline-2.json")
    assert (
        (result.labels, result.budget) == (run.labels, run.budget) == (["teacher", "init", "features"], 1000)
    )
    assert run.training.moves > run.training.steps  # by the moves of autoplay


def test_labels_go_from_starting_weights_to_the_report(tmp_path, capsys):
    header, tensors = read_weights(FORMATS / "run-3" / "best.safetensors")
    write_weights(tmp_path / "taught", header.model_copy(update={"labels": ["teacher"]}), tensors)
    settings = dragon_agents.Settings.parse(header.settings | {"init": "taught", "budget": 200})
    dragon_agents.train(settings, "run")
    dragon_agents.resume("run", budget=400)
    result, labels = evaluate("run", "dragon", 5, out="run/test.json"), ("teacher", "init", "features")
    budget = header.environment_steps + 400
    assert (tuple(result.labels), result.budget) == (labels, budget)
    assert "it had:   a teacher, starting weights" in str(result)
    assert found_in(dragon_agents.load("run").policy)["labels"] == list(labels)
    assert main(["baseline", "mine", "run/test.json", "--out", "row.json"]) == 0
    for source in (result, "run", "row.json"):
        assert only_row(source).labels == labels
        assert not any("starting weights" in reason for reason in only_row(source).outside_protocol)
    assert compare(result, baseline("dragon", "planner")).labels == (labels, ("search",))
    assert main(["compare", "row.json", "ppo"]) == 0
    printed = capsys.readouterr().out
    assert f"with a budget of {budget:,} single moves, a teacher, starting weights" in printed
    assert "with an unknown budget" in printed
    with pytest.raises(ValueError, match=f"known to be {budget:,} single moves"):
        evaluate("run", "dragon", 5, budget=100)


def test_searches_and_shipped_agents_label_themselves():
    planner = load_agent("planner", "dragon")
    for agent, labels, trained, player in [
        (planner, ["search"], False, "planner"),
        (functools.partial(planner), ["search"], False, None),
        (SearchAgent("dragon", lambda states: states.progress), ["search"], None, None),
        ("heuristic", [], False, "heuristic"),
    ]:
        assert [found_in(agent)[name] for name in ("labels", "trained", "player")] == [
            labels,
            trained,
            player,
        ]
    assert all(found_in(name)["trained"] for name in ("ppo", "judge", "best"))
    for game in ("dragon", "dragon-full"):
        started = bool(read_weights(dragon_env.judge.weights_file(game))[0].settings["init"])
        assert found_in("best", game)["labels"] == ["search", *["init"] * started, "features"]


@pytest.mark.parametrize("policy", [{"derived": True}, {"derived": False}, {"policy": "mlp"}])
def test_only_a_network_that_reads_the_derived_features_has_their_label(policy, tmp_path):
    small = {"steps": 64, "envs": 4, "batch_size": 64, "eval_deals": 1, "width": 4}
    dragon_agents.train(dragon_agents.Settings(**small, **policy), tmp_path)
    assert found_in(tmp_path)["labels"] == ["features"] * policy.get("derived", False)


def test_hand_made_features_need_no_training():
    result = evaluate("heuristic", "dragon", 1, labels=["features"], trained=False)
    assert (result.labels, result.trained) == (["features"], False)


def test_an_older_result_gets_the_labels_that_its_other_fields_show():
    stored = json.loads((FORMATS / "summary-1.json").read_bytes())
    for changes, labels, trained in [
        ({"agent": "mine"}, [], None),
        ({"agent": "best"}, ["search", "features"], True),
        ({"agent": "mine", "agent_kind": "class SearchAgent"}, ["search"], None),
        ({"agent": "run", "training_settings": {"init": "ppo"}}, ["init"], True),
    ]:
        summary = Summary(**stored | changes)
        assert (summary.labels, summary.trained) == (labels, trained)


@pytest.mark.parametrize("critic", [False, True])
def test_a_model_tells_of_its_critic_and_keeps_what_it_declares(critic):
    env = gym.make("DragonSolitaire-v0", observation="compact", critic=critic)
    model = MaskablePPO("MlpPolicy", env, n_steps=64)
    model.training_budget, model.protocol_labels = 64, ["teacher"]
    model.save("model.zip")
    for agent in (model, "model.zip"):
        result = evaluate(agent, "dragon", 1)
        assert (result.labels, result.trained, result.budget) == (["teacher", *["critic"] * critic], True, 64)


def test_a_user_declares_labels_and_a_budget(capsys, tmp_path):
    declared = ["--labels", "critic", "search", "--budget", "1000000"]
    assert (
        main(["eval", "--agent", "test_terms:first_move", "--deals", "5", "--out", "said.json", *declared])
        == 0
    )
    evaluate(first_move, "dragon", 5, out="silent.json")
    assert main(["baseline", "mine", "silent.json", "--out", "row.json", *declared]) == 0
    said = evaluate(first_move, "dragon", 5, keywords={"critic": True}, labels="search", budget=1_000_000)
    for source in ("said.json", "row.json", said):
        row = only_row(source)
        assert (row.labels, row.steps) == (("search", "critic"), 1_000_000)
    assert "Outside the protocol: it played fewer than 1,000 deals; it has fewer" in capsys.readouterr().out
    assert json.loads((tmp_path / "row.json").read_text())["outside_protocol"] == list(row.outside_protocol)
    assert "| mine (search at play time, a critic that saw the cards) †1 | 1M |" in str(
        report({"mine": said})
    )
    for wrong in ({"labels": ["oracle"]}, {"labels": 3}, {"budget": -1}, {"budget": 1.5}):
        with pytest.raises(ValueError, match=f"{next(iter(wrong))} must be"):
            evaluate(first_move, "dragon", 5, **wrong)


@pytest.mark.parametrize("other", [{"labels": "teacher"}, {"budget": 10_000_000}])
def test_seeds_have_the_same_terms(other):
    def play(seed, **declared):
        return evaluate(any_move, "dragon", 5, seed=seed, **declared)

    first = play(0, budget=1_000_000)
    assert only_row([first, play(1, budget=999_424)]).steps == 1_000_000
    assert only_row([first, play(1)]).steps is None
    with pytest.raises(ValueError, match=f"differ in {next(iter(other))}"):
        only_row([first, play(1, **{"budget": 1_000_000} | other)])


def test_an_agent_that_declares_nothing_is_marked_as_unknown(capsys):
    silent, fixed = (evaluate(first_move, "dragon", 1000, trained=said) for said in (None, False))
    assert (silent.trained, only_row(silent).outside_protocol) == (None, (UNDECLARED,))
    assert "training: unknown" in str(silent)
    assert (fixed.wins, fixed.trained, only_row(fixed).outside_protocol) == (silent.wins, False, ())
    assert main(["eval", "--agent", "test_terms:first_move", "--deals", "2", "--untrained", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["trained"] is False
    silent.save("silent.json")
    assert main(["baseline", "mine", "silent.json", "--untrained", "--out", "row.json"]) == 0
    assert only_row("row.json").outside_protocol == ()


@pytest.mark.parametrize(
    ("agent", "declared", "cause"),
    [
        ("fast-ppo", {"trained": False}, "it is not untrained"),
        (first_move, {"trained": False, "budget": 5}, "it is not untrained"),
        (first_move, {"trained": "no"}, "trained must be"),
    ],
)
def test_a_declaration_cannot_go_against_what_is_known(agent, declared, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(agent, "dragon", 1, **declared)


@pytest.mark.parametrize(
    ("seeds", "changes", "reasons"),
    [
        (3, {}, []),
        (3, {"games": 1000, "budget": 99_000_000, "labels": ["search", "teacher", "critic"]}, []),
        (1, {"trained": False, "budget": None}, []),
        (3, {"trained": None, "budget": None}, [UNDECLARED]),
        (
            3,
            {"training_moves": 0},
            ["its training stopped short of its budget, after as few as 0 single moves"],
        ),
        (2, {}, ["it has fewer than 3 training seeds"]),
        (3, {"games": 999}, ["it played fewer than 1,000 deals"]),
        (3, {"split": "validation"}, ["it did not play the first test deals"]),
        (3, {"budget": None}, [UNKNOWN]),
        (3, {"budget": 1_000_001}, ["its budget of 1,000,001 single moves is none of 1M, 10M, 100M"]),
        (3, {"budget": 5_000_000}, ["its budget of 5,000,000 single moves is none of 1M, 10M, 100M"]),
    ],
)
def test_the_protocol_is_checked(seeds, changes, reasons):
    runs = [
        run.model_copy(update={"training_moves": None} | changes)
        for run in baseline("klondike3", "ppo-1m")[:seeds]
    ]
    assert departures(runs) == reasons


def test_the_open_class_takes_any_budget_and_one_run(capsys):
    short = ("it played fewer than 1,000 deals",)
    assert only_row(baseline("dragon", "best")).outside_protocol == ()
    assert "mine (open class, hand-made features)" in str(
        report({"mine": baseline("dragon", "ppo")}, baselines=[])
    )
    assert only_row(evaluate("fast-ppo", "dragon", 5)).outside_protocol == short
    evaluate(first_move, "dragon", 5, budget=77, out="mine.json")
    assert len(only_row("mine.json").outside_protocol) == 3
    assert main(["baseline", "mine", "mine.json", "--open-class", "--out", "row.json"]) == 0
    assert only_row("row.json").outside_protocol == short


def test_a_report_marks_rows_outside_the_protocol_in_every_format():
    made = report({"two": baseline("klondike3", "ppo-1m")[:2]}, baselines=["ppo-1m"])
    reason = "it has fewer than 3 training seeds"
    assert [row.outside_protocol for row in made.rows] == [(reason,), ()]
    assert made.markdown().count("†1") == made.latex().count(r"\dag{}1") == 2
    assert all(text.count(reason) == 1 for text in (made.markdown(), made.latex(), made.csv()))


def test_the_published_floors_are_what_their_agents_win(game):
    for name, (agent, keywords) in PUBLISHED.items():
        played, (stored,) = evaluate(agent, game, 30, keywords=keywords), baseline(game, name)
        assert (stored.keywords, stored.won[:30].tolist()) == (played.keywords, played.won.tolist())


def test_each_row_has_the_floor_of_its_keywords_and_deals():
    learner = only_row(baseline("klondike1", "ppo-1m"))  # it chose shortcuts, but played single moves
    floors = {agent: baseline("klondike1", f"{agent}-shortcuts")[0].win_rate for agent in ("random", "first")}
    assert learner.floor == floors[learner.floor_agent] == max(floors.values())
    assert only_row(baseline("klondike1", "random")).floor is None
    seen = set()
    for deals, keywords in [
        (40, {}),
        (40, {"shortcuts": True}),
        (40, {"mask": "legal", "repeats": "allow"}),
        (VALIDATION_DEALS[:40], {"autoplay": True}),
    ]:
        rates = [evaluate(agent, "klondike1", deals, keywords=keywords).win_rate for agent in floors]
        assert only_row(evaluate(first_move, "klondike1", deals, keywords=keywords)).floor == max(rates)
        seen.add(max(rates))
    assert len(seen) > 2
    assert only_row(evaluate(first_move, "klondike1", [7, 3])).floor is None

"""The suite's games, and its one score."""

import hashlib
import json
import pickle
import shutil
from dataclasses import astuple, replace

import gymnasium as gym
import numpy as np
import pytest

import dragon_env
import suite_coverage
from dragon_env import GAMES, Game, States, baseline, evaluate, evaluate_suite, suite, suite_score
from dragon_env.cli import main
from dragon_env.learning import FastPolicy, Loss, Network, Rollouts
from dragon_env.reporting.suite_score import scale
from helpers import YUKON, registered, run_python

TRAIN, TEST = suite("train"), suite("test")
QUIET = {"workers": 1, "progress": False}


def digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A folder with `heuristic` on the test games, and its score."""
    folder = tmp_path_factory.mktemp("suite") / "mine"
    return folder, evaluate_suite("heuristic", deals=25, out=folder, **QUIET)


def test_the_games_and_their_scale_are_fixed_for_good():
    assert (len(TRAIN), len(TEST)) == (32, 8)
    assert digest([astuple(rules) for rules in TRAIN + TEST]) == "3dc7fe838da8020a"
    assert digest([scale(rules.name) for rules in TRAIN + TEST]) == "9dd592e5985ebfe1"
    suite("test").clear()
    assert suite("test") == TEST


def test_no_two_games_have_the_same_rules_and_yukon_is_yukon():
    games = [*TRAIN, *TEST, *GAMES.values()]
    assert len({astuple(rules)[2:] for rules in games}) == len(games)
    assert replace(GAMES["suite.yukon"], name=YUKON.name, env_id=YUKON.env_id) == YUKON


@pytest.mark.parametrize("games", [TRAIN, TEST], ids=["train", "test"])
def test_each_split_has_every_kind_of_rule(games):
    for switch in ("same_suit", "kings_only", "ordered_runs"):
        assert {getattr(rules, switch) for rules in games} == {False, True}
    assert {rules.draw for rules in games} == {0, 1, 2, 3, 4}
    assert {rules.ranks for rules in games} == {9, 11, 13}


def test_the_games_are_found_but_not_listed_and_take_no_name_from_users():
    assert len(GAMES) == 7
    for rules in TRAIN + TEST:
        assert GAMES[rules.name] == GAMES.get(rules.name) == Game(rules.env_id.upper(), 0).rules == rules
        assert "." in rules.name  # which a user's name could never have
        assert gym.spec(rules.env_id).kwargs == {"game": rules.name}
        dragon_env.register(rules)
    assert len(GAMES) == 7
    with pytest.raises(ValueError, match="already names other rules"):
        dragon_env.register(replace(TEST[0], same_suit=True))
    with registered(YUKON), registered(replace(YUKON, name="suite", env_id="Suite-v0")):
        assert Game("yukon", 0).rules == YUKON
    with pytest.raises(ValueError, match="'train' and 'test', not 'validation'"):
        suite("validation")


def test_stored_things_open_in_a_fresh_process(played, tmp_path):
    (tmp_path / "states").write_bytes(pickle.dumps(States.deal(TEST[1], [3])))
    code = (
        "import pickle, sys, dragon_env; result = dragon_env.load_result(sys.argv[1]);"
        "print(result.game, dragon_env.verify(result), pickle.load(open(sys.argv[2], 'rb')).rules.name)"
    )
    printed = run_python("-c", code, played[0] / "test" / "suite.yukon.json", tmp_path / "states")
    assert printed.split() == ["suite.yukon", "[]", TEST[1].name]


def test_a_typed_deal_may_name_a_game_of_the_suite(tmp_path, capsys):
    layout = Game("suite.yukon", 3).layout
    (tmp_path / "deal.txt").write_text("\n".join(["suite.yukon deal", *map(" ".join, layout["piles"])]))
    assert main(["solve", "--file", str(tmp_path / "deal.txt"), "--nodes", "10", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["game"] == "suite.yukon"


def test_no_ppo_ships_for_the_games():
    with pytest.raises(ValueError, match=r"no \w+ ships? for suite\.yukon"):
        evaluate_suite("ppo")


def test_a_search_keeps_its_plans_where_the_observation_tells_the_rules():
    def searches(show_rules):
        calls = []
        agent = dragon_env.SearchAgent(TEST[0], lambda states: calls.append(1) or states.progress, nodes=20)
        return evaluate(agent, TEST[0], 1, keywords={"show_rules": show_rules}).records, len(calls)

    assert searches(True) == searches(False)


def test_the_score_is_the_mean_of_the_scaled_wins(played):
    found, scores = played[1], []
    for rules, result in zip(TEST, found.results[0], strict=True):
        floor = max(baseline(rules, f"{agent}-shortcuts")[0].wins for agent in ("random", "first")) / 1000
        ceiling = dragon_env.verdicts(rules).count(True) / 1000
        scores.append((result.wins / 25 - floor) / (ceiling - floor))
        assert (result.won == baseline(rules, "heuristic")[0].won[:25]).all()
    assert [game.score for game in found.games.values()] == pytest.approx(scores)
    assert found.score == pytest.approx(np.mean(scores))
    assert found.ci95[0] < found.ci95_these_games[0] < found.score < found.ci95_these_games[1] < found.ci95[1]
    assert found.outside_protocol == ("it played fewer than 1,000 deals",)
    assert str(suite_score(played[0])) == str(suite_score(found.results[0][::-1])) == str(found)


@pytest.mark.parametrize("case", [(3, 8, 0.02, 0.15), (3, 32, 0.1, 0.02), (3, 8, 0.0, 0.0)])
def test_the_interval_holds_the_true_score(case):
    assert 0.92 <= suite_coverage.coverage(*case, deals=60, experiments=400) < 1


def test_results_that_have_no_one_score_are_refused(played):
    results = played[1].results[0]

    def changed(agent="heuristic", deals=25, **keywords):
        return [evaluate(agent, TEST[0], deals, keywords=keywords), *results[1:]]

    refused = {
        "no result for 1 of them, such as suite.yukon": results[1:],
        "no result for 8 of them": [],
        "is one of the training games": [*results, evaluate("first", TRAIN[0], 2)],
        "dragon is no game of the suite": [*results, evaluate("first", "dragon", 2)],
        "2 results of suite.yukon": results + results,
        "one run is given twice": [results, played[0]],
        "differ in their player": changed("first"),
        "differ in their reveal": changed(reveal=True),
        "differ in their number of deals": changed(deals=24),
        "differ in their kind of deals": changed(deals=dragon_env.VALIDATION_DEALS[:25]),
        "these were chosen": [evaluate("first", rules, [5]) for rules in TEST],
        "is no suite score": results[0],
        "holds no result of the test games": "heuristics",
    }
    for cause, given in refused.items():
        with pytest.raises(ValueError, match=cause):
            suite_score(given)
    with pytest.raises(ValueError, match="is one of the test games"):
        suite_score(results, "train")


def test_an_interrupted_split_resumes_but_not_with_another_agent(tmp_path):
    column, stop_at = 0, 11

    def agent(observations, masks):
        if observations[0, 127] == stop_at:  # the ranks of the game
            raise KeyboardInterrupt
        return masks.argmax(axis=1) if column == 0 else 416 - masks[:, ::-1].argmax(axis=1)

    how = {"deals": 22, "out": tmp_path, "keywords": {"observation": "compact", "shortcuts": True}, **QUIET}
    with pytest.raises(KeyboardInterrupt):
        evaluate_suite(agent, **how)
    kept = {path: path.read_bytes() for path in tmp_path.glob("test/*.json")}
    assert len(kept) == 2
    with pytest.raises(ValueError, match="no result for 6 of them"):
        suite_score(tmp_path)
    stop_at, column = 10**9, -1
    with pytest.raises(ValueError, match="played differently"):
        evaluate_suite(agent, **how)
    column = 0
    for cause, change in {
        "deals": {"validation": True},
        "seed": {"seed": 1},
        "trained": {"budget": 5},
        "wrapped": {"wrap": lambda env: env},
        "illegal_limit": {"illegal_limit": 3},
    }.items():
        with pytest.raises(ValueError, match=f"differs in its {cause}"):
            evaluate_suite(agent, **how | change)
    resumed = evaluate_suite(agent, **how)
    assert all(path.read_bytes() == content for path, content in kept.items())
    assert resumed.games == evaluate_suite(agent, **how | {"out": None}).games


def test_the_command_gives_the_score_and_report_draws_it(played, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(played[0], "mine")
    assert main(["suite", "--agent", "heuristic", "--deals", "25", "--out", "mine", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["score"] == played[1].score
    assert main(["report", "mine", "--baselines", "heuristic", "--out", "paper"]) == 0
    _, _, mine, published, *_ = capsys.readouterr().out.splitlines()
    assert mine.startswith(f"| 8 test games | mine †1 |  | {played[1].score:.3f} |")
    assert f"| heuristic (baseline) |  | {suite_score('heuristic').score:.3f} |" in published
    written = {path.name for path in (tmp_path / "paper").iterdir()}
    assert written == {"table.md", "table.csv", "table.tex", "scores.png", "scores.pdf"}
    assert main(["report", "mine", "mine/test/suite.yukon.json"]) == 2
    assert "either of the suite or of single games" in capsys.readouterr().err
    shutil.move("mine", "heuristic")
    assert [row.deals for row in dragon_env.report("./heuristic", baselines="heuristic").rows] == [25, 1000]
    with pytest.raises(ValueError, match="both a baseline and a folder"):
        suite_score("heuristic")


def test_the_figure_shows_each_rows_interval(played):
    made = dragon_env.report({"$mine": iter([played[1]])}, baselines=[])
    _games, *drawn = (tuple(line.get_xdata()) for line in made.scores().axes[0].lines[:4])
    assert drawn == [played[1].ci95, played[1].ci95_these_games, (played[1].score,)]


def test_a_long_name_leaves_the_figure_its_room(played):
    figure = dragon_env.report({"a long name " * 12: played[1]}, baselines=[]).scores()
    figure.draw_without_rendering()
    assert figure.axes[0].get_position().width > 0.6


def test_scores_are_compared_by_game_and_deal(played, capsys):
    folder, ours = played
    found, theirs = (
        dragon_env.compare(ours, suite_score("generalist-1m")),
        suite_score("generalist-1m").results,
    )
    gaps = [
        (mine.won - np.mean([seed[at].won[:25] for seed in theirs], axis=0)) / np.diff(scale(mine.game))
        for at, mine in enumerate(ours.results[0])
    ]
    assert (found.games, found.difference) == (8 * 25, pytest.approx(np.mean(gaps)))
    assert found.ci95[0] < found.difference < found.ci95[1]
    assert (found.ci95[0] < 0 < found.ci95[1]) == (found.p_value > 0.05)
    same = dragon_env.compare(ours, suite_score("heuristic"))
    assert (same.difference, same.only_first, same.p_value) == (0, 0, 1)
    assert main(["compare", str(folder), "generalist-1m", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["difference"] == found.difference
    assert main(["compare", "heuristic", "random-shortcuts", "--split", "train"]) == 0
    gap = suite_score("heuristic", "train").score - suite_score("random-shortcuts", "train").score
    assert f"difference: {gap:+.3f}" in capsys.readouterr().out
    for other, cause in [
        (ours.results[0][0], "only with another"),
        (suite_score("heuristic", "train"), "splits"),
    ]:
        with pytest.raises(ValueError, match=cause):
            dragon_env.compare(ours, other)


def policy_after_a_rollout(game, seed=0):
    network = Network(policy=True, seed=seed)
    rollouts = Rollouts(network, game, 4, 4)
    rollouts.play(0.99, 0.9)
    rollouts.learn(0.001, 16, Loss(), 0.0)
    return lambda rules: FastPolicy(rules.name, network.weights)


def test_specialists_have_no_one_score():
    results = [
        evaluate(policy_after_a_rollout(TRAIN[0].name, at)(rules), rules, 2) for at, rules in enumerate(TEST)
    ]
    with pytest.raises(ValueError, match="not of one agent"):
        suite_score(results)


def test_rules_that_were_trained_on_are_not_new_under_any_name():
    with registered(YUKON):
        policy = policy_after_a_rollout("yukon")
    found = suite_score([evaluate(policy(rules), rules, 2) for rules in TEST])
    assert "it was trained on the rules of suite.yukon" in found.outside_protocol[-1]

    def agent(observations, masks):
        raise AssertionError

    agent.identity = policy(TEST[0]).identity
    with pytest.raises(ValueError, match=r"trained on the rules of suite\.yukon"):
        evaluate_suite(agent)


def test_the_published_floors_and_verdicts_are_those_of_today():
    for rules in TEST:
        again = evaluate("random", rules, 20, keywords={"shortcuts": True})
        assert (again.won == baseline(rules, "random-shortcuts")[0].won[:20]).all()
        solved = zip(States.deal(rules, range(20)).solve(1000), dragon_env.verdicts(rules), strict=False)
        assert all(quick in (None, stored) for quick, stored in solved)

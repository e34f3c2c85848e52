"""The general judge and policy, which serve wherever a game has none of its own."""

import dataclasses
import json
import shlex

import gymnasium as gym
import numpy as np
import pytest

import dragon_agents
import dragon_env
from dragon_agents.cli import main as train
from dragon_env import GAMES, VALIDATION_DEALS, Game, Rules, advise, evaluate, review, suite, win_chance
from dragon_env.cli import main
from dragon_env.evaluation import luck
from dragon_env.judge import AnyGameJudgePlayer, Judge, JudgePlayer, general, weights_file
from dragon_env.language import Episode
from dragon_env.learning import FastPolicy
from dragon_env.toolkit import rules_digests, weights_digest

MINE = Rules("general-mine", "GeneralMine-v0", (2, 3, 3, 3, 3, 2, 2), same_suit=True, draw=3, ranks=7)
CALIBRATION = json.loads(general.CALIBRATION.read_bytes())


@pytest.fixture
def mine():
    dragon_env.register(MINE)
    yield MINE
    del GAMES[MINE.name], gym.registry[MINE.env_id]


@pytest.mark.parametrize("name", ["judge", "best", "fast-ppo"])
def test_the_general_weights_play_a_users_game_and_have_met_only_the_training_games(mine, name):
    result = evaluate(name, mine, VALIDATION_DEALS[:4], workers=1)
    assert result.wins > 2
    assert result.trained_on == rules_digests(suite("train"))
    assert result.weights_digest == dragon_env.load_agent(name, "suite.yukon").identity.weights_digest
    assert result.weights_digest != dragon_env.load_agent(name, "klondike3").identity.weights_digest


def test_an_agent_of_any_game_plays_as_it_does_when_told_its_game(mine):
    policy, judge = dragon_env.load_agent("fast-ppo", mine.name).weights, Judge.load(mine).weights
    for game in (mine, "dragon"):
        pairs = [
            (FastPolicy(None, policy), FastPolicy(game, policy)),
            (AnyGameJudgePlayer(judge), JudgePlayer(game, Judge(game, judge))),
        ]
        for pair in pairs:
            anywhere, here = (evaluate(agent, game, VALIDATION_DEALS[:4], workers=1) for agent in pair)
            assert [one.moves for one in anywhere.records] == [one.moves for one in here.records]
            assert anywhere.player_settings == here.player_settings


def test_where_calibration_is_not_known_no_percentage_is_given(mine, tmp_path, capsys):
    lost = next(one for one in evaluate("first", mine, VALIDATION_DEALS[:50]).records if not one.won)
    result, game = evaluate("first", mine, [lost.deal], out=tmp_path / "r.json"), lost.replayed()
    with pytest.raises(ValueError, match=r"general judge are not known to hold(.|\n)*dragon-train"):
        win_chance(mine, game.observation()[None])
    advice = advise(Game(mine, 20_000))
    assert sorted(one.action for one in advice) == sorted(Game(mine, 20_000).useful_moves())
    assert {one.win_chance for one in advice} == {None}
    found, quality = review(game), dragon_env.move_quality(result, workers=1)
    assert (found.chances, found.luck, {one.cost for one in found.mistakes}) == (None, None, {None})
    assert (quality.cost, quality.costs, {one.cost for one in quality.blunders}) == (None, None, {None})
    assert quality.relative_cost > 0
    assert found.judge == quality.judge == Judge.load(mine).name
    file = str(tmp_path / "r.json")
    for command in (
        ["advise", "--game", mine.name, "--deal", "20000"],
        ["explain", file, "--fair"],
        ["quality", file],
    ):
        assert main(command) == 0
        printed = capsys.readouterr().out.replace("95% interval", "")
        assert "general judge" in printed
        assert "%" not in printed
        assert " points" not in printed.replace("in points", "")


def test_the_judges_reward_needs_no_calibration(mine):
    episode = Episode(mine, reward="judge")
    episode.reset(deal=20_000)
    game = Game(mine, 20_000)
    for move in evaluate("judge", mine, [20_000]).records[0].moves:
        if not episode.done and episode.get_reward() == 0:
            episode.move(game.describe(move))
            game.play(move)
    assert 0 < episode.get_reward() < 1


def test_the_command_that_a_refusal_names_fits_a_judge_that_gives_win_chances(mine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(Judge.load(mine).remedy.splitlines()[-1])
    assert program == "dragon-train"
    assert train([*arguments, "--steps", "200", "--envs", "8", "--eval-deals", "2"]) == 0
    judge = Judge.load(mine, arguments[-1])
    assert judge.identity.starting_weights == weights_digest(weights_file("general"))
    assert 0 < win_chance(mine, Game(mine, 20_000).observation()[None], arguments[-1]) < 1
    assert not judge.name.startswith("general")


def test_a_run_on_several_games_plays_any_and_gives_no_win_chance(mine, tmp_path):
    games = ["dragon-mini", mine.name]
    settings = dragon_agents.Settings(game=games, learner="judge", steps=200, envs=8, eval_deals=2)
    dragon_agents.train(settings, tmp_path)
    assert evaluate(tmp_path, "dragon", 1).trained_on == rules_digests(map(GAMES.get, games))
    assert not Judge.load("dragon", tmp_path).calibrated


def test_win_chances_are_given_in_just_the_games_where_they_were_measured_to_hold():
    games = [*suite("test"), *suite("train")]
    assert CALIBRATION["weights_digest"] == weights_digest(general.GENERAL)
    for rules in games:
        found = CALIBRATION["games"].get(rules.name)
        holds = bool(found) and max(abs(np.subtract(found["won"], found["said"])) + found["error"]) <= 0.0515
        assert general.holds_in(dataclasses.replace(rules, name="other")) == Judge.load(rules).calibrated
        assert Judge.load(rules).calibrated <= holds
    assert not Judge.load("dragon", general.GENERAL).calibrated


def test_luck_stays_unbiased_under_a_badly_calibrated_judge(monkeypatch):
    monkeypatch.setattr(luck, "_OTHER_DEALS", 100)
    weights = Judge.load("dragon").weights
    judge = Judge("dragon", weights | {"out": -0.3 * weights["out"]})  # the worse it is, the more it likes it
    result = evaluate("heuristic", "dragon", VALIDATION_DEALS[:400], luck=judge, workers=1)
    found, (truth,) = result.luck_adjusted, dragon_env.baseline("dragon", "heuristic")
    starts = np.array([Game("dragon", deal).observation() for deal in VALIDATION_DEALS[:50]])
    assert judge.estimates(starts).mean() > truth.win_rate + 0.25
    assert found.ci95[0] < truth.win_rate < found.ci95[1] < found.ci95[0] + 0.12
    assert abs(found.luck) < 2.5 * found.luck_error


def test_the_suites_score_has_its_luck_taken_out_by_the_general_judge(monkeypatch):
    monkeypatch.setattr(luck, "_OTHER_DEALS", 5)
    ours, other = (
        dragon_env.evaluate_suite(name, deals=3, validation=True, luck=True, workers=1)
        for name in ("fast-ppo", "first")
    )
    adjusted = [one.luck_adjusted.win_rate for one in ours.results[0]]
    scaled = [
        (rate - game.floor) / (game.ceiling - game.floor)
        for rate, game in zip(adjusted, ours.games.values(), strict=True)
    ]
    assert ours.luck_adjusted.score == pytest.approx(np.mean(scaled))
    assert Judge.load("suite.yukon").name in str(ours)
    assert dragon_env.compare(ours, other, luck=True, workers=1).difference > 0

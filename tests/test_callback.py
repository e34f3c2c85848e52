"""`WinRateCallback`, with a user's own model."""

import csv
import json
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.callbacks import (
    CheckpointCallback,
    StopTrainingOnNoModelImprovement,
    StopTrainingOnRewardThreshold,
)
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from dragon_agents import CardPolicy
from dragon_env import VALIDATION_DEALS, evaluate, report
from dragon_env.engine.rules import GAMES
from dragon_env.runs.folder import load_training
from dragon_env.runs.identity import rules_digests
from dragon_env.sb3 import WinRateCallback, make_vec_env
from helpers import DATA

MINI = "DragonSolitaireMini-v0"


def batch(game="dragon-mini", **keywords):
    return make_vec_env(game, 8, **{"shortcuts": True, "observation": "compact"} | keywords)


def new_model(envs=None, policy=CardPolicy, seed=0, **keywords):
    envs = envs or batch()
    return MaskablePPO(policy, envs, n_steps=8, batch_size=8, n_epochs=1, seed=seed, device="cpu", **keywords)


def validated(agent, game="dragon-mini", deals=20, **how):
    return evaluate(agent, game, VALIDATION_DEALS[:deals], **how)


def best_of(watch):
    return max(watch.history, key=lambda result: result.wins)


def test_it_counts_steps_over_all_environments_and_keeps_the_model_that_wins_most(tmp_path):
    model, watch = (
        new_model(learning_rate=0.03),
        WinRateCallback(100, 60, best_model_save_path=tmp_path / "new" / "run"),
    )
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(320, watch).learn(128, watch, reset_num_timesteps=False).logger.close()
    rates = [result.win_rate for result in watch.history]
    rows = csv.DictReader((tmp_path / "progress.csv").read_text().splitlines())
    assert watch.timesteps == [104, 200, 304, 400]
    assert {(result.split, result.games) for result in watch.history} == {("validation", 60)}
    logged = [
        (int(row["time/total_timesteps"]), float(row["eval/win_rate"]))
        for row in rows
        if row["eval/win_rate"]
    ]
    assert logged == list(zip(watch.evaluations_timesteps, rates, strict=True))
    assert np.mean(watch.evaluations_results, axis=1).tolist() == pytest.approx(rates)
    assert (watch.last_mean_reward, watch.best_mean_reward) == (rates[-1], max(rates))
    best = evaluate(tmp_path / "new" / "run" / "best_model.zip", "dragon-mini", VALIDATION_DEALS[:60])
    assert best.records == watch.history[np.argmax(rates)].records
    assert watch.best_win_rate == max(rates) > min(rates)


def test_it_changes_nothing_of_the_training():
    watched, alone = new_model().learn(128, WinRateCallback(40, 3)), new_model().learn(128)
    torch.testing.assert_close(watched.policy.state_dict(), alone.policy.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("given", "evaluations"),
    [
        ({"callback_on_new_best": StopTrainingOnRewardThreshold(0.1)}, 1),
        ({"callback_on_new_best": StopTrainingOnRewardThreshold(1.1)}, 4),
        ({"callback_after_eval": StopTrainingOnNoModelImprovement(1)}, 3),
    ],
)
def test_the_stock_stopping_callbacks_go_by_wins(given, evaluations):
    new_model(learning_rate=0.0).learn(128, watch := WinRateCallback(32, 10, **given))
    assert len(watch.history) == evaluations


def test_it_plays_through_the_wrappers_of_the_training_or_refuses_before_any():
    def wrap(env):
        return gym.wrappers.NormalizeObservation(env)

    model = MaskablePPO(
        "MlpPolicy", wrap(gym.make("KlondikeDraw3-v0", mask="useful")), n_steps=16, batch_size=16
    )
    model.learn(16, watches := [WinRateCallback(16, 2), WinRateCallback(16, 2, wrap=wrap)])
    assert watches[0].history[0].records == watches[1].history[0].records
    assert (watches[0].history[0].game, watches[0].history[0].wrapped) == ("klondike3", True)
    with pytest.raises(ValueError, match="but wrap gives"):
        model.learn(16, WinRateCallback(wrap=lambda env: gym.wrappers.FrameStackObservation(env, 2)))
    assert model.num_timesteps == 0


@pytest.mark.parametrize(
    ("given", "cause"), [((0, 5), "every must be"), ((5, 10_001), "validation deals must be")]
)
def test_bad_arguments_are_named(given, cause):
    with pytest.raises(ValueError, match=cause):
        WinRateCallback(*given)


@pytest.mark.parametrize("by_loading", [False, True])
@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({"game": "klondike1"}, {"game": "klondike3"}),
        ({"shortcuts": False}, {}),
        ({"reveal": True}, {}),
        ({"critic": True}, {}),
    ],
)
def test_a_model_and_its_zip_play_in_its_present_environment(first, then, by_loading, tmp_path):
    model, game = new_model(batch(**first)), then.get("game", "dragon-mini")
    if by_loading:
        model.learn(64).save(tmp_path / "model")
        model = MaskablePPO.load(tmp_path / "model", batch(**then), device="cpu")
    else:
        model.learn(64, WinRateCallback(64, 4, best_model_save_path=tmp_path / "first")).set_env(
            batch(**then)
        )
    # Only with a critic is the task the same, so that the earlier model may be the best.
    folder = tmp_path / ("then" if "critic" in first else "first")
    model.learn(64, watch := WinRateCallback(64, 4, best_model_save_path=folder))
    (seen,) = watch.history
    stored = validated(folder / "best_model.zip", game, 4)
    assert (stored.records, stored.keywords, stored.assumed) == (seen.records, seen.keywords, None)
    assert (seen.game, seen.keywords["shortcuts"], seen.keywords["reveal"]) == (game, True, False)
    for result in (seen, stored, validated(model, game, 1)):
        assert result.labels == ["critic"] * ("critic" in first) + ["features"]
        assert result.trained_on == rules_digests([GAMES[game], GAMES[first.get("game", game)]])
        assert (result.budget is None) == by_loading


def test_its_best_win_rate_and_its_curve_begin_anew_in_another_game(tmp_path):
    watch = WinRateCallback(64, 10, best_model_save_path=tmp_path)
    model = new_model(batch(observation="cards")).learn(64, watch)
    model.set_env(batch("dragon", observation="cards"))
    model.learn(64, watch)
    easy, hard = (result.win_rate for result in watch.history)
    assert easy > hard == watch.best_win_rate
    assert load_training(tmp_path).curve == ([watch.moves], [hard])
    assert load_training(tmp_path / "earlier-1").curve[1] == [easy]


def last_move_only(env):
    return ActionMasker(env, lambda _: np.arange(417) == np.flatnonzero(env.unwrapped.action_masks())[-1])


def test_its_zip_is_refused_without_the_wrappers_that_change_its_play(tmp_path):
    def trained(wrap):
        watch = WinRateCallback(8, 20, best_model_save_path=tmp_path / wrap.__name__)
        new_model(wrap(gym.make(MINI, observation="compact", shortcuts=True)), "MlpPolicy").learn(8, watch)
        return tmp_path / wrap.__name__ / "best_model.zip", watch.history[0].records

    path, records = trained(last_move_only)
    assert validated(path, wrap=last_move_only).records == records
    for wrap, cause in ((None, "trained through ActionMasker"), (gym.Wrapper, "masks of its own")):
        with pytest.raises(ValueError, match=cause):
            validated(path, wrap=wrap)
    path, records = trained(gym.wrappers.NormalizeReward)
    assert validated(path).records == records


@pytest.mark.parametrize(("observation", "policy"), [("compact", "MlpPolicy"), ("cards", "MultiInputPolicy")])
def test_its_zip_has_the_statistics_of_vec_normalize(observation, policy, tmp_path):
    def stacked():
        return VecFrameStack(batch(observation=observation), 2)

    watch = WinRateCallback(64, 20, best_model_save_path=tmp_path)
    new_model(VecNormalize(stacked()), policy).learn(128, watch)
    path, best = tmp_path / "best_model.zip", best_of(watch)
    restored = MaskablePPO.load(path, VecNormalize.load(tmp_path / "vecnormalize.pkl", stacked()))
    for agent in (path, MaskablePPO.load(path), restored):
        assert (validated(agent).records, validated(agent).weights_digest) == (
            best.records,
            best.weights_digest,
        )
    with pytest.raises(ValueError, match="VecNormalize"):
        validated(MaskablePPO.load(path, stacked()))
    restored.learn(64).save(tmp_path / "later")
    with pytest.raises(ValueError, match="VecNormalize"):
        validated(tmp_path / "later")


def test_a_wrap_may_still_stand_in_for_the_frame_stack_of_its_zip(tmp_path):
    def wrap(env):
        return gym.wrappers.FlattenObservation(
            gym.wrappers.FrameStackObservation(env, 2, padding_type="zero")
        )

    watch = WinRateCallback(64, 20, best_model_save_path=tmp_path)
    new_model(VecFrameStack(batch(), 2), "MlpPolicy").learn(64, watch)
    for given in (None, wrap, gym.Wrapper):
        assert validated(tmp_path / "best_model.zip", wrap=given).records == watch.history[0].records


class Counting(gym.Wrapper):
    moves = 0

    def step(self, action):
        *outcome, info = self.env.step(action)
        self.moves += info.pop("steps", 1)
        return *outcome, info


@pytest.mark.parametrize("keywords", [{}, {"autoplay": True}, {"shortcuts": True}], ids=str)
def test_it_counts_single_moves_and_stops_at_its_budget(keywords, tmp_path):
    keywords = keywords | {"mask": "useful", "observation": "compact"}
    envs = DummyVecEnv([lambda: Counting(gym.make(MINI, **keywords))] * 2)
    watch = WinRateCallback(10**6, 2, budget=101, best_model_save_path=tmp_path)
    model = new_model(envs, "MlpPolicy").learn(16, watch)
    assert 16 <= watch.moves == sum(envs.get_attr("moves")) < 101
    model.learn(10**6, watch)
    assert 101 <= watch.moves == sum(envs.get_attr("moves")) < 140
    twin = WinRateCallback(10**6, 2, budget=101)
    new_model(make_vec_env(MINI, 2, **keywords), "MlpPolicy").learn(16, twin).learn(10**6, twin)
    assert (twin.moves, len(twin.history)) == (watch.moves, 1)
    for result in (validated(model), validated(tmp_path / "best_model.zip")):
        assert (result.budget, result.training_moves, result.training_settings["seed"]) == (101, 101, 0)
    assert validated(model.learn(16)).budget is None
    assert validated(model.learn(16, WinRateCallback())).budget is None


def test_weights_from_elsewhere_have_no_known_budget():
    model = new_model()
    model.policy.load_state_dict(new_model(seed=1).policy.state_dict())
    assert validated(model.learn(64, WinRateCallback())).budget is None


def test_its_folder_is_a_run_that_goes_on_from_a_checkpoint_and_is_drawn(tmp_path):
    def watching():
        return WinRateCallback(64, 20, best_model_save_path=tmp_path / "run")

    first, second = watching(), watching()
    new_model().learn(128, [first, CheckpointCallback(12, tmp_path)])
    MaskablePPO.load(tmp_path / "rl_model_96_steps", batch()).learn(64, second)
    training, best = load_training(tmp_path / "run"), validated(tmp_path / "run" / "best_model.zip")
    moves, rates = training.curve
    assert rates == [result.win_rate for result in first.history + second.history]
    assert moves[0] < moves[1] == first.moves < moves[2] == second.moves == training.budget == best.budget
    assert (best.win_rate, best.weights_digest) == (max(rates), training.identity.weights_digest)
    report({"mine": tmp_path / "run"}).save(tmp_path / "paper")
    assert (tmp_path / "paper" / "curves.png").exists()


def without_record(path):
    """As earlier releases wrote it."""
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    members["data"] = json.dumps(json.loads(members["data"]) | {"dragon_training": None})
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


@pytest.mark.parametrize("change", ["nothing", "deals", "release"])
def test_a_better_model_is_never_replaced_by_a_worse(change, tmp_path):
    def run(seed, folder, deals=40):
        watch = WinRateCallback(8, deals, best_model_save_path=folder)
        new_model(make_vec_env(MINI, 1, mask="useful"), "MlpPolicy", seed).learn(8, watch)
        return watch.history[0].wins

    deals = 30 if change == "deals" else 40
    wins = {seed: run(seed, None, deals) for seed in range(3)}
    worse, better = min(wins, key=wins.get), max(wins, key=wins.get)
    for order, kept_aside in (((better, worse), False), ((worse, better), True)):
        run(order[0], folder := tmp_path / str(order))
        if change == "release":
            without_record(folder / "best_model.zip")
        run(order[1], folder, deals)
        assert validated(folder / "best_model.zip", deals=deals).wins == wins[better] > wins[worse]
        assert load_training(folder).seed == better
        assert (folder / "earlier-1" / "best_model.zip").exists() == kept_aside


def test_a_released_folder_opens_and_plays_as_it_did():
    folder = DATA / "formats" / "sb3-3"
    training, result = load_training(folder), validated(folder / "best_model.zip")
    assert (result.wins, result.budget, result.labels) == (training.best.wins, 1000, ["critic"])
    assert result.weights_digest == training.identity.weights_digest
    assert VecNormalize.load(folder / "vecnormalize.pkl", VecFrameStack(batch(), 2)).obs_rms.count > 64

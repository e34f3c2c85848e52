"""`WinRateCallback`, with a user's own model."""

import csv

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import StopTrainingOnNoModelImprovement, StopTrainingOnRewardThreshold
from stable_baselines3.common.logger import configure

from dragon_agents import CardPolicy
from dragon_env import VALIDATION_DEALS, evaluate
from dragon_env.sb3 import WinRateCallback, make_vec_env


def new_model(envs=None, **keywords):
    envs = envs or make_vec_env("dragon-mini", 8, seed=0, shortcuts=True, observation="compact")
    return MaskablePPO(
        CardPolicy, envs, n_steps=8, batch_size=64, n_epochs=1, seed=0, device="cpu", **keywords
    )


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
    assert [float(row["eval/win_rate"]) for row in rows if row["eval/win_rate"]] == rates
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

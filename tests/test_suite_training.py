"""Training on the suite."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

import dragon_agents
import dragon_env
from dragon_agents import CardNetwork, CardPolicy, Settings
from dragon_agents.cli import main
from dragon_env import VALIDATION_DEALS, States, evaluate, evaluate_suite, suite
from dragon_env.runs.folder import load_training
from dragon_env.sb3 import callback, make_vec_env
from dragon_env.toolkit import rules_digests
from helpers import YUKON, registered

TINY = {"envs": 16, "rollout_steps": 8, "batch_size": 64, "eval_deals": 32, "width": 4}
TEST = suite("test")


def test_a_run_meets_only_training_games_resumes_and_plays_any_game(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    evaluated = []

    def quick(model, game, deals, **keywords):
        """Without playing, as an untrained network wanders to the step limit in each of 32 games."""
        evaluated.append((game, list(deals)))
        return SimpleNamespace(wins=deals[0] % 2, cut_off=0)

    monkeypatch.setattr(callback, "evaluate", quick)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    assert main(["--game", "suite", "--steps", "128", *flags]) == 0
    assert evaluated[:32] == [(rules.name, [VALIDATION_DEALS[at]]) for at, rules in enumerate(suite("train"))]
    assert main(["--game", "Suite", "--resume", "--steps", "256"]) == 0
    assert "16 of 32 deals" in capsys.readouterr().out
    run = tmp_path / "runs" / "suite-seed0"
    assert "dragon suite --agent" in dragon_env.report(run).notes[0]

    assert evaluate(run, "dragon", 2).keywords["show_rules"] is True
    found = evaluate_suite(run, deals=1, out=run, workers=1)
    assert "training seed" in str(found)
    assert [row.score for row in dragon_env.report(run, baselines=[]).rows] == [found.score]
    tuned = dragon_agents.train(Settings(game=TEST[0], init=str(run), steps=128, **TINY), tmp_path / "tuned")
    assert tuned["settings"]["game"] == TEST[0].name
    assert evaluate(tmp_path / "tuned", TEST[0], 1).labels == ["init", "features"]
    with pytest.raises(ValueError, match=r"this agent plays suite\.yukon"):
        evaluate_suite(tmp_path / "tuned")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"game": ["suite", "suite"]}, "each once"),
        ({"game": []}, "one or more"),
        ({"eval_deals": 31}, "at least 32"),
    ],
)
def test_settings_that_do_not_fit_the_suite_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        Settings(**{"game": "suite"} | changes)


def test_a_users_game_called_suite_stays_theirs():
    with registered(replace(YUKON, name="suite", env_id="Mine-v0")):
        assert Settings(game="suite").env_id == "Mine-v0"
        assert not CardNetwork("suite").reads_rules


def test_the_network_reads_each_positions_own_rules():
    network, parts = CardNetwork("suite"), [States.deal(rules, [20_000]) for rules in TEST]
    seen = [{key: torch.tensor(array) for key, array in part.observe("cards").items()} for part in parts]
    masks = torch.tensor(np.concatenate([part.masks() for part in parts])).bool()
    mixed = {key: torch.cat([one[key] for one in seen]) for key in seen[0]}
    logits, values = network(mixed, masks)
    alone = torch.cat([network(one, mask[None])[0] for one, mask in zip(seen, masks, strict=True)])
    assert torch.allclose(logits, alone, atol=1e-5)
    assert (network(mixed | {"rules": mixed["rules"].roll(1, 0)}, masks)[1] != values).all()


@pytest.mark.parametrize("observation", ["planes", "compact"])
def test_card_policy_needs_no_keywords_there_and_its_zip_plays_a_test_game(observation, tmp_path):
    envs = make_vec_env("SolitaireSuite-v0", 8, games=TEST[:3], shortcuts=True, observation=observation)
    model = MaskablePPO(CardPolicy, envs, n_steps=4, batch_size=32, n_epochs=1).learn(32)
    model.save(tmp_path / "model")
    assert evaluate(tmp_path / "model.zip", TEST[4], 2).records == evaluate(model, TEST[4], 2).records
    with pytest.raises(ValueError, match=r"suite\.yukon, so the test games are not new"):
        evaluate_suite(model)
    with pytest.raises(ValueError, match="its environment plays many"):
        MaskablePPO(CardPolicy, envs, policy_kwargs={"game": "dragon"})


def test_a_run_on_a_list_of_games_keeps_a_users_rules_and_plays_any_game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.json").write_text(json.dumps(YUKON.to_dict()))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (TINY | {"eval_deals": 2}).items()]
    assert main(["--game", "Dragon-Mini", "mine.json", "--steps", "128", *flags]) == 0
    with registered(YUKON):  # to forget them
        games = [dragon_env.GAMES["dragon-mini"], YUKON]
    assert main(["--resume", "--steps", "256"]) == 0
    training = load_training(run := tmp_path / "runs" / "2-games-seed0")
    assert (Settings.parse(training.settings).games, training.on_suite) == (games, False)
    assert training.identity.trained_on == rules_digests(games)
    assert evaluate(run, "klondike3", 1).games == 1

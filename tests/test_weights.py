"""Weights files: older ones open, damaged ones are refused, and a user's rules go with them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import dragon_agents
from dragon_agents import Settings, storage
from dragon_agents.ppo import make_model
from dragon_env import GAMES, VALIDATION_DEALS, evaluate
from dragon_env.runs.folder import load_training
from dragon_env.toolkit import (
    RunFolder,
    WeightsHeader,
    read_header,
    read_weights,
    rules_digests,
    weights_digest,
    write_weights,
)
from helpers import DATA, YUKON, needs, registered

TINY = {"steps": 64, "envs": 4, "batch_size": 64, "eval_deals": 5, "width": 4}


def rewrite(path, change):
    """Let `change` edit the header and the tensors of a weights file."""
    with safetensors.safe_open(path, framework="pt") as file:
        header = json.loads(file.metadata()["dragon"])
    tensors = safetensors.torch.load(path.read_bytes())
    change(header, tensors)
    path.write_bytes(safetensors.torch.save(tensors, {"dragon": json.dumps(header)}))


@pytest.fixture
def checkpoint(tmp_path):
    return Path(shutil.copytree(DATA / "formats" / "run-1", tmp_path / "run")) / "checkpoint.safetensors"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header, _: header.update(version=99), "version 99"),
        (lambda header, _: header.pop("format"), "no dragon-weights header"),
        (lambda header, _: header.pop("steps"), "damaged: steps"),
        (lambda header, _: header.update(steps="64"), "damaged: steps"),
        (lambda header, _: header.update(settings=[]), "damaged: settings"),
        (lambda header, _: header["evaluations"][0].pop("wins"), "damaged: evaluations.0.wins"),
        (lambda header, _: header["evaluations"][1].update(wins=6), "more wins than games"),
        (lambda header, _: header["settings"].update(width=5), "do not fit"),
        (lambda _, tensors: tensors.update({"optimizer.x": torch.zeros(1)}), "fits no weight"),
        (lambda _, tensors: tensors.update({"optimizer.0.exp_avg": torch.zeros(1)}), "fits no weight"),
        (lambda _, tensors: tensors.pop("optimizer.0.exp_avg"), "state is missing"),
    ],
)
def test_a_damaged_or_newer_checkpoint_is_refused(checkpoint, change, cause):
    rewrite(checkpoint, change)
    with pytest.raises(ValueError, match=cause):
        dragon_agents.resume(checkpoint.parent, steps=128)


def test_a_file_that_is_no_weights_is_refused(checkpoint):
    checkpoint.write_bytes(b"not weights at all")
    with pytest.raises(ValueError, match="cannot read"):
        dragon_agents.load(checkpoint)


def test_loaded_weights_keep_no_file_mapped(checkpoint):
    needs(Path("/proc/self/maps").exists(), "this system does not list mapped files")
    stored = storage.load(checkpoint)
    tensors = stored.tensors(framework="torch")
    assert tensors
    assert str(checkpoint) not in Path("/proc/self/maps").read_text()


def test_a_version_1_mlp_opens_though_its_width_was_ignored(checkpoint):
    weights = make_model(Settings(policy="mlp"), "cpu").policy.state_dict()
    assert weights["action_net.weight"].shape == (417, 64)

    def make_it_an_mlp(header, tensors):
        header["settings"] |= {"policy": "mlp", "width": 4, "rounds": 3}
        tensors.clear()
        tensors.update({f"policy.{key}": value for key, value in weights.items()})

    rewrite(checkpoint, make_it_an_mlp)
    torch.testing.assert_close(dragon_agents.load(checkpoint).policy.state_dict(), weights)


def test_a_version_1_run_with_shortcuts_resumes_and_claims_no_count_of_environment_steps(checkpoint):
    rewrite(checkpoint, lambda header, _: header["settings"].update(shortcuts=True, autoplay=False))
    result = dragon_agents.resume(checkpoint.parent, steps=128)
    assert (result["steps"], result["environment_steps"]) == (128, None)


@pytest.mark.parametrize("sample", ["run-2", "run-3", "run-4", "run-5"])
def test_a_stored_run_resumes(sample, tmp_path):
    shutil.copytree(DATA / "formats" / sample, tmp_path / "run")
    earlier = json.loads((tmp_path / "run" / "result.json").read_text())
    assert dragon_agents.resume(tmp_path / "run")["evaluations"] == earlier["evaluations"]
    result = dragon_agents.resume(tmp_path / "run", budget=2000)
    assert result["settings"]["shortcuts"] == earlier["settings"]["shortcuts"]
    assert result["evaluations"][:-1] == earlier["evaluations"]
    assert earlier["environment_steps"] < result["environment_steps"] <= 2000


def test_a_run_that_left_autoplay_out_of_its_budget_resumes_by_steps(tmp_path):
    run = shutil.copytree(DATA / "formats" / "run-2-overlap", tmp_path / "run")
    with pytest.raises(ValueError, match=r"did not count single moves.* 960 of 960"):
        dragon_agents.resume(run, budget=2000)
    assert dragon_agents.resume(run)["steps"] == 960
    result = dragon_agents.resume(run, steps=1024)
    assert [(point["steps"], point.get("environment_steps")) for point in result["evaluations"]] == [
        (0, None),
        (960, None),
        (1024, None),
    ]
    assert dragon_agents.load(run).identity.budget is None


def test_a_users_rules_are_stored_with_the_weights(tmp_path):
    with registered(YUKON):
        result = dragon_agents.train(Settings(YUKON.name, **TINY), tmp_path)
    assert YUKON.name not in GAMES
    agent = dragon_agents.load(tmp_path)
    assert GAMES[YUKON.name] == YUKON
    with registered(YUKON):  # to forget them again
        assert Settings.parse({"rules": YUKON.to_dict()}).game == YUKON.name
        with pytest.raises(ValueError, match="the rules are those of"):
            dragon_agents.resume(tmp_path, game="dragon")
        assert evaluate(agent, YUKON.name, VALIDATION_DEALS[:5]).wins == result["best"]["wins"]


@pytest.mark.parametrize(
    ("sample", "budget", "moves", "games", "unit"),
    [
        ("run-1", None, None, ["dragon"], "the agent's own actions"),
        ("run-3", 1000, 997, ["dragon"], None),
        ("run-4", 1000, 905, [], None),  # its starting weights may have met any game
        ("run-5", 1997, 1944, ["dragon"], None),
    ],
)
def test_a_stored_run_has_one_identity(sample, budget, moves, games, unit):
    run = RunFolder(DATA / "formats" / sample)
    training, best = load_training(run.path), read_header(run.best).identity
    assert best.weights_digest == weights_digest(str(run.best))
    assert best.but(weights_digest=None) == training.identity.but(weights_digest=None)
    assert (best.budget, best.training_moves, training.unit) == (budget, moves, unit)
    assert best.trained_on == (rules_digests(GAMES[game] for game in games) or None)


def test_a_later_stage_goes_on_from_the_weights_that_it_names():
    first, second = RunFolder(DATA / "formats" / "run-3"), RunFolder(DATA / "formats" / "run-5")
    training = load_training(second.path)
    assert training.identity.starting_weights == first.weights_digest()
    assert training.identity.weights_digest == second.weights_digest()
    assert training.curve[0] == [997, 1944]


def test_older_best_weights_have_the_budget_of_their_own_run_alone(tmp_path):
    run = RunFolder(shutil.copytree(DATA / "formats" / "run-3", tmp_path / "run"))

    def lengthen(header, _):
        header["settings"]["budget"], header["environment_steps"] = 5000, 4990

    rewrite(run.checkpoint, lengthen)
    assert (read_header(run.best).budget, read_header(run.best).identity.training_moves) == (5000, 4990)
    rewrite(run.checkpoint, lambda header, _: header["settings"].update(seed=7))
    assert read_header(run.best).budget == 1000


def test_loaded_weights_are_those_that_were_read(checkpoint):
    stored, before = storage.load(checkpoint), read_weights(checkpoint)[1]
    checkpoint.unlink()
    np.testing.assert_equal(stored.tensors(), before)


@pytest.mark.parametrize(("framework", "tensor"), [("numpy", np.asarray), ("torch", torch.as_tensor)])
def test_tensors_come_back_whatever_their_strides(framework, tensor, tmp_path):
    whole = tensor(np.arange(12.0).reshape(3, 4))
    tensors = {"turned": whole.T, "gapped": whole[:, ::2], "whole": whole, "single": tensor(3.0)}
    header = WeightsHeader(settings={}, steps=0, evaluations=[])
    write_weights(tmp_path / "weights", header, tensors, framework)
    back = read_weights(tmp_path / "weights", framework)[1]
    assert {name: back[name].tolist() for name in back} == {name: tensors[name].tolist() for name in tensors}

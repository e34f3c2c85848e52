"""Each example runs. Those for other trainers stop at an illegal move, so ending well means none."""

import os
import re
import runpy
import subprocess
import sys

import pytest
import torch

import learners
from dragon_env import VALIDATION_DEALS, States, evaluate
from dragon_env.formats.baselines import load_scored
from dragon_env.runs.folder import load_training
from helpers import ROOT, needs, needs_module

EXAMPLES = ROOT / "agents" / "examples"


def run(name, size, folder, python=sys.executable):
    done = subprocess.run([python, EXAMPLES / name, str(size)], capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "size", "printed"),
    [
        ("own_agent.py", 300, "of these two runs"),
        ("own_reward.py", 4096, "4,096 single moves"),
        ("single_file_ppo.py", 4096, "single moves of training"),
    ],
)
def test_an_example_runs(name, size, printed, tmp_path):
    report = run(name, size, tmp_path)
    assert printed in report
    assert "refused" not in report


def run_here(name, size, monkeypatch):
    """The names that an example leaves."""
    monkeypatch.setattr(sys, "argv", [name, str(size)])
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_the_stock_mlp_learns_with_masks(monkeypatch):
    names = run_here("stock_mlp.py", 16_384, monkeypatch)
    model, result = names["model"], names["result"]
    assert (model.num_timesteps, result.budget, result.illegal_actions) == (16_384, 16_384, 0)
    assert model.policy.action_net.bias.any()  # it starts at 0
    assert len(model.ep_success_buffer) == 100  # only moves in the mask bring so many games to an end
    # So short a training wins no more games, but it learns their values. Untrained, this error is 0.14.
    assert ((model.rollout_buffer.values - model.rollout_buffer.returns) ** 2).mean() < 0.05


def test_the_q_learner_learns_inside_its_budget():
    example = runpy.run_path(str(EXAMPLES / "q_learning.py"))
    agent, curve = example["train"]("klondike3", 60_000, seed=1, deals=40)
    assert 45_000 < curve[-1]["steps"] <= 60_000
    assert evaluate(agent, "klondike3", VALIDATION_DEALS[:40]).wins == max(point["wins"] for point in curve)
    torch.manual_seed(1)  # for the weights that it started from
    before, after = (
        evaluate(one, "klondike3", VALIDATION_DEALS[40:340])
        for one in (example["QAgent"]("klondike3"), agent)
    )
    assert (after.budget, after.win_rate > before.ci95[1]) == (60_000, True)


def test_the_recurrent_policy_plays_by_what_it_remembers():
    agent, curve = runpy.run_path(str(EXAMPLES / "recurrent_ppo.py"))["train"](6000, deals=4)
    assert 4096 < curve[-1]["steps"] <= 6000  # its one rollout of 4096 actions, and the moves of autoplay
    result = evaluate(agent, "klondike3", VALIDATION_DEALS[:4])
    assert (result.keywords["memory"], result.illegal_actions, result.wins) == (False, 0, curve[0]["wins"])
    assert agent.states.any(dim=1).all()
    assert agent.network.head.weight.any()  # it starts at 0


def test_the_transformer_trains_and_reads_only_plain_facts(monkeypatch, capsys):
    network = run_here("attention.py", 3000, monkeypatch)["Attention"](None)
    assert "of 6 validation deals" in capsys.readouterr().out
    states = States.deal("dragon", VALIDATION_DEALS[:5])
    seen, masks = states.observe("cards"), torch.tensor(states.masks("useful", shortcuts=True)).bool()
    plain = {key: torch.tensor(array).float() for key, array in seen.items() if "derived" not in key}
    logits, values = network(plain, masks)
    assert len(set(logits[masks].tolist())) == masks.sum() > 5
    assert torch.allclose(
        network({key: one[3:] for key, one in plain.items()}, masks[3:])[1], values[3:], atol=1e-5
    )


def test_torchrl(tmp_path):
    needs_module("torchrl")
    assert re.search(r"4096 steps: progress 0\.\d", run("torchrl_ppo.py", 4096, tmp_path))


def test_rllib(tmp_path):
    needs(python := os.environ.get("RLLIB_PYTHON"), "$RLLIB_PYTHON names no Python with the rllib extra")
    assert re.search(r"4\d{3} steps: progress 0\.\d", run("rllib_ppo.py", 2, tmp_path, python))


def test_rl_zoo(tmp_path):
    needs(python := os.environ.get("RL_ZOO_PYTHON"), "$RL_ZOO_PYTHON names no Python with rl_zoo3")
    run("rl_zoo_ppo.py", 3000, tmp_path, python)
    folder = tmp_path / "zoo" / "seed0"
    result = evaluate(folder / "best_model.zip", "dragon", VALIDATION_DEALS[:30])
    assert (result.budget, result.illegal_actions, result.assumed) == (3000, 0, None)
    assert load_training(folder).curve == ([3000], [result.win_rate])


def test_every_example_has_a_test():
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").glob("test_*.py"))
    assert [path.name for path in EXAMPLES.glob("*.py") if f'"{path.name}"' not in tests] == []


def test_the_rows_are_listed_without_torch():
    code = "import sys, learners; learners.all_rows(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT / "benchmarks").returncode == 0


@pytest.mark.parametrize("label", ["dragon/ppo-1m", "dragon/q-1m"])
def test_a_row_of_the_leaderboard_is_trained_and_stored_once(label, tmp_path, monkeypatch):
    monkeypatch.setattr(learners, "SEEDS", range(2))
    row = next(row for row in learners.all_rows() if row.label == label)
    small = {"deals": 4} if row.example else {"eval_deals": 4, "envs": 16, "batch_size": 128}
    row = row._replace(settings=row.settings | small | {"budget": 2500}, deals=6)
    learners.run_row(row, tmp_path, out=tmp_path / "row.json")
    stored = load_scored(tmp_path / "row.json")
    assert [(one.games, one.training.seed) for one in stored] == [(6, 0), (6, 1)]
    assert all(0 < one.training.moves <= one.budget == 2500 for one in stored)
    monkeypatch.delattr(learners, "_train")
    learners.run_row(row, tmp_path, out=tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "row.json").read_bytes()

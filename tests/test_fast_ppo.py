"""Runs of the two compiled learners."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dragon_agents
from dragon_agents import Settings, storage
from dragon_agents.cli import main
from dragon_env import VALIDATION_DEALS, evaluate, win_chance
from dragon_env.judge import SHAPES, weights_file
from dragon_env.toolkit import NETWORK, OPTIMIZER, RunFolder, read_weights, weights_digest, write_weights
from helpers import ROOT, YUKON, registered, run_python

TINY = {"learner": "fast-ppo", "envs": 16, "rollout_steps": 8, "batch_size": 64, "eval_deals": 10}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]


def latest(folder, prefix=NETWORK):
    return storage.load(RunFolder(folder).checkpoint).tensors(prefix)


def test_it_learns_within_its_budget_and_leaves_a_runs_folder(tmp_path):
    settings = Settings("klondike3", learner="fast-ppo", budget=600_000, eval_every=300_000, eval_deals=500)
    result = dragon_agents.train(settings, tmp_path)
    first, *_, last = result["evaluations"]
    assert first["wins"] < 100 < 130 < last["wins"]
    assert 550_000 < result["environment_steps"] <= 600_000
    played = evaluate(tmp_path, "klondike3", VALIDATION_DEALS[:500], workers=1)
    assert (played.wins, played.illegal_actions) == (result["best"]["wins"], 0)
    folder = RunFolder(tmp_path)
    assert folder.curve.exists()
    assert "rollout/success_rate" in folder.scalars.read_text()
    board = EventAccumulator(str(folder.tensorboard)).Reload()
    assert board.Scalars("eval/win_rate")[-1].value == pytest.approx(last["wins"] / 500)
    assert dragon_agents.resume(tmp_path)["evaluations"] == result["evaluations"]


@pytest.mark.parametrize("learner", [TINY, {"learner": "judge", "envs": 40, "nodes": 4, "eval_deals": 1}])
def test_a_seed_and_a_thread_count_give_the_same_weights(tmp_path, learner):
    digests = []
    for run, seed in enumerate([0, 0, 1]):
        dragon_agents.train(Settings(steps=1024, seed=seed, threads=3, **learner), tmp_path / str(run))
        digests.append(weights_digest(tmp_path / str(run) / "checkpoint.safetensors"))
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    "change",
    [
        *({"reward": "progress"}, {"starts": 1}, {"epochs": 2}, {"gamma": 0.5}, {"gae_lambda": 0.5}),
        *({"clip_range": 0.001}, {"entropy_weight": 1.0}, {"value_weight": 0.1}, {"thinning": 0.0}),
        *({"learning_rate": 0.1}, {"schedule": "constant"}, {"warmup": 0.9}),
        *({"entropy_decay": 0.0}, {"muon": False}, {"luck_out": False}, {"settled": 1.0}),
    ],
    ids=str,
)
def test_each_setting_changes_the_weights(tmp_path, change):
    for name, changes in (("plain", {}), ("changed", change)):
        dragon_agents.train(Settings("dragon-mini", steps=256, **TINY | changes), tmp_path / name)
    assert not np.array_equal(*(latest(tmp_path / name)["mixer"] for name in ("plain", "changed")))


def test_both_learners_and_the_shipped_agent_need_no_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('No module named torch', name='torch')")
    code = f"""
from dragon_agents.cli import main as train
from dragon_env.cli import main
assert train({FLAGS} + ["--steps=256", "--threads=2", "--init=dragon", "--out=a"]) == 0
assert train("--learner judge --steps 50 --envs 8 --eval-deals 2 --out b".split()) == 0
for agent in ("a", "b", "fast-ppo"):
    assert main(["eval", "--agent", agent, "--deals", "5"]) == 0
assert train(["--out=c"]) == 2
"""
    run_python("-c", code, cwd=tmp_path)


def test_a_killed_run_resumes_on_other_threads(tmp_path):
    checkpoint = tmp_path / "checkpoint.safetensors"
    flags = [*FLAGS, "--steps=1000000000", "--eval-every=1024", "--threads=2", f"--out={tmp_path}"]
    with subprocess.Popen([sys.executable, ROOT / "train.py", *flags], stderr=subprocess.DEVNULL) as process:
        try:
            while not (checkpoint.exists() and storage.load(checkpoint).header.steps):
                assert process.poll() is None
                time.sleep(0.05)
        finally:
            process.kill()
    stopped, before = storage.load(checkpoint).header, latest(tmp_path, OPTIMIZER)
    assert main(["--resume", f"--out={tmp_path}", f"--steps={stopped.steps + 128}", "--threads=1"]) == 0
    assert storage.load(checkpoint).header.evaluations[:-1] == stopped.evaluations
    after = latest(tmp_path, OPTIMIZER)
    assert after["0.step"] == before["0.step"] + 2
    assert (after["2.exp_avg_sq"] >= 0.998 * before["2.exp_avg_sq"]).all()  # Adam has kept its memory


def test_seeds_train_side_by_side_on_rules_of_ones_own(tmp_path):
    with registered(YUKON) as name:
        folders = dragon_agents.train_seeds(Settings(name, steps=256, **TINY), [0, 1], tmp_path, workers=1)
        results = [evaluate(folder, name, 3) for folder in folders]
    assert [one.training_settings["seed"] for one in results] == [0, 1]
    assert results[0].weights_digest != results[1].weights_digest


def test_each_learner_can_start_from_the_others_trunk(tmp_path):
    still = ["--learning-rate=0", "--steps=1", "--eval-deals=1", "--envs=32"]
    assert main(["--learner=fast-ppo", "--init=judge", f"--out={tmp_path / 'a'}", *still]) == 0
    assert main(["--learner=judge", f"--init={tmp_path / 'a'}", f"--out={tmp_path / 'b'}", *still]) == 0
    shipped = storage.load(weights_file("dragon")).tensors(NETWORK)
    assert all(np.array_equal(latest(tmp_path / "b")[name], shipped[name]) for name in SHAPES)
    with pytest.raises(ValueError, match="its learner was fast-ppo"):
        win_chance("dragon", np.zeros((0, 124), np.uint8), tmp_path / "a")


def test_a_judges_budget_counts_the_moves_of_its_search(tmp_path):
    settings = Settings(learner="judge", budget=60_000, envs=8, eval_deals=1)
    result = dragon_agents.train(settings, tmp_path)
    assert 30_000 < result["environment_steps"] <= 60_000
    assert result["environment_steps"] > 10 * result["steps"]  # a game itself has some 4 moves a turn


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--width=8"], "width has no effect on the fast-ppo learner"),
        (["--optimizer=adamw"], "optimizer has no effect"),
        (["--reveal"], "reveal has no effect"),
        (["--no-shortcuts"], "always plays with shortcuts"),
        (["--device=cuda"], "learns on the CPU"),
        (["--init=ppo"], "those of the learner ppo"),
        (["--envs=8192", "--rollout-steps=64"], "at most 131,072 steps"),
        (["--budget=100"], "budget must hold at least one rollout"),
        (["--game=suite"], "at least 32"),
    ],
)
def test_what_it_cannot_do_is_refused(tmp_path, capsys, flags, cause):
    assert main([*FLAGS, *flags, f"--out={tmp_path / 'run'}"]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_damaged_and_foreign_weights_are_refused(tmp_path):
    dragon_agents.train(Settings(steps=128, **TINY), tmp_path)
    header, tensors = read_weights(checkpoint := tmp_path / "checkpoint.safetensors")
    write_weights(checkpoint, header.model_copy(update={"layout": "0123"}), tensors)
    with pytest.raises(ValueError, match="feature layout 0123"):
        dragon_agents.load(checkpoint)
    del tensors["optimizer.3.exp_avg"]
    write_weights(checkpoint, header, tensors)
    with pytest.raises(ValueError, match=r"damaged: it has no 3\.exp_avg"):
        dragon_agents.resume(tmp_path, steps=256)


def test_a_judges_run_from_torchs_time_resumes(tmp_path):
    """It counted no moves, and its optimizer has a step for each array."""
    header, tensors = read_weights(weights_file("dragon-mini"))
    for number, shape in enumerate(SHAPES.values()):
        tensors |= {f"optimizer.{number}.{name}": np.ones(shape, "f") for name in ("exp_avg", "exp_avg_sq")}
        tensors[f"optimizer.{number}.step"] = np.array(7, "f")
    for path in (RunFolder(tmp_path).best, RunFolder(tmp_path).checkpoint):
        write_weights(path, header.model_copy(update={"environment_steps": None}), tensors)
    assert dragon_agents.resume(tmp_path, steps=header.steps + 1)["environment_steps"] is None
    assert latest(tmp_path, OPTIMIZER)["0.step"] > 7


@pytest.mark.parametrize(
    ("schedule", "shares"),
    [
        ("linear", [0.5, 1, 1, 0.75, 0.5, 0.25]),
        ("cosine", [0.5, 1, 1, 0.854, 0.5, 0.146]),
        ("constant", [0.5, *[1] * 5]),
    ],
)
def test_the_learning_rate_warms_up_and_follows_its_schedule(tmp_path, schedule, shares):
    settings = Settings(steps=6 * 128, learning_rate=0.01, warmup=1 / 3, schedule=schedule, **TINY)
    dragon_agents.train(settings, tmp_path)
    lines = (line.split(",") for line in RunFolder(tmp_path).scalars.read_text().splitlines())
    rates = [json.loads(value) for *_, name, value in lines if name == "train/learning_rate"]
    assert rates == pytest.approx([0.01 * share for share in shares], abs=1e-5)

import csv
import json
import signal
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env as make_sb3_vec_env
from stable_baselines3.common.logger import HParam, Image
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dragon_agents
from dragon_agents import CardPolicy, Settings, storage
from dragon_agents.cli import main
from dragon_agents.ppo import make_model
from dragon_env import VALIDATION_DEALS, States, evaluate, report
from dragon_env.statistics import wilson_interval
from helpers import ROOT, YUKON

TINY = {"steps": 512, "envs": 16, "rollout_steps": 8, "batch_size": 64, "eval_every": 256, "eval_deals": 20}
KEYWORDS = {"mask": "useful", "repeats": "mask", "observation": "compact", "illegal": "raise"}


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.json").write_text(json.dumps(TINY))
    return ["--settings", "tiny.json"]


def test_the_default_agent_learns_and_its_best_weights_are_kept(tmp_path):
    settings = Settings(steps=60_000, envs=128, eval_every=20_000, eval_deals=1000)
    result = dragon_agents.train(settings, tmp_path)
    first, best = result["evaluations"][0], result["best"]
    assert best["wins"] == max(point["wins"] for point in result["evaluations"])
    assert best["ci95"][0] > max(0.12, first["wins"] / first["games"])
    assert (
        evaluate(dragon_agents.load(tmp_path), "dragon", VALIDATION_DEALS[:1000], workers=1).wins
        == best["wins"]
    )


class Watcher(BaseCallback):
    """Counts environment steps, notes the first position of each game, and may stop the run."""

    def __init__(self, calls=None):
        super().__init__()
        self.calls, self.steps, self.firsts = calls, [], set()

    def _on_step(self):
        self.steps.append(sum(info.get("steps", 1) for info in self.locals["infos"]))
        for row in np.flatnonzero(self.locals["dones"]):
            self.firsts.add(self.locals["new_obs"]["cards"][row].tobytes())
        self.logger.record("mine/calls", self.n_calls)
        return self.n_calls != self.calls


def test_training_with_shortcuts_learns_within_its_budget_of_environment_steps(tmp_path):
    settings = Settings("klondike3", shortcuts=True, budget=100_000, envs=64, batch_size=128, eval_deals=300)
    result = dragon_agents.train(settings, tmp_path, callbacks=[watcher := Watcher()])
    first, best = result["evaluations"][0], result["best"]
    assert best["ci95"][0] > max(0.1, first["wins"] / first["games"])
    assert 85_000 < result["environment_steps"] <= 100_000 < sum(watcher.steps)
    assert result["environment_steps"] == sum(watcher.steps[: result["steps"] // 64]) > 3 * result["steps"]
    agent = dragon_agents.load(tmp_path)
    single, whole = (
        evaluate(one, "klondike3", VALIDATION_DEALS[:300], workers=1) for one in (agent, agent.policy)
    )
    assert (whole.wins, whole.records) == (best["wins"], single.records)
    assert dragon_agents.resume(tmp_path) == json.loads(json.dumps(result))
    assert 100_000 < dragon_agents.resume(tmp_path, budget=115_000)["environment_steps"] <= 115_000


def test_a_callback_logs_and_stops_a_run_on_fixed_deals(tmp_path):
    result = dragon_agents.train(
        Settings(**TINY | {"steps": 5000}, starts=3), tmp_path, callbacks=[watcher := Watcher(84)]
    )
    assert result["steps"] == 10 * 16 * 8
    assert watcher.firsts == {
        row.tobytes() for row in States.deal("dragon", range(2**32, 2**32 + 3)).observe("cards")["cards"]
    }
    assert {"steps": "1280", "name": "mine/calls", "value": "80.0"} | {
        "environment_steps": str(result["environment_steps"])
    } in logged(tmp_path)


@pytest.mark.parametrize("flags", ["--no-memory --no-derived --batch-size 8", "--policy mlp --width 5"])
def test_a_run_leaves_its_files_and_prints_its_result(tiny, tmp_path, capsys, flags):
    assert main([*tiny, "--game", "klondike3", *flags.split()]) == 0
    folder = tmp_path / "runs" / "klondike3-seed0"
    assert "95% interval" in capsys.readouterr().out
    assert (folder / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((folder / "result.json").read_text())["steps"] == 512
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("eval/win_rate")] == [0, 256, 512]
    rows = csv.DictReader((folder / "scalars.csv").read_text().splitlines())
    assert [row["steps"] for row in rows if row["name"] == "eval/win_rate"] == ["0", "256", "512"]
    policy = dragon_agents.load(folder).policy
    assert policy.game == "klondike3"
    assert (
        policy.action_net.in_features == 10
        if "mlp" in flags
        else not (policy.keywords["memory"] or policy.derived)
    )


def test_a_second_run_never_overwrites_a_first(tiny, tmp_path, capsys):
    assert main(tiny) == main(tiny) == 0
    first, second = (
        tmp_path / "runs" / name / "checkpoint.safetensors" for name in ("dragon-seed0", "dragon-seed0-2")
    )
    before = first.read_bytes()
    assert second.read_bytes() == before  # and the same seed gives the same run
    assert main([*tiny, "--seed", "1", "--out", str(first.parent)]) == 2
    assert "already holds a run" in capsys.readouterr().err
    assert first.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_stopped_run_resumes_from_its_checkpoint(tiny, tmp_path, capsys, stop):
    checkpoint = tmp_path / "runs" / "dragon-seed0" / "checkpoint.safetensors"
    command = [sys.executable, ROOT / "train.py", *tiny, "--steps", "100000000"]

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not (checkpoint.exists() and storage.load(checkpoint).header.steps):
                assert process.poll() is None
                time.sleep(0.1)
            assert main(["--resume"]) == 2
            assert "another process is training" in capsys.readouterr().err
            process.send_signal(getattr(signal, stop))
            assert process.wait(60) == (143 if stop == "SIGTERM" else -9)
        finally:
            process.kill()
    stopped = storage.load(checkpoint)
    updates_before = stopped.tensors()["optimizer.0.step"]
    assert main(["--resume", "--steps", str(stopped.header.steps + 256)]) == 0
    resumed = storage.load(checkpoint)
    assert (resumed.header.steps, resumed.header.evaluations[: len(stopped.header.evaluations)]) == (
        stopped.header.steps + 256,
        stopped.header.evaluations,
    )
    updates = 256 // TINY["batch_size"] * Settings().epochs
    assert resumed.tensors()["optimizer.0.step"] == updates_before + updates
    rows = csv.DictReader(checkpoint.with_name("scalars.csv").read_text().splitlines())
    steps = [int(row["steps"]) for row in rows]
    assert steps == sorted(steps)
    assert (steps[0], steps[-1]) == (0, resumed.header.steps)


def test_resuming_a_finished_run_changes_nothing_and_cannot_change_its_game(tiny, tmp_path, capsys):
    assert main([*tiny, "--out", "run"]) == 0
    before = (tmp_path / "run" / "checkpoint.safetensors").read_bytes()
    assert main(["--resume", "--out", "run"]) == 0
    assert main(["--resume", "--out", "run", "--game", "chinese"]) == 2
    assert "has game 'dragon'" in capsys.readouterr().err
    assert (tmp_path / "run" / "checkpoint.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "content", "cause"),
    [
        (["--game", "spider"], "{}", "unknown game 'spider'"),
        (["--steps", "0"], "{}", "steps: Input should be greater than or equal to 1"),
        (["--seed", "-1"], "{}", "seed: Input should be greater than or equal to 0"),
        (["--device", "abacus"], "{}", "cannot use device 'abacus'"),
        (["--resume"], "{}", "no such run to resume"),
        (["--budget", "1.5"], "{}", "budget: '1.5' is not a whole number"),
        (["--seeds", "0", "1", "--folders", "one"], "{}", "a folder for each"),
        (["--curriculum", "nowhere:pool"], "{}", "cannot import 'nowhere:pool'"),
        (["--curriculum", "math:pi"], "{}", "curriculum must be a function"),
        (["--curriculum", "math:sin", "--starts", "3"], "{}", "starts has no effect"),
        (["--shaping", "math:sin", "--learner", "fast-ppo"], "{}", "shaping has no effect"),
        ([], '{"widht": 3}', "unknown setting 'widht'"),
        ([], '{"gamma": "0.9"}', "gamma: Input should be a valid number"),
        ([], '{"batch_size": 1000}', "batch_size must divide"),
        (["--gamma", "nan"], "{}", "gamma: Input should be"),
        (["--policy", "mlp", "--rounds", "2"], "{}", "rounds has no effect"),
        (["--observation", "compact"], "{}", "observation has no effect"),
        (["--shortcuts", "--no-autoplay"], "{}", "autoplay has no effect"),
        (["--no-memory"], "{}", "memory has no effect in dragon"),
        (["--budget", "9", "--steps", "9"], "{}", "steps has no effect"),
        (["--budget", "9"], "{}", "budget must hold at least one rollout"),
        (["--workers", "2"], "{}", "no effect without --seeds"),
        (["--seeds", "1", "1"], "{}", "different numbers"),
        (["--game", "klondike3", "--no-memory", "--shortcuts"], "{}", "memory"),
        (["--policy", "nowhere:Net"], "{}", "cannot import 'nowhere:Net'"),
        (["--policy", "json:loads"], "{}", "is no torch.nn.Module"),
        (["--init", "dragon", "--width", "8"], "{}", "do not fit"),
        ([], "steps = 3", "is not JSON"),
        ([], " " * 70_000, "is larger than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_command_names_its_cause_and_leaves_nothing(tiny, tmp_path, capsys, flags, content, cause):
    (tmp_path / "tiny.json").write_text(content)
    assert main([*tiny, *flags]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


def test_neighbouring_seeds_and_resumed_runs_share_no_deals():
    deals = []
    for seed, steps_done in ((0, 0), (1, 0), (0, 4096)):
        envs = make_model(Settings(seed=seed), steps_done=steps_done).get_env()
        deals += [row.tobytes() for row in envs.reset()["cards"]]
    assert len(set(deals)) == len(deals)


@pytest.mark.parametrize("vec_env", [DummyVecEnv, SubprocVecEnv])
def test_training_works_through_the_stock_vec_envs(vec_env):
    def make():
        return gym.make("dragon_env:DragonSolitaire-v0", **KEYWORDS)

    envs = make_sb3_vec_env(make, n_envs=2, seed=0, vec_env_cls=vec_env)
    model = MaskablePPO(CardPolicy, envs, n_steps=64, batch_size=64, n_epochs=1).learn(256)
    envs.close()
    assert len(model.ep_info_buffer) > 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_training_works_through_a_forked_async_vector_env():
    policy = make_model(Settings(), "cpu").policy
    before = policy.network.embed.weight.clone()
    envs = gym.make_vec("DragonSolitaire-v0", 2, "async", {"context": "fork"}, **KEYWORDS)
    observations, info = envs.reset(seed=0)
    for _ in range(60):
        actions, _, log_probs = policy(observations, action_masks=info["action_mask"])
        observations, rewards, _, _, info = envs.step(actions.numpy())
        policy.optimizer.zero_grad()
        (-log_probs * torch.tensor(rewards)).sum().backward()
        policy.optimizer.step()
    envs.close()
    assert not torch.equal(policy.network.embed.weight, before)


class Inspector(BaseCallback):
    """Reads and edits the rollout, and logs one of each kind."""

    def _on_step(self):
        assert self.locals["values"].shape == (TINY["envs"], 1)
        assert self.locals["log_probs"].shape == (TINY["envs"],)
        return True

    def _on_rollout_end(self):
        buffer = self.model.rollout_buffer
        assert (type(self.model), buffer.rewards.shape, buffer.full) == (MaskablePPO, (8, 16), True)
        self.logger.record("mine/tensor", torch.tensor(2.5))
        self.logger.record("mine/histogram", torch.arange(4.0))
        self.logger.record("mine/text", "=two\nlines")
        self.logger.record(
            "mine/image", Image(np.zeros((3, 2, 2), np.uint8), "CHW"), exclude=("csv", "stdout")
        )
        self.logger.record("mine/settings", HParam({"kind": "tiny"}, {"eval/win_rate": 0}), exclude="csv")
        self.logger.record("mine/board_only", 1, exclude="csv")
        self.logger.record("mine/table_only", 2, exclude="tensorboard")
        self.logger.info("a message")


def logged(folder):
    with (folder / "scalars.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_callback_sees_a_true_rollout_and_all_that_it_logs_arrives(tmp_path, capsys):
    saver = CheckpointCallback(20, tmp_path)
    dragon_agents.train(Settings(**TINY), tmp_path, callbacks=[Inspector(), saver])
    dragon_agents.resume(tmp_path, steps=640)
    mine = {row["name"]: row["value"] for row in logged(tmp_path) if row["name"].startswith("mine/")}
    assert mine == {"mine/tensor": "2.5", "mine/text": "'=two\nlines", "mine/table_only": "2.0"}
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    tags = events.Tags()
    assert [tag for tag in tags["scalars"] if tag.startswith("mine/")] == ["mine/board_only"]
    assert ("mine/histogram" in tags["histograms"], tags["images"]) == (True, ["mine/image"])
    assert {"mine/text/text_summary", "_hparams_/experiment"} <= events.summary_metadata.keys()
    assert "a message" in capsys.readouterr().err
    assert evaluate(tmp_path / "rl_model_320_steps.zip", "dragon", 2).keywords["shortcuts"]


@pytest.mark.parametrize("length", [{"steps": 128}, {"steps": 512}, {"steps": 1_000_000, "budget": 900}])
def test_every_update_has_a_learning_rate_above_0(tmp_path, length):
    result = dragon_agents.train(Settings(**TINY | length), tmp_path)
    rates = [float(row["value"]) for row in logged(tmp_path) if row["name"] == "train/learning_rate"]
    assert len(rates) == result["steps"] // 128 > 0
    assert rates == sorted(set(rates), reverse=True)
    assert rates[0] == Settings().learning_rate
    assert rates[-1] > 0


@pytest.mark.parametrize(
    ("given", "shortcuts", "reward"),
    [
        ({}, True, "win"),
        ({"policy": "mlp"}, True, "progress"),
        ({"rules": YUKON.to_dict()}, True, "progress"),
        ({"autoplay": False}, False, "progress"),
        ({"game": "klondike3", "memory": False}, False, "progress"),
        ({"learner": "fast-ppo"}, True, "win"),
    ],
)
def test_shortcuts_and_the_reward_follow_from_the_other_settings(given, shortcuts, reward):
    settings = Settings.parse(given)
    assert (settings.shortcuts, settings.reward) == (shortcuts, reward)


@pytest.mark.parametrize(
    ("length", "smaller"),
    [({"steps": 512}, {"steps": 300}), ({"steps": 1_000_000, "budget": 900}, {"budget": 300})],
)
def test_a_run_cannot_claim_less_than_it_has_trained(tmp_path, length, smaller):
    dragon_agents.train(Settings(**TINY | length), tmp_path)
    before = (tmp_path / "result.json").read_bytes()
    with pytest.raises(ValueError, match=r"has already trained for \d+ steps, so its \w+ cannot become 300"):
        dragon_agents.resume(tmp_path, **smaller)
    assert (tmp_path / "result.json").read_bytes() == before


class Spoiler(BaseCallback):
    """Spoils something in the third rollout."""

    def __init__(self, spoil):
        super().__init__()
        self.spoil = spoil

    def _on_step(self):
        if self.n_calls == 24:
            self.spoil(self)
        return True


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda callback: callback.locals["values"].fill_(np.nan), "network's value became NaN"),
        (lambda callback: callback.model.policy.network.value[2].bias.data.fill_(np.nan), "value became NaN"),
        (lambda callback: setattr(callback.model, "ent_coef", np.nan), r"weights network\.\S+ became NaN"),
    ],
)
def test_nan_stops_a_run_by_name_and_the_last_good_weights_stay(tmp_path, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        dragon_agents.train(Settings(**TINY), tmp_path, callbacks=[Spoiler(spoil)])
    for name in ("best", "checkpoint"):
        assert all(
            one.isfinite().all()
            for one in storage.load(tmp_path / f"{name}.safetensors").tensors(framework="torch").values()
        )
    assert dragon_agents.resume(tmp_path)["steps"] == 512


def test_a_run_that_is_stopped_after_resuming_keeps_no_record_of_its_earlier_budget(tmp_path):
    dragon_agents.train(Settings(**TINY | {"steps": 128, "eval_every": 128}), tmp_path)
    with pytest.raises(ZeroDivisionError):
        dragon_agents.resume(tmp_path, steps=1024, callbacks=[Spoiler(lambda _: 1 / 0)])
    assert storage.load(tmp_path / "checkpoint.safetensors").header.steps == 384
    with pytest.raises(ValueError, match="not the folder of a finished run"):
        report([tmp_path])


def test_the_game_may_be_a_file_of_rules(tiny, tmp_path):
    (tmp_path / "my-rules.json").write_text(json.dumps(YUKON.to_dict()))
    assert main([*tiny, "--game", "my-rules.json", "--out", "run"]) == 0
    assert main(["--resume", "--game", "my-rules.json", "--out", "run", "--steps", "640"]) == 0
    assert dragon_agents.load("run").policy.rules == YUKON


def test_a_run_starts_from_shipped_weights_and_takes_their_game(tiny, tmp_path):
    assert main([*tiny, "--init", "klondike3", "--learning-rate", "0", "--out", "run"]) == 0
    ours, theirs = (storage.load(storage.locate(source)) for source in (tmp_path / "run", "klondike3"))
    assert (ours.settings.game, ours.settings.shortcuts, ours.header.steps) == ("klondike3", True, 512)
    torch.testing.assert_close(ours.tensors(framework="torch"), theirs.tensors(framework="torch"))


def test_seeds_run_side_by_side_and_resume(tiny, tmp_path, capsys):
    flags = [*tiny, "--out", "runs", "--workers", "1", "--seeds", "3"]
    assert main(flags) == main([*tiny, "--seed", "4", "--out", "alone"]) == 0
    assert main(flags) == 2
    assert "already holds a run" in capsys.readouterr().err
    assert main([*flags[2:], "4", "--resume"]) == 0
    paths = (tmp_path / folder / "checkpoint.safetensors" for folder in ("runs/seed3", "runs/seed4", "alone"))
    third, fourth, alone = (path.read_bytes() for path in paths)
    assert third != fourth == alone


OWN_NETWORK = """
from torch import nn

class Net(nn.Module):
    def __init__(self, observation_space, size):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(observation_space.shape[0], size), nn.Linear(size, 418))

    def forward(self, observations, masks):
        outputs = self.layers(observations)
        return outputs[:, 1:], outputs[:, 0]
"""


def test_a_network_of_ones_own_saves_resumes_and_evaluates(tiny, tmp_path, monkeypatch):
    (tmp_path / "own_network.py").write_text(OWN_NETWORK)
    monkeypatch.syspath_prepend(tmp_path)
    own = ["--policy", "own_network:Net", "--policy-keywords", '{"size": 3}', "--observation", "compact"]
    assert main([*tiny, *own, "--out", "run"]) == 0
    before = storage.load(tmp_path / "run" / "checkpoint.safetensors").tensors(framework="torch")[
        "policy.network.layers.0.weight"
    ]
    result = dragon_agents.resume("run", steps=1024)
    after = storage.load(tmp_path / "run" / "checkpoint.safetensors").tensors(framework="torch")[
        "policy.network.layers.0.weight"
    ]
    assert after.shape == (3, 124)
    assert not torch.equal(before, after)
    played = evaluate(tmp_path / "run", "dragon", VALIDATION_DEALS[:20], workers=1)
    assert (played.wins, played.illegal_actions) == (result["best"]["wins"], 0)


def test_a_policy_class_that_cannot_be_imported_trains_on_workers(tmp_path):
    class Narrow(CardPolicy):
        def __init__(self, *args, **keywords):
            super().__init__(*args, width=2, **keywords)

    settings = Settings(**TINY, policy=Narrow, observation="cards")
    folders = dragon_agents.train_seeds(settings, [0, 1], tmp_path, workers=2)
    assert [storage.load(folder / "checkpoint.safetensors").settings.seed for folder in folders] == [0, 1]
    assert type(dragon_agents.load(folders[1]).policy) is Narrow


def test_the_wilson_interval():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)

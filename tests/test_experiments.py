"""A researcher's own experiment: curricula, rewards, stages, sweeps, queues and hand-over."""

import errno
import functools
import json
import os
import pickle
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback

from dragon_agents import Settings, load, names, resume, seeds, storage, train, train_seeds, training
from dragon_agents.cli import main
from dragon_env import States, evaluate
from dragon_env.judge import Judge
from dragon_env.learning import Rollouts
from dragon_env.older.identities import of_run
from dragon_env.toolkit import RunFolder, load_training, parse_count, read_header, weights_at, weights_digest
from helpers import DATA, ROOT, needs, needs_module
from test_weights import rewrite

SMALL = {"game": "dragon-mini", "envs": 8, "rollout_steps": 8, "batch_size": 64, "eval_deals": 4}
PPO, FAST = SMALL | {"width": 2}, SMALL | {"learner": "fast-ppo", "threads": 1}
JUDGE = {"game": "dragon-mini", "learner": "judge", "envs": 2, "nodes": 2, "outcomes": 1, "eval_deals": 1}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in FAST.items()]
DEAL = 2**32


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dragon_agents.curve.learning_curve", lambda _: b"")
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # in the background it is ignored
    yield
    signal.signal(signal.SIGINT, earlier)


class Each(BaseCallback):
    def __init__(self, step=lambda _: None, rollout=lambda _: None):
        super().__init__()
        self.step, self.rollout = step, rollout

    def _on_step(self):
        self.step(self)
        return True

    def _on_rollout_end(self):
        self.rollout(self)


@pytest.mark.parametrize("learner", [PPO, FAST], ids=["ppo", "fast-ppo"])
def test_a_curriculum_is_asked_before_each_rollout_and_resumes(learner):
    asked = []

    def curriculum(moves):
        asked.append(moves)
        return [DEAL]

    result = train(Settings(**learner, steps=192, eval_every=64, curriculum=curriculum), "run")
    assert asked == [point["environment_steps"] for point in result["evaluations"][:-1]]
    assert (asked[0], len(asked)) == (0, 3)
    resume("run", steps=256)
    assert asked[3:] == [result["environment_steps"]]
    assert evaluate("run", "dragon-mini", 1).labels == ["curriculum", "features"]


def test_every_game_starts_from_the_pool_of_its_time(monkeypatch):
    def compact(deal):
        return States.deal("dragon-mini", [deal]).observe("compact")[0].tobytes()

    seen = []

    def shaping(before, after, rewards):
        seen.append({row.tobytes() for row in before})
        return rewards

    pools = {"curriculum": lambda moves: [DEAL + (moves > 0)], "shaping": shaping}
    train(Settings(**PPO, steps=640, autoplay=False, **pools), "ppo")
    assert seen[0] == {compact(DEAL)}
    assert compact(DEAL + 1) in set().union(*seen[8:]) - set().union(*seen[:8])

    play, first = Rollouts.play, []
    monkeypatch.setattr(
        Rollouts, "play", lambda self, *a, **k: first.append(self._batch.states()) or play(self, *a, **k)
    )
    train(Settings(**FAST, steps=64, curriculum=pools["curriculum"]), "fast")
    assert len({row.tobytes() for row in first[0].observe("compact")}) == 1


def test_a_curriculum_of_test_deals_is_refused():
    with pytest.raises(ValueError, match="test"):
        train(Settings(**FAST, curriculum=lambda _: range(10)), "run")


def test_functions_of_one_name_are_told_apart(monkeypatch):
    asked = []

    def pool(which, _):
        asked.append(which)

    one, other = (Settings(**FAST, steps=64, curriculum=functools.partial(pool, which)) for which in "ab")
    train(one, "one"), train(other, "other"), resume("one", steps=128)
    assert asked == ["a", "b", "a"]
    monkeypatch.setattr(training, "_code_of_runs", {}), monkeypatch.setattr(names, "_named", {})
    load("one")  # as in another process
    with pytest.raises(ValueError, match="cannot be imported: give it again"):
        resume("one", steps=192)
    assert resume("one", steps=192, curriculum=one.curriculum)["steps"] == 192


def test_shaping_sees_each_step_and_its_rewards_are_learned_from():
    calls, steps, stored = [], [], []

    def shaping(before, after, rewards):
        calls.append((before.copy(), after.copy(), rewards))
        return rewards + 7

    def note(callback):
        now, infos = callback.locals["new_obs"], callback.locals["infos"]
        after = [info.get("terminal_observation", row) for row, info in zip(now, infos, strict=True)]
        steps.append((callback.model._last_obs.copy(), np.array(after), callback.locals["dones"].any()))

    settings = Settings(
        **SMALL, steps=640, shaping=shaping, policy="dragon_agents:CardPolicy", observation="compact"
    )
    train(
        settings,
        "run",
        callbacks=[Each(note, lambda one: stored.extend(one.model.rollout_buffer.rewards.copy()))],
    )
    np.testing.assert_equal([call[:2] for call in calls], [step[:2] for step in steps])
    assert any(step[2] for step in steps)
    np.testing.assert_allclose(stored, [call[2] + 7 for call in calls[: len(stored)]])
    assert load("run").identity.labels == ["shaping", "features"]


def test_shaping_that_changes_nothing_gives_the_same_network():
    train(Settings(**PPO, steps=128), "plain")
    shaped = Settings(**PPO, steps=128, shaping=lambda before, after, rewards: rewards)
    train(shaped, "shaped", callbacks=[CheckpointCallback(16, "zips")])
    assert evaluate("zips/rl_model_128_steps.zip", "dragon-mini", 1).labels == ["shaping", "features"]
    assert load("plain").weights_digest == load("shaped").weights_digest


@pytest.mark.parametrize("answer", [None, 1.0, [np.nan] * 8, np.zeros((8, 1))], ids=str)
def test_bad_rewards_are_refused(answer):
    with pytest.raises(ValueError, match="a finite number for each of the 8 games"):
        train(Settings(**PPO, shaping=lambda *_: answer), "run")


def test_stages_add_up():
    first = train(Settings(**FAST, budget=700), "first")["environment_steps"]
    second = train(Settings(**FAST, budget=800, init="first"), "second")["environment_steps"]
    result = evaluate("second", "dragon-mini", 1)
    assert (result.budget, result.training_moves) == (first + 800, first + second)
    assert result.starting_weights == weights_digest("first/best.safetensors")
    assert load_training(Path("second")).curve[0] == [first, first + second]


def test_a_policy_from_a_judge_does_not_search_and_claims_no_budget_that_nobody_counted():
    train(Settings(**FAST, steps=64, init=str(ROOT / "dragon_env/older/judges/dragon.2.safetensors")), "run")
    identity = load("run").identity
    assert (identity.labels, identity.budget, identity.training_moves) == (["init", "features"], None, None)


def test_a_stored_agent_that_is_trained_further_is_another():
    agent = load(DATA / "formats" / "run-3")
    stored = agent.identity
    assert (stored.player, stored.budget, agent.training_settings["budget"]) == ("policy", 1000, 1000)
    next(agent.policy.parameters()).data += 1
    result = evaluate(agent, "dragon", 1)
    assert result.weights_digest == agent.weights_digest != stored.weights_digest
    assert (result.simulated_moves, result.valued_positions) == (0, agent.valued_positions) != (0, 0)
    assert (result.budget, result.training_settings, result.trained) == (None, None, True)


def test_a_judge_is_the_end_of_its_run(monkeypatch):
    wins = iter([1, 0])
    monkeypatch.setattr("dragon_agents.judge_learner.JudgeLearner.validation_wins", lambda _: next(wins))
    assert train(Settings(**JUDGE, steps=20), "run")["best"]["steps"] > 0
    last = weights_digest((run := RunFolder("run")).checkpoint)
    assert Judge.load("dragon-mini", run.best).identity.weights_digest == last

    for path in (run.best, run.checkpoint):
        rewrite(path, lambda header, _: header.update(version=4) or header.pop("identity"))
    rewrite(run.best, lambda _, tensors: next(iter(tensors.values())).add_(1))  # as validation once chose
    assert weights_at("run") == run.checkpoint
    assert load("run").weights_digest == Judge.load("dragon-mini", "run").identity.weights_digest == last


@pytest.mark.parametrize("learner", [PPO, FAST, JUDGE], ids=["ppo", "fast-ppo", "judge"])
def test_on_evaluation_ends_a_run_with_the_moves_that_it_made(learner):
    told = []

    def on_evaluation(moves, win_rate):
        told.append((moves, win_rate))
        return np.False_ if moves else None

    result = train(Settings(**learner, budget="100M", eval_every=1), "run", on_evaluation=on_evaluation)
    points = result["evaluations"]
    assert told == [(point["environment_steps"], point["wins"] / point["games"]) for point in points]
    assert load("run").identity.budget == load_training(Path("run")).budget == told[1][0]
    assert resume("run")["steps"] == resume("run", eval_every=5)["steps"] == result["steps"]
    assert (load("run").identity.budget, load("run").training_settings["eval_every"]) == (told[1][0], 5)


def test_threads_give_a_seeds_network_or_are_refused():
    both = threading.Barrier(2, timeout=60)
    settings = Settings(**FAST, steps=256, eval_every=64)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: train(settings, name, on_evaluation=lambda *_: both.wait() >= 0), "ab"))
        train(settings, "alone")
        assert len({weights_digest(RunFolder(name).checkpoint) for name in ("a", "b", "alone")}) == 1
        torch_run = Settings(**PPO, steps=64)
        with pytest.raises(ValueError, match="use processes"):
            train(torch_run, "c", on_evaluation=lambda *_: pool.submit(train, torch_run, "d").result())


@pytest.mark.parametrize(
    ("text", "count"),
    [("1.5M", 1_500_000), ("10k", 10_000), (" 2b", 2 * 10**9), ("1e6", 10**6), ("1_024", 1024)],
)
def test_counts_as_people_type_them(text, count):
    assert parse_count(text) == Settings(steps=text).steps == Settings(steps=float(count)).steps == count


@pytest.mark.parametrize("text", ["", "M", "1.5", "1,5M", "nan", "inf", "1e999999999", "1.0001k"])
def test_what_is_no_count_is_refused(text):
    with pytest.raises(ValueError, match="not a whole number"):
        parse_count(text)


@pytest.mark.parametrize(
    "path", ["dragon_agents/weights/fast-ppo/dragon", "../tests/data/formats/run-2/best"]
)
def test_older_settings_are_completed_to_those_of_the_same_run_today(path):
    stored = read_header(path := ROOT / "agents" / f"{path}.safetensors").settings
    settings = storage.load(path).settings
    assert of_run(stored)["training_settings"] == asdict(settings)
    assert all(value == stored[name] for name, value in asdict(settings).items() if name in stored)
    assert not any(getattr(settings, name, 0) for name in ("entropy_decay", "muon", "luck_out", "settled"))
    assert pickle.loads(pickle.dumps(settings)) == replace(replace(settings, seed=5), seed=settings.seed)


def test_one_command_starts_a_run_and_resumes_it_and_its_record_trains_it_again(capsys):
    train(Settings(**FAST, steps=64), "start")
    command = [*FLAGS, "--init", "start", "--out", "run", "--resume", "--budget"]
    assert main([*command, "0.5k"]) == main([*command, "5e2"]) == 0
    assert main(["--settings", "run/result.json", "--out", "again"]) == 0
    assert load("again").identity == load("run").identity
    assert main([*command, "1k"]) == 0
    assert load_training(Path("run")).evaluations[-1].environment_steps > 500
    shutil.copy("run/checkpoint.safetensors", "start/best.safetensors")
    assert main(["--settings", "run", "--out", "third"]) == 2
    assert "no longer holds the weights" in capsys.readouterr().err


def test_an_older_record_trains_its_run_again():
    record = DATA / "formats" / "run-2-overlap" / "result.json"
    assert main(["--settings", str(record), "--out", "run"]) == 0
    assert load_training(Path("run")).steps == json.loads(record.read_text())["steps"]


def interrupt_a_rollout(monkeypatch, number):
    play, played = Rollouts.play, []

    def interrupted(*arguments, **keywords):
        played.append(None)
        if len(played) == number:
            signal.raise_signal(signal.SIGINT)
        return play(*arguments, **keywords)

    monkeypatch.setattr(Rollouts, "play", interrupted)


def advice(printed):
    return shlex.split(printed.partition("Go on with: ")[2])


def test_ctrl_c_writes_a_checkpoint_with_the_new_budget(monkeypatch, capsys):
    steps = train(Settings(**FAST, budget=500), "run")["steps"]
    interrupt_a_rollout(monkeypatch, 2)
    assert main(["--resume", "--out", "run", "--budget", "3000", "--eval-every", "7M"]) == 130
    header = read_header("run/checkpoint.safetensors")
    assert (header.steps, header.budget, header.settings["eval_every"]) == (steps + 128, 3000, 7_000_000)
    assert main(advice(capsys.readouterr().err)) == 0
    assert 2500 < load_training(Path("run")).moves <= 3000


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_job_of_seeds_goes_on_though_a_seed_had_not_begun(monkeypatch, capsys, by_hand):
    train(Settings(**FAST | {"game": "dragon"}, steps=64, seed=1), "runs/dragon-seed1")
    interrupt_a_rollout(monkeypatch, 1)
    assert main([*FLAGS, "--steps", "128", "--workers", "1", "--seeds", "0", "1"]) == 130
    assert [read_header(f"runs/dragon-mini-seed{seed}/checkpoint.safetensors").steps for seed in (0, 1)] == [
        64,
        0,
    ]
    typed = ["--resume", "--workers", "1", "--seeds", "0", "1"]
    assert main(typed if by_hand else advice(capsys.readouterr().err)) == 0
    assert [load_training(Path(f"runs/dragon-mini-seed{seed}")).steps for seed in (0, 1)] == [128, 128]
    shutil.rmtree("runs/dragon-mini-seed1")
    assert main(typed) == 2
    assert "not seeds of one job" in capsys.readouterr().err


def test_sigterm_to_a_job_and_its_workers_writes_each_seeds_checkpoint():
    needs(sys.platform != "win32", "needs signals")
    flags = [*FLAGS, "--steps", "2B", "--out", "job", "--workers", "2", "--seeds", "0", "1"]
    runs = [RunFolder.of_seed("job", seed) for seed in (0, 1)]
    with subprocess.Popen([sys.executable, ROOT / "train.py", *flags], start_new_session=True) as job:
        try:
            while not all(run.best.exists() for run in runs):
                assert job.poll() is None
                time.sleep(0.2)
            os.killpg(job.pid, signal.SIGTERM)
            assert job.wait(120) == 143
        finally:
            job.kill()
    assert all(read_header(run.checkpoint).steps > 0 for run in runs)


def test_seeds_take_the_cores_that_they_may_use(monkeypatch):
    needs(sys.platform == "linux", "needs CPU affinity")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0})
    assert seeds.seed_workers([0, 1], None, None).count == 1


def test_a_run_whose_folder_is_renamed_stops_and_spares_the_next_of_that_name():
    def files():
        return {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}

    before = {}

    def replace_the_folder(moves):
        if moves and not before:
            Path("run").rename("moved")
            train(Settings(**FAST, steps=64, seed=1), "run")
            before.update(files())

    with pytest.raises(ValueError, match="was moved or deleted"):
        train(Settings(**FAST, steps=256, eval_every=64, curriculum=replace_the_folder), "run")
    assert files() == before
    assert resume("moved")["steps"] == 256


def test_train_seeds_lengthens_a_run_whose_evaluations_follow_its_length(monkeypatch):
    monkeypatch.setattr(Settings, "eval_every", 1)
    for steps in (128, 256):
        (run,) = train_seeds(Settings(**FAST, steps=steps), [0], "job", workers=1)
    assert (load_training(run).steps, load_training(run).settings["eval_every"]) == (256, 25)


def test_a_failure_at_step_0_leaves_the_folder_free():
    with pytest.raises(ZeroDivisionError):
        train(Settings(**PPO, steps=64), "run", callbacks=[Each(lambda _: 1 / 0)])
    assert train(Settings(**FAST, steps=64), "run")["steps"] == 64
    assert load("run").training_settings["learner"] == "fast-ppo"


def test_an_older_run_whose_best_is_ahead_of_its_checkpoint_has_the_true_budget():
    run = RunFolder(shutil.copytree(DATA / "formats" / "run-3", "run"))

    def from_a_longer_run(header, _):
        header["steps"], header["environment_steps"], header["settings"]["budget"] = 6400, 9000, 50_000
        header["evaluations"].append({"steps": 6400, "environment_steps": 9000, "wins": 5, "games": 5})

    rewrite(run.best, from_a_longer_run)
    run.record.unlink()
    assert resume("run")["identity"]["budget"] == load("run").identity.budget == 9000


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named(monkeypatch, code):
    fcntl = pytest.importorskip("fcntl")

    def refuse(*_):
        raise OSError(code, "no")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(ValueError, match=r"cannot lock run.\.lock, as its file system has no flock"):
        train(Settings(**FAST), "run")
    with pytest.raises(ValueError, match=r"cannot lock .*out\.json\.lock"):
        evaluate("first", "dragon-mini", 1, out="out.json")


def run_the_guide(number, **smaller):
    page = (ROOT / "docs" / "experiments.md").read_text(encoding="utf-8")
    script = re.findall(r"```py\n(.*?)```", page, re.DOTALL)[number]
    script = re.sub(
        r'budget="\w+"', "budget=900, envs=4, batch_size=64, eval_deals=4, eval_every=300", script
    )
    for long, short in smaller.values():
        assert long in script
        script = script.replace(long, short)
    exec(script, found := {"__name__": "__main__"})
    return found


def test_the_guide_compares_a_curriculum_with_none(capsys):
    smaller = {"deals": ("10_000", "5"), "here": ('"runs", name)', '"runs", name), workers=1')}
    run_the_guide(0, **smaller)
    printed = capsys.readouterr().out
    assert "growing-pool (a curriculum, hand-made features)" in printed
    assert Path("paper/curves.png").read_bytes().startswith(b"\x89PNG")
    run_the_guide(0, **smaller)
    assert capsys.readouterr().out == printed


def test_the_guides_sweep_reports_to_optuna():
    needs_module("optuna")
    trials = run_the_guide(1, trials=("n_trials=20", "n_trials=2"))["study"].trials
    assert [trial.value for trial in trials] == [max(trial.intermediate_values.values()) for trial in trials]
    assert all(len(trial.intermediate_values) > 1 for trial in trials)

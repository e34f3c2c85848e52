"""Runs on a two-node Ray cluster of the test's own."""

import inspect
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from unittest import mock

import numpy as np
import pytest

import dragon_agents
import dragon_env
from dragon_env import evaluate, load_agent, load_result
from helpers import YUKON, needs_module, registered, run_python

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::FutureWarning")
DRAGON = "-m", "dragon_env.cli"


@pytest.fixture(scope="module")
def address():
    needs_module("ray")
    from ray.cluster_utils import Cluster

    from dragon_env.jobs.ray_pool import on_this_machine

    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "resources": {"TPU": 0}}
    with on_this_machine():
        cluster = Cluster(initialize_head=True, head_node_args=node)
        cluster.add_node(**node)
    yield cluster.address
    cluster.shutdown()


def test_ray_gives_the_same_games_although_a_worker_is_killed(address, tmp_path):
    class Noting(type(load_agent("heuristic", "dragon"))):
        def start(self, seeds):
            super().start(seeds)
            if len(seeds):
                import ray

                (tmp_path / f"{ray.get_runtime_context().get_node_id()} {os.getpid()} {seeds[0]}").touch()
                if len(list(tmp_path.iterdir())) >= 20 and not (tmp_path / "killed").exists():
                    (tmp_path / "killed").touch()
                    os.kill(os.getpid(), signal.SIGKILL)

    result = evaluate(Noting("dragon"), "dragon", ray=address)
    assert result.records == evaluate("heuristic", "dragon", workers=1).records
    (tmp_path / "killed").unlink()
    starts = [path.name.split() for path in tmp_path.iterdir()]
    assert len({node for node, _, _ in starts}) == 2
    assert 40 < len(starts) <= 44  # 40 shards, a trial here and there, and only a killed worker's again


def test_an_error_in_a_worker_keeps_its_message(address):
    with pytest.raises(ValueError, match=r"^actions must have shape"):
        evaluate(lambda observations, masks: 0, "dragon", 2, ray=address)


def test_an_agent_may_write_to_its_own_arrays_and_play_a_users_rules(address):
    turns = np.zeros(1000)

    def counting(observations, masks):
        turns[: len(masks)] += 1
        return masks.argmax(axis=1)

    with registered(YUKON):
        assert evaluate(counting, "yukon", 2, ray=address).games == 2


def test_solve_gives_the_same_answers(address):
    command = *DRAGON, "solve", "--deals", 40, "--nodes", 20_000, "--json"
    answers = run_python(*command, "--ray", address)
    assert answers == run_python(*command, "--workers", 1)
    assert [json.loads(line)["deal"] for line in answers.splitlines()] == list(map(str, range(40)))


def test_seeds_train_on_the_cluster(address, tmp_path):
    settings = dragon_agents.Settings(steps=128, envs=8, batch_size=64, eval_deals=2)
    runs = dragon_agents.train_seeds(settings, [0, 1], tmp_path, ray=address)
    results = [json.loads((run / "result.json").read_bytes()) for run in runs]
    assert [(result["settings"]["seed"], result["steps"]) for result in results] == [(0, 128), (1, 128)]


def test_a_killed_run_resumes(address, tmp_path):
    out, journal = tmp_path / "result.json", tmp_path / "result.json.journal"
    command = *DRAGON, "eval", "--game", "klondike1", "--agent", "random", "--deals", "3000", "--out", out
    with subprocess.Popen([sys.executable, *command, "--ray", address]) as process:
        while process.poll() is None and (not journal.exists() or journal.read_text().count("\n") < 2):
            time.sleep(0.005)
        process.kill()
    assert not out.exists()
    run_python(*command, "--ray", address)
    assert load_result(out).records == evaluate("random", "klondike1", 3000).records


def test_start_ray_takes_the_defaults_of_ray_init(monkeypatch):
    needs_module("ray")
    import ray

    parameters = inspect.signature(ray.init).parameters.values()
    defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
    monkeypatch.setattr(ray, "init", init := mock.Mock())
    dragon_env.start_ray(**defaults)
    assert (init.call_args.args, "address" in init.call_args.kwargs) == (("local",), False)
    assert init.call_args.kwargs["resources"] == {"TPU": 0}
    assert init.call_args.kwargs["include_dashboard"] is False
    for options in ({"address": "auto"}, {"include_dashboard": True}):
        with pytest.raises(ValueError, match=r"call ray\.init yourself"):
            dragon_env.start_ray(**options)
    assert init.call_count == 1


# Runs at the start of each of Ray's Python processes: it notes them, and stops any call to another machine.
GUARD = """
import os, sys

def note(line):
    with open(os.environ["GUARD_LOG"], "a") as file:
        print(line, file=file)

def guard(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        note(f"stopped {host}")
        raise OSError(host)

sys.addaudithook(guard)
note(f"started {sys.orig_argv[1:3]}")
"""
AGENT = """
import os, ray

def act(observations, masks):
    assert ray.util.get_node_ip_address() in ("127.0.0.1", "::1")
    assert os.path.expanduser("~") == os.environ["OWN_HOME"]
    return masks.argmax(axis=1)
"""


def test_a_cluster_that_starts_by_itself_stays_on_this_machine(tmp_path):
    needs_module("ray")
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    (tmp_path / "at_home.py").write_text(AGENT)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "GUARD_LOG": str(tmp_path / "log"),
        "OWN_HOME": os.path.expanduser("~"),
    }
    with tempfile.TemporaryDirectory() as elsewhere:  # where Ray finds no other cluster
        command = *DRAGON, "eval", "--agent", "at_home:act", "--deals", 2, "--ray"
        assert "of 2 deals" in run_python(*command, env=variables | {"RAY_TMPDIR": elsewhere})
    log = (tmp_path / "log").read_text()
    assert "default_worker.py" in log
    assert "dashboard.py" not in log
    assert "stopped" not in log

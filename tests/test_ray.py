"""Runs on a two-node Ray cluster of the test's own."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from dragon_env import evaluate, load_agent, load_result
from helpers import needs_module, run_python

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::FutureWarning")
DRAGON = "-m", "dragon_env.cli"


@pytest.fixture(scope="module")
def address():
    needs_module("ray")
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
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
    assert 40 < len(starts) <= 42  # 40 shards, and only a killed worker's again


def test_an_error_in_a_worker_keeps_its_message(address):
    with pytest.raises(ValueError, match=r"^actions must have shape"):
        evaluate(lambda observations, masks: 0, "dragon", 2, ray=address)


def test_solve_gives_the_same_answers(address):
    command = *DRAGON, "solve", "--deals", 40, "--nodes", 20_000, "--json"
    answers = run_python(*command, "--ray", address)
    assert answers == run_python(*command, "--workers", 1)
    assert [json.loads(line)["deal"] for line in answers.splitlines()] == list(map(str, range(40)))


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

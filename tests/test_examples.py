"""Each example runs. Those for other trainers stop at an illegal move, so ending well means none."""

import os
import re
import subprocess
import sys

import pytest

from helpers import ROOT, needs, needs_module

EXAMPLES = ROOT / "agents" / "examples"


def run(name, size, folder, python=sys.executable):
    done = subprocess.run([python, EXAMPLES / name, str(size)], capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "size", "printed"),
    [
        ("stock_mlp.py", 4096, "success_rate"),
        ("own_agent.py", 300, "only_first"),
        ("own_reward.py", 4096, "of 1,000 deals"),
        ("single_file_ppo.py", 4096, "of 1,000 deals"),
    ],
)
def test_an_example_runs(name, size, printed, tmp_path):
    report = run(name, size, tmp_path)
    assert printed in report
    assert "refused" not in report


def test_torchrl(tmp_path):
    needs_module("torchrl")
    assert re.search(r"4096 steps: progress 0\.\d", run("torchrl_ppo.py", 4096, tmp_path))


def test_rllib(tmp_path):
    needs(python := os.environ.get("RLLIB_PYTHON"), "$RLLIB_PYTHON names no Python with the rllib extra")
    assert re.search(r"4\d{3} steps: progress 0\.\d", run("rllib_ppo.py", 2, tmp_path, python))


def test_every_example_has_a_test():
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").glob("test_*.py"))
    assert [path.name for path in EXAMPLES.glob("*.py") if f'"{path.name}"' not in tests] == []

"""The script that trained `no-search`, and the guide beside it."""

import runpy
import sys

import pytest

from dragon_agents import DeepNetwork, NetworkAgent
from dragon_env import VALIDATION_DEALS, evaluate
from dragon_env.cli import main
from dragon_env.judge import Judge
from dragon_env.toolkit import read_header
from helpers import ROOT

SMALL = (
    "--width 8 --depth 1 --envs 32 --rollout-steps 2 --batch-size 32 --lesson-size 16 --memory 40 --nodes 4 "
    "--device cpu --threads 2 --teachers 1 --save-every 0.1"
)


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def example(name, line):
        monkeypatch.setattr(sys, "argv", [name, *line.split()])
        return runpy.run_path(str(ROOT / "agents" / "examples" / name), run_name="__main__")

    return example


def test_the_script_trains_resumes_and_states_its_whole_budget(run):
    run("no_search.py", f"{SMALL} --game dragon --out runs/deep --seconds 0.2")
    first = read_header("runs/deep")
    run("no_search.py", f"{SMALL} --game dragon --out runs/deep --seconds 0.2")
    assert read_header("runs/deep") == first  # it had ended
    longer = first.settings["counts"]["milliseconds"] / 1000 + 0.2
    run("no_search.py", f"{SMALL} --game dragon --out runs/deep --seconds {longer}")
    network, counts = DeepNetwork.load("runs/deep"), read_header("runs/deep").settings["counts"]
    assert counts["moves"] > counts["choices"] > first.steps
    assert counts["teacher_moves"] > counts["valued"] > 40
    assert network.head.of_move.any(dim=1).all()  # they start at 0
    result = evaluate(NetworkAgent(network), "dragon", VALIDATION_DEALS[:3])
    assert result.labels == ["teacher", "features"]
    assert result.budget == counts["moves"] + counts["teacher_moves"] + Judge.load("dragon").identity.spent
    assert result.weights_digest == read_header("runs/deep").identity.weights_digest
    with pytest.raises(SystemExit, match="whose game is dragon"):
        run("no_search.py", f"{SMALL} --game klondike3 --out runs/deep")


def test_the_guide_leads_from_a_dataset_to_a_report(run, monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    line = "dataset klondike3/judge-v0 --game klondike3 --agent judge --keywords shortcuts=true --deals 8"
    assert main([*line.split(), "--workers", "1"]) == 0
    (result,) = run("changed_network.py", "klondike3/judge-v0 10")["rows"]["third round"]
    assert (result.labels, result.simulated_moves, result.illegal_actions) == (["teacher", "features"], 0, 0)
    table = (tmp_path / "report" / "table.md").read_text(encoding="utf-8")
    assert all(name in table for name in ("third round", "fast-ppo", "judge at 0.1"))
    assert (tmp_path / "report" / "search.png").exists()

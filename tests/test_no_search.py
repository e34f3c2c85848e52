"""The agent `no-search`, and the guide beside it."""

import json
import runpy
import sys

import pytest

from dragon_agents import FastNetwork, NetworkAgent, Settings, storage, train
from dragon_agents.weights import weights_file
from dragon_env import TEST_DEALS, baseline, evaluate
from dragon_env.cli import main
from dragon_env.judge import Judge
from helpers import ROOT


@pytest.mark.parametrize("game", ["dragon", "klondike3"])
def test_it_wins_its_published_games_in_compiled_code_and_in_torch_and_states_its_whole_budget(game):
    (published,), path = baseline(game, "no-search"), weights_file(game, "no-search")
    settings = Settings(**json.loads(path.with_suffix(".json").read_text()))
    assert storage.load(path).settings == settings
    for agent in ("no-search", NetworkAgent(FastNetwork.load(game, "no-search"))):
        result = evaluate(agent, game, TEST_DEALS[:40])
        assert sum(one.won != won for one, won in zip(result.records, published.won, strict=False)) <= 1
        assert (result.labels, result.simulated_moves) == (["init", "features"], 0)
        assert result.budget == published.budget > Judge.load(game).identity.spent + 0.5 * settings.budget


def test_a_run_can_start_from_it(tmp_path):
    settings = Settings("klondike3", learner="fast-ppo", init="no-search", steps=8192, eval_deals=200)
    assert train(settings, tmp_path)["evaluations"][0]["wins"] > 80


def test_the_guide_leads_from_a_dataset_to_a_report(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    line = "dataset klondike3/judge-v0 --game klondike3 --agent judge --keywords shortcuts=true --deals 8"
    assert main([*line.split(), "--workers", "1"]) == 0
    monkeypatch.setattr(sys, "argv", ["changed_network.py", "klondike3/judge-v0", "10"])
    example = runpy.run_path(str(ROOT / "agents" / "examples" / "changed_network.py"), run_name="__main__")
    (result,) = example["rows"]["third round"]
    assert (result.labels, result.simulated_moves, result.illegal_actions) == (["teacher", "features"], 0, 0)
    table = (tmp_path / "report" / "table.md").read_text(encoding="utf-8")
    assert all(name in table for name in ("third round", "fast-ppo", "judge at 0.1"))
    assert (tmp_path / "report" / "search.png").exists()

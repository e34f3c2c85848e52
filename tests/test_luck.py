import json

import numpy as np
import pytest

from dragon_env import VALIDATION_DEALS, States, baseline, compare, evaluate, load_result, verdicts, verify
from dragon_env.cli import main
from dragon_env.evaluation.luck import adjust
from dragon_env.jobs.workers import Workers
from dragon_env.judge.luck import luck_of_turns
from dragon_env.search.turns import with_stock_seen
from helpers import DATA


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_luck_has_expectation_0_for_any_value(name):
    """Over all the cards that could lie where the first turn finds one, it sums to 0 exactly."""
    weights = np.random.default_rng(0).random(124)
    start = with_stock_seen(States.deal(name, range(20_000, 20_050)))
    children = start.children()
    turns = (children.states.observe()[:, :52] == 10).sum(1) == (start.observe()[0, :52] == 10).sum() - 1
    row, move = children.parents[turns][0], children.actions[turns][0]
    worlds = States.sample(name, start[row].observe(), count=400)
    worlds = worlds[np.unique(worlds.step(np.full(400, move)).keys, return_index=True)[1]]
    luck, variance = luck_of_turns(
        lambda states: np.sin(states.observe() @ weights), worlds, [[move]] * len(worlds)
    )
    assert luck.std() > 0.1
    assert luck.mean() == pytest.approx(0, abs=1e-9)
    assert variance == pytest.approx(luck.var())


def test_the_adjusted_rate_is_narrower_and_covers_the_truth():
    result = evaluate("heuristic", "dragon", VALIDATION_DEALS[:300], luck=True, workers=1)
    (low, high), (truth,) = result.luck_adjusted.ci95, baseline("dragon", "heuristic")
    assert high - low < 0.7 * np.ptp(result.ci95)
    assert low - 0.01 < truth.win_rate < high + 0.01
    assert result.luck_adjusted.win_rate == pytest.approx(result.win_rate - result.luck_adjusted.luck)
    assert "adjusted:" in str(result)


def test_verify_fails_picked_deals_and_passes_honest_ones(tmp_path, capsys):
    honest = evaluate("heuristic", "dragon", 150, out=tmp_path / "honest.json")
    winnable = np.flatnonzero(verdicts("dragon"))[:300].tolist()
    evaluate("heuristic", "dragon", winnable, out=tmp_path / "picked.json")
    assert verify(honest, luck=True) == []
    assert main(["verify", str(tmp_path / "picked.json")]) == 0
    assert main(["verify", str(tmp_path / "picked.json"), "--luck"]) == 1
    assert "too lucky to be true" in capsys.readouterr().out


def test_verify_fails_an_agent_that_peeked():
    result = evaluate("ppo-reveal", "dragon", VALIDATION_DEALS[:500], workers=1)
    passed_off = result.model_copy(update={"track": "fair", "keywords": result.keywords | {"reveal": False}})
    assert verify(passed_off) == []
    assert "too lucky" in verify(passed_off, luck=True)[0]
    with pytest.raises(ValueError, match="reveal"):
        verify(result, luck=True)


def test_an_edited_adjusted_rate_is_caught(tmp_path, capsys):
    path = tmp_path / "result.json"
    assert main(["eval", "--agent", "random", "--deals", "20", "--luck", "--json", "--out", str(path)]) == 0
    assert json.loads(capsys.readouterr().out)["luck_adjusted"].keys() >= {"win_rate", "ci95", "judge"}
    result = load_result(path)
    assert verify(result, luck=True) == []
    result.luck_adjusted.win_rate += 0.05
    assert "luck" in verify(result, luck=True)[0]


def test_luck_sharpens_a_comparison_and_takes_old_results():
    first, second = (
        evaluate(agent, "dragon", VALIDATION_DEALS[:200], workers=1) for agent in ("judge", "random")
    )
    found = compare(first, second, luck=True, workers=1)
    assert 0 < found.luck_adjusted.ci95[0] < found.luck_adjusted.difference
    assert np.ptp(found.luck_adjusted.ci95) < np.ptp(found.ci95)
    assert verify(load_result(DATA / "formats" / "result-1.json"), luck=True) == []


def test_a_game_that_does_not_replay_never_reaches_the_judge():
    (record,) = evaluate("random", "dragon", 1).records
    with pytest.raises(ValueError, match="does not replay"):
        adjust([record.model_copy(update={"moves": [415]})], Workers(1), False)

import json
from functools import partial

import numpy as np
import pytest
from safetensors.numpy import safe_open, save_file

from dragon_env import (
    GAMES,
    VALIDATION_DEALS,
    Game,
    States,
    baseline,
    compare,
    evaluate,
    load_result,
    verdicts,
    verify,
)
from dragon_env.cli import main
from dragon_env.evaluation.luck import adjust, luck_fault
from dragon_env.evaluation.selection import check_independent, picking_fault
from dragon_env.formats.records import Deal
from dragon_env.jobs.workers import Workers
from dragon_env.judge import Judge, weights_file
from dragon_env.judge.luck import luck_of_turns, quick_values
from dragon_env.older.judges import earlier_judges
from dragon_env.search.turns import with_stock_seen
from helpers import DATA, late_in_klondike, shuffle_unseen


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
    result = evaluate("heuristic", "dragon", VALIDATION_DEALS[:150], luck=True, workers=1)
    (low, high), (truth,) = result.luck_adjusted.ci95, baseline("dragon", "heuristic")
    assert high - low < 0.45 * np.ptp(result.ci95)
    assert result.luck_adjusted.variance_ratio > 6
    assert low < truth.win_rate < high
    assert result.luck_adjusted.win_rate == pytest.approx(result.win_rate - result.luck_adjusted.luck)
    assert "only for independent deals" in str(result)


def test_verify_fails_picked_deals(tmp_path, capsys):
    evaluate("heuristic", "dragon", np.flatnonzero(verdicts("dragon"))[:30], out=tmp_path / "picked.json")
    assert main(["verify", str(tmp_path / "picked.json")]) == 0
    capsys.readouterr()
    assert main(["verify", str(tmp_path / "picked.json"), "--luck", "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert "picked by their cards" in found["faults"][0]
    assert "luck_adjusted" not in found


def test_verify_fails_an_agent_that_peeked():
    result = evaluate("ppo-reveal", "dragon", VALIDATION_DEALS[:250], workers=1)
    passed_off = result.model_copy(update={"track": "fair", "keywords": result.keywords | {"reveal": False}})
    assert verify(passed_off) == []
    assert "too lucky" in verify(passed_off, luck=True, workers=1)[0]
    with pytest.raises(ValueError, match="reveal"):
        verify(result, luck=True)


def test_an_edited_adjusted_rate_is_caught(tmp_path, capsys):
    path = tmp_path / "mine.json"
    assert main(["eval", "--agent", "random", "--deals", "20", "--luck", "--json", "--out", str(path)]) == 0
    assert json.loads(capsys.readouterr().out)["luck_adjusted"].keys() >= {"win_rate", "ci95", "judge"}
    result = load_result(path)
    assert verify(result, luck=True) == []
    result.luck_adjusted.win_rate += 0.05
    assert "luck" in verify(result, luck=True)[0]


def test_luck_sharpens_a_comparison_and_takes_old_results():
    first, second = (
        evaluate(agent, "dragon", VALIDATION_DEALS[:100], workers=1) for agent in ("judge", "random")
    )
    found = compare(first, second, luck=True, workers=1)
    assert 0 < found.luck_adjusted.ci95[0] < found.luck_adjusted.difference
    assert np.ptp(found.luck_adjusted.ci95) < 0.75 * np.ptp(found.ci95)
    assert verify(load_result(DATA / "formats" / "result-1.json"), luck=True) == []


def test_a_stored_adjusted_rate_opens_and_verifies(caplog):
    result = load_result(DATA / "formats" / "result-1-luck.json")
    assert result.luck_adjusted.win_rate != result.win_rate
    assert verify(result, luck=True) == []
    assert "not checked" not in caplog.text


@pytest.mark.parametrize(
    "path", [path for game in GAMES for path in earlier_judges(game)], ids=lambda p: p.stem
)
def test_a_result_by_an_earlier_judge_is_checked_with_that_judge(path, caplog):
    game = path.name.split(".")[0]
    result = evaluate("first", game, 2, workers=1)
    earlier = adjust(Judge.load(game, path), result.records, Workers(1), False)
    assert earlier.judge != Judge.load(game).name
    assert verify(result.model_copy(update={"luck_adjusted": earlier}), luck=True) == []
    assert "not checked" not in caplog.text


@pytest.mark.parametrize("luck", [True, earlier_judges("klondike3")[0]], ids=["shipped", "own"])
def test_luck_by_the_first_method_is_checked_by_that_method(luck, caplog):
    stored = load_result(DATA / "formats" / "result-1-luck-klondike3.json")
    assert stored.luck_adjusted.judge.startswith("judge-1-")
    assert verify(stored, luck=luck) == []
    assert "not checked" not in caplog.text
    edited = stored.luck_adjusted.model_copy(
        update={"judge": stored.luck_adjusted.judge.replace("1", "2", 1)}
    )
    assert verify(stored.model_copy(update={"luck_adjusted": edited}), luck=luck) != []


def test_a_positions_value_for_luck_depends_on_nothing_else():
    """Or the value of what came might differ from its value among the outcomes, and luck not average 0."""
    judge, states = Judge.load("klondike3"), late_in_klondike(40, unseen=9)
    together = quick_values(judge, states)
    others = States.sample("klondike3", states.observe(), seed=1)
    assert [quick_values(judge, others[row])[0] for row in range(len(states))] == together.tolist()
    assert (together != judge.values(states, 64, 0.1)).sum() >= 3


def test_a_game_that_does_not_replay_never_reaches_the_judge():
    (record,) = evaluate("random", "dragon", 1).records
    with pytest.raises(ValueError, match="does not replay"):
        adjust(Judge.load("dragon"), [record.model_copy(update={"moves": [415]})], Workers(1), False)


def never(observations, masks):
    raise AssertionError("a game was played")


def under_way(game, deal, moves):
    """A position after some random moves."""
    rng, played = np.random.default_rng([deal, moves]), Game(game, deal)
    while len(played.moves) < moves and played.legal_moves():
        played.play(int(rng.choice(played.legal_moves())))
    return played


def starts_from_one_deal(game, deal):
    """80 different positions, which share their unseen cards."""
    states = States.deal(game, [deal])
    while len(states) < 80:
        states = States.concatenate([states, states.children().states])
        states = states[np.unique(states.keys, return_index=True)[1]]
    return states[:80]


def won_by_solver(game, deals):
    return np.array(deals)[States.deal(game, deals).solve().astype(bool)].tolist()


def one_table_with_other_hidden_cards():
    rng, layout = np.random.default_rng(0), Game("klondike3", 20_001).layout
    return [shuffle_unseen(rng, layout, {pile[-1] for pile in layout["piles"]}) for _ in range(20)]


def winnable_under_way():
    states = States.of(under_way("dragon", deal, 2) for deal in VALIDATION_DEALS[:200])
    return states[states.solve().astype(bool)]


@pytest.mark.parametrize(
    ("name", "starts", "cause"),
    [
        ("dragon", lambda: starts_from_one_deal("dragon", 20_001), "independent"),
        ("dragon", lambda: starts_from_one_deal("dragon", 20_003), "independent"),
        ("klondike3", lambda: starts_from_one_deal("klondike3", 20_001), "independent"),
        ("klondike3", one_table_with_other_hidden_cards, "independent"),
        ("dragon", lambda: np.flatnonzero(verdicts("dragon"))[:40].tolist(), "wins 100% of these"),
        ("klondike3", lambda: np.flatnonzero(verdicts("klondike3"))[:80].tolist(), "wins 100% of these"),
        ("dragon", lambda: [deal for deal in range(80) if not verdicts("dragon")[deal]], "wins 0% of these"),
        ("dragon", lambda: won_by_solver("dragon", VALIDATION_DEALS[:80]), "picked by their cards"),
        ("dragon", winnable_under_way, "picked by their cards"),
    ],
)
def test_dependent_or_picked_starts_are_refused_before_any_play(name, starts, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(never, name, starts(), luck=True)


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_independent_starts_of_every_kind_are_taken(name):
    numbers = np.random.default_rng(0).choice(10_000, 100, replace=False).tolist()
    worlds = States.sample(name, under_way(name, 20_001, 3).observation()[None], 80)
    for starts in (
        [Deal(game=name, deal=deal) for deal in numbers],
        [Deal(game=name, layout=Game(name, deal).layout) for deal in numbers],
        [Deal.of(under_way(name, deal, deal % 9)) for deal in numbers],
        [Deal.of(worlds.game(row)) for row in range(len(worlds))],
    ):
        assert picking_fault(starts) is check_independent(starts) is None


def test_no_command_takes_the_luck_out_of_dependent_starts(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for agent in ("heuristic", "random"):
        evaluate(agent, "dragon", starts_from_one_deal("dragon", 20_001), out=f"{agent}.json")
    assert main(["verify", "heuristic.json"]) == 0
    for command in (
        "verify heuristic.json",
        "compare heuristic.json random.json",
        "eval --agent random --file random.json",
    ):
        assert main([*command.split(), "--luck"]) == 2
        assert "independent deals only" in capsys.readouterr().err


def test_luck_that_only_play_shows_to_be_impossible_gives_no_figure(tmp_path, monkeypatch):
    monkeypatch.setattr("dragon_env.evaluation.luck.TOO_LUCKY", 0)
    with pytest.raises(ValueError, match=r"lucky to be true.*plain win rate"):
        evaluate("heuristic", "dragon", 5, luck=True, out=tmp_path / "mine.json")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.json.journal"]
    result = evaluate("heuristic", "dragon", 5, out=tmp_path / "mine.json")
    with pytest.raises(ValueError, match="lucky to be true"):
        compare(result, result, luck=True)
    monkeypatch.undo()
    assert "too unlucky" in luck_fault(-0.24, 0.03)


def test_compare_measures_luck_with_the_judge_that_it_is_given(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sides = [evaluate(agent, "dragon", 10, out=f"{agent}.json") for agent in ("heuristic", "random")]
    with safe_open(weights_file("dragon"), "numpy") as file:
        save_file({key: file.get_tensor(key) / 2 for key in file.keys()}, "own", file.metadata())  # noqa: SIM118
    shipped, own = (compare(*sides, luck=luck).luck_adjusted for luck in (True, "own"))
    assert own.difference != shipped.difference
    command = ["compare", "heuristic.json", "random.json", "--luck"]
    assert main([*command, "--json", "--judge", "own"]) == 0
    assert json.loads(capsys.readouterr().out)["luck_adjusted"]["difference"] == own.difference
    assert main(command) == 0
    assert "only for independent deals" in capsys.readouterr().out
    assert main([*command, "--judge", "no/such/run"]) == 2
    for luck, cause in [
        ("no/such/run", "no/such/run"),
        (weights_file("chinese"), "other rules"),
        (1, "must be"),
    ]:
        for call in (partial(compare, *sides), partial(verify, sides[0]), partial(evaluate, never)):
            with pytest.raises(ValueError, match=cause):
                call(luck=luck)


def test_perfect_play_is_compared_with_the_wins_on_the_same_deals():
    result = evaluate("judge", "dragon-mini", 200, luck=True, workers=1)
    assert result.win_rate < result.fair_optimum < result.luck_adjusted.win_rate
    gap = 100 * (result.fair_optimum - result.win_rate)
    assert f"of these deals; the win rate is {gap:.1f} points below" in str(result)
    assert "above" not in str(result)

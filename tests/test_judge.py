import json
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch

import dragon_agents
import judge_checks
import sketches
from dragon_agents import storage
from dragon_env import VALIDATION_DEALS, Game, States, advise, compare, evaluate, explain, win_chance
from dragon_env.cli import main
from dragon_env.engine.cards import STOCK_ACTION
from dragon_env.engine.shortcuts import NO_SHORTCUT
from dragon_env.judge import (
    LAYOUT,
    SHAPES,
    BestPlayer,
    Judge,
    linked_gradients,
    linked_sums,
    self_play,
    weights_file,
)
from dragon_env.judge import advice as advice_module
from dragon_env.judge.advice import review
from dragon_env.learning import Network
from dragon_env.older.judges import earlier_judges
from dragon_env.search import foresight
from dragon_env.search.chances import GIVEN_UP, in_percent, quick_chances
from dragon_env.search.depth_first import UNLIMITED
from dragon_env.search.foresight import close_turns, turn_values
from dragon_env.search.race import RaceBudget, race
from dragon_env.search.stretch import NOTHING, has_turn
from dragon_env.search.turns import count_unseen, with_stock_seen
from dragon_env.states import states_at
from helpers import YUKON, late_in_klondike, lost_by_the_heuristic, registered, run_python, shuffle_unseen
from plain import DECK

# Stored results cite these.
NAMES = {
    "dragon": "judge-1-2c77f21c",
    "dragon-full": "judge-1-75a36f38",
    "dragon-reserve7": "judge-1-0831275b",
    "chinese": "judge-1-efb2b0a0",
    "klondike1": "judge-2-8003923a",
    "klondike3": "judge-2-fd96909a",
    "dragon-mini": "judge-1-e5a2bcc4",
}


def after(name, deal, moves):
    game = Game(name, deal)
    for move in moves:
        game.play(move)
    return game


def midgame(name, deal, moves):
    return after(name, deal, evaluate("judge", name, [deal]).records[0].moves[:moves])


def test_the_compiled_network_and_torchs_agree(game):
    weights = Network(policy=False).weights
    states = with_stock_seen(States.deal(game, range(20_000, 20_020)))
    found = Judge(game, weights).search(states, turns=3)
    found = found[found["chance"] >= 0]
    assert np.ptp(found["chance"]) > 0.005
    assert sketches.chances(weights, found["before"]) == pytest.approx(found["chance"], abs=1e-5)


def test_the_sparse_operation_has_the_gradients_of_plain_indexing():
    torch.manual_seed(0)
    rows, weights, gradient = (torch.randn(count, 32, requires_grad=True) for count in (9, 3, 6))
    links = np.random.default_rng(0).integers(9, size=(5, 3), dtype=np.uint32)
    sums = (rows[links.astype(int)] * weights).sum(1)
    sums.backward(gradient[:5])
    arrays = rows.detach().numpy(), links, weights.detach().numpy()
    assert linked_sums(*arrays) == pytest.approx(np.vstack([sums.detach(), np.zeros(32)]), abs=1e-5)
    for ours, theirs in zip(
        linked_gradients(*arrays, gradient.detach().numpy()), (rows, weights), strict=True
    ):
        assert ours == pytest.approx(theirs.grad.numpy(), abs=1e-5)
    with pytest.raises(ValueError, match="row numbers"):
        linked_sums(arrays[0], links + 9, arrays[2])


def test_no_unseen_card_changes_a_search(game):
    judge = Judge.load(game)
    for moves in (0, 6, 20):
        known = with_stock_seen(States.of([midgame(game, 20_001, moves)])).observe()
        found = judge.search(States.sample(game, known, count=6), turns=3)
        assert (found["chance"] == found["chance"][0]).all()
        assert moves or found["chance"][0, 0] > 0


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_deals_that_differ_in_unseen_cards_get_the_same_advice(name):
    game = midgame(name, 20_002, 3)
    seen = {DECK[card] for card in game.table.seen}
    other = Game(name, layout=shuffle_unseen(np.random.default_rng(0), game.layout, seen))
    for move in game.moves:
        other.play(move)
    assert other.table != game.table
    assert advise(other) == advise(game) != []


@pytest.mark.parametrize(("name", "deals"), [("klondike3", 60), ("chinese", 200), ("dragon-mini", 200)])
def test_the_judge_beats_the_heuristic(name, deals):
    """In the other games its lead is too small to show on a few deals."""
    judged, plain = (
        evaluate(agent, name, VALIDATION_DEALS[:deals], workers=1) for agent in ("judge", "heuristic")
    )
    comparison = compare(judged, plain)
    assert comparison.difference > 0
    assert comparison.p_value < 0.02


def test_the_judge_plays_every_game_better_than_chance(game):
    judged, random = (
        evaluate(agent, game, VALIDATION_DEALS[:60], workers=1) for agent in ("judge", "random")
    )
    assert judged.illegal_actions == 0
    assert judged.wins > random.wins


def test_best_wins_deals_that_the_heuristic_loses():
    assert evaluate("best", "klondike3", lost_by_the_heuristic("klondike3", 12), workers=1).wins >= 3


def test_best_plays_the_turn_whose_outcomes_are_worth_most():
    agent, overruled = BestPlayer("klondike3"), 0
    agent.foresight = plan = replace(agent.foresight, first_glance=0, haste=0)
    states = with_stock_seen(States.deal("klondike3", range(20_000, 20_012)))
    for row, chosen in enumerate(agent.turns(states)):
        found = close_turns(
            agent.valuer.search(states[row], plan.nodes, plan.turns, plan.window)[0], plan.window
        )
        assert chosen["chance"] == found["chance"][turn_values(agent.valuer, found, plan).argmax()]
        overruled += chosen["chance"] != found["chance"][0]
    assert overruled >= 2


def test_best_looks_further_ahead_as_fewer_cards_are_unseen(monkeypatch):
    depths, values = {}, foresight.turn_values

    def spy(valuer, found, plan, depth):
        unseen = int(count_unseen(states_at(valuer.rules, found["position"].copy()))[0])
        depths[unseen] = max(depth, depths.get(unseen, 0))
        return values(valuer, found, plan, depth)

    monkeypatch.setattr(foresight, "turn_values", spy)
    evaluate(BestPlayer("klondike3"), "klondike3", range(20_000, 20_012), workers=1)
    assert [depths[unseen] for unseen in (17, 16, 8, 7, 5)] == [1, 2, 2, 3, 4]


def test_looking_past_more_cards_comes_nearer_to_the_exact_chance():
    judge = Judge.load("klondike3")
    found = judge.search(late_in_klondike(150, unseen=5))[:, 0]
    found = found[(found["chance"] > 0.05) & (found["chance"] < 0.95)]
    plan = replace(foresight.foresight_for(judge.rules), inner_nodes=100)
    exact = [turn_values(judge, one[None], replace(plan, exact_cards=5))[0] for one in found]
    shallow, deep = (np.mean((turn_values(judge, found, plan, depth) - exact) ** 2) for depth in (1, 4))
    assert deep < 0.8 * shallow


def dealing_turns(judge, deals):
    """For each deal that has several, the ways to deal the reserve in its first stretch."""
    rows = judge.search(States.deal(judge.rules, deals), 300, 10, margin=2)
    dealing = (row[has_turn(row) & (row["shortcut"] == STOCK_ACTION)] for row in rows)
    return [turns for turns in dealing if len(turns) > 1]


@pytest.mark.parametrize("depth", [1, 2])
def test_every_way_to_deal_the_reserve_is_valued_with_the_same_cards(depth):
    judge = Judge.load("dragon")
    turns, plan = dealing_turns(judge, range(20_000, 20_020))[0], foresight.foresight_for(judge.rules)
    first, other, first_again = turn_values(judge, turns[[0, 1, 0]], plan, depth)
    assert first == first_again == turn_values(judge, turns[:1], plan, depth)[0] != other


def test_a_deeper_look_at_the_reserve_comes_nearer_to_its_mean():
    judge = Judge.load("dragon")
    turns = [ways[:1] for ways in dealing_turns(judge, range(20_000, 20_040))]
    plan = foresight.foresight_for(judge.rules)
    mean, shallow, deep = (
        np.array([turn_values(judge, turn, *look)[0] for turn in turns])
        for look in [(replace(plan, outcomes=2000), 1), (plan, 1), (plan, 2)]
    )
    assert np.mean((deep - mean) ** 2) < 0.5 * np.mean((shallow - mean) ** 2)


def test_best_spends_its_deeper_look_on_games_at_risk_in_chinese(monkeypatch):
    deepened, values = [], foresight.turn_values

    def spy(valuer, found, plan, depth):
        if depth == 1:
            deepened.append([found["chance"][0], False])
        deepened[-1][1] = depth > 1
        return values(valuer, found, plan, 1)

    monkeypatch.setattr(foresight, "turn_values", spy)
    evaluate(BestPlayer("chinese"), "chinese", range(20_000, 20_004), workers=1)
    assert {(chance < 0.9, deeper) for chance, deeper in deepened} == {(True, True), (False, False)}


def test_an_outcome_whose_search_runs_out_is_not_taken_for_a_loss(monkeypatch):
    judge, state = Judge.load("klondike3"), with_stock_seen(States.deal("klondike3", [20_000]))
    (found,), plan = judge.search(state), foresight.foresight_for(judge.rules)

    def run_out(self, states, limits, found):
        found["chance"], found["lost"] = NOTHING, False

    monkeypatch.setattr(Judge, "search_stretches", run_out)
    assert turn_values(judge, found, plan, 2) == pytest.approx([0.2])


def test_best_needs_no_torch():
    code = "import sys, dragon_env as d; d.load_agent('best', 'dragon'); print('torch' in sys.modules)"
    assert run_python("-c", code).strip() == "False"


def test_the_win_chance_foretells_the_judges_wins():
    deals = VALIDATION_DEALS[:400]
    won = np.array([record.won for record in evaluate("judge", "dragon", deals, workers=1).records])
    chances = win_chance("dragon", States.deal("dragon", deals).observe())
    assert chances.mean() == pytest.approx(won.mean(), abs=0.06)
    assert won[chances > np.median(chances)].mean() > won[chances < np.median(chances)].mean() + 0.15


def test_the_win_chance_is_not_too_low_in_klondike():
    """A network that has learned only from a smaller search than the agent's is some 5 points low."""
    chances, _, won = judge_checks.forecasts(Judge.load("klondike3"), 800)
    assert won.mean() == pytest.approx(chances.mean(), abs=0.025)


def test_a_race_weighs_each_lines_wins_against_its_head_start():
    """With every card known there is one world, in which some lines win and others lose."""
    states = States.deal("dragon", range(20_000, 20_200), reveal=True)
    children, parents, actions = states.children(shortcuts=True)
    verdicts = children.solve(100)
    start = min(set(parents[np.equal(verdicts, True)]) & set(parents[np.equal(verdicts, False)]))
    lines = np.array([actions[(parents == start) & np.equal(verdicts, won)][:1] for won in (False, True)])
    lines = np.hstack([lines, np.full_like(lines, NO_SHORTCUT)])
    known, budget = states[start].observe()[0], RaceBudget(16, 100, UNLIMITED, trust=0, tie=0)
    assert [race(states.rules, known, lines, np.array([lead, 0]), budget, 0) for lead in (0.9, 1.1)] == [1, 0]


def test_the_win_chance_is_exact_with_no_card_unseen():
    states = States.deal("dragon-mini", range(20_000, 20_050), reveal=True)
    truth = states.solve(100_000)
    assert win_chance("dragon-mini", states.observe()).tolist() == truth.tolist()
    assert set(truth) == {True, False}


def test_with_every_card_known_a_deal_gets_0_or_1_only_from_the_solver():
    states = States.deal("klondike3", range(20_000, 20_030), reveal=True)
    verdicts, chances = states.solve(100_000), win_chance("klondike3", states.observe())
    assert chances.tolist() == [0.5 if won is None else won for won in verdicts]
    assert set(chances) == {0, 0.5, 1}


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_with_cards_unseen_only_a_game_that_cannot_be_won_gets_0(name):
    records = evaluate("judge", name, VALIDATION_DEALS[:12], workers=1).records
    states = States.concatenate([advice_module._history(one.replayed())[::-4] for one in records])
    states = states[count_unseen(states) > 0]
    chances = win_chance(name, states.observe())
    assert chances.max() < 1
    assert chances[chances > 0].min() >= 0.001
    assert set(States.sample(name, states[chances == 0].observe(), 3).solve(100_000)) == {False}


def test_a_search_that_gives_up_proves_nothing():
    judge, states, met = Judge.load("chinese"), States.deal("chinese", range(20_000, 20_100)), []
    while len(states):
        met.append(states)
        found = judge.search(states)[:, 0]
        found = found[has_turn(found)]
        states = states_at(judge.rules, found["position"].copy()).step(found["shortcut"], shortcuts=True)
    states = States.concatenate(met)
    quick, thorough = (judge.search(states, nodes)[:, 0] for nodes in (1, 100))
    assert ((quick_chances(states, quick) == GIVEN_UP) & has_turn(thorough)).any()
    assert not (quick["lost"] & ~thorough["lost"]).any()
    given_up = ~has_turn(thorough) & ~thorough["lost"] & (count_unseen(states) > 0)
    assert set(win_chance("chinese", states[given_up].observe())) == {0.2}
    assert 0.2 in {one.win_chance for one in advise(states[given_up].game(0))}


def test_an_estimate_is_not_printed_as_a_certainty():
    assert [in_percent(one) for one in (0, 0.001, 0.5, 0.999, 1)] == [
        "0%",
        "under 1%",
        "50%",
        "over 99%",
        "100%",
    ]


def test_the_win_chance_takes_only_its_games_observations():
    assert win_chance("klondike3", np.zeros((0, 124), np.uint8)).shape == (0,)
    with pytest.raises(ValueError, match="no possible position of klondike3"):
        win_chance("klondike3", Game("dragon", 0).observation()[None])


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_following_the_advice_ends_the_game(name):
    game = Game(name, 20_004)
    while (advice := advise(game)) and advice[0].win_chance > 0:
        chances = [one.win_chance for one in advice]
        assert chances == sorted(chances, reverse=True)
        assert sorted(one.action for one in advice) == game.useful_moves()
        assert len(game.moves) < 300
        game.play(advice[0].action)
    assert len(game.moves) > 5


def test_advice_is_that_of_the_same_table_with_no_history():
    game = after("klondike3", 20_014, [416] * 8 + [319, 84, 416, 416, 111] + [416] * 20)
    advice = advise(game)
    assert advice == advise(Game.from_position("klondike3", **game.position()))
    assert (advice[0].action, advice[0].win_chance) == (416, pytest.approx(0.140, abs=0.002))


def test_advice_that_has_led_round_a_circle_leads_out_of_it(monkeypatch):
    """Here the draw is always rated best, so only the plan of `best` can ever turn a card."""
    monkeypatch.setattr(advice_module, "_chances", lambda judge, state, moves, *_: 0.5 + 0.4 * (moves == 416))
    game = after("klondike3", 20_002, [416] * 8)
    seen = game.table.seen
    while game.table.seen == seen:
        assert len(game.moves) < 100
        game.play(advise(game)[0].action)
    assert game.moves[:17] == [416] * 17


@pytest.mark.parametrize("name", ["dragon", "klondike1", "klondike3"])
def test_advice_values_every_shortcut_on_offer(name):
    states, beyond_single_moves = with_stock_seen(States.deal(name, [20_002])), 0
    for _ in range(4):
        advice, game = advise(states.game(0), shortcuts=True), states.game(0)
        assert sorted(one.action for one in advice) == np.flatnonzero(states.masks(shortcuts=True)).tolist()
        assert advice[0].win_chance == pytest.approx(advise(game)[0].win_chance, abs=0.06)
        beyond_single_moves += sum(one.action not in game.legal_moves() for one in advice)
        states = states.step([advice[0].action], shortcuts=True)
    assert bool(beyond_single_moves) == (name != "dragon")


def test_a_shortcut_gets_the_value_of_its_last_move():
    game = after("klondike3", 20_014, [416] * 8 + [319, 84, 416, 416, 111])
    for one in advise(game, shortcuts=True):
        drawn = game.copy()
        while one.action not in drawn.legal_moves():
            drawn.play(416)
        (single,) = (other for other in advise(drawn) if other.action == one.action)
        assert one.win_chance == pytest.approx(single.win_chance, abs=0.021)  # the head start


def test_with_every_card_known_a_review_names_the_move_that_the_solver_does():
    records = evaluate("heuristic", "dragon-mini", VALIDATION_DEALS[:100]).records
    games = (record.replayed(reveal=True) for record in records if not record.won)
    game = next(game for game in games if explain(game).verdict == "thrown away")
    found = review(game)
    assert [(one.move, one.cost) for one in found.mistakes] == [(explain(game).move, 1)]
    assert (found.luck, found.chances[0], found.chances[-1]) == (0, 1, 0)


@pytest.mark.parametrize(
    ("name", "shortcuts"), [("dragon", False), ("klondike3", False), ("klondike3", True)]
)
def test_the_start_the_luck_and_the_costs_of_a_review_add_up_to_its_end(name, shortcuts):
    records = evaluate("first", name, VALIDATION_DEALS[:3], keywords={"shortcuts": shortcuts}).records
    mistakes = 0
    for game in (record.replayed() for record in records):
        found, states = review(game, shortcuts=shortcuts), advice_module._history(game)
        costs = {one.move: one.cost for one in found.mistakes}
        assert found.chances[0] + found.luck - sum(costs.values()) == pytest.approx(found.chances[-1])
        for move in np.flatnonzero(np.diff(count_unseen(states)) == 0) + 1:  # no card shows, so no luck
            assert found.chances[move - 1] - found.chances[move] == pytest.approx(costs.get(move, 0))
        luck, cost = re.search(
            r"gave (\S+) points, and (?:no|the moves below cost (\d+))", found.text
        ).groups()
        assert round(100 * found.chances[0]) + int(luck) - int(cost or 0) == round(100 * found.chances[-1])
        for one in found.mistakes:
            assert states[one.move - 1].masks(shortcuts=shortcuts)[0, [one.played, one.better]].all()
        mistakes += len(costs)
    assert mistakes


def test_explain_knows_a_player_of_shortcuts_by_its_result(tmp_path, capsys):
    path = tmp_path / "result.json"
    game = (
        evaluate("first", "klondike3", [20_000], keywords={"shortcuts": True}, out=path).records[0].replayed()
    )
    assert main(["explain", str(path), "--json"]) == 0
    told = json.loads(capsys.readouterr().out)
    assert told["better"] == explain(game, shortcuts=True).better != explain(game).better == 416


def test_the_commands(tmp_path, capsys):
    evaluate("heuristic", "klondike3", [10_003], out=tmp_path / "result.json")
    assert main(["explain", str(tmp_path / "result.json"), "--fair", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["chances"][-1] == 0
    assert found["mistakes"][0]["cost"] == max(one["cost"] for one in found["mistakes"]) > 0.02
    (tmp_path / "deal.json").write_text(json.dumps({"game": "dragon", **Game("dragon", 20_000).layout}))
    assert main(["advise", "--file", str(tmp_path / "deal.json"), "--json"]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert lines == [
        vars(one) | {"judge": Judge.load("dragon").name} for one in advise(Game("dragon", 20_000))
    ]
    assert main(["explain", str(tmp_path / "result.json"), "--fair", "--nodes", "5"]) == 2


def test_a_judge_is_trained_resumed_and_used_on_rules_of_ones_own(tmp_path):
    with registered(YUKON) as name:
        observations = States.deal(name, [20_000]).observe()
        assert Judge.load(name).title == "the general judge"
        settings = dragon_agents.Settings(name, learner="judge", steps=300, envs=8, nodes=4, eval_deals=4)
        first = dragon_agents.train(settings, tmp_path)
        assert dragon_agents.resume(tmp_path, steps=600)["evaluations"][:-1] == first["evaluations"]
        assert 0 < win_chance(name, observations, tmp_path)[0] < 1
        assert evaluate(tmp_path, name, 2).illegal_actions == 0
    with pytest.raises(ValueError, match="other rules"):
        Judge.load("dragon", tmp_path)


def test_a_run_ends_by_playing_as_the_agent_does(tmp_path, monkeypatch):
    budgets, self_play = [], Judge.self_play
    monkeypatch.setattr(Judge, "self_play", lambda *given: budgets.append(given[3]) or self_play(*given))
    settings = dragon_agents.Settings(learner="judge", steps=600, envs=4, nodes=4, eval_deals=1)
    dragon_agents.train(settings, tmp_path)
    assert (budgets[0], budgets[len(budgets) // 2], budgets[-1]) == (4, 4, None)


@pytest.mark.parametrize("name", ["klondike3", "dragon"])
def test_taking_the_luck_out_of_the_targets_keeps_their_mean_and_calms_them(name):
    judge = Judge.load(name)
    weights, errors = storage.load(weights_file(name)).tensors("policy."), []
    for outcomes in (1, 24):
        games = judge.self_play(300, seed=0, nodes=16, trace=0, outcomes=outcomes)
        errors.append(games.targets - sketches.chances(weights, games.samples))
    assert errors[1].mean() == pytest.approx(errors[0].mean(), abs=0.01)
    assert errors[1].var() < 0.75 * errors[0].var()


def test_self_play_does_not_teach_a_loss_where_the_endgame_is_undecided():
    judge, states = Judge.load("klondike3"), late_in_klondike(40, unseen=1)

    def search(states):
        found = judge.search(states)
        known = count_unseen(states) == 0
        found["chance"][known], found["lost"][known] = NOTHING, False
        return found

    games = self_play.play(search, None, states, 1, 1, np.random.default_rng(0))
    assert (set(games.targets), games.wins) == ({0.5}, 0)


def test_the_moves_to_every_outcome_count():
    """A first turn has many outcomes in Klondike, and with one node the searches make few moves."""
    few, many = (Judge.load("klondike1").self_play(50, seed=0, nodes=1, outcomes=most) for most in (1, 24))
    assert many.moves / many.turns > few.moves / few.turns + 5


def test_self_play_teaches_the_network(tmp_path):
    settings = dragon_agents.Settings(
        "dragon", learner="judge", steps=6000, envs=32, nodes=8, batch_size=64, eval_deals=1
    )
    dragon_agents.train(settings, tmp_path)
    games = Judge.load("dragon").self_play(100, seed=0, trace=1)
    trained = storage.load(tmp_path / "checkpoint.safetensors").tensors("policy.")
    assert np.corrcoef(sketches.chances(trained, games.samples), games.targets)[0, 1] > 0.4


def test_shipped_weights_match_their_settings_file_and_survive_pickling(game):
    path, judge = weights_file(game), Judge.load(game)
    stored = storage.load(path)
    assert stored.settings == dragon_agents.Settings(**json.loads(path.with_suffix(".json").read_text()))
    assert pickle.loads(pickle.dumps(judge)).name == judge.name == NAMES[game]


def test_a_judge_from_before_luck_was_taken_out_of_its_targets_keeps_its_method():
    assert dragon_agents.Settings(learner="judge").outcomes == 24
    assert [storage.load(path).settings.outcomes for path in earlier_judges("dragon")] == [1, 1]


def with_layout(path, folder, layout):
    """A copy of a weights file that names another layout, or none, as earlier releases wrote it."""
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["dragon"])
    assert header.pop("layout") == LAYOUT
    header |= {"layout": layout} if layout else {}
    copy = folder / "copy.safetensors"
    safetensors.numpy.save_file(safetensors.numpy.load_file(path), copy, {"dragon": json.dumps(header)})
    return copy


@pytest.mark.parametrize(
    "load", [lambda path: Judge.load("dragon", path), lambda path: dragon_agents.load(path).valuer]
)
def test_weights_open_only_with_the_features_that_they_were_trained_on(load, tmp_path):
    assert load(with_layout(earlier_judges("dragon")[0], tmp_path, None)).name == "judge-1-9fa0344f"
    with pytest.raises(ValueError, match=f"feature layout 0123, but this release has {LAYOUT}"):
        load(with_layout(weights_file("dragon"), tmp_path, "0123"))


@pytest.mark.parametrize("fill", [np.nan, None])
def test_bad_weights_are_refused(fill):
    weights = {name: np.full(shape, fill) if fill else np.zeros(3) for name, shape in SHAPES.items()}
    with pytest.raises(ValueError, match="weights must"):
        Judge("dragon", weights)

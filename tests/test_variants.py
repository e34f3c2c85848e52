import json
import pickle
import runpy
import sys
from collections import Counter
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given

from dragon_env import GAMES, VALIDATION_DEALS, Game, Rules, States, evaluate, register, solve, verdicts
from exhaustive import LOST, WON, checked_verdict, search, small_position
from helpers import ROOT, RUSSIAN, YUKON, pick_each, position, registered
from plain import STOCK_ACTION, action, numbered_layout, replay
from random_rules import random_rules

KLONDIKE = replace(GAMES["klondike3"], name="mine", env_id="Mine-v0")
UNORDERED = replace(KLONDIKE, pile_sizes=(4,) * 7, face_down=(2,) * 7)
VARIANTS = {
    "yukon": YUKON,
    "russian": RUSSIAN,
    "in suit": replace(KLONDIKE, same_suit=True),
    "draw two": replace(KLONDIKE, draw=2),
    "any card fills a pile": replace(KLONDIKE, kings_only=False),
    "unordered piles": UNORDERED,
    "unordered piles in suit": replace(UNORDERED, same_suit=True, kings_only=False, draw=1),
    "a reserve and kings": replace(GAMES["dragon"], name="mine", env_id="Mine-v0", kings_only=True),
    "short": replace(KLONDIKE, ranks=9),
}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"pile_sizes": (3,) * 7}, "leave 31, but a reserve holds at most 7"),
        ({"pile_sizes": (3,) * 7, "draw": 3}, "leave 31, but a stock to draw from holds 1 to 24"),
        ({"draw": 1}, "leave 0, but a stock"),
        ({"ranks": 12}, "52 of 48 cards"),
        ({"ranks": 14}, "ranks must be from 1 to 13"),
        ({"draw": -1}, "draw must be from 0 to 24"),
        ({"draw": True}, "draw must be one integer"),
        ({"pile_sizes": (13,) * 4}, "pile_sizes must have 7 entries"),
        ({"pile_sizes": "1234567"}, "pile_sizes must be a list"),
        ({"pile_sizes": (1.5,) * 7}, r"pile_sizes\[0\] must be one integer"),
        ({"face_down": (1,) * 7}, r"face_down\[0\] must be from 0 to 0"),
        ({"face_down": (0, 0, 0, 0, 0, 0, 7)}, r"face_down\[6\] must be from 0 to 6"),
        ({"same_suit": "no"}, "same_suit must be True or False"),
        ({"name": "../yukon"}, "name must be"),
        ({"env_id": "my module:Yukon"}, "env_id must be"),
        ({"colour": "red"}, "rules have no 'colour'"),
    ],
)
def test_rules_that_cannot_be_played_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        Rules.from_dict(YUKON.to_dict() | {"face_down": None} | changes)


@given(random_rules())
def test_rules_are_a_value(rules):
    for copy in (Rules.from_dict(json.loads(json.dumps(rules.to_dict()))), pickle.loads(pickle.dumps(rules))):
        assert (copy, hash(copy), copy.shipped) == (rules, hash(rules), False)


def test_face_down_reads_as_a_tuple_whether_given_or_not():
    assert GAMES["dragon-reserve7"].face_down == (0, 1, 2, 3, 4, 5, 5)
    assert replace(YUKON, face_down=np.arange(7)) == YUKON


def test_a_name_keeps_its_meaning():
    with registered(YUKON):
        register(replace(YUKON))
        for other in (
            replace(YUKON, same_suit=True),
            replace(RUSSIAN, name="YUKON"),
            replace(RUSSIAN, env_id="Yukon-v0"),
            replace(RUSSIAN, name="dragon"),
            replace(RUSSIAN, env_id="CartPole-v1"),
            replace(RUSSIAN, env_id="CartPole"),
        ):
            with pytest.raises(ValueError, match=r"already|refuses"):
                register(other)
            with pytest.raises(ValueError, match="not registered"):
                Game(other, 0)
        assert gym.make("Yukon-v0").spec.max_episode_steps == 500
        assert Game(YUKON, 0).table == Game("Yukon-v0", 0).table
        assert verdicts("yukon") == ()
    assert "russian" not in GAMES


def judge_small_positions(name, count):
    """The mask, autoplay, the shortcuts and the solver against unpruned search. Returns its verdicts."""
    rng, found = np.random.default_rng(0), Counter()
    for _ in range(count):
        small = small_position(name, rng, reveal=bool(rng.integers(2)))
        found[verdict := checked_verdict(small, 20_000)] += 1
        if verdict == WON:
            assert LOST not in {search(small, True, False), search(small, True, True)}, f"\n{small}"
            if not small.won:
                assert set(States.of([small]).children(shortcuts=True).states.solve(20_000)) - {False}
    return found


def judge_losses(name, deals):
    """In whole games, where a wrong rule would hide a win behind some legal move. Returns the moves tried."""
    rng, states, tried = np.random.default_rng(0), States.deal(name, VALIDATION_DEALS[:deals]), 0
    for _ in range(8):
        lost = states[[verdict is False for verdict in states.solve(300)]]
        children, parents, actions = lost.children()
        for row in np.flatnonzero(children.solve(300)):
            pytest.fail(f"action {actions[row]} wins\n{lost.game(parents[row])}")
        tried += len(children)
        for _ in range(6):
            states = states.step(pick_each(rng, states.masks() * 0.3 + states.masks("useful")))
    return tried


@pytest.mark.parametrize("variant", VARIANTS)
def test_pruning_loses_no_win_of_a_variant(variant):
    with registered(VARIANTS[variant]) as name:
        assert judge_small_positions(name, 80)[WON] >= 20
        assert judge_losses(name, 400) >= 100


@given(random_rules(ranks=range(4, 14)))
def test_pruning_loses_no_win_under_random_rules(rules):
    with registered(rules) as name:
        assert judge_small_positions(name, 10).total() + judge_losses(name, 40) > 0


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_solver_and_the_baselines_play_a_variant(variant):
    rules, deals = VARIANTS[variant], VALIDATION_DEALS[:60]
    with registered(rules) as name:
        solutions = {deal: solve(Game(name, deal), 3000) for deal in deals}
        won = [deal for deal in deals if solutions[deal].winnable]
        assert replay(rules, numbered_layout(rules, won[0]), solutions[won[0]].actions).won
        for agent, count in (("heuristic", 60), ("planner", 1)):
            result = evaluate(agent, name, deals[:count], workers=1)
            assert result.illegal_actions == 0
            assert not [one for one in result.records if one.won and solutions[one.deal].winnable is False]


def test_the_top_rank_of_a_short_deck_is_its_king():
    with registered(VARIANTS["short"]) as name:
        game = position(name, "9H", "9S | 8S")
        assert action("9H", 2) in game.legal_moves()
        assert action("8S", 2) not in game.legal_moves()
        with pytest.raises(ValueError, match="KS is not in this game's deck"):
            position(name, "KS")


def test_a_look_through_the_stock_is_not_forced_where_it_would_cost_a_card():
    def shortcuts(waste):
        game = position("klondike3", "KS", stock="KC KD KH", waste=waste)
        return np.flatnonzero(States.of([game]).masks(shortcuts=True)).tolist()

    assert shortcuts("QC QS QH") == [STOCK_ACTION]
    assert {action("QH", 0), STOCK_ACTION} <= set(shortcuts("QS QH"))


def test_the_example_of_a_variant(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["own_variant.py", "100"])
    with registered(YUKON), registered(RUSSIAN):
        runpy.run_path(str(ROOT / "agents" / "examples" / "own_variant.py"), run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    wins = {(game, who): int(count) for game, who, count, *_ in rows}
    assert wins["yukon", "solver"] > wins["yukon", "heuristic"] > wins["yukon", "random"]
    assert wins["yukon", "solver"] > wins["russian", "solver"] >= wins["russian", "heuristic"]


@pytest.mark.parametrize(("ranks", "orders"), [(1, "24"), (2, "40,320")])
def test_a_deck_with_too_few_deals_to_evaluate_is_refused_by_name(ranks, orders):
    rules = Rules("tiny", "Tiny-v0", (2 * ranks, 2 * ranks, 0, 0, 0, 0, 0), same_suit=True, ranks=ranks)
    with registered(rules):
        with pytest.raises(ValueError, match=f"deck of tiny is too short.* only {orders} orders") as refusal:
            evaluate("random", "tiny", 1000)
        fewer = int(str(refusal.value).split("the first ")[1].split()[0])
        assert evaluate("random", "tiny", fewer, workers=1).games == fewer

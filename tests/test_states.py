import math
import pickle
import runpy
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from scipy.stats import chisquare

from dragon_env import GAMES, VALIDATION_DEALS, Game, States, compare, compiled, evaluate, solve
from dragon_env.states import positions_in
from helpers import ROOT, pick_each, position, registered, shuffle_unseen
from plain import DECK, STOCK_ACTION, PlainGame, action, numbered_layout, replay
from random_rules import random_rules

DEALS = range(20_000, 20_024)


def under_way(game, moves=15, deals=DEALS):
    rng, states = np.random.default_rng(0), States.deal(game, deals)
    for _ in range(moves):
        states = states.step(pick_each(rng, states.masks("useful")), illegal="ignore")
    return states


def tables(states):
    return [states.game(row).table for row in range(len(states))]


def play_beside_the_plain_engine_and_the_environment(rules, plain_rules, deals, steps):
    rng, states = np.random.default_rng(0), States.deal(rules.name, deals)
    plains = [PlainGame(plain_rules, numbered_layout(plain_rules, deal)) for deal in deals]
    envs = gym.make_vec(rules.env_id, len(deals), observation="compact")
    observations, info = envs.reset(options={"deals": deals})
    live, rewards = np.ones(len(deals), bool), np.zeros(len(deals))
    for _ in range(steps):
        masks, useful, compact = states.masks(), states.masks("useful"), states.observe()
        assert [np.flatnonzero(mask).tolist() for mask in masks] == [plain.legal() for plain in plains]
        assert compact.tolist() == [plain.compact() for plain in plains]
        assert states.won.tolist() == [plain.won for plain in plains]
        assert (observations == compact)[live].all()
        assert (info["action_mask"] == masks)[live].all()
        assert states.progress[live] == pytest.approx(rewards[live])
        assert (States.sample(rules.name, compact).keys == states.keys).all()
        live &= masks.any(axis=1)
        actions = pick_each(rng, masks * 0.3 + useful * (rng.random() < 0.8))
        for plain, move, moves_on in zip(plains, actions, live, strict=True):
            if moves_on:
                plain.play(move)
        states = states.step(actions)
        observations, reward, _, _, info = envs.step(actions)
        rewards += reward
    assert envs.single_observation_space.contains(compact[0])
    assert states.observe("planes").tolist() == [plain.planes() for plain in plains]
    assert states.observe(reveal=True).tolist() == [plain.compact(reveal=True) for plain in plains]


def test_states_agree_with_the_plain_engine_and_the_environment(game):
    play_beside_the_plain_engine_and_the_environment(GAMES[game], game, DEALS[:6], 80)


@given(random_rules())
def test_they_agree_under_random_rules(rules):
    with registered(rules):
        play_beside_the_plain_engine_and_the_environment(rules, rules, DEALS[:2], 25)


@given(random_rules())
def test_a_position_is_the_same_however_it_was_reached(rules):
    """What a move keeps up to date equals what is worked out anew."""
    with registered(rules):
        states = under_way("random", 25, DEALS[:6])
        rebuilt = States.of(Game.from_position("random", **states.game(row).position()) for row in range(6))
        assert tables(rebuilt) == tables(states)
        for field in ("settled", "face_up", "under", "known", "started"):
            assert (positions_in(rebuilt)[field] == positions_in(states)[field]).all()


@pytest.mark.parametrize("name", ["dragon", "klondike1", "klondike3"])
def test_shortcuts_are_the_environments(name):
    rng, envs = (
        np.random.default_rng(0),
        gym.make_vec(GAMES[name].env_id, 24, observation="compact", shortcuts=True),
    )
    _, info = envs.reset(options={"deals": DEALS})
    states = envs.unwrapped.states()
    live = states.masks(shortcuts=True).any(axis=1)
    for _ in range(12):
        assert (states.masks(shortcuts=True) == info["action_mask"])[live].all()
        actions = pick_each(rng, states.masks(shortcuts=True))
        states = states.step(actions, shortcuts=True)
        observations, _, terminated, truncated, info = envs.step(actions)
        assert (states.observe() == observations)[live & ~truncated].all()
        live &= ~(terminated | truncated)
    assert live.any()


def test_indexing_joining_and_pickling():
    states = under_way("klondike3")
    keys, before = states.keys, tables(states)
    assert (keys.dtype, len(set(keys))) == (np.uint64, len(states))
    for index in (slice(3, 9), slice(None, None, -2), [5, 5, -1], np.arange(24) % 3 == 0, np.int8(4), -1, []):
        assert states[index].keys.tolist() == np.atleast_1d(keys[index]).tolist()
    assert tables(States.concatenate([states[:5], states[:0], states[5:]])) == before
    assert (
        tables(States.of(map(states.game, range(24)))) == tables(pickle.loads(pickle.dumps(states))) == before
    )
    states.step(states.masks().argmax(axis=1))
    states.game(0).play(STOCK_ACTION)
    assert tables(states) == before


def test_no_positions_are_no_special_case():
    none = States.deal("dragon", [])
    assert none.step([]).masks().shape == (0, 417)
    assert len(States.sample("dragon", none.observe(), 8)) == len(none.solve()) == 0
    assert len(none.children().states) == len(none.outcomes([]).states) == 0


def test_deals_are_numbers_or_layouts(game):
    mixed = States.deal(game, [numbered_layout(game, 7), 2**64 - 1])
    assert tables(mixed) == tables(States.deal(game, np.array([7, 2**64 - 1], np.uint64)))
    assert Game(game, 7).layout == numbered_layout(game, 7)


def test_keys_tell_apart_exactly_what_a_player_can():
    states = under_way("klondike1").children().states.children().states.children().states
    pairs = set(zip(states.keys.tolist(), map(bytes, states.observe()), strict=True))
    assert len(pairs) == len(dict(pairs)) == len({seen for _, seen in pairs}) < len(states)
    assert States.deal("dragon", [0]).keys != States.deal("chinese", [0]).keys


@pytest.mark.parametrize("moves", [0, 3, 30])
def test_no_unseen_card_changes_a_key_a_mask_or_an_observation(game, moves):
    rng, played = np.random.default_rng(0), Game(game, 20_003)
    while len(played.moves) < moves and played.useful_moves() and sum(played.table.face_down) > 3:
        played.play(rng.choice(played.useful_moves()))
    seen = replay(game, played.layout, played.moves).seen
    states = States.deal(game, [shuffle_unseen(rng, played.layout, seen) for _ in range(8)])
    for move in played.moves:
        states = states.step([move] * 8)
    assert len({str(table.piles) for table in tables(states)}) > 1
    shown = [states.keys, states.masks(), states.masks("useful"), states.masks(shortcuts=True)]
    shown += [*map(states.observe, ["compact", "planes", "text"]), *states.observe("cards").values()]
    for rows in map(np.array, shown):
        assert (rows == rows[0]).all()


def test_every_arrangement_is_sampled_equally_often():
    games = [position("klondike3", "KS", "KH | QH", "KD QD | JD", stock="KC QC"), Game("klondike3", 0)]
    worlds = States.sample("klondike3", States.of(games).observe(), count=2400, seed=3)
    assert (worlds.keys == States.of(games).keys.repeat(2400)).all()
    counts = Counter(str(table) for table in ([one.piles, one.stock] for one in tables(worlds[:2400])))
    assert len(counts) == math.factorial(5)
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_children_are_every_move_of_every_position(game):
    states = under_way(game, deals=DEALS[:4])
    children, parents, actions = states.children("useful")
    expected = [(row, move) for row in range(4) for move in states.game(row).useful_moves()]
    assert list(zip(parents, actions, strict=True)) == expected
    for table, (row, move) in zip(tables(children), expected, strict=True):
        played = states.game(row)
        played.play(move)
        assert played.table == table


@pytest.mark.parametrize(
    ("name", "move", "shown"),
    [
        ("klondike3", action("JD", 7), 1),
        ("klondike3", action("KS", 7), 0),
        ("klondike3", STOCK_ACTION, 3),
        ("klondike1", STOCK_ACTION, 1),
        ("dragon", STOCK_ACTION, 3),
    ],
)
def test_outcomes_are_what_sampled_worlds_show(name, move, shown):
    states = States.of([position(name, "KS", "KH | QH", "KD QD | JD", stock="KC QC JC")] * 2)
    after, parents, cards, probabilities = states.outcomes([move, action("KS", 7)])
    count = math.perm(6, shown)
    assert parents.tolist() == [0] * count + [1]
    assert probabilities.tolist() == [1 / count] * count + [1]
    sampled = Counter(States.sample(name, states[0].observe(), 3000).step([move] * 3000).keys.tolist())
    assert sorted(after.keys[:count].tolist()) == sorted(sampled)
    assert shown == 0 or chisquare(list(sampled.values())).pvalue > 0.001
    for row in range(count):
        game = Game.from_position(name, **after.game(row).position())  # which checks that the deck is whole
        turned = game.table.waste or [pile[-1] for pile in game.table.piles[:3] if pile]
        assert cards[row, :shown].tolist() == turned[len(turned) - shown :]
    assert (cards[-1] == -1).all()


def test_too_many_outcomes_are_refused_or_sampled():
    states = States.deal("dragon-reserve7", [0])
    with pytest.raises(ValueError, match="give most="):
        states.outcomes([STOCK_ACTION])
    outcomes = states.outcomes([STOCK_ACTION], most=2000)
    assert outcomes.probabilities.sum() == pytest.approx(1)
    last = Counter(outcomes.cards[:, 6].tolist())
    assert last.keys() == set(range(52)) - states.game(0).table.seen
    assert chisquare(list(last.values())).pvalue > 0.001


@pytest.mark.parametrize("nodes", [20, 2000, 5000])
def test_solve_gives_the_solvers_verdicts(game, nodes):
    states = States.concatenate([under_way(game, moves) for moves in (0, 10, 30)])
    assert states.solve(nodes).tolist() == [solve(states.game(row), nodes).winnable for row in range(72)]


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda states: states.step([STOCK_ACTION, 7]), r"position 1: action 7 \(A♣ to its foundation\)"),
        (lambda states: states.step([7, 7], shortcuts=True), r"not in masks\(shortcuts=True\)"),
        (lambda states: states.step([0, -1]), "the action of position 1 must be from 0 to 416"),
        (lambda states: states.step([STOCK_ACTION]), r"shape \(2,\)"),
        (lambda states: states.step([416.0, 416.0]), "must be integers"),
        (lambda states: states.masks("all"), "mask must be 'legal' or 'useful'"),
        (lambda states: states.observe("pixels"), "observation must be"),
        (lambda states: states.solve(0), "nodes must be at least 1"),
        (lambda states: States.concatenate([states, States.deal("dragon", [0])]), "of one game"),
        (lambda states: States.of([]), "one or more"),
        (lambda states: States.deal("dragon", 5), "must be a list"),
        (lambda states: States.deal("dragon", np.array([-1])), "a deal number must be from 0"),
        (lambda states: States.deal("dragon", range(2**70)), "at most 16,777,216"),
        (lambda states: States.sample("klondike3", states.observe(), 1 << 24), "at most 16,777,216"),
        (lambda states: States.sample("klondike3", states.observe("planes")), r"shape \(n, 124\)"),
        (lambda states: States.sample("klondike3", states.observe() + np.int64(256)), "out of range"),
        (lambda states: States.sample("dragon", states.observe()), "no such stock"),
        (lambda states: States.sample("dragon", States.deal("dragon-mini", [0]).observe()), "deck"),
        (lambda states: States.sample("klondike3", States.deal("dragon", [0]).observe()), "out of order"),
        (
            lambda states: States.sample("klondike3", states.step([416] * 2).observe(memory=False)),
            "memory=False",
        ),
    ],
)
def test_bad_input_names_its_cause(use, cause):
    with pytest.raises(ValueError, match=cause):
        use(States.deal("klondike3", [20_000, 20_001]))


def test_a_damaged_observation_is_refused_or_is_a_possible_position(game):
    rng, observations, accepted = np.random.default_rng(0), under_way(game).observe(), 0
    for _ in range(1500):
        damaged = observations[rng.integers(len(observations))].copy()
        if rng.random() < 0.2:
            first, second = rng.integers(len(DECK), size=2)
            damaged[[first, first + 52, second, second + 52]] = damaged[
                [second, second + 52, first, first + 52]
            ]
        else:
            count = rng.integers(1, 3)
            damaged[rng.integers(124, size=count)] = rng.integers(14, size=count)
        try:
            world = States.sample(game, damaged[None])
        except ValueError:
            continue
        accepted += 1
        assert (Game.from_position(game, **world.game(0).position()).observation() == damaged).all()
    assert 50 < accepted < 1000


def test_compiled_code_plays_on_copies_of_states():
    states = States.deal("klondike3", [20_000, 20_001])
    positions, moves = compiled.positions_of(states), compiled.new_moves()
    assert not compiled.has_move(moves, STOCK_ACTION)  # a helper, called from Python
    assert not compiled.is_won(positions[0])
    assert compiled.lowest_bit(12) == compiled.count_bits(12) == 2
    positions[1] = positions[0]
    assert tables(compiled.states_of(positions, states)) == tables(states[[0, 0]]) != tables(states)
    with pytest.raises(ValueError, match="not all positions of klondike1"):
        compiled.states_of(positions, States.deal("klondike1", [0]))


def test_the_example_of_a_tree_search_wins_deals_that_its_network_loses():
    search = runpy.run_path(str(ROOT / "agents" / "examples" / "tree_search.py"))["TreeSearch"]()
    deals = VALIDATION_DEALS[:40]
    searched, bare = (evaluate(agent, "klondike3", deals, workers=1) for agent in (search, "ppo"))
    assert searched.illegal_actions == 0
    comparison = compare(searched, bare)
    assert comparison.only_first > 0
    assert comparison.only_second <= 4  # so few deals cannot show its lead: docs/search.md has that

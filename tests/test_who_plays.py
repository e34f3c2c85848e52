"""Our players and networks say who they are, and a user's code is never taken for ours."""

import pickle

import numpy as np
import pytest

from dragon_env import GAMES, SearchAgent, load_agent, suite
from dragon_env.judge import Judge, JudgePlayer, weights_file
from dragon_env.learning import FastPolicy, Loss, Network, Rollouts, add_value_gradient
from dragon_env.toolkit import (
    NETWORK,
    Identity,
    WeightsHeader,
    rules_digests,
    weights_digest,
    write_weights,
)


def trained(games="klondike3"):
    network = Network(policy=True)
    rollouts, moves = Rollouts(network, games, 8, 4), 0
    for _ in range(2):
        moves += rollouts.play(0.99, 0.9).moves
        for _ in range(2):
            rollouts.learn(0.01, 16, Loss(), 0)
    return network, moves


@pytest.mark.parametrize("name", ["random", "first", "heuristic", "planner", "judge", "best"])
def test_a_player_names_itself_alike_in_every_game_and_a_subclass_does_not(name):
    agent, learned = load_agent(name, "klondike3"), name in ("judge", "best")
    who = agent.identity
    assert (who.player, who.trained, "search" in who.labels) == (name, learned, learned or name == "planner")
    assert who.weights_digest == (weights_digest(weights_file("klondike3")) if learned else None)
    assert who.player_settings == load_agent(name, "dragon").identity.player_settings
    assert pickle.loads(pickle.dumps(agent)).identity == who
    mine = type("Mine", (type(agent),), {})("klondike3")
    assert mine.identity == who.but(player=None, trained=learned or None)
    mine.identity = Identity(fingerprint="mine")
    assert mine.identity.fingerprint == "mine"


def test_a_search_is_ours_only_with_our_judge():
    judge = Judge.load("dragon")
    assert SearchAgent("dragon", judge).identity == JudgePlayer("dragon").identity
    assert SearchAgent("dragon", judge, nodes=7, worlds=2).identity.player_settings == {
        "nodes": 7,
        "worlds": 2,
    }
    assert SearchAgent("dragon", type("Mine", (Judge,), {})("dragon", judge.weights)).identity.player is None

    def value(states):
        return np.zeros(len(states))

    who = SearchAgent("dragon", value).identity
    assert (who.player, who.trained, who.labels) == (None, None, ["search"])
    value.identity = Identity(trained=True, budget=5, player="judge")
    who = SearchAgent("dragon", value).identity
    assert (who.player, who.budget) == (None, 5)


def test_a_networks_weights_carry_its_moves_its_games_and_the_digest_of_their_file(tmp_path):
    network, moves = trained(games := suite("train")[:3])
    header = WeightsHeader(settings={}, steps=0, evaluations=[])
    write_weights(tmp_path / "w", header, {NETWORK + name: one for name, one in network.weights.items()})
    who = pickle.loads(pickle.dumps(FastPolicy("dragon", network.weights))).identity
    assert (who.player, who.trained, who.budget, who.training_moves) == ("policy", True, moves, moves)
    assert (who.trained_on, who.weights_digest) == (rules_digests(games), weights_digest(tmp_path / "w"))
    from_a_dict = FastPolicy("dragon", dict(network.weights)).identity
    assert from_a_dict == Identity(
        player="policy", trained=True, labels=["features"], weights_digest=who.weights_digest
    )


@pytest.mark.parametrize("way", ["item", "update", "attribute", "in place"])
def test_weights_that_are_written_play_and_learn_with_an_unknown_past(way):
    saved, network = dict(trained()[0].weights), Network(policy=True, seed=1)
    if way == "update":
        network.weights.update(saved)
    elif way == "attribute":
        network.weights = saved
    for name, array in saved.items():
        if way == "item":
            network.weights[name] = array
        elif way == "in place":
            network.weights[name][...] = array
    assert network.rows.tobytes() == b"".join(one.tobytes() for one in saved.values())
    rollouts = Rollouts(network, "dragon", 2, 2)
    rollouts.play(0.9, 0.9)
    rollouts.learn(0.01, 4, Loss(), 0)
    assert not np.array_equal(network.weights["out"], saved["out"])
    assert (network.identity.trained, network.identity.budget, network.identity.trained_on) == (
        True,
        None,
        None,
    )


def test_another_networks_weights_bring_their_past():
    (first, moves), network = trained(), Network(policy=True, seed=1)
    network.weights.update(first.weights)
    rollouts = Rollouts(network, "dragon", 2, 2)
    moves += rollouts.play(0.9, 0.9).moves
    rollouts.learn(0.01, 4, Loss(), 0)
    assert network.identity.budget == moves
    assert network.identity.trained_on == rules_digests([GAMES["dragon"], GAMES["klondike3"]])


def test_samples_do_not_tell_their_moves():
    network, games = Network(policy=False), Judge.load("dragon").self_play(1, 0)
    add_value_gradient(network, games.samples, games.targets)
    network.step(0.01)
    who = Judge("dragon", network.weights).identity
    assert (who.trained, who.budget) == (True, None)


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"outer": 0}, "no 'outer'"),
        ({"out": np.ones(32)}, "shape"),
        ({"out": np.full((1, 32), np.nan)}, "finite"),
    ],
)
def test_an_array_that_does_not_fit_changes_nothing(arrays, words):
    network = Network(policy=False)
    before = network.identity
    with pytest.raises(ValueError, match=words):
        network.weights.update({"mixer": np.ones((32, 32))} | arrays)
    assert network.identity == before

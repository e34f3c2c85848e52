"""Environments that earlier releases pickled under way open, and play on as they did there."""

import gzip
import json
import pickle
import zlib

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import Game
from helpers import DATA

FORMATS = DATA / "formats"
EXPECTED = {
    f"{path.parent.name}/{name}": expected
    for path in sorted(FORMATS.glob("environments-*/outputs.json"))
    for name, expected in json.loads(path.read_text()).items()
}


def load(name):
    return pickle.loads(gzip.decompress((FORMATS / f"{name}.pickle.gz").read_bytes()))


def play_on(env, steps):
    """A checksum of each step's outputs, under a fixed way to choose."""
    sums = []
    for turn in range(steps):
        masks = np.atleast_2d(env.unwrapped.action_masks())
        actions = np.array([np.resize(np.flatnonzero(mask), turn + 1)[-1] for mask in masks])
        single = isinstance(env, gym.Env)
        *outputs, _ = env.step(actions[0] if single else actions)
        if single and any(outputs[2:]):
            env.reset()
        if isinstance(outputs[0], dict):
            outputs[:1] = outputs[0].values()
        sums.append(zlib.crc32(b"".join(np.asarray(part).tobytes() for part in (masks, *outputs))))
    return sums


@pytest.mark.filterwarnings("ignore:in this pickled environment")
@pytest.mark.parametrize("name", EXPECTED)
def test_a_pickled_environment_plays_on_as_it_did(name):
    env, expected = load(name), EXPECTED[name]
    if "moves" in expected:
        game = env.unwrapped.game()
        assert (game.moves, game.deal is None) == (expected["moves"], name.endswith(("layout", "states")))
    assert play_on(env, len(expected["outputs"])) == expected["outputs"]


def test_pickled_states_and_games_hold_the_same_cards():
    stored = load("environments-2/positions")
    states, game = stored["states"], stored["game"]
    assert [states.game(row).position() for row in range(len(states))] == stored["positions"]
    assert states.masks(shortcuts=True).tolist() == stored["masks"]
    while game.moves:
        game.undo()
    assert game.position() == Game("klondike3", 20_000).position()


def test_an_older_pickle_that_starts_from_test_deals_says_so():
    with pytest.warns(UserWarning, match=r"starts\[0\] is test deal 0"):
        load("environments-2/held-out")

"""Changing where the games of a live environment start."""

import copy

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import States
from dragon_env.sb3 import make_vec_env

KLONDIKE = "dragon_env:KlondikeDraw3-v0"
POOL = [20_000, 20_001]


def views(deals):
    return {bytes(view) for view in States.deal("klondike3", list(deals)).observe()}


def first_views(env):
    """Of some new games, each of which ends at its first step."""
    if isinstance(env, gym.Env):
        return {bytes(env.reset()[0]) for _ in range(32)}
    return set(map(bytes, env.step(np.full(32, 416))[0]))


MAKERS = {
    "single": lambda **keywords: gym.make(KLONDIKE, **keywords),
    "batch": lambda **keywords: gym.make_vec(KLONDIKE, 32, autoreset_mode="SameStep", **keywords),
    "sb3": lambda **keywords: make_vec_env(KLONDIKE, 32, 0, **keywords),
}


@pytest.mark.parametrize("shortcuts", [False, True])
@pytest.mark.parametrize("kind", MAKERS)
def test_later_games_start_from_the_pool_that_was_set(kind, shortcuts):
    def make(**keywords):
        env = MAKERS[kind](observation="compact", max_episode_steps=1, shortcuts=shortcuts, **keywords)
        env.reset() if kind == "sb3" else env.reset(seed=0)
        return env

    env = make()
    for pool in (POOL, np.array(POOL) + 2, States.deal("klondike3", POOL), range(20_005, 20_001, -2)):
        made, now = make(starts=pool), env.unwrapped.states().observe()
        env.unwrapped.set_starts(pool)
        assert np.array_equal(env.unwrapped.states().observe(), now)
        with pytest.raises(ValueError, match="test deal 7"):
            env.unwrapped.set_starts([7])
        assert first_views(copy.deepcopy(env.unwrapped)) == first_views(env) == first_views(made)
        if not shortcuts:
            assert first_views(env) == views(POOL if isinstance(pool, States) else pool)
    env.unwrapped.set_starts(None)
    assert len(first_views(env)) == 32


def test_a_batch_takes_its_pool_as_a_vector_of_single_environments_does():
    gymnasium, sb3 = (MAKERS[kind](observation="compact") for kind in ("batch", "sb3"))
    gymnasium.unwrapped.call("set_starts", POOL)
    sb3.env_method("set_starts", POOL)
    assert set(map(bytes, gymnasium.reset(seed=0)[0])) == set(map(bytes, sb3.reset())) == views(POOL)
    with pytest.raises(ValueError, match="share one pool"):
        sb3.env_method("set_starts", POOL, indices=0)

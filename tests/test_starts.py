"""Where the games of a live environment start: its pool and its seeds."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from dragon_env import Game, States, solve
from dragon_env.engine.rules import GAMES
from dragon_env.sb3 import make_vec_env
from helpers import pick_each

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


def test_no_two_seeds_of_a_model_share_their_deals_and_seed_0_has_those_of_gymnasium():
    def deals(seed):
        envs = make_vec_env(KLONDIKE, 8, seed=5, observation="compact", max_episode_steps=1)
        MaskablePPO("MlpPolicy", envs, seed=seed)
        return {bytes(row) for rows in (envs.reset(), envs.step(np.full(8, 416))[0]) for row in rows}

    assert len(deals(0) | deals(1) | deals(2)) == 3 * 16
    assert set(map(bytes, gym.make_vec(KLONDIKE, 8, observation="compact").reset(seed=0)[0])) < deals(0)


def test_the_batch_for_stable_baselines_has_what_its_own_has():
    ours = make_vec_env(KLONDIKE, 2, seed=0, mask="useful", max_episode_steps=1)
    theirs = DummyVecEnv([lambda: gym.make(KLONDIKE, mask="useful", max_episode_steps=1)] * 2)
    found = []
    for envs in (ours, theirs):
        draws = []
        for _ in range(2):
            envs.seed(0), envs.reset()
            draws += [generator.random() for _ in range(2) for generator in envs.get_attr("np_random")]
        envs.step(np.full(2, 416))
        specs = [(spec.id, spec.kwargs, spec.max_episode_steps) for spec in envs.get_attr("spec")]
        found.append([draws, envs.reset_infos, specs])
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("game", ["dragon", "dragon-reserve7", "klondike3", "dragon-mini"])
def test_later_positions_of_held_out_deals_are_refused_and_those_of_others_are_not(game):
    env, rng = gym.make(GAMES[game].env_id).unwrapped, np.random.default_rng(0)
    deals = [0, 63, 64, 9_999, 10_000, 19_999, *range(20_000, 20_500)]
    states = States.deal(game, deals)
    for _ in range(6 if game == "dragon-mini" else 25):
        states = states.step(pick_each(rng, states.masks("useful")), illegal="ignore")
        env.set_starts(states[6:])
        for row, deal in enumerate(deals[:6]):
            with pytest.raises(ValueError, match=rf"starts\[1\] is \w+ deal {deal},"):
                env.set_starts(states[[6, row]])


def test_an_endgame_that_many_deals_lead_to_is_no_held_out_deal():
    game = Game("dragon", next(deal for deal in range(99) if solve(Game("dragon", deal), 2000).winnable))
    for action in solve(game, 2000).actions[:-3]:
        game.play(action)
    env = gym.make("DragonSolitaire-v0", starts=States.of([game]), observation="compact")
    assert np.array_equal(env.reset()[0], game.observation())

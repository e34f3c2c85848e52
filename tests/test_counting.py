"""A budget counts single moves, whoever makes them, and refused actions."""

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import States
from helpers import pick, pick_each, position
from plain import DECK, STOCK_ACTION


@pytest.mark.parametrize("observation", ["compact", "cards"])
@pytest.mark.parametrize("shortcuts", [False, True])
def test_the_steps_of_an_episode_are_its_moves_and_refusals(shortcuts, observation):
    keywords = {"mask": "useful", "repeats": "mask", "observation": observation}
    rng, env = (
        np.random.default_rng(0),
        gym.make("KlondikeDraw1-v0", autoplay=True, shortcuts=shortcuts, **keywords),
    )
    info, steps, refused, over = env.reset(options={"deal": 20_000})[1], 0, 0, False
    assert info["steps"] == 0
    while not over:
        mask = info["action_mask"]
        _, _, over, _, info = env.step(pick(rng, mask if rng.random() < 0.9 else 1 - mask))
        steps, refused = steps + info["steps"], refused + info["illegal"]
        assert steps == len(env.unwrapped.game().moves) + refused
    assert refused
    assert steps > len(env.unwrapped.own_moves()) + refused


def test_the_moves_of_autoplay_count_as_steps_but_not_toward_the_step_limit():
    start = States.of([position("dragon", "KH QH JH TH", "9S JS", "TS KS QS")])
    envs = gym.make_vec("DragonSolitaire-v0", 1, autoplay=True, max_episode_steps=2)
    envs.reset(options={"states": start})
    _, _, terminated, truncated, info = envs.step([8 * DECK.index("TH") + 7])
    assert (info["steps"][0], terminated[0], truncated[0]) == (4, False, False)
    _, _, _, truncated, info = envs.step([STOCK_ACTION])
    assert (info["steps"][0], info["illegal"][0], truncated[0]) == (1, True, True)
    assert envs.step([0])[4]["steps"][0] == 0


@pytest.mark.parametrize("name", ["KlondikeDraw3-v0", "KlondikeDraw1-v0", "DragonSolitaire-v0"])
def test_states_count_a_shortcut_as_the_environment_does(name):
    rng, envs = np.random.default_rng(0), gym.make_vec(name, 100, shortcuts=True, observation="compact")
    envs.reset(seed=0)
    envs.step(pick_each(rng, envs.action_masks()))  # which also reports the moves of the opening
    counts, under_way = [], np.ones(100, np.bool_)
    for _ in range(15):
        states, actions = envs.states(), pick_each(rng, envs.action_masks())
        under_way &= envs.action_masks().sum(axis=1) > 1
        _, _, _, truncated, info = envs.step(actions)
        under_way &= ~truncated
        after, steps = states[under_way].step(actions[under_way], shortcuts=True, return_steps=True)
        assert (after.keys == envs.states()[under_way].keys).all()
        assert (steps == info["steps"][under_way]).all()
        counts += steps.tolist()
    assert min(counts) == 1 < max(counts)


def test_states_count_a_move_and_a_refusal_but_nothing_in_a_game_that_is_over():
    states = States.of([position("dragon", "KH"), position("dragon", "KH"), position("dragon")])
    up = 8 * DECK.index("KH") + 7
    after, steps = states.step([up, 0, 0], illegal="ignore", return_steps=True)
    assert (after.won.tolist(), steps.tolist()) == ([True, False, True], [1, 1, 0])

"""`evaluate(wrap=...)`: any agent can play through a user's wrappers."""

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import Game, evaluate, load_result, verify
from dragon_env.wrappers import WinnableDeals, mask_in_observation

FIGURES = ("records", "cut_off", "illegal_actions", "mean_steps", "mean_choices", "resigned")


def figures(*arguments, **keywords):
    result = evaluate(*arguments, progress=False, **keywords)
    return [getattr(result, name) for name in FIGURES]


def first_move(observations, masks):
    return masks.argmax(axis=1)


def words(observations, masks):
    return [
        "resign" if mask.sum() == 4 else "nonsense" if mask.sum() == 5 else int(mask.argmax())
        for mask in masks
    ]


@pytest.mark.parametrize(
    ("agent", "keywords"),
    [
        ("random", {}),
        ("heuristic", {"shortcuts": True}),
        ("heuristic", {"autoplay": True}),
        (first_move, {"repeats": "allow", "mask": "legal", "observation": "cards"}),
        (first_move, {"repeats": "allow", "shortcuts": True}),
        (words, {"observation": "text"}),
    ],
)
def test_wrappers_that_change_nothing_change_no_figure(agent, keywords):
    under_way = Game("klondike3", 20_000)
    under_way.play(416)
    for deals in (6, [under_way, 20_001]):
        given = {"deals": deals, "keywords": keywords, "illegal_limit": 3}
        assert figures(agent, "klondike3", wrap=WinnableDeals, **given) == figures(
            agent, "klondike3", **given
        )


def test_a_result_says_that_it_was_wrapped_and_verifies(tmp_path):
    def agent(observations, masks):
        assert np.array_equal(observations["action_mask"], masks)
        return masks.argmax(axis=1)

    agent.batch_size = 2
    given = {
        "wrap": lambda env: mask_in_observation(env, "rllib"),
        "workers": 2,
        "out": tmp_path / "out.json",
    }
    result = evaluate(agent, "dragon", 4, **given)
    assert (load_result(tmp_path / "out.json").wrapped, verify(result)) == (True, [])
    assert "own wrappers" in str(result)
    assert result.records == evaluate(first_move, "dragon", 4).records


class Picky(gym.Wrapper):
    """Wants a deal of its own, and checks that it is told nothing of the real one."""

    def reset(self, *, seed=None, options=None):
        assert options is None
        return self.env.reset(seed=1, options={"deal": 20_000})


class Retrying(gym.Wrapper):
    def step(self, action):
        outcome = self.env.step(action)
        self.env.reset()
        return outcome


class Deaf(gym.Wrapper):
    def reset(self, **keywords):
        self.observation, self.info = self.env.reset(**keywords)
        return self.observation, self.info

    def step(self, action):
        return self.observation, 0.0, False, False, self.info


def test_no_wrapper_picks_the_deal_gets_a_second_attempt_or_plays_for_ever():
    assert figures(first_move, "dragon", 3, wrap=Picky) == figures(first_move, "dragon", 3)
    assert evaluate(first_move, "dragon", 2, wrap=Deaf).cut_off == 2
    assert evaluate(first_move, "dragon", 2, wrap=lambda env: gym.wrappers.TimeLimit(env, 1)).cut_off == 2
    for wrap, cause in (
        (Retrying, "each deal gets one attempt"),
        (lambda env: gym.make("DragonSolitaire-v0"), "must return the environment that it is given"),
        (lambda env: None, "must return the environment that it is given"),
        ("words", "wrap must be a function"),
    ):
        with pytest.raises(ValueError, match=cause):
            evaluate(first_move, "dragon", 1, wrap=wrap)

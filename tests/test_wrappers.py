import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from dragon_env.engine.position import COMPACT_SIZE
from dragon_env.wrappers import WinnableDeals, mask_in_observation
from helpers import pick_each

ID, KEYWORDS = "DragonSolitaire-v0", {"mask": "useful", "repeats": "mask"}


@pytest.mark.parametrize(
    ("library", "observation_key", "mask_key"),
    [
        ("rllib", "observations", "action_mask"),
        ("tianshou", "obs", "mask"),
        ("torchrl", "observation", "action_mask"),
    ],
)
def test_each_library_gets_its_keys(library, observation_key, mask_key):
    plain, env = gym.make(ID), gym.make(mask_in_observation(gym.make(ID), library).spec)
    for outputs, expected in ((env.reset(seed=0), plain.reset(seed=0)), (env.step(416), plain.step(416))):
        assert outputs[0] in env.observation_space
        assert (outputs[0][observation_key] == expected[0]).all()
        assert (outputs[0][mask_key] == expected[-1]["action_mask"]).all()


@pytest.mark.parametrize("library", ["rllib", "tianshou", "torchrl"])
@pytest.mark.parametrize(
    ("change", "space"),
    [
        (lambda seen: seen / np.float32(64) - 1, gym.spaces.Box(-1, 3, (COMPACT_SIZE,), np.float32)),
        (lambda seen: seen * np.int32(-300), gym.spaces.Box(-80_000, 0, (COMPACT_SIZE,), np.int32)),
        (lambda seen: seen.astype(np.int64), gym.spaces.MultiDiscrete([256] * COMPACT_SIZE)),
    ],
    ids=["scaled", "wide", "discrete"],
)
def test_the_values_of_a_users_wrapper_are_kept(library, change, space):
    def wrapped():
        return gym.wrappers.TransformObservation(gym.make(ID, observation="compact"), change, space)

    for inner in (wrapped(), gym.vector.SyncVectorEnv([wrapped] * 2)):
        env, wanted = mask_in_observation(inner, library), inner.reset(seed=0)[0]
        found = env.reset(seed=0)[0]
        assert found in env.observation_space
        np.testing.assert_array_equal(next(iter(found.values())), wanted)


@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
def test_a_wrapped_batch_equals_wrapped_single_environments(mode):
    rng, ended = np.random.default_rng(0), 0
    ours = mask_in_observation(gym.make_vec(ID, 4, autoreset_mode=mode, **KEYWORDS), "torchrl")
    makers = [lambda: mask_in_observation(gym.make(ID, **KEYWORDS), "torchrl")] * 4
    theirs = gym.vector.SyncVectorEnv(makers, autoreset_mode=mode)
    outputs = [envs.reset(seed=0) for envs in (ours, theirs)]
    for _ in range(80):
        assert data_equivalence(dict(outputs[0][0]), dict(outputs[1][0]))
        assert data_equivalence(*(list(output[-1].get("final_obs", [])) for output in outputs))
        actions = pick_each(rng, outputs[0][0]["action_mask"])
        outputs = [envs.step(actions) for envs in (ours, theirs)]
        ended += (over := outputs[0][2]).sum()
        if over.any() and mode is gym.vector.AutoresetMode.DISABLED:
            outputs = [envs.reset(options={"reset_mask": over.copy()}) for envs in (ours, theirs)]
    assert ended >= 4


def test_an_unknown_library_is_named():
    with pytest.raises(ValueError, match="library must be 'rllib' or"):
        mask_in_observation(gym.make(ID), "sb3")


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        ("DragonSolitaire-v0", {}),
        ("SolitaireSuite-v0", {"games": ["dragon", "klondike3"], "shortcuts": True}),
    ],
)
def test_a_batch_skips_the_deals_that_single_environments_skip(env_id, keywords, mode):
    keywords = keywords | {"observation": "compact", "max_episode_steps": 2}
    makers = [lambda: WinnableDeals(gym.make(env_id, **keywords), 200)] * 4
    theirs = gym.vector.SyncVectorEnv(makers, autoreset_mode=mode)
    plain, ours = (gym.make_vec(env_id, 4, autoreset_mode=mode, **keywords) for _ in range(2))
    ours = WinnableDeals(ours, 200)
    seen = [[envs.reset(seed=0)[0]] for envs in (ours, theirs, plain)]
    for _ in range(9):
        actions = ours.unwrapped.action_masks().argmax(axis=1)
        for envs, observations in zip((ours, theirs, plain), seen, strict=True):
            observations.append(envs.step(actions)[0])
    assert np.array_equal(seen[0], seen[1])
    assert not np.array_equal(seen[0], seen[2])


def test_the_batch_of_sb3_skips_them_too_but_not_a_deal_that_is_named():
    from dragon_env.sb3 import make_vec_env

    envs = WinnableDeals(make_vec_env("dragon", 16, seed=0, max_episode_steps=1), 200)
    for start in (envs.reset, lambda: envs.step(np.full(16, 416))):
        start()
        assert envs.unwrapped.states().solve(200).all()
    envs.set_options([{"deal": deal} for deal in range(16)])
    envs.reset()
    assert not envs.unwrapped.states().solve(200).all()

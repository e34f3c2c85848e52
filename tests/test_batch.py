import copy
import functools
import multiprocessing
import pickle
import pkgutil
import re
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from hypothesis import given, settings
from hypothesis import strategies as st

from dragon_env import Game, States, load_agent
from dragon_env.envs.shares import Shares
from dragon_env.envs.vector import SolitaireVectorEnv
from helpers import pick_each
from keyword_mixes import game_and_keywords
from plain import numbered_layout

DRAGON = "DragonSolitaire-v0"


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True)


def unordered(observations):
    return dict(observations) if isinstance(observations, dict) else observations


def sloppy_actions(rng, masks):
    return np.where(rng.random(len(masks)) < 0.1, rng.integers(0, 417, len(masks)), pick_each(rng, masks))


@pytest.mark.parametrize("mode", AutoresetMode)
@settings(max_examples=20)
@given(game_and_keywords(suite=True), st.integers(0, 2**64 - 1))
def test_the_batch_equals_sync_vector_env(mode, mix, seed):
    env_id, keywords = mix
    rng, keywords = np.random.default_rng(seed), keywords | {"max_episode_steps": 30}
    ours = gym.make_vec(env_id, 5, autoreset_mode=mode, **keywords)
    theirs = gym.make_vec(env_id, 5, "sync", {"autoreset_mode": mode}, **keywords)
    assert isinstance(ours, SolitaireVectorEnv)
    assert ours.metadata["autoreset_mode"] is mode
    assert_same(ours.reset(seed=seed), theirs.reset(seed=seed))
    for _ in range(70):
        actions = sloppy_actions(rng, ours.action_masks())
        step = ours.step(actions)
        assert_same(step, theirs.step(actions))
        if mode is AutoresetMode.DISABLED and (ended := step[2] | step[3]).any():
            assert_same(
                ours.reset(options={"reset_mask": ended}), theirs.reset(options={"reset_mask": ended})
            )
    for call in ({}, {"seed": [4, None, 2**64 - 1, None, 0]}, {"options": {"deal": 7}}, {}):
        assert_same(ours.reset(**call), theirs.reset(**call))


@given(game_and_keywords(text=False, suite=True), st.integers(0, 2**32))  # DummyVecEnv takes no text
def test_the_sb3_batch_equals_dummy_vec_env(mix, seed):
    from stable_baselines3.common.vec_env import DummyVecEnv

    import dragon_env

    env_id, keywords = mix
    rng, keywords = np.random.default_rng(seed), keywords | {"max_episode_steps": 30}
    ours = dragon_env.sb3.make_vec_env(env_id, n_envs=4, seed=seed, **keywords).unwrapped
    theirs = DummyVecEnv([lambda: gym.make(env_id, **keywords)] * 4)
    theirs.seed(seed)
    assert_same(ours.reset(), unordered(theirs.reset()))
    for _ in range(70):
        masks = ours.env_method("action_masks")
        assert_same(masks, np.stack(theirs.env_method("action_masks")))
        actions = sloppy_actions(rng, masks)
        observations, *others = theirs.step(actions)
        assert_same(ours.step(actions), (unordered(observations), *others))
        assert_same(ours.reset_infos, theirs.reset_infos)
    for envs in (ours, theirs):
        envs.set_options([{"deal": deal} for deal in range(4)])
    assert_same(ours.reset(), unordered(theirs.reset()))


def trace(envs, steps=60):
    rng, (_, info), outputs = np.random.default_rng(0), envs.reset(seed=0), []
    for _ in range(steps):
        outputs.append(envs.step(pick_each(rng, info["action_mask"])))
        info = outputs[-1][4]
    return outputs


@pytest.mark.parametrize("threads", [2, 3])
def test_the_thread_count_changes_nothing(threads):
    keywords = {"mask": "useful", "repeats": "mask", "observation": "compact", "max_episode_steps": 40}
    several = gym.make_vec("KlondikeDraw1-v0", 1601, threads=threads, **keywords)
    assert len(several._batch._shares) == threads
    assert_same(trace(several), trace(gym.make_vec("KlondikeDraw1-v0", 1601, **keywords)))
    assert_same(trace(copy.deepcopy(several), 3), trace(several, 3))
    several.close()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_threaded_batch_works_after_a_fork():
    envs = gym.make_vec(DRAGON, 1024, threads=2)
    trace(envs, 2)
    child = multiprocessing.get_context("fork").Process(target=trace, args=(envs, 2), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_spaces_are_those_of_gymnasium():
    envs = gym.make_vec(DRAGON, 3, observation="compact")
    assert envs.observation_space == batch_space(envs.single_observation_space, 3)
    assert envs.reset(seed=0)[0] in envs.observation_space
    assert envs.observation_space.sample() in envs.observation_space


def test_each_slot_takes_its_own_deal_or_layout():
    envs, deals = gym.make_vec(DRAGON, 3, render_mode="ansi"), [7, 2**64 - 1, 0]
    for options in ({"deals": deals}, {"layouts": [numbered_layout("dragon", deal) for deal in deals]}):
        envs.reset(options=options)
        assert envs.render() == tuple(str(Game("dragon", deal)) for deal in deals)


def test_the_action_after_an_ending_is_ignored():
    envs = gym.make_vec(DRAGON, 2, max_episode_steps=1, illegal="raise")
    envs.reset(seed=0)
    assert envs.step([416, 416])[3].all()
    assert not envs.step([-1, 0])[3].any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({"actions": [416, -1, 416]}, "environment 1 must be from 0 to 416, not -1"),
        ({"actions": [416, 416, 417]}, "environment 2 must be from 0 to 416, not 417"),
        ({"actions": np.array([416, 2**64 - 1, 416], np.uint64)}, "from 0 to 416"),
        ({"actions": [416.0] * 3}, "must be integers, not float64"),
        ({"actions": [416] * 2}, "must have shape (3,), not (2,)"),
        ({"actions": [[416]] * 3}, "must have shape (3,), not (3, 1)"),
        ({"actions": [416, 416, 415]}, "environment 2: action 415 (K♠ to its foundation)"),
        ({"options": {"deals": [1, 2]}}, "deals has 2 entries for 3 environments"),
        ({"options": {"deals": 1}}, "deals must be a list"),
        ({"seed": 5, "options": {"deals": [1, 2, -3]}}, "a deal number must be"),
        ({"seed": [1, 2, -3]}, "a seed must be"),
        ({"seed": 1.5}, "a seed must be"),
        ({"options": {"reset_mask": [1, 0, 0]}}, "reset_mask must be 3 booleans"),
    ],
)
def test_a_refused_batch_moves_nothing(call, cause):
    envs = gym.make_vec(DRAGON, 3, illegal="raise")
    envs.reset(seed=0)
    twin = copy.deepcopy(envs)
    with pytest.raises(ValueError, match=re.escape(cause)):
        (envs.step if "actions" in call else envs.reset)(**call)
    assert_same([envs.step([416] * 3), envs.reset()], [twin.step([416] * 3), twin.reset()])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"num_envs": 0}, "number of environments"),
        ({"num_envs": 10**12}, "number of environments"),
        ({"threads": 0}, "threads must be"),
        ({"autoreset_mode": "sometimes"}, "autoreset_mode must be"),
    ],
)
def test_a_bad_batch_keyword_names_its_cause(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make_vec(DRAGON, **keywords)


def test_with_autoreset_disabled_an_ended_game_must_be_reset():
    envs = gym.make_vec(DRAGON, 2, max_episode_steps=1, autoreset_mode="Disabled")
    envs.reset(seed=0)
    envs.step([416, 416])
    with pytest.raises(RuntimeError, match="environment 0 has ended"):
        envs.step([416, 416])


def test_a_large_batch_reuses_memory_only_once_no_view_of_it_is_left():
    envs = gym.make_vec(DRAGON, 4096)
    observations, info = envs.reset(seed=0)
    views = observations[5:7, ::2], info["action_mask"][9].view(bool)
    expected, addresses = copy.deepcopy(views), set()
    for _ in range(10):
        observations, *_, info = envs.step(info["action_mask"].argmax(1))
        addresses.add(observations.ctypes.data)
    assert_same(views, expected)
    assert len(addresses) <= 3


@pytest.mark.parametrize("observation", ["cards", "compact"])
def test_the_thread_count_changes_nothing_under_shortcuts(observation):
    keywords = {"repeats": "mask", "observation": observation, "shortcuts": True, "critic": True}
    one, two = (gym.make_vec("KlondikeDraw3-v0", 1025, threads=threads, **keywords) for threads in (1, 2))
    assert_same(trace(two, 8), trace(one, 8))
    two.close()


@pytest.mark.parametrize(
    ("make", "kernel"), [(gym.make_vec, "slots.step_rows"), (gym.make, "single.step_one")]
)
def test_an_interruption_after_any_step_leaves_room_for_the_next(monkeypatch, make, kernel):
    def interrupted(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    env = make("ChineseSolitaire-v0", mask="useful", repeats="mask").unwrapped
    env.reset(options={"deal": 20_037})  # where the first move on offer is reversible 70 times in a row
    twin, real = copy.deepcopy(env), pkgutil.resolve_name(f"dragon_env.envs.{kernel}")
    while env._batch.slots["remembered"][0] < 70:
        actions = env.action_masks().argmax(axis=-1)
        assert not np.any(twin.step(actions)[2:4])
        with monkeypatch.context() as patch:
            patch.setattr(f"dragon_env.envs.{kernel}", interrupted)
            with pytest.raises(KeyboardInterrupt):
                env.step(actions)
        assert env._batch.slots["remembered"][0] <= env._batch.keys.shape[1]
        assert_same(env.action_masks(), twin.action_masks())


def test_after_an_interruption_no_helper_is_still_at_work():
    shares, started, go_on, done = Shares(1024, 2), threading.Event(), threading.Event(), []

    def work(rows):
        if rows.start == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        done.append(go_on.wait())

    with pytest.raises(KeyboardInterrupt):
        shares.map(work)
    threading.Timer(0.05, go_on.set).start()
    shares.wait()
    assert done == [True]


@pytest.mark.parametrize("keywords", [{}, {"shortcuts": True, "starts": [20_000, 20_001]}])
def test_a_batch_and_an_agent_unpickled_from_read_only_memory_play_on(keywords):
    agent = load_agent("heuristic", "klondike3")
    envs = gym.make_vec("KlondikeDraw3-v0", 3, **agent.keywords, **keywords)
    first = envs.reset(seed=0)[0]
    agent(first, envs.action_masks())
    buffers = []
    data = pickle.dumps((envs, agent), 5, buffer_callback=buffers.append)
    twins = pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])

    def play_on(envs, agent):
        steps = [(first,)]
        for _ in range(150):
            steps.append(envs.step(agent(steps[-1][0], envs.action_masks())))
        return steps, envs.reset(seed=1)

    assert_same(play_on(*twins), play_on(envs, agent))


def test_sb3_reset_infos_keep_no_old_step_alive():
    from dragon_env.sb3 import make_vec_env

    envs = make_vec_env(DRAGON, 3, max_episode_steps=1, critic=True).unwrapped
    envs.reset()
    infos = envs.step(np.array([416] * 3))[3]
    assert all(
        info[key].base is None for info in infos + envs.reset_infos for key in ("action_mask", "revealed")
    )


def test_call_get_attr_and_set_attr_are_those_of_sync_vector_env():
    ours, theirs = (gym.make_vec(DRAGON, 3, mode, render_mode="ansi") for mode in (None, "sync"))
    for envs in (ours, theirs):
        envs.reset(seed=5)
        envs.set_attr("level", [1, 2, 3])
    for name in ("action_masks", "render", "render_mode", "np_random_seed", "level", "action_space", "reset"):
        assert_same(ours.call(name), theirs.get_attr(name))
    assert_same(ours.call("reset", options={"deal": 7}), theirs.call("reset", options={"deal": 7}))
    assert_same(ours.get_attr("render"), theirs.get_attr("render"))
    with pytest.raises(AttributeError, match='vectorization_mode="sync"'):
        ours.call("game")
    with pytest.raises(AttributeError, match="cannot set 'reveal'"):
        ours.set_attr("reveal", True)


def test_sb3_env_method_get_attr_and_set_attr_are_those_of_dummy_vec_env():
    from stable_baselines3.common.vec_env import DummyVecEnv

    from dragon_env.sb3 import make_vec_env

    ours, theirs = make_vec_env(DRAGON, 3).unwrapped, DummyVecEnv([lambda: gym.make(DRAGON)] * 3)

    def outputs(envs):
        envs.set_attr("level", 2, indices=[1])
        resets = envs.env_method("reset", seed=4), envs.env_method("reset", indices=-1)
        envs.set_options([{"states": States.deal("dragon", [deal])} for deal in range(3)])
        step = envs.step(np.array([416] * 3))
        return resets, step, envs.get_attr("level", 1), envs.get_attr("np_random_seed"), envs.reset()

    assert_same(outputs(ours), outputs(theirs))
    with pytest.raises(ValueError, match='vectorization_mode="sync"'):
        make_vec_env(DRAGON, wrapper_class=gym.Wrapper)


def test_a_spec_with_an_autoreset_mode_is_json():
    spec = gym.make_vec(
        DRAGON, 2, autoreset_mode=AutoresetMode.SAME_STEP, starts=np.arange(20_000, 20_003)
    ).spec
    assert gym.make_vec(type(spec).from_json(spec.to_json())).autoreset_mode is AutoresetMode.SAME_STEP


@pytest.mark.parametrize("make", [gym.make, functools.partial(gym.make_vec, num_envs=3)])
def test_an_unseeded_run_is_replayed_from_np_random_seed(make):
    env = make(DRAGON)
    episodes, again = [env.reset(), env.reset()], make(DRAGON)
    assert_same([again.reset(seed=env.np_random_seed), again.reset()], episodes)
    assert not data_equivalence(make(DRAGON).reset(), episodes[0])

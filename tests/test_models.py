"""A Stable-Baselines3 model is scored as it was trained, or refused."""

import copy
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import (
    DtypeObservation,
    FlattenObservation,
    FrameStackObservation,
    NormalizeObservation,
    TransformObservation,
)
from sb3_contrib import ARS, QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

from dragon_env import evaluate, load_agent
from dragon_env.cli import main
from dragon_env.evaluation.agents import prepare
from dragon_env.evaluation.models import Predictor
from dragon_env.sb3 import make_vec_env
from dragon_env.wrappers import WinnableDeals

KEYWORDS = {"observation": "compact", "mask": "useful", "repeats": "mask"}
SMALL = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0, "device": "cpu"}
DEALS = 6


def bare(env):
    return env


def single(wrap=bare, **keywords):
    return DummyVecEnv([lambda: wrap(gym.make("DragonSolitaire-v0", **KEYWORDS | keywords))])


def trained(envs):
    return MaskablePPO("MlpPolicy", envs, **SMALL).learn(32)


def moves_in_training(model, deal):
    """The moves that a model makes in its own environment."""
    envs, done = model.get_env(), False
    if normalising := model.get_vec_normalize_env():
        normalising.training = False
    if envs.has_attr("obs_rms") and not normalising:
        envs.env_method("set_wrapper_attr", "update_running_mean", False)
    envs.unwrapped.set_options({"deal": deal})
    observations = envs.reset()
    solitaire = envs.unwrapped.envs[0].unwrapped
    while not done:
        masks = np.stack(envs.env_method("action_masks"))
        actions = model.predict(observations, deterministic=True, action_masks=masks)[0]
        game = solitaire.game()
        observations, _, (done,), _ = envs.step(actions)
    return [*game.moves, int(416 - actions[0] if envs.has_attr("mirrored") else actions[0])]


def moves(*arguments, **keywords):
    return [record.moves for record in evaluate(*arguments, "dragon", DEALS, **keywords).records]


class Halved(VecEnvWrapper):
    def reset(self):
        return self.venv.reset() // 2

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return observations // 2, *rest


class Doubled(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, 2 * rewards, dones, infos


class HalvedLater(Halved):
    reset = Doubled.reset


class Shifted(Doubled):
    def step_async(self, actions):
        self.venv.step_async((actions + 1) % 417)


class Unmasked(Doubled):
    def env_method(self, name, *arguments, **keywords):
        return np.ones((self.num_envs, 417), np.bool_)


class Mirrored(gym.ActionWrapper):
    mirrored = True

    def action(self, action):
        return 416 - action

    def action_masks(self):
        return self.unwrapped.action_masks()[::-1]


class NarrowedInfo(gym.Wrapper):
    """It has no effect on MaskablePPO, which does not read `info`."""

    def step(self, action):
        *outcome, info = self.env.step(action)
        return *outcome, info | {"action_mask": np.arange(417) == info["action_mask"].argmax()}


def last_move_only(env):
    """Its function holds the environment, as users' often do."""
    return ActionMasker(env, lambda _: np.arange(417) == np.flatnonzero(env.unwrapped.action_masks())[-1])


def halved(env):
    return TransformObservation(env, lambda observation: observation // 2, None)


def scaled(env):
    return TransformObservation(env, lambda observation: observation / 52, gym.spaces.Box(0, 1, (124,)))


def flat_stack(env):
    return FlattenObservation(FrameStackObservation(env, 2, padding_type="zero"))


def as_floats(env):
    return DtypeObservation(env, np.float32)


@pytest.mark.parametrize(
    "make",
    [
        lambda: VecNormalize(single()),
        lambda: VecFrameStack(single(), 3),
        lambda: Doubled(VecNormalize(VecFrameStack(single(), 2))),
        lambda: VecNormalize(VecFrameStack(single(as_floats), 2)),
        lambda: single(lambda env: FrameStackObservation(WinnableDeals(env), 3)),
        *(
            lambda wrap=wrap: single(wrap)
            for wrap in (flat_stack, scaled, NormalizeObservation, last_move_only, Mirrored, NarrowedInfo)
        ),
    ],
)
def test_a_live_model_plays_the_same_games_as_in_its_own_environment(make):
    model = trained(make())
    assert moves(model) == [moves_in_training(model, deal) for deal in range(DEALS)]


@pytest.mark.parametrize("wrap", [flat_stack, scaled, halved, as_floats], ids=lambda wrap: wrap.__name__)
def test_a_zip_is_refused_until_it_gets_its_wrappers(wrap, tmp_path):
    model = trained(single(wrap))
    model.save(tmp_path / "model")
    for agent in (tmp_path / "model.zip", MaskablePPO.load(tmp_path / "model")):
        with pytest.raises(ValueError, match="give wrap="):
            moves(agent)
        assert moves(agent, wrap=wrap) == moves(model)


def test_statistics_come_from_the_training_and_do_not_change(tmp_path):
    model = trained(single(NormalizeObservation))
    model.save(tmp_path / "model")
    statistics = model.get_env().get_attr("obs_rms")[0]
    before = copy.deepcopy(vars(statistics))

    def normalised(env):
        (env := NormalizeObservation(env)).obs_rms = statistics
        return env

    assert (
        moves(model) == moves(model, wrap=NormalizeObservation) == moves(tmp_path / "model", wrap=normalised)
    )
    np.testing.assert_equal(vars(statistics), before)
    for wrap, cause in ((None, "give wrap="), (NormalizeObservation, "no statistics"), (as_floats, "scaled")):
        with pytest.raises(ValueError, match=cause):
            moves(tmp_path / "model", wrap=wrap)


@pytest.mark.parametrize("wrap", [bare, as_floats])
def test_a_zip_from_under_vec_normalize_needs_its_statistics(wrap, tmp_path):
    model = trained(envs := VecNormalize(single(wrap)))
    model.save(tmp_path / "model")
    for agent in (tmp_path / "model", MaskablePPO.load(tmp_path / "model", single(wrap))):
        for given in (None, wrap):
            with pytest.raises(ValueError, match=r"give wrap=|scaled in training"):
                moves(agent, wrap=given)

    def normalised(env):
        return TransformObservation(env, envs.normalize_obs, gym.spaces.Box(-10, 10, (124,)))

    assert moves(model) == moves(tmp_path / "model", wrap=normalised)
    assert moves(model) == moves(MaskablePPO.load(tmp_path / "model", envs))
    with pytest.raises(ValueError, match="but wrap gives"):  # it would be normalised twice
        moves(model, wrap=normalised)


@pytest.mark.parametrize("kind", [DQN, QRDQN])
def test_an_off_policy_zip_plays_as_its_model_does(kind, tmp_path):
    small = {"buffer_size": 64, "learning_starts": 8, "policy_kwargs": {"net_arch": [2]}, "device": "cpu"}
    model = kind("MlpPolicy", single(), **small).learn(16)
    model.save(tmp_path / "model")
    agents = model, tmp_path / "model", kind.load(tmp_path / "model", single())
    results = [evaluate(agent, "dragon", 2, illegal_limit=3) for agent in agents]
    assert results[0].records == results[1].records == results[2].records
    kind("MlpPolicy", VecNormalize(single()), **small).learn(16).save(tmp_path / "normalised")
    with pytest.raises(ValueError, match="VecNormalize"):
        evaluate(tmp_path / "normalised", "dragon", 1)


@pytest.mark.parametrize("observation", ["planes", "compact"])
@pytest.mark.parametrize("kind", [DQN, MaskablePPO])
def test_with_a_plain_environment_only_a_model_whose_inputs_were_normalised_is_refused(
    kind, observation, tmp_path
):
    small = {"buffer_size": 64, "learning_starts": 8, "seed": 0} if kind is DQN else SMALL
    for norm_obs in (False, True):
        envs = VecNormalize(single(observation=observation), norm_obs=norm_obs)
        (model := kind("MlpPolicy", envs, **small).learn(16)).save(tmp_path / "model")
        loaded = kind.load(tmp_path / "model", single(observation=observation))
        if not norm_obs:
            assert moves(loaded, illegal_limit=3) == moves(model, illegal_limit=3)
    with pytest.raises(ValueError, match="if that was VecNormalize"):
        moves(loaded)
    with pytest.raises(ValueError, match="its VecNormalize is new"):
        moves(kind.load(tmp_path / "model", VecNormalize(single(observation=observation))))


def test_an_ars_zip_plays_as_its_model_does(tmp_path):
    (model := ARS("MlpPolicy", single(), zero_policy=False, seed=0, device="cpu")).save(tmp_path / "model")
    assert moves(tmp_path / "model", illegal_limit=3) == moves(model, illegal_limit=3)


def test_a_bare_zip_says_what_it_assumed_and_a_live_model_assumes_nothing(tmp_path):
    (model := trained(single(reveal=True))).save(tmp_path / "model")
    live, stored = (evaluate(agent, "dragon", 1) for agent in (model, tmp_path / "model.zip"))
    assert (live.assumed, live.player, live.weights_digest) == (None, "policy", stored.weights_digest)
    assert (live.simulated_moves, live.valued_positions) == (0, live.mean_choices)
    for words in ("last trained in dragon", "reveal=True", "wrappers were none"):
        assert words in str(stored)


def test_a_policy_of_the_users_own_is_no_player_of_ours():
    class Own(MaskablePPO.policy_aliases["MlpPolicy"]):
        pass

    identity = Predictor(MaskablePPO(Own, single(), **SMALL)).identity
    assert (identity.player, identity.trained, bool(identity.weights_digest)) == (None, True, True)


@pytest.mark.parametrize(
    "make",
    [lambda: Monitor(gym.make("DragonSolitaire-v0")), lambda: make_vec_env("dragon", 3, shortcuts=True)],
)
def test_an_evaluation_without_masks_gets_one_warning(make):
    model = MaskablePPO("MlpPolicy", env := make(), **SMALL).learn(8)
    with pytest.warns(UserWarning, match="pass no action masks") as caught:
        evaluate_policy(model, env, 2)
    assert len(caught) == 1


def test_a_recurrent_model_has_a_memory_for_each_game():
    model = RecurrentPPO("MlpLstmPolicy", single(), policy_kwargs={"lstm_hidden_size": 8}, **SMALL)
    for weights in model.policy.parameters():
        weights.data *= 10  # so that the memory counts
    agent = prepare(model, "dragon")[0]
    seen = np.random.default_rng(0).integers(0, 2, (20, 3, 124), np.uint8)
    agent.start(np.zeros(3))
    games = [np.array([0, 1, 2] if turn < 10 else [0, 2]) for turn in range(20)]
    played = [agent(now[live], None, live)[-1] for now, live in zip(seen, games, strict=True)]
    state, alone = None, []
    for now in seen[:, 2]:
        action, state = model.predict(now, state, deterministic=True)
        alone.append(action)
    assert played == alone != [model.predict(now, deterministic=True)[0] for now in seen[:, 2]]


@pytest.mark.parametrize("observation", ["planes", "compact"])
def test_a_model_needs_no_glue(observation):
    envs = make_vec_env("dragon", 2, observation=observation, mask="useful", repeats="mask")
    masked = evaluate(MaskablePPO("MlpPolicy", envs, **SMALL), "dragon", 5)
    assert (masked.illegal_actions, masked.keywords["observation"]) == (0, observation)
    assert evaluate(PPO("MlpPolicy", envs, **SMALL), "dragon", 2).illegal_actions > 0


def test_a_model_keeps_the_game_and_keywords_of_its_training(tmp_path):
    envs = make_vec_env("klondike3", 2, observation="cards", shortcuts=True, critic=True)
    model = MaskablePPO("MultiInputPolicy", VecFrameStack(envs, 2), **SMALL)
    assert evaluate(model, "klondike3", 2).keywords["shortcuts"]
    model = MaskablePPO("MlpPolicy", make_vec_env("klondike3", 2, shortcuts=True, **KEYWORDS), **SMALL)
    model.save(tmp_path / "model.zip")
    for agent in (model, model.policy, tmp_path / "model.zip"):
        assert evaluate(agent, "klondike3", 2).keywords["shortcuts"]
        with pytest.raises(ValueError, match="plays klondike3, not klondike1"):
            evaluate(agent, "klondike1", 2)
    model.game = "klondike1"
    assert evaluate(model, "klondike1", 2).games == 2


def test_repeats_are_masked_unless_the_caller_allows_them():
    model = trained(single(mask="legal", repeats="allow"))
    masked, looping = (
        evaluate(model, "dragon", 30),
        evaluate(model, "dragon", 30, keywords={"repeats": "allow"}),
    )
    assert (masked.keywords["mask"], masked.keywords["repeats"], masked.cut_off) == ("legal", "mask", 0)
    assert "repeats=mask" in str(masked)
    assert "cut off" not in str(masked)
    assert looping.cut_off == sum(len(record.moves) == 500 for record in looping.records) > 0
    assert f"cut off:  {looping.cut_off} games" in str(looping)


def test_a_zip_plays_as_its_model_does(tmp_path, capsys):
    model = trained(VecNormalize(VecFrameStack(single(), 2), norm_obs=False))
    model.save(tmp_path / "model")
    assert moves(tmp_path / "model.zip", wrap=flat_stack) == moves(model)
    command = ["eval", "--agent", str(tmp_path / "model.zip"), "--deals", "2"]
    assert (main(command), main([*command, "--wrap", "test_models:flat_stack"])) == (2, 0)
    assert "can run code" in capsys.readouterr().err
    first, second = (load_agent(tmp_path / "model.zip", "dragon") for _ in range(2))
    assert Predictor(first).identity == Predictor(second).identity
    next(second.policy.parameters()).data[0, 0] += 1
    assert Predictor(first).identity != Predictor(second).identity


def test_what_cannot_be_repeated_is_refused(tmp_path):
    (tmp_path / "other.zip").write_text("words")
    locked, broken, model = trained(single(halved)), trained(single()), trained(Halved(single()))
    locked.get_env().envs[0].lock = threading.Lock()
    broken.policy.value_net.bias.data.fill_(np.nan)
    unlike = DummyVecEnv(
        [lambda wrap=wrap: wrap(gym.make("DragonSolitaire-v0")) for wrap in (bare, Mirrored)]
    )
    for agent, given, cause in (
        (tmp_path / "other.zip", {}, "no Stable-Baselines3 model"),
        (model, {}, "trained through Halved"),
        *(
            (trained(kind(single())), {}, f"through {kind.__name__}")
            for kind in (HalvedLater, Shifted, Unmasked)
        ),
        (locked, {}, "wrappers cannot be copied"),
        (broken, {}, "value_net.bias holds NaN"),
        (trained(unlike), {}, "not all wrapped alike"),
        (trained(single(last_move_only)), {"wrap": bare}, "masks of its own"),
        (trained(single()), {"wrap": flat_stack}, "but wrap gives"),
        (trained(single()), {"keywords": {"observation": "planes"}}, r"shape \(124,\), from a space"),
    ):
        with pytest.raises(ValueError, match=cause):
            moves(agent, **given)
    assert moves(model, wrap=halved) == [moves_in_training(model, deal) for deal in range(DEALS)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("wrap", [bare, last_move_only])
def test_wrappers_in_other_processes_are_never_dropped(wrap):
    envs = SubprocVecEnv([lambda: wrap(gym.make("dragon_env:DragonSolitaire-v0", **KEYWORDS))], "fork")
    model = trained(envs)
    expected = moves(model.policy, wrap=wrap)
    if wrap is bare:
        assert moves(model) == expected
    else:
        with pytest.raises(ValueError, match="trained through ActionMasker, in another process"):
            moves(model)
    envs.close()
    assert moves(model, wrap=wrap) == expected
    with pytest.raises(ValueError, match="environments are closed"):
        moves(model)

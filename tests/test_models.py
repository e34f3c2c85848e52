"""A Stable-Baselines3 model is scored as it was trained, or refused."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from dragon_env import evaluate, load_agent
from dragon_env.cli import main
from dragon_env.evaluation.agents import prepare
from dragon_env.jobs.fingerprints import fingerprint
from dragon_env.sb3 import make_vec_env

KEYWORDS = {"observation": "compact", "mask": "useful", "repeats": "mask"}
SMALL = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0, "device": "cpu"}


def single(wrap=lambda env: env):
    return DummyVecEnv([lambda: wrap(gym.make("DragonSolitaire-v0", **KEYWORDS))])


def trained(envs):
    return MaskablePPO("MlpPolicy", envs, **SMALL).learn(32)


def moves_in_training(model, deal):
    """The moves that a model makes in its own environment."""
    envs, moves, done = model.get_env(), [], False
    if normalising := model.get_vec_normalize_env():
        normalising.training = False
    envs.unwrapped.set_options({"deal": deal})
    observations = envs.reset()
    while not done:
        masks = np.stack(envs.env_method("action_masks"))
        actions = model.predict(observations, deterministic=True, action_masks=masks)[0]
        moves.append(int(actions[0]))
        observations, _, (done,), _ = envs.step(actions)
    return moves


def moves(result):
    return [record.moves for record in result.records]


class Doubled(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, 2 * rewards, dones, infos


class Halved(Doubled):
    def reset(self):
        return self.venv.reset() // 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: VecNormalize(single()),
        lambda: VecFrameStack(single(), 3),
        lambda: Doubled(VecNormalize(VecFrameStack(single(), 2))),
        lambda: single(lambda env: gym.wrappers.FrameStackObservation(env, 3)),
        lambda: single(
            lambda env: gym.wrappers.FlattenObservation(
                gym.wrappers.FrameStackObservation(env, 2, padding_type="zero")
            )
        ),
    ],
)
def test_a_model_plays_the_same_games_as_in_its_own_environment(make):
    model = trained(make())
    result = evaluate(model, "dragon", 12)
    assert moves(result) == [moves_in_training(model, deal) for deal in range(12)]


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


def test_a_zip_plays_as_its_model_does(tmp_path, capsys):
    model = trained(VecNormalize(VecFrameStack(single(), 2), norm_obs=False))
    model.save(tmp_path / "model")
    assert moves(evaluate(tmp_path / "model.zip", "dragon", 8)) == moves(evaluate(model, "dragon", 8))
    assert main(["eval", "--agent", str(tmp_path / "model.zip"), "--deals", "2"]) == 0
    assert "can run code" in capsys.readouterr().err
    first, second = (load_agent(tmp_path / "model.zip", "dragon") for _ in range(2))
    assert fingerprint(first) == fingerprint(second)
    next(second.parameters()).data[0, 0] += 1
    assert fingerprint(first) != fingerprint(second)


def test_what_cannot_be_repeated_is_refused(tmp_path):
    trained(VecNormalize(single())).save(tmp_path / "model.zip")
    (tmp_path / "other.zip").write_text("words")
    for agent, cause in (
        (tmp_path / "model.zip", "trained under VecNormalize"),
        (MaskablePPO.load(tmp_path / "model.zip"), "trained under VecNormalize"),
        (tmp_path / "other.zip", "no Stable-Baselines3 model"),
        (trained(Halved(single())), "trained through Halved"),
        (trained(single(gym.wrappers.NormalizeObservation)), "trained through NormalizeObservation"),
    ):
        with pytest.raises(ValueError, match=cause):
            evaluate(agent, "dragon", 1)
    with pytest.raises(ValueError, match=r"shape \(124,\), not \(1510,\)"):
        evaluate(trained(single()), "dragon", 1, keywords={"observation": "planes"})

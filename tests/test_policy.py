"""The per-card network: the same as released, on either observation, and exported."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import dragon_agents
from dragon_agents import CardNetwork, CardPolicy, Settings
from dragon_agents.network import join
from dragon_agents.ppo import make_model
from dragon_agents.rollouts import advantages
from dragon_env import GAMES, States
from dragon_env.sb3 import make_vec_env
from helpers import DATA, needs_module, pick_each

SAMPLES = DATA / "formats" / "sb3-1"
KEYWORDS = {"mask": "useful", "repeats": "mask", "observation": "compact"}


def tensors(states, shortcuts=False):
    observations = {key: torch.tensor(array) for key, array in states.observe("cards").items()}
    return observations, torch.tensor(states.masks("useful", shortcuts))


@pytest.mark.parametrize("name", ["model", "policy"])
def test_a_released_zip_and_a_saved_policy_give_what_they_gave(name):
    policy = (
        MaskablePPO.load(SAMPLES / "model.zip", device="cpu").policy
        if name == "model"
        else CardPolicy.load(SAMPLES / "policy.pt", "cpu")
    )
    with np.load(SAMPLES / "outputs.npz") as file:
        seen, masks, log_probs, values = (
            file[f"{name}.{key}"] for key in ("observations", "masks", "log_probs", "values")
        )
    with torch.no_grad():
        np.testing.assert_allclose(policy.log_probabilities(seen, masks)[masks], log_probs[masks], atol=1e-5)
        np.testing.assert_allclose(policy.predict_values(seen), values, atol=1e-5)
    played = policy.predict(seen, deterministic=True, action_masks=masks)[0]
    np.testing.assert_allclose(log_probs[range(len(played)), played], log_probs.max(axis=1), atol=1e-5)


def test_a_released_zip_trains_on():
    model = MaskablePPO.load(SAMPLES / "model.zip", make_vec_env("klondike3", 4, seed=0, **KEYWORDS), "cpu")
    before = model.policy.network.embed.weight.clone()
    assert not torch.equal(model.learn(128).policy.network.embed.weight, before)


def test_the_policy_is_consistent_and_survives_saving(game, tmp_path):
    model = make_model(Settings(game=game, envs=32, rounds=2), "cpu")
    policy, envs = model.policy, model.get_env()
    observations = envs.reset()
    for _ in range(6):
        masks = envs.env_method("action_masks")
        actions, values, log_probs = policy(observations, action_masks=masks)
        assert masks[np.arange(32), actions].all()
        distribution = policy.get_distribution(observations, masks)
        expected = values, log_probs, distribution.entropy()
        torch.testing.assert_close(policy.evaluate_actions(observations, actions, masks), expected)
        torch.testing.assert_close(distribution.log_prob(actions), log_probs)
        torch.testing.assert_close(policy.predict_values(observations), values)
        outside = torch.tensor(pick_each(np.random.default_rng(0), ~masks))
        assert not policy.evaluate_actions(observations, outside, masks)[1].exp().any()
        observations = envs.step(actions.numpy())[0]
    policy.save(tmp_path / "policy")
    twin = CardPolicy.load(tmp_path / "policy", "cpu")
    torch.testing.assert_close(twin.predict_values(observations), policy.predict_values(observations))


def test_the_mlp_gives_what_the_stock_policy_gives_with_the_same_weights():
    model = make_model(Settings(policy="mlp", envs=32), "cpu")
    ours, envs = model.policy, model.get_env()
    stock = MaskableActorCriticPolicy(ours.observation_space, ours.action_space, lambda _: 0)
    torch.nn.init.normal_(ours.action_net.weight)  # far from uniform play
    stock.load_state_dict(ours.state_dict())
    seen, masks = torch.tensor(envs.reset()), envs.env_method("action_masks")
    torch.testing.assert_close(ours(seen, True, masks), stock(seen, True, masks))
    actions = ours(seen, action_masks=masks)[0]
    found = []
    for policy in (ours, stock):
        outputs = policy.evaluate_actions(seen, actions, masks)
        found.append([outputs, torch.autograd.grad(sum(map(torch.mean, outputs)), list(policy.parameters()))])
    torch.testing.assert_close(*found)


def test_the_policy_refuses_bytes_that_are_no_position_and_settings_that_it_would_ignore():
    policy = dragon_agents.load("dragon").policy
    rng, observations = np.random.default_rng(0), States.deal("dragon", range(20_000, 20_008)).observe()
    for offset in range(104, 124):  # every count matters
        damaged = observations.copy()
        damaged[5, offset] += rng.integers(7, 200, dtype=np.uint8)
        with pytest.raises(ValueError, match="observation 5 "):
            policy.predict(damaged)
    with pytest.raises(ValueError, match="net_arch has no effect"):
        CardPolicy(policy.observation_space, policy.action_space, lambda _: 0, net_arch=[8])
    with pytest.raises(ValueError, match='observation="cards" or "compact"'):
        CardPolicy(gym.make("DragonSolitaire-v0").observation_space, policy.action_space, lambda _: 0)


def test_the_plain_network_needs_no_derived_array(game):
    observations, masks = tensors(States.deal(game, range(20_000, 20_004)))
    plain = {key: array for key, array in observations.items() if not key.startswith("derived_")}
    logits, values = CardNetwork(game, derived=False)(plain, masks)
    assert torch.equal(logits > -100, masks)
    assert values.shape == (4,)


def test_joined_graphs_score_as_their_parts():
    network, states = CardNetwork(rounds=2), States.deal("dragon", range(20_000, 20_009))
    joined = join([network.graph(*tensors(states[rows])) for rows in (slice(2), slice(2, 3), slice(3, 9))])
    torch.testing.assert_close(
        network.score_moves(joined), network.score_moves(network.graph(*tensors(states)))
    )


def test_advantages_pass_through_steps_with_no_choice():
    nan = np.nan
    values = np.array([[1, 1, 1], [nan, nan, nan], [2, 2, nan], [4, 4, nan]], np.float32)
    rewards, dones = np.ones((3, 3), np.float32), np.zeros((3, 3), np.bool_)
    dones[1, 1] = True
    last = 1 + 0.5 * 4 - 2
    expected = [[1 + 0.5 + 0.25 * 2 - 1 + 0.8 * 0.25 * last, 1 + 0.5 - 1, 0], [0, 0, 0], [last, last, 0]]
    np.testing.assert_allclose(advantages(values, rewards, dones, 0.5, 0.8), expected, rtol=1e-6)


def test_exported_networks_play_the_same_moves(tmp_path):
    needs_module("onnxruntime")
    import onnxruntime

    network = dragon_agents.load("klondike3").policy.network.eval()
    example = tensors(States.deal("klondike3", range(20_000, 20_003)), shortcuts=True)
    batch = {0: torch.export.Dim("batch")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch's exporter warns of its own internals
        program = torch.export.export(
            network, example, dynamic_shapes=(dict.fromkeys(example[0], batch), batch)
        )
        torch.onnx.export(
            program, f=tmp_path / "policy.onnx", input_names=[*example[0], "masks"], verbose=False
        )
    exported, session = program.module(), onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    envs = gym.make_vec(
        GAMES["klondike3"].env_id, 5, **KEYWORDS | {"observation": "cards", "shortcuts": True}
    )
    observations, info = envs.reset(seed=0)
    for _ in range(30):
        masks = info["action_mask"] != 0
        given = {key: torch.tensor(observations[key]) for key in example[0]}, torch.tensor(masks)
        with torch.no_grad():
            logits = network(*given)[0]
            torch.testing.assert_close(exported(*given)[0], logits)
        np.testing.assert_allclose(session.run(None, observations | {"masks": masks})[0], logits, atol=1e-4)
        observations, *_, info = envs.step(logits.argmax(1).numpy())

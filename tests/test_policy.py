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
from dragon_agents.ppo import make_model
from dragon_env import GAMES, States, evaluate
from dragon_env.sb3 import make_vec_env
from dragon_env.toolkit import as_cards
from helpers import DATA, YUKON, needs_module, pick_each, registered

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
    for ignored in ({"activation_fn": torch.nn.Tanh}, {"ortho_init": False}):
        with pytest.raises(ValueError, match=f"{next(iter(ignored))} has no effect"):
            MaskablePPO(CardPolicy, gym.make("DragonSolitaire-v0"), policy_kwargs=ignored)
    text = gym.make("DragonSolitaire-v0", observation="text")
    with pytest.raises(ValueError, match='reads observation="planes", "compact" or "cards"'):
        CardPolicy(text.observation_space, policy.action_space, lambda _: 0)


def test_the_plain_network_needs_no_derived_array(game):
    observations, masks = tensors(States.deal(game, range(20_000, 20_004)))
    plain = {key: array for key, array in observations.items() if not key.startswith("derived_")}
    logits, values = CardNetwork(game, derived=False)(plain, masks)
    assert torch.equal(logits > -100, masks)
    assert values.shape == (4,)


@pytest.mark.parametrize("sight", [{}, {"reveal": True}, {"memory": False}], ids=str)
def test_planes_and_compact_give_the_cards_that_the_environment_gives(game, sight):
    states, rng = States.deal(game, range(20_000, 20_016)), np.random.default_rng(0)
    for _ in range(12):
        for kind in ("planes", "compact"):
            np.testing.assert_equal(
                as_cards(game, states.observe(kind, **sight)), states.observe("cards", **sight)
            )
        for _ in range(8):
            states = states.step(pick_each(rng, states.masks("useful")), illegal="ignore")


def test_planes_that_are_no_position_are_refused():
    planes = States.deal("dragon", range(20_000, 20_003)).observe("planes")
    for changed in (planes * 0.5, planes * 2, planes[:, ::-1]):
        with pytest.raises(ValueError, match="observation 0 "):
            as_cards("dragon", changed)


@pytest.mark.parametrize("observation", ["planes", "compact", "cards"])
def test_the_policy_finds_its_game_on_each_observation(observation, tmp_path):
    env = gym.make("KlondikeDraw3-v0", observation=observation)
    model = MaskablePPO(CardPolicy, env, n_steps=16, batch_size=16, n_epochs=1).learn(16)
    model.save(tmp_path / "model")
    for policy in (model.policy, MaskablePPO.load(tmp_path / "model").policy):
        assert (policy.game, policy.network.draws, policy.network.same_suit) == ("klondike3", True, False)
    with pytest.raises(ValueError, match="given the game dragon, but its environment plays klondike3"):
        MaskablePPO(CardPolicy, env, policy_kwargs={"game": "dragon"})


def test_a_zip_brings_the_rules_of_a_users_game(tmp_path):
    with registered(YUKON):
        MaskablePPO(CardPolicy, gym.make(YUKON.env_id)).save(tmp_path / "model")
    assert MaskablePPO.load(tmp_path / "model").policy.rules == YUKON == GAMES[YUKON.name]


def test_a_policy_that_cannot_tell_its_game_refuses_to_train():
    env = gym.make("KlondikeDraw3-v0", observation="cards")
    env = gym.wrappers.TransformAction(env, int, gym.spaces.Discrete(417))
    with pytest.raises(ValueError, match="cannot tell its game"):
        MaskablePPO(CardPolicy, env).learn(1)
    assert MaskablePPO(CardPolicy, env, policy_kwargs={"game": "klondike3"}).policy.network.draws


def test_a_released_zip_that_named_no_game_keeps_its_network_for_dragon():
    policy = MaskablePPO.load(SAMPLES.with_name("sb3-2") / "unnamed.zip", device="cpu").policy
    assert (policy.game, policy.network.same_suit) == ("dragon", True)
    assert evaluate(policy, "dragon", 2).illegal_actions == 0


@pytest.mark.parametrize("other", ["dragon-full", "klondike1"])
def test_a_model_can_be_tried_on_another_game(other):
    model = MaskablePPO(CardPolicy, gym.make("DragonSolitaire-v0"))
    with pytest.raises(ValueError, match=f"plays dragon, not {other}"):
        evaluate(model, other, 2)
    model.game = other
    assert (evaluate(model, other, 2).game, model.policy.game) == (other, "dragon")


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

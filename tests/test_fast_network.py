"""The fast learner's features and network in torch, and the judge as a teacher."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch

from dragon_agents import FastNetwork, NetworkAgent, Settings, train
from dragon_agents.weights import weights_file
from dragon_env import GAMES, VALIDATION_DEALS, States, evaluate, load_agent
from dragon_env.judge import Judge, JudgePlayer
from dragon_env.learning import FastPolicy, features, shortcut_values

KEYWORDS = {"mask": "useful", "repeats": "mask", "observation": "compact", "shortcuts": True}
DEALS = VALIDATION_DEALS[:20]
SMALL = {"envs": 8, "rollout_steps": 8, "batch_size": 32, "steps": 128, "eval_deals": 4}


def choices(name, steps=30, **keywords):
    """Observations, masks and true positions, from games of `fast-ppo`."""
    envs = gym.make_vec(GAMES[name].env_id, 4, autoreset_mode="SameStep", **KEYWORDS, **keywords)
    agent, seen, (observations, infos) = load_agent("fast-ppo", name), [], envs.reset(seed=0)
    for _ in range(steps):
        seen.append((observations, infos["action_mask"].astype(bool), envs.unwrapped.states()))
        observations, *_, infos = envs.step(agent(*seen[-1][:2]))
    observations, masks, states = zip(*seen, strict=True)
    return np.concatenate(observations), np.concatenate(masks), States.concatenate(states)


def moves_of(result):
    return [record.moves for record in result.records]


class Shy(FastNetwork):
    def __init__(self, game, width=32, shyness=0.5):
        super().__init__(game, width)
        self.shyness = torch.nn.Parameter(torch.tensor(shyness))

    def value(self, table):
        return super().value(table) - self.shyness


@pytest.mark.parametrize("name", ["dragon", "klondike3", "dragon-mini"])
def test_the_shipped_weights_give_the_compiled_outputs(name):
    (observations, masks, _), network = choices(name), FastNetwork.load(name)
    masks[0], masks[1] = True, False  # any action that is no shortcut is left out
    log_chances, values = load_agent("fast-ppo", name).outputs(observations, masks)
    logits, ours = network(torch.tensor(observations).float(), torch.tensor(masks))
    offered = np.isfinite(log_chances)
    np.testing.assert_allclose(logits.detach()[offered], log_chances[offered], atol=2e-4)
    np.testing.assert_allclose(ours.detach(), values, atol=1e-5)
    assert logits.isfinite().all()
    assert not logits.exp()[~offered].any()


def test_weights_go_back_into_the_compiled_player_and_search_and_say_who_they_are():
    network, shipped = FastNetwork.load("klondike3"), load_agent("fast-ppo", "klondike3")
    assert network.weights.identity == network.identity
    assert (network.identity.weights_digest, network.identity.budget) == (
        shipped.identity.weights_digest,
        shipped.identity.budget,
    )
    with torch.no_grad():
        network.move_hidden *= 0.5
    assert (network.identity.budget, network.identity.starting_weights) == (None, shipped.weights_digest)
    in_torch = evaluate(pickle.loads(pickle.dumps(NetworkAgent(network))), "klondike3", DEALS)
    compiled = evaluate(FastPolicy("klondike3", network.weights), "klondike3", DEALS, keywords=KEYWORDS)
    assert moves_of(in_torch) == moves_of(compiled) != moves_of(evaluate(shipped, "klondike3", DEALS))
    assert in_torch.weights_digest == compiled.weights_digest != shipped.weights_digest
    assert (in_torch.labels, in_torch.player, in_torch.simulated_moves) == (["init", "features"], "policy", 0)
    assert evaluate(
        JudgePlayer("klondike3", Judge("klondike3", network.judge_weights)), "klondike3", DEALS
    ).wins


def test_only_the_compiled_form_goes_back():
    with pytest.raises(ValueError, match="a width of 32, not 48"):
        _ = FastNetwork("dragon", 48).weights
    network = Shy.load("dragon", shyness=1.0)
    with pytest.raises(ValueError, match="lacks this class's value"):
        _ = network.judge_weights
    assert torch.equal(network.mixer, FastNetwork.load("dragon").mixer)
    identity = NetworkAgent(network).identity
    assert (identity.player, identity.budget, "init" in identity.labels) == (None, None, True)


def test_a_position_gets_the_same_outputs_in_any_batch_and_every_weight_a_gradient():
    network = FastNetwork(None, 24)
    for one in network.parameters():
        torch.nn.init.normal_(one, std=0.2)
    parts = [choices(name, 12, show_rules=True)[:2] for name in ("dragon", "klondike3")]
    observations, masks = map(np.concatenate, zip(*parts, strict=True))
    logits, values = network(observations, masks)
    for row in (0, 40, 95):
        alone = network(observations[row : row + 1], masks[row : row + 1])
        torch.testing.assert_close(
            (logits[row], values[row]), (alone[0][0], alone[1][0]), atol=1e-4, rtol=1e-4
        )
    (logits[masks].sum() + values.sum()).backward()
    assert all(one.grad.any() for one in network.parameters())
    assert network(observations[:0], masks[:0])[0].shape == (0, 417)


def test_bad_input_is_named(tmp_path):
    observations, masks, _ = choices("dragon", 1)
    for call, words in [
        (lambda: FastNetwork("dragon", 0), "width must be a whole number"),
        (lambda: FastNetwork.load(tmp_path), "no training run or weights file"),
        (lambda: FastNetwork.load(weights_file("dragon")), "holds no FastNetwork"),
        (lambda: FastNetwork.load("dragon", "judge"), "shipped must be"),
        (lambda: FastNetwork.load(tmp_path, "no-search"), "beside a game"),
        (lambda: FastNetwork.load("chinese", "no-search"), "only for dragon, klondike3: fast-ppo plays any"),
        (lambda: NetworkAgent(torch.nn.Identity()), "give a FastNetwork"),
        (lambda: features("dragon", observations, masks[:2]), "masks must have shape"),
        (lambda: features("klondike3", observations, masks), "no possible position of klondike3"),
        (lambda: features(None, observations, masks), "do not tell their rules"),
        (lambda: shortcut_values(Judge.load("dragon"), observations, masks[:2]), "masks must have shape"),
        (lambda: train(Settings("dragon", policy="fast", shortcuts=False), tmp_path), "needs shortcuts"),
        (lambda: train(Settings("dragon", policy="fast", reveal=True), tmp_path), "cannot use reveal"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    fresh = States.deal("klondike3", [20_000])
    with pytest.raises(ValueError, match="draw through it first"):
        shortcut_values(Judge.load("klondike3"), fresh.observe(), fresh.masks(shortcuts=True))


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_the_teacher_values_each_shortcut_as_the_judges_search_does(name):
    (observations, masks, states), judge = choices(name), Judge.load(name)
    values, moves = shortcut_values(judge, observations, masks, nodes=30)
    assert (np.isnan(values) == ~masks).all()
    assert moves > masks.sum()
    found = judge.search(states, 30)[:, 0]
    (rows,) = np.nonzero((found["length"] == 1) & (found["chance"] > 0) & (found["chance"] < 1))
    rows = rows[masks[rows, found["shortcut"][rows]]]
    assert len(rows) > 20
    assert values[rows, found["shortcut"][rows]] == pytest.approx(found["chance"][rows], abs=1e-6)
    assert np.abs(np.nanmax(values, 1) - found["chance"].clip(0)).mean() < 0.03
    hasty = shortcut_values(judge, observations, masks, nodes=30, haste=0.1).values
    assert (hasty <= values)[masks].all()
    assert (hasty < values)[masks].any()


def test_it_trains_under_maskable_ppo_from_the_shipped_weights(tmp_path):
    train(Settings("klondike3", policy="fast", init="fast-ppo", **SMALL), tmp_path)
    network, first = FastNetwork.load(tmp_path / "checkpoint.safetensors"), FastNetwork.load("klondike3")
    assert 0 < (network.mixer - first.mixer).abs().max() < 0.05
    assert network.identity.labels == ["init", "features"]
    assert network.identity.training_moves > first.identity.training_moves
    compiled = FastPolicy("klondike3", FastNetwork.load(tmp_path).weights)
    run = evaluate(tmp_path, "klondike3", DEALS)
    assert moves_of(run) == moves_of(evaluate(compiled, "klondike3", DEALS, keywords=KEYWORDS))
    assert run.labels == compiled.identity.labels


def test_a_subclass_trains_as_a_policy_of_your_own(tmp_path):
    settings = Settings("dragon", policy=Shy, observation="compact", policy_keywords={"width": 8}, **SMALL)
    train(settings, tmp_path)
    assert Shy.load(tmp_path / "checkpoint.safetensors").shyness != 0.5
    assert evaluate(tmp_path, "dragon", DEALS[:2]).labels == ["features"]
    with pytest.raises(ValueError, match="has shyness, which FastNetwork lacks"):
        FastNetwork.load(tmp_path)

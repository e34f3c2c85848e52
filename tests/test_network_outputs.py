"""What each shipped network gives for a few positions. Weights mean nothing once their inputs change."""

import json

import numpy as np
import pytest
import torch

import dragon_agents
from dragon_agents import storage, weights
from dragon_env import States, load_agent, win_chance
from helpers import DATA

OUTPUTS = json.loads((DATA / "network_outputs.json").read_text())


def positions(game, reveal=False):
    """Four deals, each after 1, 4 and 8 shortcuts."""
    states, parts = States.deal(game, range(20_000, 20_004), reveal=reveal), []
    for step in range(1, 9):
        states = states.step(states.masks(shortcuts=True).argmax(axis=1), shortcuts=True)
        parts += [states] * (step in (1, 4, 8))
    return States.concatenate(parts)


def judge_outputs(game):
    return win_chance(game, positions(game).observe()).tolist()


def ppo_outputs(name):
    """For each position, its value and the sum of its moves' logits."""
    policy = dragon_agents.load(name).policy
    states = positions(policy.game, reveal="reveal" in name)
    masks = torch.from_numpy(states.masks("useful"))
    cards = {key: torch.from_numpy(value) for key, value in states.observe("cards").items()}
    with torch.no_grad():
        logits, values = policy.network(cards, masks)
    return torch.stack([values, logits.where(masks, 0).sum(1)], 1).flatten().tolist()


def fast_outputs(game):
    """For each position, its value and the log probability of its likeliest shortcut."""
    states = positions(game)
    masks = states.masks(shortcuts=True)
    log_chances, values = load_agent("fast-ppo", game).outputs(states.observe(), masks)
    return np.c_[values, log_chances.max(axis=1)][masks.any(axis=1)].flatten().tolist()


def test_a_shipped_fast_policy_gives_its_released_values_and_has_its_settings_beside_it(game):
    assert np.ptp(OUTPUTS["fast-ppo"][game]) > 0.01
    assert fast_outputs(game) == pytest.approx(OUTPUTS["fast-ppo"][game], abs=1e-3)
    path = weights.weights_file(game, "fast-ppo")
    beside = json.loads(path.with_suffix(".json").read_text())
    assert storage.load(path).settings == dragon_agents.Settings(**beside)


def test_a_shipped_judge_gives_its_released_values(game):
    assert np.ptp(OUTPUTS["judge"][game]) > 0.01
    assert judge_outputs(game) == pytest.approx(OUTPUTS["judge"][game], abs=1e-4)


@pytest.mark.parametrize("name", weights.names())
def test_a_shipped_policy_gives_its_released_values(name):
    assert ppo_outputs(name) == pytest.approx(OUTPUTS["ppo"][name], rel=1e-4, abs=1e-3)

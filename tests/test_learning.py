"""The compiled parts of learning, against torch and against the environment."""

import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as logistic_loss

from dragon_env import GAMES, States, evaluate, load_agent, suite
from dragon_env.judge import Judge, inputs
from dragon_env.learning import POLICY_SHAPES, FastPolicy, Loss, Network, Rollouts, add_value_gradient
from dragon_env.learning.muon import muon_step
from sketches import features_of_samples, features_of_steps, in_torch

KEYWORDS = {"mask": "useful", "repeats": "mask", "observation": "compact", "shortcuts": True}


def new_network(threads=1):
    network = Network(policy=True, threads=threads)
    network.weights["move_out"] *= 30  # so that the moves differ
    return network


def moves_of(rollouts, step):
    return rollouts.moves[step["first_move"] :][: step["moves"]]


def gradient_of(network):
    return network.gradients.sum(axis=0)


def torchs_gradient(network):
    return np.concatenate([one.grad.reshape(-1, 32) for one in network.parameters() if one.grad is not None])


@pytest.mark.parametrize("name", ["dragon", "klondike3", "chinese"])
def test_the_policys_outputs_and_the_gradient_of_ppo_are_torchs(name):
    network, loss = new_network(threads=2), Loss(clip_range=0.1, entropy_weight=0.3, value_weight=1.5)
    rollouts = Rollouts(network, name, 3, 14, reward="progress")
    rollouts.play(0.99, 0.9)
    steps, batch = rollouts.steps.reshape(-1), features_of_steps(rollouts)
    chosen, advantage, before, target = (
        torch.tensor(steps[field].copy()) for field in ("chosen", "advantage", "log_chance", "target")
    )

    def outputs(twin):
        logits, log_odds = twin.score(batch)
        log_chances = logits.masked_fill(batch.actions < 0, -1e9).log_softmax(1)
        return log_odds, log_chances, log_chances.gather(1, chosen[:, None])[:, 0]

    log_odds, _, log_chance = outputs(in_torch(network.weights))
    assert steps["value"] == pytest.approx(log_odds.sigmoid().tolist(), abs=1e-4)
    assert steps["log_chance"] == pytest.approx(log_chance.tolist(), abs=1e-4)
    network.weights["move_out"] *= 1.5  # so that some steps are clipped
    log_odds, log_chances, log_chance = outputs(twin := in_torch(network.weights))
    ratio, entropy = (log_chance - before).exp(), -(log_chances.exp() * log_chances).sum(1)
    gain = torch.min(advantage * ratio, advantage * ratio.clamp(0.9, 1.1))
    (whole := (-gain - 0.3 * entropy).mean() + 1.5 * logistic_loss(log_odds, target.double())).backward()
    network.step = lambda rate: None  # which keeps the gradient
    logged = rollouts.learn(0, len(steps), loss, thinning=0)
    assert 0.1 < logged["clip_fraction"] < 0.9
    parts = logged["policy_gradient_loss"] + 0.3 * logged["entropy_loss"] + 1.5 * logged["value_loss"]
    assert parts == pytest.approx(whole.item(), abs=1e-4)
    assert all(one.grad.abs().max() > 1e-3 for one in twin.parameters())
    np.testing.assert_allclose(gradient_of(network), torchs_gradient(twin), atol=2e-5)


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_the_judges_learning_is_torchs_with_adam(name):
    network, games = Network(policy=False, threads=2), Judge.load(name).self_play(2, seed=0)
    twin, batch = in_torch(network.weights), features_of_samples(games.samples)
    adam = torch.optim.Adam(twin.parameters(), 0.01)
    for _ in range(2):
        adam.zero_grad()
        loss = logistic_loss(twin.value(twin.trunk(batch)[1]), torch.tensor(games.targets).double())
        loss.backward()
        assert add_value_gradient(network, games.samples, games.targets) == pytest.approx(
            loss.item(), abs=1e-4
        )
        np.testing.assert_allclose(gradient_of(network), torchs_gradient(twin), atol=1e-4)
        adam.step()
        network.step(0.01)
        assert not network.gradients.any()
    for part, ours in network.weights.items():
        np.testing.assert_allclose(ours, twin.state_dict()[part], atol=1e-3)  # a step is ten times that


def test_thinning_keeps_the_gradients_expectation():
    network = new_network()
    rollouts, network.step = Rollouts(network, "dragon", 8, 32), lambda rate: None
    rollouts.play(0.99, 0.9)
    rollouts.learn(0, 256, Loss(), thinning=0)
    whole, errors = gradient_of(network), []
    for passes in (1, 100):
        network.gradients[:] = 0
        for _ in range(passes):
            rollouts.learn(0, 256, Loss(), thinning=2)
        errors.append(np.linalg.norm(gradient_of(network) / passes - whole) / np.linalg.norm(whole))
    assert errors[1] < 0.2 * errors[0]


@pytest.mark.parametrize("reward", ["win", "progress"])
@pytest.mark.parametrize("name", ["dragon-mini", "klondike3", suite("train")[0].name])
def test_a_rollout_is_the_environments_games_as_the_agent_sees_them(name, reward):
    network, deals = new_network(), [2**32]
    rollouts, agent = (
        Rollouts(network, name, 1, 150, reward=reward, starts=deals),
        FastPolicy(name, network.weights),
    )
    played, env = (
        rollouts.play(0.9, 0.8),
        gym.make(GAMES[name].env_id, starts=deals, reward=reward, **KEYWORDS),
    )
    (steps,), (observation, info), sums = rollouts.steps, env.reset(), np.zeros(3, int)
    for step in steps:
        actions = moves_of(rollouts, step)["action"]
        assert sorted(actions) == np.flatnonzero(info["action_mask"]).tolist()
        (log_chances,), (value,) = agent.outputs(observation[None], info["action_mask"][None])
        action = actions[step["chosen"]]
        assert value == step["value"]
        assert len(actions) == 1 or log_chances[action] == pytest.approx(step["log_chance"], abs=1e-6)
        observation, gain, terminated, truncated, info = env.step(action)
        assert (gain, terminated or truncated) == (step["reward"], step["ended"])
        sums += info["steps"], step["ended"], info["is_success"]
        if step["ended"]:
            observation, info = env.reset()
    assert played == tuple(sums)
    assert played.games > 0
    later, advantages = agent.outputs(observation[None], info["action_mask"][None])[1][0], [0.0]
    for step in steps[::-1]:
        surprise = step["reward"] + 0.9 * later * (not step["ended"]) - step["value"]
        advantages.insert(0, surprise + 0.9 * 0.8 * advantages[0] * (not step["ended"]))
        later = step["value"]
    advantages = np.array(advantages[:-1])
    assert steps["target"] == pytest.approx((steps["value"] + advantages).clip(0, 1))
    assert steps["advantage"] == pytest.approx((advantages - advantages.mean()) / advantages.std(), abs=1e-5)


def test_twin_deals_have_the_same_features(game):
    """Twins agree in all that a player has seen, and differ in the rest."""
    network, states, rng, checked = new_network(), States.deal(game, [20_002]), np.random.default_rng(0), 0
    for _ in range(12):
        twins = States.sample(game, states.observe(), 4)
        seen = set()
        for twin in range(len(twins)):
            rollouts = Rollouts(network, game, 1, 1, starts=twins[twin])
            rollouts.play(1, 1)
            step = rollouts.steps[0, 0]
            sketch, moves = step["sketch"], moves_of(rollouts, step)
            arrays = [sketch[part] for part in ("patterns", "links", "table")]
            arrays += [step["value"], *(moves[part] for part in moves.dtype.names)]
            seen.add(b"".join(np.asarray(one).tobytes() for one in arrays))
        (offered,) = states.masks("useful", shortcuts=True)[0].nonzero()
        if len(offered) > 1:  # or the environment has played on, and may have shown a card
            assert len(seen) == 1
            checked += len({one.tobytes() for one in twins.observe(reveal=True)}) > 1
        if len(offered):
            states = states.step([rng.choice(offered)], shortcuts=True)
        else:
            states = States.deal(game, [rng.integers(20_000, 30_000)])
    assert checked >= 3


def test_moves_are_drawn_with_their_probabilities():
    network = new_network()
    rollouts = Rollouts(network, "chinese", 2000, 1, starts=[2**32])
    rollouts.play(1, 1)
    steps = rollouts.steps[:, 0]
    chosen, first, counts = np.unique(steps["chosen"], return_index=True, return_counts=True)
    assert len(chosen) > 2
    assert counts / 2000 == pytest.approx(np.exp(steps["log_chance"][first]), abs=0.035)


def test_the_agent_plays_the_same_games_with_and_without_shortcuts_and_after_pickling():
    agent = FastPolicy("klondike3", new_network().weights)
    whole = evaluate(agent, "klondike3", 20, keywords={"shortcuts": True}, workers=1)
    single = evaluate(pickle.loads(pickle.dumps(agent)), "klondike3", 20, workers=1)
    for one, other in zip(whole.records, single.records, strict=True):
        assert (one.won, one.moves) == (other.won, other.moves[: len(one.moves)])  # a lost game is played out


def test_an_action_that_is_no_shortcut_gets_no_probability():
    states = States.deal("dragon", range(20_000, 20_020))
    log_chances, _ = FastPolicy("dragon", new_network().weights).outputs(states.observe(), np.ones((20, 417)))
    assert np.exp(log_chances).sum(axis=1) == pytest.approx(1)
    assert (np.isfinite(log_chances) <= states.masks()).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Rollouts(Network(policy=False), "dragon", 1, 1), "must have a policy"),
        (lambda: Rollouts(new_network(), "dragon", 4096, 64), "at most 131,072 steps"),
        (lambda: Rollouts(new_network(), "dragon", 1, 1).learn(0, 1, Loss(), 0), "play a rollout first"),
        (lambda: add_value_gradient(new_network(), np.zeros(3), np.zeros(3)), "Judge.self_play"),
        (lambda: FastPolicy("dragon", Network(policy=False).weights), "must have the shapes"),
        (lambda: FastPolicy("dragon", {k: np.full(s, np.nan) for k, s in POLICY_SHAPES.items()}), "finite"),
    ],
)
def test_bad_arguments_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_damaged_samples_are_refused_or_harmless():
    rng, network = np.random.default_rng(0), Network(policy=False)
    for game in ("dragon", "klondike3", "dragon-mini"):
        samples, refused = Judge.load(game).self_play(2, seed=0).samples, 0
        inputs(samples)
        for _ in range(500):
            one = samples[[rng.integers(len(samples))]]
            one.view(np.uint8)[rng.integers(one.itemsize, size=2)] = rng.integers(
                rng.choice([14, 256]), size=2
            )
            try:
                assert np.isfinite(add_value_gradient(network, one, [0.5]))
                assert inputs(one).patterns.max(initial=0) < len(network.weights["patterns"])
            except ValueError:
                refused += 1
        assert refused > 250
    samples.view(np.uint8)[samples.itemsize :] = 255
    for use in (inputs, lambda samples: add_value_gradient(network, samples, np.zeros(len(samples)))):
        with pytest.raises(ValueError, match="sample 1 is damaged"):
            use(samples)
    with pytest.raises(ValueError, match="finite target"):
        add_value_gradient(network, samples[:1], [np.nan])


@pytest.mark.parametrize("bad", [np.nan, -0.1, 500, "0.5", None])
def test_numbers_out_of_range_are_refused_and_change_nothing(bad):
    network = new_network()
    rollouts = Rollouts(network, "dragon", 2, 2)
    rollouts.play(1, 0)
    before = network.identity, rollouts.steps.tobytes()
    calls = {
        "gamma": lambda: rollouts.play(bad, 0.9),
        "gae_lambda": lambda: rollouts.play(0.9, bad),
        "learning_rate": lambda: rollouts.learn(bad, 4, Loss(), 0),
        "learning_rate must": lambda: network.step(bad),
        "entropy_weight": lambda: rollouts.learn(0.1, 4, Loss(entropy_weight=bad), 0),
        "thinning": lambda: rollouts.learn(0.1, 4, Loss(), bad),
    }
    for name, call in calls.items():
        with pytest.raises(ValueError, match=name):
            call()
    assert (network.identity, rollouts.steps.tobytes()) == before


def played_steps(network, seed):
    rollouts = Rollouts(network, "klondike3", 16, 16, seed=seed)
    return [(rollouts.play(0.9, 0.9), rollouts.steps["log_chance"].sum()) for _ in range(10)]


def test_rollouts_of_one_network_on_several_threads_play_as_they_would_alone():
    network = new_network(threads=2)
    alone = [played_steps(network, seed) for seed in (0, 1)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(played_steps, [network] * 2, (0, 1), timeout=60)) == alone
    assert network.on_threads(lambda thread: played_steps(network, thread)) == alone


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_used_network_goes_on_after_a_fork():
    network = new_network(threads=2)
    before = played_steps(network, 0)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(played_steps(network, 0) != before), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_rollout_mixes_its_games_and_later_ones_come_from_a_new_pool():
    games = suite("train")[:4]
    rollouts = Rollouts(new_network(), games, 32, 200)
    assert len(np.unique(rollouts.games.slots["position"]["rules"])) == len(games)
    with pytest.raises(ValueError, match="test deal 5"):
        rollouts.set_starts([5])
    rollouts.set_starts([30_000, 30_001])
    assert set(rollouts.games.slots["start"]) == {-1}
    rollouts.play(0.9, 0.9)
    assert set(rollouts.games.slots["start"]) >= {0, 1}
    assert rollouts.games.starts.tobytes() == np.array([30_000, 30_001], np.uint64).tobytes()


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_what_is_taken_out_as_luck_averages_0_and_narrows_the_surprises(name):
    network = Network(policy=True)
    network.weights.update(load_agent("fast-ppo", name).weights)
    rollouts = Rollouts(network, name, 512, 32)
    for _ in range(3):
        rollouts.play(1.0, 0.0, luck_out=True)
    steps = rollouts.steps.ravel()
    shown = steps["shown"][:, 0].astype(float)
    assert (np.abs(shown.mean(axis=0)) <= 4 * shown.std(axis=0) / len(shown) ** 0.5).all()
    assert (steps["target"] - steps["value"]).var() < 0.95 * steps["surprise"].var()


def test_a_settled_game_is_paid_its_value_and_is_left_out_of_the_win_rate():
    network = Network(policy=True)
    network.weights.update(load_agent("fast-ppo", "klondike3").weights)
    rollouts = Rollouts(network, "klondike3", 64, 128)
    played = rollouts.play(1.0, 0.9, settled=0.4)
    whole, stopped = rollouts.steps[::4], rollouts.steps[1::4]
    assert (played.games, played.wins) == (whole["ended"].sum(), whole["reward"].sum())
    assert stopped["ended"].sum() > 1.5 * played.games
    paid = stopped["reward"][stopped["ended"]]
    assert (paid * (1 - paid) < 0.4 / 4).all()
    assert paid.mean() == pytest.approx(0.46, abs=0.15)
    assert not stopped["reward"][~stopped["ended"]].any()


def test_muons_step_is_torchs():
    rng = np.random.default_rng(0)
    matrices = rng.normal(size=(1, 32, 32)).astype(np.float32)
    twin, means = torch.nn.Parameter(torch.tensor(matrices[0])), np.zeros_like(matrices)
    optimizer = torch.optim.Muon([twin], lr=0.1, weight_decay=0.2)
    for gradient in rng.normal(size=(3, 1, 32, 32)).astype(np.float32):
        muon_step(matrices, means, gradient, 0.1)
        twin.grad = torch.tensor(gradient[0])
        optimizer.step()
    np.testing.assert_allclose(matrices[0], twin.detach(), atol=0.01)  # torch's is in half precision

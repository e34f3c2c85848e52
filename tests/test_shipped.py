import json
from dataclasses import asdict

import gymnasium as gym
import numpy as np
import pytest

import dragon_agents
from dragon_agents import shipped, storage
from dragon_agents.training import make_model
from dragon_env import GAMES, VALIDATION_DEALS, evaluate, load_agent
from dragon_env.search.planner import Planner
from dragon_env.search.stepping import StepAgent
from helpers import DATA, pick_each

WINS = json.loads((DATA / "shipped_wins.json").read_text())


@pytest.mark.parametrize("name", WINS)
def test_shipped_weights_win_their_deals_and_match_their_settings_file(name):
    path, agent = shipped.weights_file(name), dragon_agents.load(name)
    assert path.stat().st_size < 2_000_000
    settings = dragon_agents.Settings(**json.loads(path.with_suffix(".json").read_text()))
    assert asdict(storage.load(path).settings) == asdict(settings)
    result = evaluate(agent, settings.game, VALIDATION_DEALS[:60])
    assert result.track == ("reveal" if "reveal" in name else "fair")
    # Another processor may round a near tie the other way.
    assert len({record.deal for record in result.records if record.won} ^ set(WINS[name])) <= 2


def test_every_set_of_weights_is_tested():
    assert shipped.names() == sorted(WINS)


def test_a_game_without_weights():
    with pytest.raises(ValueError, match="no weights ship for chinese"):
        load_agent("ppo", "chinese")
    assert type(load_agent("best", "chinese")) is Planner


@pytest.mark.parametrize("name", ["dragon", "klondike1", "klondike3"])
def test_a_game_with_shortcuts_is_a_legal_game_of_the_environment(name):
    class Scripted(StepAgent):
        def choose(self, observations, steps, seeds):
            observation, mask, step = script.pop(0)
            assert (observations[0] == observation).all()
            assert (steps[0] == mask).all()
            return [step]

    rng = np.random.default_rng(0)
    envs = make_model(dragon_agents.Settings(name, shortcuts=True, envs=1, batch_size=16)).get_env()
    observations = envs.reset()
    for _ in range(6):
        deal, script, done = int(envs.unwrapped._batch.slots["deal"][0]), [], False
        while not done:
            masks = envs.env_method("action_masks")
            script.append((observations[0], masks[0], (steps := pick_each(rng, masks))[0]))
            observations, _, (done,), (info,) = envs.step(steps)
        agent = Scripted(name)
        env = gym.make(GAMES[name].env_id, illegal="raise", **agent.keywords)
        observation, now = env.reset(options={"deal": deal})
        while script or (observation != info["terminal_observation"]).any():
            observation, *_, now = env.step(agent(observation[None], now["action_mask"][None])[0])
        assert now["is_success"] == info["is_success"]

import json
from dataclasses import asdict

import pytest

import dragon_agents
from dragon_agents import storage, weights
from dragon_env import VALIDATION_DEALS, evaluate, load_agent
from helpers import DATA, YUKON, registered

WINS = json.loads((DATA / "shipped_wins.json").read_text())


@pytest.mark.parametrize("name", WINS)
def test_shipped_weights_win_their_deals_and_match_their_settings_file(name):
    path, agent = weights.weights_file(name), dragon_agents.load(name)
    assert path.stat().st_size < 2_000_000
    settings = dragon_agents.Settings(**json.loads(path.with_suffix(".json").read_text()))
    assert asdict(storage.load(path).settings) == asdict(settings)
    result = evaluate(agent, settings.game, VALIDATION_DEALS[:60])
    assert result.track == ("reveal" if "reveal" in name else "fair")
    # Another processor may round a near tie the other way.
    assert len({record.deal for record in result.records if record.won} ^ set(WINS[name])) <= 2


def test_every_set_of_weights_is_tested():
    assert weights.names() == sorted(WINS)


def test_a_game_without_weights():
    with registered(YUKON) as name, pytest.raises(ValueError, match=f"no weights ship for {name}"):
        load_agent("ppo", name)


def test_a_loaded_policy_plays_as_its_agent_and_only_its_own_game():
    agent, deals = dragon_agents.load("klondike3"), VALIDATION_DEALS[:30]
    assert (agent.policy.game, agent.policy.keywords["shortcuts"]) == ("klondike3", True)
    ours, policys = (evaluate(player, "klondike3", deals) for player in (agent, agent.policy))
    assert [record.won for record in ours.records] == [record.won for record in policys.records]
    with pytest.raises(ValueError, match="klondike3"):
        evaluate(agent.policy, "klondike1", deals)

"""A user's own value function, as the guide of our search."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import VALIDATION_DEALS, SearchAgent, States, evaluate
from dragon_env.judge import Judge
from dragon_env.search import foresight
from dragon_env.search.turns import with_stock_seen
from dragon_env.search.value_function import ValueFunction
from dragon_env.states import states_at
from helpers import YUKON, registered, shuffle_unseen
from plain import numbered_layout, replay

WEIGHTS = np.random.default_rng(0).random(124)


def arbitrary(states):
    return states.keys % 1000 / 1000


def peeking(states):
    return np.sin(states.observe(reveal=True) @ WEIGHTS) ** 2


def progress(states):
    return states.progress


def moves(agent, game, deals):
    result = evaluate(agent, game, deals, workers=1)
    assert result.illegal_actions == 0
    return [record.moves for record in result.records]


@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_a_turn_is_worth_the_mean_of_its_outcomes(name):
    states = with_stock_seen(States.deal(name, range(20_000, 20_040)))  # more than run in step at once
    found = ValueFunction(name, arbitrary).search(states, nodes=20, turns=2)
    found = found[(found["chance"] >= 0) & (found["shortcut"] != 416)]
    outcomes = states_at(states.rules, found["position"].copy()).outcomes(found["shortcut"], shortcuts=True)
    assert len(found) > 20
    assert found["chance"] == pytest.approx(
        np.bincount(outcomes.parents, outcomes.probabilities * arbitrary(outcomes.states))
    )


def test_a_search_does_not_depend_on_the_others_in_its_batch():
    states, valuer = States.deal("dragon", range(20_000, 20_040)), ValueFunction("dragon", arbitrary)
    together = valuer.search(states, nodes=10)[:, 0]
    alone = np.concatenate([valuer.search(states[row], nodes=10)[:, 0] for row in range(30, 40)])
    assert 416 in alone["shortcut"]
    assert alone[["chance", "shortcut"]].tolist() == together[30:][["chance", "shortcut"]].tolist()


def test_the_function_decides_how_well_the_agent_plays():
    judge, deals = Judge.load("klondike3"), VALIDATION_DEALS[:20]
    good, bad = (
        evaluate(SearchAgent("klondike3", value, nodes=10), "klondike3", deals, workers=1).wins
        for value in (lambda states: judge.values(states, 1), lambda states: 1 - judge.values(states, 1))
    )
    assert good >= bad + 5


@pytest.mark.parametrize("worlds", [0, 16])
def test_a_function_that_peeks_sees_only_made_up_cards(worlds):
    agent, layout = SearchAgent("dragon", peeking, nodes=10, worlds=worlds), numbered_layout("dragon", 20_003)
    (played,) = moves(agent, "dragon", [layout])
    length = len(played) // 3
    other = shuffle_unseen(np.random.default_rng(0), layout, replay("dragon", layout, played[:length]).seen)
    assert length >= 2
    assert other != layout
    assert moves(agent, "dragon", [other])[0][: length + 1] == played[: length + 1]


def test_the_best_lines_race_with_their_values_as_head_starts(monkeypatch):
    races, states = [], States.deal("dragon", [20_000])
    monkeypatch.setattr(foresight, "race", lambda *given: races.append(given) or 1)
    agent = SearchAgent("dragon", lambda states: 0.4 + arbitrary(states) / 5, nodes=20, worlds=48)
    (best,), (chosen,) = agent.valuer.search(states, 20, turns=2), agent.turns(states)
    ((_, _, lines, head_starts, effort, _),) = races
    assert effort.worlds == 48
    assert head_starts[:2] == pytest.approx(best["chance"] + [effort.trust, 0])
    assert (
        chosen["line"][: chosen["length"]].tolist() == lines[1][lines[1] >= 0].tolist() != lines[0].tolist()
    )


def test_with_a_judge_it_is_the_agent_judge():
    agent, deals = SearchAgent("klondike3", Judge.load("klondike3")), VALIDATION_DEALS[:5]
    assert moves(agent, "klondike3", deals) == moves("judge", "klondike3", deals)


def test_it_plays_rules_of_ones_own_under_shortcuts_and_after_pickling():
    with registered(YUKON) as name:
        agent = pickle.loads(pickle.dumps(SearchAgent(name, progress, nodes=5)))
        env = gym.make(YUKON.env_id, shortcuts=True, illegal="raise", **agent.keywords)
        observation, info = env.reset(options={"deal": 20_000})
        for _ in range(8):
            (action,) = agent(observation[None], info["action_mask"][None])
            observation, *_, info = env.step(action)
        assert env.unwrapped.game().progress > 0.05


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (lambda states: states.progress * np.nan, "from 0 to 1, not nan"),
        (lambda states: states.progress - 1, "from 0 to 1, not -"),
        (lambda states: states.progress + np.inf, "from 0 to 1, not inf"),
        (lambda states: states.progress[:, None], r"not float64 of shape \(\d+, 1\)"),
        (lambda states: 0.5, r"not float64 of shape \(\)"),
        (lambda states: [None] * len(states), "not object"),
    ],
)
def test_a_bad_answer_is_named(value, cause):
    with pytest.raises(ValueError, match=f"the value function must .*{cause}"):
        moves(SearchAgent("dragon", value), "dragon", [20_000])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"value": "judge"}, "value must be a function"),
        ({"value": Judge.load("klondike3")}, "for klondike3, not dragon"),
        ({"value": progress, "nodes": 0}, "nodes"),
        ({"value": progress, "worlds": -1}, "worlds"),
    ],
)
def test_a_bad_argument_is_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        SearchAgent("dragon", **keywords)

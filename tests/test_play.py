"""The play loop behind `evaluate`, and the example of a critic."""

import runpy
import sys

import numpy as np
import pytest

from dragon_env import GAMES, States, load_agent
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.play import Attempt, play_batch
from helpers import ROOT, position
from keyword_mixes import under_way
from plain import STOCK_ACTION

EXAMPLES = ROOT / "agents" / "examples"
USEFUL = {"mask": "useful", "repeats": "mask"}
DEALS = {"deals": range(20_000, 20_003)}


def play(agent, deals=DEALS, illegal_limit=None, **keywords):
    return play_batch(agent, GAMES["klondike3"], Keywords(**keywords), deals, 0, illegal_limit)


class Script:
    def __init__(self, *answers):
        self.answers = answers

    def start(self, seeds):
        self.left = [list(answers) for answers in self.answers]

    def __call__(self, observations, masks, games):
        return [self.left[game].pop(0) for game in games]


@pytest.mark.parametrize("observation", ["text", "planes", "cards"])
def test_an_agent_may_answer_in_words_and_resign(observation):
    agent = Script(
        ["Resign."], ["draw", "pardon?", STOCK_ACTION, "I resign"], ["hm", "draw", "ks to foundation"]
    )
    assert play(agent, illegal_limit=2, observation=observation) == [
        Attempt(False, [], illegal=0, choices=1, resigned=True),
        Attempt(False, [STOCK_ACTION] * 2, illegal=1, choices=4, resigned=True),
        Attempt(False, [STOCK_ACTION], illegal=2, choices=3, resigned=False),
    ]


@pytest.mark.parametrize(
    ("answers", "options", "cause"),
    [
        (["pardon?"] * 3, {"illegal": "raise"}, "'pardon\\?' is not a move"),
        (["draw"] * 2, {}, "2 answers for 3 games"),
        ([-1] * 3, {}, "from 0 to 416, not -1"),
    ],
)
def test_bad_answers_name_their_cause(answers, options, cause):
    with pytest.raises(ValueError, match=cause):
        play(lambda observations, masks: answers, **options)


def test_a_refused_uint8_action_is_not_recorded():
    attempts = play(lambda observations, masks: masks.argmin(axis=1).astype(np.uint8), illegal_limit=4)
    assert attempts == [Attempt(False, [], illegal=4, choices=4, resigned=False)] * 3


@pytest.mark.parametrize("shortcuts", [False, True])
def test_a_game_at_the_step_limit_is_lost(shortcuts):
    for attempt in play(lambda observations, masks: masks.argmin(axis=1), shortcuts=shortcuts):
        assert (attempt.won, len(attempt.actions) + attempt.illegal) == (False, 1000)


@pytest.mark.parametrize("shortcuts", [False, True])
def test_games_from_states_replay(shortcuts):
    states = States.concatenate(
        [States.of([position("klondike3")]), under_way("klondike3", range(20_000, 20_020), 9)]
    )
    agent = load_agent("heuristic", "klondike3")
    attempts = play(agent, {"states": states}, **agent.keywords, shortcuts=shortcuts, critic=True)
    assert attempts[0] == Attempt(True, [], illegal=0, choices=0, resigned=False)
    assert sum(attempt.won for attempt in attempts) > 1
    for row, attempt in enumerate(attempts):
        game = states.game(row)
        for action in attempt.actions:
            game.play(action)
        assert game.won == attempt.won


def test_the_critic_example(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["seeing_critic.py", "40000"])
    example = runpy.run_path(str(EXAMPLES / "seeing_critic.py"))
    assert example["result"].track == "fair"
    # Worlds that the actor cannot tell apart have different values.
    worlds = States.sample("klondike1", States.deal("klondike1", [20_000]).observe(), count=8)
    assert len(set(example["value"](worlds.observe(reveal=True)).tolist())) == 8
    # The critic has learnt that less is left to gain as a game goes on. Untrained, this is near 0.
    values = example["value"](example["info"]["revealed"]).tolist()
    assert np.corrcoef(values, example["envs"].states().progress)[0, 1] < -0.4

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

from dragon_env import GAMES, VALIDATION_DEALS, Game, evaluate, load_agent, sample_worlds
from helpers import lost_by_the_heuristic, position, shuffle_unseen
from plain import STOCK_ACTION, action, numbered_layout, replay

FAIR_AGENTS = ["random", "heuristic", "planner", "ppo", "best"]


@pytest.mark.parametrize("name", ["dragon", "klondike1", "klondike3"])
@pytest.mark.parametrize("agent", FAIR_AGENTS)
def test_a_fair_agent_plays_the_same_until_an_unseen_card_differs(agent, name):
    rng, layout = np.random.default_rng(0), numbered_layout(name, 20_003)
    moves = evaluate(agent, name, [layout]).records[0].moves
    length = min(len(moves) // 3, 45)
    seen = replay(name, layout, moves[:length]).seen
    other = shuffle_unseen(rng, layout, seen)
    assert length >= 2
    assert other != layout
    assert evaluate(agent, name, [other]).records[0].moves[: length + 1] == moves[: length + 1]


def test_the_heuristic_beats_random_play_with_no_illegal_move(game):
    random, heuristic = (evaluate(agent, game, VALIDATION_DEALS[:500]) for agent in ("random", "heuristic"))
    assert random.illegal_actions == heuristic.illegal_actions == 0
    if game != "dragon-mini":  # its few choices leave a heuristic nothing that 500 deals could show
        assert heuristic.ci95[0] > random.ci95[1] > 0


def test_the_planner_plays_every_game(game):
    result = evaluate("planner", game, VALIDATION_DEALS[:2], workers=1)
    assert result.illegal_actions == 0
    assert result.mean_moves > 2


def test_the_planner_wins_deals_that_the_heuristic_loses():
    assert evaluate("planner", "klondike3", lost_by_the_heuristic("klondike3", 12), workers=1).wins >= 3


def choice(agent, game):
    mask = np.isin(np.arange(417), game.useful_moves())
    return load_agent(agent, game.rules.name)(game.observation()[None], mask[None])[0]


def test_the_heuristic_turns_the_longest_pile_first():
    game = position("klondike1", "KS", "JH | QH", "", "KH KD JD | QD")
    assert choice("heuristic", game) == action("QD", 0)


def test_the_heuristic_draws_towards_the_card_that_it_wants():
    game = position("klondike3", "KS", "TS | JS", stock="JH QS JD KH KD QH QD", reveal=True)
    for _ in range(3):
        game.play(choice("heuristic", game))
    assert game.moves == [STOCK_ACTION, STOCK_ACTION, STOCK_ACTION]
    assert choice("heuristic", game) == action("QD", 0)  # the later queen, which leaves the other in reach


def test_the_planner_wins_when_every_card_is_known():
    result = evaluate("planner", "dragon", 20, keywords={"reveal": True}, workers=1)
    assert result.track == "reveal"
    assert result.winnable_won > 0.8


def test_random_play_is_uniform():
    agent, masks = load_agent("random", "dragon"), np.zeros((3000, 417), bool)
    masks[:, [0, 77, 416]] = True
    counts = Counter(agent(None, masks).tolist())
    assert counts.keys() == {0, 77, 416}
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_an_agent_plays_in_the_users_own_loop():
    agent = load_agent("heuristic", "klondike3")
    env = gym.make(GAMES["klondike3"].env_id, **agent.keywords)
    observation, info = env.reset(options={"deal": 20_000})
    while info["action_mask"].any():
        observation, *_, info = env.step(agent(observation[None], info["action_mask"][None])[0])
    assert env.unwrapped.game().moves == evaluate("heuristic", "klondike3", [20_000]).records[0].moves


def test_sampled_worlds_agree_with_the_observation_and_are_uniform(game):
    played = Game(game, 20_000)
    while len(played.moves) < 3 and len(played.legal_moves()) > 1:
        played.play(played.legal_moves()[-1])
    worlds = sample_worlds(game, played.observation(), 1500, seed=1)
    for world in worlds[:50]:
        assert (world.observation() == played.observation()).all()
        assert world.legal_moves() == played.legal_moves()
    deepest = Counter(world.table.piles[np.argmax(played.table.face_down)][0] for world in worlds)
    assert deepest.keys() == set(GAMES[game].deck) - played.table.seen
    assert chisquare(list(deepest.values())).pvalue > 0.001
    assert sample_worlds(game, played.observation(), seed=1)[0].table == worlds[0].table


@pytest.mark.parametrize("observation", [np.zeros(1510), np.zeros(124), np.full(124, 255)])
def test_sampling_refuses_what_is_no_observation(observation):
    with pytest.raises(ValueError, match="observation"):
        sample_worlds("dragon", observation)

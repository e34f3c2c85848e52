"""`shortcuts=True`, in the environments and in the play loop."""

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import GAMES, States, load_agent
from dragon_env.envs.keywords import Keywords
from dragon_env.evaluation.play import play_batch
from helpers import pick, position
from plain import STOCK_ACTION

USEFUL = {"mask": "useful", "repeats": "mask", "observation": "compact"}


def episode(env, rng, **options):
    """The steps of one game of random choices."""
    info, steps = env.reset(options=options)[1], []
    while not steps or not any(steps[-1][2:4]):
        steps.append(env.step(pick(rng, info["action_mask"])))
        info = steps[-1][4]
    return steps


def test_an_episode_is_a_game_of_single_moves_under_the_same_keywords(env_id):
    rng, env = np.random.default_rng(0), gym.make(env_id, shortcuts=True, **USEFUL)
    plain = gym.make(env_id, illegal="raise", **USEFUL)
    for deal in range(20_000, 20_005):
        steps, game = episode(env, rng, deal=deal), env.unwrapped.game()
        observation, _ = plain.reset(options={"deal": deal})
        for move in game.moves:
            observation, *_ = plain.step(move)
        assert game.deal == deal
        assert (observation == steps[-1][0]).all()
        assert sum(step[4]["steps"] for step in steps) == len(game.moves)
        assert sum(step[1] for step in steps) == pytest.approx(game.progress)
        assert all(step[4]["action_mask"].sum() > 1 for step in steps[:-1])


@pytest.mark.parametrize("autoplay", [False, True])
def test_the_record_holds_every_move(autoplay):
    rng, env = (
        np.random.default_rng(0),
        gym.make("KlondikeDraw1-v0", shortcuts=True, autoplay=autoplay, **USEFUL),
    )
    steps, game = episode(env, rng, deal=20_000), env.unwrapped.game()
    assert len(game.moves) > 2 * len(steps)
    assert (game.observation() == steps[-1][0]).all()


def test_the_environment_and_states_take_the_same_shortcuts():
    envs = gym.make_vec("KlondikeDraw3-v0", 50, shortcuts=True, observation="compact")
    envs.reset(seed=0)
    for _ in range(3):
        states, masks = envs.states(), envs.action_masks()
        actions, live = masks.argmax(axis=1), masks.sum(axis=1) > 1
        assert live.sum() > 30
        assert (masks[live] == states[live].masks(shortcuts=True)).all()
        after = states[live].step(actions[live], shortcuts=True)
        assert (envs.step(actions)[0][live] == after.observe()).all()


def test_the_step_limit_counts_environment_steps_and_truncates():
    env = gym.make("KlondikeDraw1-v0", shortcuts=True, max_episode_steps=-1)
    info = env.reset(options={"deal": 20_000})[1]
    refused, opening = int(info["action_mask"].argmin()), len(env.unwrapped.game().moves)
    assert opening >= 24
    steps = [env.step(refused) for _ in range(999 - opening)]
    assert not any(step[2] or step[3] or step[1] for step in steps)
    in_stock = [8 * card + to for card in env.unwrapped.game().table.waste[:-1] for to in range(8)]
    _, _, terminated, truncated, info = env.step(next(one for one in in_stock if info["action_mask"][one]))
    assert (terminated, truncated, info["steps"]) == (False, True, 1)
    assert env.unwrapped.game().moves[opening:] == [STOCK_ACTION]
    assert env.step(info["action_mask"].argmax())[4]["steps"] == 0


@pytest.mark.parametrize("reward", ["progress", "win"])
def test_a_game_with_no_choice_in_it_is_still_an_episode(reward):
    start = States.of([position("dragon", "KH", "KS | QS")])
    env = gym.make("DragonSolitaire-v0", shortcuts=True, reward=reward)
    info = env.reset(options={"states": start})[1]
    assert np.flatnonzero(info["action_mask"]).tolist() == [STOCK_ACTION]
    _, paid, terminated, _, info = env.step(STOCK_ACTION)
    assert (terminated, info["is_success"], info["steps"]) == (True, True, 3)
    assert paid == pytest.approx(1 if reward == "win" else 1 - start.progress[0])
    assert env.unwrapped.game().won


def test_an_agent_plays_the_same_games_with_and_without_shortcuts(game):
    deals, agent = {"deals": range(20_000, 20_040)}, load_agent("heuristic", game)
    single, short = (
        play_batch(agent, GAMES[game], Keywords(**USEFUL, shortcuts=shortcuts), deals)
        for shortcuts in (False, True)
    )
    for one, other in zip(single, short, strict=True):
        # With no shortcut left, the game is lost; move by move, the agent plays it out.
        assert one.actions[: len(other.actions)] == other.actions
        assert one.won == other.won
        assert one.choices == len(one.actions)
        assert other.illegal == 0
    assert sum(one.choices for one in short) < sum(len(one.actions) for one in short)


def test_an_agent_cannot_choose_a_shortcut_that_is_not_on_offer():
    agent = load_agent("heuristic", "klondike3")
    agent.choose = lambda observations, shortcuts, seeds: shortcuts.argmin(axis=1)
    with pytest.raises(ValueError, match="not one of the shortcuts on offer"):
        play_batch(agent, GAMES["klondike3"], Keywords(**USEFUL), {"deals": [20_000]})

"""What an environment shows and where it starts, under every keyword."""

import copy
import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from dragon_env import GAMES, Game, Rules, States
from dragon_env.observe.kinds import OBSERVATIONS
from dragon_env.wrappers import WinnableDeals, mask_in_observation
from helpers import YUKON, pick, pick_each, position, registered, shuffle_unseen
from keyword_mixes import game_and_keywords, under_way
from plain import DECK, STOCK_ACTION, action, numbered_layout

KLONDIKE, DRAGON = "KlondikeDraw3-v0", "DragonSolitaire-v0"
SHORT = Rules("short", "Short-v0", (1, 2, 3, 3, 0, 0, 4), same_suit=False, kings_only=True, draw=2, ranks=7)


def same(ours, theirs):
    return data_equivalence(ours, theirs, exact=True)


def all_that_shows(env, outputs):
    """A step's outputs but for the critic's, the rendering, and why some actions are refused."""
    info, refusals = {key: value for key, value in outputs[-1].items() if key != "revealed"}, []
    for move in np.flatnonzero(info["action_mask"] == 0)[::-97]:
        with pytest.raises(ValueError, match="not allowed") as refusal:
            env.step(move)
        refusals.append(str(refusal.value))
    return outputs[:-1], info, env.render(), refusals


@given(game_and_keywords(starts=False), st.integers(20_000, 2**32))
def test_no_unseen_card_changes_any_output_under_any_keywords(mix, deal):
    rng, (env_id, keywords) = np.random.default_rng(deal), mix
    env = gym.make(env_id, render_mode="ansi", illegal="raise", **keywords | {"reveal": False})
    trace, moves = [all_that_shows(env, env.reset(options={"deal": deal}))], []
    while len(moves) < 8 and (mask := trace[-1][1]["action_mask"]).any():
        moves.append(pick(rng, mask))
        trace.append(all_that_shows(env, env.step(moves[-1])))
    game = env.unwrapped.game()
    seen = {DECK[card] for card in game.table.seen}
    again = [all_that_shows(env, env.reset(options={"layout": shuffle_unseen(rng, game.layout, seen)}))]
    assert same(trace, again + [all_that_shows(env, env.step(move)) for move in moves])


def with_talon_shuffled(rng, game):
    """The same table, with the covered cards of the stock and the waste in another order."""
    cards = game.position()
    covered = rng.permutation(cards["waste"][:-1] + cards["stock"]).tolist()
    split = max(len(cards["waste"]) - 1, 0)
    cards |= {"waste": covered[:split] + cards["waste"][-1:], "stock": covered[split:], "seen": covered}
    return Game.from_position(game.rules.name, **cards)


@pytest.fixture(scope="module")
def twin_states():
    rng, envs = np.random.default_rng(0), gym.make_vec(KLONDIKE, 40, mask="useful", repeats="mask")
    envs.reset(seed=0)
    for _ in range(45):
        envs.step(pick_each(rng, envs.action_masks()))
    games = [envs.states().game(row) for row in range(40)]
    return envs.states(), States.of([with_talon_shuffled(rng, game) for game in games])


@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_without_memory_no_covered_stock_card_changes_any_output(twin_states, observation):
    def outputs(states, **keywords):
        envs = gym.make_vec(
            KLONDIKE, 40, observation=observation, mask="useful", render_mode="ansi", **keywords
        )
        return envs.reset(options={"states": states}), envs.render()

    assert same(*(outputs(states, memory=False) for states in twin_states))
    assert not same(*(outputs(states)[0][1] for states in twin_states))  # with memory, even the masks differ


def test_without_memory_no_refusal_and_no_picture_names_a_covered_card(twin_states):
    def outputs(start):
        env = gym.make(KLONDIKE, memory=False, mask="useful", illegal="raise", render_mode="rgb_array")
        return all_that_shows(env, env.reset(options={"states": start}))

    for row in range(6):
        assert same(*(outputs(states[row]) for states in twin_states))


def test_without_memory_only_the_moves_made_can_mask_a_draw():
    envs = gym.make_vec(KLONDIKE, 50, memory=False, mask="useful", repeats="mask")
    envs.reset(seed=0)
    for _ in range(8 + 8):  # a first look, and a pass up to the position that it ended in
        assert envs.action_masks()[:, STOCK_ACTION].all()
        envs.step([STOCK_ACTION] * 50)
    assert not envs.action_masks()[:, STOCK_ACTION].any()


def test_without_memory_only_the_top_of_the_waste_is_known():
    env = gym.make(KLONDIKE, memory=False, observation="compact")
    env.reset(options={"deal": 20_000})
    for _ in range(12):
        places, waste = env.step(STOCK_ACTION)[0][:52], env.unwrapped.game().table.waste
        assert np.flatnonzero((places == 8) | (places == 9)).tolist() == waste[-1:]


@pytest.mark.parametrize("keywords", [{}, {"shortcuts": True}, {"memory": False}])
def test_the_critic_sees_every_card_and_nothing_else_changes(keywords):
    rng = np.random.default_rng(0)
    env, plain = gym.make(KLONDIKE, critic=True, **keywords), gym.make(KLONDIKE, **keywords)
    outputs, expected = env.reset(seed=0), plain.reset(seed=0)
    while outputs[-1]["action_mask"].any() and len(env.unwrapped.game().moves) < 40:
        so_far = env.unwrapped.game()
        revealed = Game("klondike3", so_far.deal, reveal=True)
        for move in so_far.moves:
            revealed.play(move)
        assert same(outputs[-1].pop("revealed"), revealed.observation())
        assert same(outputs, expected)
        move = pick(rng, outputs[-1]["action_mask"])
        outputs, expected = env.step(move), plain.step(move)


POOLS = {
    "numbers": lambda: range(20_000, 20_003),
    "array": lambda: np.arange(20_000, 20_003),
    "layouts": lambda: [numbered_layout("dragon", 20_000), numbered_layout("dragon", 20_001), 20_002],
    "states": lambda: States.deal("dragon", range(20_000, 20_003)),
}


@pytest.mark.parametrize("pool", POOLS)
def test_every_episode_draws_its_start_evenly_from_the_pool(pool):
    envs = gym.make_vec(DRAGON, 300, observation="compact", starts=POOLS[pool](), max_episode_steps=1)
    firsts = envs.reset(seed=0)[0]
    envs.step([STOCK_ACTION] * 300)
    seconds = envs.step([0] * 300)[0]
    for observations in (firsts, seconds):
        counts = [
            (observations == Game("dragon", deal).observation()).all(1).sum() for deal in POOLS["numbers"]()
        ]
        assert sum(counts) == 300
        assert min(counts) > 75
    assert 70 < (firsts == seconds).all(axis=1).sum() < 130
    assert same(envs.reset(options={"deal": 7})[0][0], Game("dragon", 7).observation())


def test_an_environment_gives_its_positions_and_starts_from_any():
    states, envs = under_way("klondike3", range(20_000, 20_005), 20), gym.make_vec(KLONDIKE, 5)
    assert same(envs.reset(options={"states": states})[0], states.observe("planes"))
    before, actions = envs.states(), envs.action_masks().argmax(axis=1)
    envs.step(actions)
    assert same(before.observe(reveal=True), states.observe(reveal=True))
    assert same(envs.states().observe(reveal=True), states.step(actions).observe(reveal=True))
    env = gym.make(KLONDIKE, reveal=True, observation="compact")
    assert same(env.reset(options={"states": states[3]})[0], states.observe(reveal=True)[3])
    observation = env.step(actions[3])[0]
    assert same(env.unwrapped.game().observation(), observation)
    assert env.unwrapped.game().moves == [actions[3]]


def test_a_start_with_no_move_has_a_mask_and_ends_at_once():
    env = gym.make(DRAGON, starts=States.of([position("dragon")]), observation="text")
    text, info = env.reset()
    assert text.endswith("Moves on offer:\nend the game")
    _, reward, terminated, _, info = env.step(info["action_mask"].argmax())
    assert (reward, terminated, info["is_success"], env.unwrapped.game().moves) == (0, True, True, [])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"memory": False, "reveal": True}, "reveal=True shows the cards that memory=False hides"),
        ({"memory": False, "shortcuts": True}, "shortcuts=True offers cards from the stock"),
        ({"starts": 100}, "starts must be a list"),
        ({"starts": []}, "from 1 to 4,194,304 entries"),
        ({"starts": range(2**64)}, "from 1 to 4,194,304 entries"),
        ({"starts": [1, -1]}, "a deal number must be"),
        ({"starts": range(100)}, "starts[0] is test deal 0"),
        ({"starts": np.array([20_000, 19_999])}, "starts[1] is validation deal 19999"),
        ({"starts": [20_000, numbered_layout("klondike3", 9_999)]}, "starts[1] is test deal 9999"),
        ({"starts": lambda: States.deal("klondike3", [20_000, 7]).step([416, 416])}, "[1] is test deal 7"),
        ({"starts": {"held_out": 100}}, "starts must be a list"),
        ({"starts": lambda: States.deal("klondike1", [1])}, "positions of klondike1, not of klondike3"),
        ({"starts": lambda: States.deal("klondike3", [1], reveal=True)}, "it needs reveal=True"),
    ],
)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_what_cannot_be_right_is_refused(make, keywords, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        make(KLONDIKE, **{name: value() if callable(value) else value for name, value in keywords.items()})


@pytest.mark.parametrize("game", ["dragon", "dragon-mini"])
def test_held_out_deals_are_starts_only_where_that_is_said(game):
    env_id, first = GAMES[game].env_id, Game(game, 10_000)
    for pool in (range(10_000, 10_001), [first.layout], States.of([first])):
        with pytest.raises(ValueError, match=r'validation deal 10000.*starts={"held_out": ...}'):
            gym.make(env_id, starts=pool)
        env = copy.deepcopy(gym.make(env_id, starts={"held_out": pool}, observation="compact"))
        assert same(env.reset()[0], first.observation())
        if not isinstance(pool, States):
            assert same(
                gym.make(type(env.spec).from_json(env.spec.to_json())).reset()[0], first.observation()
            )


@pytest.mark.parametrize("autoreset_mode", ["NextStep", "SameStep", "Disabled", "sb3"])
@pytest.mark.parametrize("autoplay", [False, True])
@pytest.mark.parametrize(("piles", "shortcuts"), [(["KS QS JS"], True), ([], True), ([], False)])
def test_a_win_before_the_first_choice_is_reported_once(piles, shortcuts, autoplay, autoreset_mode):
    starts = States.of([position("dragon", *piles)])
    keywords = {"starts": starts, "shortcuts": shortcuts, "autoplay": autoplay, "observation": "compact"}
    if autoreset_mode == "sb3":
        from dragon_env.sb3 import make_vec_env

        envs = make_vec_env(DRAGON, **keywords)
    else:
        envs = gym.make_vec(DRAGON, autoreset_mode=autoreset_mode, **keywords)
    single, endings = gym.make(DRAGON, **keywords), 0
    envs.reset()
    single.reset()
    assert single.step(0)[1:3] == (0, False)  # refused, so the game has not ended yet
    assert not single.step(0)[4]["is_success"]
    assert single.step(STOCK_ACTION)[4]["is_success"]
    for _ in range(4):
        _, (reward,), (ended,), *_, infos = envs.step(np.array([STOCK_ACTION]))
        (won,) = [infos[0]["is_success"]] if autoreset_mode == "sb3" else infos["is_success"]
        won = infos["final_info"]["is_success"][0] + int(won) if "final_info" in infos else won
        assert (won, reward) == (ended, pytest.approx(ended * (1 - starts.progress[0])))
        endings += ended
        if autoreset_mode == "Disabled":
            assert not envs.reset()[1]["is_success"].any()
    assert endings == (2 if autoreset_mode == "NextStep" else 4)


def test_a_start_that_does_not_fit_is_refused():
    env = gym.make(DRAGON)
    with pytest.raises(ValueError, match="2 positions for 1 environment"):
        env.reset(options={"states": States.deal("dragon", [1, 2])})
    with pytest.raises(ValueError, match="not Game"):
        env.reset(options={"states": Game("dragon", 1)})


@pytest.mark.parametrize("observation", OBSERVATIONS)
@pytest.mark.parametrize("rules", [SHORT, YUKON], ids=["short", "yukon"])
def test_own_rules_and_short_decks_work_in_every_observation(rules, observation):
    with registered(rules):
        rng, envs = np.random.default_rng(0), gym.make_vec(rules.env_id, 4, observation=observation)
        observations, infos = envs.reset(seed=0)
        for _ in range(30):
            assert observations in envs.observation_space
            assert same(observations, envs.states().observe(observation))
            observations, *_, infos = envs.step(pick_each(rng, infos["action_mask"]))


def test_a_refusal_knows_a_short_deck():
    with registered(SHORT):
        game = position("short", "7S", "6H", "7H")
        with pytest.raises(ValueError, match="K♠ is not in this game's deck"):
            game.play(action("KS", 7))
        with pytest.raises(ValueError, match="an empty pile takes only a card of rank 7"):
            game.play(action("6H", 4))
        with pytest.raises(ValueError, match="the game is won"):
            position("short").play(0)


@pytest.mark.parametrize("observation", ["cards", "text"])
def test_the_checker_and_the_wrappers_take_dicts_and_texts(observation):
    env = gym.make(
        KLONDIKE, observation=observation, shortcuts=True, critic=True, starts=range(20_000, 20_009)
    )
    check_env(env.unwrapped)
    assert gym.make(type(env.spec).from_json(env.spec.to_json())).reset(seed=0)[0] in env.observation_space
    for library in ("rllib", "tianshou"):
        wrapped = mask_in_observation(WinnableDeals(copy.deepcopy(env), nodes=2000), library)
        assert wrapped.reset(seed=0)[0] in wrapped.observation_space
    envs = gym.make_vec(KLONDIKE, 2, observation=observation, autoreset_mode="SameStep", max_episode_steps=1)
    envs = mask_in_observation(envs, "torchrl")
    envs.reset(seed=0)
    observations, *_, infos = envs.step([STOCK_ACTION] * 2)
    assert observations in envs.observation_space
    assert infos["final_obs"][0] in envs.single_observation_space

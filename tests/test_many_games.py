"""`SolitaireSuite-v0`, and the rules in an observation."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from scipy.stats import chi2_contingency

import dragon_env
from dragon_env import GAMES, Game, States, evaluate, parse_move
from dragon_env.observe.kinds import take
from dragon_env.toolkit import RULE_COLUMNS, as_cards
from helpers import YUKON, pick, pick_each, registered
from plain import numbered_layout

SUITE = "SolitaireSuite-v0"
MIXED = ["dragon", "klondike3", "dragon-mini", "klondike1"]


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True)


@pytest.mark.parametrize(
    "keywords",
    [
        {"observation": "planes", "autoplay": True},
        {"observation": "compact", "critic": True, "memory": False, "render_mode": "ansi"},
        {"observation": "cards", "shortcuts": True, "reveal": True},
        {"observation": "text", "reward": "win"},
    ],
)
def test_an_episode_is_one_of_its_games_own_environment(keywords):
    rng, keywords = np.random.default_rng(0), keywords | {"mask": "useful", "repeats": "mask"}
    env, met = gym.make(SUITE, games=MIXED, **keywords), set()
    outputs = env.reset(seed=0)
    while len(met) < len(MIXED):
        number, start = outputs[-1]["game"], env.unwrapped.game()
        assert start.rules.name == MIXED[number]
        own = gym.make(start.rules.env_id, show_rules=True, **keywords)
        assert own.observation_space == env.observation_space
        expected = own.reset(options={"deal": start.deal})
        for _ in range(25):
            assert_same(outputs, (*expected[:-1], expected[-1] | {"game": number}))
            assert outputs[0] in env.observation_space
            if any(outputs[2:4]):
                break
            action = pick(rng, outputs[-1]["action_mask"])
            outputs, expected = env.step(action), own.step(action)
        assert env.unwrapped.states().keys == own.unwrapped.states().keys
        assert env.unwrapped.render() == own.unwrapped.render()
        outputs, met = env.reset(), met | {number}


@pytest.mark.parametrize("shortcuts", [False, True])
def test_each_game_keeps_its_own_step_limit(shortcuts):
    envs = gym.make_vec(SUITE, 8, games=MIXED[:2], observation="compact", shortcuts=shortcuts)
    info, steps, limits = envs.reset(seed=0)[1], np.zeros(8, int), set()
    for _ in range(1002):
        _, _, _, truncated, info = envs.step(info["action_mask"].argmin(axis=1))
        steps += info.get("steps", info["illegal"])
        limits |= set(zip(info["game"][truncated].tolist(), steps[truncated].tolist(), strict=True))
        steps[truncated] = 0
    assert limits == {(0, 500), (1, 1000)}


def test_a_single_environment_cuts_a_game_off_at_its_limit():
    env = gym.make(SUITE, games=["dragon"], observation="compact")
    refused = env.reset(seed=0)[1]["action_mask"].argmin()
    assert [env.step(refused)[3] for _ in range(500)] == [False] * 499 + [True]


def test_games_are_drawn_evenly_and_tell_nothing_of_the_deal():
    envs = gym.make_vec(SUITE, 4000, games=["klondike1", "klondike3"] * 2, observation="compact", reveal=True)
    observations, info = envs.reset(seed=0)
    assert np.bincount(info["game"]) == pytest.approx([1000] * 4, abs=100)
    last_cards = (observations[:, 52:104] == 23).argmax(axis=1)  # the shuffle's first draw
    assert chi2_contingency(np.histogram2d(info["game"], last_cards // 13, 4)[0]).pvalue > 0.001


def test_the_default_games_are_those_for_training_and_pass_the_checker():
    seen, env = dragon_env.suite("train"), gym.make(SUITE)
    check_env(env.unwrapped)
    assert env.action_space.made_with["games"] == [rules.to_dict() for rules in seen]
    assert set(gym.make_vec(SUITE, 1000).reset(seed=0)[1]["game"]) == set(range(len(seen)))


def test_the_columns_hold_the_rules():
    observation, _ = gym.make("KlondikeDraw3-v0", observation="cards", show_rules=True).reset()
    values = [0, 1, 1, 13, 3, 24, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6]
    assert observation["rules"].tolist() == values
    assert dict(zip(RULE_COLUMNS, values, strict=True))["draw"] == 3
    states = States.deal("klondike3", [20_000])
    assert states.observe(show_rules=True)[0].tolist() == [*states.observe()[0], *values]
    planes = states.observe("planes", show_rules=True)[0]
    assert planes[1510:1530].tolist() == [0, 1, 1, *[1] * 13, 1, 1, 1, 0]
    assert (planes.shape, planes[1510:].sum()) == ((1980,), sum(values))


@pytest.mark.parametrize("observation", ["planes", "compact", "cards"])
def test_a_function_sees_in_evaluate_what_it_saw_in_training(observation):
    space, held_out = gym.make(SUITE, observation=observation).observation_space, dragon_env.suite("test")[0]

    def fitting(game, **keywords):
        fits = set()

        def agent(observations, masks):
            fits.add(take(observations, 0) in space)
            return masks.argmax(axis=1)

        result = evaluate(agent, game, 2, keywords={"observation": observation, **keywords}, workers=1)
        return fits, result.keywords.get("show_rules")

    assert fitting(held_out) == fitting(held_out, show_rules=True) == ({True}, None)
    assert fitting("dragon", show_rules=True) == ({True}, True)
    assert fitting("dragon") == ({False}, None)
    assert fitting(held_out, show_rules=False) == ({False}, False)
    assert take(States.deal(held_out, [20_000]).observe(observation), 0) in space


def test_a_users_own_game_tells_its_rules_only_among_others():
    with registered(YUKON):
        assert gym.make(YUKON.env_id).reset()[0].shape == (1510,)
        assert gym.make(SUITE, games=[YUKON, "dragon"]).reset()[0].shape == (1980,)


def test_a_model_is_shown_the_rules_exactly_if_its_training_was(tmp_path):
    from sb3_contrib import MaskablePPO

    from dragon_env.sb3 import WinRateCallback, make_vec_env

    def trained(env_id, callback=None, **keywords):
        envs = make_vec_env(env_id, 8, seed=0, observation="compact", shortcuts=True, **keywords)
        return MaskablePPO("MlpPolicy", envs, n_steps=4, batch_size=32, n_epochs=1).learn(32, callback)

    watch, held_out = WinRateCallback(32, 3, verbose=0), dragon_env.suite("test")[0]
    model = trained(SUITE, watch, games=["dragon-mini", "dragon"])
    assert [(one.game, one.games) for one in watch.history[0]] == [("dragon-mini", 2), ("dragon", 1)]
    model.save(tmp_path / "model.zip")
    for game in (held_out, "chinese"):
        assert evaluate(tmp_path / "model.zip", game, 2).records == evaluate(model, game, 2).records
    blind = trained("dragon")
    blind.game = held_out.name
    assert evaluate(blind, held_out, 2).keywords["show_rules"] is False


@pytest.mark.parametrize("observation", ["planes", "compact"])
def test_a_batch_of_many_games_is_decoded_by_the_rules_that_it_tells(observation):
    rng = np.random.default_rng(0)
    rows, cards = (gym.make_vec(SUITE, 30, games=MIXED, observation=one) for one in (observation, "cards"))
    rows.reset(seed=0), cards.reset(seed=0)
    for _ in range(10):
        actions = pick_each(rng, rows.action_masks())
        told, expected = rows.step(actions)[0], cards.step(actions)[0]
    assert_same(as_cards(None, told), expected)
    with pytest.raises(ValueError, match="tells other rules than those of dragon"):
        as_cards("dragon", told)
    told[7, -1] = 9
    with pytest.raises(ValueError, match="observation 7 "):
        as_cards(None, told)


def test_what_reads_a_compact_observation_takes_one_with_the_rules():
    game = Game(dragon_env.suite("test")[0], 20_000)
    told, action = game.observation(), game.legal_moves()[0]
    assert told.shape == (144,)
    assert (States.sample(game.rules, told[None]).observe() == told).all()
    assert parse_move(game.describe(action), told) == action
    with pytest.raises(ValueError, match="tells other rules than those of dragon"):
        States.sample("dragon", told[None])
    plain, shown = (
        evaluate("heuristic", "klondike3", 5, keywords={"show_rules": one}, workers=1) for one in (None, True)
    )
    assert plain.records == shown.records


@pytest.mark.parametrize("shortcuts", [False, True])
def test_neither_threads_nor_a_pickle_nor_a_spec_changes_the_games(shortcuts):
    keywords = {"observation": "compact", "max_episode_steps": 3, "shortcuts": shortcuts}
    envs = gym.make_vec(SUITE, 1024, games=tuple(GAMES[name] for name in MIXED), **keywords)
    others = [gym.make_vec(SUITE, 1024, games=MIXED, threads=2, **keywords)]
    others.append(gym.make_vec(EnvSpec.from_json(envs.spec.to_json())))
    for one in (envs, *others):
        one.reset(seed=0)
    others.append(pickle.loads(pickle.dumps(envs)))
    for _ in range(6):
        actions = envs.action_masks().argmax(axis=1)
        expected = envs.step(actions)
        for other in others:
            assert_same(other.step(actions), expected)


def test_positions_start_in_their_own_game():
    envs, states = gym.make_vec(SUITE, 3, games=MIXED), States.deal("dragon-mini", [1, 2, 3])
    observations, info = envs.reset(seed=0, options={"states": states})
    assert info["game"].tolist() == [2, 2, 2]
    assert (observations == states.observe("planes", show_rules=True)).all()
    assert (States.concatenate(envs.call("states")).keys == states.keys).all()


def test_a_pool_of_deals_is_played_in_every_game():
    env, starts = gym.make(SUITE, games=MIXED[:2], starts=[20_000, 20_001]), set()
    for seed in range(30):
        starts.add((env.reset(seed=seed)[1]["game"], env.unwrapped.game().deal))
    assert starts == {(game, deal) for game in (0, 1) for deal in (20_000, 20_001)}


def started(**options):
    envs = gym.make_vec(SUITE, 2, games=MIXED)
    envs.reset(options=options)
    return envs


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda: gym.make(SUITE, games="train"), "games must be a list"),
        (lambda: gym.make(SUITE, games=[]), "from 1 to"),
        (lambda: gym.make(SUITE, games=[YUKON]), "not registered"),
        (lambda: gym.make("DragonSolitaire-v0", games=MIXED), "only SolitaireSuite-v0 takes games"),
        (lambda: gym.make(SUITE, show_rules=False), "always tells the rules"),
        (lambda: gym.make(SUITE, games=MIXED, shortcuts=True, memory=False), "in klondike3"),
        (lambda: gym.make(SUITE, starts=[5]), "test deal 5"),
        (lambda: gym.make(SUITE, starts=States.deal("dragon", [20_000])), "belong to one game"),
        (lambda: gym.make_vec(SUITE, games=MIXED, max_episode_steps=1001), "can only shorten"),
        (lambda: started(layout=numbered_layout("dragon", 20_000)), "layouts belong to one game"),
        (lambda: started(states=States.deal("chinese", [1])), "not of any of this environment's games"),
        (lambda: started().states(), "States are of one game"),
        (lambda: as_cards(None, States.deal("dragon", [1]).observe()), "give their game"),
        (lambda: evaluate("first", "dragon", 1, keywords={"games": MIXED}), "one game at a time"),
    ],
)
def test_what_cannot_be_right_is_refused(use, cause):
    with pytest.raises(ValueError, match=cause):
        use()

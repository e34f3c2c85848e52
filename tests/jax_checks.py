"""The tests of `dragon_env.jax`. test_jax.py runs them in a process of their own."""

import functools
import pickle
import re
import runpy
import sys

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import dragon_env.jax
from dragon_env import VALIDATION_DEALS, States, suite
from dragon_env.envs.keywords import CHOICES
from dragon_env.jax import callbacks
from dragon_env.toolkit import find_rules
from helpers import ROOT, YUKON, pick_each, registered
from test_jax import EXAMPLES

SIZE, ROUNDS = 16, 25
KEYS = np.column_stack([np.zeros(SIZE, np.uint32), np.arange(SIZE, dtype=np.uint32)])  # the seeds 0 to 15
COMPACT = {"observation": "compact"}
USEFUL = COMPACT | {"mask": "useful", "repeats": "mask"}
MIXES = [
    ("klondike1", USEFUL | {"shortcuts": True, "reward": "win"}),
    ("klondike3", COMPACT | {"repeats": "mask", "memory": False, "critic": True, "max_episode_steps": 150}),
    ("dragon-mini", {"mask": "useful", "autoplay": True, "reveal": True, "starts": [20_000, 20_001, 20_002]}),
    ("yukon", USEFUL | {"observation": "cards", "show_rules": True, "max_episode_steps": 40}),
    ("SolitaireSuite-v0", USEFUL | {"shortcuts": True, "games": suite("test"), "max_episode_steps": 20}),
]


class Compiled:
    """An environment's functions for a batch. They give NumPy's arrays, as JAX compiles even an index."""

    def __init__(self, game, **keywords):
        self.env = dragon_env.jax.make(game, **keywords)
        for name in ("init", "step", "resample"):
            setattr(self, name, functools.partial(self.call, jax.jit(jax.vmap(getattr(self.env, name)))))

    @staticmethod
    def call(function, *arguments):
        return jax.tree.map(np.array, function(*arguments))

    def under_way(self, moves=12):
        state = self.init(KEYS)
        for _ in range(moves):
            state = self.step(state, first(state), KEYS)
        return state


@pytest.fixture(scope="module")
def klondike():
    return Compiled("klondike3", **USEFUL)


def first(state):
    return state.legal_action_mask.argmax(axis=-1)


def rows(tree, index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


def assert_same(found, wanted):
    jax.tree.map(np.testing.assert_array_equal, found, wanted)


def test_the_mixes_try_every_keyword():
    assert {name for _, keywords in MIXES for name in keywords} >= CHOICES.keys() - {"illegal"}


@pytest.mark.parametrize(("game", "keywords"), MIXES, ids=[game for game, _ in MIXES])
def test_the_games_are_gymnasiums(game, keywords):
    with registered(YUKON):
        ours = Compiled(game, **keywords)
        envs = gym.make_vec(game if "games" in keywords else find_rules(game).env_id, SIZE, **keywords)
        (observations, info), state = envs.reset(seed=0), ours.init(KEYS)
    rng, live, steps = np.random.default_rng(0), np.ones(SIZE, bool), 0
    while True:
        theirs = observations, info["action_mask"], info["is_success"], info["illegal"], info.get("revealed")
        shown = state.observation, state.legal_action_mask, state.won, state.illegal, state.revealed
        assert_same(rows(shown, live), rows(theirs, live))
        assert_same(state.game[live], info["game"][live] if "games" in keywords else 0)
        assert not state.damaged.any()
        if not (live := ~state.terminated).any():
            break
        actions = np.where(rng.random(SIZE) < 0.05, 100, pick_each(rng, info["action_mask"]))
        before, state = state, ours.step(state, actions, KEYS)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        steps += live * info.get("steps", 1)
        theirs = rewards.astype(np.float32)[:, None], terminated | truncated, truncated & ~terminated, steps
        assert_same(
            rows((state.rewards, state.terminated, state.truncated, state.steps), live), rows(theirs, live)
        )
        assert_same(rows(state, ~live), rows(before.replace(rewards=0 * before.rewards), ~live))
    assert state.truncated.any() if "max_episode_steps" in keywords else not state.truncated.all()
    assert state.won.any() or game != "klondike1"


def wrapped_as_by_pgx(env):
    """Like pgx's `auto_reset`, this keeps only the rewards and the two flags of a game that has ended."""
    no, nothing = jnp.bool_(False), jnp.zeros(1)

    def step(state, action, key):
        cleared = state.replace(terminated=no, truncated=no, rewards=nothing)
        after = env.step(jax.lax.cond(state.terminated, lambda: cleared, lambda: state), action)
        after = after.replace(rewards=after.rewards * 1)  # as a wrapper inside might
        kept = {name: getattr(after, name) for name in ("terminated", "truncated", "rewards")}
        return jax.lax.cond(after.terminated, lambda: env.init(key).replace(**kept), lambda: after)

    return jax.jit(jax.vmap(step))


def test_every_automatic_reset_tells_of_the_game_that_ended():
    keywords = USEFUL | {"shortcuts": True, "critic": True, "max_episode_steps": 45, "keep_final": True}
    plain, resetting = Compiled("klondike1", **keywords), Compiled("klondike1", auto_reset=True, **keywords)
    fresh, state, looping = plain.init(KEYS[::-1]), plain.init(KEYS), resetting.init(KEYS)
    wrapped, step, endings = plain.init(KEYS), wrapped_as_by_pgx(plain.env), np.zeros(2)
    for turn in range(100):
        actions = np.where(turn % 45 == 44, 100, first(state))
        state, looping = plain.step(state, actions), resetting.step(looping, actions, KEYS[::-1])
        with jax.checking_leaks():
            wrapped = jax.device_get(step(wrapped, actions, KEYS[::-1]))
        for name in ("rewards", "terminated", "truncated", "won", "illegal", "steps"):
            assert_same([getattr(looping, name), getattr(wrapped, name)], [getattr(state, name)] * 2)
        last = state.observation, state.legal_action_mask, state.revealed, state.game
        assert_same([tuple(one.final) for one in (state, looping, wrapped)], [last] * 3)
        ended, endings = state.terminated.copy(), endings + np.sum([state.won, state.truncated], axis=1)
        for leaf, new in zip(jax.tree.leaves(state), jax.tree.leaves(fresh), strict=True):
            leaf[ended] = new[ended]
        for name in ("observation", "_step_count"):
            assert_same([getattr(looping, name), getattr(wrapped, name)], [getattr(state, name)] * 2)
    assert endings.min() > 2
    with pytest.raises(ValueError, match="needs a key"):
        resetting.env.step(looping, first(looping))
    world = plain.resample(state, KEYS)
    assert_same(world.final.revealed, world.revealed)


def test_replace_changes_only_what_it_is_given_or_what_ended_with_it(klondike):
    old, new = (jax.device_put(klondike.under_way(moves)) for moves in (3, 0))
    flags = jnp.ones(SIZE, bool)
    changed = old.replace(terminated=flags)
    assert_same([changed.steps, new.replace(terminated=flags).steps], [3, 0])
    assert_same(new.replace(terminated=old.terminated).steps, 3)
    assert_same(old.replace(steps=new.steps).replace(terminated=old.terminated).steps, 0)
    with pytest.raises(TypeError, match="no field 'done'"):
        old.replace(done=flags)


def test_pgxs_other_names_are_there(klondike):
    env, state = klondike.env, klondike.under_way()
    assert (env.id, env.version, state.env_id) == ("klondike3", "v0", "klondike3")
    assert dragon_env.jax.make("SolitaireSuite-v0").id == "SolitaireSuite-v0"
    scaled = state.replace(observation=state.observation / 255)
    assert_same(jax.jit(jax.vmap(env.observe))(scaled, state.current_player), state.observation)


@pytest.mark.parametrize("in_place", [True, False], ids=["cpu", "other devices"])
def test_nested_vmaps_and_scan_give_the_same_games_in_one_call_a_step(klondike, in_place, monkeypatch):
    if not in_place:
        monkeypatch.setattr(callbacks, "buffer_callback", None)
    env, sizes = dragon_env.jax.make("klondike3", **USEFUL), []
    step = env._host.step
    env._host.step = lambda games, words: sizes.append(len(words)) or step(games, words)

    def play(key):
        start = env.init(key)
        return start, jax.lax.scan(lambda state, _: (env.step(state, first(state)), None), start, length=12)[
            0
        ]

    played = jax.jit(jax.vmap(jax.vmap(play)))(jax.random.wrap_key_data(KEYS.reshape(2, -1, 2)))
    flat = jax.tree.map(lambda leaf: np.asarray(leaf).reshape(SIZE, *leaf.shape[2:]), played)
    assert_same(flat, (klondike.init(KEYS), klondike.under_way()))
    assert sizes == [SIZE] * 12
    assert_same(env.to_states(played[1]).observe(), flat[1].observation)


def test_a_step_leaves_the_state_that_it_was_given(klondike):
    state, step = jax.device_put(klondike.under_way()), jax.jit(jax.vmap(klondike.env.step))
    jax.block_until_ready(step(state, first(klondike.under_way())))
    assert_same(state, klondike.under_way())


def test_a_game_that_the_user_has_ended_stays_as_it_is(klondike):
    state = klondike.under_way().replace(
        truncated=np.ones(SIZE, bool), rewards=np.zeros((SIZE, 1), np.float32)
    )
    assert_same(klondike.step(state, first(state), KEYS), state)


def test_keys_give_training_deals(klondike):
    deals = klondike.init(KEYS)._games.slots["deal"]
    assert len(set(deals)) == SIZE
    assert deals.min() >= 1 << 32


def test_states_go_there_and_back(klondike):
    states = States.deal("klondike3", VALIDATION_DEALS[:SIZE]).step([416] * SIZE)
    state = klondike.env.from_states(states)
    assert_same((state.observation, state.legal_action_mask), (states.observe(), states.masks("useful")))
    actions = states.masks("useful").argmax(axis=1)
    after = pickle.loads(pickle.dumps(klondike.env)).to_states(klondike.step(state, actions, KEYS))
    assert_same(after.observe(reveal=True), states.step(actions).observe(reveal=True))
    with pytest.raises(ValueError, match="positions of dragon"):
        klondike.env.from_states(States.deal("dragon", [20_000]))


def test_resample_keeps_what_is_known_and_forgets_the_rest(klondike):
    state = klondike.under_way(4)
    world = klondike.resample(state, KEYS)
    assert_same(world.replace(_games=None), state.replace(_games=None))
    real, guessed = (klondike.env.to_states(one).observe(reveal=True) for one in (state, world))
    assert (real != guessed).any(axis=1).all()
    assert_same(klondike.resample(klondike.resample(state, KEYS[::-1]), KEYS), world)
    assert_same(klondike.step(world, first(world), KEYS).illegal, False)


def damage(state, rng):
    """Spoil half of the games, each in one of the ways in which arrays get spoilt. Returns which."""
    spoilt, games = rng.permutation(SIZE) % 2 == 1, state._games
    for row in np.flatnonzero(spoilt):
        in_use = [
            games.slot_words,
            games.seal_words,
            games.key_words[:, : 2 * games.slots["remembered"][row]],
        ]
        words, other = in_use[rng.integers(3)], rng.choice(np.flatnonzero(~spoilt))
        match rng.integers(5):
            case 0:
                words[row, rng.integers(words.shape[1])] ^= np.uint32(1 << rng.integers(32))
            case 1:
                words[row] = rng.integers(1 << 32, size=words.shape[1])
            case 2:
                games.slot_words[row] = games.slot_words[other] + rng.integers(2) * games.slot_words[row]
            case 3:
                games.slot_words[row] = np.roll(games.slot_words[row], 2)
            case _:
                filling = np.array(rng.choice([0, -1]))
                for leaf in jax.tree.leaves(state):
                    leaf[row] = filling.astype(leaf.dtype)
    return spoilt


@pytest.mark.parametrize(
    "keywords", [{}, {"shortcuts": True, "critic": True, "keep_final": True}], ids=["moves", "shortcuts"]
)
def test_a_damaged_game_ends_flagged_and_harms_no_other(klondike, keywords):
    ours = Compiled("klondike3", **USEFUL, **keywords) if keywords else klondike
    rng, state = np.random.default_rng(0), ours.init(KEYS)
    for _ in range(ROUNDS):
        broken, actions = jax.tree.map(np.copy, state), pick_each(rng, state.legal_action_mask)
        spoilt, world, state = (
            damage(broken, rng),
            ours.resample(state, KEYS),
            ours.step(state, actions, KEYS),
        )
        with pytest.raises(ValueError, match=f"game {spoilt.argmax()} is damaged"):
            ours.env.to_states(broken)
        for after, sound in ((ours.step(broken, actions, KEYS), state), (ours.resample(broken, KEYS), world)):
            assert_same(rows(after, ~spoilt), rows(sound, ~spoilt))
            ended, again = rows(after, spoilt), ours.step(after, actions, KEYS)
            assert_same([ended.damaged, ended.terminated, again.damaged[spoilt]], [True] * 3)
            assert_same([ended.won, ended.rewards, ended.observation, ended.legal_action_mask], [0] * 4)


def test_an_action_out_of_range_is_refused(klondike):
    state = klondike.init(KEYS)
    actions = np.resize(np.array([-1, 417, 418, 416 + 512, 416 - (1 << 31), (1 << 31) - 1], np.int32), SIZE)
    after = klondike.step(state, actions, KEYS)
    assert_same([after.illegal, after.steps, after.observation], [True, 1, state.observation])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"observation": "text"}, "no array"),
        ({"illegal": "raise"}, "state.illegal"),
        ({"render_mode": "ansi"}, "unknown keyword"),
        ({"auto_reset": "yes"}, "auto_reset"),
        ({"starts": [7]}, "test deal 7"),
        ({"games": ["dragon"]}, "takes games"),
        ({"repeats": "mask", "max_episode_steps": None}, "max_episode_steps must be"),
    ],
)
def test_a_keyword_that_cannot_work_is_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        dragon_env.jax.make("klondike3", **keywords)


def test_arguments_of_the_wrong_kind_are_refused_while_tracing(klondike):
    env, state, other = klondike.env, klondike.init(KEYS), dragon_env.jax.make("klondike3", memory=False)
    halved = state.replace(_games=jax.tree.map(lambda leaf: leaf / 2, state._games))
    for call, cause in [
        (lambda: env.step(state, jnp.zeros(SIZE)), "action must be integers"),
        (lambda: env.step(state, 416), r"of shape \(16,\)"),
        (lambda: env.step(halved, first(state)), "damaged"),
        (lambda: other.step(state, first(state)), "another environment"),
        (lambda: env.resample(state, KEYS[0]), "one for each game"),
        (lambda: other.resample(other.init(KEYS), KEYS), "would peek"),
    ]:
        with pytest.raises(ValueError, match=cause):
            jax.eval_shape(call)


def test_the_page_runs():
    page = (ROOT / "docs" / "jax.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names := {})
    assert not names["state"].damaged.any()


def example(number, *sizes):
    """The names that an example leaves."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [EXAMPLES[number], *map(str, sizes)])
        return runpy.run_path(str(ROOT / "agents" / "examples" / EXAMPLES[number]), run_name="__main__")


def test_ppo_trains_every_layer_and_plays_inside_the_mask():
    names = example(0, 2048, 4)
    assert names["result"].illegal_actions == 0
    assert names["result"].budget == names["moves"] > 2 * 2048  # most shortcuts make several
    assert names["result"].trained
    for _, bias in jax.device_get(names["weights"]).values():
        assert 0 < np.abs(bias).max() < 1  # they start at 0


def test_the_search_plays_and_does_not_peek():
    names = example(1, 1)
    search, model, count = names["search"], names["model"], names["AT_ONCE"]
    assert (list(names["result"].labels), names["result"].trained) == (["search"], False)
    assert names["result"].illegal_actions == 0

    state = model.from_states(States.deal("klondike3", range(20_000, 20_000 + count)))
    real = model.to_states(state)
    twins = States.sample("klondike3", real.observe(), seed=1)
    assert (real.observe(reveal=True) != twins.observe(reveal=True)).any(axis=1).all()

    def values(states, seed=0):
        masks = np.asarray(state.legal_action_mask)
        return np.asarray(search(model.from_states(states), masks, jax.random.key(seed))[1])

    assert_same(values(real), values(twins))
    assert (values(real) != values(real, seed=1)).any(axis=1).all()  # the cards of its own worlds do matter

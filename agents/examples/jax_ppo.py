"""Masked PPO as one JAX program, in PureJaxRL's manner. Usage: python jax_ppo.py [choices [deals]]"""

import functools
import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

import dragon_env
import dragon_env.jax
from dragon_env.toolkit import CARD_COLUMNS

GAME = "klondike3"
KEYWORDS: dict[str, Any] = {"observation": "cards", "mask": "useful", "repeats": "mask", "shortcuts": True}
ENVS, ROLLOUT, EPOCHS, MINIBATCHES, WIDTH = 128, 16, 2, 8, 32
RATE, GAMMA, LAMBDA, CLIP, VALUE, ENTROPY = 5e-3, 0.998, 0.9, 0.2, 4.0, 0.01
INDEX, IN_TALON = map(CARD_COLUMNS["cards"].index, ("talon_index", "in_talon"))

env = dragon_env.jax.make(GAME, auto_reset=True, **KEYWORDS)


def inputs(observation: Any) -> tuple[jax.Array, jax.Array]:
    """A row for each card, and one for the whole table."""
    cards = observation["cards"]
    talon = jnp.take_along_axis(observation["derived_talon"], cards[..., INDEX, None], axis=1)
    cards = jnp.concatenate(
        [cards, observation["derived_cards"], talon * cards[..., IN_TALON, None]], axis=-1
    )
    return cards, jnp.concatenate([observation["table"], observation["derived_table"]], axis=-1)


def new_weights(key: jax.Array, observation: Any) -> Any:
    card_size, table_size = (rows.shape[-1] for rows in inputs(observation))
    shapes = {
        "card": (card_size, WIDTH),
        "table": (WIDTH + table_size, WIDTH),
        "mix": (WIDTH, WIDTH),
        "moves": (WIDTH, 2),
        "draw_and_value": (WIDTH, 2),
    }
    noise = jax.random.normal(key, (len(shapes), max(card_size, WIDTH + table_size), WIDTH))
    scales = {"moves": 0.01, "draw_and_value": 0.01}
    return {
        name: (noise[at, :rows, :columns] * scales.get(name, rows**-0.5), jnp.zeros(columns))
        for at, (name, (rows, columns)) in enumerate(shapes.items())
    }


def network(weights: Any, seen: Any, masks: Any) -> tuple[jax.Array, jax.Array]:
    """The log-probabilities of the actions, and the value. The same layers score every card."""

    def layer(name: str, rows: jax.Array) -> jax.Array:
        return rows @ weights[name][0] + weights[name][1]

    cards, table = (jnp.log1p(rows.astype(jnp.float32)) for rows in seen)
    cards = jax.nn.relu(layer("card", cards))
    table = jax.nn.relu(layer("table", jnp.concatenate([cards.mean(axis=1), table], axis=-1)))
    moves = layer("moves", jax.nn.relu(layer("mix", cards) + table[:, None]))
    moves = moves[..., np.array([0] * 7 + [1])]  # one score for the seven piles, and one for the foundation
    draw, value = layer("draw_and_value", table).T
    logits = jnp.concatenate([moves.reshape(len(moves), -1), draw[:, None]], axis=-1)
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e9)), value


def rollout(weights: Any, state: Any, key: jax.Array) -> tuple[Any, Any, Any]:
    """The last state, the samples to learn from, and the counts of moves, games and wins."""

    def play(state: Any, key: jax.Array) -> tuple[Any, Any]:
        keys, seen = jax.random.split(key, ENVS + 1), inputs(state.observation)
        policy, values = network(weights, seen, state.legal_action_mask)
        actions = jax.random.categorical(keys[-1], policy)
        after = jax.vmap(env.step)(state, actions, keys[:-1])
        ended, moves = after.terminated, after.steps - ~state.terminated * state.steps
        sample = seen, state.legal_action_mask, actions, policy[jnp.arange(ENVS), actions], values
        return after, (sample, (after.rewards[:, 0], ended, values), jnp.stack([moves, ended, after.won]))

    def look_back(later: Any, step: Any) -> tuple[Any, jax.Array]:
        (next_values, gains), (rewards, ended, values) = later, step
        gains = rewards + GAMMA * ~ended * (next_values + LAMBDA * gains) - values
        return (values, gains), gains

    state, (samples, steps, counts) = jax.lax.scan(play, state, jax.random.split(key, ROLLOUT))
    last_values = network(weights, inputs(state.observation), state.legal_action_mask)[1]
    advantages = jax.lax.scan(look_back, (last_values, jnp.zeros(ENVS)), steps, reverse=True)[1]
    return (
        state,
        jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), (*samples, advantages)),
        counts.sum((0, 2)),
    )


def loss(weights: Any, samples: Any) -> jax.Array:
    seen, masks, actions, old_log_probs, old_values, advantages = samples
    policy, values = network(weights, seen, masks)
    ratios = jnp.exp(policy[jnp.arange(len(actions)), actions] - old_log_probs)
    scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = jnp.minimum(ratios * scaled, ratios.clip(1 - CLIP, 1 + CLIP) * scaled)
    entropy = -(jnp.exp(policy) * policy).sum(axis=-1)
    return (VALUE * (values - old_values - advantages) ** 2 - gain - ENTROPY * entropy).mean()


@functools.partial(jax.jit, static_argnames="updates")
def train(key: jax.Array, updates: int) -> tuple[Any, jax.Array]:
    """The weights, and each update's counts. `jax.vmap` over the key trains several seeds at once."""
    schedule = optax.linear_schedule(RATE, 0, updates * EPOCHS * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(schedule))

    def update(carry: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        def learn(learner: Any, rows: jax.Array) -> tuple[Any, None]:
            weights, moments = learner
            gradients = jax.grad(loss)(weights, jax.tree.map(lambda x: x[rows], samples))
            changes, moments = optimizer.update(gradients, moments)
            return (optax.apply_updates(weights, changes), moments), None

        (learner, state), (play_key, order_key) = carry, jax.random.split(key)
        state, samples, counts = rollout(learner[0], state, play_key)
        rows = jnp.tile(jnp.arange(ENVS * ROLLOUT), (EPOCHS, 1))
        order = jax.random.permutation(order_key, rows, axis=1, independent=True)
        return (jax.lax.scan(learn, learner, order.reshape(EPOCHS * MINIBATCHES, -1))[0], state), counts

    keys = jax.random.split(key, ENVS + 1 + updates)
    state = jax.vmap(env.init)(keys[:ENVS])
    weights = new_weights(keys[ENVS], state.observation)
    (learner, _), counts = jax.lax.scan(update, ((weights, optimizer.init(weights)), state), keys[-updates:])
    return learner[0], counts


class Greedy:
    """The trained network as an agent for `evaluate`."""

    batch_size, keywords = 128, KEYWORDS

    def __init__(self, weights: Any) -> None:
        self.choose = jax.jit(lambda seen, masks: network(weights, inputs(seen), masks)[0].argmax(axis=1))

    def __call__(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        rows = np.arange(self.batch_size) % len(masks)  # always as many, or JAX would compile for each number
        return np.asarray(self.choose(*jax.tree.map(lambda x: x[rows], (observations, masks))))[: len(masks)]


if __name__ == "__main__":
    choices = int(sys.argv[1]) if len(sys.argv) > 1 else 250_000
    deals = dragon_env.VALIDATION_DEALS[: int(sys.argv[2]) if len(sys.argv) > 2 else 2000]
    weights, counts = train(jax.random.key(0), updates=max(choices // (ENVS * ROLLOUT), 1))
    moves, games, wins = np.asarray(counts).sum(axis=0)
    print(f"Trained on {moves:,} moves, and won {wins:,} of {games:,} games on the way.\n")
    result = dragon_env.evaluate(
        Greedy(weights), GAME, deals, workers=1, labels=["features"], budget=int(moves)
    )
    print(result)

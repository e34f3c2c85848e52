"""A fair tree search with mctx over sampled worlds. Usage: python jax_search.py [deals]

It has no network: it looks for progress, and for moves to choose from.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np

import dragon_env
import dragon_env.jax

GAME = "klondike3"
WORLDS, SIMULATIONS, DISCOUNT = 8, 32, 0.95
BRANCHES = 8  # a node's children are its first shortcuts, as a tree with all 417 would be mostly empty
AT_ONCE = 16  # games in every search, as JAX would compile again for another number
OPTION = 0.005  # what each shortcut on offer at a leaf is worth, in progress

model = dragon_env.jax.make(GAME, observation="compact", shortcuts=True)


def branches(masks: jax.Array) -> jax.Array:
    """The first actions of each mask, filled up with -1."""

    def following(last: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        later = jnp.where(masks & (actions > last[:, None]), actions, model.num_actions).min(axis=1)
        return later, jnp.where(later < model.num_actions, later, -1)

    actions = jnp.arange(model.num_actions)
    return jax.lax.scan(following, jnp.full(len(masks), -1, actions.dtype), length=BRANCHES)[1].T


def judge(actions: jax.Array) -> dict[str, jax.Array]:
    """A node's prior and value. Your network goes here."""
    return {"prior_logits": jnp.where(actions >= 0, 0, -1e9), "value": OPTION * (actions >= 0).sum(axis=1)}


def expand(_weights: Any, _key: jax.Array, branch: jax.Array, node: Any) -> tuple[Any, Any]:
    state, actions = node
    state = jax.vmap(model.step)(state, actions[jnp.arange(len(branch)), branch])
    actions, discount = branches(state.legal_action_mask), DISCOUNT * ~state.terminated
    step = mctx.RecurrentFnOutput(reward=state.rewards[:, 0], discount=discount, **judge(actions))
    return step, (state, actions)


@jax.jit
def search(state: Any, masks: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The actions that it tried in each game, and their mean values over the worlds."""
    # A state holds its unseen cards, so stepping it would peek. Each tree gets a world of its own instead.
    keys = jax.random.split(key, WORLDS + 1)
    worlds = jax.vmap(jax.vmap(model.resample, (None, 0)), (0, None))(state, keys[1:])
    worlds = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), worlds)
    actions = branches(masks).repeat(WORLDS, axis=0)
    root = mctx.RootFnOutput(embedding=(worlds, actions), **judge(actions))
    found = mctx.gumbel_muzero_policy(
        None,
        keys[0],
        root,
        expand,
        SIMULATIONS,
        actions < 0,
        max_num_considered_actions=BRANCHES,
        gumbel_scale=0,
    )
    values = jnp.where(actions < 0, -jnp.inf, found.search_tree.summary().qvalues)
    return actions[::WORLDS], values.reshape(-1, WORLDS, BRANCHES).mean(axis=1)


class Search:
    """An agent for `evaluate`, which shows it only observations and masks."""

    def __init__(self) -> None:
        self.keywords = {"observation": "compact", "mask": "useful", "repeats": "mask", "shortcuts": True}

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        chosen = []
        for first in range(0, len(masks), AT_ONCE):
            rows = np.arange(first, first + AT_ONCE) % len(masks)
            state = model.from_states(dragon_env.States.sample(GAME, observations[rows]))
            actions, values = map(np.asarray, search(state, masks[rows].astype(bool), jax.random.key(0)))
            chosen += list(actions[np.arange(AT_ONCE), values.argmax(axis=1)])
        return np.array(chosen[: len(masks)])


if __name__ == "__main__":
    deals = dragon_env.VALIDATION_DEALS[: int(sys.argv[1]) if len(sys.argv) > 1 else 500]
    result = dragon_env.evaluate(Search(), GAME, deals, workers=1, labels=["search"], trained=False)
    print(result)

"""Steps per second of `dragon_env.jax` inside `scan`, beside OpenSpiel's solitaire in the same run.

Play is uniformly random over the mask, and the sampling is not timed. The clock is the processor's, over all
of JAX's threads. Needs the `bench` and `jax` extras.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np

import dragon_env.jax
from dragon_env.jax import callbacks
from speed import openspiel_speed, random_actions

STEPS = 200
USEFUL = {"observation": "compact", "mask": "useful", "auto_reset": True}
PATHS: dict[str, dict[str, Any]] = {
    "compact": USEFUL,
    "compact, no repeats": USEFUL | {"repeats": "mask"},
    "planes": USEFUL | {"observation": "planes"},
    "compact, reset by `init` and `where`": USEFUL | {"auto_reset": False},
}


def timer(game: str, size: int, keywords: dict[str, Any]) -> Callable[[], float]:
    """Games are recorded first. The function replays them under the clock, and gives the steps a second."""
    env = dragon_env.jax.make(game, **keywords)

    @jax.vmap
    def step(state: Any, action: jax.Array, key: jax.Array) -> Any:
        state = env.step(state, action, key)
        if keywords["auto_reset"]:
            return state
        ended = state.terminated | state.truncated
        return jax.tree.map(lambda new, old: jnp.where(ended, new, old), env.init(key), state)

    keys = jax.random.split(jax.random.key(0), (STEPS + 1, size))
    start = state = jax.vmap(env.init)(keys[-1])
    actions, one_step = np.empty((STEPS, size), np.int32), jax.jit(step)
    for at in range(STEPS):
        actions[at] = random_actions(np.array(state.legal_action_mask, np.int8))
        state = one_step(state, actions[at], keys[at])
    script = jnp.asarray(actions), keys[:-1]
    replay = jax.jit(lambda start, script: jax.lax.scan(lambda s, x: (step(s, *x), s.rewards), start, script))
    assert (replay(start, script)[0].observation == state.observation).all()

    def measure() -> float:
        began = time.process_time()
        jax.block_until_ready(replay(start, script))
        return STEPS * size / (time.process_time() - began)

    return measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["dragon", "klondike3"])
    parser.add_argument("--size", type=int, default=1024, help="games in the batch")
    parser.add_argument("--rounds", type=int, default=7, help="each figure is the median of this many")
    args = parser.parse_args()
    print("| game | path | steps a second | x OpenSpiel |\n|---|---|--:|--:|")
    for game in args.games:
        timers = {name: timer(game, args.size, keywords) for name, keywords in PATHS.items()}
        with mock.patch.object(callbacks, "buffer_callback", None):
            timers["compact, through `pure_callback`"] = timer(game, args.size, USEFUL)
        for name, measure in timers.items():
            rounds = [(measure(), openspiel_speed()) for _ in range(args.rounds)]
            speed = statistics.median(ours for ours, _ in rounds)
            ratio = statistics.median(ours / peer for ours, peer in rounds)
            print(f"| `{game}` | {name} | {speed:,.0f} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()

"""Steps per second, with observation and mask, beside OpenSpiel's solitaire in the same run.

Play is uniformly random over the mask, and the sampling is not timed. Needs the `bench` extra.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import gymnasium as gym
import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from dragon_env import GAMES
from dragon_env.engine.jit import kernel

RNG = np.random.default_rng(0)


@kernel
def _pick(masks: np.ndarray, draws: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(masks)):
        left = int(draws[row] * masks[row].sum())
        for action in range(masks.shape[1]):
            left -= masks[row, action]
            if left < 0:
                actions[row] = action
                break


def random_actions(masks: np.ndarray) -> np.ndarray:
    actions = np.zeros(len(masks), np.int64)
    _pick(masks, RNG.random(len(masks)), actions)
    return actions


@cache
def _openspiel_games(count: int = 60) -> list[list[int]]:
    game, games = pyspiel.load_game("solitaire"), []
    for _ in range(count):
        state = game.new_initial_state()
        while not state.is_terminal():
            legal = state.legal_actions()
            state.apply_action(legal[RNG.integers(len(legal))])
        games.append(state.history())
    return games


def openspiel_speed() -> float:
    """A step is a player's move with its reward, observation and mask, and any chance node that follows."""
    game, scripts, steps = pyspiel.load_game("solitaire"), _openspiel_games(), 0
    observation = make_observation(game)
    start = time.perf_counter()
    for script in scripts:
        state = game.new_initial_state()
        for action in script:
            if state.is_chance_node():
                state.chance_outcomes()
            else:
                observation.set_from(state, 0)
                state.legal_actions_mask()
                state.rewards()
                steps += 1
            state.apply_action(action)
            state.is_terminal()
    return steps / (time.perf_counter() - start)


def single_speed(env_id: str, steps: int = 30_000) -> float:
    env = gym.make(env_id)
    _, info = env.reset(seed=0)
    env.step(0)
    seconds = 0.0
    for _ in range(steps):
        legal = info["action_mask"].nonzero()[0]
        action = legal[RNG.integers(len(legal))]
        start = time.perf_counter()
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            _, info = env.reset()
        seconds += time.perf_counter() - start
    return steps / seconds


@cache
def _recorded_actions(env_id: str, size: int, **keywords: Any) -> list[np.ndarray]:
    envs = gym.make_vec(env_id, size, observation="compact", **keywords)
    _, info = envs.reset(seed=0)
    script = []
    for _ in range(1000 if size <= 1024 else 60):
        script.append(random_actions(info["action_mask"]))
        info = envs.step(script[-1])[4]
    return script


def batch_speed(env_id: str, size: int, observation: str, threads: int = 1, **keywords: Any) -> float:
    """Games are recorded first, and then replayed under the clock."""
    envs = gym.make_vec(env_id, size, observation=observation, threads=threads, **keywords)
    script = _recorded_actions(env_id, size, **keywords)
    envs.reset(seed=0)
    start = time.perf_counter()
    for actions in script:
        outputs = envs.step(actions)  # noqa: F841 - held until the next step, as a trainer would
    seconds = time.perf_counter() - start
    envs.close()
    return size * len(script) / seconds


def bytes_per_env(env_id: str, size: int = 65_536) -> float:
    """Peak memory, with two steps' outputs alive."""
    tracemalloc.start()
    envs = gym.make_vec(env_id, size)
    outputs: Any = envs.reset(seed=0)
    for _ in range(3):
        outputs = envs.step(random_actions(outputs[-1]["action_mask"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / size


def start_up_seconds() -> tuple[float, float]:
    """From a new interpreter to the first step: with an empty cache, then with a warm one."""
    code = "import gymnasium as g; e = g.make('dragon_env:DragonSolitaire-v0'); e.reset(); e.step(0)"
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", code], check=True, env={**os.environ, "NUMBA_CACHE_DIR": folder}
            )
            seconds.append(time.perf_counter() - start)
    return seconds[0], seconds[1]


def paths(env_id: str) -> dict[str, Callable[[], float]]:
    found: dict[str, Callable[[], float]] = {"single env, planes": partial(single_speed, env_id)}
    for observation in ("compact", "planes"):
        for size, threads in ((1024, 1), (8192, 1), (65_536, 1), (65_536, 2)):
            name = f"batch of {size:,}, {observation}" + (", two threads" if threads == 2 else "")
            found[name] = partial(batch_speed, env_id, size, observation=observation, threads=threads)
    found["batch of 1,024, compact, useful, no repeats"] = partial(
        batch_speed, env_id, 1024, observation="compact", mask="useful", repeats="mask"
    )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["dragon", "klondike3"], choices=GAMES)
    parser.add_argument("--rounds", type=int, default=11, help="each figure is the median of this many")
    args = parser.parse_args()
    print("| game | path | steps a second | x OpenSpiel |\n|---|---|--:|--:|")
    peers = []
    for game in args.games:
        for name, measure in paths(GAMES[game].env_id).items():
            rounds = [(measure(), openspiel_speed()) for _ in range(args.rounds)]
            peers += [peer for _, peer in rounds]
            speed = statistics.median(ours for ours, _ in rounds)
            ratio = statistics.median(ours / peer for ours, peer in rounds)
            print(f"| `{game}` | {name} | {speed:,.0f} | {ratio:.1f} |", flush=True)
    print(f"\nOpenSpiel: {statistics.median(peers):,.0f} steps a second")
    print(f"Memory: {bytes_per_env(GAMES['dragon'].env_id):,.0f} bytes an environment")
    print("Import to first step: {:.1f} s compiling, {:.1f} s cached".format(*start_up_seconds()))


if __name__ == "__main__":
    main()

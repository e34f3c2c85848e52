"""Steps per second, with observation and mask, beside OpenSpiel's solitaire in the same run.

Play is uniformly random over the mask, and the sampling is not timed. One thread is timed by the processor's
clock, so that other load on the machine matters less. Needs the `bench` extra.
"""

import argparse
import statistics
import time
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import gymnasium as gym
import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from dragon_env import GAMES, States
from dragon_env.compiled import kernel

RNG = np.random.default_rng(0)
SIZE = 1024
RECOMMENDED: dict[str, Any] = {"mask": "useful", "repeats": "mask"}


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
    start = time.process_time()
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
    return steps / (time.process_time() - start)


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
    for _ in range(60 if size > SIZE else 200 if keywords.get("shortcuts") else 1000):
        script.append(random_actions(info["action_mask"]))
        info = envs.step(script[-1])[4]
    return script


def batch_speed(env_id: str, size: int, observation: str, threads: int = 1, **keywords: Any) -> float:
    """Games are recorded first, and then replayed under the clock."""
    envs = gym.make_vec(env_id, size, observation=observation, threads=threads, **keywords)
    script = _recorded_actions(env_id, size, **keywords)
    envs.reset(seed=0)
    clock = time.process_time if threads == 1 else time.perf_counter
    start = clock()
    for actions in script:
        outputs = envs.step(actions)  # noqa: F841 - held until the next step, as a trainer would
    seconds = clock() - start
    envs.close()
    return size * len(script) / seconds


@cache
def _positions_in_play(env_id: str) -> States:
    """Positions with a move left, from all stages of random games."""
    envs: Any = gym.make_vec(env_id, SIZE, observation="compact", **RECOMMENDED)
    envs.reset(seed=0)
    parts = []
    for step, actions in enumerate(_recorded_actions(env_id, SIZE, **RECOMMENDED)):
        envs.step(actions)
        if step % 125 == 124:
            parts.append(envs.unwrapped.states())
    states = States.concatenate(parts)
    return states[states.masks("useful").any(axis=1)]


def states_speed(env_id: str, rounds: int = 200) -> float:
    """What a tree search does: pick some of its nodes, step them, and look at where that leads."""
    states = _positions_in_play(env_id)
    picks = RNG.integers(len(states), size=(rounds, SIZE))
    moves = random_actions(states.masks("useful").view(np.int8))[picks]
    start = time.process_time()
    for rows, actions in zip(picks, moves, strict=True):
        after = states[rows].step(actions)
        outputs = after.observe(), after.masks("useful")  # noqa: F841
    return picks.size / (time.process_time() - start)


def sample_speed(env_id: str, rounds: int = 100) -> float:
    """One world for each observation, which is the slowest case: every observation is checked."""
    observations = _positions_in_play(env_id).observe()
    batches = observations[RNG.integers(len(observations), size=(rounds, SIZE))]
    start = time.process_time()
    for seed, batch in enumerate(batches):
        worlds = States.sample(env_id, batch, seed=seed)  # noqa: F841
    return rounds * SIZE / (time.process_time() - start)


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


def batch_paths(env_id: str) -> dict[str, Callable[[], float]]:
    return {
        "batch of 1,024, compact": partial(batch_speed, env_id, SIZE, "compact"),
        "batch of 1,024, planes": partial(batch_speed, env_id, SIZE, "planes"),
        "batch of 1,024, compact, useful, no repeats": partial(
            batch_speed, env_id, SIZE, "compact", **RECOMMENDED
        ),
        "batch of 1,024, cards, shortcuts, in choices": partial(
            batch_speed, env_id, SIZE, "cards", shortcuts=True, **RECOMMENDED
        ),
    }


def main_paths(env_id: str) -> dict[str, Callable[[], float]]:
    """What training and search spend their time in."""
    return {
        "`states[rows].step`, `observe` and the useful mask": partial(states_speed, env_id),
        "`States.sample`": partial(sample_speed, env_id),
        **batch_paths(env_id),
    }


def paths(env_id: str) -> dict[str, Callable[[], float]]:
    found: dict[str, Callable[[], float]] = {"single env, planes": partial(single_speed, env_id)}
    for observation in ("compact", "planes"):
        for size, threads in ((1024, 1), (8192, 1), (65_536, 1), (65_536, 2)):
            name = f"batch of {size:,}, {observation}" + (", two threads" if threads == 2 else "")
            found[name] = partial(batch_speed, env_id, size, observation=observation, threads=threads)
    return found | main_paths(env_id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--games", nargs="+", default=["dragon", "klondike3", "suite"], choices=[*GAMES, "suite"]
    )
    parser.add_argument("--rounds", type=int, default=11, help="each figure is the median of this many")
    parser.add_argument("--main", action="store_true", help="only the paths of training and search")
    args = parser.parse_args()
    print("| game | path | steps a second | x OpenSpiel |\n|---|---|--:|--:|")
    peers = []
    for game in args.games:
        if game == "suite":
            chosen = batch_paths("SolitaireSuite-v0")
        else:
            chosen = (main_paths if args.main else paths)(GAMES[game].env_id)
        for name, measure in chosen.items():
            measure()  # compiles, and fills the caches
            rounds = [(measure(), openspiel_speed()) for _ in range(args.rounds)]
            peers += [peer for _, peer in rounds]
            speed = statistics.median(ours for ours, _ in rounds)
            ratio = statistics.median(ours / peer for ours, peer in rounds)
            print(f"| `{game}` | {name} | {speed:,.0f} | {ratio:.1f} |", flush=True)
    print(f"\nOpenSpiel: {statistics.median(peers):,.0f} steps a second")
    if args.main:
        return
    print(f"Memory: {bytes_per_env(GAMES['dragon'].env_id):,.0f} bytes an environment")


if __name__ == "__main__":
    main()

"""Where the time of `fast-ppo` goes on one thread, and how near its arithmetic comes to the processor's peak.

It plays with the shipped weights, so that the games are those of a run's later part.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from dragon_agents import Settings, storage
from dragon_agents.weights import weights_file
from dragon_env.jit import kernel
from dragon_env.jit.vectors import WIDTH, load, repeated, store
from dragon_env.learning import Loss, Network, Rollouts
from dragon_env.network.features import CARD_PATTERNS, LINKS, draw_sketch
from dragon_env.network.move_features import describe_moves
from dragon_env.network.policy import Room, score_moves
from dragon_env.network.trunk import log_odds
from dragon_env.toolkit import NETWORK
from learners import MAIN_GAMES

ROUNDS, PEAK_LOOPS = 25, 1_000_000
PARTS = "the cards' features", "the moves' features", "the trunk, playing", "the policy's head, playing"


@kernel
def _multiply_add(rows: np.ndarray) -> None:
    """Nothing but fused multiply-adds in registers, with enough under way to keep every unit busy."""
    one, two, three, half = load(rows, 0), load(rows, 1), load(rows, 2), repeated(0.5)
    for _ in range(PEAK_LOOPS):
        one, two, three = one * half + half, two * half + half, three * half + half
    store(rows, 0, one + two + three)


@kernel
def _first_parts(
    slots: np.ndarray, steps: np.ndarray, moves: np.ndarray, rows: np.ndarray, room: Room, parts: int
) -> None:
    """The work of a rollout's steps, as far as so many of `PARTS`."""
    for at in range(len(slots)):
        slot, sketch = slots[at], steps[at].sketch
        draw_sketch(slot.position, False, sketch)
        if parts > 1:
            count = describe_moves(slot.position, sketch, slot.moves, room.spare, room.spare_moves, moves)
        if parts > 2:
            log_odds(sketch, rows, room.work)
        if parts > 3:
            score_moves(sketch, moves[:count], rows, room)


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)  # the parts are differences of these, and noise only ever adds


def forward_operations(rollouts: Rollouts) -> float:
    """The multiply-adds of a step's forward pass, on average. The backward pass has twice as many."""
    rows = 0
    for step in rollouts.steps.reshape(-1):
        sets = rollouts.moves[step["first_move"] :][: step["moves"]]["sets"].any(axis=0).sum()
        rows += step["sketch"]["cards"] * (CARD_PATTERNS + 2 * LINKS + WIDTH)
        rows += (step["moves"] * (sets + 1) + 3) * WIDTH
    return WIDTH * rows / rollouts.steps.size


def profile(game: str) -> dict[str, str]:
    settings: Any = Settings(game, learner="fast-ppo")
    network = Network(policy=True)
    for name, one in storage.load(weights_file(game, "fast-ppo")).tensors(NETWORK).items():
        network.weights[name][:] = one
    size, discounts = settings.envs * settings.rollout_steps, (settings.gamma, settings.gae_lambda)
    many = Rollouts(network, game, size, 1)  # for as many positions as a rollout has
    for _ in range(2 * settings.rollout_steps):
        many.play(*discounts)
    given = many.games.slots, many.steps[:, 0].copy(), many.moves, network.rows, network.rooms[0]
    so_far = [seconds(_first_parts, *given, parts + 1) for parts in range(len(PARTS))]
    rollouts = Rollouts(network, game, settings.envs, settings.rollout_steps)
    playing, adam = (
        seconds(rollouts.play, *discounts),
        seconds(network.step, 0.0) * size / settings.batch_size,
    )
    thinned, whole = (
        seconds(rollouts.learn, 0.0, settings.batch_size, Loss(), one) for one in (settings.thinning, 0)
    )
    times = dict(zip(PARTS, np.diff([0, *so_far]), strict=True))
    times |= {"the game, and the rest of a rollout": playing - so_far[-1]}
    times |= {"both passes, learning": thinned - adam, "Adam": adam}
    peak = 3 * WIDTH * PEAK_LOOPS / seconds(_multiply_add, np.ones((3, WIDTH), np.float32))
    reached = 3 * forward_operations(rollouts) * size / (whole - adam)
    return {name: f"{one / (playing + thinned):.0%}" for name, one in times.items()} | {
        "microseconds a choice": f"{1e6 * (playing + thinned) / size:.1f}",
        "the same with `thinning=0`": f"{1e6 * (playing + whole) / size:.1f}",
        "arithmetic of the two passes, of the peak": f"{reached / peak:.0%} of {2 * peak / 1e9:.0f} GFLOPS",
    }


if __name__ == "__main__":
    columns = [profile(game) for game in MAIN_GAMES]
    print(f"| part | `{'` | `'.join(MAIN_GAMES)}` |\n|---|{'--:|' * len(columns)}")
    for part in columns[0]:
        print(f"| {part} | {' | '.join(column[part] for column in columns)} |")

"""Frames, files of deals and datasets, each beside a simple job in the same run, by the processor's clock.

Needs the `minari` extra, and a system with `resource`. To compare two checkouts, run it with each one first
on PYTHONPATH.
"""

import argparse
import contextlib
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import gymnasium as gym
import numpy as np

from dragon_env import GAMES, evaluate
from dragon_env.cli import main as dragon

FIRST = 1 << 32
NAMES = (f"speed-v{number}" for number in count())
STOPPING_AGENT = "import os\ndef act(observations, masks):\n    os._exit(0)\n"


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def frame_in_copies(game: str, steps: int = 300) -> float:
    """Each frame is of a new position. The copy goes between two arrays that exist already."""
    env, rng = gym.make(GAMES[game].env_id, render_mode="rgb_array", repeats="mask"), np.random.default_rng(0)
    _, info = env.reset(seed=0)
    frames, (source, target) = [], np.stack([np.asarray(env.render())] * 2)
    for _ in range(steps):
        frames.append(seconds(env.render))
        _, _, terminated, truncated, info = env.step(rng.choice(np.flatnonzero(info["action_mask"])))
        info = env.reset()[1] if terminated or truncated else info
    copies = [seconds(partial(np.copyto, target, source)) for _ in range(steps)]
    return statistics.median(frames) / statistics.median(copies)


def gif_in_copies(folder: Path) -> float:
    """A GIF's time for each move, in copies of a frame."""
    path, frame = folder / "played.json", np.ones((2, 832, 736, 3), np.uint8)
    moves = evaluate("heuristic", "klondike3", [279], out=path, progress=False).records[0].moves
    with contextlib.redirect_stdout(io.StringIO()):
        took = min(seconds(partial(dragon, ["watch", str(path), "--gif", f"{path}{n}.gif"])) for n in (1, 2))
    return took / len(moves) / statistics.median(seconds(partial(np.copyto, *frame)) for _ in range(300))


def up_to_first_game(folder: Path, command: str) -> tuple[float, float]:
    """Seconds and megabytes of a process that ends at its first line of output, or its agent's first move."""
    line = [sys.executable, "-m", "dragon_env.cli", *command.split(), "--workers", "1"]
    process = subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert process.stdout
    if process.stdout.readline():
        process.terminate()
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def lists(folder: Path) -> None:
    (folder / "stopping.py").write_text(STOPPING_AGENT)
    numbers = np.arange(FIRST, FIRST + 1_000_000)
    for name, some in {"10": numbers[:10], "1M": numbers, "1M-twice": np.r_[numbers[:-1], FIRST]}.items():
        np.savetxt(folder / name, some, fmt="%d")
    del numbers, some
    for command in ("eval --agent stopping:act --file", "solve --json --file"):
        up_to_first_game(folder, f"{command} 10")  # compiles
        for name in ("10", "1M", "1M-twice")[: 3 if "eval" in command else 2]:
            took, memory = up_to_first_game(folder, f"{command} {name}")
            print(f"dragon {command} {name}: {took:.1f} s, {memory:,.0f} MB", flush=True)


def dataset_in_games(game: str, agent: str, deals: int) -> float:
    def record() -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            flags = f"--game {game} --agent {agent} --deals {deals} --workers 1"
            assert dragon(["dataset", next(NAMES), *flags.split()]) == 0

    numbers = range(FIRST, FIRST + deals)
    return seconds(record) / seconds(lambda: evaluate(agent, game, numbers, workers=1, progress=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["lists", "frames", "datasets"])
    parts = parser.parse_args().parts
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MINARI_DATASETS_PATH"] = folder
        if "lists" in parts:
            lists(Path(folder))
        for game in ("dragon", "klondike3") if "frames" in parts else ():
            print(f"a frame of {game}: {frame_in_copies(game):.0f} copies of a frame", flush=True)
        if "frames" in parts:
            print(f"a move of a GIF: {gif_in_copies(Path(folder)):.0f} copies of a frame", flush=True)
        for game in ("dragon", "klondike3") if "datasets" in parts else ():
            dataset_in_games(game, "heuristic", 10)  # compiles
            ratio = statistics.median(dataset_in_games(game, "heuristic", 1000) for _ in range(3))
            print(f"a dataset of heuristic in {game}: {ratio:.1f} times the time of evaluate", flush=True)


if __name__ == "__main__":
    main()

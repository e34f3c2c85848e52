"""Processor seconds that a new user waits for the compiler, stage by stage.

The stages run in order in one new process with an empty cache, and then again with the cache that this has
filled. Give the folders of several checkouts to compare them in one run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym

ENV_ID = "dragon_env:DragonSolitaire-v0"


def single_env() -> None:
    env = gym.make(ENV_ID)
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())


def batch() -> None:
    envs = gym.make_vec(ENV_ID, 8, shortcuts=True, observation="cards")
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))


def solve() -> None:
    import dragon_env

    dragon_env.solve(dragon_env.Game("dragon", dragon_env.VALIDATION_DEALS[0]))


def play(agent: str) -> None:
    import dragon_env

    dragon_env.evaluate(agent, "dragon", dragon_env.VALIDATION_DEALS[:2], workers=1, progress=False)


STAGES: dict[str, Callable[[], None]] = {
    "a single environment": single_env,
    "a batch with shortcuts and `cards`": batch,
    "one solve": solve,
    "`heuristic`": lambda: play("heuristic"),
    "`judge`": lambda: play("judge"),
}


def time_stages() -> None:
    """Print the seconds of each stage. The first includes the start of Python."""
    seconds: list[float] = []
    for stage in STAGES.values():
        stage()
        seconds.append(time.process_time() - sum(seconds))
    print(json.dumps(seconds))


def measure(checkout: Path, cache: str) -> list[float]:
    code = f"import runpy; runpy.run_path({__file__!r})['time_stages']()"
    variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(checkout)}
    command = [sys.executable, "-c", code]
    return json.loads(subprocess.check_output(command, cwd=checkout, env=os.environ | variables))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="*", type=Path, default=[Path(__file__).parents[1]])
    columns = {}
    for checkout in map(Path.resolve, parser.parse_args().checkouts):
        if not (checkout / "dragon_env").is_dir():
            parser.error(f"{checkout} is not a checkout of this project")
        with tempfile.TemporaryDirectory() as cache:
            for state in ("empty cache", "cached"):
                seconds = measure(checkout, cache)
                columns[f"{checkout}, {state}"] = [*seconds, sum(seconds)]
    print(f"| stage | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, *row in zip([*STAGES, "all"], *columns.values(), strict=True):
        print(f"| {name} | {' | '.join(f'{seconds:.1f}' for seconds in row)} |")


if __name__ == "__main__":
    main()

"""Remake the two fixed datasets, and the baseline `cloning` that the example learns from each.

A dataset that exists already is used as it is, if its digest is the published one. Needs the extras `train`
and `minari`.
"""

import argparse
import importlib
import sys
from pathlib import Path

import minari

from dragon_env import TEST_DEALS
from dragon_env.cli import main as dragon
from dragon_env.reporting.publishing import store_baseline

DIGESTS = {"dragon": "9678e26de2fa5c7c", "klondike3": "33c95855760a9d9d"}
SEEDS, DEALS = range(3), TEST_DEALS[:2000]
sys.path.append(str(Path(__file__).parent.parent / "agents" / "examples"))


def fixed_dataset(game: str) -> minari.MinariDataset:
    name = f"{game}/judge-v0"
    if name not in minari.list_local_datasets() and (
        status := dragon(f"dataset {name} --game {game} --agent judge --keywords shortcuts=true".split())
    ):
        sys.exit(status)
    dataset = minari.load_dataset(name)
    if (digest := dataset.storage.metadata["dragon"].get("digest")) != DIGESTS[game]:
        sys.exit(f"{name} has the digest {digest}, but the fixed dataset has {DIGESTS[game]}")
    return dataset


def main() -> None:
    example = importlib.import_module("clone_behaviour")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="a folder for the baselines (default: the package's)")
    out = parser.parse_args().out
    for game in DIGESTS:
        dataset = fixed_dataset(game)
        results = [example.score(example.clone(dataset, seed=seed), dataset, DEALS) for seed in SEEDS]
        path = store_baseline("cloning", results, out=out and out / game / "cloning.json")
        print(path, *(f"{result.win_rate:.1%}" for result in results), flush=True)


if __name__ == "__main__":
    main()

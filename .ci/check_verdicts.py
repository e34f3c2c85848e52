"""Hold `dragon solve` against files of deals that other solvers have judged."""

import json
import subprocess
import sys
from pathlib import Path


def check(path: Path) -> bool:
    command = ["dragon", "solve", "--file", str(path), "--nodes", "100000", "--json"]
    answers = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    pairs = [
        (json.loads(theirs)["winnable"], json.loads(ours)["winnable"])
        for theirs, ours in zip(path.read_bytes().splitlines(), answers, strict=True)
    ]
    decided = [theirs == ours for theirs, ours in pairs if ours is not None]
    print(f"{path.name}: {sum(decided)} agree, {decided.count(False)} differ, of {len(pairs)}")
    return all(decided) and len(decided) > 0.8 * len(pairs)


if __name__ == "__main__":
    sys.exit(0 if sys.argv[1:] and all([check(Path(name)) for name in sys.argv[1:]]) else 1)  # noqa: C419

"""The general judge's file, and the games in which its win chances were measured to hold."""

import functools
import json
import shlex
from pathlib import Path
from typing import Any

from dragon_env.engine.rules import Rules
from dragon_env.runs.identity import rules_digests

FOLDER = Path(__file__).with_name("weights")
GENERAL, CALIBRATION = FOLDER / "general.safetensors", FOLDER / "general.calibration.json"
FITTING = "--init", "judge", "--steps", "100000", "--eval-deals", "50"  # its validation chooses nothing


@functools.cache
def _calibration() -> dict[str, Any]:
    return json.loads(CALIBRATION.read_bytes())  # which benchmarks/judge_checks.py writes


def is_general(weights_digest: str | None) -> bool:
    return weights_digest == _calibration()["weights_digest"]


def holds_in(rules: Rules) -> bool:
    """Whether the general judge was found to be calibrated under these rules, whatever they are called."""
    (digest,) = rules_digests([rules])
    return any(game["holds"] and game["rules"] == digest for game in _calibration()["games"].values())


def fitting_command(rules: Rules) -> str:
    """The command that fits the general judge to one game."""
    game = ["--game", rules.name, *([] if rules.shipped else ["--rules", json.dumps(rules.to_dict())])]
    return shlex.join(
        ["dragon-train", "--learner", "judge", *game, *FITTING, "--out", f"runs/judge-{rules.name}"]
    )

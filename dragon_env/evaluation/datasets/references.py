"""The mean returns that Minari's normalised scores take for 0 and 1."""

import json
from pathlib import Path

import numpy as np

from dragon_env.engine.deals import VALIDATION_DEALS
from dragon_env.engine.rules import Rules
from dragon_env.evaluation.evaluate import evaluate

STORED = Path(__file__).with_name("references.json")
DEALS = VALIDATION_DEALS[:1000]


def mean_returns(agent: str, rules: Rules) -> dict[str, float]:
    """Under each `reward`. Progress is 0 at the deal, so a game's return is its last progress."""
    result = evaluate(agent, rules, DEALS, workers=1, progress=False)
    progress = np.mean([record.replayed().progress for record in result.records])
    return {"progress": round(float(progress), 4), "win": result.win_rate}


def reference_scores(rules: Rules, reward: str) -> dict[str, float]:
    """Those of `random` and then of `judge`. Where none are stored, `heuristic` is quick to measure."""
    stored = json.loads(STORED.read_bytes()).get(rules.name) if rules.shipped else None
    returns = stored or {agent: mean_returns(agent, rules) for agent in ("random", "heuristic")}
    return {agent: by_reward[reward] for agent, by_reward in returns.items()}

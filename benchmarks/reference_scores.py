"""Remake the mean returns of `random` and `judge` that each shipped game's datasets hold."""

import json

from dragon_env.engine.rules import SHIPPED
from dragon_env.evaluation.datasets.references import STORED, mean_returns

if __name__ == "__main__":
    rows = [
        f' "{name}": {json.dumps({agent: mean_returns(agent, rules) for agent in ("random", "judge")})}'
        for name, rules in SHIPPED.items()
    ]
    STORED.write_text("{\n" + ",\n".join(rows) + "\n}\n")

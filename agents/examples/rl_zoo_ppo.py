"""MaskablePPO in RL Zoo. Usage: python rl_zoo_ppo.py [single moves] [seed]. It needs the package rl_zoo3."""

import json
import sys
from pathlib import Path

from rl_zoo3 import ALGOS  # type: ignore[import-not-found]
from rl_zoo3.train import train  # type: ignore[import-not-found]
from sb3_contrib import MaskablePPO

budget = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
GAME, ENVS, folder = "DragonSolitaire-v0", 16, Path(f"zoo/seed{seed}")

watch = {"budget": budget, "deals": min(budget // 100, 500), "best_model_save_path": str(folder)}
hyperparameters = {
    "policy": "dragon_agents.CardPolicy",
    "env_kwargs": {"mask": "useful", "repeats": "mask", "observation": "cards", "shortcuts": True},
    "callback": [{"dragon_env.sb3.WinRateCallback": watch}],
    "n_timesteps": budget,  # these are choices, so the callback's budget ends the training first
    "n_envs": ENVS,
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 2,
    "learning_rate": 2e-3,
}
folder.mkdir(parents=True, exist_ok=True)
(folder / "zoo.yml").write_text(json.dumps({GAME: hyperparameters}))  # JSON is YAML too

ALGOS["maskable_ppo"] = MaskablePPO  # the Zoo does not list it
sys.argv[1:] = [
    *("--algo", "maskable_ppo", "--env", GAME, "--gym-packages", "dragon_env"),
    *("--conf-file", str(folder / "zoo.yml"), "--log-folder", str(folder), "--verbose", "0"),
    *("--eval-freq", "-1"),  # its own evaluation passes no masks
    *("--seed", str(seed * ENVS)),  # environment i gets this + i, and two seeds must share no deals
]
train()

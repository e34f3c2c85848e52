"""MaskablePPO with its stock MlpPolicy. Usage: python stock_mlp.py [steps]"""

import sys

from sb3_contrib import MaskablePPO

import dragon_env
from dragon_env.sb3 import make_vec_env

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
envs = make_vec_env("DragonSolitaire-v0", n_envs=64, mask="useful", repeats="mask", illegal="raise")
model = MaskablePPO("MlpPolicy", envs, n_steps=32, batch_size=512, n_epochs=2, seed=0, verbose=1)
model.learn(steps)  # the table's success_rate is the share of recent training games won
deals = dragon_env.VALIDATION_DEALS[:1000]
# With neither autoplay nor shortcuts, each of the model's steps is one single move.
result = dragon_env.evaluate(model, "dragon", deals, workers=1, budget=model.num_timesteps)
print(result)

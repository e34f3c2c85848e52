"""TorchRL's PPO on the compiled batch. Usage: python torchrl_ppo.py [steps]. It needs the `torchrl` extra."""

import sys
from typing import Any

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import ExplorationType, GymWrapper, set_exploration_type
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from dragon_env.wrappers import mask_in_observation

SEED, ENVS, ROLLOUT = 0, 64, 32
# TorchRL resets finished games itself; it cannot read a Dict observation from a same-step reset.
keywords: dict[str, Any] = {
    "mask": "useful",
    "repeats": "mask",
    "illegal": "raise",
    "autoreset_mode": "Disabled",
}
batch = mask_in_observation(gym.make_vec("DragonSolitaire-v0", ENVS, **keywords), "torchrl")
env = GymWrapper(batch, categorical_action_encoding=True)
env.set_seed(SEED * ENVS)  # game i gets this + i, so no two seeds share deals

size = env.observation_spec["observation"].shape[-1]
actor = ProbabilisticActor(
    TensorDictModule(MLP(size, 417, num_cells=[128]), ["observation"], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(size, 1, num_cells=[128]), ["observation"])
advantage = GAE(gamma=0.99, lmbda=0.9, value_network=critic, average_gae=True)
loss = ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(loss.parameters(), 1e-3)

state = env.reset()
for done in range(0, int(sys.argv[1]) if len(sys.argv) > 1 else 200_000, ENVS * ROLLOUT):
    steps = []
    with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
        for _ in range(ROLLOUT):
            step, state = env.step_and_maybe_reset(actor(state))
            steps.append(step)
        data = advantage(torch.stack(steps, 1)).reshape(-1)
    for rows in torch.randperm(len(data)).chunk(4):
        parts = loss(data[rows])
        optimizer.zero_grad()
        (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
        optimizer.step()
    progress = data["next", "reward"].sum() / data["next", "done"].sum()
    print(f"{done + len(data)} steps: progress {progress:.3f}")

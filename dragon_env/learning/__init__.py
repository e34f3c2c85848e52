"""Compiled learning, with no torch: the parts of `fast-ppo` and of the judge's learner."""

from dragon_env.learning.agent import FastPolicy
from dragon_env.learning.network import Network
from dragon_env.learning.policy import POLICY_LAYOUT, POLICY_SHAPES
from dragon_env.learning.rollouts import Rollouts
from dragon_env.learning.updates import Loss
from dragon_env.learning.values import add_value_gradient

__all__ = [
    "POLICY_LAYOUT",
    "POLICY_SHAPES",
    "FastPolicy",
    "Loss",
    "Network",
    "Rollouts",
    "add_value_gradient",
]

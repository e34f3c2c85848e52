"""Compiled learning, with no torch: the parts of `fast-ppo` and of the judge's learner."""

from dragon_env.learning.agent import FastPolicy
from dragon_env.learning.inputs import Features, features
from dragon_env.learning.network import Network
from dragon_env.learning.rollouts import Rollouts
from dragon_env.learning.teacher import shortcut_values
from dragon_env.learning.updates import Loss
from dragon_env.learning.values import add_value_gradient
from dragon_env.network.policy import POLICY_LAYOUT, POLICY_SHAPES
from dragon_env.network.weights import Weights

__all__ = [
    "POLICY_LAYOUT",
    "POLICY_SHAPES",
    "FastPolicy",
    "Features",
    "Loss",
    "Network",
    "Rollouts",
    "Weights",
    "add_value_gradient",
    "features",
    "shortcut_values",
]

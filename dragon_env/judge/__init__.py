"""A learned estimate of fair play's win chance, and all that builds on it. docs/judge.md gives the method."""

from dragon_env.judge.judge import Judge, weights_file
from dragon_env.judge.network import LAYOUT, SHAPES, check_layout
from dragon_env.judge.players import BestPlayer, JudgePlayer
from dragon_env.judge.sparse import inputs, linked_gradients, linked_sums

__all__ = [
    "LAYOUT",
    "SHAPES",
    "BestPlayer",
    "Judge",
    "JudgePlayer",
    "check_layout",
    "inputs",
    "linked_gradients",
    "linked_sums",
    "weights_file",
]

"""A learned estimate of fair play's win chance, and all that builds on it. docs/judge.md gives the method."""

from dragon_env.judge.judge import Judge, weights_file
from dragon_env.judge.players import AnyGameJudgePlayer, BestPlayer, JudgePlayer
from dragon_env.network.sparse import inputs, linked_gradients, linked_sums
from dragon_env.network.trunk import LAYOUT, SHAPES, check_layout

__all__ = [
    "LAYOUT",
    "SHAPES",
    "AnyGameJudgePlayer",
    "BestPlayer",
    "Judge",
    "JudgePlayer",
    "check_layout",
    "inputs",
    "linked_gradients",
    "linked_sums",
    "weights_file",
]

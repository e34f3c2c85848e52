"""A learned estimate of fair play's win chance, and all that builds on it. docs/judge.md gives the method."""

from dragon_env.judge.gradients import inputs, linked_gradients, linked_sums
from dragon_env.judge.judge import Judge, weights_file
from dragon_env.judge.network import SHAPES
from dragon_env.players.search_agent import BestPlayer, JudgePlayer

__all__ = [
    "SHAPES",
    "BestPlayer",
    "Judge",
    "JudgePlayer",
    "inputs",
    "linked_gradients",
    "linked_sums",
    "weights_file",
]

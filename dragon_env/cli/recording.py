"""`dragon dataset`."""

import argparse
from typing import Any

from dragon_env.cli import options
from dragon_env.envs.keywords import CHOICES
from dragon_env.jobs.workers import Workers


def _dataset(args: argparse.Namespace) -> None:
    """Record games on training deals as a Minari dataset, with masks. An interrupted run resumes."""
    from dragon_env.evaluation.datasets import record_dataset

    overrides = {name: vars(args)[name] for name in ("observation", "reveal") if vars(args)[name]}
    count, path = record_dataset(
        args.id, args.agent, args.game, args.deals, args.seed, overrides, Workers(args.workers)
    )
    print(f"Recorded {count:,} games of {args.deals:,} deals in {path}")


def add_commands(commands: Any) -> None:
    parser = options.add_command(commands, "dataset", _dataset)
    parser.add_argument("id", help="the dataset's Minari id, such as dragon/heuristic-v0")
    options.add_game(parser)
    parser.add_argument("--agent", required=True, help=f"solver, {options.AGENT_HELP}")
    parser.add_argument("--deals", type=int, metavar="N", default=1000, help="(default: 1,000)")
    parser.add_argument("--seed", type=int, default=0, help="picks the training deals (default: 0)")
    parser.add_argument("--observation", choices=CHOICES["observation"], help="(default: the agent's own)")
    parser.add_argument("--reveal", action="store_true", help="observations show every card")
    options.add_workers(parser)

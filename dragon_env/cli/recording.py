"""`dragon dataset`."""

import argparse
from typing import Any

from dragon_env.cli import options
from dragon_env.envs.keywords import CHOICES
from dragon_env.jobs.workers import Workers


def _dataset(args: argparse.Namespace) -> None:
    """Record games on training deals as a Minari dataset, with masks. An interrupted run resumes."""
    from dragon_env.evaluation.datasets.recording import record_dataset

    keywords, workers = options.chosen_keywords(args, observation=args.observation), Workers(args.workers)
    extras = {name: getattr(args, name) for name in ("noise", "values", "effort")}
    count, path, digest = record_dataset(
        args.id, args.agent, args.game, args.deals, args.seed, keywords, workers, **extras
    )
    print(f"Recorded {count:,} games of {args.deals:,} deals in {path}, with the digest {digest}")


def add_commands(commands: Any) -> None:
    parser = options.add_command(commands, "dataset", _dataset)
    parser.add_argument("id", help="the dataset's Minari id, such as dragon/heuristic-v0")
    options.add_game(parser, default=None)
    parser.add_argument("--agent", required=True, help=f"solver, {options.AGENT_HELP}")
    parser.add_argument("--deals", type=int, metavar="N", default=1000, help="(default: 1,000)")
    parser.add_argument("--seed", type=int, default=0, help="picks the training deals (default: 0)")
    parser.add_argument("--observation", choices=CHOICES["observation"], help="(default: the agent's own)")
    options.add_keywords(parser, "observations show every card")
    parser.add_argument("--noise", type=float, metavar="P", default=0.0, help="the chance of a random choice")
    parser.add_argument("--values", action="store_true", help="store the agent's value of each move on offer")
    parser.add_argument(
        "--effort", type=float, default=1.0, metavar="X", help="scales the search of planner, judge or best"
    )
    options.add_workers(parser)

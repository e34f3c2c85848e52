"""The `dragon` command. Each module adds its subcommands."""

import argparse
import os
import sys
from collections.abc import Sequence

from dragon_env.cli import advising, comparing, evaluating, recording, reporting, showing, solving, suite
from dragon_env.version import __version__


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dragon", description="Dragon Solitaire and Klondike.")
    parser.add_argument("--version", action="version", version=f"dragon {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (solving, evaluating, suite, comparing, reporting, advising, showing, recording):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    if hasattr(sys.stdout, "reconfigure"):  # suit signs must not crash a console that lacks them
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return args.run(args) or 0
    except BrokenPipeError:  # as after `| head`; Python would complain again as it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(f"dragon: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        resumes = getattr(args, "out", None) and hasattr(args, "ray")  # only a job keeps a journal
        print("\nStopped." + " The same command goes on from here." * bool(resumes), file=sys.stderr)
        return 130

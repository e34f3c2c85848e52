"""Writes the parts of the manual that follow from the code. Run it with `python -m docs.generate`."""

from pathlib import Path

from . import flags, games, names, notebook


def fresh_files() -> dict[Path, str]:
    """What each of those files should hold. A test compares them."""
    return flags.fresh_files() | games.fresh_files() | names.fresh_files() | notebook.fresh_files()

"""Classes by name, as `module:Class`. A run stores that name, never the class."""

import sys
from pathlib import Path
from typing import Any

from dragon_env.toolkit import find_own

_named: dict[str, type] = {}


def name_of(kind: type) -> str:
    """The name under which another process can import a class. In this one, `find` gives the class itself."""
    module = kind.__module__
    if module == "__main__":
        main = sys.modules[module]
        module = main.__spec__.name if main.__spec__ else Path(getattr(main, "__file__", module)).stem
    return remember(f"{module}:{kind.__qualname__}", kind)


def remember(name: str, kind: type) -> str:
    _named[name] = kind
    return name


def find(name: str) -> Any:
    """The class of a name. Unless this process has been given it, its module is imported, which runs it."""
    return _named[name] if name in _named else find_own(name)

"""A user's classes and functions by name, as `module:name`. A run stores that name, never the code."""

import sys
from pathlib import Path
from typing import Any

from dragon_env.toolkit import find_own

_named: dict[str, Any] = {}


class Named(str):
    """The name of some code, which keeps the code too, as two lambdas or closures may have one name."""

    code: Any

    def __deepcopy__(self, _: Any) -> "Named":
        return self


def name_of(code: Any) -> Named:
    """The name under which another process can import it, if it has one."""
    kind = code if hasattr(code, "__qualname__") else type(code)
    module = kind.__module__
    if module == "__main__":
        main = sys.modules[module]
        module = main.__spec__.name if main.__spec__ else Path(getattr(main, "__file__", module)).stem
    # No name leads back to an object's state, such as the arguments of a partial function.
    has_state = kind is not code or hasattr(code, "__self__")
    name = Named(f"{module}:{kind.__qualname__}" + ".<object>" * has_state)
    name.code = _named[str(name)] = code
    return name


def is_importable(name: str) -> bool:
    return "<" not in name


def find(name: str) -> Any:
    """What a name stands for. Unless this process has been given it, its module is imported, and so run."""
    if isinstance(name, Named):
        return name.code
    if name in _named:
        return _named[name]
    if not is_importable(name):
        raise ValueError(
            f"{name:.80} cannot be imported: give it again in Python, or define it at the top of a module"
        )
    return find_own(name)

"""Clear errors for optional dependencies."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports: turn a missing package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if "pip install" in str(error):
            raise
        raise ModuleNotFoundError(
            f"{error.name} is not installed. It comes with the '{extra}' extra: "
            f'run pip install ".[{extra}]" in a clone of the project',
            name=error.name,
        ) from None

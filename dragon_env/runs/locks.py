"""Keeping two processes from writing the same files."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextlib.contextmanager
def locked(path: Path, busy: str) -> Iterator[None]:
    """Hold the lock file `path`, or refuse with the words `busy` if another process does."""
    try:
        held = FileLock(path).acquire(timeout=0)
    except Timeout:
        # With no flock, filelock goes by whether the file exists, and a kill leaves that behind.
        raise ValueError(f"{busy}. If none is, the file system may have no flock: delete {path}") from None
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
        raise ValueError(
            f"cannot lock {path}, as its file system has no flock: write to another, such as a local disk, "
            "or have this one mounted with locks"
        ) from None
    with held:
        yield

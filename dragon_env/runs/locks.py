"""Keeping two processes from writing the same files."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextlib.contextmanager
def locked(path: Path, busy: str) -> Iterator[None]:
    """Hold the lock file `path`, or refuse with the words `busy` if another process does."""
    lock = FileLock(path)
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        if isinstance(lock, SoftFileLock):  # what filelock falls back on, and a kill leaves behind
            busy += f", or one was killed: this file system has no flock. If none is running, delete {path}"
        raise ValueError(busy) from None
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
        raise ValueError(
            f"cannot lock {path}, as its file system has no flock: write to another, such as a local disk, "
            "or have this one mounted with locks"
        ) from None
    with held:
        yield

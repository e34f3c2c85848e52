"""Keeping the memory that a learner frees, as its next minibatch needs it again."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_KEPT_BYTES, _LARGEST_KEPT_BLOCK = 1 << 28, 1 << 25


def keep_freed_memory() -> None:
    """Glibc hands large blocks back at once, and fetching them again can cost a quarter of a run."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_TRIM_THRESHOLD, _KEPT_BYTES)
        set_option(_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK)

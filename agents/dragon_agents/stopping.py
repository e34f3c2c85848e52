"""Putting Ctrl-C and SIGTERM off until a run has written a checkpoint."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

_USUAL: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


@contextlib.contextmanager
def deferred_stop(on_signal: Callable[[], None] = lambda: None) -> Iterator[Callable[[], bool]]:
    """Gives a function that tells whether a signal has come. The block should then end.

    After it, Ctrl-C raises `KeyboardInterrupt` and SIGTERM `SystemExit`. A program's own handlers stay.
    """
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        if number == signal.SIGINT and received:
            raise KeyboardInterrupt
        received.append(number)
        on_signal()
        with contextlib.suppress(OSError):  # `print` is not safe in a handler
            os.write(2, b"\nStopping at the next checkpoint. Ctrl-C stops at once.\n")

    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number, usual in _USUAL.items() if is_main and signal.getsignal(number) == usual]
    for number in taken:
        signal.signal(number, note)
    try:
        yield lambda: bool(received)
    except KeyboardInterrupt:
        if not received:
            raise
    finally:
        for number in taken:
            signal.signal(number, _USUAL[number])
    if received:
        raise KeyboardInterrupt if received[0] == signal.SIGINT else SystemExit(128 + received[0])


def ignore_signals() -> None:
    """For a worker, which its parent stops. If one died, the others would be killed with no checkpoint."""
    for number in _USUAL:
        signal.signal(number, signal.SIG_IGN)

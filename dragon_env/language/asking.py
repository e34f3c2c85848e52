"""Calling a user's `ask`, plain or async."""

import asyncio
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from dragon_env.language.conversation import Message

Ask = Callable[[list[Message]], Any]

_LOOP_LOCK = threading.Lock()


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the whole process, as an async client stays tied to the loop that it was first used on.

    It has a thread of its own, because a notebook's thread already runs a loop.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _forget_the_loop() -> None:
    """A fork copies the loop and its lock, but not the threads that would run one and release the other."""
    global _LOOP_LOCK
    _LOOP_LOCK = threading.Lock()
    _loop.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_loop)


async def _outcome(answer: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await answer, None
    except BaseException as error:  # a SystemExit or a KeyboardInterrupt would stop the loop for good
        return None, error


def call(ask: Ask, messages: list[Message]) -> Any:
    """The answer, once it has come."""
    answer = ask(messages)
    if not inspect.isawaitable(answer):
        return answer
    with _LOOP_LOCK:
        loop = _loop()
    answer, error = asyncio.run_coroutine_threadsafe(_outcome(answer), loop).result()
    if error is not None:
        raise error
    return answer


def is_async(ask: Ask) -> bool:
    return inspect.iscoroutinefunction(ask) or inspect.iscoroutinefunction(type(ask).__call__)


def name_of(ask: Ask) -> str:
    while isinstance(ask, functools.partial):
        ask = ask.func
    return getattr(ask, "__name__", type(ask).__name__)

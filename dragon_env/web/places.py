"""Long work for requests: a few pieces at once, and none for a client that has left."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any, TypeVar

from fastapi import HTTPException, Request

Answer = TypeVar("Answer")
_CLIENT_LEFT = 499


class Places:
    """Work runs in threads, and kernels release the GIL, so the server goes on answering."""

    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)
        self._free = count

    async def run(self, request: Request, work: Callable[[Event], Answer]) -> Answer:
        """`work` gets an event that is set once nobody waits for it. Its place is then free at once."""
        if not self._free:
            raise HTTPException(503, "the server is busy with other searches: try again in a moment")
        stop = Event()
        working = asyncio.wrap_future(self._threads.submit(work, stop))
        # After the body, only a disconnection can come.
        leaving: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        self._free -= 1
        try:
            await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise HTTPException(_CLIENT_LEFT)
            return working.result()
        except (ValueError, ModuleNotFoundError) as error:
            raise HTTPException(422, str(error)) from None
        finally:
            self._free += 1
            stop.set()
            working.cancel()
            leaving.cancel()

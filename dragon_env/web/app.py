"""The server's routes: the static page, an agent's moves, the solver and the judge."""

import contextlib
import importlib.util
import mimetypes
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from dragon_env.evaluation.agents import prepare
from dragon_env.evaluation.play import play_on
from dragon_env.formats.records import Record, first_fault
from dragon_env.judge.advice import advise, review
from dragon_env.search.solver import solve
from dragon_env.web.searches import explain_within

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 1 << 16
SOLVER_SECONDS = 3.0
EXPLAIN_SECONDS = 8.0
MAX_SEARCHES = 2
MAX_JUDGEMENTS = 4  # counted apart, so that a hint never waits for a search
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def offered_agents() -> list[str]:
    """A fixed list, so that no request can name a path or a module."""
    trained = ["ppo"] if importlib.util.find_spec("sb3_contrib") else []
    return ["judge", "best", "planner", *trained, "heuristic", "random"]


def _refusal(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status)


async def _guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    if request.method not in ("GET", "HEAD"):
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or "transfer-encoding" in request.headers:
            return _refusal(411, "a request must state its length")
        if len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            return _refusal(413, f"a request may take at most {MAX_REQUEST_BYTES:,} bytes")
        # Another site's page cannot send this type without asking first, which nothing here answers.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return _refusal(415, "a request must be application/json")
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


@contextlib.contextmanager
def _one_of(places: threading.Semaphore) -> Iterator[None]:
    """Plain routes run in threads, and kernels release the GIL, so the server goes on answering."""
    if not places.acquire(blocking=False):
        raise HTTPException(503, "the server is busy with other searches: try again in a moment")
    try:
        yield
    except (ValueError, ModuleNotFoundError) as error:
        raise HTTPException(422, str(error)) from None
    finally:
        places.release()


def create_app(hosts: Sequence[str] = ("127.0.0.1", "localhost")) -> FastAPI:
    """The application, which answers only under the names in `hosts`."""
    mimetypes.add_type("text/javascript", ".js")  # Windows can say text/plain, which browsers will not run
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_guard)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=list(hosts))
    searches = threading.BoundedSemaphore(MAX_SEARCHES)
    judgements = threading.BoundedSemaphore(MAX_JUDGEMENTS)

    @app.exception_handler(RequestValidationError)
    def _invalid(_request: Request, error: RequestValidationError) -> Response:
        return _refusal(422, first_fault(error.errors()))

    @app.get("/server.json")
    async def _server() -> dict[str, Any]:
        return {"agents": offered_agents()}

    @app.post("/api/agents/{name}")
    def _agent(name: str, record: Record) -> dict[str, Any]:
        if name not in offered_agents():
            raise HTTPException(404, f"the agents are {', '.join(offered_agents())}")
        with _one_of(searches):
            return {"actions": play_on(*prepare(name, record.game), record.replayed())}

    @app.post("/api/solve")
    def _solve(record: Record) -> dict[str, Any]:
        with _one_of(searches):
            return asdict(solve(record.replayed(), seconds=SOLVER_SECONDS))

    @app.post("/api/explain")
    def _explain(record: Record) -> dict[str, Any]:
        with _one_of(searches):
            return asdict(explain_within(record.replayed(), EXPLAIN_SECONDS))

    @app.post("/api/advise")
    def _advise(record: Record) -> dict[str, Any]:
        with _one_of(judgements):
            return {"advice": [asdict(one) for one in advise(record.replayed())]}

    @app.post("/api/review")
    def _review(record: Record) -> dict[str, Any]:
        with _one_of(judgements):
            return asdict(review(record.replayed()))

    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app

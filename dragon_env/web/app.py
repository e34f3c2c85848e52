"""The server's routes: the static page, an agent's moves, the solver and the judge."""

import importlib.util
import mimetypes
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from dragon_env.files import first_fault
from dragon_env.formats.records import Record
from dragon_env.judge.advice import advise, review
from dragon_env.search.solver import solve
from dragon_env.web.places import Places
from dragon_env.web.searches import agents_line, aim, explain_within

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


def create_app(hosts: Sequence[str] = ("127.0.0.1", "localhost")) -> FastAPI:
    """The application, which answers only under the names in `hosts`."""
    mimetypes.add_type("text/javascript", ".js")  # Windows can say text/plain, which browsers will not run
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_guard)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=list(hosts))
    searches, judgements = Places(MAX_SEARCHES), Places(MAX_JUDGEMENTS)

    @app.exception_handler(RequestValidationError)
    def _invalid(_request: Request, error: RequestValidationError) -> Response:
        return _refusal(422, first_fault(error.errors()))

    @app.get("/server.json")
    async def _server() -> dict[str, Any]:
        return {"agents": offered_agents()}

    @app.post("/api/agents/{name}")
    async def _agent(name: str, record: Record, request: Request) -> dict[str, Any]:
        if name not in offered_agents():
            raise HTTPException(404, f"the agents are {', '.join(offered_agents())}")
        actions = await searches.run(request, lambda stop: agents_line(name, record.replayed(), stop))
        return {"actions": actions}

    @app.post("/api/solve")
    async def _solve(record: Record, request: Request) -> dict[str, Any]:
        return await searches.run(
            request, lambda stop: asdict(solve(record.replayed(), seconds=SOLVER_SECONDS, stop=stop))
        )

    @app.post("/api/explain")
    async def _explain(record: Record, request: Request) -> dict[str, Any]:
        return await searches.run(
            request, lambda stop: asdict(explain_within(record.replayed(), EXPLAIN_SECONDS, stop))
        )

    @app.post("/api/advise")
    async def _advise(record: Record, request: Request) -> dict[str, Any]:
        advice = await judgements.run(request, lambda _: advise(record.replayed()))
        return {"advice": [asdict(one) for one in advice]}

    @app.post("/api/aim")
    async def _aim(record: Record, request: Request) -> dict[str, Any]:
        return {"action": await judgements.run(request, lambda _: aim(record.replayed()))}

    @app.post("/api/review")
    async def _review(record: Record, request: Request) -> dict[str, Any]:
        return asdict(await judgements.run(request, lambda _: review(record.replayed())))

    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app

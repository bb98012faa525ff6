"""The FastAPI application, and the process that serves it: `python -m app.api SOCKET_DESCRIPTOR`."""

import asyncio
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer

from app import problems
from app.access import Gate
from app.routes import datasets, distributions, fits, health, measures, samples, streams
from app.service import Service
from workers.settings import Settings

_DESCRIPTION = """Find patterns in data without listing them all.

Upload a file as a **dataset**. Then draw a **sample** of itemsets, exactly and replayably, or open a **stream**.
Or **fit** a LASSO path over all its patterns, and predict from it.

A POST waits up to 10 s and answers with the finished resource, or else with 202 and `Location`.
"""


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.service = Service(settings)
        relay = asyncio.create_task(app.state.service.relay_events())
        yield
        relay.cancel()

    app = FastAPI(
        title="Patternwell",
        version=version("patternwell"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        responses={"4XX": {"model": problems.Problem, "description": f"An error, as `{problems.MEDIA_TYPE}`."}},
    )
    # `Gate` checks keys before any body is read. This dependency only gives /docs its Authorize button.
    keyed = [Depends(HTTPBearer(auto_error=False))] if settings.api_keys else []
    for routes in (datasets, measures, samples, streams, distributions, fits):
        app.include_router(routes.router, dependencies=keyed)
    app.include_router(health.router)
    app.add_api_route("/", lambda: RedirectResponse("/docs"), include_in_schema=False)
    problems.install(app)
    app.add_middleware(Gate, settings=settings)
    if settings.cors_origins:
        everything = {"allow_methods": ["*"], "allow_headers": ["*"], "expose_headers": ["Location"]}
        app.add_middleware(CORSMiddleware, allow_origins=settings.cors_origins, **everything)  # type: ignore[arg-type]
    return app


if __name__ == "__main__":
    config = uvicorn.Config(create_app(Settings()), log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])

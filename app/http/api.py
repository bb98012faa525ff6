"""The FastAPI application, and the process that serves it: `python -m app.http.api SOCKET_DESCRIPTOR`."""

import asyncio
import gc
import math
import socket
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from typing import cast

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from app.http import dashboard, problems
from app.http.access import AccessControl
from app.http.routes import distributions, health, measures, models
from app.http.service import POLL_SECONDS, Service
from app.http.telemetry import Telemetry
from patternwell.store.kinds import KINDS
from workers.logs import configure_logs
from workers.settings import Settings

_DESCRIPTION = """Find patterns in data without listing them all.

Upload a file as a **dataset**. Ask for **associations** to see what goes together, and for **subgroups** to see who
stands out. Draw a **sample** of itemsets, exactly and replayably, or open a **stream**.
Make a **collection** to turn a sample into a short list, or score rows as **outliers**.
Or **fit** a LASSO path over all its patterns, and predict from it.

A POST waits up to 10 s and answers with the finished resource, or else with 202 and `Location`.
"""
_EXPOSED_HEADERS = ["Location", "Retry-After", "X-Request-Id", "WWW-Authenticate"]


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32 if settings.store_url else 4))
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
        responses={"4XX": {"model": problems.ProblemDocument}},
    )
    describe = app.openapi
    app.openapi = lambda: problems.describe_errors(describe())  # type: ignore[method-assign]
    # `AccessControl` checks keys before any body is read. This dependency only gives /docs its Authorize button.
    key_scheme = [Depends(HTTPBearer(auto_error=False))] if settings.has_keys else []
    routes_of_jobs = [import_module(f"app.http.routes.{kind}") for kind in KINDS]
    for routes in (*routes_of_jobs, measures, distributions, models):
        app.include_router(routes.router, dependencies=key_scheme)
    app.include_router(health.router)
    dashboard.install(app)
    problems.install(app)
    app.add_middleware(AccessControl, settings=settings)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=_EXPOSED_HEADERS,
        )
    app.add_middleware(Telemetry)
    return app


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        cast(FastAPI, self.config.app).state.service.draining = True
        await super().shutdown(sockets)


def main(descriptor: int) -> None:
    settings = Settings()
    configure_logs("api", settings.log_level)
    drain = math.ceil(settings.drain_seconds) + POLL_SECONDS
    config = uvicorn.Config(
        create_app(settings), log_config=None, access_log=False, proxy_headers=False, timeout_graceful_shutdown=drain
    )
    gc.freeze()
    _Server(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]))

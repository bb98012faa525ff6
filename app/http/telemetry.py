"""Each request gets an id, a line in the log and a place in the metrics."""

import re
import secrets
import time

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bound_contextvars, get_contextvars

from patternwell.store.records import ID_PATTERN
from workers.logs import log

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
_SECONDS = Histogram(
    "patternwell_request_seconds",
    "The time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.005, 0.02, 0.1, 0.5, 2, 10, 60),
    registry=REGISTRY,
)
_GIVEN_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_METHODS = {"GET", "HEAD", "POST", "DELETE", "OPTIONS"}
_PROBES = {"/healthz", "/readyz", "/metrics"}


def request_id() -> str | None:
    return get_contextvars().get("request_id")


class Telemetry:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.monotonic()
        given_id = Headers(scope=scope).get("x-request-id", "")
        id = given_id if _GIVEN_ID.fullmatch(given_id) else secrets.token_hex(8)
        status = 500
        location = ""

        async def send_with_id(message: Message) -> None:
            nonlocal status, location
            if message["type"] == "http.response.start":
                status = message["status"]
                location = dict(message["headers"]).get(b"location", b"").decode("latin-1")
                message["headers"] = [*message["headers"], (b"x-request-id", id.encode())]
            await send(message)

        with bound_contextvars(request_id=id):
            try:
                return await self._app(scope, receive, send_with_id)
            finally:
                _record_request(scope, status, location, seconds=time.monotonic() - started)


def _record_request(scope: Scope, status: int, location: str, seconds: float) -> None:
    """Nothing that a client typed is logged or made a label. So the route is its template, and not the path."""
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    _SECONDS.labels(method, route, status).observe(seconds)
    if route in _PROBES and status < 400:
        return
    id = location.rpartition("/")[-1] or scope.get("path_params", {}).get("id", "")
    job = id if re.fullmatch(ID_PATTERN, id) else None
    log.info("request", method=method, route=route, status=status, job=job, seconds=round(seconds, 4))

"""Who may ask, and how much they may send."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.problems import problem_response
from patternwell.errors import PatternwellError, TooLarge
from workers.settings import Settings

PUBLIC_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}
MAX_SPEC_MB = 8


class Unauthorized(PatternwellError):
    code, status = "unauthorized", 401


class Forbidden(PatternwellError):
    code, status = "forbidden", 403


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _host_of(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, takes_files = Headers(scope=scope), scope["path"].endswith(("/datasets", "/predictions"))
        limit = self._settings.max_upload_mb if takes_files else MAX_SPEC_MB
        error = None if scope["path"] in PUBLIC_PATHS else self._refusal(headers)
        if not error and int(headers.get("content-length", 0)) > limit * 2**20:
            advice = " Compress the file, or raise PATTERNWELL_MAX_UPLOAD_MB." if takes_files else ""
            error = TooLarge(f"The body is larger than {limit} MB.{advice}")
        if error:
            challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthorized) else None
            return await problem_response(error.problem(), challenge)(scope, receive, send)
        return await RequestBodyLimitMiddleware(self._app, limit * 2**20)(scope, receive, send)

    def _refusal(self, headers: Headers) -> PatternwellError | None:
        if keys := self._settings.api_keys:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            matches = [secrets.compare_digest(token.strip().encode("latin-1"), key.encode()) for key in keys]
            known = scheme.lower() == "bearer" and any(matches)
            return None if known else Unauthorized("Send an API key as `Authorization: Bearer KEY`.")
        # With no key, a web page in the user's browser could reach this server, by its own name or by ours.
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if not is_loopback(_host_of(host)):
            return Forbidden("Without PATTERNWELL_API_KEYS, this server answers only to a loopback name.")
        if origin and origin != f"http://{host}" and not {origin, "*"} & set(self._settings.cors_origins):
            return Forbidden("Pages from this origin may not call the server. Add it to PATTERNWELL_CORS_ORIGINS.")
        return None

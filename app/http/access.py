"""Who may ask, and how much they may send."""

import hashlib
import ipaddress
import re
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.http.problems import problem_response
from patternwell.errors import Forbidden, PatternwellError, TooLarge, Unauthorized
from workers.settings import Settings

_PUBLIC = re.compile(r"/|/dashboard/[\w./-]+|/healthz|/readyz|/docs|/openapi\.json")
_TAKING_FILES = ("/datasets", "/predictions")
_STORING_NOTHING = re.compile(r"/v1/\w+/\w+/(measures|predictions)")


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


def _digest(key: bytes) -> bytes:
    """Digests are compared, so that the time taken does not even tell a key's length."""
    return hashlib.sha256(key).digest()


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._writers, self._readers = (
            [_digest(key.encode()) for key in keys] for keys in (settings.api_keys, settings.read_only_api_keys)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, takes_files = Headers(scope=scope), scope["path"].endswith(_TAKING_FILES)
        limit = self._settings.max_upload_mb if takes_files else self._settings.max_spec_mb
        error = self._bad_key(scope, headers) if self._settings.keyed else self._foreign(scope, headers)
        if not error and int(headers.get("content-length", 0)) > limit * 2**20:
            advice = (
                "Compress the file, or raise PATTERNWELL_MAX_UPLOAD_MB"
                if takes_files
                else "See PATTERNWELL_MAX_SPEC_MB"
            )
            error = TooLarge(f"The body is larger than {limit} MB. {advice}.")
        if error:
            challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthorized) else None
            return await problem_response(error.problem(), challenge)(scope, receive, send)
        unmeasured = "transfer-encoding" in headers
        return await (RequestBodyLimitMiddleware(self._app, limit * 2**20) if unmeasured else self._app)(
            scope, receive, send
        )

    def _bad_key(self, scope: Scope, headers: Headers) -> PatternwellError | None:
        if _PUBLIC.fullmatch(scope["path"]):
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = _digest(token.strip().encode("latin-1"))
        writes, reads = (
            sum(secrets.compare_digest(given, key) for key in keys) for keys in (self._writers, self._readers)
        )
        if scheme.lower() != "bearer" or not (writes or reads):
            return Unauthorized("Send an API key as `Authorization: Bearer KEY`.")
        stores_nothing = scope["method"] == "POST" and _STORING_NOTHING.fullmatch(scope["path"])
        if not (writes or stores_nothing or scope["method"] in ("GET", "HEAD")):
            return Forbidden("This key is read-only. It cannot create, cancel or delete.")
        return None

    def _foreign(self, scope: Scope, headers: Headers) -> PatternwellError | None:
        """With no key, a web page in the user's browser could reach this server, by its own name or by ours."""
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if not is_loopback(_host_of(host)):
            return Forbidden("Without PATTERNWELL_API_KEYS, this server answers only to a loopback name.")
        # A browser sends no Origin for an image or a link, but says that it came from another site.
        linked = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not _PUBLIC.fullmatch(scope["path"])
        foreign = origin != f"http://{host}" if origin else linked
        if foreign and not {origin, "*"} & set(self._settings.cors_origins):
            return Forbidden("Pages from this origin may not call the server. Add it to PATTERNWELL_CORS_ORIGINS.")
        return None

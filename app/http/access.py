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


def _is_among(digest: bytes, known: list[bytes]) -> bool:
    """Every key is compared, so that the time taken does not tell which one matched."""
    matches = [secrets.compare_digest(digest, one) for one in known]
    return any(matches)


class AccessControl:
    """Middleware that refuses a request for its key, its origin or its size, before its body is read."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._writing_keys = [_digest(key.encode()) for key in settings.api_keys]
        self._reading_keys = [_digest(key.encode()) for key in settings.read_only_api_keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app_for(scope) if scope["type"] == "http" else self._app
        await app(scope, receive, send)

    def _app_for(self, scope: Scope) -> ASGIApp:
        """The application, or else the response that refuses the request."""
        headers = Headers(scope=scope)
        error = self._key_error(scope, headers) if self._settings.has_keys else self._origin_error(scope, headers)
        if error:
            challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthorized) else None
            return problem_response(error.problem(), challenge)
        if scope["path"].endswith(_TAKING_FILES):
            limit_mb = self._settings.max_upload_mb
            advice = "Compress the file, or raise PATTERNWELL_MAX_UPLOAD_MB"
        else:
            limit_mb = self._settings.max_spec_mb
            advice = "See PATTERNWELL_MAX_SPEC_MB"
        if int(headers.get("content-length", 0)) > limit_mb * 2**20:
            return problem_response(TooLarge(f"The body is larger than {limit_mb} MB. {advice}.").problem())
        if "transfer-encoding" in headers:  # the length is not known, so the body is measured as it comes
            return RequestBodyLimitMiddleware(self._app, limit_mb * 2**20)
        return self._app

    def _key_error(self, scope: Scope, headers: Headers) -> PatternwellError | None:
        if _PUBLIC.fullmatch(scope["path"]):
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = _digest(token.strip().encode("latin-1"))
        may_write = _is_among(given, self._writing_keys)
        may_read = _is_among(given, self._reading_keys)
        if scheme.lower() != "bearer" or not (may_write or may_read):
            return Unauthorized("Send an API key as `Authorization: Bearer KEY`.")
        stores_nothing = scope["method"] == "POST" and _STORING_NOTHING.fullmatch(scope["path"])
        if not (may_write or stores_nothing or scope["method"] in ("GET", "HEAD")):
            return Forbidden("This key is read-only. It cannot create, cancel or delete.")
        return None

    def _origin_error(self, scope: Scope, headers: Headers) -> PatternwellError | None:
        """With no key, a web page in the user's browser could reach this server, by its own name or by ours."""
        host = headers.get("host", "localhost")
        if not is_loopback(_host_of(host)):
            return Forbidden("Without PATTERNWELL_API_KEYS, this server answers only to a loopback name.")
        origin = headers.get("origin")
        if origin:
            is_foreign = origin != f"http://{host}"
        else:  # a browser sends no Origin for an image or a link, but says that it came from another site
            from_another_site = headers.get("sec-fetch-site") in ("cross-site", "same-site")
            is_foreign = from_another_site and not _PUBLIC.fullmatch(scope["path"])
        allowed = self._settings.cors_origins
        if is_foreign and origin not in allowed and "*" not in allowed:
            return Forbidden("Pages from this origin may not call the server. Add it to PATTERNWELL_CORS_ORIGINS.")
        return None

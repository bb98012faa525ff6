"""Requests that are repeated while the server is busy or away, and whose errors are typed."""

import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, TypedDict, TypeVar, Unpack

import httpx2
import orjson

from patternwell.errors import InvalidSpec, PatternwellError, QueueFull, Unavailable, from_problem
from patternwell.specs.base import JsonObject

T = TypeVar("T")
QueryValue = str | int | float | bool | list[str]

_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 5
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_ERROR_OF_STATUS = {429: QueueFull, 502: Unavailable, 503: Unavailable, 504: Unavailable}


class RequestParts(TypedDict, total=False):
    """What a request may carry, under httpx's names."""

    params: Mapping[str, QueryValue]
    headers: Mapping[str, str]
    content: bytes | IO[bytes]
    files: Mapping[str, bytes | IO[bytes]]


class Connection:
    """The HTTP connections to one server."""

    def __init__(self, url: str, api_key: str | None, retry_seconds: float) -> None:
        try:
            address = httpx2.URL(url if "://" in url else f"http://{url}")
        except httpx2.InvalidURL as error:
            raise InvalidSpec(f"{url!r} is no URL: {error}", param="url") from None
        self.http = httpx2.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=httpx2.Timeout(None, connect=10),
            trust_env=address.host not in _LOOPBACK,  # a proxy cannot reach this machine's loopback
            verify=address.scheme == "https",  # loading the certificates takes longer than a small sample
        )
        self.retry_seconds = retry_seconds
        self.has_answered = False

    def request(self, method: str, path: str, **parts: Unpack[RequestParts]) -> httpx2.Response:
        return self.retrying(lambda: self.request_once(method, path, **parts))

    def get_json(self, path: str, **parts: Unpack[RequestParts]) -> JsonObject:
        return orjson.loads(self.request("GET", path, **parts).content)

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Repeat an attempt until it succeeds or fails for good. Every request of the API is safe to repeat."""
        backoff = Backoff(self)
        while True:
            try:
                return attempt()
            except PatternwellError as error:
                backoff.wait_or_raise(error)

    def request_once(self, method: str, path: str, **parts: Unpack[RequestParts]) -> httpx2.Response:
        with self.stream_once(method, path, **parts) as response:
            response.read()
            return response

    @contextmanager
    def stream_once(self, method: str, path: str, **parts: Unpack[RequestParts]) -> Iterator[httpx2.Response]:
        """One attempt, whose body is still to be read."""
        try:
            with self.http.stream(method, path, **parts) as response:
                self.has_answered = True
                if not response.is_success:
                    raise _error_of(response)
                yield response
        except httpx2.RequestError as error:
            raise Unavailable(f"The request to {self.http.base_url.netloc.decode()} failed: {error}") from None


class Backoff:
    """The growing pauses between the attempts at one request.

    The time allowed counts from the first failure, not from the first attempt as in retry libraries. Otherwise a
    download or an upload that breaks after running for longer than that would get no second attempt.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._deadline: float | None = None
        self._pause = _FIRST_PAUSE_SECONDS

    def wait_or_raise(self, error: PatternwellError) -> None:
        """Sleep until the next attempt is due, or raise the error if there is to be none."""
        may_pass = isinstance(error, QueueFull | Unavailable)
        # If the server has never answered, a mistyped address is more likely than a restart.
        if not may_pass or not self._connection.has_answered:
            raise error
        if self._deadline is None:
            self._deadline = time.monotonic() + self._connection.retry_seconds
        seconds = max(error.retry_after, self._pause) * random.uniform(1, 1.3)
        if time.monotonic() + seconds > self._deadline:
            raise error
        time.sleep(seconds)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)


def _error_of(response: httpx2.Response) -> PatternwellError:
    """The API sends a problem document. A proxy in front of it sends no more than a status."""
    response.read()
    if response.headers.get("content-type") == "application/problem+json":
        error = from_problem(response.json())
    else:
        error_class = _ERROR_OF_STATUS.get(response.status_code, PatternwellError)
        error = error_class(f"{response.url.netloc.decode()} answered {response.status_code} {response.reason_phrase}.")
    retry_after = response.headers.get("retry-after", "")
    if retry_after.isdecimal():
        error.retry_after = int(retry_after)
    return error

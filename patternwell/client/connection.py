"""Requests that are repeated while the server is busy or away, and whose errors are typed."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx2
import orjson

from patternwell.errors import InvalidSpec, PatternwellError, QueueFull, Unavailable, from_problem

T = TypeVar("T")


class Connection:
    def __init__(self, url: str, api_key: str | None, retry_seconds: float) -> None:
        try:
            address = httpx2.URL(url if "://" in url else f"http://{url}")
        except httpx2.InvalidURL as error:
            raise InvalidSpec(f"{url!r} is no URL: {error}", param="url") from None
        self.http = httpx2.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=httpx2.Timeout(None, connect=10),
            trust_env=address.host not in ("127.0.0.1", "::1", "localhost"),  # a proxy is no way to this machine
            verify=address.scheme == "https",  # loading the certificates takes longer than a small sample
        )
        self._retry_seconds, self._reached = retry_seconds, False

    def patience(self) -> Callable[[PatternwellError], None]:
        """A function that waits after each error that may pass, and raises the others, and the one past the limit."""
        deadline, pause = 0.0, 0.1

        def wait(error: PatternwellError) -> None:
            nonlocal deadline, pause
            deadline, pause = deadline or time.monotonic() + self._retry_seconds, min(2 * pause, 5)
            seconds = max(error.retry_after, pause) * random.uniform(1, 1.3)
            # A server that has never answered is more likely a typing error than a restart.
            if (
                not isinstance(error, QueueFull | Unavailable)
                or not self._reached
                or time.monotonic() + seconds > deadline
            ):
                raise error
            time.sleep(seconds)

        return wait

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Every request of the API is safe to repeat."""
        wait = self.patience()
        while True:
            try:
                return attempt()
            except PatternwellError as error:
                wait(error)

    def request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        return self.retrying(lambda: self.once(method, path, **options))

    def get_json(self, path: str, **options: Any) -> Any:
        return orjson.loads(self.request("GET", path, **options).content)

    def once(self, method: str, path: str, **options: Any) -> httpx2.Response:
        with self.opened(method, path, **options) as response:
            response.read()
            return response

    @contextmanager
    def opened(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        """One try, with the body still to be read."""
        try:
            with self.http.stream(method, path, **options) as response:
                self._reached = True
                if not response.is_success:
                    raise _error_of(response)
                yield response
        except httpx2.RequestError as error:
            raise Unavailable(f"The request to {self.http.base_url.netloc.decode()} failed: {error}") from None


def _error_of(response: httpx2.Response) -> PatternwellError:
    """A proxy in between answers in its own words."""
    response.read()
    if response.headers.get("content-type") == "application/problem+json":
        error = from_problem(response.json())
    else:
        kind = {429: QueueFull, 502: Unavailable, 503: Unavailable, 504: Unavailable}.get(
            response.status_code, PatternwellError
        )
        error = kind(f"{response.url.netloc.decode()} answered {response.status_code} {response.reason_phrase}.")
    if (seconds := response.headers.get("retry-after", "")).isdecimal():
        error.retry_after = int(seconds)
    return error

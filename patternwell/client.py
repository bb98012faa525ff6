"""A client for the HTTP API. Each method waits for its job and returns the finished resource."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import httpx2

from patternwell.errors import Reported
from patternwell.specs.base import MAX_SAFE_INTEGER

_WAIT = {"Prefer": "wait=30"}


class Client:
    def __init__(self, url: str = "http://127.0.0.1:8000", api_key: str | None = None) -> None:
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        local = httpx2.URL(url).host in ("127.0.0.1", "::1", "localhost")  # a proxy is no way to this machine
        self._http = httpx2.Client(
            base_url=url, headers=headers, timeout=httpx2.Timeout(None, connect=10), trust_env=not local
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def upload(self, source: str | os.PathLike[str] | bytes, **options: Any) -> dict[str, Any]:
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
        return self._finish(self._http.post("/v1/datasets", content=content, params=options, headers=_WAIT))

    def sample(self, dataset: str, **spec: Any) -> dict[str, Any]:
        """The seed is picked here if none is given, so that a retry cannot make a second sample."""
        spec = {"dataset": dataset, "seed": secrets.randbelow(MAX_SAFE_INTEGER + 1)} | spec
        return self._finish(self._http.post("/v1/samples", json=spec, headers=_WAIT))

    def fit(self, dataset: str, **spec: Any) -> dict[str, Any]:
        """A fit that was cut short comes back with `partial` set, and with its `error`."""
        return self._finish(self._http.post("/v1/fits", json={"dataset": dataset} | spec, headers=_WAIT))

    def download(self, path: str, **query: Any) -> Iterator[bytes]:
        with self._http.stream("GET", path, params=query) as response:
            yield from _checked(response).iter_bytes()

    def _finish(self, response: httpx2.Response) -> dict[str, Any]:
        resource, location = _checked(response).json(), response.headers["Location"]
        while resource["status"] in ("queued", "running"):
            resource = _checked(self._http.get(location, headers=_WAIT)).json()
        if resource["error"] and not resource.get("partial"):
            raise Reported(resource["error"])
        return resource


def _checked(response: httpx2.Response) -> httpx2.Response:
    if response.headers.get("content-type") == "application/problem+json":
        response.read()
        raise Reported(response.json())
    return response.raise_for_status()

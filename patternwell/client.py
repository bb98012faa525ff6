"""A client for the HTTP API. Each method waits for its job and returns the finished resource."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import httpx2

from patternwell.errors import Reported
from patternwell.specs.base import MAX_SAFE_INTEGER
from patternwell.specs.datasets import ReadSpec

File = str | os.PathLike[str] | bytes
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

    def upload(self, source: File, labels: File | None = None, **options: Any) -> dict[str, Any]:
        parts = {"file": source} if labels is None else {"file": source, "labels": labels}
        files = {name: part if isinstance(part, bytes) else Path(part).read_bytes() for name, part in parts.items()}
        query = ReadSpec.parse(ReadSpec.pick(options)).model_dump(exclude_unset=True, exclude_none=True)
        return self._finish(self._http.post("/v1/datasets", files=files, params=options | query, headers=_WAIT))

    def sample(self, dataset: str, **spec: Any) -> dict[str, Any]:
        """The seed is picked here if none is given, so that a retry cannot make a second sample."""
        spec = {"dataset": dataset, "seed": secrets.randbelow(MAX_SAFE_INTEGER + 1)} | spec
        return self._finish(self._http.post("/v1/samples", json=spec, headers=_WAIT))

    def fit(self, dataset: str, **spec: Any) -> dict[str, Any]:
        """A fit that was cut short comes back with `partial` set, and with its `error`."""
        return self._finish(self._http.post("/v1/fits", json={"dataset": dataset} | spec, headers=_WAIT))

    def collect(self, **spec: Any) -> dict[str, Any]:
        return self._finish(self._http.post("/v1/collections", json=spec, headers=_WAIT))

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

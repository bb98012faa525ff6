"""One method for each kind of job. Each waits for its job and returns the finished resource."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import httpx2
import orjson

from patternwell import progress as bars
from patternwell.client.connection import Connection
from patternwell.client.resource import Resource, all_pages
from patternwell.errors import PatternwellError, from_problem
from patternwell.sources import Source, as_bytes, is_path, labels_as_bytes, with_declared_types
from patternwell.specs.base import MAX_SAFE_INTEGER
from patternwell.specs.datasets import ReadSpec

if TYPE_CHECKING:
    import polars as pl

#: A stream is asked for in ranges that grow from the first size to the second.
_FIRST_RANGE, _LARGEST_RANGE = 2**10, 2**17


class Client:
    """Errors are the classes of `patternwell.errors`. Wherever a resource is expected, its id will do.

    `api_key` defaults to the variable PATTERNWELL_API_KEY. After 429, 503 or a broken connection, a request is
    repeated for up to `retry_seconds`. By default `progress` shows a bar on a terminal and in a notebook.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        retry_seconds: float = 60,
        progress: bool | None = None,
    ) -> None:
        self._connection = Connection(url, api_key or os.environ.get("PATTERNWELL_API_KEY"), retry_seconds)
        self._progress = bars.wanted(progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def upload(self, source: Source, labels: Source | None = None, **options: Any) -> Resource:
        """A path, bytes, a data frame or a list of rows. The options are those of `patternwell.read`, and `name`."""
        options = ({"name": Path(source).name[:200]} if is_path(source) else {}) | with_declared_types(source, options)
        options |= ReadSpec.parse(ReadSpec.pick(options)).model_dump(exclude_unset=True)
        query = {name: value for name, value in options.items() if value is not None}
        return self._finish("datasets", self._send("/v1/datasets", source, labels, query))

    def sample(self, dataset: Resource | str, distribution: Any = "common", **spec: Any) -> Resource:
        return self._create("samples", _seeded(spec), dataset=dataset, distribution=distribution)

    def stream(self, dataset: Resource | str, distribution: Any = "common", **spec: Any) -> Resource:
        return self._create("streams", _seeded(spec), dataset=dataset, distribution=distribution)

    def collect(self, sample: Resource | str | None = None, **spec: Any) -> Resource:
        return self._create("collections", spec, sample=sample)

    def outliers(self, dataset: Resource | str, **spec: Any) -> Resource:
        return self._create("outliers", spec, dataset=dataset)

    def fit(self, dataset: Resource | str, **spec: Any) -> Resource:
        """A fit that was cut short comes back with `partial` set, and with its `error`."""
        return self._create("fits", spec, dataset=dataset)

    def predict(self, fit: Resource | str, rows: Source, model: int | str = "selected") -> "pl.DataFrame":
        """One line for each row, with the terms that it matched as text."""
        import polars as pl

        names = pl.List(pl.String)
        found = [one | {"terms": [term["text"] for term in one["terms"]]} for one in self.predictions(fit, rows, model)]
        return pl.DataFrame(
            found, schema_overrides={"probability": pl.Float64, "unseen": names, "missing": names, "terms": names}
        )

    def predictions(self, fit: Resource | str, rows: Source, model: int | str = "selected") -> list[dict[str, Any]]:
        """As the API gives them."""
        response = self._send(f"/v1/fits/{_id(fit)}/predictions", rows, None, {"model": model})
        return orjson.loads(response.content)["predictions"]

    def replay(self, stream: Resource | str, offset: int = 0, limit: int | None = None) -> Iterator[dict[str, Any]]:
        """A stream's patterns from a position on, by default without end. A broken range resumes where it broke."""
        end, size = MAX_SAFE_INTEGER + 1 if limit is None else offset + limit, _FIRST_RANGE
        largest = min(_LARGEST_RANGE, self._connection.get_json("/v1/limits")["max_sample_size"])
        wait, path = self._connection.patience(), f"/v1/streams/{_id(stream)}/patterns"
        while (start := offset) < end:
            query = {"format": "ndjson", "offset": offset, "limit": min(size, largest, end - offset)}
            try:
                with self._connection.opened("GET", path, params=query) as response:
                    for line in _lines(response):
                        offset += 1
                        yield orjson.loads(line)
                size *= 2
            except PatternwellError as error:
                wait = wait if offset == start else self._connection.patience()
                wait(error)

    def download(self, path: str, **query: Any) -> Iterator[bytes]:
        """The bytes of any GET. After a break, those already given are skipped."""
        wait, given = self._connection.patience(), 0
        while True:
            try:
                with self._connection.opened("GET", path, params=query) as response:
                    skip = given
                    for chunk in response.iter_bytes():
                        fresh, skip = chunk[skip:], max(skip - len(chunk), 0)
                        given += len(fresh)
                        yield fresh
                return
            except PatternwellError as error:
                wait(error)

    def get(self, kind: str, id: str) -> Resource:
        """A resource as it is now. `kind` is as in the URL, such as `fits`."""
        return Resource(self._connection, kind, self._connection.get_json(f"/v1/{kind}/{id}"))

    def all(self, kind: str) -> list[Resource]:
        """The resources of a kind, newest first."""
        return [Resource(self._connection, kind, fields) for fields in all_pages(self._connection, f"/v1/{kind}")]

    @property
    def _waiting(self) -> dict[str, str]:
        return {"Prefer": "wait=0.3" if self._progress else "wait=30"}

    def _create(self, kind: str, spec: dict[str, Any], **more: Any) -> Resource:
        body = orjson.dumps(
            {name: _id(value) for name, value in (spec | more).items()}, option=orjson.OPT_SERIALIZE_NUMPY
        )
        return self._finish(kind, self._connection.request("POST", f"/v1/{kind}", content=body, headers=self._waiting))

    def _send(self, path: str, source: Source, labels: Source | None, query: dict[str, Any]) -> httpx2.Response:
        """A file is sent from the disk as it is read. Anything else, such as a pipe, can be read only once."""
        content = None if is_path(source) and Path(source).is_file() else as_bytes(source)
        second = None if labels is None else labels_as_bytes(labels)

        def attempt() -> httpx2.Response:
            with ExitStack() as stack:
                file = stack.enter_context(Path(source).open("rb")) if content is None else content
                body: dict[str, Any] = (
                    {"content": file} if second is None else {"files": {"file": file, "labels": second}}
                )
                return self._connection.once("POST", path, params=query, headers=self._waiting, **body)

        return self._connection.retrying(attempt)

    def _finish(self, kind: str, response: httpx2.Response) -> Resource:
        job = Resource(self._connection, kind, orjson.loads(response.content))
        with bars.progress_bar(kind[:-1], self._progress and response.status_code == 202) as show:
            while job["status"] in ("queued", "running"):
                show(job["progress"])
                job.update(self._connection.get_json(job.url, headers=self._waiting))
        if job["error"] and not job.get("partial"):
            raise from_problem(job["error"])
        return job


def _id(value: Any) -> Any:
    return value["id"] if isinstance(value, Resource) else value


def _seeded(spec: dict[str, Any]) -> dict[str, Any]:
    """The seed is picked here if none is given, so that a retry cannot make a second sample."""
    return spec if spec.get("seed") is not None else spec | {"seed": secrets.randbelow(MAX_SAFE_INTEGER + 1)}


def _lines(response: httpx2.Response) -> Iterator[bytes]:
    """Whole lines only. `iter_lines` would also split at the Unicode separators that an item's name may hold."""
    rest = b""
    for chunk in response.iter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines

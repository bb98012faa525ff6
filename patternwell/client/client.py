"""One method for each kind of job. Each waits for its job and returns the finished resource."""

import gc
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self, Unpack

import httpx2
import orjson

from patternwell.client.connection import Connection, QueryValue, RequestParts
from patternwell.client.downloads import all_pages, resumed_bytes, resumed_patterns
from patternwell.client.resource import Resource, resource_of
from patternwell.errors import from_problem
from patternwell.progress import progress_bar, wanted
from patternwell.sources import Source, as_bytes, is_path, labels_as_bytes
from patternwell.specs import keywords
from patternwell.specs.associations import AssociationSpec
from patternwell.specs.base import MAX_SAFE_INTEGER, JsonObject
from patternwell.specs.collections import CollectionSpec, OutlierSpec
from patternwell.specs.datasets import ReadSpec
from patternwell.specs.fits import FitSpec
from patternwell.specs.jobs import JobOptions
from patternwell.specs.sampling import SampleSpec, StreamSpec
from patternwell.specs.signatures import with_options
from patternwell.specs.subgroups import SubgroupSpec

if TYPE_CHECKING:
    import polars as pl

_MAX_NAME_LENGTH = 200


# A call on a server takes the options of the library's call, and those of any job.
class _UploadJob(keywords.ReadKeywords, keywords.JobKeywords): ...


class _SampleJob(keywords.SampleKeywords, keywords.JobKeywords): ...


class _StreamJob(keywords.StreamKeywords, keywords.JobKeywords): ...


class _CollectionJob(keywords.CollectionKeywords, keywords.JobKeywords): ...


class _OutlierJob(keywords.OutlierKeywords, keywords.JobKeywords): ...


class _AssociationJob(keywords.AssociationKeywords, keywords.JobKeywords): ...


class _SubgroupJob(keywords.SubgroupKeywords, keywords.JobKeywords): ...


class _FitJob(keywords.FitKeywords, keywords.JobKeywords): ...


class Client:
    """The library's calls, run on a server.

    Errors are the classes of `patternwell.errors`. Wherever a resource is expected, its id will do.

    `api_key` defaults to the variable PATTERNWELL_API_KEY. After 429, 502 to 504 or a broken connection, a request is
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
        self._shows_progress = wanted(progress)
        # The server holds an answer back until the job ends, or for this long. A bar needs frequent answers.
        self._wait_header = {"Prefer": "wait=0.3" if self._shows_progress else "wait=30"}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    @with_options(ReadSpec, JobOptions)
    def upload(self, source: Source, labels: Source | None = None, **options: Unpack[_UploadJob]) -> Resource:
        """Make a dataset of a path, a file's bytes, a data frame, a matrix or a list of rows.

        `labels` has each row's label or response, as a list or as a file with one on each line.
        """
        fields: JsonObject = dict(options)
        if is_path(source):
            fields.setdefault("name", Path(source).name[:_MAX_NAME_LENGTH])
        # Parsing turns shorthands, such as a dict of types, into the lists of text that a query can carry.
        fields |= ReadSpec.parse(ReadSpec.pick(fields)).model_dump(exclude_unset=True)
        query = {name: value for name, value in fields.items() if value is not None}
        return self._wait_for("datasets", self._post_file("/v1/datasets", source, labels, query))

    @with_options(SampleSpec, JobOptions)
    def sample(
        self,
        dataset: Resource | str,
        distribution: str | Mapping[str, object] = "common",
        **options: Unpack[_SampleJob],
    ) -> Resource:
        """Draw patterns."""
        return self._run_job("samples", {"dataset": dataset, "distribution": distribution, **_with_seed(options)})

    @with_options(StreamSpec, JobOptions)
    def stream(
        self,
        dataset: Resource | str,
        distribution: str | Mapping[str, object] = "common",
        **options: Unpack[_StreamJob],
    ) -> Resource:
        """Make an endless stream of draws, to be read with `replay`."""
        return self._run_job("streams", {"dataset": dataset, "distribution": distribution, **_with_seed(options)})

    @with_options(CollectionSpec, JobOptions)
    def collect(
        self,
        sample: Resource | str | None = None,
        *,
        dataset: Resource | str | None = None,
        held_out: Resource | str | None = None,
        **options: Unpack[_CollectionJob],
    ) -> Resource:
        """Make a collection of a sample, or of a `dataset` with `top_k_closed`.

        `held_out` is a second dataset, on which the patterns are measured too.
        """
        return self._run_job("collections", {"sample": sample, "dataset": dataset, "held_out": held_out, **options})

    @with_options(OutlierSpec, JobOptions)
    def outliers(self, dataset: Resource | str, **options: Unpack[_OutlierJob]) -> Resource:
        """Score how typical each row is."""
        return self._run_job("outliers", {"dataset": dataset, **options})

    @with_options(AssociationSpec, JobOptions)
    def associations(self, dataset: Resource | str, **options: Unpack[_AssociationJob]) -> Resource:
        """Find what goes together. The chance that any listed rule is false is at most `alpha`."""
        return self._run_job("associations", {"dataset": dataset, **options})

    @with_options(SubgroupSpec, JobOptions)
    def subgroups(self, dataset: Resource | str, **options: Unpack[_SubgroupJob]) -> Resource:
        """Find who stands out. The chance that any listed subgroup is false is at most `alpha`."""
        return self._run_job("subgroups", {"dataset": dataset, **options})

    @with_options(FitSpec, JobOptions)
    def fit(self, dataset: Resource | str, **options: Unpack[_FitJob]) -> Resource:
        """Fit a path of models. A fit that was cut short comes back with `partial` set, and with its `error`."""
        return self._run_job("fits", {"dataset": dataset, **options})

    def predict(self, fit: Resource | str, rows: Source, model: int | str = "selected") -> "pl.DataFrame":
        """One line for each row, with its `terms` as text and their `parts` beside them.

        A row that cannot be read has only an `error`.
        """
        from patternwell.client.frames import predictions_frame

        classes = self._connection.get_json(f"/v1/fits/{_id_of(fit)}/models/{model}")["classes"]
        return predictions_frame(self._predictions_as_json(fit, rows, model, with_terms=True), classes)

    def predictions(
        self, fit: Resource | str, rows: Source, model: int | str = "selected", with_terms: bool = True
    ) -> list[JsonObject]:
        """The prediction for each row, as the API gives it."""
        return _parsed_at_once(self._predictions_as_json(fit, rows, model, with_terms))["predictions"]

    def replay(self, stream: Resource | str, offset: int = 0, limit: int | None = None) -> Iterator[JsonObject]:
        """A stream's patterns from a position on, by default without end. It resumes where a connection broke."""
        end = MAX_SAFE_INTEGER + 1 if limit is None else offset + limit
        return resumed_patterns(self._connection, f"/v1/streams/{_id_of(stream)}/patterns", offset, end)

    def download(self, path: str, **query: QueryValue) -> Iterator[bytes]:
        """The bytes of any GET. It resumes where a connection broke."""
        return resumed_bytes(self._connection, path, query)

    def get(self, kind: str, id: str) -> Resource:
        """A resource as it is now. `kind` is as in the URL, such as `fits`."""
        return resource_of(self._connection, kind, self._connection.get_json(f"/v1/{kind}/{id}"))

    def all(self, kind: str, dataset: Resource | str | None = None) -> list[Resource]:
        """The resources of a kind, newest first: all, or those that were made from a `dataset`."""
        query = {} if dataset is None else {"dataset": _id_of(dataset)}
        pages = all_pages(self._connection, str(httpx2.URL(f"/v1/{kind}", params=query)))
        return [resource_of(self._connection, kind, fields) for fields in pages]

    def _predictions_as_json(self, fit: Resource | str, rows: Source, model: int | str, with_terms: bool) -> bytes:
        query: dict[str, QueryValue] = {"model": model, "terms": with_terms}
        return self._post_file(f"/v1/fits/{_id_of(fit)}/predictions", rows, None, query).content

    def _run_job(self, kind: str, request: Mapping[str, object]) -> Resource:
        fields = {name: _id_of(value) if isinstance(value, Resource) else value for name, value in request.items()}
        body = orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)
        response = self._connection.request("POST", f"/v1/{kind}", content=body, headers=self._wait_header)
        return self._wait_for(kind, response)

    def _post_file(
        self, path: str, source: Source, labels: Source | None, query: Mapping[str, QueryValue]
    ) -> httpx2.Response:
        """A file on the disk is opened anew for each attempt. Anything else, such as a pipe, is read into memory."""
        is_on_disk = is_path(source) and Path(source).is_file()
        content = b"" if is_on_disk else as_bytes(source)
        label_bytes = None if labels is None else labels_as_bytes(labels)

        def attempt() -> httpx2.Response:
            with Path(source).open("rb") if is_on_disk else nullcontext(content) as file:
                parts = _body_of(file, label_bytes) | {"params": query, "headers": self._wait_header}
                return self._connection.request_once("POST", path, **parts)

        return self._connection.retrying(attempt)

    def _wait_for(self, kind: str, response: httpx2.Response) -> Resource:
        job = resource_of(self._connection, kind, orjson.loads(response.content))
        is_unfinished = response.status_code == httpx2.codes.ACCEPTED
        with progress_bar(kind.removesuffix("s"), self._shows_progress and is_unfinished) as show:
            while job["status"] in ("queued", "running"):
                show(job["progress"])
                job.update(self._connection.get_json(job.url, headers=self._wait_header))
        if job["error"] and not job.get("partial"):
            raise from_problem(job["error"])
        return job


def _id_of(resource: Resource | str) -> str:
    return resource["id"] if isinstance(resource, Resource) else resource


def _parsed_at_once(answer: bytes) -> JsonObject:
    """JSON has no cycles, and looking for them while a large answer is parsed takes longer than the parsing."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return orjson.loads(answer)
    finally:
        if was_collecting:
            gc.enable()


def _body_of(file: bytes | IO[bytes], labels: bytes | None) -> RequestParts:
    if labels is None:
        return {"content": file}
    return {"files": {"file": file, "labels": labels}}


def _with_seed(options: Mapping[str, object]) -> Mapping[str, object]:
    """Pick the seed here if none is given, so that a repeated request cannot make a second sample."""
    if options.get("seed") is not None:
        return options
    return {**options, "seed": secrets.randbelow(MAX_SAFE_INTEGER + 1)}

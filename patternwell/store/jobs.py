"""The life of a job: submitted, ended or cancelled, and deleted."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import orjson

from patternwell.errors import AmbiguousFile, InvalidFile, InvalidSpec, TooLarge
from patternwell.specs.datasets import DatasetInfo
from patternwell.store.blobs import Blobs, flush_files
from patternwell.store.board import PREFIX, Board, connect
from patternwell.store.cache import Cache
from patternwell.store.errors import Cancelled, InUse, NotFound, NotReady
from patternwell.store.parts import stream_spec
from patternwell.store.records import Kind, Record

#: A job that fails with one of these stores nothing. Redis keeps its record for a while, for those who poll.
REFUSALS = {error.code for error in (AmbiguousFile, InvalidFile, InvalidSpec, TooLarge)}
_REFUSAL_SECONDS = 3600
CANCELLED = Cancelled("The job was cancelled. Repeat the request to run it again.").problem()


class Jobs:
    def __init__(self, data_dir: Path, redis_url: str, cache_bytes: int) -> None:
        self.blobs, self.board = Blobs(data_dir), Board(connect(redis_url))
        self.cache = Cache(self.board.redis, self.blobs, cache_bytes)

    def get(self, kind: Kind, id: str) -> Record:
        if record := self.blobs.read(kind, id):
            return record
        if refusal := self.board.redis.get(_refusal(kind, id)):
            return Record.model_validate_json(refusal)
        raise NotFound(f"There is no {kind[:-1]} {id}. GET /v1/{kind} lists them.")

    def succeeded(self, kind: Kind, id: str) -> Record:
        record = self.get(kind, id)
        if record.status != "succeeded":
            state = f"is {record.status}" if record.ended else "is not finished; wait for it with `Prefer: wait=60`"
            raise NotReady(f"The {kind[:-1]} {record.url} {state}.")
        return record

    def dataset_info(self, id: str) -> DatasetInfo:
        try:
            return DatasetInfo.model_validate(self.succeeded("datasets", id).result)
        except (NotFound, NotReady) as error:
            error.param = "dataset"
            raise

    def stream_spec(self, id: str) -> dict[str, Any]:
        """The seed and spec that replay a stream."""
        if cached := self.cache.get(f"stream:{id}"):
            return orjson.loads(cached)
        with self.blobs.locked():  # so that a deletion cannot come between the two
            spec = self.succeeded("streams", id).spec
            self.cache.put(f"stream:{id}", orjson.dumps(spec))
        return spec

    def submit(
        self, record: Record, send: Callable[[Record], None], uploads: Path | None = None
    ) -> tuple[Record, bool]:
        """Queue a job, unless an equal one is under way or has succeeded. Also says whether it is new."""
        if uploads:
            flush_files(uploads)
        with self.blobs.locked():
            known = self.blobs.read(record.kind, record.id)
            if known and known.status in ("queued", "succeeded"):
                return known, False
            if "dataset" in record.spec and not self.blobs.folder("datasets", record.spec["dataset"]).exists():
                raise NotFound("The dataset has just been deleted.", param="dataset")
            self.board.mark_sent(record.run)
            if uploads:
                self.blobs.move_in(uploads, self.blobs.uploads(record.id))
            self.blobs.write_open(record)
        send(record)
        return record, True

    def current(self, kind: Kind, id: str, run: str) -> Record | None:
        """The stored record, if this run of the job is still open."""
        stored = self.blobs.read(kind, id)
        return stored if stored and stored.run == run and not stored.ended else None

    def end(
        self, record: Record, result: dict[str, Any], error: dict[str, Any] | None, files: Path | None = None
    ) -> None:
        """Store how a run ended. A run that was deleted or has ended already writes nothing."""
        if files:
            flush_files(files)
        with self.blobs.locked():
            if stored := self.current(record.kind, record.id, record.run):
                self._end(stored, result, error, files)
        self.board.finish(record.run)

    def cancel(self, kind: Kind, id: str) -> Record:
        """A queued job ends here. A running one is ended by its supervisor, which keeps any partial result."""
        with self.blobs.locked():
            record = self.get(kind, id)
            if not record.ended and self.board.held(record.run):
                self.blobs.write_open(record.model_copy(update={"cancelling": True}))
            elif not record.ended:
                self._end(record, {}, CANCELLED, None)
                self.board.finish(record.run)
        return record

    def delete(self, kind: Kind, id: str, cascade: bool = False) -> None:
        with self.blobs.locked():
            record = self.get(kind, id)
            dependents = self._dependents(id) if kind == "datasets" else []
            if dependents and not cascade:
                raise InUse(
                    f"{len(dependents)} resource(s) depend on this dataset. Delete them first, or add ?cascade=true.",
                    [dependent.url for dependent in dependents],
                )
            for doomed in (*dependents, record):
                if doomed.kind in ("datasets", "streams"):
                    self.cache.forget(doomed.id if doomed.kind == "datasets" else f"stream:{doomed.id}")
                self.board.redis.delete(_refusal(doomed.kind, doomed.id))
                self.blobs.delete(doomed)
                self.board.finish(doomed.run)

    def _dependents(self, dataset: str) -> list[Record]:
        records = (self.blobs.read(kind, id) for kind in get_args(Kind)[1:] for id in self.blobs.ids(kind))
        return [record for record in records if record and record.spec["dataset"] == dataset]

    def _end(self, record: Record, result: dict[str, Any], error: dict[str, Any] | None, files: Path | None) -> None:
        status = "succeeded" if error is None else "cancelled" if error["code"] == Cancelled.code else "failed"
        if error and len(result.get("path", ())) <= len(record.result.get("path", ())):
            result, files = record.result, None  # an earlier run got at least as far
        record = record.model_copy(update={"status": status, "error": error, "result": result, "cancelling": False})
        if error and error["code"] in REFUSALS:
            self.board.redis.set(_refusal(record.kind, record.id), record.model_dump_json(), ex=_REFUSAL_SECONDS)
            self.blobs.delete(record)
            return
        if record.kind == "samples" and error is None:
            self._keep_stream(record)
        self.blobs.write_ended(record, files)

    def _keep_stream(self, sample: Record) -> None:
        spec = stream_spec(sample.spec)
        known = self.blobs.read("streams", sample.result["stream"])
        if not known or known.status in ("failed", "cancelled"):
            stream = Record(kind="streams", id=sample.result["stream"], spec=spec, time_limit=sample.time_limit)
            stream.status, stream.result = "succeeded", {name: sample.result[name] for name in ("seed", "normaliser")}
            self.blobs.write_ended(stream, None)


def _refusal(kind: Kind, id: str) -> str:
    return f"{PREFIX}refused:{kind}:{id}"

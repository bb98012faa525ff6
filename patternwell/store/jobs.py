"""The life of a job: submitted, ended or cancelled, and deleted."""

import secrets
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import orjson
from redis import RedisError

from patternwell.errors import AmbiguousFile, Cancelled, InUse, InvalidFile, InvalidSpec, NotFound, NotReady, TooLarge
from patternwell.specs.datasets import DatasetInfo
from patternwell.store.blobs import Blobs
from patternwell.store.board import Board
from patternwell.store.cache import Cache
from patternwell.store.parts import stream_spec
from patternwell.store.records import Kind, Record, Run, if_open

#: A job that fails with one of these leaves only its error, for a while, for those who poll.
REFUSALS = {error.code for error in (AmbiguousFile, InvalidFile, InvalidSpec, TooLarge)}
REFUSAL_SECONDS = 3600
CANCELLED = Cancelled("The job was cancelled. Repeat the request to run it again.").problem()
Problem = dict[str, Any]


class Jobs:
    def __init__(self, blobs: Blobs, board: Board, cache_bytes: int) -> None:
        self.blobs, self.board, self.cache = blobs, board, Cache(board.redis, blobs, cache_bytes)

    def get(self, kind: Kind, id: str) -> Record:
        if record := self.blobs.read(kind, id):
            return record
        if refusal := self.blobs.bucket.get(_refusal(kind, id)):
            return Record.model_validate_json(refusal.data)
        raise NotFound(f"There is no {kind[:-1]} {id}. GET /v1/{kind} lists them.")

    def succeeded(self, kind: Kind, id: str, param: str | None = None) -> Record:
        """`param` is the request's field that gave the id."""
        try:
            record = self.get(kind, id)
        except NotFound as error:
            raise NotFound(error.detail, param=param) from None
        if record.status != "succeeded":
            state = f"is {record.status}" if record.ended else "is not finished; wait for it with `Prefer: wait=60`"
            raise NotReady(f"The {kind[:-1]} {record.url} {state}.", param=param)
        return record

    def dataset_info(self, id: str, param: str = "dataset") -> DatasetInfo:
        return DatasetInfo.model_validate(self.succeeded("datasets", id, param).result)

    def stream_spec(self, id: str) -> dict[str, Any]:
        """The seed and spec that replay a stream. An id always stands for the same, so the cache cannot be stale."""
        if cached := self.cache.get(f"stream:{id}"):
            return orjson.loads(cached)
        spec = self.succeeded("streams", id).spec
        self.cache.put(f"stream:{id}", orjson.dumps(spec))
        return spec

    def current(self, run: Run) -> Record | None:
        """The stored record, if this run of the job is still open."""
        return if_open(self.blobs.read(run.kind, run.id), run)

    def submit(
        self, record: Record, send: Callable[[Record], None], max_waiting: int, uploads: Path | None = None
    ) -> tuple[Record, bool]:
        """Queue a job, unless an equal one is under way or has succeeded. Also says whether it is new.

        Most jobs end before their request is answered. Secure one that has not before you say that it is accepted.
        """
        if (known := self.blobs.read(record.kind, record.id)) and _stands(known):
            return known, False
        self.board.admit(record.run, record.lane, max_waiting)
        try:
            self.blobs.mark(record.job, durable=bool(uploads or known))
            for path in uploads.iterdir() if uploads else ():
                self.blobs.bucket.put(f"{record.job.folder}/{path.name}", path)
            stored = self._create(record)
        except Exception:
            self.settle(record.job)
            raise
        if stored.run != record.run:
            self.blobs.settle(record.job, stored)
            self.board.finish(record.run)
            return stored, False
        send(stored)
        return stored, True

    def end(self, record: Record, result: dict[str, Any], error: Problem | None, files: Path | None = None) -> None:
        """Store how a run ended. One that was deleted or has ended already leaves nothing."""
        run, folder = record.job, record.job.folder
        if error and len(result.get("path", ())) <= len(record.result.get("path", ())):
            result, files, folder = record.result, None, record.files or ""  # an earlier run got at least as far
        if paths := list(files.iterdir()) if files else []:
            folder += f"/{secrets.token_hex(4)}"  # an attempt that was taken for dead may be writing too
            for path in paths:
                self.blobs.bucket.put(f"{folder}/{path.name}", path)
        status = "succeeded" if error is None else "cancelled" if error["code"] == Cancelled.code else "failed"
        outcome = {"status": status, "error": error, "result": result, "files": folder or None, "cancelling": False}
        ended = record.model_copy(update=outcome)
        if error and error["code"] in REFUSALS:
            self._refuse(ended)
        else:
            self._commit(ended, record.files_run)
        with suppress(RedisError):
            self.board.finish(run.name, tally=f"{run.kind} {status}")

    def cancel(self, kind: Kind, id: str) -> None:
        """A queued job ends here. A running one is ended by its supervisor, which keeps any partial result."""
        if (record := self.get(kind, id)).ended:
            return
        if self.board.held(record.run):
            cancelling = record.model_copy(update={"cancelling": True})
            self.blobs.change(kind, id, lambda known: if_open(known, record.job) and cancelling)
        else:
            self.end(record, {}, CANCELLED)

    def delete(self, kind: Kind, id: str, cascade: bool = False) -> None:
        """A job that is submitted meanwhile finds its dataset gone, or else the second search here finds the job."""
        record = self.get(kind, id)
        if kind != "datasets":
            return self._erase(record)
        seen = self._clear_dependents(id, cascade, ())

        def search_again() -> None:
            try:
                self._clear_dependents(id, cascade, seen)
            except InUse:
                self.blobs.change(kind, id, lambda known: None if known else record)
                raise

        return self._erase(record, search_again)

    def settle(self, run: Run) -> None:
        self.blobs.settle(run, self.blobs.read(run.kind, run.id))

    def _create(self, record: Record) -> Record:
        """Store a record unless one stands in its place, and return whichever does now."""
        before, after = self.blobs.change(
            record.kind,
            record.id,
            lambda known: None if known and _stands(known) else record.after(known),
            record.ended,
        )
        if after and not all(self.blobs.exists("datasets", id) for id in record.datasets):
            self._erase(after)
            raise NotFound("The dataset has just been deleted.", param="dataset")
        return after or before or record

    def _commit(self, ended: Record, earlier_files: Run | None) -> None:
        run, replaced = ended.job, earlier_files if earlier_files != ended.files_run else None
        if replaced:
            self.blobs.mark(replaced)
        if ended.kind == "samples" and not ended.error and self.current(run):
            stream = Record(
                kind="streams",
                id=ended.result["stream"],
                spec=stream_spec(ended.spec),
                status="succeeded",
                time_limit=ended.time_limit,
                result={name: ended.result[name] for name in ("seed", "normaliser")},
            )
            with suppress(NotFound):
                self._create(stream)
        before, after = self.blobs.change(run.kind, run.id, lambda known: if_open(known, run) and ended)
        for one in filter(None, (run, replaced)):
            self.blobs.settle(one, after or before)

    def _refuse(self, ended: Record) -> None:
        """The refusal is written first, so that a reader always finds it or the record."""
        if self.current(ended.job):
            self.blobs.bucket.put(_refusal(ended.kind, ended.id), ended.model_dump_json().encode())
            if self.current(ended.job):
                self.blobs.remove(ended.kind, ended.id)
        self.settle(ended.job)

    def _erase(self, record: Record, meanwhile: Callable[[], None] = lambda: None) -> None:
        runs = {record.job, record.files_run or record.job}
        for run in runs:
            with suppress(OSError):  # deleting must work on a full disk
                self.blobs.mark(run)
        self.blobs.bucket.delete(_refusal(record.kind, record.id))
        self.blobs.remove(record.kind, record.id)
        meanwhile()
        for run in runs:
            self.settle(run)
        with suppress(RedisError):
            if record.kind == "datasets":
                self.cache.forget_plans(record.id)
            elif record.kind == "streams":
                self.cache.forget(f"stream:{record.id}")
            if not record.ended:
                self.board.finish(record.run)

    def _clear_dependents(self, dataset: str, cascade: bool, seen: Container[str]) -> set[str]:
        """Returns the ids that are known not to depend on the dataset."""
        others, dependents = set(), []
        for kind in get_args(Kind)[1:]:
            for record in self.blobs.read_many(kind, [id for id in self.blobs.ids(kind) if id not in seen]):
                if dataset in record.datasets:
                    dependents.append(record.model_copy(update={"result": {}}))
                else:
                    others.add(record.id)
        if dependents and not cascade:
            raise InUse(
                f"{len(dependents)} resource(s) depend on this dataset. Delete them first, or add ?cascade=true.",
                dependents=[dependent.url for dependent in dependents],
            )
        for dependent in dependents:
            self._erase(dependent)
        return others


def _stands(record: Record) -> bool:
    return record.status in ("queued", "succeeded")


def _refusal(kind: Kind, id: str) -> str:
    return f"refused/{kind}.{id}"

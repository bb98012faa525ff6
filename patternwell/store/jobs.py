"""The life of a job of any kind: submitted, ended or cancelled, and deleted."""

import io
import secrets
from collections.abc import Callable, Container
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from redis import RedisError

from patternwell.errors import AmbiguousFile, Cancelled, InUse, InvalidFile, InvalidSpec, NotFound, NotReady, TooLarge
from patternwell.specs.base import JsonObject
from patternwell.specs.datasets import DatasetInfo
from patternwell.store.blobs import Blobs
from patternwell.store.cache import Cache
from patternwell.store.kinds import DATASETS, KINDS
from patternwell.store.parts import Piece, part_name
from patternwell.store.records import Record, Run, Status, if_open
from patternwell.store.task_state import Ending, TaskState

#: A job that fails with one of these codes leaves only its error, for a while, for those who poll.
REFUSALS = {error.code for error in (AmbiguousFile, InvalidFile, InvalidSpec, TooLarge)}
REFUSAL_SECONDS = 3600
CANCELLED = Cancelled("The job was cancelled. Repeat the request to run it again.").problem()


class Submission(NamedTuple):
    record: Record
    is_new: bool  # False if an equal job was under way or had succeeded


class Jobs:
    def __init__(self, blobs: Blobs, tasks: TaskState, cache_bytes: int) -> None:
        self.blobs = blobs
        self.tasks = tasks
        self.cache = Cache(tasks.redis, blobs, cache_bytes)

    def get(self, kind: str, id: str) -> Record:
        if record := self.blobs.read(kind, id):
            return record
        if refusal := self.blobs.bucket.get(_refusal_key(kind, id)):
            return Record.model_validate_json(refusal.data)
        raise NotFound(f"There is no {KINDS[kind].noun} {id}. GET /v1/{kind} lists them.")

    def succeeded(self, kind: str, id: str, param: str | None = None) -> Record:
        """The record of a job that must have succeeded. Errors name `param`, the request's field that gave the id."""
        try:
            record = self.get(kind, id)
        except NotFound as error:
            raise NotFound(error.detail, param=param) from None
        if record.status != "succeeded":
            state = f"is {record.status}" if record.ended else "is not finished; wait for it with `Prefer: wait=60`"
            raise NotReady(f"The {KINDS[kind].noun} {record.url} {state}.", param=param)
        return record

    def dataset_info(self, id: str, param: str = "dataset") -> DatasetInfo:
        return DatasetInfo.model_validate(self.succeeded(DATASETS.name, id, param).result)

    def read_piece(self, record: Record, piece: Piece) -> bytes:
        """A piece of a result that is stored in parts, as NDJSON."""
        if not piece.take:
            return b""
        inline = record.result.get("lines")
        key = f"{record.files}/{part_name(piece.part)}"
        try:
            file = io.BytesIO(inline.encode()) if inline else self.blobs.bucket.open(key)
        except FileNotFoundError:
            raise NotFound(f"The {KINDS[record.kind].noun} has been deleted.") from None
        with file:
            if piece.take == record.result["part_size"]:
                return file.read()
            return b"".join(islice(file, piece.skip, piece.skip + piece.take))

    def open_record(self, run: Run) -> Record | None:
        """The job's record, if this run of it is still open."""
        return if_open(self.blobs.read(run.kind, run.id), run)

    def submit(
        self, record: Record, send: Callable[[Record], None], max_waiting: int, uploads: Path | None = None
    ) -> Submission:
        """Store a job with the files in `uploads` and `send` it, unless an equal one is under way or has succeeded.

        The new record is not yet durable, since most jobs end before their request is answered. Call
        `Blobs.make_durable` before you tell a client that an open job is accepted.
        """
        known = self.blobs.read(record.kind, record.id)
        if known and _needs_no_rerun(known):
            return Submission(known, is_new=False)
        run = record.this_run
        self.tasks.admit(run.name, record.lane, max_waiting)
        try:
            self.blobs.mark_open(run, durable=bool(uploads or known))
            if uploads:
                for path in uploads.iterdir():
                    self.blobs.bucket.put(f"{run.folder}/{path.name}", path)
            stored = self._create(record)
        except Exception:
            self.clean_up(run)
            raise
        if stored.run != run.name:  # an equal request was faster
            self.blobs.clean_up(run, stored)
            self.tasks.finish(run.name)
            return Submission(stored, is_new=False)
        send(stored)
        return Submission(stored, is_new=True)

    def end(self, record: Record, result: JsonObject, error: JsonObject | None, folder: Path | None = None) -> None:
        """Store how a run ended, with the files in `folder`. A run that is no longer open leaves nothing."""
        extent = KINDS[record.kind].extent
        if error and extent(result) <= extent(record.result):  # an earlier run got at least as far
            result = record.result
            files = record.files
        else:
            files = self._store_files(record.this_run, folder)
        status = _final_status(error)
        ended = record.model_copy(
            update={"status": status, "error": error, "result": result, "files": files, "cancelling": False}
        )
        if error and error["code"] in REFUSALS:
            self._refuse(ended)
        else:
            self._commit(ended, record.files_run)
        with suppress(RedisError):
            self.tasks.finish(record.run, ending=Ending(record.kind, status))

    def cancel(self, kind: str, id: str) -> None:
        """End a queued job, or ask a running job's supervisor to end it and keep any partial result."""
        record = self.get(kind, id)
        if record.ended:
            return
        if self.tasks.is_held(record.run):
            cancelling = record.model_copy(update={"cancelling": True})
            self.blobs.change(kind, id, lambda known: cancelling if if_open(known, record.this_run) else None)
        else:
            self.end(record, {}, CANCELLED)

    def delete(self, kind: str, id: str, cascade: bool = False) -> None:
        """Delete a job. If others depend on it, raise `InUse`, or with `cascade` delete them too.

        Dependents are searched for before and after the record is removed. So one that is submitted meanwhile
        either finds the record gone, or is found by the second search.
        """
        record = self.get(kind, id)
        unrelated = self._delete_dependents(record, cascade, skip=())
        self._remove_record(record)
        try:
            self._delete_dependents(record, cascade, skip=unrelated)
        except InUse:
            self.blobs.change(kind, id, lambda known: None if known else record)
            raise
        self._remove_remains(record)

    def clean_up(self, run: Run) -> None:
        """Delete what a run has left that no record names, unless the run is still open."""
        self.blobs.clean_up(run, self.blobs.read(run.kind, run.id))

    def _create(self, record: Record) -> Record:
        """Store a record, unless an equal job is under way or has succeeded. Returns whichever is stored now."""

        def replace_if_failed(known: Record | None) -> Record | None:
            return None if known and _needs_no_rerun(known) else record.keeping_result_of(known)

        known, created = self.blobs.change(record.kind, record.id, replace_if_failed, durable=record.ended)
        if not created:
            return known or record
        for needed in KINDS[record.kind].dependencies(record):
            if not self.blobs.exists(needed.kind, needed.id):
                self._remove_record(created)
                self._remove_remains(created)
                raise NotFound(f"The {KINDS[needed.kind].noun} has just been deleted.", param=needed.param)
        return created

    def _store_files(self, run: Run, folder: Path | None) -> str:
        """Put a result's files into the blob store, and return the folder that holds them there."""
        paths = list(folder.iterdir()) if folder else []
        if not paths:
            return run.folder
        own_folder = f"{run.folder}/{secrets.token_hex(4)}"  # an attempt that was taken for dead may be writing too
        for path in paths:
            self.blobs.bucket.put(f"{own_folder}/{path.name}", path)
        return own_folder

    def _commit(self, ended: Record, earlier_files_run: Run | None) -> None:
        """Write an ended record if its run is still open, and delete the files that the stored record does not name."""
        run = ended.this_run
        runs_to_clean = [run]
        if earlier_files_run and earlier_files_run != ended.files_run:
            self.blobs.mark_open(earlier_files_run)
            runs_to_clean.append(earlier_files_run)
        byproduct = None if ended.error else KINDS[ended.kind].byproduct(ended)
        if byproduct and self.open_record(run):
            with suppress(NotFound):
                self._create(byproduct)
        before, after = self.blobs.change(run.kind, run.id, lambda known: ended if if_open(known, run) else None)
        for finished in runs_to_clean:
            self.blobs.clean_up(finished, after or before)

    def _refuse(self, ended: Record) -> None:
        """Replace a record by its refusal. The refusal is written first, so that a reader always finds one of them."""
        run = ended.this_run
        if self.open_record(run):
            self.blobs.bucket.put(_refusal_key(ended.kind, ended.id), ended.model_dump_json().encode())
            if self.open_record(run):
                self.blobs.remove(ended.kind, ended.id)
        self.clean_up(run)

    def _remove_record(self, record: Record) -> None:
        """The first half of deleting. Its markers let the reconciler do the second half, should this process die."""
        for run in _runs_of(record):
            with suppress(OSError):  # deleting must work on a full disk
                self.blobs.mark_open(run)
        self.blobs.bucket.delete(_refusal_key(record.kind, record.id))
        self.blobs.remove(record.kind, record.id)

    def _remove_remains(self, record: Record) -> None:
        """The second half of deleting: the job's files, and what Redis holds of it."""
        for run in _runs_of(record):
            self.clean_up(run)
        with suppress(RedisError):
            KINDS[record.kind].forget_cached(self.cache, record.id)
            if not record.ended:
                self.tasks.finish(record.run)

    def ids(self, kind: str, dataset: str | None = None) -> list[str]:
        """A kind's jobs, newest first: all, or those of one dataset. Among datasets, that is the dataset itself."""
        ids = self.blobs.ids(kind)
        if dataset is None:
            return ids
        if kind == DATASETS.name:
            return [id for id in ids if id == dataset]
        return [
            record.id
            for record in self.blobs.read_many(kind, ids)
            if any(dependency.id == dataset for dependency in KINDS[kind].dependencies(record))
        ]

    def _delete_dependents(self, needed: Record, cascade: bool, skip: Container[str]) -> set[str]:
        """Delete the jobs that depend on one, or raise `InUse`. Returns the ids of the jobs found not to."""
        unrelated = set()
        dependents = []
        for kind in KINDS.values():
            if needed.kind not in kind.depends_on.values():
                continue
            ids = [id for id in self.blobs.ids(kind.name) if id not in skip]
            for record in self.blobs.read_many(kind.name, ids):
                if any(dependency.id == needed.id for dependency in kind.dependencies(record)):
                    dependents.append(record.model_copy(update={"result": {}}))  # results could fill the memory
                else:
                    unrelated.add(record.id)
        if dependents and not cascade:
            raise InUse(
                f"{len(dependents)} resource(s) depend on this {KINDS[needed.kind].noun}. "
                "Delete them first, or add ?cascade=true.",
                dependents=[dependent.url for dependent in dependents],
            )
        for dependent in dependents:
            self._remove_record(dependent)
            self._delete_dependents(dependent, cascade, skip=())
            self._remove_remains(dependent)
        return unrelated


def _needs_no_rerun(record: Record) -> bool:
    return record.status in ("queued", "succeeded")


def _final_status(error: JsonObject | None) -> Status:
    if error is None:
        return "succeeded"
    return "cancelled" if error["code"] == Cancelled.code else "failed"


def _runs_of(record: Record) -> set[Run]:
    """The job's latest run, and the earlier one whose files it still shows, if any."""
    return {record.this_run, record.files_run or record.this_run}


def _refusal_key(kind: str, id: str) -> str:
    return f"refused/{kind}.{id}"

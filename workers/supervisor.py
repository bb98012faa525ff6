"""What a Celery worker does with a message: claim the task, hand it to the runner, and store how it ended."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import orjson
from redis import RedisError

from patternwell.store import fit_files
from patternwell.store.blobs import discard
from patternwell.store.board import MAX_ATTEMPTS
from patternwell.store.errors import WorkerLost
from patternwell.store.jobs import CANCELLED, Jobs
from patternwell.store.records import Kind, Record
from workers.process import Crash, Outcome, RunnerProcess
from workers.queue import REPLY, REQUEST, Queue, write_json

_GIVEN_UP = WorkerLost(f"Workers died {MAX_ATTEMPTS} times while running this. Their logs may say why.").problem()
_SUPERSEDED = WorkerLost("Another worker has taken over.").problem()


class Supervisor:
    def __init__(self, jobs: Jobs, queue: Queue, runner: RunnerProcess) -> None:
        self._jobs, self._queue, self._runner = jobs, queue, runner
        self._held: tuple[str, int, Path] | None = None
        self._superseded = False

    def run_job(self, kind: Kind, id: str, run: str) -> None:
        record = self._jobs.current(kind, id, run)
        if not record or not (attempt := self._jobs.board.claim(run)):
            return
        folder = self._jobs.blobs.new_scratch()
        self._held, self._superseded = (run, attempt, folder), False
        try:
            if attempt > MAX_ATTEMPTS or record.cancelling:
                outcome = Outcome(error=CANCELLED if record.cancelling else _GIVEN_UP)
            else:
                self._report(run, {"progress": 0.0})
                self._invite_help(record, folder)
                outcome = self._run(kind, {"id": id, **record.spec}, folder, record.time_limit, record)
            if outcome.error and kind == "fits":
                outcome = outcome._replace(result=fit_files.summary(folder, record.spec["max_terms"]))
            self.renew_lease()
            if not self._superseded:
                self._jobs.end(record, outcome.result, outcome.error, folder)
        finally:
            self._held = None
            discard(folder)

    def run_call(self, name: str) -> None:
        """A call's folder is the API's to remove. That it is gone means that nobody waits any more."""
        folder = self._jobs.blobs.scratch(name)
        if (folder / REPLY).exists() or not (attempt := self._jobs.board.claim(name)):
            return
        self._held, self._superseded = (name, attempt, folder), False
        try:
            with suppress(FileNotFoundError):
                call, outcome = orjson.loads((folder / REQUEST).read_bytes()), Outcome(error=_GIVEN_UP)
                if attempt <= MAX_ATTEMPTS:
                    outcome = self._run(call["handler"], call["arguments"], folder, call["time_limit"])
                write_json(folder / REPLY, outcome._asdict())
        finally:
            self._held = None
        self._jobs.board.finish(name)

    def assist(self, kind: Kind, id: str, run: str, name: str) -> None:
        """Draw parts of another worker's sample. That worker redoes whatever fails here."""
        if record := self._jobs.current(kind, id, run):
            with suppress(Crash):
                folder = self._jobs.blobs.scratch(name)
                self._runner.run("parts", record.spec, folder, record.time_limit, lambda event: None, lambda: None)

    def renew_lease(self) -> None:
        """Called from the heartbeat thread too. While Redis is down, the blob store's own check must do."""
        if held := self._held:
            with suppress(RedisError, FileNotFoundError):
                if not self._jobs.board.renew(*held[:2]) and held is self._held:
                    self._superseded = True
                os.utime(held[2])

    def _invite_help(self, record: Record, folder: Path) -> None:
        if record.kind == "samples" and record.lane == "long":
            for _ in range(self._jobs.board.ready_workers("long") - 1):
                self._queue.send_assist(record, folder)

    def _run(
        self, handler: str, arguments: dict[str, Any], folder: Path, time_limit: float, record: Record | None = None
    ) -> Outcome:
        def objection() -> dict[str, Any] | None:
            if self._superseded:
                return _SUPERSEDED
            if record is None:
                return None if folder.exists() else CANCELLED
            current = self._jobs.current(record.kind, record.id, record.run)
            return CANCELLED if current is None or current.cancelling else None

        report = partial(self._report, record.run if record else folder.name)
        for _ in range(2):
            try:
                return self._runner.run(handler, arguments, folder, time_limit, report, objection)
            except Crash as crash:
                error = crash.error
                if crash.own_fault:
                    break
        return Outcome(error=error.problem())

    def _report(self, task: str, event: dict[str, Any]) -> None:
        with suppress(RedisError):
            self._jobs.board.report(task, event)

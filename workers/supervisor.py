"""What a Celery worker does with a message: claim the task, hand it to the runner, and store how it ended."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from kombu.exceptions import OperationalError
from redis import RedisError
from structlog.contextvars import bound_contextvars

from patternwell.errors import PatternwellError, StorageFull, WorkerLost, known_error
from patternwell.store import fit_files
from patternwell.store.board import MAX_ATTEMPTS
from patternwell.store.jobs import CANCELLED, Jobs
from patternwell.store.records import Kind, Lane, Record, Run
from patternwell.store.scratch import discard
from workers.logs import log
from workers.process import Crash, Message, Outcome, RunnerProcess
from workers.queue import BODY, Queue, body_key

_GIVEN_UP = WorkerLost(f"Workers died {MAX_ATTEMPTS} times while running this. Their logs may say why.").problem()
#: Reasons to stop that do not end the task.
_SUPERSEDED, _DRAINING, _TOO_SLOW = ({"code": code} for code in ("superseded", "draining", "too_slow"))
#: How long a task may hold the worker of the short lane while others wait for it.
SHORT_SECONDS = 2


@dataclass
class _Hold:
    task: Run | str
    lane: Lane
    request: Message
    attempt: int = 0
    superseded: bool = False
    helpers: list[str] = field(default_factory=list)
    since: float = field(default_factory=time.monotonic)

    @property
    def name(self) -> str:
        return self.task.name if isinstance(self.task, Run) else self.task


class Supervisor:
    def __init__(self, name: str, lanes: list[Lane], jobs: Jobs, queue: Queue, runner: RunnerProcess) -> None:
        self._name, self._lanes, self._jobs, self._queue, self._runner = name, lanes, jobs, queue, runner
        self._board = jobs.board
        self._hold: _Hold | None = None
        #: When a draining worker hands back whatever it still holds.
        self.stop_at = math.inf

    def run_job(self, kind: Kind, id: str, run: str) -> None:
        if not (record := self._jobs.current(job := Run(kind, id, run))):
            return

        def cancelled() -> bool:
            return not (current := self._jobs.current(job)) or current.cancelling

        request = {"handler": kind, "arguments": record.spec, "time_limit": record.time_limit, "run": list(job)}
        hold = _Hold(job, record.lane, request | {"ids": {"job": id, "kind": kind, "request_id": record.request_id}})
        with self._holding(hold) as folder:
            if not folder:
                return
            outcome = Outcome(error=CANCELLED) if record.cancelling else self._run(hold, folder, cancelled)
            if outcome is None:  # the job may have ended or been deleted since this attempt's last write
                self._jobs.settle(job)
                return
            if outcome.error and kind == "fits":
                outcome = outcome._replace(result=fit_files.summary(folder, record.spec["max_terms"]))
            self._store(hold, record, outcome, folder)

    def run_call(self, name: str) -> None:
        if not (request := self._board.request(name)):
            return
        hold = _Hold(name, request["lane"], request)
        with self._holding(hold) as folder:
            if folder and (outcome := self._run(hold, folder, lambda: not self._board.wanted(name))):
                self._board.finish(name, outcome.error or self._deliver(name, folder / BODY))
        if helped := request.get("run"):  # its job may have been deleted just before its last write
            self._jobs.settle(Run(*helped))

    def beat(self) -> bool:
        """Renew the lease, and say what this worker is ready for. Another thread calls this every second."""
        if hold := self._hold:
            if not self._board.renew(hold.name, hold.attempt):
                hold.superseded = True
            for helper in hold.helpers:
                self._board.keep_wanting(helper)
        ready = self._runner.ready and self.stop_at == math.inf
        idle = "long" in self._lanes and not (hold and hold.lane == "long")
        self._board.mark_ready(self._name, [] if not ready else [*self._lanes, "idle"] if idle else self._lanes)
        return ready

    @cached_property
    def _folder(self) -> Path:
        (folder := Path(self._jobs.blobs.scratch.name())).mkdir()
        return folder

    def _empty_folder(self) -> None:
        for path in self._folder.iterdir():
            discard(path)

    @contextmanager
    def _holding(self, hold: _Hold) -> Iterator[Path | None]:
        """A scratch folder for the task's files, or None if another worker holds the task."""
        with bound_contextvars(**hold.request["ids"]):
            if not (attempt := self._board.claim(hold.name)):
                yield None
                return
            hold.attempt, self._hold = attempt, hold
            try:
                if hold.lane == "long":
                    self.beat()
                    self._hear(hold, {"progress": {"progress": 0.0}})
                yield self._folder
            finally:
                self._hold = None
                self._empty_folder()
                with suppress(RedisError):
                    for helper in hold.helpers:
                        self._board.withdraw(helper)
                    if hold.lane == "long":
                        self.beat()

    def _run(self, hold: _Hold, folder: Path, cancelled: Callable[[], bool]) -> Outcome | None:
        """None if the task is now another worker's."""

        def objection() -> Message | None:
            if hold.superseded or time.monotonic() > self.stop_at:
                return _SUPERSEDED if hold.superseded else _DRAINING
            with suppress(RedisError, PatternwellError):  # the work goes on while Redis or the store is away
                if cancelled():
                    return CANCELLED
                if self._lanes == ["short"] and time.monotonic() > hold.since + SHORT_SECONDS:
                    return _TOO_SLOW if self._board.waiting("short") else None
            return None

        outcome = Outcome(error=_GIVEN_UP)
        for _ in range(2 if hold.attempt <= MAX_ATTEMPTS else 0):
            try:
                outcome = self._runner.run(hold.request, folder, lambda said: self._hear(hold, said), objection)
                break
            except Crash as crash:
                outcome = Outcome(error=crash.error.problem())
                if crash.own_fault:
                    break
        if outcome.error in (_DRAINING, _TOO_SLOW):
            log.info("handed_back", reason=outcome.error and outcome.error["code"])
            self._hold = None
            self._board.hand_back(hold.name, hold.attempt)
            self._queue.send_again(hold.task, "long" if outcome.error is _TOO_SLOW else hold.lane)
            return None
        return None if hold.superseded else outcome

    def _hear(self, hold: _Hold, message: Message) -> None:
        with suppress(RedisError, OperationalError):
            if "progress" in message:
                self._board.report(hold.name, message["progress"])
            else:
                hold.helpers.append(name := message["invite"].pop("name"))
                self._queue.send_call(name, hold.request | message["invite"] | {"lane": "long"}, "long")

    def _store(self, hold: _Hold, record: Record, outcome: Outcome, folder: Path) -> None:
        """A store that is away is waited for. On a full disk the job fails, and the reserve makes room to say so."""
        while not hold.superseded and time.monotonic() < self.stop_at + 1:
            try:
                self._jobs.end(record, outcome.result, outcome.error, folder)
            except (OSError, PatternwellError) as error:
                log.warning("result_not_stored", error=str(error))
                if isinstance(known := known_error(error), StorageFull):
                    outcome = Outcome(error=known.problem())
                    self._empty_folder()
                    self._jobs.blobs.scratch.spend_reserve()
                time.sleep(0.5)
            else:
                seconds, code = round(time.monotonic() - hold.since, 4), outcome.error and outcome.error["code"]
                return log.info("job_ended", error=code, attempt=hold.attempt, seconds=seconds)
        return None

    def _deliver(self, call: str, body: Path) -> dict[str, Any] | None:
        """Pass a call's answer to whoever still waits for it. Returns the error, if that fails."""
        try:
            if body.exists() and self._board.wanted(call):
                self._jobs.blobs.bucket.put(body_key(call), body, durable=False)
        except (OSError, PatternwellError) as error:
            return (known_error(error) or PatternwellError("The answer could not be stored.")).problem()
        return None

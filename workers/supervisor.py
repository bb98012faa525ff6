"""What a Celery worker does with a message: claim the task, hand it to the runner, and store how it ended."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from kombu.exceptions import OperationalError
from redis import RedisError
from structlog.contextvars import bound_contextvars

from patternwell.errors import PatternwellError, StorageFull, WorkerLost, known_error
from patternwell.specs.base import JsonObject
from patternwell.store.jobs import CANCELLED, Jobs
from patternwell.store.kinds import KINDS
from patternwell.store.records import Lane, Record, Run
from patternwell.store.scratch import discard
from patternwell.store.task_state import MAX_ATTEMPTS, Role
from workers.calls import ANSWER_FILE, call_key
from workers.logs import log
from workers.messages import Assignment, Invitation, Outcome, Progress, Task
from workers.process import Crash, RunnerProcess
from workers.queue import Queue, task_name

_GIVEN_UP = WorkerLost(f"Workers died {MAX_ATTEMPTS} times while running this. Their logs may say why.").problem()
# These reasons to stop the runner do not end the task. Another worker has it, or will get it.
_SUPERSEDED = {"code": "superseded"}
_DRAINING = {"code": "draining"}
_TOO_SLOW = {"code": "too_slow"}
#: How long a task may hold the worker of the short lane while others wait for it.
SHORT_SECONDS = 2
#: A task whose runner crashes gets one more, if the crash may not have been its fault.
_MAX_RUNNERS = 2


@dataclass
class _Claim:
    """This worker's attempt at a task."""

    address: Run | str  # what its message holds: a job's run, or a call's name
    task: Task
    is_unwanted: Callable[[], bool]  # whether it has been cancelled, deleted or withdrawn
    attempt: int = 0
    superseded: bool = False  # a later attempt has taken over
    helper_calls: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    @property
    def name(self) -> str:
        return task_name(self.address)


class Supervisor:
    def __init__(self, name: str, lanes: list[Lane], jobs: Jobs, queue: Queue, runner: RunnerProcess) -> None:
        self._name = name
        self._lanes = lanes
        self._jobs = jobs
        self._tasks = jobs.tasks
        self._queue = queue
        self._runner = runner
        self._claim: _Claim | None = None
        #: When a draining worker hands back whatever it still holds.
        self.stop_at = math.inf

    def run_job(self, kind: str, id: str, run_name: str) -> None:
        run = Run(kind, id, run_name)
        record = self._jobs.open_record(run)
        if not record:
            return

        def is_unwanted() -> bool:
            current = self._jobs.open_record(run)
            return current is None or current.cancelling

        claim = _Claim(run, _task_of(record), is_unwanted)
        with self._claiming(claim) as claimed:
            if not claimed:
                return
            outcome = Outcome(error=CANCELLED) if record.cancelling else self._run(claim)
            if outcome is None:  # the job may have ended or been deleted since this attempt's last write
                self._jobs.clean_up(run)
                return
            if outcome.error:
                outcome = Outcome(KINDS[kind].partial_result(record.spec, self._folder), outcome.error)
            self._store(claim, record, outcome)

    def run_call(self, name: str) -> None:
        request = self._tasks.call_request(name)
        if not request:
            return
        task = Task.model_validate_json(request)
        claim = _Claim(name, task, is_unwanted=lambda: not self._tasks.is_wanted(name))
        with self._claiming(claim) as claimed:
            outcome = self._run(claim) if claimed else None
            if outcome:
                self._tasks.finish(name, outcome.error or self._deliver_answer(name))
        if task.run:  # the job that it helped may have been deleted just before the call's last write
            self._jobs.clean_up(task.run)

    def beat(self) -> bool:
        """Renew the lease, say what this worker is ready for, and return whether it is ready.

        Another thread calls this every second.
        """
        claim = self._claim
        if claim:
            if not self._tasks.renew(claim.name, claim.attempt):
                claim.superseded = True
            for call in claim.helper_calls:
                self._tasks.keep_wanting(call)
        roles: list[Role] = [*self._lanes]
        holds_long_task = claim is not None and claim.task.lane == "long"
        if "long" in self._lanes and not holds_long_task:
            roles.append("idle")
        ready = self._runner.ready and self.stop_at == math.inf
        self._tasks.mark_ready(self._name, roles if ready else [])
        return ready

    @cached_property
    def _folder(self) -> Path:
        """The scratch folder for the files of the task at hand."""
        folder = Path(self._jobs.blobs.scratch.path())
        folder.mkdir()
        return folder

    def _empty_folder(self) -> None:
        for path in self._folder.iterdir():
            discard(path)

    @contextmanager
    def _claiming(self, claim: _Claim) -> Iterator[bool]:
        """Hold a task for the length of the `with` block. Gives False if another worker holds it."""
        with bound_contextvars(**claim.task.log_fields):
            claim.attempt = self._tasks.claim(claim.name)
            if not claim.attempt:
                yield False
                return
            self._claim = claim
            is_long = claim.task.lane == "long"
            try:
                if is_long:  # say at once that this worker is no longer idle, and that the task runs
                    self.beat()
                    self._pass_on(claim, Progress(0.0))
                yield True
            finally:
                self._claim = None
                self._empty_folder()
                with suppress(RedisError):
                    for call in claim.helper_calls:
                        self._tasks.withdraw(call)
                    if is_long:
                        self.beat()

    def _run(self, claim: _Claim) -> Outcome | None:
        """How the task ended, or None if it is now another worker's."""
        outcome = self._run_in_runner(claim) if claim.attempt <= MAX_ATTEMPTS else Outcome(error=_GIVEN_UP)
        if outcome.error is _DRAINING or outcome.error is _TOO_SLOW:
            log.info("handed_back", reason=outcome.error["code"])
            self._claim = None
            self._tasks.hand_back(claim.name, claim.attempt)
            self._queue.send_again(claim.address, "long" if outcome.error is _TOO_SLOW else claim.task.lane)
            return None
        return None if claim.superseded else outcome

    def _run_in_runner(self, claim: _Claim) -> Outcome:
        assignment = Assignment(task=claim.task, folder=self._folder)
        for _ in range(_MAX_RUNNERS):
            try:
                return self._runner.run(assignment, partial(self._pass_on, claim), partial(self._reason_to_stop, claim))
            except Crash as crash:
                error = crash.error
                if not crash.worth_retrying:
                    break
        return Outcome(error=error.problem())

    def _reason_to_stop(self, claim: _Claim) -> JsonObject | None:
        if claim.superseded:
            return _SUPERSEDED
        if time.monotonic() > self.stop_at:
            return _DRAINING
        with suppress(RedisError, PatternwellError):  # the work goes on while Redis or the store is away
            if claim.is_unwanted():
                return CANCELLED
            overstayed = self._lanes == ["short"] and time.monotonic() > claim.started + SHORT_SECONDS
            if overstayed and self._tasks.n_waiting("short"):
                return _TOO_SLOW
        return None

    def _pass_on(self, claim: _Claim, reply: Progress | Invitation) -> None:
        """Publish the runner's progress, or send its call for help. Either may be lost."""
        with suppress(RedisError, OperationalError):
            if isinstance(reply, Progress):
                self._tasks.report(claim.name, reply.fraction, reply.details)
            else:
                claim.helper_calls.append(reply.call_name)
                changes = {"handler": reply.handler, "arguments": reply.arguments, "lane": "long"}
                self._queue.send_call(reply.call_name, claim.task.model_copy(update=changes))

    def _store(self, claim: _Claim, record: Record, outcome: Outcome) -> None:
        """Store a job's outcome, and wait for a store that is away.

        On a full disk the job fails, and the reserve makes room to record that.
        """
        while not claim.superseded and time.monotonic() < self.stop_at + 1:
            try:
                self._jobs.end(record, outcome.result, outcome.error, self._folder)
            except (OSError, PatternwellError) as error:
                log.warning("result_not_stored", error=str(error))
                known = known_error(error)
                if isinstance(known, StorageFull):
                    outcome = Outcome(error=known.problem())
                    self._empty_folder()
                    self._jobs.blobs.scratch.spend_reserve()
                time.sleep(0.5)
            else:
                code = outcome.error["code"] if outcome.error else None
                seconds = round(time.monotonic() - claim.started, 4)
                log.info("job_ended", error=code, attempt=claim.attempt, seconds=seconds)
                return

    def _deliver_answer(self, call: str) -> JsonObject | None:
        """Pass a call's answer to whoever still waits for it. Returns the error, if that fails."""
        answer = self._folder / ANSWER_FILE
        try:
            if answer.exists() and self._tasks.is_wanted(call):
                self._jobs.blobs.bucket.put(call_key(call), answer, durable=False)
        except (OSError, PatternwellError) as error:
            return (known_error(error) or PatternwellError("The answer could not be stored.")).problem()
        return None


def _task_of(record: Record) -> Task:
    return Task(
        handler=record.kind,
        arguments=record.spec,
        time_limit=record.time_limit,
        lane=record.lane,
        log_fields={"job": record.id, "kind": record.kind, "request_id": record.request_id},
        run=record.this_run,
        replay=record.replay,
    )

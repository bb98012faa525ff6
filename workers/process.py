"""A supervisor's hold on its runner: start it, watch it, and stop it when it must."""

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from patternwell.errors import MemoryLimit, PatternwellError, TimeLimit, WorkerLost
from patternwell.specs.base import JsonObject
from workers.crashes import EXIT_OUT_OF_MEMORY, NativeOutput, describe_exit
from workers.logs import log
from workers.messages import Assignment, Invitation, Outcome, Progress, Reply, decode_reply
from workers.settings import Settings

#: Asks a runner to drop its work. A kernel heeds no signal until it returns, so after a second the runner is killed.
INTERRUPT = signal.SIGUSR1
_INTERRUPT_SECONDS = 1
#: How often a busy runner is checked on.
_TICK_SECONDS = 0.2
#: Each thread's stack and heap count against the memory limit, and the workers already fill the cores.
_THREADS = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2", "TOKIO_WORKER_THREADS": "2"}
_COMMAND = (sys.executable, "-P", "-m", "workers.runner")

Listener = Callable[[Progress | Invitation], None]


class Crash(Exception):
    """The runner ended by itself, or outgrew its memory."""

    def __init__(self, error: PatternwellError, worth_retrying: bool) -> None:
        super().__init__(error.detail)
        self.error = error
        self.worth_retrying = worth_retrying


class _Child:
    """One runner, from its start to its end, and the pipes to it."""

    def __init__(self, command: Sequence[str], settings: Settings) -> None:
        self.native_output = NativeOutput()
        descriptor = self.native_output.writing_end
        try:
            self.process = subprocess.Popen(
                [*command, str(descriptor)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[descriptor],
                env=_THREADS | settings.environment(),
            )
        finally:
            os.close(descriptor)
        #: None until the runner is ready.
        self.max_resident_bytes: int | None = None
        self.has_run_a_task = False
        self._unfinished_line = b""

    def send(self, assignment: Assignment) -> None:
        assert self.process.stdin
        self.native_output.forget()
        with suppress(BrokenPipeError):  # `receive` will find that the runner is gone
            self.process.stdin.write(assignment.model_dump_json().encode() + b"\n")
            self.process.stdin.flush()

    def receive(self, timeout: float | None) -> list[Reply]:
        """The replies that come next, which may be none. Raises EOFError if the runner has ended."""
        assert self.process.stdout
        readable, _, _ = select.select([self.process.stdout], [], [], timeout)
        if not readable:
            return []
        data = os.read(self.process.stdout.fileno(), 2**16)
        if not data:
            raise EOFError
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        return [decode_reply(line) for line in lines]

    def wait_for_outcome(self, seconds: float, listener: Listener) -> Outcome | None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            for reply in self.receive(left):
                if isinstance(reply, Outcome):
                    self.has_run_a_task = True
                    return reply
                if isinstance(reply, Progress | Invitation):
                    listener(reply)
        return None

    def resident_bytes(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).memory_info().rss
        return 0


class RunnerProcess:
    """A worker's runner, which is replaced whenever it ends."""

    def __init__(self, settings: Settings, command: Sequence[str] = _COMMAND) -> None:
        self._settings = settings
        self._command = command
        self._child: _Child | None = None

    @property
    def ready(self) -> bool:
        child = self._child  # another thread may replace it
        return child is not None and child.max_resident_bytes is not None and child.process.poll() is None

    def ensure_ready(self) -> None:
        """Start a runner if there is none, and wait until its kernels are loaded."""
        if self.ready:
            return
        self.kill()
        child = self._child = _Child(self._command, self._settings)
        try:
            while not child.receive(timeout=None):
                pass
        except EOFError:
            raise self._crash(child, self._why_it_ended(child)) from None
        child.max_resident_bytes = child.resident_bytes() + self._settings.job_memory_mb * 2**20

    def run(
        self, assignment: Assignment, listener: Listener, reason_to_stop: Callable[[], JsonObject | None]
    ) -> Outcome:
        """Have the runner do a task, or raise `Crash`.

        `reason_to_stop` is asked five times a second. If it gives an error, the task is stopped and ends with it.
        """
        self.ensure_ready()
        child = self._child
        assert child
        assert child.max_resident_bytes
        child.send(assignment)
        time_limit = assignment.task.time_limit
        deadline = time.monotonic() + time_limit
        while True:
            try:
                outcome = child.wait_for_outcome(min(_TICK_SECONDS, deadline - time.monotonic()), listener)
            except EOFError:
                raise self._crash(child, self._why_it_ended(child)) from None
            if outcome:
                return outcome
            if child.resident_bytes() > child.max_resident_bytes:
                raise self._crash(child, self._out_of_memory())
            error = _too_late(time_limit) if time.monotonic() >= deadline else reason_to_stop()
            if error:
                self._interrupt(child)
                return Outcome(error=error)

    def kill(self) -> None:
        child = self._child
        self._child = None
        if child:
            child.process.kill()
            child.process.communicate()

    def _interrupt(self, child: _Child) -> None:
        with suppress(EOFError):
            for _ in range(round(_INTERRUPT_SECONDS / _TICK_SECONDS)):
                child.process.send_signal(INTERRUPT)
                if child.wait_for_outcome(_TICK_SECONDS, listener=lambda reply: None):
                    return
        self.kill()

    def _why_it_ended(self, child: _Child) -> PatternwellError:
        code = child.process.wait()
        if code == EXIT_OUT_OF_MEMORY or child.native_output.tells_of_failed_allocation():
            return self._out_of_memory()
        return WorkerLost(describe_exit(code))

    def _crash(self, child: _Child, error: PatternwellError) -> Crash:
        """The task may be blameless if earlier tasks left things in the runner, or if another process killed it."""
        code = child.process.poll()
        log.warning("runner_lost", exit_code=code)
        self.kill()
        return Crash(error, worth_retrying=child.has_run_a_task or code == -signal.SIGKILL)

    def _out_of_memory(self) -> MemoryLimit:
        return MemoryLimit(
            f"The job needs more than its {self._settings.job_memory_mb} MB. Ask for less, or start the workers "
            "with a larger PATTERNWELL_JOB_MEMORY_MB."
        )


def _too_late(time_limit: float) -> JsonObject:
    return TimeLimit(f"The job ran past its time limit of {time_limit:g} s.", param="time_limit").problem()

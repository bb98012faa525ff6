"""A supervisor's hold on its runner: start it, watch it, and stop it when it must."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import psutil

from patternwell.errors import MemoryLimit, PatternwellError, TimeLimit, WorkerLost
from workers.logs import log
from workers.settings import Settings

#: Asks a runner to drop its work. A kernel heeds no signal until it returns, so after a second the runner is killed.
INTERRUPT = signal.SIGUSR1
_TICK_SECONDS, _INTERRUPT_SECONDS = 0.2, 1
#: Each thread's stack and heap count against the memory limit, and the workers already fill the cores.
_THREADS = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2", "TOKIO_WORKER_THREADS": "2"}
Message = dict[str, Any]


class Outcome(NamedTuple):
    result: dict[str, Any] = {}
    error: dict[str, Any] | None = None


class Crash(Exception):
    """The runner ended by itself, or outgrew its memory."""

    def __init__(self, error: PatternwellError, own_fault: bool) -> None:
        self.error, self.own_fault = error, own_fault


class RunnerProcess:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._pending, self._fresh, self._max_resident = b"", True, 0

    @property
    def ready(self) -> bool:
        return bool((process := self._process) and self._max_resident and process.poll() is None)

    def ensure_ready(self) -> None:
        """Start a runner if there is none, and wait until its kernels are loaded."""
        if self.ready:
            return
        self.kill()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "workers.runner"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_THREADS | self._settings.environment(),
        )
        self._pending, self._fresh = b"", True
        while not self._receive():
            pass
        self._max_resident = self._resident() + self._settings.job_memory_mb * 2**20

    def run(
        self, request: Message, folder: Path, hear: Callable[[Message], None], objection: Callable[[], Message | None]
    ) -> Outcome:
        """Run a handler. `objection` is asked five times a second, and gives an error if the work must stop."""
        self.ensure_ready()
        assert self._process
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # reading will find that the runner is gone
            self._process.stdin.write(orjson.dumps(request | {"folder": str(folder)}) + b"\n")
            self._process.stdin.flush()
        deadline = time.monotonic() + request["time_limit"]
        while not (outcome := self._listen(min(time.monotonic() + _TICK_SECONDS, deadline), hear)):
            if self._resident() > self._max_resident:
                raise self._crash(self._out_of_memory())
            late = TimeLimit(f"The job ran past its time limit of {request['time_limit']:g} s.", param="time_limit")
            if error := late.problem() if time.monotonic() >= deadline else objection():
                self._interrupt()
                return Outcome(error=error)
        self._fresh = False
        return outcome

    def kill(self) -> None:
        process, self._process, self._max_resident = self._process, None, 0
        if process:
            process.kill()
            process.communicate()

    def _listen(self, until: float, hear: Callable[[Message], None]) -> Outcome | None:
        while (left := until - time.monotonic()) > 0:
            for message in self._receive(left):
                if "result" in message or "error" in message:
                    return Outcome(**message)
                hear(message)
        return None

    def _interrupt(self) -> None:
        assert self._process
        with contextlib.suppress(Crash):
            for _ in range(round(_INTERRUPT_SECONDS / _TICK_SECONDS)):
                self._process.send_signal(INTERRUPT)
                if self._listen(time.monotonic() + _TICK_SECONDS, lambda message: None):
                    self._fresh = False
                    return
        self.kill()

    def _receive(self, timeout: float | None = None) -> list[Message]:
        assert self._process
        assert self._process.stdout
        if select.select([self._process.stdout], [], [], timeout)[0]:
            if not (data := os.read(self._process.stdout.fileno(), 2**16)):
                code = self._process.wait()
                starved = code in (-signal.SIGABRT, -signal.SIGKILL, 1)  # polars, the kernel, OpenBLAS
                raise self._crash(self._out_of_memory() if starved else WorkerLost(f"The runner ended with {code}."))
            self._pending += data
        *lines, self._pending = self._pending.split(b"\n")
        return [orjson.loads(line) for line in lines]

    def _resident(self) -> int:
        assert self._process
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0

    def _crash(self, error: PatternwellError) -> Crash:
        """The job may be blameless if earlier jobs had left things in the runner, or if another killed it."""
        code = self._process and self._process.poll()
        log.warning("runner_lost", exit_code=code)
        self.kill()
        return Crash(error, self._fresh and code != -signal.SIGKILL)

    def _out_of_memory(self) -> MemoryLimit:
        return MemoryLimit(
            f"The job needs more than its {self._settings.job_memory_mb} MB. Ask for less, or start the workers "
            "with a larger PATTERNWELL_JOB_MEMORY_MB."
        )

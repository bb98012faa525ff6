"""A supervisor's hold on its runner: start it, watch it, and kill it when it must stop."""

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

from patternwell.errors import MemoryLimit, PatternwellError, TimeLimit
from patternwell.store.errors import WorkerLost
from workers.settings import Settings

_TICK_SECONDS = 0.1
#: Each thread's stack and heap count against the memory limit, and the workers already fill the cores.
_THREADS = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2"}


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

    def ensure_ready(self) -> None:
        """Start a runner if there is none, and wait until its kernels are loaded."""
        if self._process and self._process.poll() is None:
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
        self,
        handler: str,
        arguments: dict[str, Any],
        folder: Path,
        time_limit: float,
        report: Callable[[dict[str, Any]], None],
        objection: Callable[[], dict[str, Any] | None],
    ) -> Outcome:
        """Run a handler. `objection` is asked ten times a second, and gives an error if the work must stop."""
        self.ensure_ready()
        assert self._process
        assert self._process.stdin
        request = {"handler": handler, "arguments": arguments, "folder": str(folder)}
        with contextlib.suppress(BrokenPipeError):  # reading will find that the runner is gone
            self._process.stdin.write(orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE))
            self._process.stdin.flush()
        deadline, next_check = time.monotonic() + time_limit, time.monotonic() + min(_TICK_SECONDS, time_limit)
        while True:
            for message in self._receive(max(next_check - time.monotonic(), 0)):
                if "progress" not in message:
                    self._fresh = False
                    return Outcome(**message)
                report(message["progress"])
            if time.monotonic() < next_check:
                continue
            next_check = min(time.monotonic() + _TICK_SECONDS, deadline)
            if self._resident() > self._max_resident:
                raise self._crash(self._out_of_memory())
            late = TimeLimit(f"The job ran past its time limit of {time_limit:g} s.", param="time_limit")
            if error := late.problem() if time.monotonic() >= deadline else objection():
                self.kill()  # a kernel heeds no signal until it returns
                return Outcome(error=error)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _receive(self, timeout: float | None = None) -> list[dict[str, Any]]:
        assert self._process
        assert self._process.stdout
        if select.select([self._process.stdout], [], [], timeout)[0]:
            if not (data := os.read(self._process.stdout.fileno(), 2**20)):
                code = self._process.wait()
                starved = code in (-signal.SIGABRT, -signal.SIGKILL, 1)  # polars, the kernel, OpenBLAS
                raise self._crash(self._out_of_memory() if starved else WorkerLost(f"The runner ended with {code}."))
            self._pending += data
        *lines, self._pending = self._pending.split(b"\n")
        return [orjson.loads(line) for line in lines]

    def _resident(self) -> int:
        assert self._process
        return psutil.Process(self._process.pid).memory_info().rss

    def _crash(self, error: PatternwellError) -> Crash:
        """The job may be blameless if earlier jobs had left things in the runner, or if another killed it."""
        killed = self._process is not None and self._process.poll() == -signal.SIGKILL
        self.kill()
        return Crash(error, self._fresh and not killed)

    def _out_of_memory(self) -> MemoryLimit:
        return MemoryLimit(
            f"The job needs more than its {self._settings.job_memory_mb} MB. Ask for less, or start the workers "
            "with a larger PATTERNWELL_JOB_MEMORY_MB."
        )

"""Keeping child processes alive, and leaving none behind."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from types import FrameType
from typing import Self

from workers.logs import log

_PR_SET_PDEATHSIG = 1
_RESTART_SECONDS = 1
#: What a child gets, beyond its time to drain, to hand back its work and exit.
_EXIT_SECONDS = 4


class _Terminated(BaseException):
    pass


@dataclass
class _Child:
    name: str
    start: Callable[[], subprocess.Popen[bytes]]
    process: subprocess.Popen[bytes]
    started_at: float


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _terminated(number: int, frame: FrameType | None) -> None:
    raise _Terminated


class ChildProcesses:
    """The service's processes, which are killed at the end of the `with` block.

    If SIGTERM ended the block, they first get time to finish their work, unless Ctrl-C cuts that short.
    """

    def __init__(self, drain_seconds: float) -> None:
        self._children: list[_Child] = []
        self._drain_seconds = drain_seconds

    def __enter__(self) -> Self:
        signal.signal(signal.SIGTERM, _terminated)
        signal.signal(signal.SIGHUP, signal.default_int_handler)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with suppress(KeyboardInterrupt):
            if kind is _Terminated:
                self._drain()
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        for child in reversed(self._children):
            child.process.kill()
            child.process.wait()
        return kind in (KeyboardInterrupt, _Terminated)

    def start(
        self,
        name: str,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
        stdout: int | None = None,
    ) -> None:
        """Start a child. The keywords are those of `subprocess.Popen`."""

        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                command,
                env=env,
                pass_fds=pass_fds,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                process_group=0,
                preexec_fn=_die_with_parent,
            )

        self._children.append(_Child(name, start, process=start(), started_at=time.monotonic()))

    def keep_alive(self, until: Callable[[], bool] = lambda: False) -> None:
        """Restart each child that ends, at most once a second."""
        while not until():
            time.sleep(0.1)
            for child in self._children:
                if child.process.poll() is not None and time.monotonic() - child.started_at > _RESTART_SECONDS:
                    log.warning("restarting", child=child.name, exit_code=child.process.returncode)
                    child.process = child.start()
                    child.started_at = time.monotonic()

    def _drain(self) -> None:
        """Ask the children to end, the last started first, as they need the others. Those of one name go together."""
        log.info("draining")
        for _, group in groupby(reversed(self._children), lambda child: child.name):
            processes = [child.process for child in group]
            deadline = time.monotonic() + self._drain_seconds + _EXIT_SECONDS
            for process in processes:
                process.terminate()
            for process in processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(deadline - time.monotonic(), 0))

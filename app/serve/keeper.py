"""Keeping child processes alive, and leaving none behind."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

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
    started: float


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _terminated(*_: Any) -> None:
    raise _Terminated


class Keeper:
    """On leaving the `with` block the children stop. After SIGTERM they drain first, unless Ctrl-C cuts that short."""

    def __init__(self, drain_seconds: float) -> None:
        self._children: list[_Child] = []
        self._drain_seconds = drain_seconds

    def __enter__(self) -> Self:
        signal.signal(signal.SIGTERM, _terminated)
        signal.signal(signal.SIGHUP, signal.default_int_handler)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> bool:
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

    def add(self, name: str, command: Sequence[str], **options: Any) -> None:
        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, process_group=0, preexec_fn=_die_with_parent, **options
            )

        self._children.append(_Child(name, start, start(), time.monotonic()))

    def keep(self, until: Callable[[], bool] = lambda: False) -> None:
        while not until():
            time.sleep(0.1)
            for child in self._children:
                if child.process.poll() is not None and time.monotonic() - child.started > _RESTART_SECONDS:
                    log.warning("restarting", child=child.name, exit_code=child.process.returncode)
                    child.process, child.started = child.start(), time.monotonic()

    def _drain(self) -> None:
        """The last added go first, as they need the others. Children of one name go together."""
        log.info("draining")
        for _, group in groupby(reversed(self._children), lambda child: child.name):
            processes, deadline = (
                [child.process for child in group],
                time.monotonic() + self._drain_seconds + _EXIT_SECONDS,
            )
            for process in processes:
                process.terminate()
            for process in processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(deadline - time.monotonic(), 0))

"""Keeping child processes alive, and leaving none behind."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

_PR_SET_PDEATHSIG = 1
_RESTART_SECONDS = 1


@dataclass
class _Child:
    name: str
    start: Callable[[], subprocess.Popen[bytes]]
    stop_signal: signal.Signals
    process: subprocess.Popen[bytes]
    started: float


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Keeper:
    """On leaving the `with` block, by Ctrl-C, SIGTERM or an error, the children stop, the last one first."""

    def __init__(self) -> None:
        self._children: list[_Child] = []

    def __enter__(self) -> Self:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> bool:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        for child in reversed(self._children):
            child.process.send_signal(child.stop_signal)
            try:
                child.process.wait(5)
            except subprocess.TimeoutExpired:
                child.process.kill()
                child.process.wait()
        return kind is KeyboardInterrupt

    def add(
        self, name: str, command: Sequence[str], stop_signal: signal.Signals = signal.SIGTERM, **options: Any
    ) -> None:
        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, process_group=0, preexec_fn=_die_with_parent, **options
            )

        self._children.append(_Child(name, start, stop_signal, start(), time.monotonic()))

    def keep(self, until: Callable[[], bool] = lambda: False) -> None:
        while not until():
            time.sleep(0.1)
            for child in self._children:
                if child.process.poll() is not None and time.monotonic() - child.started > _RESTART_SECONDS:
                    print(f"{child.name} ended with {child.process.returncode}; starting it again.", file=sys.stderr)
                    child.process, child.started = child.start(), time.monotonic()

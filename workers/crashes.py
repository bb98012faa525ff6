"""Why a runner ended. An exit code alone does not say, so a job is blamed for its memory only on evidence."""

import os
import re
import signal
import sys
import threading

from workers.logs import log

#: What a runner exits with after a `MemoryError`.
EXIT_OUT_OF_MEMORY = 75
#: What polars, OpenBLAS, C++ and LLVM write just before they end a process that is refused memory.
_ALLOCATION_FAILED = re.compile(r"alloc.* failed|failed to alloc|cannot allocate memory|bad_alloc|out of memory", re.I)


class NativeOutput:
    """What a runner's native libraries print. It goes through a pipe to this worker's log."""

    def __init__(self) -> None:
        reading_end, self.writing_end = os.pipe()
        self._allocation_failed = False
        self._relay = threading.Thread(target=self._relay_lines, args=(reading_end,), daemon=True)
        self._relay.start()

    def forget(self) -> None:
        """What was printed during an earlier task says nothing about the next."""
        self._allocation_failed = False

    def tells_of_failed_allocation(self) -> bool:
        """Ask once the runner has ended."""
        self._relay.join(timeout=1)
        return self._allocation_failed

    def _relay_lines(self, reading_end: int) -> None:
        with open(reading_end, errors="replace") as lines:
            for line in lines:
                if _ALLOCATION_FAILED.search(line):
                    self._allocation_failed = True
                log.warning("runner_output", text=line.rstrip())


def redirect_native_output(writing_end: int) -> None:
    """In the runner: send what native code prints to `NativeOutput`, but leave Python's logs on standard error."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    os.dup2(writing_end, 1)
    os.dup2(writing_end, 2)
    os.close(writing_end)


def describe_exit(code: int) -> str:
    """Word an exit code, which is negative for a signal.

    >>> describe_exit(1)
    "The job's process exited with status 1. The worker's log may say why."
    """
    if code == -signal.SIGKILL:
        return (
            "The job's process was killed from outside. A system does that when the machine or the container is out "
            "of memory: give it more, or start fewer workers."
        )
    how = f"exited with status {code}" if code >= 0 else f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"The job's process {how}. The worker's log may say why."

"""The runner: the only process that loads numba and polars, and the only one with a memory limit.

It reads assignments from standard input and writes replies to standard output, as `messages.py` defines them.
"""

import gc
import os
import resource
import signal
import sys
import threading
from queue import Empty, SimpleQueue
from types import FrameType
from typing import BinaryIO

import psutil
from structlog.contextvars import bound_contextvars

from patternwell.errors import PatternwellError, known_error
from workers.crashes import EXIT_OUT_OF_MEMORY, redirect_native_output
from workers.handlers import all_handlers
from workers.handlers.context import Context
from workers.handlers.runner_cache import RunnerCache
from workers.logs import configure_logs, log
from workers.messages import Assignment, Outcome, Ready, Reply, encode_reply
from workers.process import INTERRUPT
from workers.settings import Settings
from workers.warmup import warm_up

_TIDY_SECONDS = 5


class Interrupted(BaseException):
    """The supervisor has asked for the task to be dropped."""


class Runner:
    def __init__(self, settings: Settings, replies: BinaryIO) -> None:
        self._settings = settings
        self._replies = replies
        self._handlers = all_handlers()
        self._jobs = settings.jobs()
        self._cache = RunnerCache(self._jobs, settings.copies(self._jobs), settings.job_memory_mb * 2**20 // 4)
        self._interruptible = False
        self._interrupted = False
        signal.signal(INTERRUPT, self._interrupt)

    def serve(self, lines: SimpleQueue[bytes]) -> None:
        warm_up(self._settings.data_dir)
        gc.freeze()  # what numba has loaded is never garbage, and walking it would stall a small job
        _limit_memory(self._settings.job_memory_mb * 2**20)
        self._reply(Ready())
        while True:
            try:
                assignment = Assignment.model_validate_json(lines.get(timeout=_TIDY_SECONDS))
            except Empty:
                pass
            else:
                with bound_contextvars(**assignment.task.log_fields):
                    self._reply(self._run(assignment))
            self._cache.trim(check_every=_TIDY_SECONDS)

    def _run(self, assignment: Assignment) -> Outcome:
        task = assignment.task
        context = Context(
            settings=self._settings,
            jobs=self._jobs,
            cache=self._cache,
            task=task,
            folder=assignment.folder,
            reply=self._reply,
        )
        try:
            try:
                self._interrupted = False
                self._interruptible = True
                return Outcome(result=self._handlers[task.handler](context, task.arguments))
            finally:
                self._interruptible = False
        except MemoryError:
            raise
        except BaseException as error:  # a panic in polars is no Exception
            if known := known_error(error):
                return Outcome(error=known.problem())
            if not self._interrupted:
                log.exception("handler_failed", handler=task.handler)
            return Outcome(error=PatternwellError("The job failed for a reason that the worker's log gives.").problem())

    def _reply(self, reply: Reply) -> None:
        was_interruptible = self._interruptible
        self._interruptible = False  # half a line would garble the next
        self._replies.write(encode_reply(reply))
        self._replies.flush()
        self._interruptible = was_interruptible

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self._interruptible:
            self._interruptible = False
            self._interrupted = True
            raise Interrupted


def _read_lines(lines: SimpleQueue[bytes]) -> None:
    """Standard input closes when the supervisor dies, and then the runner must not go on."""
    try:
        for line in sys.stdin.buffer:
            lines.put(line)
    except MemoryError:
        os._exit(EXIT_OUT_OF_MEMORY)
    os._exit(0)


def _limit_memory(budget: int) -> None:
    """Only Linux enforces this limit. The supervisor also watches the resident size."""
    if sys.platform == "linux":
        limit = psutil.Process().memory_info().data + budget
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def main(native_output: int) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    redirect_native_output(native_output)
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to a whole group, they are the supervisor's to handle
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    lines: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_read_lines, args=(lines,), daemon=True).start()
    settings = Settings()
    configure_logs("runner", settings.log_level)
    try:
        Runner(settings, replies).serve(lines)
    except MemoryError:
        os._exit(EXIT_OUT_OF_MEMORY)  # numba may have leaked, so the next task needs a new runner
    except Exception:
        log.exception("runner_failed")
        os._exit(1)  # an orderly exit would abort, as a thread is still reading standard input


if __name__ == "__main__":
    main(int(sys.argv[1]))

"""The runner: the only process that loads numba and polars, and the only one with a memory limit.

It reads one JSON request a line, and answers with lines of `progress` or `invite`, and then one `result` or `error`.
"""

import gc
import os
import queue
import resource
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import orjson
import psutil
from structlog.contextvars import bound_contextvars

from patternwell.errors import PatternwellError, known_error
from workers.handlers import HANDLERS
from workers.handlers.context import Context
from workers.handlers.shelf import Shelf
from workers.logs import configure_logs, log
from workers.process import INTERRUPT
from workers.settings import Settings
from workers.warmup import warm_up

_TIDY_SECONDS = 5


class Interrupted(BaseException):
    pass


class Runner:
    def __init__(self, settings: Settings) -> None:
        self._answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints must not reach the pipe
        self._settings, self._jobs = settings, settings.jobs()
        self._shelf = Shelf(self._jobs, settings.copies(self._jobs), settings.job_memory_mb * 2**20 // 4)
        self._interruptible = self._interrupted = False
        signal.signal(INTERRUPT, self._interrupt)

    def serve(self, requests: queue.SimpleQueue[bytes]) -> None:
        warm_up(self._settings.data_dir)
        gc.freeze()  # what numba has loaded is never garbage, and walking it would stall a small job
        _limit_memory(self._settings.job_memory_mb * 2**20)
        self._say(ready=True)
        while True:
            try:
                request = orjson.loads(requests.get(timeout=_TIDY_SECONDS))
            except queue.Empty:
                pass
            else:
                with bound_contextvars(**request["ids"]):
                    self._say(**self._answer(request))
            self._shelf.trim(check_every=_TIDY_SECONDS)

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        context = Context(
            self._settings, self._jobs, self._shelf, Path(request["folder"]), request.get("run"), self._say
        )
        try:
            try:
                self._interrupted, self._interruptible = False, True
                return {"result": HANDLERS[request["handler"]](context, request["arguments"])}
            finally:
                self._interruptible = False
        except MemoryError:
            os.abort()  # numba may have leaked, so start afresh; polars ends the same way by itself
        except BaseException as error:  # a panic in polars is no Exception
            if not (known := known_error(error)) and not self._interrupted:
                log.exception("handler_failed", handler=request["handler"])
            return {
                "error": (
                    known or PatternwellError("The job failed for a reason that the worker's log gives.")
                ).problem()
            }

    def _say(self, **message: Any) -> None:
        interruptible, self._interruptible = self._interruptible, False  # half a line would garble the next
        self._answers.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))
        self._answers.flush()
        self._interruptible = interruptible

    def _interrupt(self, *_: Any) -> None:
        if self._interruptible:
            self._interruptible, self._interrupted = False, True
            raise Interrupted


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes when the supervisor dies, and then the runner must not go on."""
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


def _limit_memory(budget: int) -> None:
    """Only Linux enforces this limit. The supervisor also watches the resident size."""
    if sys.platform == "linux":
        limit = psutil.Process().memory_info().data + budget
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to a whole group, they are the supervisor's to handle
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    settings = Settings()
    configure_logs("runner", settings.log_level)
    Runner(settings).serve(requests)


if __name__ == "__main__":
    main()

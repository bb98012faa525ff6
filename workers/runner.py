"""The runner: the only process that loads numba and polars, and the only one with a memory limit.

It reads one JSON request a line, and answers with lines of `progress` and then one `result` or `error`.
"""

import logging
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

from patternwell.errors import PatternwellError
from workers.handlers import HANDLERS
from workers.handlers.context import Context, Shelf
from workers.settings import Settings
from workers.warmup import warm_up


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints must not reach the pipe
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    def say(**message: Any) -> None:
        answers.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))

    settings = Settings()
    jobs = settings.jobs()
    shelf = Shelf(jobs, max_bytes=settings.job_memory_mb * 2**20 // 4)
    warm_up(jobs.blobs)
    _limit_memory(settings.job_memory_mb * 2**20)
    say(ready=True)
    while True:
        request = orjson.loads(requests.get())
        context = Context(settings, jobs, shelf, Path(request["folder"]), lambda event: say(progress=event))
        try:
            say(result=HANDLERS[request["handler"]](context, request["arguments"]))
        except PatternwellError as error:
            say(error=error.problem())
        except MemoryError:
            os.abort()  # numba may have leaked, so start afresh; polars ends the same way by itself
        except Exception:
            logging.exception("The %s handler failed.", request["handler"])
            say(error=PatternwellError("The job failed for a reason that the worker's log gives.").problem())
        shelf.trim()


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


if __name__ == "__main__":
    main()

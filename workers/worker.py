"""One Celery worker with its runner: `python -m workers.worker LANE...`."""

import logging
import os
import secrets
import sys
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any, cast

from celery.exceptions import SecurityWarning
from celery.signals import worker_ready

from patternwell.store.board import LEASE_MS, queue_name
from patternwell.store.records import Lane
from workers.process import RunnerProcess
from workers.queue import ASSIST, RUN_CALL, RUN_JOB, Queue, make_celery
from workers.reconciler import reconcile
from workers.settings import Settings
from workers.supervisor import Supervisor


def main(lanes: list[Lane]) -> None:
    settings, name = Settings(), f"{os.getpid()}-{secrets.token_hex(3)}"
    jobs, celery, runner = settings.jobs(), make_celery(settings.redis_url), RunnerProcess(settings)
    queue = Queue(celery, jobs.board)
    supervisor = Supervisor(jobs, queue, runner)

    def register(task: str, work: Callable[..., None]) -> None:
        @celery.task(name=task, shared=False)
        def run(*arguments: Any) -> None:
            work(*arguments)
            runner.ensure_ready()  # take no message while a new runner is still starting

    def every_second(chore: Callable[[], None]) -> None:
        while True:
            try:
                chore()
            except Exception as error:  # Redis may be restarting, and the next round will find it again
                logging.warning("A periodic chore failed: %s", error)
            time.sleep(LEASE_MS / 4000)

    def beat() -> None:
        supervisor.renew_lease()
        jobs.board.mark_ready(name, lanes)

    def start_chores(**_: Any) -> None:
        for chore in (beat, lambda: reconcile(jobs, queue)):
            threading.Thread(target=every_second, args=(chore,), daemon=True).start()

    for task, work in ((RUN_JOB, supervisor.run_job), (RUN_CALL, supervisor.run_call), (ASSIST, supervisor.assist)):
        register(task, work)
    warnings.simplefilter("ignore", SecurityWarning)  # about root, which matters with pickle; messages are JSON
    runner.ensure_ready()
    worker_ready.connect(start_chores)
    celery.Worker(
        hostname=f"{name}@patternwell",
        pool="solo",
        concurrency=1,
        queues=[queue_name(lane) for lane in lanes],
        loglevel="WARNING",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


if __name__ == "__main__":
    main(cast(list[Lane], sys.argv[1:]))

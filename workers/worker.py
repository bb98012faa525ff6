"""One Celery worker with its runner: `python -m workers.worker LANE...`."""

import gc
import os
import secrets
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from celery.exceptions import SecurityWarning
from celery.signals import setup_logging, worker_ready, worker_shutting_down
from redis import RedisError

from patternwell.store.records import Lane
from patternwell.store.task_state import LEASE_MS, queue_name
from workers.logs import configure_logs, log
from workers.probe import HEARTBEAT
from workers.process import RunnerProcess
from workers.queue import RUN_CALL, RUN_JOB, Queue, make_celery
from workers.reconciler import reconcile, sweep
from workers.settings import Settings
from workers.supervisor import Supervisor


def _repeat(chore: Callable[[], None], seconds: float) -> None:
    while True:
        try:
            chore()
        except Exception as error:  # Redis or the store may be restarting, and the next round will find it again
            log.warning("chore_failed", chore=chore.__name__, error=str(error))
        time.sleep(seconds)


def main(lanes: list[Lane]) -> None:
    settings = Settings()
    name = f"{os.getpid()}-{secrets.token_hex(3)}"
    configure_logs("worker", settings.log_level)
    jobs = settings.jobs()
    celery = make_celery(settings.redis_url)
    queue = Queue(celery, jobs.tasks)
    runner = RunnerProcess(settings)
    using_runner = threading.Lock()
    supervisor = Supervisor(name, lanes, jobs, queue, runner)

    def register(task: str, work: Callable[..., None]) -> None:
        @celery.task(name=task, shared=False)
        def run(*arguments: str) -> None:
            with using_runner:
                work(*arguments)
                runner.ensure_ready()  # take no message while a new runner is still starting

    def beat() -> None:
        if supervisor.beat():
            jobs.tasks.pair_with(jobs.blobs.id)
            (settings.data_dir / HEARTBEAT).touch()

    def revive() -> None:
        if not runner.ready:
            with using_runner:
                runner.ensure_ready()

    def recover() -> None:
        reconcile(jobs, queue)

    def tidy() -> None:
        jobs.blobs.scratch.sweep()
        jobs.blobs.scratch.keep_reserve()
        settings.copies(jobs).sweep()
        sweep(jobs, settings.time_limit)

    @worker_ready.connect
    def start_chores(**_: object) -> None:
        gc.freeze()
        lease_seconds = LEASE_MS / 1000
        periods = {beat: lease_seconds / 4, revive: 0.5, recover: 0.5, tidy: 5}
        for chore, seconds in periods.items():
            threading.Thread(target=_repeat, args=(chore, seconds), daemon=True).start()

    @worker_shutting_down.connect
    def drain(**_: object) -> None:
        supervisor.stop_at = min(supervisor.stop_at, time.monotonic() + settings.drain_seconds)

    register(RUN_JOB, supervisor.run_job)
    register(RUN_CALL, supervisor.run_call)
    setup_logging.connect(lambda **_: None, weak=False)  # with any receiver, Celery leaves the logs to us
    warnings.simplefilter("ignore", SecurityWarning)  # about root, which matters with pickle; messages are JSON
    runner.ensure_ready()
    celery.Worker(
        hostname=f"{name}@patternwell",
        pool="solo",
        concurrency=1,
        queues=[queue_name(lane) for lane in lanes],
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
    with suppress(RedisError):
        supervisor.beat()


if __name__ == "__main__":
    main(cast(list[Lane], sys.argv[1:]))

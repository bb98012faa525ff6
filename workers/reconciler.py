"""Recovery: whatever the blob store shows as open, and Redis knows nothing of, is queued again."""

from itertools import compress

from patternwell.store.jobs import REFUSAL_SECONDS, Jobs
from patternwell.store.records import if_open
from workers.logs import log
from workers.queue import Queue

#: A marker with no record may belong to a submission that is still sending its upload to the store.
_UNOWNED_SECONDS = 600


def reconcile(jobs: Jobs, queue: Queue) -> None:
    """Requeue lost runs, and clean up after those that are over. Of all processes that call this, one does the work."""
    if not jobs.tasks.take_turn("reconcile", 1.5):
        return
    ages = jobs.blobs.open_runs()
    oldest_first = sorted(ages, key=lambda run: -ages[run])
    are_lost = jobs.tasks.are_lost([run.name for run in oldest_first])
    for run in compress(oldest_first, are_lost):
        record = jobs.blobs.read(run.kind, run.id)
        if record and if_open(record, run):
            if jobs.tasks.is_lost(run.name):  # its worker may have renewed its lease meanwhile
                log.warning("job_requeued", job=run.id, kind=run.kind, request_id=record.request_id)
                queue.send_again(run, record.lane)
        elif (record and record.run == run.name) or ages[run] > _UNOWNED_SECONDS:
            jobs.clean_up(run)


def sweep(jobs: Jobs, time_limit: float) -> None:
    """Delete what has expired, and what processes left in the store when they died."""
    if jobs.tasks.take_turn("sweep", 60):
        jobs.blobs.expire("refused", REFUSAL_SECONDS)
        jobs.blobs.expire("calls", 3600 + time_limit)
        jobs.cache.sweep()

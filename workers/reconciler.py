"""Recovery: whatever the blob store shows as open, and Redis knows nothing of, is queued again."""

from patternwell.store.jobs import REFUSAL_SECONDS, Jobs
from patternwell.store.records import if_open
from workers.logs import log
from workers.queue import Queue

#: A marker with no record may belong to a submission that is still sending its upload to the store.
_UNOWNED_SECONDS = 600


def reconcile(jobs: Jobs, queue: Queue) -> None:
    """Any process may call this often. One of them does the work."""
    if not jobs.board.take_turn("reconcile", 1.5):
        return
    marked = jobs.blobs.marked()
    runs = sorted(marked, key=lambda run: -marked[run])
    for run, lost in zip(runs, jobs.board.lost([run.name for run in runs]), strict=True):
        if not lost:
            continue
        record = jobs.blobs.read(run.kind, run.id)
        if record and if_open(record, run):
            if jobs.board.lost([run.name])[0]:  # its worker may have renewed its lease meanwhile
                log.warning("job_requeued", job=run.id, kind=run.kind, request_id=record.request_id)
                queue.send_again(run, record.lane)
        elif (record and record.run == run.name) or marked[run] > _UNOWNED_SECONDS:
            jobs.settle(run)


def sweep(jobs: Jobs, time_limit: float) -> None:
    """Delete what has expired, and what processes left in the store when they died."""
    if jobs.board.take_turn("sweep", 60):
        jobs.blobs.expire("refused", REFUSAL_SECONDS)
        jobs.blobs.expire("calls", 3600 + time_limit)
        jobs.cache.sweep()

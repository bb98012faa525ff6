"""Recovery: whatever the blob store shows as open, and Redis knows nothing of, is queued again."""

from patternwell.store.cache import EXPIRY_SECONDS
from patternwell.store.jobs import Jobs
from workers.queue import Queue


def reconcile(jobs: Jobs, queue: Queue) -> None:
    """Any process may call this often. One of them does the work each second."""
    if not jobs.board.take_turn("reconcile", 1):
        return
    for record in jobs.blobs.open_records():
        if jobs.board.lost(record.run, record.lane):
            with jobs.blobs.locked():
                if jobs.current(record.kind, record.id, record.run):
                    jobs.board.mark_sent(record.run)
                    queue.send_job(record)
                elif (ended := jobs.blobs.read(record.kind, record.id)) and ended.run == record.run:
                    jobs.blobs.close(record)  # its worker died just after it stored the result
    if jobs.board.take_turn("sweep", 60):
        jobs.blobs.sweep(EXPIRY_SECONDS)

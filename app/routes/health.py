"""/healthz, /readyz and /metrics"""

from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, ProcessCollector, generate_latest

from app.service import Served
from patternwell.store.errors import Unavailable
from patternwell.store.records import Kind, Lane

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The API process answers."""
    return {"status": "alive"}


@router.get("/readyz")
def ready(service: Served) -> dict[str, str]:
    """A job can run now: Redis answers, and each lane has a worker with its kernels loaded."""
    if not all(service.jobs.board.ready_workers(lane) for lane in get_args(Lane)):
        raise Unavailable("No worker is ready yet. The first start compiles the kernels, which takes a minute or two.")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def metrics(service: Served) -> Response:
    """The state of the queues and the workers, for Prometheus."""
    registry, board = CollectorRegistry(), service.jobs.board
    ProcessCollector(registry=registry)
    waiting = Gauge("patternwell_tasks_waiting", "Tasks in a lane's queue.", ["lane"], registry=registry)
    workers = Gauge("patternwell_workers_ready", "Workers that serve a lane.", ["lane"], registry=registry)
    jobs = Gauge("patternwell_jobs_open", "Jobs that are queued or running.", ["kind"], registry=registry)
    for lane in get_args(Lane):
        waiting.labels(lane).set(board.waiting(lane))
        workers.labels(lane).set(board.ready_workers(lane))
    kinds = [record.kind for record in service.jobs.blobs.open_records()]
    for kind in get_args(Kind):
        jobs.labels(kind).set(kinds.count(kind))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

"""/healthz, /readyz, /metrics and /v1/limits"""

import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError

from app.http.service import Served
from app.http.telemetry import REGISTRY
from patternwell.errors import Unavailable, known_error
from patternwell.store.jobs import Jobs
from patternwell.store.records import Kind, Lane
from workers.queue import body_key
from workers.settings import Limits

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The API process answers."""
    return {"status": "alive"}


@router.get("/readyz")
def ready(service: Served) -> dict[str, str]:
    """A job can run now: Redis answers, the store takes a write, and each lane has a worker with its kernels loaded."""
    if service.draining:
        raise Unavailable("The server is shutting down.")
    if not all(service.jobs.board.ready_workers(lane) for lane in get_args(Lane)):
        raise Unavailable("No worker is ready yet. The first start compiles the kernels, which takes a minute or two.")
    if not service.jobs.board.serves(service.jobs.blobs.id):
        raise Unavailable("The workers use another blob store than the API.")
    try:
        service.bucket.put(key := body_key(secrets.token_hex(12)), b"ready", durable=False)
        service.bucket.delete(key)
    except OSError as error:
        raise Unavailable(str(known_error(error) or "The data folder cannot be written to.")) from None
    return {"status": "ready"}


@router.get("/v1/limits")
async def limits(service: Served) -> Limits:
    """What this server takes."""
    return Limits(**service.settings.model_dump(include=set(Limits.model_fields)))


class _Work(Collector):
    """What all API processes see alike. While Redis or the store is away, its figures are left out."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[Metric]:
        board, up = self._jobs.board, {"redis": 0, "store": 0}
        with suppress(RedisError):
            lanes = get_args(Lane)
            yield _gauge(
                "tasks_waiting", "Tasks in a lane's queue.", "lane", {lane: board.waiting(lane) for lane in lanes}
            )
            yield _gauge(
                "workers_ready",
                "Workers that serve a lane.",
                "lane",
                {lane: board.ready_workers(lane) for lane in lanes},
            )
            yield GaugeMetricFamily(
                "patternwell_workers_idle", "Workers free for a long job.", board.ready_workers("idle")
            )
            yield GaugeMetricFamily("patternwell_cache_bytes", "What the cache holds.", self._jobs.cache.used_bytes)
            ended = CounterMetricFamily("patternwell_jobs_ended", "Jobs that have ended.", labels=["kind", "status"])
            for labels, count in board.tallies().items():
                ended.add_metric(labels.split(), count)
            yield ended
            up["redis"] = 1
        with suppress(Unavailable, OSError):
            kinds = Counter(run.kind for run in self._jobs.blobs.marked())
            yield _gauge(
                "jobs_open", "Jobs that are queued or running.", "kind", {kind: kinds[kind] for kind in get_args(Kind)}
            )
            up["store"] = 1
        yield _gauge("up", "Whether a backend answers.", "backend", up)


def _gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    gauge = GaugeMetricFamily(f"patternwell_{name}", meaning, labels=[label])
    for text, value in values.items():
        gauge.add_metric([text], value)
    return gauge


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(service: Served) -> Response:
    """Requests, queues, workers, jobs and the cache, for Prometheus."""
    (work := CollectorRegistry()).register(_Work(service.jobs))
    return Response(generate_latest(REGISTRY) + generate_latest(work), media_type=CONTENT_TYPE_LATEST)

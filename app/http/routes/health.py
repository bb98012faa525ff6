"""/healthz, /readyz, /metrics and /v1/limits"""

import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError

from app.http.service import AppService
from app.http.telemetry import REGISTRY
from patternwell.errors import Unavailable, known_error
from patternwell.store.jobs import Jobs
from patternwell.store.kinds import KINDS
from patternwell.store.records import LANES
from workers.calls import call_key
from workers.settings import Limits

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The API process answers."""
    return {"status": "alive"}


@router.get("/readyz")
def ready(service: AppService) -> dict[str, str]:
    """A job can run now: Redis answers, the store takes a write, and each lane has a worker with its kernels loaded."""
    if service.draining:
        raise Unavailable("The server is shutting down.")
    if not all(service.jobs.tasks.ready_workers(lane) for lane in LANES):
        raise Unavailable("No worker is ready yet. The first start compiles the kernels, which takes a minute or two.")
    if not service.jobs.tasks.pair_with(service.jobs.blobs.id):
        raise Unavailable("The workers use another blob store than the API.")
    key = call_key(secrets.token_hex(12))
    try:
        service.bucket.put(key, b"ready", durable=False)
        service.bucket.delete(key)
    except OSError as error:
        raise Unavailable(str(known_error(error) or "The data folder cannot be written to.")) from None
    return {"status": "ready"}


@router.get("/v1/limits")
async def limits(service: AppService) -> Limits:
    """What this server takes."""
    return Limits(**service.settings.model_dump(include=set(Limits.model_fields)))


class _WorkMetrics(Collector):
    """The figures that are the same from every API process. Those of a backend that is away are left out."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[Metric]:
        up = {"redis": 0, "store": 0}
        with suppress(RedisError):
            yield from self._from_redis()
            up["redis"] = 1
        with suppress(Unavailable, OSError):
            open_runs = Counter(run.kind for run in self._jobs.blobs.open_runs())
            yield _gauge(
                "jobs_open", "Jobs that are queued or running.", "kind", {kind: open_runs[kind] for kind in KINDS}
            )
            up["store"] = 1
        yield _gauge("up", "Whether a backend answers.", "backend", up)

    def _from_redis(self) -> Iterator[Metric]:
        tasks = self._jobs.tasks
        yield _gauge(
            "tasks_waiting", "Tasks in a lane's queue.", "lane", {lane: tasks.n_waiting(lane) for lane in LANES}
        )
        yield _gauge(
            "workers_ready", "Workers that serve a lane.", "lane", {lane: tasks.ready_workers(lane) for lane in LANES}
        )
        yield GaugeMetricFamily("patternwell_workers_idle", "Workers free for a long job.", tasks.ready_workers("idle"))
        yield GaugeMetricFamily("patternwell_cache_bytes", "What the cache holds.", self._jobs.cache.used_bytes)
        ended = CounterMetricFamily("patternwell_jobs_ended", "Jobs that have ended.", labels=["kind", "status"])
        for ending, count in tasks.ending_counts().items():
            ended.add_metric([ending.kind, ending.status], count)
        yield ended


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, int]) -> Metric:
    gauge = GaugeMetricFamily(f"patternwell_{name}", meaning, labels=[label])
    for text, value in values.items():
        gauge.add_metric([text], value)
    return gauge


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(service: AppService) -> Response:
    """Requests, queues, workers, jobs and the cache, for Prometheus."""
    work = CollectorRegistry()
    work.register(_WorkMetrics(service.jobs))
    return Response(generate_latest(REGISTRY) + generate_latest(work), media_type=CONTENT_TYPE_LATEST)

"""/v1/streams"""

from typing import Annotated

from fastapi import Query, Response

from app.http.models import Id, Job, OnDataset
from app.http.ranges import OTHER_FORMATS, PAGE, Range, send_range
from app.http.resources import Prefer, Resources, next_page
from app.http.routes.samples import Normaliser, PatternPage
from app.http.service import Served
from patternwell.specs.base import MAX_SAFE_INTEGER
from patternwell.specs.sampling import StreamSpec
from patternwell.store import parts


class StreamRequest(StreamSpec, OnDataset):
    """A sample's spec without `n`."""


class StreamResource(Job):
    """An endless sequence of draws. Only what replays it is stored."""

    seed: int
    """With the spec and the dataset, it decides every pattern."""
    normaliser: Normaliser | None
    """An estimate, on request."""


streams = Resources("streams", StreamResource)
router = streams.router


@router.post("", status_code=201, response_model=StreamResource, responses=streams.accepted)
async def open_a_stream(request: StreamRequest, service: Served, prefer: Prefer = "") -> Response:
    """Check that the distribution has patterns, and store the seed and the spec."""
    spec = request.resolved(await service.read(service.jobs.dataset_info, request.dataset)).job_spec()
    return await streams.create(service, streams.record(service, request, parts.stream_id(spec), spec, "short"), prefer)


streams.add_common_routes()


@router.get("/{id}/patterns", response_model=PatternPage, responses=OTHER_FORMATS)
async def replay_a_range(id: Id, wanted: Annotated[Range, Query()], service: Served) -> Response:
    """Draw any range again, bit for bit."""
    record = await streams.succeeded(service, id)
    size = parts.part_size(await service.read(service.jobs.dataset_info, record.spec["dataset"]))
    limit = min(wanted.limit or min(PAGE, service.settings.max_sample_size), MAX_SAFE_INTEGER + 1 - wanted.offset)
    service.within("max_sample_size", "limit", limit)
    following = next_page(f"/v1/streams/{id}/patterns", wanted.offset, limit, MAX_SAFE_INTEGER + 1)
    return await send_range(service, record, size, wanted.offset, limit, wanted.format, following)

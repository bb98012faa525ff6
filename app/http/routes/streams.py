"""/v1/streams"""

from typing import Annotated

from fastapi import Query, Response

from app.http.ranges import DEFAULT_LIMIT, OTHER_FORMATS, Entries, Range
from app.http.resources import Prefer, Resources
from app.http.routes.samples import Normaliser, PatternPage
from app.http.schemas import Id, Job
from app.http.service import AppService
from patternwell.specs.base import MAX_SAFE_INTEGER
from patternwell.specs.jobs import JobOptions
from patternwell.store import parts
from patternwell.store.job_kind import InputSize
from patternwell.store.kinds import STREAMS, StreamJob
from workers.calls import DrawStreamPiece

#: A stream ends where its positions could no longer be written exactly in JSON.
_LENGTH = MAX_SAFE_INTEGER + 1


class StreamRequest(StreamJob, JobOptions):
    """A sample's spec without `n`."""


class StreamResource(Job):
    """An endless sequence of draws. Only what replays it is stored."""

    seed: int
    """With the spec and the dataset, it decides every pattern."""
    normaliser: Normaliser | None
    """An estimate, on request."""


patterns = Entries("patterns", call=DrawStreamPiece, are_stored=False)
streams = Resources(STREAMS, StreamResource)
router = streams.router


@router.post("", status_code=201, response_model=StreamResource, responses=streams.other_answers)
async def open_a_stream(request: StreamRequest, service: AppService, prefer: Prefer = "") -> Response:
    """Check that the distribution has patterns, and store the seed and the spec."""
    info = await service.from_store(service.jobs.dataset_info, request.dataset)
    return await streams.create(service, request.resolved(info), prefer, InputSize())


streams.add_common_routes()


@router.get("/{id}/patterns", response_model=PatternPage, responses=OTHER_FORMATS)
async def replay_a_range(id: Id, wanted: Annotated[Range, Query()], service: AppService) -> Response:
    """Draw any range again, bit for bit."""
    record = await streams.succeeded(service, id)
    info = await service.from_store(service.jobs.dataset_info, record.spec["dataset"])
    default_limit = min(DEFAULT_LIMIT, service.settings.max_sample_size)
    limit = min(wanted.limit or default_limit, _LENGTH - wanted.offset)
    service.check_limit("max_sample_size", limit, param="limit")
    return await patterns.send(service, record, wanted, limit=limit, total=_LENGTH, part_size=parts.part_size(info))

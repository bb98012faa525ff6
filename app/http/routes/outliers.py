"""/v1/outliers"""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from app.http.models import Id, Job, OnDataset
from app.http.ranges import OTHER_FORMATS, Range, first_page, send_stored
from app.http.resources import Prefer, Resources
from app.http.service import Served
from patternwell.specs.base import Spec
from patternwell.specs.collections import COLLECTION_VERSION, OutlierSpec
from patternwell.specs.datasets import require_itemsets
from patternwell.specs.sampling import SAMPLER_VERSION
from patternwell.store.records import content_id, lane_for

#: A job with more draws × rows takes the long lane.
_SHORT_LANE_CELLS = 10**10


class OutlierRequest(OutlierSpec, OnDataset):
    """Only `dataset` is required."""


class ScoredRow(Spec):
    row: int
    """Its position among the dataset's rows, from 0."""
    factor: float = Field(examples=[0.03])
    """Near 0 for an outlier, and 1 for the most typical row."""
    low: float
    """The lower end of its interval."""
    high: float
    """The upper end."""


class ScoredPage(Spec):
    rows: list[ScoredRow]
    """The most outlying first."""
    next: str | None
    """The URL of the next page."""


class OutlierResource(ScoredPage, Job):
    """The frequent pattern outlier factor of every row. `rows` is the first page."""

    n: int
    """The number of rows."""
    error_bound: float = Field(examples=[0.02])
    """With the spec's `confidence`, no row's true factor is further than this from its estimate."""


outliers = Resources("outliers", OutlierResource, first_page)
router = outliers.router


@router.post("", status_code=201, response_model=OutlierResource, responses=outliers.accepted)
async def score_outliers(request: OutlierRequest, service: Served, prefer: Prefer = "") -> Response:
    """Find the rows that hold few frequent patterns."""
    service.within("max_sample_size", "n", request.n)
    require_itemsets(info := await service.read(service.jobs.dataset_info, request.dataset), "Scoring outliers")
    id = content_id("outliers", SAMPLER_VERSION, COLLECTION_VERSION, spec := request.job_spec())
    record = outliers.record(service, request, id, spec, lane_for(request.n * info.n_rows > _SHORT_LANE_CELLS))
    return await outliers.create(service, record, prefer)


outliers.add_common_routes()


@router.get("/{id}/rows", response_model=ScoredPage, responses=OTHER_FORMATS)
async def read_scored_rows(id: Id, wanted: Annotated[Range, Query()], service: Served) -> Response:
    """Page through the scored rows, or download them."""
    return await send_stored(service, await outliers.succeeded(service, id), wanted)

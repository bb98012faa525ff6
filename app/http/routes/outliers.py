"""/v1/outliers"""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from app.http.ranges import OTHER_FORMATS, Entries, Range
from app.http.resources import Prefer, Resources
from app.http.schemas import Id, Job
from app.http.service import AppService
from patternwell.specs.base import Spec
from patternwell.specs.jobs import JobOptions
from patternwell.specs.languages import require_capability
from patternwell.store.job_kind import InputSize
from patternwell.store.kinds import OUTLIERS, OutlierJob


class OutlierRequest(OutlierJob, JobOptions):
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


rows = Entries("rows")
outliers = Resources(OUTLIERS, OutlierResource, rows)
router = outliers.router


@router.post("", status_code=201, response_model=OutlierResource, responses=outliers.other_answers)
async def score_outliers(request: OutlierRequest, service: AppService, prefer: Prefer = "") -> Response:
    """Find the rows that hold few frequent patterns."""
    service.check_limit("max_sample_size", request.n, param="n")
    info = await service.from_store(service.jobs.dataset_info, request.dataset)
    require_capability(info, "outliers")
    return await outliers.create(service, request, prefer, InputSize(n_rows=info.n_rows))


outliers.add_common_routes()


@router.get("/{id}/rows", response_model=ScoredPage, responses=OTHER_FORMATS)
async def read_scored_rows(id: Id, wanted: Annotated[Range, Query()], service: AppService) -> Response:
    """Page through the scored rows, or download them."""
    return await rows.send_stored(service, await outliers.succeeded(service, id), wanted)

"""/v1/datasets"""

from pathlib import Path
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.http import uploads
from app.http.paging import PageQuery
from app.http.resources import Prefer, Resources, json_response
from app.http.schemas import Id, Job
from app.http.service import AppService, Service
from patternwell.specs.base import Spec
from patternwell.specs.datasets import DatasetInfo, ReadSpec
from patternwell.specs.jobs import JobOptions
from patternwell.store.job_kind import InputSize
from patternwell.store.kinds import DATASETS
from workers.calls import ListItems


class Upload(JobOptions, ReadSpec):
    pass


class DatasetResource(DatasetInfo, Job):
    """An uploaded file, and what was understood of it."""


class ItemSupport(Spec):
    item: str = Field(examples=["tea"])
    """The item's name."""
    support: int = Field(examples=[7])
    """The rows that hold it."""


class Items(Spec):
    items: list[ItemSupport]
    """By falling support, then by name."""
    next: str | None
    """The URL of the next page."""


datasets = Resources(DATASETS, DatasetResource)
router = datasets.router


@router.post(
    "",
    status_code=201,
    response_model=DatasetResource,
    responses=datasets.other_answers,
    openapi_extra={"requestBody": uploads.REQUEST_BODY},
)
async def upload_a_dataset(
    options: Annotated[Upload, Query()], request: Request, service: AppService, prefer: Prefer = ""
) -> Response:
    """Read a file, plain or compressed. A file that cannot be read is not stored."""
    service.check_limit("time_limit", options.time_limit or 0, param="time_limit")  # before the upload
    with service.jobs.blobs.scratch.folder() as folder:
        await uploads.receive(request, folder)
        return await _create(service, options, prefer, folder)


@router.post("/{id}/reread", status_code=201, response_model=DatasetResource, responses=datasets.other_answers)
async def read_again(id: Id, changes: Upload, service: AppService, prefer: Prefer = "") -> Response:
    """Make another dataset of the same upload. The body has the options to change, such as `target`."""
    known = await datasets.succeeded(service, id)
    stored = ReadSpec.from_stored(known.spec).model_dump()
    options = Upload.parse(stored | {"name": known.name} | changes.model_dump(exclude_unset=True))
    with service.jobs.blobs.scratch.folder() as folder:
        await run_in_threadpool(uploads.restore, service.bucket, known.this_run, folder)
        return await _create(service, options, prefer, folder)


async def _create(service: Service, options: Upload, prefer: str, folder: Path) -> Response:
    size = InputSize(upload_bytes=(folder / "file").stat().st_size)
    return await datasets.create(service, options, prefer, size, upload=folder)


datasets.add_common_routes()


@router.get("/{id}/items", response_model=Items)
async def list_items(id: Id, paging: PageQuery, service: AppService) -> Response:
    """The items with their supports, the most frequent first."""
    record = await datasets.succeeded(service, id)
    page = await service.call_for_json(ListItems(dataset=id, offset=paging.offset, limit=paging.limit))
    return json_response(page | {"next": paging.next_url(f"{record.url}/items", record.result["n_items"])})

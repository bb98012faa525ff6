"""/v1/datasets"""

from pathlib import Path
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.http import uploads
from app.http.models import Id, Job, Paging
from app.http.resources import Prefer, Resources, json_response, next_page
from app.http.service import Served, Service
from patternwell.specs.base import Spec
from patternwell.specs.datasets import READER_VERSION, DatasetInfo, ReadSpec
from patternwell.specs.jobs import JobOptions
from patternwell.store.records import content_id, lane_for

_SHORT_LANE_BYTES = 32 * 2**20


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


datasets = Resources("datasets", DatasetResource)
router = datasets.router


@router.post(
    "",
    status_code=201,
    response_model=DatasetResource,
    responses=datasets.accepted,
    openapi_extra={"requestBody": uploads.REQUEST_BODY},
)
async def upload_a_dataset(
    options: Annotated[Upload, Query()], request: Request, service: Served, prefer: Prefer = ""
) -> Response:
    """Read a file, plain or compressed. A file that cannot be read is not stored."""
    service.within("time_limit", "time_limit", options.time_limit or 0)
    with service.jobs.blobs.scratch.folder() as folder:
        await uploads.receive(request, folder)
        return await _create(service, options, prefer, folder)


@router.post("/{id}/reread", status_code=201, response_model=DatasetResource, responses=datasets.accepted)
async def read_again(id: Id, changes: Upload, service: Served, prefer: Prefer = "") -> Response:
    """Make another dataset of the same upload. The body has the options to change, such as `target`."""
    known = await datasets.succeeded(service, id)
    options = Upload.parse(known.spec | {"name": known.name} | changes.model_dump(exclude_unset=True))
    with service.jobs.blobs.scratch.folder() as folder:
        await run_in_threadpool(uploads.recall, service.bucket, known.job, folder)
        return await _create(service, options, prefer, folder)


async def _create(service: Service, options: Upload, prefer: str, folder: Path) -> Response:
    spec = options.model_dump(include=set(ReadSpec.model_fields))
    id = content_id("dataset", READER_VERSION, await run_in_threadpool(uploads.digests, folder), spec)
    lane = lane_for((folder / "file").stat().st_size > _SHORT_LANE_BYTES)
    return await datasets.create(service, datasets.record(service, options, id, spec, lane), prefer, folder)


datasets.add_common_routes()


@router.get("/{id}/items", response_model=Items)
async def list_items(id: Id, paging: Annotated[Paging, Query()], service: Served) -> Response:
    """The items with their supports, the most frequent first."""
    service.within("max_page_size", "limit", paging.limit)
    record = await datasets.succeeded(service, id)
    page = await service.ask("items", {"dataset": id, **paging.model_dump()})
    following = next_page(f"{record.url}/items", paging.offset, paging.limit, record.result["n_items"])
    return json_response({"items": page, "next": following})

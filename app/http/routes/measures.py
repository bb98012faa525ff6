"""/v1/datasets/{id}/measures and /v1/datasets/{id}/rows"""

from typing import Annotated
from urllib.parse import urlencode

import orjson
from fastapi import APIRouter, Depends, Response
from pydantic import Field

from app.http.bodies import JsonRoute
from app.http.paging import Paging, page_query
from app.http.ranges import send_answer
from app.http.resources import json_response
from app.http.routes.datasets import datasets
from app.http.routes.samples import Measures
from app.http.schemas import Id
from app.http.service import AppService
from patternwell.specs.base import Label, Spec
from workers.calls import ListRows, MeasurePatterns

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], route_class=JsonRoute)


class GivenPatterns(Spec):
    patterns: list[Annotated[list[Label], Field(min_length=1)]] = Field(max_length=100_000, examples=[[["tea", "jam"]]])
    """Each is a list of items."""


class Measured(Measures):
    unseen: list[str]
    """The items that no row has. They make the support 0."""


class MeasuredPatterns(Spec):
    patterns: list[Measured]
    """In the order given."""


class RowQuery(Paging):
    item: list[str] = Field([], examples=[["tea"]])
    """An item of the pattern. Repeat it for more."""


class Row(Spec):
    row: int
    """Its position among the dataset's rows, from 0."""
    items: list[str]
    """All its items."""
    target: float | str | None
    """Its label or response."""


class Rows(Spec):
    rows: list[Row]
    """In the order of the file."""
    total: int
    """The pattern's support."""
    next: str | None
    """The URL of the next page."""


@router.post("/{id}/measures", response_model=MeasuredPatterns)
async def measure_patterns(id: Id, given: GivenPatterns, service: AppService) -> Response:
    """The support, frequency and lift of any itemsets. Nothing is stored."""
    await datasets.succeeded(service, id)
    async with service.call_input(orjson.dumps(given.patterns)) as key:
        return await send_answer(service, MeasurePatterns(dataset=id, patterns_key=key))


@router.get("/{id}/rows", response_model=Rows)
async def list_rows(id: Id, query: Annotated[RowQuery, Depends(page_query(RowQuery))], service: AppService) -> Response:
    """The rows that contain a pattern."""
    record = await datasets.succeeded(service, id)
    page = await service.call_for_json(ListRows(dataset=id, items=query.item, offset=query.offset, limit=query.limit))
    next_url = query.next_url(f"{record.url}/rows", page["total"])
    if next_url:
        next_url += "&" + urlencode({"item": query.item}, doseq=True)
    return json_response(page | {"next": next_url})

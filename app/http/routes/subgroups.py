"""/v1/subgroups"""

from typing import Annotated

from fastapi import Path, Query, Response
from pydantic import Field

from app.http.paging import PageQuery
from app.http.ranges import OTHER_FORMATS, Entries, Range, send_answer
from app.http.resources import Prefer, Resources, json_response
from app.http.routes.measures import Rows
from app.http.routes.models import TermCondition
from app.http.schemas import Id, Job
from app.http.service import AppService, Service
from patternwell.errors import NotFound
from patternwell.specs.base import JsonObject, Spec
from patternwell.specs.jobs import JobOptions
from patternwell.store.job_kind import InputSize
from patternwell.store.kinds import SUBGROUPS, SubgroupJob
from patternwell.store.records import Record
from workers.calls import ConvertFindingsPiece, ListSubgroupPositions, ListSubgroupRows

WhichSubgroup = Annotated[int, Path(description="The subgroup's position in the list, from 0.")]


class SubgroupRequest(SubgroupJob, JobOptions):
    """Only `dataset` is required, and it must have a target."""


class Subgroup(Spec):
    text: str = Field(examples=["town = Oslo & age >= 40"])
    """The subgroup in words."""
    conditions: list[TermCondition] | None = None
    """On a table: what a row must satisfy, one entry for each column."""
    items: list[str] | None = None
    """On baskets: the items that a row must hold."""
    sequence: list[list[str]] | None = None
    """On sequences: the events of a subsequence, each a list of items."""
    graph: JsonObject | None = Field(None, examples=[{"vertices": ["C", "O"], "edges": [[0, 1, "="]]}])
    """On graphs: a subgraph's vertices by label, and its edges as two vertices and a label."""
    smarts: str | None = None
    """On molecules: a pattern that matches the same ones."""
    support: int = Field(examples=[120])
    """Its rows, among those that have a target."""
    new_rows: int = Field(examples=[85])
    """Those that are in no subgroup before it."""
    mean: float = Field(examples=[0.62])
    """The rate of the class, or the mean of the number, in its rows."""
    low: float = Field(examples=[0.43])
    """The lower end of an interval for `mean` that allows for the search."""
    high: float = Field(examples=[0.79])
    """The upper end."""
    p_value: float = Field(examples=[0.001])
    """Adjusted for the whole search."""


class SubgroupPage(Spec):
    subgroups: list[Subgroup]
    """In the order in which they were chosen."""
    next: str | None
    """The URL of the next page."""


class SubgroupResource(SubgroupPage, Job):
    """Groups of rows in which the target stands out by more than chance explains."""

    n: int
    """The number of subgroups. It is 0 if none passed the test, and `notes` then says why."""
    target: str
    """The name of what is compared."""
    n_rows: int
    """The rows that have a target."""
    base: float = Field(examples=[0.3])
    """The rate of the class, or the mean of the number, in all those rows."""
    notes: list[str]
    """What to know when reading the list."""


class Positions(Spec):
    positions: list[int]
    """Among the dataset's rows, from 0 and ascending."""


entries = Entries("subgroups", call=ConvertFindingsPiece)
subgroups = Resources(SUBGROUPS, SubgroupResource, entries)
router = subgroups.router


@router.post("", status_code=201, response_model=SubgroupResource, responses=subgroups.other_answers)
async def find_subgroups(request: SubgroupRequest, service: AppService, prefer: Prefer = "") -> Response:
    """Find who stands out. The chance that any listed subgroup is false is at most `alpha`."""
    info = await service.from_store(service.jobs.dataset_info, request.dataset)
    return await subgroups.create(service, request.resolved(info), prefer, InputSize(n_rows=info.n_rows))


subgroups.add_common_routes()


@router.get("/{id}/subgroups", response_model=SubgroupPage, responses=OTHER_FORMATS)
async def read_subgroups(id: Id, wanted: Annotated[Range, Query()], service: AppService) -> Response:
    """Page through the subgroups, or download them. CSV and Parquet hold a flat table, for a spreadsheet."""
    return await entries.send_stored(service, await subgroups.succeeded(service, id), wanted)


@router.get("/{id}/subgroups/{k}/rows", response_model=Rows)
async def list_rows_of_a_subgroup(id: Id, k: WhichSubgroup, paging: PageQuery, service: AppService) -> Response:
    """Page through a subgroup's rows, each with its items and its target."""
    record = await _list_with(service, id, k)
    call = ListSubgroupRows(
        files=str(record.files), subgroup=k, dataset=record.spec["dataset"], offset=paging.offset, limit=paging.limit
    )
    page = await service.call_for_json(call)
    return json_response(page | {"next": paging.next_url(f"{record.url}/subgroups/{k}/rows", page["total"])})


@router.get("/{id}/subgroups/{k}/positions", response_model=Positions)
async def list_positions_of_a_subgroup(id: Id, k: WhichSubgroup, service: AppService) -> Response:
    """The positions of all a subgroup's rows at once, to pick them from your own copy of the data."""
    record = await _list_with(service, id, k)
    return await send_answer(service, ListSubgroupPositions(files=str(record.files), subgroup=k))


async def _list_with(service: Service, id: str, k: int) -> Record:
    """The finished list, if it has a subgroup `k`."""
    record = await subgroups.succeeded(service, id)
    n = record.result["n"]
    if not -n <= k < n:
        raise NotFound(f"There is no subgroup {k}: the list has {n}, counted from 0.", param="k")
    return record

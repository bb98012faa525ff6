"""/v1/associations"""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from app.http.ranges import OTHER_FORMATS, Entries, Range
from app.http.resources import Prefer, Resources
from app.http.schemas import Id, Job
from app.http.service import AppService
from patternwell.specs.base import Spec
from patternwell.specs.columns import Condition
from patternwell.specs.jobs import JobOptions
from patternwell.store.job_kind import InputSize
from patternwell.store.kinds import ASSOCIATIONS, AssociationJob
from workers.calls import ConvertFindingsPiece


class AssociationRequest(AssociationJob, JobOptions):
    """Only `dataset` is required."""


class AssociationRule(Spec):
    text: str = Field(examples=["curd & yogurt → whole milk"])
    """The rule in words."""
    if_items: list[str] = Field(alias="if", examples=[["curd", "yogurt"]])
    """The items of its condition. Each of them has a significant effect."""
    then: list[str] = Field(examples=[["whole milk"]])
    """The one item that they make more likely."""
    support: int = Field(examples=[99])
    """The rows that hold both `if` and `then`."""
    if_support: int = Field(examples=[170])
    """The rows that hold `if`."""
    confidence: float = Field(examples=[0.582])
    """The share of those that hold `then`."""
    base: float = Field(examples=[0.256])
    """The share of all rows that hold `then`."""
    lift: float = Field(examples=[2.28])
    """`confidence` over `base`."""
    leverage: float = Field(examples=[0.0056])
    """The share of all rows that hold both sides, less the share that chance would give."""
    p_value: float = Field(examples=[0.001])
    """Adjusted for the whole search."""
    value: float | None = None
    """On data with values: what the rule's items are worth, summed over the rows that hold them all."""
    conditions: list[Condition] | None = None
    """On a table: what each item of `if` stands for, and last, that of `then`."""


class RulePage(Spec):
    rules: list[AssociationRule]
    """The best first."""
    next: str | None
    """The URL of the next page."""


class AssociationResource(RulePage, Job):
    """The best rules that chance does not explain. `rules` is the first page."""

    n: int
    """The number of rules. It is 0 if none passed the test, and `notes` then says why."""
    n_rows: int
    """The rows that were searched."""
    notes: list[str]
    """What to know when reading the list."""


rules = Entries("rules", call=ConvertFindingsPiece)
associations = Resources(ASSOCIATIONS, AssociationResource, rules)
router = associations.router


@router.post("", status_code=201, response_model=AssociationResource, responses=associations.other_answers)
async def find_associations(request: AssociationRequest, service: AppService, prefer: Prefer = "") -> Response:
    """Find what goes together. The chance that any listed rule is false is at most `alpha`."""
    info = await service.from_store(service.jobs.dataset_info, request.dataset)
    return await associations.create(service, request.resolved(info), prefer, InputSize(n_rows=info.n_rows))


associations.add_common_routes()


@router.get("/{id}/rules", response_model=RulePage, responses=OTHER_FORMATS)
async def read_rules(id: Id, wanted: Annotated[Range, Query()], service: AppService) -> Response:
    """Page through the rules, or download them. CSV and Parquet hold a flat table, for a spreadsheet."""
    return await rules.send_stored(service, await associations.succeeded(service, id), wanted)

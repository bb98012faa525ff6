"""What a fit gives: its models, their pictures and SQL, the coefficient path, and predictions."""

import asyncio
from typing import Annotated, Literal, NamedTuple

import orjson
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import Field

from app.http import uploads
from app.http.paging import PageQuery
from app.http.ranges import send_answer
from app.http.resources import json_response
from app.http.routes.fits import fits
from app.http.schemas import Id
from app.http.service import AppService, Service
from patternwell.errors import NotFound
from patternwell.models.pictures import term_svg
from patternwell.models.sql import model_sql
from patternwell.specs.base import JsonObject, Spec
from patternwell.specs.columns import Condition
from patternwell.specs.datasets import Kind
from patternwell.specs.fits import LossName, model_index
from patternwell.specs.sql import SqlSpec
from patternwell.store import fit_files
from patternwell.store.kinds import FITS
from workers.calls import Predict, TraceCoefficients

_SVG = "image/svg+xml"
_WHICH = "An index into `path`, or `selected`."
WhichModel = Annotated[str, Path(description=_WHICH)]


router = APIRouter(prefix="/v1/fits", tags=["fits"])


ByClass = dict[str, float]
TermKind = Literal["rule", "ramp", "count"]


class TermCondition(Condition):
    """What a row must satisfy: `column` is `value` or one of `values`, lies from `min` up to but not including `max`,
    or is `missing`."""

    values: list[str] | None = None
    """A set of categories."""
    missing: bool = False
    """Whether the row must have no value in the column."""


class Term(Spec):
    kind: TermKind = "rule"
    """Its value in a row. A `rule` is 1 if the row holds its pattern, and otherwise 0. A `ramp` is a column's number,
    clipped to `min` and `max`. A `count` is the number of places where a subgraph lies."""
    text: str = Field(examples=["cake & coffee"])
    """The term in words."""
    items: list[str] | None = None
    """The items of an itemset."""
    conditions: list[TermCondition] | None = None
    """Of a rule on a table: what a row must satisfy, one entry for each column."""
    sequence: list[list[str]] | None = None
    """The events of a subsequence, each a list of items."""
    graph: JsonObject | None = Field(None, examples=[{"vertices": ["C", "O"], "edges": [[0, 1, "="]]}])
    """A subgraph: its vertices' labels, and its edges as two vertices and a label."""
    hydrogens: int | None = None
    """Of a count of single atoms: how many hydrogens each must have."""
    smarts: str | None = None
    """For molecules: a pattern that matches the same ones."""
    column: str | None = None
    """A ramp's column."""
    part: str | None = None
    """Of a ramp on a date: `hour`."""
    min: float | None = None
    """Where a ramp starts. Smaller numbers count as this one."""
    max: float | None = None
    """Where a ramp ends. Larger numbers count as this one."""
    fill: float | None = None
    """A ramp's value in a row that has no number."""
    coefficient: float | None = None
    """What each unit of its value adds to the score."""
    coefficients: ByClass | None = None
    """With several classes, in place of `coefficient`: one for each."""
    support: int
    """The training rows that hold it; for a ramp, those that have a number."""


class ModelDocument(Spec):
    """Self-contained: `patternwell.Model.load` predicts from it with no server."""

    l1: float | None = Field(alias="lambda")
    """Under `lasso`: the weight of the penalty."""
    intercept: float | None
    """The score is this, plus each term's value times its coefficient. Null with several classes."""
    intercepts: ByClass | None = None
    """With several classes: one for each."""
    terms: list[Term]
    """The weightiest come first."""
    version: Literal[1, 2]
    """The version of this format. Models of version 1 have only rules."""
    method: Literal["subset", "lasso"] = "lasso"
    """How it was fitted."""
    kind: Kind
    """What a row is."""
    loss: LossName
    """The loss that was minimised."""
    target: str
    """The name of what it predicts."""
    classes: dict[str, str] | list[str] | None = Field(examples=[{"positive": "quit", "negative": "stay"}])
    """The labels of a score above 0 and of any other; or a list of several classes, each with a score of its own."""
    encoding: JsonObject
    """How new rows are read."""


class Trace(Spec):
    kind: TermKind
    """As in the model."""
    text: str = Field(examples=["cake & coffee"])
    """The term in words."""
    coefficients: list[float] | dict[str, list[float]]
    """One for each point of the path, and 0 where the model lacks the term. With several classes, a list for each."""


class Coefficients(Spec):
    terms: list[Trace]
    """In the order in which they enter the path."""
    total: int
    """How many terms ever enter it."""
    next: str | None
    """The URL of the next page."""


class PredictionOptions(Spec):
    model: str = Field("selected", description=_WHICH)
    terms: bool = True
    """Whether to list the terms that add to each row's score."""


class Addend(Term):
    """A term in one row."""

    value: float
    """The term's value in this row."""
    part: float | ByClass  # type: ignore[assignment]
    """What it adds to `start`. A ramp counts from its `min`."""


class Prediction(Spec):
    value: float | str = Field(examples=["quit"])
    """The number, or the original label."""
    score: float | ByClass
    """`start` plus the `part` of each term. With several classes, all three come by class."""
    probability: float | None
    """Under `logistic`: the positive class's, or with several classes that of `value`."""
    probabilities: ByClass | None = None
    """With several classes: each one's."""
    start: float | ByClass
    """The score of a row that holds no pattern, with each ramp at its `min`."""
    unseen: list[str]
    """What the row holds that training never saw. It counts for nothing."""
    missing: list[str]
    """The columns that the model uses and the row has no value in. Of the conditions on them only `missing` holds,
    and a ramp takes its `fill`."""
    terms: list[Addend] | None = None
    """The terms that add to `start`, unless `terms=false`."""


class UnreadRow(Spec):
    """A row that cannot be read. The others are predicted all the same."""

    value: None
    """There is no prediction."""
    error: str = Field(examples=["The cell 'old' of 'age' cannot be read as a number."])
    """What is wrong with the row."""


class Predictions(Spec):
    predictions: list[Prediction | UnreadRow]
    """One for each row, in order."""


class _StoredModel(NamedTuple):
    files: str  # the fit's folder in the blob store
    k: int


def _locate(service: Service, id: str, model: str) -> _StoredModel:
    """A fit that was cut short has models too."""
    record = service.jobs.get(FITS.name, fits.checked_id(id))
    if not record.result:
        record = service.jobs.succeeded(FITS.name, id)
    return _StoredModel(str(record.files), model_index(model, len(record.result["path"]), record.result["selected"]))


def _document(service: Service, id: str, model: str) -> bytes:
    def read() -> bytes:
        stored = _locate(service, id, model)
        return fit_files.model_document(service.bucket, stored.files, stored.k)

    try:
        return read()
    except NotFound:  # a longer run may just have replaced the files
        return read()


@router.get("/{id}/models/{k}", response_model=ModelDocument)
async def read_a_model(id: Id, k: WhichModel, service: AppService) -> Response:
    """A model as readable terms. This is also its export."""
    return Response(await asyncio.to_thread(_document, service, id, k), media_type="application/json")


@router.get("/{id}/models/{k}/terms/{term}.svg", response_class=Response, responses={200: {"content": {_SVG: {}}}})
def draw_a_term(
    id: Id,
    k: WhichModel,
    term: Annotated[int, Path(description="An index into the model's `terms`.")],
    service: AppService,
) -> Response:
    """A picture of a graph term."""
    picture = term_svg(orjson.loads(_document(service, id, k))["terms"], term)
    return Response(picture, media_type=_SVG, headers={"Content-Security-Policy": "default-src 'none'"})


@router.get("/{id}/models/{k}/sql", response_class=PlainTextResponse)
async def export_sql(id: Id, k: WhichModel, options: Annotated[SqlSpec, Query()], service: AppService) -> str:
    """A model of a table as a SQL expression over its columns."""
    document = orjson.loads(await asyncio.to_thread(_document, service, id, k))
    return await asyncio.to_thread(model_sql, document, options) + "\n"


@router.get("/{id}/coefficients", response_model=Coefficients)
async def trace_coefficients(id: Id, paging: PageQuery, service: AppService) -> Response:
    """Each term's coefficient along the path."""
    first = await service.from_store(_locate, service, id, "0")
    page = await service.call_for_json(TraceCoefficients(files=first.files, offset=paging.offset, limit=paging.limit))
    return json_response(page | {"next": paging.next_url(f"/v1/fits/{id}/coefficients", page["total"])})


@router.post("/{id}/predictions", response_model=Predictions, openapi_extra={"requestBody": uploads.NEW_ROWS_BODY})
async def predict(
    id: Id, options: Annotated[PredictionOptions, Query()], request: Request, service: AppService
) -> Response:
    """Predict for new rows. Nothing is stored."""
    model = await service.from_store(_locate, service, id, options.model)
    with service.jobs.blobs.scratch.folder() as folder:
        await uploads.receive(request, folder)
        async with service.call_input(folder / "file") as key:
            call = Predict(files=model.files, model=model.k, rows_key=key, with_terms=options.terms)
            return await send_answer(service, call)

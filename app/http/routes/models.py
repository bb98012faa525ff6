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
from patternwell.models.sql import Output, model_sql
from patternwell.specs.base import JsonObject, Spec
from patternwell.specs.columns import Condition
from patternwell.specs.datasets import Kind
from patternwell.specs.fits import LossName, model_index
from patternwell.store import fit_files
from patternwell.store.kinds import FITS
from workers.calls import Predict, TraceCoefficients

_SVG = "image/svg+xml"
_WHICH = "An index into `path`, or `selected`."
WhichModel = Annotated[str, Path(description=_WHICH)]


router = APIRouter(prefix="/v1/fits", tags=["fits"])


class Term(Spec):
    text: str = Field(examples=["cake & coffee"])
    """The pattern in words."""
    items: list[str] | None = None
    """The items of an itemset."""
    conditions: list[Condition] | None = None
    """On a table: what a row must satisfy, one entry for each column."""
    sequence: list[list[str]] | None = None
    """The events of a subsequence, each a list of items."""
    graph: JsonObject | None = Field(None, examples=[{"vertices": ["C", "O"], "edges": [[0, 1, "="]]}])
    """A subgraph: its vertices' labels, and its edges as two vertices and a label."""
    smarts: str | None = None
    """For molecules: a pattern that matches the same ones."""
    coefficient: float
    """What it adds to the score of a row that matches it."""
    support: int
    """The training rows that match it."""


class ModelDocument(Spec):
    """Self-contained: `patternwell.Model.load` predicts from it with no server."""

    l1: float = Field(alias="lambda")
    """The weight of the penalty."""
    intercept: float
    """The score of a row that matches no term."""
    terms: list[Term]
    """By falling size of the coefficient."""
    version: Literal[1]
    """The version of this format."""
    kind: Kind
    """What a row is."""
    loss: LossName
    """The loss that was minimised."""
    target: str
    """The name of what it predicts."""
    classes: dict[str, str] | None = Field(examples=[{"positive": "quit", "negative": "stay"}])
    """The labels of a score above 0, and of any other."""
    encoding: JsonObject
    """How new rows are read."""


class Trace(Spec):
    text: str = Field(examples=["cake & coffee"])
    """The term in words."""
    coefficients: list[float]
    """One for each point of the path."""


class Coefficients(Spec):
    terms: list[Trace]
    """In the order in which they enter the path."""
    total: int
    """How many terms ever enter it."""
    next: str | None
    """The URL of the next page."""


class SqlOptions(Spec):
    output: Output = "score"
    """The field of a prediction that the expression gives."""


class PredictionOptions(Spec):
    model: str = Field("selected", description=_WHICH)
    terms: bool = True
    """Whether to list the terms that each row matched."""


class Prediction(Spec):
    value: float | str = Field(examples=["quit"])
    """The number, or the original label."""
    score: float
    """The intercept plus the coefficients of the terms that matched."""
    probability: float | None
    """The positive class's, under `logistic`."""
    unseen: list[str]
    """What the row holds that training never saw. It counts for nothing."""
    missing: list[str]
    """The columns that the model uses and the row has no value in. No term on them matches."""
    terms: list[Term] | None = None
    """The terms that matched, unless `terms=false`."""


class Predictions(Spec):
    predictions: list[Prediction]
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
async def export_sql(id: Id, k: WhichModel, options: Annotated[SqlOptions, Query()], service: AppService) -> str:
    """A model of a table as a SQL expression over its columns."""
    document = orjson.loads(await asyncio.to_thread(_document, service, id, k))
    return model_sql(document, options.output) + "\n"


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

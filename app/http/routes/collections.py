"""/v1/collections"""

from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import Field

from app.http.models import DatasetId, Id, Job, Paging
from app.http.ranges import OTHER_FORMATS, Range, first_page, send_answer, send_stored
from app.http.resources import Prefer, Resources, json_response, next_page
from app.http.routes.samples import Counts, Measures
from app.http.service import Served, Service
from patternwell.errors import InvalidSpec
from patternwell.specs.base import Spec
from patternwell.specs.collections import COLLECTION_VERSION, CollectionSpec
from patternwell.specs.datasets import require_itemsets
from patternwell.specs.jobs import JobOptions
from patternwell.store.records import ID_PATTERN, content_id, lane_for

#: A job with more patterns × rows takes the long lane.
_SHORT_LANE_CELLS = 10**8


class CollectionRequest(CollectionSpec, JobOptions):
    """Give `sample`, or `dataset` with `top_k_closed`."""

    sample: str | None = Field(None, pattern=ID_PATTERN, examples=["0d94b038cf7ef87584feadd6"])
    """The id of the sample whose patterns are the candidates."""
    dataset: DatasetId | None = None
    """The id of the dataset. A sample brings its own."""
    held_out: DatasetId | None = Field(None, examples=[None])
    """A second dataset, to measure the patterns on too. A table gets the first one's types and bins."""


class Rate(Spec):
    rate: float | None = Field(examples=[0.8])
    """The class's share of the pattern's rows; null if there are none."""
    low: float = Field(examples=[0.71])
    """The lower end of Wilson's 95% interval. It is optimistic on the rows that chose the pattern."""
    high: float = Field(examples=[0.87])
    """The upper end."""


class Rated(Spec):
    class_rates: dict[str, Rate] | None = None
    """By class, on labelled data."""
    information_gain: float | None = None
    """What knowing whether a row holds the pattern says of its class, in bits."""


class HeldOut(Rated, Counts):
    """A pattern on other rows."""


class Collected(Rated, Measures):
    index: int
    """The position in the collection."""
    draws: int | None = None
    """How often it was drawn, in an exact sample."""
    usage: int | None = None
    """With `krimp`: the rows that it helps to cover."""
    code_length: float | None = None
    """With `krimp`: its code's length in bits."""
    held_out: HeldOut | None = None
    """The same measures on the held-out rows."""


class CollectedPage(Spec):
    patterns: list[Collected]
    """Distinct, in the order of their selection, or of their first draw."""
    next: str | None
    """The URL of the next page."""


class CollectionScores(Spec):
    compression_ratio: float = Field(examples=[0.61])
    """Krimp's compressed size over the size with single items alone. Lower is better."""
    information_gain: float | None = None
    """On labelled data: the patterns' gains in bits, each discounted by its overlap with a better one."""


class CollectionResource(CollectedPage, Job):
    """A list of patterns with their scores. `patterns` is the first page."""

    n: int
    """The number of patterns."""
    exact_sample: bool
    """False once patterns have been selected or refined, and for closed sets."""
    scores: CollectionScores
    """Of the collection as a whole."""
    held_out_scores: CollectionScores | None
    """Of the same patterns on the held-out rows."""


class Code(Spec):
    items: list[str]
    """A pattern, or a single item."""
    usage: int
    """The rows that it helps to cover."""
    code_length: float
    """In bits."""


class CodeTable(Spec):
    codes: list[Code]
    """In the order in which they cover a row."""
    next: str | None
    """The URL of the next page."""


class FeatureQuery(Spec):
    dataset: DatasetId | None = None
    """The rows to describe; the collection's own by default. A table gets that one's types and bins."""
    format: Literal["json", "npz"] = "json"
    """`npz` is what `scipy.sparse.load_npz` reads."""


class Features(Spec):
    shape: list[int] = Field(min_length=2, max_length=2)
    """Rows and patterns."""
    indptr: list[int]
    """Row i holds the patterns `indices[indptr[i]:indptr[i + 1]]`."""
    indices: list[int]
    """Positions in the collection."""


collections = Resources("collections", CollectionResource, first_page)
router = collections.router


def _resolve(service: Service, request: CollectionRequest) -> tuple[dict[str, Any], int]:
    """The job's spec, and its patterns × rows."""
    if bool(request.sample) == bool(request.top_k_closed) or not (request.sample or request.dataset):
        raise InvalidSpec("Give either sample, or dataset with top_k_closed.", param="sample")
    dataset, n = str(request.dataset), request.top_k_closed or 0
    if request.sample:
        drawn = service.jobs.succeeded("samples", request.sample, "sample").spec
        request.check_draws(n := drawn["n"])
        if request.dataset not in (None, dataset := drawn["dataset"]):
            raise InvalidSpec(
                "The sample is of another dataset. To measure it on this one, use held_out.", param="dataset"
            )
    if request.held_out:
        require_itemsets(service.jobs.dataset_info(request.held_out, "held_out"), "Measuring patterns")
    info = service.jobs.dataset_info(dataset)
    return request.resolved(info).job_spec() | {"dataset": dataset}, n * max(info.n_rows, 10 * n)


@router.post("", status_code=201, response_model=CollectionResource, responses=collections.accepted)
async def make_a_collection(request: CollectionRequest, service: Served, prefer: Prefer = "") -> Response:
    """Turn a sample, or the most frequent closed sets, into a scored list, and perhaps a short one."""
    spec, cells = await service.read(_resolve, service, request)
    id, lane = content_id("collection", COLLECTION_VERSION, spec), lane_for(cells > _SHORT_LANE_CELLS)
    return await collections.create(service, collections.record(service, request, id, spec, lane), prefer)


collections.add_common_routes()


@router.get("/{id}/patterns", response_model=CollectedPage, responses=OTHER_FORMATS)
async def read_collected_patterns(id: Id, wanted: Annotated[Range, Query()], service: Served) -> Response:
    """Page through a collection, or download it."""
    return await send_stored(service, await collections.succeeded(service, id), wanted)


@router.get("/{id}/code-table", response_model=CodeTable)
async def read_the_code_table(id: Id, paging: Annotated[Paging, Query()], service: Served) -> Response:
    """Krimp's code table, with the collection's patterns as its candidates."""
    service.within("max_page_size", "limit", paging.limit)
    record = await collections.succeeded(service, id)
    codes = await service.ask("codes", {"files": record.files, **paging.model_dump()})
    following = next_page(f"{record.url}/code-table", paging.offset, paging.limit, record.result["n_codes"])
    return json_response({"codes": codes, "next": following})


@router.get("/{id}/features", response_model=Features, responses={200: {"content": {"application/zip": {}}}})
async def read_features(id: Id, query: Annotated[FeatureQuery, Query()], service: Served) -> Response:
    """The sparse matrix that says which row holds which pattern. Nothing is stored."""
    record = await collections.succeeded(service, id)
    rows = query.dataset or record.spec["dataset"]
    require_itemsets(await service.read(service.jobs.dataset_info, rows), "A matrix of features")
    call = {"files": record.files, "dataset": record.spec["dataset"], "rows": rows, "format": query.format}
    return await send_answer(
        service, "features", call, "application/zip" if query.format == "npz" else "application/json"
    )

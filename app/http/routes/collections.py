"""/v1/collections"""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Field

from app.http.paging import PageQuery
from app.http.ranges import OTHER_FORMATS, Entries, Range, send_answer
from app.http.resources import Prefer, Resources, json_response
from app.http.routes.samples import Counts, Measures
from app.http.schemas import Id, Job
from app.http.service import AppService, Service
from patternwell.errors import InvalidSpec
from patternwell.specs.base import Spec
from patternwell.specs.jobs import JobOptions
from patternwell.specs.languages import require_capability
from patternwell.store.job_kind import InputSize
from patternwell.store.kinds import COLLECTIONS, SAMPLES, CollectionJob, DatasetId, SampleJob
from workers.calls import ListCodes, WriteFeatures


class CollectionRequest(CollectionJob, JobOptions):
    """Give `sample`, or `dataset` with `top_k_closed`."""


class Rate(Spec):
    rate: float | None = Field(examples=[0.8])
    """The class's share of the pattern's rows; null if there are none."""
    low: float | None = Field(examples=[0.71])
    """The lower end of Wilson's 95% interval; null on rows whose classes had a say in the choice of the pattern."""
    high: float | None = Field(examples=[0.87])
    """The upper end."""
    base: float | None = Field(None, examples=[0.4])
    """The class's share of all rows that have a class. Collections of release 0.2.0 lack it, and `ratio`."""
    ratio: float | None = Field(None, examples=[2.0])
    """`rate` over `base`: how many times as common the class is with the pattern. `lift` is the items' own."""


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
    favoured_classes: list[str] = Field([], examples=[["quit"]])
    """The classes that its sample was drawn for, if any."""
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


patterns = Entries("patterns")
collections = Resources(COLLECTIONS, CollectionResource, patterns)
router = collections.router


def _resolve(service: Service, request: CollectionRequest) -> tuple[CollectionRequest, InputSize]:
    """The request with its dataset and every default filled in."""
    sample = None
    if request.sample and not request.top_k_closed:
        sample = SampleJob.from_stored(service.jobs.succeeded(SAMPLES.name, request.sample, "sample").spec)
        dataset = sample.dataset
        n_patterns = sample.n or 0
        request.check_draws(n_patterns)
        if request.dataset not in (None, dataset):
            raise InvalidSpec(
                "The sample is of another dataset. To measure it on this one, use held_out.", param="dataset"
            )
    elif request.dataset and request.top_k_closed and not request.sample:
        dataset = request.dataset
        n_patterns = request.top_k_closed
    else:
        raise InvalidSpec("Give either sample, or dataset with top_k_closed.", param="sample")
    if request.held_out:
        require_capability(service.jobs.dataset_info(request.held_out, "held_out"), "measures")
    info = service.jobs.dataset_info(dataset)
    purpose = sample.purpose(info) if sample else None
    resolved = request.resolved(info, purpose).model_copy(update={"dataset": dataset})
    return resolved, InputSize(n_rows=info.n_rows, n_patterns=n_patterns)


@router.post("", status_code=201, response_model=CollectionResource, responses=collections.other_answers)
async def make_a_collection(request: CollectionRequest, service: AppService, prefer: Prefer = "") -> Response:
    """Turn a sample, or the most frequent closed sets, into a scored list, and perhaps a short one."""
    request, size = await service.from_store(_resolve, service, request)
    return await collections.create(service, request, prefer, size)


collections.add_common_routes()


@router.get("/{id}/patterns", response_model=CollectedPage, responses=OTHER_FORMATS)
async def read_collected_patterns(id: Id, wanted: Annotated[Range, Query()], service: AppService) -> Response:
    """Page through a collection, or download it."""
    return await patterns.send_stored(service, await collections.succeeded(service, id), wanted)


@router.get("/{id}/code-table", response_model=CodeTable)
async def read_the_code_table(id: Id, paging: PageQuery, service: AppService) -> Response:
    """Krimp's code table, with the collection's patterns as its candidates."""
    record = await collections.succeeded(service, id)
    page = await service.call_for_json(ListCodes(files=str(record.files), offset=paging.offset, limit=paging.limit))
    return json_response(page | {"next": paging.next_url(f"{record.url}/code-table", record.result["n_codes"])})


@router.get("/{id}/features", response_model=Features, responses={200: {"content": {"application/zip": {}}}})
async def read_features(id: Id, query: Annotated[FeatureQuery, Query()], service: AppService) -> Response:
    """The sparse matrix that says which row holds which pattern. Nothing is stored."""
    record = await collections.succeeded(service, id)
    described = query.dataset or record.spec["dataset"]
    require_capability(await service.from_store(service.jobs.dataset_info, described), "collections")
    call = WriteFeatures(
        files=str(record.files), dataset=record.spec["dataset"], described_dataset=described, format=query.format
    )
    return await send_answer(service, call, "application/zip" if query.format == "npz" else "application/json")

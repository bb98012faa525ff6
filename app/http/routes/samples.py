"""/v1/samples"""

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
from patternwell.store.kinds import SAMPLES, SampleJob
from workers.calls import ConvertSamplePiece


class SampleRequest(SampleJob, JobOptions):
    """Only `dataset` is required."""


class Counts(Spec):
    support: int = Field(examples=[70])
    """The rows that hold all its items."""
    frequency: float = Field(examples=[0.07])
    """The same as a fraction of the rows."""
    lift: float | None = Field(examples=[2.5])
    """The items' lift: the frequency over what independent items would give, whatever the classes. It is null past the
    range of a float."""
    log_lift: float | None = Field(examples=[0.916])
    """The natural logarithm of the lift; null for a pattern that no row holds."""
    class_support: dict[str, int] | None = None
    """The support within each class, on labelled data."""


class Measures(Counts):
    items: list[str] = Field(examples=[["jam", "tea"]])
    """The items, sorted by name."""
    conditions: list[Condition] | None = None
    """What each item stands for, on a table."""


class Pattern(Measures):
    index: int
    """The position in the stream. Draws are independent, so a pattern can come again."""
    log_probability: float | None = None
    """The natural logarithm of its probability, with `normaliser`."""


class Normaliser(Spec):
    log_value: float = Field(examples=[31.4])
    """The natural logarithm of Z, the sum over all patterns of prior × factors, with factors as counts of rows."""
    log_error: float = Field(examples=[0.02])
    """Its standard error, which is also that of every `log_probability`."""
    components: list[dict[str, float]] | None = None
    """The same for each component of a mixture, whose own Z is 1."""


class PatternPage(Spec):
    patterns: list[Pattern]
    """In the order of the stream."""
    next: str | None
    """The URL of the next page."""


class Diagnostics(Spec):
    steps_per_pattern: float = Field(examples=[4.6])
    """The mean number of proposals that one draw took."""
    weights_cached: bool
    """Whether the plans, with their component weights, were found in a cache."""


class SampleResource(PatternPage, Job):
    """The first `n` patterns of a stream, stored. `patterns` is the first page."""

    seed: int
    """Send it again to get the same patterns."""
    normaliser: Normaliser | None
    """An estimate, on request."""
    n: int
    """The number of patterns."""
    stream: str
    """The id of the stream that goes on from here."""
    diagnostics: Diagnostics
    """How the drawing went."""


patterns = Entries("patterns", call=ConvertSamplePiece)
samples = Resources(SAMPLES, SampleResource, patterns)
router = samples.router


@router.post("", status_code=201, response_model=SampleResource, responses=samples.other_answers)
async def draw_a_sample(request: SampleRequest, service: AppService, prefer: Prefer = "") -> Response:
    """Draw `n` patterns, exactly and independently, and store them."""
    info = await service.from_store(service.jobs.dataset_info, request.dataset)
    request = request.resolved(info)
    size = InputSize(n_patterns=request.n or 0, max_row_length=info.max_row_length)
    service.check_limit("max_sample_size", size.n_patterns, param="n")
    return await samples.create(service, request, prefer, size)


samples.add_common_routes()


@router.get("/{id}/patterns", response_model=PatternPage, responses=OTHER_FORMATS)
async def read_patterns(id: Id, wanted: Annotated[Range, Query()], service: AppService) -> Response:
    """Page through a sample, or download it."""
    return await patterns.send_stored(service, await samples.succeeded(service, id), wanted)

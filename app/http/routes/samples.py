"""/v1/samples"""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from app.http.models import Id, Job, OnDataset
from app.http.ranges import OTHER_FORMATS, Range, first_page, send_stored
from app.http.resources import Prefer, Resources
from app.http.service import Served
from patternwell.specs.base import Spec
from patternwell.specs.columns import Condition
from patternwell.specs.sampling import SAMPLER_VERSION, SampleSpec
from patternwell.store import parts
from patternwell.store.records import content_id, lane_for


class SampleRequest(SampleSpec, OnDataset):
    """Only `dataset` is required."""


class Counts(Spec):
    support: int = Field(examples=[70])
    """The rows that hold all its items."""
    frequency: float = Field(examples=[0.07])
    """The same as a fraction of the rows."""
    lift: float | None = Field(examples=[2.5])
    """The frequency over what independent items would give; null past the range of a float."""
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


samples = Resources("samples", SampleResource, first_page)
router = samples.router


@router.post("", status_code=201, response_model=SampleResource, responses=samples.accepted)
async def draw_a_sample(request: SampleRequest, service: Served, prefer: Prefer = "") -> Response:
    """Draw `n` patterns, exactly and independently, and store them."""
    info = await service.read(service.jobs.dataset_info, request.dataset)
    spec = request.resolved(info).job_spec()
    service.within("max_sample_size", "n", spec["n"])
    large = spec["n"] > parts.part_size(info) or spec["method"] != "cftp"
    id = content_id("sample", SAMPLER_VERSION, spec)
    return await samples.create(service, samples.record(service, request, id, spec, lane_for(large)), prefer)


samples.add_common_routes()


@router.get("/{id}/patterns", response_model=PatternPage, responses=OTHER_FORMATS)
async def read_patterns(id: Id, wanted: Annotated[Range, Query()], service: Served) -> Response:
    """Page through a sample, or download it."""
    return await send_stored(service, await samples.succeeded(service, id), wanted)

"""The kinds of job. Each has its spec and one registration here, a handler in `workers.handlers`, and its routes."""

from typing import Annotated, Any

from pydantic import Field

from patternwell.specs.associations import ASSOCIATION_VERSION, AssociationSpec
from patternwell.specs.base import Spec
from patternwell.specs.collections import COLLECTION_VERSION, OUTLIER_VERSION, CollectionSpec, OutlierSpec
from patternwell.specs.datasets import READER_VERSION, ReadSpec
from patternwell.specs.fits import FitSpec
from patternwell.specs.sampling import SAMPLER_VERSION, SampleSpec, StreamSpec
from patternwell.specs.subgroups import SUBGROUP_VERSION, SubgroupSpec
from patternwell.store import fit_files, ids, parts
from patternwell.store.job_kind import InputSize, JobKind, SpecT
from patternwell.store.records import ID_PATTERN, Record
from patternwell.store.replay import Replay

#: Every kind by its name, in the order of the API's manual. Their specs differ in type.
KINDS: dict[str, JobKind[Any]] = {}
DatasetId = Annotated[str, Field(pattern=ID_PATTERN, examples=["5f0c2a9e41d7b3c86e1f09aa"])]


def register(kind: JobKind[SpecT]) -> JobKind[SpecT]:
    KINDS[kind.name] = kind
    return kind


class OnDataset(Spec):
    dataset: DatasetId
    """The id of an uploaded dataset."""


DATASETS = register(
    JobKind(
        name="datasets",
        noun="dataset",
        spec=ReadSpec,
        id_prefix=("dataset", READER_VERSION),
        always_hashed=ids.DATASET_FIELDS,
        is_long=lambda spec, size: size.upload_bytes > 32 * 2**20,
        forget_cached=lambda cache, id: cache.forget_plans(id),
    )
)


class SampleJob(SampleSpec, OnDataset):
    pass


def _is_long_sample(spec: SampleJob, size: InputSize) -> bool:
    has_several_parts = size.n_patterns > parts.patterns_per_part(size.max_row_length)
    return has_several_parts or spec.method != "cftp"


def _stream_of_sample(sample: Record) -> Record:
    """The stream that a sample is the beginning of."""
    return Record(
        kind=STREAMS.name,
        id=sample.result["stream"],
        spec=StreamJob.pick(sample.spec),
        status="succeeded",
        time_limit=sample.time_limit,
        result={"seed": sample.result["seed"], "normaliser": sample.result["normaliser"]},
        replay=sample.replay,
    )


SAMPLES = register(
    JobKind(
        name="samples",
        noun="sample",
        spec=SampleJob,
        id_prefix=("sample", SAMPLER_VERSION),
        always_hashed=ids.SAMPLE_FIELDS,
        is_long=_is_long_sample,
        depends_on={"dataset": DATASETS.name},
        replay=Replay.of,
        byproduct=_stream_of_sample,
    )
)


class StreamJob(StreamSpec, OnDataset):
    pass


def stream_cache_key(id: str) -> str:
    return f"stream:{id}"


STREAMS: JobKind[StreamJob] = register(
    JobKind(
        name="streams",
        noun="stream",
        spec=StreamJob,
        id_prefix=("stream", SAMPLER_VERSION),
        always_hashed=ids.SAMPLE_FIELDS,
        is_long=lambda spec, size: False,
        depends_on={"dataset": DATASETS.name},
        replay=Replay.of,
        forget_cached=lambda cache, id: cache.forget(stream_cache_key(id)),
    )
)


class CollectionJob(CollectionSpec):
    sample: str | None = Field(None, pattern=ID_PATTERN, examples=["0d94b038cf7ef87584feadd6"])
    """The id of the sample whose patterns are the candidates."""
    dataset: DatasetId | None = None
    """The id of the dataset. A sample brings its own."""
    held_out: DatasetId | None = Field(None, examples=[None])
    """A second dataset, to measure the patterns on too. A table gets the first one's types and bins."""


def _is_long_collection(spec: CollectionJob, size: InputSize) -> bool:
    """Each pattern is held against each row, and against each other pattern at about ten times the cost."""
    return size.n_patterns * max(size.n_rows, 10 * size.n_patterns) > 10**8


COLLECTIONS = register(
    JobKind(
        name="collections",
        noun="collection",
        spec=CollectionJob,
        id_prefix=("collection", COLLECTION_VERSION),
        always_hashed=ids.COLLECTION_FIELDS,
        is_long=_is_long_collection,
        depends_on={"dataset": DATASETS.name, "held_out": DATASETS.name},
    )
)


class OutlierJob(OutlierSpec, OnDataset):
    pass


OUTLIERS = register(
    JobKind(
        name="outliers",
        noun="set of outlier scores",
        spec=OutlierJob,
        id_prefix=("outliers", SAMPLER_VERSION, OUTLIER_VERSION),
        always_hashed=ids.OUTLIER_FIELDS,
        is_long=lambda spec, size: spec.n * size.n_rows > 10**10,
        depends_on={"dataset": DATASETS.name},
    )
)


#: On more rows than this, a search for findings takes seconds.
_MANY_ROWS = 100_000


class AssociationJob(AssociationSpec, OnDataset):
    pass


ASSOCIATIONS = register(
    JobKind(
        name="associations",
        noun="list of rules",
        spec=AssociationJob,
        id_prefix=("associations", ASSOCIATION_VERSION),
        is_long=lambda spec, size: size.n_rows > _MANY_ROWS,
        depends_on={"dataset": DATASETS.name},
    )
)


class SubgroupJob(SubgroupSpec, OnDataset):
    pass


SUBGROUPS = register(
    JobKind(
        name="subgroups",
        noun="list of subgroups",
        spec=SubgroupJob,
        id_prefix=("subgroups", SUBGROUP_VERSION),
        is_long=lambda spec, size: size.n_rows > _MANY_ROWS,
        depends_on={"dataset": DATASETS.name},
    )
)


class FitJob(FitSpec, OnDataset):
    pass


FITS = register(
    JobKind(
        name="fits",
        noun="fit",
        spec=FitJob,
        id_prefix=("fit",),
        always_hashed=ids.FIT_FIELDS,
        is_long=lambda spec, size: True,
        depends_on={"dataset": DATASETS.name},
        partial_result=lambda spec, folder: fit_files.summary(folder, spec["max_terms"]),
        extent=lambda result: len(result.get("path", ())),
    )
)

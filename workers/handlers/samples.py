"""Drawing samples, with other workers' help if they are large, and reading stored ones."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from patternwell.patterns import output
from patternwell.patterns.measures import with_conditions
from patternwell.patterns.patterns import Patterns
from patternwell.sampling.sampler import Sampler
from patternwell.specs.base import JsonObject
from patternwell.store import parts
from patternwell.store.kinds import SAMPLES, STREAMS, SampleJob, StreamJob
from workers.calls import ConvertSamplePiece, DrawParts
from workers.handlers.context import Context
from workers.handlers.registry import answers, runs
from workers.handlers.streams import checked_sampler, draw_range, stream_fields


class _DrawnPart(NamedTuple):
    lines: bytes
    steps: int


@runs(SAMPLES)
def draw_sample(context: Context, job: SampleJob) -> JsonObject:
    assert job.n, "a stored spec is resolved"
    sampler = checked_sampler(context, job, context.task.replay)
    plans_before = sampler.plans_built
    part_size = parts.part_size(sampler.dataset.info)
    result: JsonObject = {"n": job.n, "stream": STREAMS.id_of(StreamJob.taken_from(job)), "part_size": part_size}
    if job.n > part_size:
        steps = _draw_with_help(context, sampler, job, n_parts=math.ceil(job.n / part_size))
    else:
        lines, steps = _draw_part(sampler, job, 0)
        if len(lines) <= parts.MAX_INLINE_BYTES:
            result["lines"] = lines.decode()
        else:
            (context.folder / parts.part_name(0)).write_bytes(lines)
    diagnostics = {"steps_per_pattern": steps / job.n, "weights_cached": sampler.plans_built == plans_before}
    return result | stream_fields(sampler, job) | {"diagnostics": diagnostics}


@answers(DrawParts)
def draw_parts(context: Context, call: DrawParts) -> None:
    """Help with another worker's sample: draw one part after another, as long as there are any."""
    for part in _claim_parts(context, call.n_parts):
        _store_part(context, checked_sampler(context, call.job, context.task.replay), call.job, part)


@answers(ConvertSamplePiece)
def convert_sample_piece(context: Context, call: ConvertSamplePiece) -> None:
    record = context.jobs.succeeded(SAMPLES.name, call.id)
    job = SampleJob.from_stored(record.spec)
    info = context.jobs.dataset_info(job.dataset)
    table = output.from_ndjson(context.jobs.read_piece(record, call.piece), info, job.normaliser)
    if info.columns and call.format == "parquet":
        table = with_conditions(table, context.cache.dataset(job.dataset))
    context.answer(output.as_bytes(table, call.format, call.is_first))


def stored_sample(context: Context, id: str) -> Patterns:
    """A sample's patterns as they were stored, with what they were drawn for and under. Nothing is drawn."""
    record = context.jobs.succeeded(SAMPLES.name, id, "sample")
    job = SampleJob.from_stored(record.spec)
    dataset = context.cache.dataset(job.dataset)
    numbered = pl.List(pl.Enum(dataset.items))  # an item's code in this type is its number
    lengths = []
    numbers = []
    for piece in parts.pieces(0, record.result["n"], record.result["part_size"]):
        lines = context.jobs.read_piece(record, piece)
        patterns = pl.read_ndjson(lines, schema={"items": pl.List(pl.String)})["items"].cast(numbered)
        lengths.append(patterns.list.len().to_numpy())
        numbers.append(patterns.explode().to_physical().to_numpy())
    indptr = np.cumulative_sum(np.concatenate(lengths), dtype=np.int64, include_initial=True)
    items = np.concatenate(numbers).astype(np.int32)
    return Patterns(
        dataset,
        indptr,
        items,
        seed=job.seed,
        constraints=job.common_constraints(),
        purpose=job.purpose(dataset.info),
        chosen_by_labels=job.uses_labels(),
    )


def _draw_with_help(context: Context, sampler: Sampler, job: SampleJob, n_parts: int) -> int:
    """Store all parts, and return the steps that they took.

    A part that a helper has not finished by the end is drawn here too. Both workers write the same bytes.
    """
    n_helpers = min(context.ready_workers("long"), n_parts) - 1
    for _ in range(n_helpers):
        context.invite(DrawParts(job=job, n_parts=n_parts))
    steps: dict[int, int] = {}
    for part in _claim_parts(context, n_parts):
        if part not in steps:  # a Redis that was wiped counts from 0 again
            context.report(part / n_parts)
            steps[part] = _store_part(context, sampler, job, part)
    for part in range(n_parts):
        if part not in steps:
            helpers_steps = context.helper_results.get(f"part {part}")
            steps[part] = int(helpers_steps) if helpers_steps else _store_part(context, sampler, job, part)
    return sum(steps.values())


def _claim_parts(context: Context, n_parts: int) -> Iterator[int]:
    """The parts that no other worker has begun, each claimed as it is asked for."""
    while True:
        part = context.helper_results.next_number()
        if part is None or part >= n_parts:
            return
        yield part


def _store_part(context: Context, sampler: Sampler, job: SampleJob, part: int) -> int:
    lines, steps = _draw_part(sampler, job, part)
    context.jobs.blobs.bucket.put(f"{context.run.folder}/{parts.part_name(part)}", lines)
    context.helper_results.put(f"part {part}", b"%d" % steps)  # for the job's owner, and for its next attempt
    return steps


def _draw_part(sampler: Sampler, job: SampleJob, part: int) -> _DrawnPart:
    assert job.n, "a stored spec is resolved"
    part_size = parts.part_size(sampler.dataset.info)
    offset = part * part_size
    patterns = draw_range(sampler, job, offset=offset, n=min(part_size, job.n - offset))
    return _DrawnPart(output.as_bytes(patterns.table(), "ndjson"), patterns.steps)

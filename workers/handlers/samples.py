"""Drawing samples, and ranges of streams."""

from collections.abc import Iterator
from typing import Any

from patternwell.patterns import output
from patternwell.patterns.measures import with_conditions
from patternwell.sampling.sampler import Sampler
from patternwell.store import parts
from workers.handlers.context import Context
from workers.handlers.tables import stored_table
from workers.queue import BODY


def open_stream(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    """One draw shows that the stream has patterns, and leaves its first plan in the cache."""
    (sampler := context.shelf.sampler(job)).draw(1, seed=job["seed"])
    return _stream_fields(sampler, job)


def draw_sample(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    sampler = context.shelf.sampler(job)
    built, size = sampler.plans_built, parts.part_size(sampler.dataset.info)
    result = {"n": job["n"], "stream": parts.stream_id(job), "part_size": size}
    if job["n"] > size:
        steps = _draw_with_help(context, job, -(-job["n"] // size))
    else:
        lines, steps = _draw_part(sampler, job, 0)
        if len(lines) <= parts.MAX_INLINE_BYTES:
            result["lines"] = lines.decode()
        else:
            (context.folder / parts.part_name(0)).write_bytes(lines)
    diagnostics = {"steps_per_pattern": steps / job["n"], "weights_cached": sampler.plans_built == built}
    return result | _stream_fields(sampler, job) | {"diagnostics": diagnostics}


def draw_parts(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    """A helper's share of a sample: one part after another, as long as there are any."""
    for part in _unclaimed(context, call["n_parts"]):
        _store_part(context, call["spec"], part)
    return {}


def write_piece(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    """A piece of a stream, drawn again, or of a stored result."""
    part, skip, take = call["piece"]
    if call["kind"] == "samples":
        sample = context.jobs.succeeded("samples", call["id"])
        lines = parts.read_piece(context.jobs.blobs.bucket, sample, part, skip, take)
        table = output.from_ndjson(
            lines, info := context.jobs.dataset_info(sample.spec["dataset"]), sample.spec["normaliser"]
        )
        if info.columns and call["format"] == "parquet":
            table = with_conditions(table, context.shelf.dataset(sample.spec["dataset"]))
    elif call["kind"] != "streams":
        stored = stored_table(context, str(context.jobs.succeeded(call["kind"], call["id"]).files))
        table = stored.slice(part * call["size"] + skip, take).collect()
    else:
        spec = context.jobs.stream_spec(call["id"])
        table = context.shelf.sampler(spec).draw(take, seed=spec["seed"], offset=part * call["size"] + skip).table()
    return context.answer(output.as_bytes(table, call["format"], call["first"]))


def join_parquet(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    pieces = [context.fetch(key, context.folder / str(at)) for at, key in enumerate(call["pieces"])]
    output.join_parquet(pieces, context.folder / BODY)
    return {}


def _stream_fields(sampler: Sampler, spec: dict[str, Any]) -> dict[str, Any]:
    return {"seed": spec["seed"], "normaliser": sampler.normaliser() if spec["normaliser"] else None}


def _draw_with_help(context: Context, spec: dict[str, Any], n_parts: int) -> int:
    """Parts that helpers have not finished by the end are drawn here too. Both write the same bytes."""
    for _ in range(min(context.workers("long"), n_parts) - 1):
        context.invite("parts", {"spec": spec, "n_parts": n_parts})
    steps: dict[int, int] = {}
    for part in _unclaimed(context, n_parts):
        if part not in steps:  # a Redis that was wiped counts from 0 again
            context.report(part / n_parts)
            steps[part] = _store_part(context, spec, part)
    for part in sorted(set(range(n_parts)) - steps.keys()):
        helped = context.shares.get(f"part {part}")
        steps[part] = _store_part(context, spec, part) if helped is None else helped
    return sum(steps.values())


def _unclaimed(context: Context, n_parts: int) -> Iterator[int]:
    while (part := context.shares.next_number()) is not None and part < n_parts:
        yield part


def _store_part(context: Context, spec: dict[str, Any], part: int) -> int:
    lines, steps = _draw_part(context.shelf.sampler(spec), spec, part)
    context.jobs.blobs.bucket.put(f"{context.run.folder}/{parts.part_name(part)}", lines)
    context.shares.put(f"part {part}", steps)  # for the job's owner, and for its next attempt
    return steps


def _draw_part(sampler: Sampler, spec: dict[str, Any], part: int) -> tuple[bytes, int]:
    size = parts.part_size(sampler.dataset.info)
    patterns = sampler.draw(min(size, spec["n"] - part * size), seed=spec["seed"], offset=part * size)
    return output.as_bytes(patterns.table(), "ndjson"), patterns.steps

"""Drawing samples, and ranges of streams."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from patternwell.sampling import output
from patternwell.sampling.sampler import Sampler
from patternwell.store import parts
from workers.handlers.context import Context
from workers.queue import BODY


def open_stream(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    """One draw shows that the stream has patterns, and leaves its first plan in the cache."""
    (sampler := context.shelf.sampler(job)).draw(1, seed=job["seed"])
    return _stream_fields(sampler, job)


def draw_sample(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    """Other workers may draw some of the parts. Those that they have not finished by the end are drawn here too."""
    spec = {field: value for field, value in job.items() if field != "id"}
    sampler = context.shelf.sampler(spec)
    built, size = sampler.plans_built, parts.part_size(sampler.dataset.info)
    n_parts = -(-spec["n"] // size)
    _draw_unclaimed(context, sampler, spec, lambda part: context.report({"progress": part / n_parts}))
    steps = 0
    for part in range(n_parts):
        counted = _claim_path(context.folder, part).read_text()
        steps += int(counted) if counted else _draw_part(context, sampler, spec, part)
    for part in range(n_parts):
        _claim_path(context.folder, part).unlink()
    diagnostics = {"steps_per_pattern": steps / spec["n"], "weights_cached": sampler.plans_built == built}
    return {
        **_stream_fields(sampler, spec),
        "n": spec["n"],
        "stream": parts.stream_id(spec),
        "diagnostics": diagnostics,
        "part_size": size,
    }


def draw_parts(context: Context, spec: dict[str, Any]) -> dict[str, Any]:
    with suppress(FileNotFoundError):  # the sample has ended, and its folder is gone
        _draw_unclaimed(context, context.shelf.sampler(spec), spec, lambda part: None)
    return {}


def write_piece(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    """A piece of a stream, drawn again, or of a stored sample."""
    part, skip, take = call["piece"]
    if "sample" in call:
        lines = parts.read_piece(context.jobs.blobs.folder("samples", call["sample"]), part, skip, take, call["size"])
        table = output.from_ndjson(
            lines, context.jobs.dataset_info(call["spec"]["dataset"]), call["spec"]["normaliser"]
        )
    else:
        sampler = context.shelf.sampler(call["spec"])
        table = sampler.draw(take, seed=call["spec"]["seed"], offset=part * call["size"] + skip).table()
    output.write(table, call["format"], context.folder / BODY, call["first"])
    return {}


def join_parquet(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    output.join_parquet([context.jobs.blobs.scratch(name) / BODY for name in call["pieces"]], context.folder / BODY)
    return {}


def _stream_fields(sampler: Sampler, spec: dict[str, Any]) -> dict[str, Any]:
    return {"seed": spec["seed"], "normaliser": sampler.normaliser() if spec["normaliser"] else None}


def _claim_path(folder: Path, part: int) -> Path:
    """Empty while the part is being drawn; then it holds the number of steps."""
    return parts.part_path(folder, part).with_suffix(".claim")


def _draw_unclaimed(context: Context, sampler: Sampler, spec: dict[str, Any], starting: Callable[[int], None]) -> None:
    for part, _, _ in parts.pieces(0, spec["n"], parts.part_size(sampler.dataset.info)):
        if parts.part_path(context.folder, part).exists() and not _claim_path(context.folder, part).exists():
            return  # the owner is clearing the claims
        try:
            claim = _claim_path(context.folder, part).open("x")
        except FileExistsError:
            continue
        with claim:
            if part:
                starting(part)
            claim.write(str(_draw_part(context, sampler, spec, part)))


def _draw_part(context: Context, sampler: Sampler, spec: dict[str, Any], part: int) -> int:
    size, draft = parts.part_size(sampler.dataset.info), context.jobs.blobs.draft()
    try:
        patterns = sampler.draw(min(size, spec["n"] - part * size), seed=spec["seed"], offset=part * size)
        output.write(patterns.table(), "ndjson", draft)
        with suppress(FileExistsError):  # another worker was first, with the same bytes
            os.link(draft, parts.part_path(context.folder, part))
        return patterns.steps
    finally:
        draft.unlink(missing_ok=True)

"""How a sample, or another long result, is cut into index ranges, and where each is stored, as NDJSON."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any

from patternwell.errors import NotFound
from patternwell.specs.datasets import DatasetInfo
from patternwell.specs.sampling import SAMPLER_VERSION
from patternwell.store.bucket import Bucket
from patternwell.store.records import Record, content_id

#: A sample of up to this size is kept in its record, as `lines`, which saves a file.
MAX_INLINE_BYTES = 2**16


def stream_spec(spec: dict[str, Any]) -> dict[str, Any]:
    """A stream's own spec, or that of the stream which a sample begins."""
    return {field: value for field, value in spec.items() if field != "n"}


def stream_id(spec: dict[str, Any]) -> str:
    return content_id("stream", SAMPLER_VERSION, stream_spec(spec))


def part_size(info: DatasetInfo) -> int:
    """Fewer patterns where they can be long, so that a part's memory is bounded."""
    return min(max(2**20 // max(info.max_row_length, 1), 16), 2**14)


def part_name(part: int) -> str:
    return f"part-{part:06}.ndjson"


def pieces(offset: int, limit: int, size: int) -> Iterator[tuple[int, int, int]]:
    """Cut a range at the multiples of `size`: (part, patterns to skip in it, patterns to take)."""
    end = offset + limit
    while offset < end:
        part, skip = divmod(offset, size)
        take = min(size - skip, end - offset)
        yield part, skip, take
        offset += take


def read_piece(bucket: Bucket, record: Record, part: int, skip: int, take: int) -> bytes:
    if not take:
        return b""
    lines = record.result.get("lines")
    try:
        with io.BytesIO(lines.encode()) if lines else bucket.open(f"{record.files}/{part_name(part)}") as file:
            return file.read() if take == record.result["part_size"] else b"".join(islice(file, skip, skip + take))
    except FileNotFoundError:
        raise NotFound(f"The {record.kind[:-1]} has been deleted.") from None

"""How a sample is cut into index ranges, and where each is stored, as NDJSON."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from patternwell.specs.datasets import DatasetInfo
from patternwell.specs.sampling import SAMPLER_VERSION
from patternwell.store.errors import NotFound
from patternwell.store.records import content_id


def stream_spec(spec: dict[str, Any]) -> dict[str, Any]:
    """A stream's own spec, or that of the stream which a sample begins."""
    return {field: value for field, value in spec.items() if field != "n"}


def stream_id(spec: dict[str, Any]) -> str:
    return content_id("stream", SAMPLER_VERSION, stream_spec(spec))


def part_size(info: DatasetInfo) -> int:
    """Fewer patterns where they can be long, so that a part's memory is bounded."""
    return min(max(2**20 // max(info.max_row_length, 1), 16), 2**14)


def part_path(folder: Path, part: int) -> Path:
    return folder / f"part-{part:06}.ndjson"


def pieces(offset: int, limit: int, size: int) -> Iterator[tuple[int, int, int]]:
    """Cut a range at the multiples of `size`: (part, patterns to skip in it, patterns to take)."""
    end = offset + limit
    while offset < end:
        part, skip = divmod(offset, size)
        take = min(size - skip, end - offset)
        yield part, skip, take
        offset += take


def read_piece(folder: Path, part: int, skip: int, take: int, size: int) -> bytes:
    try:
        with part_path(folder, part).open("rb") as file:
            return file.read() if take == size else b"".join(islice(file, skip, skip + take))
    except FileNotFoundError:
        raise NotFound("The sample has been deleted.") from None

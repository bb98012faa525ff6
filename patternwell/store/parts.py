"""A long result is stored as NDJSON files of equally many entries, its *parts*. A range is read piece by piece."""

from collections.abc import Iterator
from typing import NamedTuple

from patternwell.specs.datasets import DatasetInfo

#: A sample of up to this size is kept in its record, as `lines`, which saves a file.
MAX_INLINE_BYTES = 2**16


class Piece(NamedTuple):
    """Consecutive entries within one part."""

    part: int
    skip: int  # the part's entries before them
    take: int  # how many they are

    def offset(self, part_size: int) -> int:
        """The position of its first entry in the whole result."""
        return self.part * part_size + self.skip


def patterns_per_part(max_row_length: int) -> int:
    """A part has fewer patterns where they can be long, so that its memory is bounded."""
    return min(max(2**20 // max(max_row_length, 1), 16), 2**14)


def part_size(info: DatasetInfo) -> int:
    """The patterns in each part of a sample or a stream of this dataset."""
    return patterns_per_part(info.max_row_length)


def part_name(part: int) -> str:
    return f"part-{part:06}.ndjson"


def pieces(offset: int, limit: int, size: int) -> Iterator[Piece]:
    """Cut a range where its parts, of `size` entries each, meet.

    >>> list(pieces(offset=7, limit=5, size=10))
    [Piece(part=0, skip=7, take=3), Piece(part=1, skip=0, take=2)]
    """
    end = offset + limit
    while offset < end:
        part, skip = divmod(offset, size)
        take = min(size - skip, end - offset)
        yield Piece(part, skip, take)
        offset += take

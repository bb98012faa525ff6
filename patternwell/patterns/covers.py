"""A pattern's *cover*: the rows that hold it, as a bitset. Its bits are placed as in the dataset's index."""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ZERO, bit, list_bits, popcount, unsigned
from patternwell.data.index import Index, holds_the_rest, rarest_listed
from patternwell.errors import TooLarge
from patternwell.jit import borrowing, inlined, kernel

MAX_BYTES = 2**30


class Covers(NamedTuple):
    bits: np.ndarray  # one line for each pattern
    supports: np.ndarray


def no_covers(index: Index, count: int) -> Covers:
    if (size := 8 * count * int(index.class_words[-1])) > MAX_BYTES:
        raise TooLarge(
            f"The rows of {count:,} patterns or items would take {size >> 20:,} MB as bitsets, and the limit is "
            f"{MAX_BYTES >> 20:,}. Use a smaller sample."
        )
    return Covers(np.empty((count, index.class_words[-1]), np.uint64), np.zeros(count, np.int64))


def covers_of(index: Index, indptr: np.ndarray, items: np.ndarray) -> Covers:
    _fill(index, indptr, items, covers := no_covers(index, len(indptr) - 1))
    return covers


@borrowing
def _fill(index: Index, indptr: np.ndarray, items: np.ndarray, covers: Covers) -> None:
    for at in range(len(covers.bits)):
        covers.supports[at] = cover(index, items[indptr[at] : indptr[at + 1]], covers.bits[at])


@borrowing
def cover(index: Index, pattern: np.ndarray, out: np.ndarray) -> int:
    """Returns the support."""
    rarest = rarest_listed(index, pattern, -1)
    if rarest >= 0 or not len(pattern):
        out[:] = ZERO
        if rarest < 0:
            for place in index.places:
                out[place >> 6] |= bit(place)
        for row in index.lists[index.list_starts[max(rarest, 0)] : index.list_starts[rarest + 1]]:
            if holds_the_rest(index, row, pattern, rarest, rarest):
                out[index.places[row] >> 6] |= bit(index.places[row])
    else:
        out[:] = ~ZERO
        for item in pattern:
            intersect(out, index.bitsets[index.bitset_of[item]], out)
    return shared(out, out)


@inlined
def intersect(one: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    for w in range(len(out)):
        out[w] = one[w] & other[w]


@inlined
def remove(bits: np.ndarray, gone: np.ndarray) -> None:
    for w in range(len(bits)):
        bits[w] &= ~gone[w]


@inlined
def shared(one: np.ndarray, other: np.ndarray) -> int:
    total = 0
    for w in range(len(one)):
        total += popcount(one[w] & other[w])
    return total


@inlined
def distance(one: np.ndarray, other: np.ndarray, supports: int) -> float:
    """Jaccard's, given the sum of the two supports. It is 0 between empty covers."""
    both = shared(one, other)
    return 1 - both / (supports - both) if supports else 0.0


@borrowing
def nearest(covers: Covers, count: int, bits: np.ndarray, support: int, floor: float, hint: np.ndarray) -> float:
    """The least distance to the first `count` covers, 1 if there are none, or any distance that is at most `floor`.

    `hint[0]` is where the search starts, and is left at the nearest.
    """
    least, start = 1.0, hint[0]
    for k in range(count):
        at = (start + k) % count
        theirs = covers.supports[at]
        if min(support, theirs) >= (1 - least) * max(support, theirs):  # else their sizes alone keep them apart
            apart = distance(bits, covers.bits[at], support + theirs)
            if apart < least:
                least, hint[0] = apart, at
            if least <= floor:
                break
    return least


def rows_by_place(index: Index) -> np.ndarray:
    rows = np.zeros(64 * index.class_words[-1], np.int32)
    rows[index.places] = np.arange(len(index.places), dtype=np.int32)
    return rows


@kernel
def listed(covers: Covers, rows: np.ndarray) -> np.ndarray:
    """The rows of each cover, one cover after another. `rows` is from `rows_by_place`."""
    found, end = np.empty(covers.supports.sum(), np.int32), 0
    for bits in covers.bits:
        end = list_bits(bits, found, end)
    for at in range(end):
        found[at] = rows[unsigned(found[at])]
    return found

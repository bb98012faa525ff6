"""Listing the patterns of short rows whose support reaches a threshold, in little memory beyond the index.

Each pattern is found under its rarest item, in a copy of that item's rows. There, an *occurrence* of a pattern is the
place of its last added item in a row, and what stands before it in the row can extend it.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import prefetch, resized, unsigned
from patternwell.data.index import Index, holders
from patternwell.jit import borrowing, kernel

_END = -1


class Heavy(NamedTuple):
    """The first `size[0]` lines count."""

    patterns: np.ndarray  # item numbers in any order, padded with -1
    supports: np.ndarray
    size: np.ndarray


def no_patterns(width: int) -> Heavy:
    return Heavy(np.empty((2**10, width), np.int32), np.empty(2**10, np.int64), np.zeros(1, np.int64))


def with_more_room(heavy: Heavy) -> Heavy:
    room = 2 * len(heavy.supports)
    return Heavy(resized(heavy.patterns, room), resized(heavy.supports, room), heavy.size)


def keep_from(heavy: Heavy, threshold: int) -> None:
    kept = np.flatnonzero(heavy.supports[: heavy.size[0]] >= threshold)
    heavy.patterns[: len(kept)], heavy.supports[: len(kept)], heavy.size[0] = (
        heavy.patterns[kept],
        heavy.supports[kept],
        len(kept),
    )


@kernel
def project(index: Index, item: int, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `earlier` items of the rows that hold an item, with `_END` before each row, and where each row ends."""
    rows, room = holders(index, item), 1
    for row in rows:
        room += index.indptr[row + 1] - index.indptr[row]
    text, ends, at = np.empty(room, np.int32), np.empty(len(rows), np.int32), 0
    for k, row in enumerate(rows):
        prefetch(index.indptr, rows[min(k + 32, len(rows) - 1)])
        prefetch(index.indices, index.indptr[rows[min(k + 16, len(rows) - 1)]])
        text[at], at = _END, at + 1
        for other in index.indices[index.indptr[row] : index.indptr[row + 1]]:
            text[unsigned(at)], at = other, at + earlier[unsigned(other)]
        ends[k] = at
    return text[:at], ends


@kernel
def extend(
    heavy: Heavy, item: int, text: np.ndarray, ends: np.ndarray, threshold: int, shortest: int, counts: np.ndarray
) -> bool:
    """Add the item's patterns, depth first. False if they do not fit. `counts` is 0 for each item, and stays so."""
    width, size = heavy.patterns.shape[1], heavy.size[0]
    pattern, touched = np.empty(width, np.int32), np.empty(len(counts) + 1, np.int32)
    stack = [(np.int64(item), 0, ends)]
    while stack:
        last, depth, places = stack.pop()
        pattern[depth], pattern[depth + 1 :] = last, -1
        if depth + 1 >= shortest:
            if size == len(heavy.supports):
                return False
            heavy.supports[size], size = len(places), size + 1
            for k in range(width):
                heavy.patterns[size - 1, k] = pattern[k]
        if depth + 1 == width:
            continue
        others, total = touched[: _count(text, places, counts, touched)], 0
        for other in others:
            total += counts[other] * (counts[other] >= threshold)
        occurrences, total = np.empty(total, np.int32), 0
        for other in others:  # each count becomes the place of the item's next occurrence
            if counts[other] >= threshold:
                stack.append((np.int64(other), depth + 1, occurrences[total : total + counts[other]]))
                counts[other], total = total, total + counts[other]
            else:
                counts[other] = -1
        if total:
            _deliver(text, places, counts, occurrences)
        for other in others:
            counts[other] = 0
    heavy.size[0] = size
    return True


@borrowing
def _count(text: np.ndarray, places: np.ndarray, counts: np.ndarray, touched: np.ndarray) -> int:
    n_touched = 0
    for place in places:
        at = place - 1
        while text[unsigned(at)] != _END:
            other = unsigned(text[unsigned(at)])
            touched[unsigned(n_touched)], n_touched = other, n_touched + (counts[other] == 0)
            counts[other] += 1
            at -= 1
    return n_touched


@borrowing
def _deliver(text: np.ndarray, places: np.ndarray, slots: np.ndarray, occurrences: np.ndarray) -> None:
    for place in places:
        at = place - 1
        while text[unsigned(at)] != _END:
            other = unsigned(text[unsigned(at)])
            if slots[other] >= 0:
                occurrences[unsigned(slots[other])] = at
                slots[other] += 1
            at -= 1

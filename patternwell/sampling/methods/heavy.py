"""Listing the patterns of short rows whose support reaches a threshold, in little memory beyond the index.

Each pattern is found under its rarest item, in a copy of that item's rows. There, an *occurrence* of a pattern is the
place of its last added item in a row, and what stands before it in the row can extend it.
"""

from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.bits import prefetch, resized, unsigned
from patternwell.data.index import Index, holders
from patternwell.jit import borrowing, kernel
from patternwell.sampling import constants
from patternwell.sampling.weight import Weighting, pattern_weight

_ROW_START = -1
_NO_ROOM = -1


class ItemRows(NamedTuple):
    """A copy of the rows that hold an item, with only the items that can extend it."""

    entries: np.ndarray  # row after row, with `_ROW_START` before each
    ends: np.ndarray  # of each row


class _Table(NamedTuple):
    patterns: np.ndarray  # item numbers in any order, padded with -1
    supports: np.ndarray


class HeavyList:
    """Patterns with their supports, in a table of limited room."""

    def __init__(self, weighting: Weighting, max_length: int) -> None:
        room = constants.FIRST_HEAVY_ROOM
        self.size = 0
        self._weighting = weighting
        self._table = _Table(np.empty((room, max_length), np.int32), np.empty(room, np.int64))
        self._counts = np.zeros(len(weighting.item_weights), np.int32)

    def patterns(self) -> np.ndarray:
        return self._table.patterns[: self.size]

    def weights(self, start: int = 0) -> np.ndarray:
        """The weights of the patterns from `start` on. Short rows keep them within the range of a float."""
        some = slice(start, self.size)
        return _weights(self._weighting, self._table.patterns[some], self._table.supports[some])

    def add_patterns_of(self, item: int, rows: ItemRows, threshold: int) -> bool:
        """Add the patterns whose rarest item this is. If they do not fit, add none and return False."""
        size = _list_patterns(self._table, self.size, item, rows, threshold, self._weighting.min_length, self._counts)
        if size == _NO_ROOM:
            return False
        self.size = size
        return True

    def drop_below(self, threshold: int) -> None:
        kept = np.flatnonzero(self._table.supports[: self.size] >= threshold)
        self.size = len(kept)
        for column in self._table:
            column[: self.size] = column[kept]

    def enlarge(self) -> bool:
        """Double the room, if the limit allows it."""
        if 2 * self._table.patterns.size > constants.MAX_HEAVY_ENTRIES:
            return False
        self._table = _Table(*(resized(column, 2 * len(column)) for column in self._table))
        return True


@kernel
def _weights(weighting: Weighting, patterns: np.ndarray, supports: np.ndarray) -> np.ndarray:
    weights = np.empty(len(patterns))
    for at, padded in enumerate(patterns):
        length = len(padded)
        while padded[length - 1] < 0:
            length -= 1
        # Every factor counts all rows, so the support can pass for that of one class.
        weights[at] = wide.over(pattern_weight(weighting, padded[:length], supports[at : at + 1]), wide.UNIT)
    return weights


@kernel
def rows_of_item(index: Index, item: int, is_earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fields of `ItemRows`. `is_earlier` is 1 for the items to copy, and 0 for the others."""
    rows = holders(index, item)
    room = 1
    for row in rows:
        room += index.indptr[row + 1] - index.indptr[row]
    entries = np.empty(room, np.int32)
    ends = np.empty(len(rows), np.int32)
    at = 0
    for k, row in enumerate(rows):
        prefetch(index.indptr, rows[min(k + 32, len(rows) - 1)])
        prefetch(index.indices, index.indptr[rows[min(k + 16, len(rows) - 1)]])
        entries[at] = _ROW_START
        at += 1
        for other in index.indices[index.indptr[row] : index.indptr[row + 1]]:
            entries[unsigned(at)] = other
            at += is_earlier[unsigned(other)]  # no `if`: the CPU could not predict it
        ends[k] = at
    return entries[:at], ends


@kernel
def _list_patterns(
    table: _Table, size: int, item: int, rows: ItemRows, threshold: int, min_length: int, counts: np.ndarray
) -> int:
    """Append the item's patterns, depth first. Returns the table's new size, or `_NO_ROOM`.

    `counts` is 0 for each item, and is left so.
    """
    max_length = table.patterns.shape[1]
    pattern = np.empty(max_length, np.int32)
    met = np.empty(len(counts) + 1, np.int32)
    stack = [(np.int64(item), 1, rows.ends)]
    while stack:
        last_item, length, occurrences = stack.pop()
        pattern[length - 1] = last_item
        pattern[length:] = -1
        if length >= min_length:
            if size == len(table.supports):
                return _NO_ROOM
            table.supports[size] = len(occurrences)
            for k in range(max_length):
                table.patterns[size, k] = pattern[k]
            size += 1
        if length == max_length:
            continue

        extensions = met[: _count_extensions(rows.entries, occurrences, counts, met)]
        n_extended = 0
        for other in extensions:
            if counts[other] >= threshold:
                n_extended += counts[other]
        extended = np.empty(n_extended, np.int32)
        next_place = counts  # each count gives way to the place of the item's next occurrence in `extended`, or -1
        start = 0
        for other in extensions:
            count = counts[other]
            if count >= threshold:
                stack.append((np.int64(other), length + 1, extended[start : start + count]))
                next_place[other] = start
                start += count
            else:
                next_place[other] = -1
        if n_extended:
            _extend_occurrences(rows.entries, occurrences, next_place, extended)
        for other in extensions:
            counts[other] = 0
    return size


@borrowing
def _count_extensions(entries: np.ndarray, occurrences: np.ndarray, counts: np.ndarray, met: np.ndarray) -> int:
    """Count the items that stand before the occurrences. Lists each once in `met`, and returns how many they are."""
    n_met = 0
    for place in occurrences:
        at = place - 1
        while entries[unsigned(at)] != _ROW_START:
            other = unsigned(entries[unsigned(at)])
            met[unsigned(n_met)] = other
            n_met += counts[other] == 0  # no `if`: the CPU could not predict it
            counts[other] += 1
            at -= 1
    return n_met


@borrowing
def _extend_occurrences(
    entries: np.ndarray, occurrences: np.ndarray, next_place: np.ndarray, extended: np.ndarray
) -> None:
    for place in occurrences:
        at = place - 1
        while entries[unsigned(at)] != _ROW_START:
            other = unsigned(entries[unsigned(at)])
            if next_place[other] >= 0:
                extended[unsigned(next_place[other])] = at
                next_place[other] += 1
            at -= 1

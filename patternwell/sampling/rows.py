"""Rows as the sampler holds them, and their intersections.

Items get ids. The most frequent ones form the *head*, which each row keeps as a bitset, in the order of
their numbers. The others form the *tail*, which each row keeps as a list, by falling support. So dense data
is intersected by a few ANDs, and sparse data takes space linear in its entries.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import bit, contains, popcount, sort_run
from patternwell.data.dataset import Dataset
from patternwell.jit import borrowing, inlined

MAX_HEAD_WORDS = 8
#: A cell's `limit` when its whole tail is open.
WHOLE_TAIL = 2**31 - 1


class Rows(NamedTuple):
    heads: np.ndarray  # one line of words for each row
    tail_starts: np.ndarray
    tails: np.ndarray  # ids, ascending within a row
    numbers: np.ndarray  # the dataset's number for each id


def pack(dataset: Dataset, kept: np.ndarray, supports: np.ndarray) -> Rows:
    """Pack the rows `kept`. `supports` counts each item within them, and is 0 for items to leave out."""
    by_support = np.argsort(-supports, kind="stable")[: np.count_nonzero(supports)]
    mean_length = int(supports.sum()) // max(len(kept), 1)
    words = max(1, min(-(-len(by_support) // 64), 2 + mean_length // 8, MAX_HEAD_WORDS))
    head, tail = np.sort(by_support[: 64 * words]), by_support[64 * words :]
    numbers = np.concatenate([head, tail]).astype(np.int32)
    ids = np.full(len(supports), -1, np.int32)
    ids[numbers] = np.arange(len(numbers))
    heads = np.zeros((len(kept), words), np.uint64)
    rows = Rows(heads, np.zeros(len(kept) + 1, np.int64), np.empty(supports[tail].sum(), np.int32), numbers)
    _fill(rows, dataset.indptr, dataset.indices, kept, ids)
    return rows


@borrowing
def _fill(rows: Rows, indptr: np.ndarray, indices: np.ndarray, kept: np.ndarray, ids: np.ndarray) -> None:
    end = 0
    for row in range(len(kept)):
        for number in indices[indptr[kept[row]] : indptr[kept[row] + 1]]:
            item = ids[np.uint32(number)]
            if item >= 64 * rows.heads.shape[1]:
                rows.tails[end] = item
                end += 1
            elif item >= 0:
                rows.heads[row, item >> 6] |= bit(item)
        if end - rows.tail_starts[row] > 1:
            sort_run(rows.tails, rows.tail_starts[row], end)
        rows.tail_starts[row + 1] = end


@inlined
def holds(rows: Rows, row: int, item: int) -> bool:
    """Whether the row holds the item. Every row holds the item -1."""
    if item < 0:
        return True
    if item < 64 * rows.heads.shape[1]:
        return rows.heads[row, item >> 6] & bit(item) != 0
    return contains(rows.tails, rows.tail_starts[row], rows.tail_starts[row + 1], item)


@inlined
def open_tail(rows: Rows, row: int, limit: int) -> tuple[int, int]:
    """Where in `tails` the row's items with ids below `limit` start and end."""
    start = end = rows.tail_starts[row] if limit else 0
    while limit and end < rows.tail_starts[row + 1] and rows.tails[end] < limit:
        end += 1
    return start, end


@inlined
def intersect(
    rows: Rows, picked: np.ndarray, mask: np.ndarray, limit: int, head: np.ndarray, tail: np.ndarray
) -> tuple[int, int]:
    """Put the open items that the picked rows share in `head` and `tail`. Returns (all, those in the tail)."""
    size = 0
    for w in range(len(head)):
        shared = mask[w]
        for row in picked:
            shared &= rows.heads[np.uint32(row), w]
        head[w] = shared
        size += popcount(shared)
    in_tail = 0
    if limit:
        start, end = open_tail(rows, picked[0], limit)
        for item in rows.tails[start:end]:
            tail[in_tail] = item
            in_tail += 1
        for row in picked[1:]:
            at, end, left = rows.tail_starts[row], rows.tail_starts[row + 1], 0
            for item in tail[:in_tail]:
                while at < end and rows.tails[at] < item:
                    at += 1
                tail[left] = item
                left += at < end and rows.tails[at] == item
            in_tail = left
    return size + in_tail, in_tail

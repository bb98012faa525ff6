"""Rows packed as a head and a tail.

Each row keeps its *head* items as a bitset and its *tail* items as a list. With the frequent items in the head, dense
data is intersected by a few ANDs, and sparse data takes space linear in its entries.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import bit, sort_run
from patternwell.data.dataset import Dataset
from patternwell.jit import borrowing


class PackedRows(NamedTuple):
    heads: np.ndarray  # [row, word]: bit k is set if the row holds the head's k-th item
    tail_starts: np.ndarray  # a row's tail is `tails[tail_starts[row] : tail_starts[row + 1]]`
    tails: np.ndarray  # ids of tail items, ascending within a row


def pack_rows(
    dataset: Dataset, head: np.ndarray, tail: np.ndarray, *, kept: np.ndarray | None = None, first_tail_id: int = 0
) -> PackedRows:
    """Pack a dataset's rows. Items that are in neither the head nor the tail are left out.

    Args:
        head: The item number for each bit, or -1 for a bit that stays 0. It is rounded up to whole words, and may
            be empty.
        tail: Item numbers. The k-th has the id `first_tail_id + k`.
        kept: The numbers of the rows to pack, in the order wanted. By default, all.
        first_tail_id: The id of the tail's first item.

    >>> dataset = Dataset.from_rows([["a", "c"], ["b", "c", "d"]])
    >>> packed = pack_rows(dataset, head=np.array([2, -1, 0]), tail=np.array([3, 1]))
    >>> packed.heads.tolist(), packed.tail_starts.tolist(), packed.tails.tolist()
    ([[5], [1]], [0, 0, 2], [0, 1])
    """
    if kept is None:
        kept = np.arange(dataset.n_rows)
    n_words = -(-len(head) // 64)
    places = np.full(len(dataset.items), -1, np.int32)  # by item number; the tail's places follow the head's bits
    used_bits = np.flatnonzero(head >= 0)
    places[head[used_bits]] = used_bits
    places[tail] = 64 * n_words + np.arange(len(tail))

    tail_starts = np.zeros(len(kept) + 1, np.int64)
    if len(tail):
        _find_tail_starts(dataset.indptr, dataset.indices, kept, places >= 64 * n_words, tail_starts)
    packed = PackedRows(np.zeros((len(kept), n_words), np.uint64), tail_starts, np.empty(tail_starts[-1], np.int32))
    _fill(packed, dataset.indptr, dataset.indices, kept, places, first_tail_id)
    return packed


@borrowing
def _find_tail_starts(
    indptr: np.ndarray, indices: np.ndarray, kept: np.ndarray, in_tail: np.ndarray, tail_starts: np.ndarray
) -> None:
    end = 0
    for row, source in enumerate(kept):
        for number in indices[indptr[source] : indptr[source + 1]]:
            end += in_tail[np.uint32(number)]
        tail_starts[row + 1] = end


@borrowing
def _fill(
    packed: PackedRows,
    indptr: np.ndarray,
    indices: np.ndarray,
    kept: np.ndarray,
    places: np.ndarray,
    first_tail_id: int,
) -> None:
    head_bits = 64 * packed.heads.shape[1]
    for row, source in enumerate(kept):
        start = end = packed.tail_starts[row]
        for number in indices[indptr[source] : indptr[source + 1]]:
            place = places[np.uint32(number)]
            if place >= head_bits:
                packed.tails[end] = first_tail_id + place - head_bits
                end += 1
            elif place >= 0:
                packed.heads[row, place >> 6] |= bit(place)
        if end - start > 1:
            sort_run(packed.tails, start, end)

"""Rows as the sampler holds them, and their intersections.

Items get *ids*. The most frequent items form the head, in the order of their numbers. The others form the tail, by
falling support, and their ids follow the head's bits. See `patterns/packing.py`.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import bit, contains, popcount
from patternwell.data.dataset import Dataset
from patternwell.jit import borrowing, inlined
from patternwell.patterns.packing import pack_rows
from patternwell.sampling import constants

#: A `tail_limit` that leaves the whole tail open.
WHOLE_TAIL = 2**31 - 1


class Rows(NamedTuple):
    heads: np.ndarray  # [row, word]
    tail_starts: np.ndarray
    tails: np.ndarray  # ids, ascending within a row
    numbers: np.ndarray  # the dataset's number for each id


class Shared(NamedTuple):
    """How many open items some rows share."""

    size: int
    in_tail: int  # how many of those are tail items


def pack(dataset: Dataset, kept: np.ndarray, supports: np.ndarray) -> Rows:
    """Pack the rows `kept`. `supports` counts each item within them, and is 0 for items to leave out."""
    by_support = np.argsort(-supports, kind="stable")[: np.count_nonzero(supports)]
    mean_length = int(supports.sum()) // max(len(kept), 1)
    words_for_all = -(-len(by_support) // 64)
    words_that_pay = constants.MIN_HEAD_WORDS + mean_length // constants.ITEMS_PER_HEAD_WORD
    head_bits = 64 * max(1, min(words_for_all, words_that_pay, constants.MAX_HEAD_WORDS))
    head = np.sort(by_support[:head_bits])
    tail = by_support[head_bits:]
    padded_head = np.concatenate([head, np.full(head_bits - len(head), -1)])
    packed = pack_rows(dataset, padded_head, tail, kept=kept, first_tail_id=head_bits)
    return Rows(packed.heads, packed.tail_starts, packed.tails, numbers=np.concatenate([head, tail]).astype(np.int32))


@borrowing
def longest_row(rows: Rows) -> int:
    longest = 0
    for row in range(len(rows.heads)):
        length = rows.tail_starts[row + 1] - rows.tail_starts[row]
        for word in rows.heads[row]:
            length += popcount(word)
        longest = max(longest, length)
    return longest


@inlined
def is_tail_item(rows: Rows, item: int) -> bool:
    return item >= 64 * rows.heads.shape[1]


@inlined
def holds(rows: Rows, row: int, item: int) -> bool:
    """Whether the row holds the item. Every row holds the item -1."""
    if item < 0:
        return True
    if is_tail_item(rows, item):
        return contains(rows.tails, rows.tail_starts[row], rows.tail_starts[row + 1], item)
    return rows.heads[row, item >> 6] & bit(item) != 0


@inlined
def open_tail(rows: Rows, row: int, tail_limit: int) -> slice:
    """Where in `tails` the row's items with ids below `tail_limit` are."""
    start = end = 0
    if tail_limit:
        start = end = rows.tail_starts[row]
        while end < rows.tail_starts[row + 1] and rows.tails[end] < tail_limit:
            end += 1
    return slice(start, end)


@inlined
def intersect_heads(rows: Rows, picked: np.ndarray, mask: np.ndarray, head: np.ndarray) -> int:
    """Put the items of `mask` that the picked rows share in `head`, and return how many they are."""
    size = 0
    for w in range(len(head)):
        shared = mask[w]
        for row in picked:
            shared &= rows.heads[np.uint32(row), w]
        head[w] = shared
        size += popcount(shared)
    return size


@inlined
def intersect_tails(rows: Rows, picked: np.ndarray, tail_limit: int, tail: np.ndarray) -> int:
    """Put the tail items below `tail_limit` that the picked rows share in `tail`, and return how many they are."""
    if not tail_limit:
        return 0
    size = 0
    for item in rows.tails[open_tail(rows, picked[0], tail_limit)]:
        tail[size] = item
        size += 1
    for row in picked[1:]:
        at = rows.tail_starts[row]
        end = rows.tail_starts[row + 1]
        n_kept = 0
        for item in tail[:size]:
            while at < end and rows.tails[at] < item:
                at += 1
            tail[n_kept] = item
            n_kept += at < end and rows.tails[at] == item  # no `if`: the CPU could not predict it
        size = n_kept
    return size

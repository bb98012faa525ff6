"""The length of the longest frequent pattern, where that is short, by Eclat: a depth-first search on bitsets."""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, ZERO, bit, lowest_bit, popcount, unsigned
from patternwell.jit import borrowing, inlined
from patternwell.sampling import constants
from patternwell.sampling.rows import Rows


class Eclat(NamedTuple):
    """Depth d lists frequent patterns of d items that differ only in their last.

    Depth 0 is the exception: it has the empty pattern, followed by each open item.
    """

    bitsets: np.ndarray  # [depth, pattern, word]: the rows that hold the pattern
    n_patterns: np.ndarray  # by depth
    next_pattern: np.ndarray  # by depth: the one to extend next


def make_eclat(rows: Rows, n_rows: int) -> Eclat:
    """Room for the head items of so many rows."""
    n_depths = constants.LONGEST_CAP + 2
    n_blocks = -(-n_rows // (64 * constants.SEARCH_BLOCK_WORDS))
    return Eclat(
        bitsets=np.zeros((n_depths, 64 * rows.heads.shape[1] + 1, n_blocks * constants.SEARCH_BLOCK_WORDS), np.uint64),
        n_patterns=np.zeros(n_depths, np.int64),
        next_pattern=np.zeros(n_depths, np.int64),
    )


@inlined
def enter_row(eclat: Eclat, head: np.ndarray, row: int) -> None:
    for w in range(len(head)):
        word = head[w]
        while word:
            eclat.bitsets[0, 1 + 64 * w + lowest_bit(word), row >> 6] |= bit(row)
            word &= word - ONE


def longest_frequent_in_all(rows: Rows, min_support: int, max_work: int) -> int | None:
    """Over all rows, which must have no tails. None if the search gave up."""
    eclat = make_eclat(rows, len(rows.heads))
    _enter_all(eclat, rows.heads)
    longest, _ = longest_frequent(eclat, min_support, max_work)
    return longest if longest <= constants.LONGEST_CAP else None


@borrowing
def _enter_all(eclat: Eclat, heads: np.ndarray) -> None:
    for row in range(len(heads)):
        enter_row(eclat, heads[row], row)


@borrowing
def longest_frequent(eclat: Eclat, min_support: int, max_work: int) -> tuple[int, int]:
    """The length, which is past `LONGEST_CAP` if the search gave up, and the work done."""
    bitsets = eclat.bitsets
    n_blocks = bitsets.shape[2] // constants.SEARCH_BLOCK_WORDS
    bitsets[0, 0] = ~ZERO
    eclat.next_pattern[0] = 0
    eclat.n_patterns[0] = bitsets.shape[1]
    depth = longest = work = 0
    while depth >= 0:
        at = eclat.next_pattern[depth]
        end = eclat.n_patterns[depth]
        too_few_left = depth + end - at - 1 <= longest
        if too_few_left or (depth == 0 and at > 0):  # at depth 0, only the empty pattern is extended
            depth -= 1
            continue
        own = bitsets[depth, at]
        n_frequent = 0
        for other in range(at + 1, end):
            both = bitsets[depth + 1, unsigned(n_frequent)]
            support = _intersect(own, bitsets[depth, unsigned(other)], both, n_blocks)
            n_frequent += support >= min_support  # no `if`: the CPU could not predict it
        eclat.next_pattern[depth] += 1
        work += constants.SEARCH_WORK_PER_PATTERN + constants.SEARCH_WORK_PER_BLOCK * n_blocks * (end - at)
        if n_frequent:
            depth += 1
            longest = max(longest, depth)
            eclat.next_pattern[depth] = 0
            eclat.n_patterns[depth] = n_frequent
        if longest > constants.LONGEST_CAP or work > max_work:
            return constants.LONGEST_CAP + 1, work
    return longest, work


@inlined
def _intersect(left: np.ndarray, right: np.ndarray, both: np.ndarray, n_blocks: int) -> int:
    """Returns the size of the intersection. A block of fixed size becomes a few vector instructions."""
    size = 0
    for block in range(n_blocks):
        for w in range(constants.SEARCH_BLOCK_WORDS):
            place = unsigned(constants.SEARCH_BLOCK_WORDS * block + w)
            word = both[place] = left[place] & right[place]
            size += popcount(word)
    return size

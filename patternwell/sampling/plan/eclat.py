"""The length of the longest frequent pattern, where that is short, by a depth-first search on bitsets."""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, ZERO, bit, lowest_bit, popcount, unsigned
from patternwell.jit import borrowing, inlined
from patternwell.sampling.rows import Rows

#: The search gives up past this length.
LONGEST_CAP = 5
_BLOCK = 8  # words that are counted at a time


class Eclat(NamedTuple):
    """Depth d lists the rows of frequent patterns of d items that share all but their last.

    Depth 0 has the empty pattern, followed by the rows of each open item.
    """

    levels: np.ndarray
    places: np.ndarray  # [depth]: the next pattern to extend, and how many there are


def make_eclat(rows: Rows, n_rows: int) -> Eclat:
    """Room for the head items of so many rows."""
    blocks = -(-n_rows // (64 * _BLOCK))
    levels = np.zeros((LONGEST_CAP + 2, 64 * rows.heads.shape[1] + 1, blocks * _BLOCK), np.uint64)
    return Eclat(levels, np.zeros((len(levels), 2), np.int64))


@inlined
def enter_row(eclat: Eclat, head: np.ndarray, row: int) -> None:
    for w in range(len(head)):
        word = head[w]
        while word:
            eclat.levels[0, 1 + 64 * w + lowest_bit(word), row >> 6] |= bit(row)
            word &= word - ONE


def longest_in_all(rows: Rows, min_support: int, max_work: int) -> int | None:
    """Over all rows, which must have no tails. None if the search gave up."""
    eclat = make_eclat(rows, len(rows.heads))
    _enter_all(eclat, rows.heads)
    longest = longest_frequent(eclat, min_support, max_work)[0]
    return longest if longest <= LONGEST_CAP else None


@borrowing
def _enter_all(eclat: Eclat, heads: np.ndarray) -> None:
    for row in range(len(heads)):
        enter_row(eclat, heads[row], row)


@borrowing
def longest_frequent(eclat: Eclat, min_support: int, max_work: int) -> tuple[int, int]:
    """The length, which is past `LONGEST_CAP` if the search gave up, and the work done."""
    levels, places = eclat
    levels[0, 0] = ~ZERO
    places[0, 0], places[0, 1] = 0, levels.shape[1]
    depth = longest = work = 0
    blocks = levels.shape[2] // _BLOCK
    while depth >= 0:
        at, end = places[depth, 0], places[depth, 1]
        if depth + end - at - 1 <= longest or (not depth and at):  # what is left here cannot be longer
            depth -= 1
            continue
        own, found = levels[depth, at], 0
        for other in range(at + 1, end):
            theirs, both, support = levels[depth, unsigned(other)], levels[depth + 1, unsigned(found)], 0
            for block in range(blocks):
                for w in range(_BLOCK):
                    place = unsigned(_BLOCK * block + w)
                    word = both[place] = own[place] & theirs[place]
                    support += popcount(word)
            found += support >= min_support
        places[depth, 0], work = at + 1, work + 20 + 3 * blocks * (end - at)
        if found:
            depth += 1
            longest, places[depth, 0], places[depth, 1] = max(longest, depth), 0, found
        if longest > LONGEST_CAP or work > max_work:
            return LONGEST_CAP + 1, work
    return longest, work

"""Capping the length of a cell's patterns, where the minimum support rules out the long ones.

A row of 60 items adds 2^60 to a bound, even if no five of them come together in enough rows. Splits would
find that out only with millions of cells. So a cell with few rows is searched instead for its longest frequent
pattern, on bitsets. If that is short, the cell takes it as its own length bound.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ZERO, bit, list_bits, popcount, unsigned
from patternwell.jit import borrowing
from patternwell.sampling.cells import Plan, Scratch, rows_between, shared_items, weigh
from patternwell.sampling.problem import LONGEST_CAP, Problem
from patternwell.sampling.rows import holds

_WORDS, _MAX_WORK = 8, 2**20
#: With fewer open items in a row, splitting is the cheaper way.
_LONG_ROW = 10


class Eclat(NamedTuple):
    """Depth d lists the rows of frequent patterns of d items that share all but their last.

    Depth 0 has the empty pattern, followed by the rows of each open item.
    """

    levels: np.ndarray
    places: np.ndarray  # [depth]: the next pattern to extend, and how many there are


def make_eclat(problem: Problem) -> Eclat:
    levels = np.zeros((LONGEST_CAP + 2, 64 * problem.rows.heads.shape[1] + 1, _WORDS), np.uint64)
    return Eclat(levels, np.zeros((len(levels), 2), np.int64))


@borrowing
def cap(problem: Problem, plan: Plan, c: int, eclat: Eclat, scratch: Scratch) -> int:
    """Cap the cell if a short search allows it. Returns the work done."""
    cell, prior, levels = plan.cells[c], problem.prior, eclat.levels
    if problem.min_support < 3 or cell.capped or cell.limit or cell.size > 64 * _WORDS:
        return 0
    if not prior.shortest <= cell.length < prior.longest - 2 * LONGEST_CAP:
        return 0
    levels[0] = ZERO
    n_rows = entries = 0
    for member in range(cell.start, cell.end):
        if holds(problem.rows, plan.members[member], cell.item):
            copies, scratch.picked[0] = rows_between(plan, member, member + 1, 0), plan.members[member]
            if n_rows + copies > 64 * _WORDS:
                return 500 + 2 * (member - cell.start + entries)
            shared_items(problem, plan, c, 1, scratch)
            for item in scratch.items[: list_bits(scratch.head, scratch.items, 0)]:
                for row in range(n_rows, n_rows + copies):
                    levels[0, item + 1, row >> 6] |= bit(row)
                entries += copies
            n_rows += copies
    work = 500 + 2 * (cell.end - cell.start + entries)
    if entries < _LONG_ROW * n_rows:
        return work
    longest, searching = _longest_frequent(levels, eclat.places, problem.min_support)
    if longest <= LONGEST_CAP:
        cell.capped, cell.length = 1, LONGEST_CAP - longest
        weigh(problem, plan, c, scratch)
    return work + searching + 20 * cell.size


@borrowing
def _longest_frequent(levels: np.ndarray, places: np.ndarray, min_support: int) -> tuple[int, int]:
    """Depth first, as in Eclat. The length is past `LONGEST_CAP` if the search gave up. Also returns the work."""
    levels[0, 0] = ~ZERO
    places[0, 0], places[0, 1] = 0, levels.shape[1]
    depth = longest = work = 0
    while depth >= 0:
        at, end = places[depth, 0], places[depth, 1]
        if depth + end - at - 1 <= longest or (not depth and at):  # what is left here cannot be longer
            depth -= 1
            continue
        here, below, found = levels[depth], levels[depth + 1], 0
        for other in range(at + 1, end):
            support = 0
            for w in range(_WORDS):
                word = below[unsigned(found), w] = here[unsigned(at), w] & here[unsigned(other), w]
                support += popcount(word)
            found += support >= min_support
        places[depth, 0], work = at + 1, work + 20 + 3 * (end - at)
        if found:
            depth += 1
            longest, places[depth, 0], places[depth, 1] = max(longest, depth), 0, found
        if longest > LONGEST_CAP or work > _MAX_WORK:
            return LONGEST_CAP + 1, work
    return longest, work

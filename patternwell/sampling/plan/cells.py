"""A plan: the pattern space cut into cells, each with a bound on its total weight.

A cell holds the patterns X ∪ S, for a set X of included items and any subset S of its open items. With p
positive factors, its bound is Π_i Σ_D w(D)^(1/p), over the rows D of portion i that contain X, where w(D) is
the prior weight of the cell's patterns within D. A plan of one cell is the paper's proposal, Eq. 11.
"""

from typing import Any, NamedTuple

import numpy as np

from patternwell.bits import ZERO, stir
from patternwell.data.index import BLOCK
from patternwell.jit import borrowing, inlined
from patternwell.sampling.problem import Problem
from patternwell.sampling.rows import holds, intersect, open_tail
from patternwell.sampling.weights import Prior, weight
from patternwell.wide import NOTHING, UNIT, Wide, add, larger, load, root, scaled, store, times

_WIDE = (np.float64, (2,))

CELL = np.dtype(
    [
        ("parent", np.int32),  # the root is cell 0, and its own parent
        ("item", np.int32),  # X is the parent's X and this item, or -1
        ("length", np.int32),  # |X|, or if the cell is capped, `LONGEST_CAP` less the open items that X can gain
        ("limit", np.int32),  # tail items with ids below it are open; the open head items are in `masks`
        ("anchor", np.int32),  # a row that stands for the first factor, or -1
        ("capped", np.int16),  # 1 if it has a length bound of its own
        ("exact", np.int16),  # 1 if all its rows hold all its open items, so that the bound is its weight
        ("start", np.int32),  # `members[start:end]` lists its rows, perhaps among others that lack `item`
        ("end", np.int32),
        ("size", np.int32),  # how many of those are its own
        ("roots", np.int32),  # an anchored cell's place in `overlap_roots`
        ("included", *_WIDE),  # the prior of X
        ("bound", *_WIDE),  # 0 once it is split
        ("scale", *_WIDE),  # Π_i peak: the unit in which the roots of a tuple are multiplied
    ],
    align=True,
)
#: What a cell knows of one portion of the rows.
SHARE = np.dtype(
    [
        ("total", *_WIDE),  # the sum of its rows' roots
        ("peak", *_WIDE),  # the largest of them
        ("start", np.int64),  # its table's place in `slots`
        ("size", np.int32),  # 0 for no table
        ("lacking", np.int32),  # no pattern of the cell is missing from more of the portion's rows
    ],
    align=True,
)
#: One slot of an alias table: the first choice if a uniform fraction is below `keep`, else the second.
SLOT = np.dtype([("keep", np.float64), ("choice", np.int32, (2,)), ("root", np.float64, (2,))], align=True)


class Plan(NamedTuple):
    cells: np.ndarray
    masks: np.ndarray  # [cell, word]
    shares: Any  # [cell, portion]
    members: np.ndarray  # lists of rows, in which one row stands for all that agree with it on the open items
    running: np.ndarray  # [member, portion]: how many rows the members before it stand for, modulo 2^32
    drawn: np.ndarray  # the portion of each row that a proposal draws
    overlap_roots: np.ndarray  # for anchored cells: a row's root by the items that it shares with the anchor
    choices: np.ndarray  # the alias table over the cells
    slots: np.ndarray  # the cells' alias tables over their rows
    tuples: np.ndarray  # for the enumerative step 1 alone: running sums of all tuples' weights


class Scratch(NamedTuple):
    """Working memory, so that the inner loops allocate nothing."""

    random: np.ndarray
    picked: np.ndarray  # a tuple of rows
    head: np.ndarray  # the open items that the tuple shares,
    items: np.ndarray  # and those of them in the tail
    ways: np.ndarray  # V of `weights`, after each item
    pattern_head: np.ndarray
    pattern_tail: np.ndarray
    supports: np.ndarray  # by class
    block: np.ndarray
    thinning: np.ndarray  # one number: the work spent on it. Work is counted in units of about a nanosecond.


def make_scratch(problem: Problem, whole_table: bool = False) -> Scratch:
    words, longest = problem.rows.heads.shape[1], problem.prior.subsets.shape[1]
    return Scratch(
        np.zeros(2, np.uint64),
        np.zeros(len(problem.positives) + 1, np.int32),
        np.zeros(words, np.uint64),
        np.zeros(longest + 1, np.int32),
        np.zeros((longest if whole_table else 1, max(problem.prior.top, problem.capped.top) + 2, 2)),
        np.zeros(words, np.uint64),
        np.zeros(longest + 1, np.int32),
        np.zeros(len(problem.portions), np.int64),
        np.zeros(BLOCK, np.uint64),
        np.zeros(1, np.int64),
    )


def running_totals(counts: np.ndarray) -> np.ndarray:
    return np.cumulative_sum(counts, axis=0, dtype=np.int32, include_initial=True)


@inlined
def rows_between(plan: Plan, start: int, end: int, portion: int) -> int:
    """How many rows of a portion the members from `start` to `end` stand for."""
    return (plan.running[np.uint32(end), portion] - plan.running[np.uint32(start), portion]) & 0xFFFFFFFF


@inlined
def prior_of(problem: Problem, plan: Plan, c: int) -> Prior:
    return problem.capped if plan.cells[c].capped else problem.prior


@inlined
def shared_items(problem: Problem, plan: Plan, c: int, n_picked: int, scratch: Scratch) -> tuple[int, int]:
    """Intersect the cell's open items with the picked rows and with its anchor."""
    cell = plan.cells[c]
    scratch.picked[n_picked] = cell.anchor
    picked = scratch.picked[: n_picked + (cell.anchor >= 0)]
    return intersect(problem.rows, picked, plan.masks[c], cell.limit, scratch.head, scratch.items)


@inlined
def shared_weight(problem: Problem, plan: Plan, c: int, sizes: tuple[int, int], scratch: Scratch) -> Wide:
    """w of the items that `shared_items` found."""
    cell = plan.cells[c]
    return weight(
        prior_of(problem, plan, c),
        cell.length,
        load(cell.included),
        scratch.head,
        scratch.items,
        sizes,
        scratch.ways[0],
    )


@inlined
def row_root(problem: Problem, plan: Plan, c: int, row: int, scratch: Scratch) -> Wide:
    """The row's factor in the bound on a tuple's weight. It overwrites the first two picked rows."""
    scratch.picked[0] = row
    sizes = shared_items(problem, plan, c, 1, scratch)
    if plan.cells[c].anchor >= 0:
        return load(plan.overlap_roots[plan.cells[c].roots + sizes[0]])
    return root(shared_weight(problem, plan, c, sizes, scratch), len(plan.drawn))


@inlined
def set_bound(problem: Problem, plan: Plan, c: int, bound: Wide) -> None:
    """Multiply `bound` by the cell's totals, unless it is exact, and by its caps on the negative factors."""
    scale = UNIT
    if not plan.cells[c].exact:
        for portion in plan.drawn:
            bound = times(bound, load(plan.shares[c, portion].total))
            scale = times(scale, load(plan.shares[c, portion].peak))
    for portion in problem.negatives:
        bound = scaled(bound, float(plan.shares[c, portion].lacking))
    store(plan.cells[c].bound, bound)
    store(plan.cells[c].scale, scale)


@borrowing
def weigh(problem: Problem, plan: Plan, c: int, scratch: Scratch) -> None:
    """Compute the cell's bound from its rows."""
    cell = plan.cells[c]
    for share in plan.shares[c]:
        store(share.total, NOTHING)
        store(share.peak, NOTHING)
    for member in range(cell.start, cell.end):
        if holds(problem.rows, plan.members[member], cell.item):
            own = row_root(problem, plan, c, plan.members[member], scratch)
            for portion, share in enumerate(plan.shares[c]):
                count = rows_between(plan, member, member + 1, portion)
                if count:
                    store(share.total, add(load(share.total), scaled(own, float(count))))
                    store(share.peak, larger(load(share.peak), own))
    set_bound(problem, plan, c, UNIT)


@inlined
def gather(problem: Problem, plan: Plan, c: int, members: np.ndarray, counts: np.ndarray, seen: np.ndarray) -> int:
    """List the cell's rows, merging those that agree on its open items. Returns how many remain.

    `seen` is room for a hash table, of four times the cell's size.
    """
    rows, cell, mask = problem.rows, plan.cells[c], plan.masks[c]
    bits = 1
    while 1 << bits < 2 * cell.size:
        bits += 1
    seen[: 1 << bits] = -1
    found = 0
    for member in range(cell.start, cell.end):
        row = plan.members[member]
        if not holds(rows, row, cell.item):
            continue
        start, end = open_tail(rows, row, cell.limit)
        tail, digest = rows.tails[start:end], ZERO
        for w in range(len(mask)):
            digest = stir(digest, rows.heads[row, w] & mask[w])
        for item in tail:
            digest = stir(digest, np.uint64(item))
        at = np.int64(digest >> np.uint64(64 - bits))
        while seen[at] >= 0 and not _agree(problem, row, members[seen[at]], mask, cell.limit, tail):
            at = (at + 1) & ((1 << bits) - 1)
        if seen[at] < 0:
            seen[at], members[found] = found, row
            for portion in range(counts.shape[1]):
                counts[found, portion] = 0
            found += 1
        for portion in range(counts.shape[1]):
            counts[seen[at], portion] += rows_between(plan, member, member + 1, portion)
    return found


@inlined
def _agree(problem: Problem, row: int, other: int, mask: np.ndarray, limit: int, tail: np.ndarray) -> bool:
    heads, differ = problem.rows.heads, ZERO
    for w in range(len(mask)):
        differ |= (heads[row, w] ^ heads[other, w]) & mask[w]
    if differ:
        return False
    start, end = open_tail(problem.rows, other, limit)
    same = end - start == len(tail)
    for at in range(len(tail) if same else 0):
        same &= tail[at] == problem.rows.tails[start + at]
    return same

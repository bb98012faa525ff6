"""A plan: the pattern space cut into cells, each with a bound on its total weight.

A cell holds the patterns X ∪ S, for a set X of included items and any subset S of its open items. With p
positive factors, its bound is Π_i Σ_D w(D)^(1/p), over the rows D of portion i that contain X, where w(D) is
the prior weight of the cell's patterns within D. We call w(D)^(1/p) the row's *root*. A plan of one cell is the
paper's proposal, Eq. 11.

A *member* is a row that stands for all rows that agree with it on a cell's open items.
"""

from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.bits import list_bits
from patternwell.data.index import BLOCK
from patternwell.jit import borrowing, inlined
from patternwell.records import Record
from patternwell.sampling import priors
from patternwell.sampling.problem import SamplingProblem
from patternwell.sampling.rows import WHOLE_TAIL, Shared, holds, intersect_heads, intersect_tails
from patternwell.wide import Wide

CELL = np.dtype(
    [
        ("parent", np.int32),  # the first cell is its own parent
        ("item", np.int32),  # X is the parent's X and this item, or -1
        ("used_length", np.int32),  # how much of its prior's length bound is used up: |X|, until it is capped
        ("tail_limit", np.int32),  # tail items with ids below it are open
        ("anchor", np.int32),  # a row that stands for the first factor, or -1
        ("capped", np.int16),  # 1 if its prior is the problem's `capped_prior`
        ("exact", np.int16),  # 1 if all its rows hold all its open items, so that the bound is its weight
        ("start", np.int32),  # `members[start:end]` lists its members, perhaps among others that lack `item`
        ("end", np.int32),
        ("size", np.int32),  # how many of those are its own
        ("roots_start", np.int32),  # an anchored cell's place in `overlap_roots`
        ("included", wide.FIELD),  # the prior of X
        ("bound", wide.FIELD),  # 0 once it is split
        ("scale", wide.FIELD),  # the product of its factors' peaks: the unit of a tuple's relative roots
    ],
    align=True,
)
#: What a cell knows of one portion of the rows.
CELL_PORTION = np.dtype(
    [
        ("total", wide.FIELD),  # the sum of its rows' roots
        ("peak", wide.FIELD),  # the largest of them
        ("table_start", np.int64),  # its alias table's place in `slots`
        ("table_size", np.int32),  # 0 for no table
        ("most_lacking", np.int32),  # no pattern of the cell is missing from more of the portion's rows
    ],
    align=True,
)
#: One slot of an alias table: the first choice if a uniform fraction is below `keep`, else the second.
SLOT = np.dtype([("keep", np.float64), ("choice", np.int32, (2,)), ("root", np.float64, (2,))], align=True)


class Plan(NamedTuple):
    """Plans are cached, so a change to these fields or their records needs a new `PLAN_LAYOUT`."""

    cells: np.ndarray
    masks: np.ndarray  # [cell, word]: the open head items
    portions: np.ndarray  # [cell, portion]
    members: np.ndarray  # the cells' lists of members, one after another
    rows_before: np.ndarray  # [member, portion]: how many rows the members before it stand for, modulo 2^32
    proposed_portions: np.ndarray  # the portion of each row that a proposal draws
    overlap_roots: np.ndarray  # for anchored cells: a row's root by how many items it shares with the anchor
    cell_table: np.ndarray  # the alias table over the cells
    slots: np.ndarray  # the cells' alias tables over their members


class Scratch(NamedTuple):
    """Working memory, so that the inner loops allocate nothing."""

    random: np.ndarray  # the state of the random numbers
    picked: np.ndarray  # a tuple of rows
    head: np.ndarray  # the open head items that the tuple shares
    items: np.ndarray  # the open tail items that it shares, with room to list the head's after them
    ways: np.ndarray  # V of `priors.py`, after each item
    pattern_head: np.ndarray
    pattern_tail: np.ndarray
    by_class: np.ndarray  # the pattern's support in each class
    block: np.ndarray  # room to count those


def make_scratch(problem: SamplingProblem, *, for_step2: bool = False) -> Scratch:
    n_words = problem.rows.heads.shape[1]
    n_sizes = problem.prior.subsets.shape[1]
    keeps_all_ways = for_step2 and problem.prior.kind == priors.PRODUCT
    return Scratch(
        random=np.zeros(2, np.uint64),
        picked=np.zeros(len(problem.factors.positives) + 1, np.int32),
        head=np.zeros(n_words, np.uint64),
        items=np.zeros(n_sizes + 1, np.int32),
        ways=np.zeros((n_sizes if keeps_all_ways else 1, max(problem.prior.top, problem.capped_prior.top) + 2, 2)),
        pattern_head=np.zeros(n_words, np.uint64),
        pattern_tail=np.zeros(n_sizes + 1, np.int32),
        by_class=np.zeros(len(problem.factors.membership), np.int64),
        block=np.zeros(BLOCK, np.uint64),
    )


def single_cell(problem: SamplingProblem) -> Plan:
    """The paper's proposal, without tables: nothing included, everything open."""
    n_rows, n_words = problem.rows.heads.shape
    factors = problem.factors
    cells = np.zeros(1, CELL)
    cells["item"] = cells["anchor"] = -1
    cells["tail_limit"] = WHOLE_TAIL if len(problem.rows.tails) else 0
    cells["size"] = cells["end"] = n_rows
    cells["included"] = problem.required_prior
    portions = np.zeros((1, len(factors.sizes)), CELL_PORTION)
    portions["most_lacking"] = factors.sizes
    counts = factors.membership[problem.classes]
    plan = Plan(
        cells=cells,
        masks=np.full((1, n_words), 2**64 - 1, np.uint64),
        portions=portions,
        members=np.arange(n_rows, dtype=np.int32),
        rows_before=np.cumulative_sum(counts, axis=0, dtype=np.int32, include_initial=True),
        proposed_portions=factors.positives,
        overlap_roots=np.zeros((0, 2)),
        cell_table=np.zeros(0, SLOT),
        slots=np.zeros(0, SLOT),
    )
    bound_from_rows(problem, plan, 0, make_scratch(problem))
    return plan


@borrowing
def total_bound(plan: Plan) -> Wide:
    total = wide.NOTHING
    for cell in plan.cells:
        total = wide.add(total, wide.load(cell.bound))
    return total


@inlined
def rows_between(plan: Plan, start: int, end: int, portion: int) -> int:
    """How many rows of a portion the members from `start` to `end` stand for."""
    return (plan.rows_before[np.uint32(end), portion] - plan.rows_before[np.uint32(start), portion]) & 0xFFFFFFFF


@inlined
def prior_of(problem: SamplingProblem, plan: Plan, cell_id: int) -> priors.PackedPrior:
    return problem.capped_prior if plan.cells[cell_id].capped else problem.prior


@inlined
def shared_items(problem: SamplingProblem, plan: Plan, cell_id: int, n_picked: int, scratch: Scratch) -> Shared:
    """Put in the scratch the cell's open items that the picked rows and the cell's anchor all hold."""
    cell = plan.cells[cell_id]
    scratch.picked[n_picked] = cell.anchor
    picked = scratch.picked[: n_picked + 1 if cell.anchor >= 0 else n_picked]
    in_head = intersect_heads(problem.rows, picked, plan.masks[cell_id], scratch.head)
    in_tail = intersect_tails(problem.rows, picked, cell.tail_limit, scratch.items)
    return Shared(in_head + in_tail, in_tail)


@inlined
def list_shared(shared: Shared, scratch: Scratch) -> None:
    """Make `scratch.items` start with the ids of all shared items, the tail's first."""
    list_bits(scratch.head, scratch.items, shared.in_tail)


@inlined
def shared_weight(problem: SamplingProblem, plan: Plan, cell_id: int, shared: Shared, scratch: Scratch) -> Wide:
    """w of the items that `shared_items` found."""
    prior = prior_of(problem, plan, cell_id)
    x = plan.cells[cell_id].used_length
    included = wide.load(plan.cells[cell_id].included)
    if priors.depends_on_size_alone(prior) or x + shared.size < prior.shortest:
        return priors.weight_by_total(prior, x, included, shared.size, float(shared.size))
    list_shared(shared, scratch)
    return priors.weight_by_items(prior, x, included, scratch.items[: shared.size], scratch.ways[0])


@inlined
def row_root(problem: SamplingProblem, plan: Plan, cell_id: int, row: int, scratch: Scratch) -> Wide:
    """The row's factor in the bound on a tuple's weight. It overwrites the first two picked rows."""
    cell = plan.cells[cell_id]
    scratch.picked[0] = row
    shared = shared_items(problem, plan, cell_id, 1, scratch)
    if cell.anchor >= 0:
        return wide.load(plan.overlap_roots[cell.roots_start + shared.size])
    return wide.root(shared_weight(problem, plan, cell_id, shared, scratch), len(plan.proposed_portions))


@inlined
def set_bound(problem: SamplingProblem, plan: Plan, cell_id: int, bound: Wide) -> None:
    """Multiply `bound` by the cell's totals, unless it is exact, and by its bounds on the negative factors."""
    cell = plan.cells[cell_id]
    scale = wide.UNIT
    if not cell.exact:
        for portion in plan.proposed_portions:
            bound = wide.times(bound, wide.load(plan.portions[cell_id, portion].total))
            scale = wide.times(scale, wide.load(plan.portions[cell_id, portion].peak))
    for portion in problem.factors.negatives:
        bound = wide.scaled(bound, float(plan.portions[cell_id, portion].most_lacking))
    wide.store(cell.bound, bound)
    wide.store(cell.scale, scale)


@inlined
def clear_roots(sums: Record) -> None:
    wide.store(sums.total, wide.NOTHING)
    wide.store(sums.peak, wide.NOTHING)


@inlined
def add_root(sums: Record, root: Wide, n_rows: int) -> None:
    """Count so many rows of one root in a cell's portion."""
    wide.store(sums.total, wide.add(wide.load(sums.total), wide.scaled(root, float(n_rows))))
    wide.store(sums.peak, wide.larger(wide.load(sums.peak), root))


@borrowing
def bound_from_rows(problem: SamplingProblem, plan: Plan, cell_id: int, scratch: Scratch) -> None:
    """Compute the cell's totals, peaks and bound from its rows."""
    cell = plan.cells[cell_id]
    for sums in plan.portions[cell_id]:
        clear_roots(sums)
    for member in range(cell.start, cell.end):
        if holds(problem.rows, plan.members[member], cell.item):
            root = row_root(problem, plan, cell_id, plan.members[member], scratch)
            for portion, sums in enumerate(plan.portions[cell_id]):
                n_rows = rows_between(plan, member, member + 1, portion)
                if n_rows:
                    add_root(sums, root, n_rows)
    set_bound(problem, plan, cell_id, wide.UNIT)

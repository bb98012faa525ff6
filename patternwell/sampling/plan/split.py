"""Splitting a cell.

Order the cell's open items by falling support within its rows. Each item e that some rows hold, but not all,
gets a child, which includes e and keeps open the items before e. One more child holds X with any subset of the
items that all rows share. So each pattern lies in exactly one child: that of its last item.
"""

from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.bits import ZERO, bit
from patternwell.jit import borrowing, inlined
from patternwell.records import Record, record_type
from patternwell.sampling import constants, priors
from patternwell.sampling.plan.cells import (
    Plan,
    Scratch,
    clear_roots,
    make_scratch,
    prior_of,
    set_bound,
    shared_items,
    shared_weight,
)
from patternwell.sampling.plan.merging import Members, merge_members
from patternwell.sampling.plan.ranking import ItemCounts, Ranking, clear_counts, count_items, list_by_rank, rank_items
from patternwell.sampling.problem import SamplingProblem
from patternwell.sampling.rows import is_tail_item

#: How far a plan has grown. `cells_needed` and `members_needed` are the room that a split last asked for in vain.
GROWTH = record_type(
    n_cells=np.int64,
    n_members=np.int64,
    n_queued=np.int64,
    work=np.int64,
    cells_needed=np.int64,
    members_needed=np.int64,
)
#: What a split learns of one portion of one child. `n_whole` rows hold the child's item and all items before it.
_CHILD_SUMS = np.dtype([("total", wide.FIELD), ("peak", wide.FIELD), ("n_whole", np.int64)])


class SplitWorkspace(NamedTuple):
    scratch: Scratch
    hash_table: np.ndarray
    counts: ItemCounts
    ranking: Ranking
    n_rows: np.ndarray  # the cell's rows in each portion
    list_ends: np.ndarray  # by rank: how far the child's own list of members is filled, or -1 if it has none
    child_sums: np.ndarray  # [rank, portion]
    row_ranks: np.ndarray  # of one row's items, in order
    row_roots: np.ndarray  # [t]: that row's root in the child of its t-th item


def make_split_workspace(problem: SamplingProblem) -> SplitWorkspace:
    n_ids = len(problem.rows.numbers)
    n_portions = len(problem.factors.sizes)
    n_sizes = problem.prior.subsets.shape[1]
    return SplitWorkspace(
        scratch=make_scratch(problem),
        hash_table=np.empty(4 * len(problem.classes) + 2, np.int32),
        counts=ItemCounts(
            supports=np.zeros((n_ids, n_portions), np.int64),
            holders=np.zeros(n_ids, np.int64),
            met=np.empty(n_ids, np.int64),
        ),
        ranking=Ranking(order=np.empty(n_ids, np.int64), ranks=np.empty(n_ids, np.int64), n_shared=0),
        n_rows=np.empty(n_portions, np.int64),
        list_ends=np.empty(n_ids, np.int64),
        child_sums=np.empty((n_ids, n_portions), _CHILD_SUMS),
        row_ranks=np.empty(n_sizes, np.int32),
        row_roots=np.empty((n_sizes, 2)),
    )


@borrowing
def split(problem: SamplingProblem, plan: Plan, cell_id: int, growth: Record, workspace: SplitWorkspace) -> bool:
    """Append the cell's children and their members to the plan, and count them and the work in `growth`.

    Returns False if the plan's arrays lack the room. Then nothing changes, but `growth` says how much is needed.
    """
    cell = plan.cells[cell_id]
    work = (
        constants.SPLIT_WORK
        + constants.SPLIT_WORK_PER_LISTED * (cell.end - cell.start)
        + constants.SPLIT_WORK_PER_MEMBER * cell.size
    )
    start = growth.n_members
    free_room = Members(plan.members[start:], plan.rows_before[start + 1 :])  # plain counts, until summed below
    n_members = merge_members(problem.rows, plan, cell_id, free_room, workspace.hash_table)
    members = Members(free_room.rows[:n_members], free_room.counts[:n_members])
    _count_rows(members, workspace.n_rows)
    if n_members == 1:  # the rows agree, so the bound is tight once the negative factors know it
        for portion, n_rows in enumerate(workspace.n_rows):
            plan.portions[cell_id, portion].most_lacking = problem.factors.sizes[portion] - n_rows
        set_bound(problem, plan, cell_id, wide.UNIT)
        growth.work += work
        return True

    counts, n_entries = count_items(problem, plan, cell_id, members, workspace.counts, workspace.scratch)
    ranking = rank_items(problem, counts, workspace.n_rows[0], workspace.ranking)
    last_level = cell.used_length + 1 == prior_of(problem, plan, cell_id).longest
    end = _place_own_lists(ranking, start, n_members, last_level, workspace)
    cells_needed = growth.n_cells + len(ranking.order) + 1
    fits = cells_needed <= len(plan.cells) and end <= len(plan.members)
    if fits:
        cell.start = start
        cell.end = start + n_members
        wide.store(cell.bound, wide.NOTHING)
        if not last_level:
            _sum_roots(problem, plan, cell_id, members, ranking, workspace)
        growth.n_cells = _add_children(problem, plan, cell_id, growth.n_cells, ranking, workspace)
        for member in range(start, end):
            for portion in range(len(workspace.n_rows)):
                plan.rows_before[member + 1, portion] += plan.rows_before[member, portion]
        growth.n_members = end
        growth.work += work + _entry_work(problem, last_level) * n_entries
        growth.work += constants.SPLIT_WORK_PER_ITEM * len(counts.met)
    else:
        growth.cells_needed = cells_needed
        growth.members_needed = end
    clear_counts(counts)
    return fits


@inlined
def _count_rows(members: Members, n_rows: np.ndarray) -> None:
    for portion in range(len(n_rows)):
        n_rows[portion] = 0
        for at in range(len(members.rows)):
            n_rows[portion] += members.counts[at, portion]


@inlined
def _entry_work(problem: SamplingProblem, last_level: bool) -> int:
    if last_level:
        return constants.ENTRY_WORK_LAST_LEVEL
    for_portions = constants.ENTRY_WORK_PER_PORTION * (len(problem.factors.sizes) - 1)
    if priors.depends_on_size_alone(problem.prior):
        return constants.ENTRY_WORK_BY_SIZE + for_portions
    return constants.ENTRY_WORK_WEIGHTED + for_portions


@inlined
def _place_own_lists(ranking: Ranking, start: int, n_members: int, last_level: bool, workspace: SplitWorkspace) -> int:
    """A rare item's child gets a list of its own, after its parent's, or it would scan all the others' members.

    Returns where the last list ends.
    """
    end = start + n_members
    for rank, item in enumerate(ranking.order):
        n_holders = workspace.counts.holders[item]
        if not last_level and constants.OWN_LIST_RARITY * n_holders < n_members:
            workspace.list_ends[rank] = end
            end += n_holders
        else:
            workspace.list_ends[rank] = -1
    return end


@inlined
def _sum_roots(
    problem: SamplingProblem, plan: Plan, cell_id: int, members: Members, ranking: Ranking, workspace: SplitWorkspace
) -> None:
    """Sum the roots of all children, and fill their own lists, in one pass over the members.

    Each member is walked in rank order. The items before e are its open items in the child of e.
    """
    for rank in range(len(ranking.order)):
        for sums in workspace.child_sums[rank]:
            clear_roots(sums)
            sums.n_whole = 0
    n_known_roots = 0
    for at, row in enumerate(members.rows):
        size = list_by_rank(problem, plan, cell_id, row, ranking, workspace.row_ranks, workspace.scratch)
        if not priors.depends_on_size_alone(problem.prior):
            _find_roots_by_items(problem, plan, cell_id, size, workspace)
        elif size > n_known_roots:  # all members have the same roots, so only a longer one needs new ones
            _find_roots_by_size(problem, plan, cell_id, n_known_roots, size, workspace)
            n_known_roots = size
        for portion in range(members.counts.shape[1]):
            if members.counts[at, portion]:
                _add_roots(portion, members.counts[at, portion], size, workspace)
        for rank in workspace.row_ranks[:size]:
            if rank >= 0 and workspace.list_ends[np.uint32(rank)] >= 0:
                member = workspace.list_ends[rank]
                workspace.list_ends[rank] += 1
                plan.members[member] = row
                for portion in range(members.counts.shape[1]):
                    plan.rows_before[member + 1, portion] = members.counts[at, portion]


@inlined
def _find_roots_by_size(
    problem: SamplingProblem, plan: Plan, cell_id: int, first: int, size: int, workspace: SplitWorkspace
) -> None:
    cell = plan.cells[cell_id]
    prior = prior_of(problem, plan, cell_id)
    included = wide.add(wide.load(cell.included), wide.UNIT)
    for t in range(first, size):
        weight = priors.weight_by_total(prior, cell.used_length + 1, included, t, float(t))
        wide.store(workspace.row_roots[t], wide.root(weight, len(plan.proposed_portions)))


@inlined
def _find_roots_by_items(
    problem: SamplingProblem, plan: Plan, cell_id: int, size: int, workspace: SplitWorkspace
) -> None:
    prior = prior_of(problem, plan, cell_id)
    x = plan.cells[cell_id].used_length + 1
    parent_included = wide.load(plan.cells[cell_id].included)
    ways = workspace.scratch.ways[0]
    priors.start_ways(prior, ways, x)
    total = 0.0
    for t in range(size):
        item = workspace.scratch.items[t]
        included = priors.with_item(prior, parent_included, item)
        if prior.kind == priors.SUM:
            weight = priors.weight_by_total(prior, x, included, t, total)
            total += prior.weights[item]
        else:
            weight = wide.times(included, priors.ways_at(prior, ways, x))
            priors.extend_ways(prior, ways, ways, x, prior.weights[item])
        wide.store(workspace.row_roots[t], wide.root(weight, len(plan.proposed_portions)))


@inlined
def _add_roots(portion: int, n_rows: int, size: int, workspace: SplitWorkspace) -> None:
    """Count one member, which stands for `n_rows` of the portion, in the child of each of its items."""
    for t in range(size):
        if workspace.row_ranks[t] >= 0:
            rank = np.uint32(workspace.row_ranks[t])
            sums = workspace.child_sums[rank, portion]
            mantissa, exponent = root = wide.load(workspace.row_roots[t])
            wide.store(sums.total, wide.add(wide.load(sums.total), (mantissa * n_rows, exponent)))
            wide.store(sums.peak, wide.larger(wide.load(sums.peak), root))
            sums.n_whole += n_rows * (rank == t)  # no `if`: this is the planner's hottest loop


@inlined
def _add_children(
    problem: SamplingProblem, plan: Plan, parent_id: int, n_cells: int, ranking: Ranking, workspace: SplitWorkspace
) -> int:
    """Append the children whose bound is not 0, and return the new number of cells."""
    earlier = workspace.scratch.pattern_head  # the head items that rank before the child's
    earlier[:] = ZERO
    for item in ranking.order[: ranking.n_shared]:
        earlier[item >> 6] |= bit(item)
    for rank in range(ranking.n_shared - 1, len(ranking.order)):
        item = ranking.order[rank] if rank >= ranking.n_shared else -1  # the first child is that of the shared items
        child = plan.cells[n_cells]
        child.parent = parent_id
        child.item = item
        _describe_child(problem, plan, n_cells, rank, ranking, workspace)
        _bound_child(problem, plan, n_cells, rank, workspace)
        if not wide.is_zero(wide.load(child.bound)):
            n_cells += 1
        if item >= 0 and not is_tail_item(problem.rows, item):
            earlier[item >> 6] |= bit(item)
    return n_cells


@inlined
def _describe_child(
    problem: SamplingProblem, plan: Plan, child_id: int, rank: int, ranking: Ranking, workspace: SplitWorkspace
) -> None:
    """From a child's parent and item, fill in its members, its included items and its open items."""
    child = plan.cells[child_id]
    parent = plan.cells[child.parent]
    prior = prior_of(problem, plan, child.parent)
    child.anchor = -1
    child.capped = parent.capped
    child.start = parent.start
    child.end = parent.end
    if child.item < 0:
        child.size = 0
        child.used_length = parent.used_length
        wide.store(child.included, wide.load(parent.included))
    else:
        child.size = workspace.counts.holders[child.item]
        child.used_length = parent.used_length + 1
        wide.store(child.included, priors.with_item(prior, wide.load(parent.included), child.item))
        if workspace.list_ends[rank] >= 0:
            child.end = workspace.list_ends[rank]
            child.start = child.end - child.size

    in_tail = is_tail_item(problem.rows, child.item)
    full = child.used_length == prior.longest
    child.exact = full or (rank <= ranking.n_shared and not in_tail)
    child.tail_limit = child.item if in_tail and not full else 0
    for w, earlier in enumerate(workspace.scratch.pattern_head):
        plan.masks[child_id, w] = ZERO if full else earlier


@inlined
def _bound_child(problem: SamplingProblem, plan: Plan, child_id: int, rank: int, workspace: SplitWorkspace) -> None:
    child = plan.cells[child_id]
    supports = workspace.counts.supports[child.item] if child.item >= 0 else workspace.n_rows
    for portion, own in enumerate(plan.portions[child_id]):
        holding_all = supports[portion]  # rows that are sure to hold every pattern of the child
        if not child.exact:
            sums = workspace.child_sums[rank, portion]
            holding_all = 0 if is_tail_item(problem.rows, child.item) else sums.n_whole
            wide.store(own.total, wide.load(sums.total))
            wide.store(own.peak, wide.load(sums.peak))
        own.table_size = 0
        own.most_lacking = problem.factors.sizes[portion] - holding_all
    bound = wide.UNIT
    if child.exact:
        shared = shared_items(problem, plan, child_id, 0, workspace.scratch)
        bound = shared_weight(problem, plan, child_id, shared, workspace.scratch)
        for portion in problem.factors.positives:
            bound = wide.scaled(bound, float(supports[portion]))
    set_bound(problem, plan, child_id, bound)

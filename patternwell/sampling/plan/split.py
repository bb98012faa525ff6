"""Splitting a cell.

Order the cell's open items by falling support within its rows. Each item e that some rows hold, but not all,
gets a child, which includes e and keeps open the items before e. One last child holds X with any subset of the
items that all rows share. So each pattern lies in exactly one child: that of its last item.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, ZERO, bit, list_bits, lowest_bit, sort_run, unsigned
from patternwell.jit import borrowing, inlined
from patternwell.sampling import weights
from patternwell.sampling.plan.capping import MAX_ROWS
from patternwell.sampling.plan.cells import Plan, Scratch, gather, prior_of, set_bound, shared_items, shared_weight
from patternwell.sampling.plan.eclat import Eclat, make_eclat
from patternwell.sampling.problem import Problem
from patternwell.sampling.rows import open_tail
from patternwell.wide import NOTHING, UNIT, add, larger, load, root, scaled, store, times

_RARITY = 48


class Bench(NamedTuple):
    """Working memory of a split. An item's *rank* is its place in the order."""

    eclat: Eclat
    seen: np.ndarray
    supports: np.ndarray  # [id, portion]; all 0 between splits
    held: np.ndarray  # [id]: members that hold it; all 0 between splits
    met: np.ndarray  # the ids that some member holds
    order: np.ndarray  # ids by rank
    ranks: np.ndarray  # by id; -1 for items that no pattern of the cell can have
    list_ends: np.ndarray  # by rank: how far the child's own list is filled, or -1 if it has none
    row_ranks: np.ndarray  # of one row's items, ascending
    sums: np.ndarray  # [rank, portion, total or peak]
    whole: np.ndarray  # [rank, portion]: rows that hold this item and all before it
    roots: np.ndarray  # by the number of open items, where that decides the weight


def make_bench(problem: Problem) -> Bench:
    ids, portions = len(problem.rows.numbers), len(problem.sizes)
    return Bench(
        make_eclat(problem.rows, MAX_ROWS),
        np.empty(4 * len(problem.classes) + 2, np.int32),
        np.zeros((ids, portions), np.int64),
        np.zeros(ids, np.int64),
        np.empty(ids, np.int64),
        np.empty(ids, np.int64),
        np.empty(ids, np.int64),
        np.empty(ids, np.int64),
        np.empty(problem.prior.subsets.shape[1], np.int32),
        np.empty((ids, portions, 2, 2)),
        np.empty((ids + 1, portions), np.int64),
        np.empty((problem.prior.subsets.shape[1], 2)),
    )


@borrowing
def split(
    problem: Problem, plan: Plan, c: int, n_cells: int, n_members: int, bench: Bench, scratch: Scratch
) -> tuple[int, int, int]:
    """Append the children of cell c and their members. Returns the new numbers of both, and the work done.

    If there is no room for those numbers, nothing changes and the work is 0.
    """
    cell = plan.cells[c]
    work = 1500 + 2 * (cell.end - cell.start) + 15 * cell.size
    size = gather(problem, plan, c, plan.members[n_members:], plan.running[n_members + 1 :], bench.seen)
    members, counts = plan.members[n_members : n_members + size], plan.running[n_members + 1 : n_members + 1 + size]
    totals = bench.whole[-1]
    for portion in range(len(totals)):
        totals[portion] = 0
        for at in range(size):
            totals[portion] += counts[at, portion]
    if size == 1:  # the rows agree, so the bound is tight once the negative factors know it
        for portion in range(len(totals)):
            plan.shares[c, portion].lacking = problem.sizes[portion] - totals[portion]
        set_bound(problem, plan, c, UNIT)
        return n_cells, n_members, work

    n_met, entries = _count_items(problem, plan, c, members, counts, bench, scratch)
    n_shared, n_ranked = _rank_items(problem, n_met, totals[0], bench)
    last_level, end = cell.length + 1 == prior_of(problem, plan, c).longest, n_members + size
    for rank in range(n_ranked):  # a rare item's child gets a list of its own, or it would scan all the others' rows
        held = bench.held[bench.order[rank]]
        own = not last_level and _RARITY * held < size
        bench.list_ends[rank], end = end if own else -1, end + held * own
    fits = n_cells + n_ranked < len(plan.cells) and end <= len(plan.members)
    if fits:
        cell.start, cell.end = n_members, n_members + size
        store(cell.bound, NOTHING)
        if not last_level:
            _sum_roots(problem, plan, c, members, counts, n_ranked, bench, scratch)
        n_cells = _add_children(problem, plan, c, n_cells, n_shared, n_ranked, bench, scratch)
        for member in range(n_members, end):  # until here, the new members had plain counts
            for portion in range(len(totals)):
                plan.running[member + 1, portion] += plan.running[member, portion]
    for item in bench.met[:n_met]:
        bench.supports[item, :] = 0
        bench.held[item] = 0
    if not fits:
        return n_cells + n_ranked + 1, end, 0
    per_entry = 3 if last_level else (7 if problem.prior.kind <= weights.LENGTH else 22) + 3 * (len(totals) - 1)
    return n_cells, end, work + per_entry * entries + 100 * n_met


@inlined
def _count_items(
    problem: Problem,
    plan: Plan,
    c: int,
    members: np.ndarray,
    counts: np.ndarray,
    bench: Bench,
    scratch: Scratch,
) -> tuple[int, int]:
    n_met = entries = 0
    for at in range(len(members)):
        scratch.picked[0] = members[at]
        size, in_tail = shared_items(problem, plan, c, 1, scratch)
        list_bits(scratch.head, scratch.items, in_tail)
        entries += size
        for signed in scratch.items[:size]:
            item = np.uint32(signed)
            if not bench.held[item]:
                bench.met[n_met] = item
                n_met += 1
            bench.held[item] += 1
            bench.supports[item, 0] += counts[at, 0]
        for portion in range(1, counts.shape[1]):
            for item in scratch.items[: size if counts[at, portion] else 0]:
                bench.supports[item, portion] += counts[at, portion]
    return n_met, entries


@inlined
def _rank_items(problem: Problem, n_met: int, n_rows: int, bench: Bench) -> tuple[int, int]:
    """Shared head items first, then the head by falling support, then the tail by id."""
    n_shared = n_ranked = 0
    for item in bench.met[:n_met]:
        bench.ranks[item] = -1
        possible = bench.supports[item, 0] >= problem.min_support
        for portion in problem.positives:
            possible &= bench.supports[item, portion] > 0
        if not possible:
            continue
        place = n_rows + 1 - bench.supports[item, problem.positives[0]]
        if item >= 64 * problem.rows.heads.shape[1]:
            place = n_rows + 1
        elif bench.supports[item, 0] == n_rows:
            place, n_shared = 0, n_shared + 1
        bench.order[n_ranked] = place << 32 | item
        n_ranked += 1
    sort_run(bench.order, 0, n_ranked)
    for rank in range(n_ranked):
        bench.order[rank] &= 0xFFFFFFFF
        bench.ranks[bench.order[rank]] = rank
    return n_shared, n_ranked


@inlined
def _sum_roots(
    problem: Problem,
    plan: Plan,
    c: int,
    members: np.ndarray,
    counts: np.ndarray,
    n_ranked: int,
    bench: Bench,
    scratch: Scratch,
) -> None:
    """Walk each row in rank order. The items before e are the row's open items in the child of e."""
    prior, cell, p = prior_of(problem, plan, c), plan.cells[c], len(plan.drawn)
    x, included, ways = cell.length + 1, load(cell.included), scratch.ways[0]
    bench.sums[:n_ranked] = 0.0
    bench.whole[:n_ranked] = 0
    n_roots = 0
    for at in range(len(members)):
        size = _list_by_rank(problem, plan, c, members[at], bench, scratch)
        if prior.kind <= weights.LENGTH:
            for t in range(n_roots, size):
                w = weights.counted_weight(prior, x, add(included, UNIT), t, float(t))
                store(bench.roots[t], root(w, p))
            n_roots = max(n_roots, size)
        else:
            weights.start(prior, ways, x)
            total = 0.0
            for t in range(size):
                item = scratch.items[t]
                with_item = weights.joined(prior, included, item)
                if prior.kind == weights.SUM:
                    w = weights.counted_weight(prior, x, with_item, t, total)
                    total += prior.weights[item]
                else:
                    w = times(with_item, weights.ways_at(prior, ways, x))
                    weights.extend(prior, ways, ways, x, prior.weights[item])
                store(bench.roots[t], root(w, p))
        for portion in range(counts.shape[1]):
            count = counts[at, portion]
            for t in range(size if count else 0):
                if bench.row_ranks[t] >= 0:
                    rank, own = np.uint32(bench.row_ranks[t]), load(bench.roots[t])
                    sums = bench.sums[rank, portion]
                    store(sums[0], add(load(sums[0]), (own[0] * count, own[1])))
                    store(sums[1], larger(load(sums[1]), own))
                    bench.whole[rank, portion] += count * (rank == t)
        for rank in bench.row_ranks[:size]:
            if rank >= 0 and bench.list_ends[np.uint32(rank)] >= 0:
                member = bench.list_ends[rank]
                plan.members[member], bench.list_ends[rank] = members[at], member + 1
                for portion in range(counts.shape[1]):
                    plan.running[member + 1, portion] = counts[at, portion]


@inlined
def _list_by_rank(problem: Problem, plan: Plan, c: int, row: int, bench: Bench, scratch: Scratch) -> int:
    """Head items without a rank are closed in the children. A `limit` cannot close those of the tail."""
    by_rank, row_ranks, size = scratch.pattern_head, bench.row_ranks, 0
    for w in range(len(by_rank)):
        word = problem.rows.heads[row, w] & plan.masks[c, w]
        while word:
            row_ranks[unsigned(size)] = bench.ranks[unsigned(64 * w + lowest_bit(word))]
            word, size = word & word - ONE, size + 1
    for w in range(len(by_rank)):
        word = ZERO
        for t in range(size):
            word |= bit(row_ranks[t]) if row_ranks[t] >> 6 == w else ZERO
        by_rank[w] = word
    size = list_bits(by_rank, row_ranks, 0)
    for t in range(size if problem.prior.kind > weights.LENGTH else 0):
        scratch.items[t] = bench.order[np.uint32(row_ranks[t])]
    start, end = open_tail(problem.rows, row, plan.cells[c].limit)
    for item in problem.rows.tails[start:end]:
        scratch.items[size], row_ranks[size] = item, bench.ranks[item]
        size += 1
    return size


@inlined
def _add_children(
    problem: Problem,
    plan: Plan,
    c: int,
    n_cells: int,
    n_shared: int,
    n_ranked: int,
    bench: Bench,
    scratch: Scratch,
) -> int:
    parent, prior, before = plan.cells[c], prior_of(problem, plan, c), scratch.pattern_head
    before[:] = ZERO
    for item in bench.order[:n_shared]:
        before[item >> 6] |= bit(item)
    for rank in range(n_shared - 1, n_ranked):  # the first round makes the child of the shared items
        item = bench.order[rank] if rank >= n_shared else -1
        in_tail = item >= 64 * len(before)
        child, supports = plan.cells[n_cells], bench.supports[item] if item >= 0 else bench.whole[-1]
        child.parent, child.item, child.anchor, child.capped = c, item, -1, parent.capped
        child.length = parent.length + (item >= 0)
        child.start, child.end, child.size = parent.start, parent.end, bench.held[item] if item >= 0 else 0
        if item >= 0 and bench.list_ends[rank] >= 0:
            child.start, child.end = bench.list_ends[rank] - child.size, bench.list_ends[rank]
        full = child.length == prior.longest
        child.exact = full or (rank <= n_shared and not in_tail)
        child.limit = item if in_tail and not full else 0
        store(
            child.included,
            weights.joined(prior, load(parent.included), item) if item >= 0 else load(parent.included),
        )
        for w in range(len(before)):
            plan.masks[n_cells, w] = ZERO if full else before[w]
        for portion in range(len(supports)):
            share = plan.shares[n_cells, portion]
            holding = supports[portion]
            if not child.exact:
                holding = 0 if in_tail else bench.whole[rank, portion]
                store(share.total, load(bench.sums[rank, portion, 0]))
                store(share.peak, load(bench.sums[rank, portion, 1]))
            share.size, share.lacking = 0, problem.sizes[portion] - holding
        bound = UNIT
        if child.exact:
            bound = shared_weight(problem, plan, n_cells, shared_items(problem, plan, n_cells, 0, scratch), scratch)
            for portion in problem.positives:
                bound = scaled(bound, float(supports[portion]))
        set_bound(problem, plan, n_cells, bound)
        n_cells += child.bound[0] > 0
        if item >= 0 and not in_tail:
            before[item >> 6] |= bit(item)
    return n_cells

"""Ordering a cell's open items for a split. An item's *rank* is its place in the order.

These kernels return views of the room that they are given, without counting references. Only borrowing kernels may
call them.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, ZERO, bit, list_bits, lowest_bit, sort_run, unsigned
from patternwell.jit import inlined
from patternwell.sampling import priors
from patternwell.sampling.plan.cells import Plan, Scratch, list_shared, shared_items
from patternwell.sampling.plan.merging import Members
from patternwell.sampling.problem import SamplingProblem
from patternwell.sampling.rows import is_tail_item, open_tail


class ItemCounts(NamedTuple):
    """The open items among one cell's members. The counts are all 0 between splits."""

    supports: np.ndarray  # [id, portion]: rows that hold it
    holders: np.ndarray  # [id]: members that hold it
    met: np.ndarray  # the ids that some member holds


class Ranking(NamedTuple):
    order: np.ndarray  # ids by rank
    ranks: np.ndarray  # by id; -1 for items that no pattern of the cell can have
    n_shared: int  # the first so many are head items that all rows hold


@inlined
def count_items(
    problem: SamplingProblem, plan: Plan, cell_id: int, members: Members, room: ItemCounts, scratch: Scratch
) -> tuple[ItemCounts, int]:
    """The counts, and how many open items the members hold in all."""
    n_met = n_entries = 0
    for at in range(len(members.rows)):
        scratch.picked[0] = members.rows[at]
        shared = shared_items(problem, plan, cell_id, 1, scratch)
        list_shared(shared, scratch)
        items = scratch.items[: shared.size]
        n_entries += len(items)
        for signed_item in items:
            item = np.uint32(signed_item)
            if not room.holders[item]:
                room.met[n_met] = item
                n_met += 1
            room.holders[item] += 1
            room.supports[item, 0] += members.counts[at, 0]
        for portion in range(1, members.counts.shape[1]):
            if members.counts[at, portion]:
                for item in items:
                    room.supports[item, portion] += members.counts[at, portion]
    return ItemCounts(room.supports, room.holders, room.met[:n_met]), n_entries


@inlined
def clear_counts(counts: ItemCounts) -> None:
    for item in counts.met:
        counts.supports[item, :] = 0
        counts.holders[item] = 0


@inlined
def rank_items(problem: SamplingProblem, counts: ItemCounts, n_rows: int, room: Ranking) -> Ranking:
    """Shared head items first, then the head by falling support, then the tail. Ties go by id."""
    factors = problem.factors
    n_shared = n_ranked = 0
    for item in counts.met:
        room.ranks[item] = -1
        possible = counts.supports[item, 0] >= factors.min_support
        for portion in factors.positives:
            possible &= counts.supports[item, portion] > 0
        if not possible:
            continue
        if is_tail_item(problem.rows, item):
            sort_key = n_rows + 1
        elif counts.supports[item, 0] == n_rows:
            sort_key = 0
            n_shared += 1
        else:
            sort_key = n_rows + 1 - counts.supports[item, factors.positives[0]]
        room.order[n_ranked] = sort_key << 32 | item  # one integer sorts by both
        n_ranked += 1
    sort_run(room.order, 0, n_ranked)
    for rank in range(n_ranked):
        room.order[rank] &= 0xFFFFFFFF
        room.ranks[room.order[rank]] = rank
    return Ranking(room.order[:n_ranked], room.ranks, n_shared)


@inlined
def list_by_rank(
    problem: SamplingProblem,
    plan: Plan,
    cell_id: int,
    row: int,
    ranking: Ranking,
    row_ranks: np.ndarray,
    scratch: Scratch,
) -> int:
    """Put the ranks of a row's open items in `row_ranks`, in order, and return how many they are.

    Where the prior needs their ids, these go to `scratch.items`. Head items without a rank are left out, as the
    children close them. A `tail_limit` cannot close single items, so those of the tail stay, with the rank -1.
    """
    by_rank = scratch.pattern_head
    size = 0
    for w in range(len(by_rank)):
        word = problem.rows.heads[row, w] & plan.masks[cell_id, w]
        while word:
            row_ranks[unsigned(size)] = ranking.ranks[unsigned(64 * w + lowest_bit(word))]
            word &= word - ONE
            size += 1
    for w in range(len(by_rank)):  # a bitset sorts few numbers faster than comparing does
        word = ZERO
        for t in range(size):
            word |= bit(row_ranks[t]) if row_ranks[t] >> 6 == w else ZERO
        by_rank[w] = word
    size = list_bits(by_rank, row_ranks, 0)
    if not priors.depends_on_size_alone(problem.prior):
        for t in range(size):
            scratch.items[t] = ranking.order[np.uint32(row_ranks[t])]
    for item in problem.rows.tails[open_tail(problem.rows, row, plan.cells[cell_id].tail_limit)]:
        scratch.items[size] = item
        row_ranks[size] = ranking.ranks[item]
        size += 1
    return size

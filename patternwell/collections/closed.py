"""The k most frequent closed itemsets of two or more items: the paper's baseline.

Closed sets form a tree under prefix-preserving closure extension (Uno, Asai, Uchida and Arimura, 2004), in which
support falls along every edge. So a search that always takes the most frequent node meets them in order.

Most children are too rare ever to be taken. Those below a *floor*, a guess at the k-th support, may be left out of the
queue. One entry then stands for them, so a wrong guess only costs a second count.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import resized, sort_run
from patternwell.collections.counting import ItemCounts, count_items, new_item_counts
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_of
from patternwell.jit import borrowing, inlined
from patternwell.patterns.patterns import Patterns
from patternwell.records import Record, new_record, record_type

#: An entry of the queue has one of these in place of a rank if it stands for the root, or for left-out children.
_ROOT = -1
_LEFT_OUT = -2
#: Node 0 stands in for the root's parent, and entry 0 ends every list of the queue.
_NO_NODE = 0
_NO_ENTRY = 0

#: A closed set: the closure of its parent with one more item, its core.
_NODE = record_type(parent=np.int64, core_rank=np.int64, support=np.int64)
#: A child that is waiting to become a node.
_ENTRY = record_type(next=np.int32, parent=np.int32, rank=np.int32)
_STATE = record_type(
    n_nodes=np.int64,
    n_entries=np.int64,
    n_found=np.int64,  # the nodes of two or more items
    level=np.int64,  # the support whose entries are being taken
    floor=np.int64,  # the highest support that `quota` children have reached
    n_above_floor=np.int64,  # the children that have reached it
    quota=np.int64,
)


class _Search(NamedTuple):
    nodes: Record
    indptr: np.ndarray  # node k has the items `items[indptr[k]:indptr[k + 1]]`
    items: np.ndarray
    entries: Record  # the queue: a linked list for each support
    first_entries: np.ndarray  # by support
    n_children: np.ndarray  # by support: how many were ever queued
    cores: np.ndarray  # room for the cores of a node and of its ancestors, which alone decide its rows
    state: Record


def top_k_closed(dataset: Dataset, k: int) -> Patterns:
    """By falling support. Which of several equally frequent sets make the cut depends on the data alone."""
    search = _new_search(dataset, k)
    item_counts = new_item_counts(dataset)
    _enqueue(search, dataset.n_rows, _NO_NODE, _ROOT)
    while not _run_until_full(index_of(dataset), item_counts, search, k):
        search = search._replace(
            items=resized(search.items, 2 * len(search.items)),
            entries=resized(search.entries, 2 * len(search.entries)),
        )
    indptr = search.indptr[: search.state.n_nodes + 1]
    return Patterns(dataset, indptr, search.items).take(np.flatnonzero(np.diff(indptr) > 1))


def _new_search(dataset: Dataset, k: int) -> _Search:
    n_items = len(dataset.items)
    longest_row = dataset.info.max_row_length
    max_nodes = k + n_items + 3  # with the single items, the root, its stand-in parent and the node being tried
    return _Search(
        nodes=np.zeros(max_nodes, _NODE),
        indptr=np.zeros(max_nodes + 1, np.int64),
        items=np.empty(8 * k + longest_row, np.int32),
        entries=np.zeros(8 * k + 2 * n_items + 4, _ENTRY),
        first_entries=np.full(dataset.n_rows + 1, _NO_ENTRY, np.int32),
        n_children=np.zeros(dataset.n_rows + 1, np.int32),
        cores=np.empty(longest_row, np.int32),
        state=new_record(_STATE, n_nodes=1, n_entries=1, level=dataset.n_rows, floor=1, quota=3 * k),
    )


@borrowing
def _run_until_full(index: Index, item_counts: ItemCounts, search: _Search, k: int) -> bool:
    """True once the search has ended, and False if it needs more room for items or entries."""
    state = search.state
    n_items = len(item_counts.rank_of_item)
    first_rank = n_items  # the items before it are rarer than the level
    while state.n_found < k and state.level > 0:
        if search.first_entries[state.level] == _NO_ENTRY:
            state.level -= 1
            continue
        if search.indptr[state.n_nodes] + len(search.cores) > len(search.items):
            return False
        if state.n_entries + n_items >= len(search.entries):
            return False
        while first_rank > 0 and item_counts.support_at_rank[first_rank - 1] >= state.level:
            first_rank -= 1
        _move_floor(search)
        entry = search.entries[search.first_entries[state.level]]
        search.first_entries[state.level] = entry.next
        _visit(index, item_counts, search, entry.parent, entry.rank, first_rank)
    return True


@inlined
def _visit(index: Index, item_counts: ItemCounts, search: _Search, parent: int, rank: int, first_rank: int) -> None:
    """Make the node that an entry stands for, unless another branch reaches its set, and queue its children.

    An entry for left-out children makes no node. Their parent is counted again.
    """
    state = search.state
    is_new = rank != _LEFT_OUT
    number = state.n_nodes if is_new else parent
    node = search.nodes[number]
    if is_new:
        node.parent = parent
        node.core_rank = rank
        node.support = state.level

    # The items go after those of the last node, and stay there only if the node is kept.
    start = search.indptr[state.n_nodes]
    end = start
    for item in search.items[search.indptr[parent] : search.indptr[parent + 1]]:
        search.items[end] = item
        end += 1
    if rank >= 0:
        search.items[end] = item_counts.item_at_rank[rank]
        end += 1
    n_counted = _count_in_rows_of(index, item_counts, search, number, search.items[start:end], first_rank)

    for position in range(n_counted):
        if item_counts.counts[position] == node.support:  # the item is in the closure
            item = item_counts.items[position]
            if item_counts.rank_of_item[item] < node.core_rank:
                return  # the set belongs to the branch of that item
            search.items[end] = item
            end += 1
    if is_new:
        sort_run(search.items, start, end)
        search.indptr[number + 1] = end
        state.n_nodes += 1
        if end - start > 1:
            state.n_found += 1
    _enqueue_children(item_counts, n_counted, search, number)


@inlined
def _count_in_rows_of(
    index: Index, item_counts: ItemCounts, search: _Search, number: int, known_items: np.ndarray, first_rank: int
) -> int:
    """Count the other items in a node's rows, and return how many entries the result has."""
    node = search.nodes[number]
    if node.core_rank == _ROOT:
        return len(item_counts.rank_of_item)  # the root comes first, and new counts are the root's
    n_cores = 0
    ancestor = node
    while ancestor.core_rank != _ROOT:
        search.cores[n_cores] = item_counts.item_at_rank[ancestor.core_rank]
        n_cores += 1
        ancestor = search.nodes[ancestor.parent]
    for item in known_items:
        item_counts.is_known[item] = True
    n_counted = count_items(index, item_counts, search.cores[:n_cores], first_rank, node.support, search.state.floor)
    for item in known_items:
        item_counts.is_known[item] = False
    return n_counted


@inlined
def _enqueue_children(item_counts: ItemCounts, n_counted: int, search: _Search, number: int) -> None:
    node = search.nodes[number]
    core_rank = node.core_rank
    floor = search.state.floor
    max_support = min(node.support - 1, search.state.level)  # on a second count, those above were queued before
    for position in range(n_counted):
        rank = item_counts.rank_of_item[item_counts.items[position]]
        support = item_counts.counts[position]
        if rank > core_rank and floor <= support <= max_support:
            _enqueue(search, support, number, rank)
    if floor > 1:
        _enqueue(search, floor - 1, number, _LEFT_OUT)


@inlined
def _enqueue(search: _Search, support: int, parent: int, rank: int) -> None:
    state = search.state
    entry = search.entries[state.n_entries]
    entry.next = search.first_entries[support]
    entry.parent = parent
    entry.rank = rank
    search.first_entries[support] = state.n_entries
    state.n_entries += 1
    if rank >= 0:
        search.n_children[support] += 1
        if support >= state.floor:
            state.n_above_floor += 1


@inlined
def _move_floor(search: _Search) -> None:
    """Raise the floor as far as leaves a quota of children on or above it."""
    state = search.state
    if state.level < state.floor:  # the guess was too high, so start again with a larger quota
        state.quota = 2 * max(state.quota, state.n_above_floor)
        state.n_above_floor = search.n_children.sum()
        state.floor = 1
    while state.floor < state.level and state.n_above_floor - search.n_children[state.floor] >= state.quota:
        state.n_above_floor -= search.n_children[state.floor]
        state.floor += 1

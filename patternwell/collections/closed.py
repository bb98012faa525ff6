"""The k most frequent closed itemsets of two or more items: the paper's baseline.

Closed sets form a tree under prefix-preserving closure extension (Uno, Asai, Uchida and Arimura, 2004), in which
support falls along every edge. So a search that always takes the most frequent node meets them in order.

Most children are too rare ever to be taken. Those below a *floor*, a guess at the k-th support, may be left out of the
queue. One entry then stands for them, so a wrong guess only costs a second count.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import resized, sort_run
from patternwell.collections.counting import Counter, count, make_counter
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_of
from patternwell.jit import borrowing, inlined
from patternwell.patterns.patterns import Patterns

#: In the queue, in place of a rank: the root; and the children that were left out.
_ROOT, _LEFT_OUT = -1, -2
#: Entries of `_Search.state`. The floor is the highest support that `_QUOTA` entries have reached; `_ABOVE` have.
_NODES, _ENTRIES, _FOUND, _LEVEL, _FLOOR, _ABOVE, _QUOTA = range(7)


class _Search(NamedTuple):
    """Node 0 is a stand-in for the root's parent. The queue is a linked list for each support."""

    indptr: np.ndarray  # of the nodes
    items: np.ndarray
    origins: np.ndarray  # each node's parent, the rank that extended it, and its support
    heads: np.ndarray
    tally: np.ndarray  # the entries that each support has had
    entries: np.ndarray  # the next entry, the parent, and the rank to extend it by
    path: np.ndarray  # the items that extended a node and its ancestors, which alone decide its rows
    state: np.ndarray


def top_k_closed(dataset: Dataset, k: int) -> Patterns:
    """By falling support. Which of several equally frequent sets make the cut depends on the data alone."""
    n_items, longest = len(dataset.items), dataset.info.max_row_length
    search = _Search(
        np.zeros(k + n_items + 4, np.int64),
        np.empty(8 * k + longest, np.int32),
        np.empty((k + n_items + 3, 3), np.int64),
        np.zeros(dataset.n_rows + 1, np.int32),
        np.zeros(dataset.n_rows + 1, np.int32),
        np.zeros((8 * k + 2 * n_items + 4, 3), np.int32),
        np.empty(longest, np.int32),
        np.array([1, 1, 0, dataset.n_rows, 1, 0, 3 * k]),
    )
    _push(search, dataset.n_rows, 0, _ROOT)
    counter = make_counter(dataset)
    while not _search(index_of(dataset), counter, search, k):
        items, entries = (resized(array, 2 * len(array)) for array in (search.items, search.entries))
        search = search._replace(items=items, entries=entries)
    indptr = search.indptr[: search.state[_NODES] + 1]
    return Patterns(dataset, indptr, search.items).take(np.flatnonzero(np.diff(indptr) > 1))


@borrowing
def _search(index: Index, counter: Counter, search: _Search, k: int) -> bool:
    """False if it needs more room."""
    state, least = search.state, len(counter.ranks)
    while state[_FOUND] < k and state[_LEVEL]:
        level = state[_LEVEL]
        if not search.heads[level]:
            state[_LEVEL] -= 1
            continue
        if search.indptr[state[_NODES]] + len(search.path) > len(search.items):
            return False
        if state[_ENTRIES] + len(counter.ranks) >= len(search.entries):
            return False
        while least and counter.supports[least - 1] >= level:
            least -= 1
        _move_floor(search, level)
        entry = search.entries[search.heads[level]]
        search.heads[level] = entry[0]
        _visit(index, counter, search, entry[1], entry[2], least)
    return True


@inlined
def _visit(index: Index, counter: Counter, search: _Search, parent: int, rank: int, least: int) -> None:
    """Make the node that an entry stands for, unless another branch reaches its set, and queue its children."""
    state, level = search.state, search.state[_LEVEL]
    node, core, support = state[_NODES], rank, level
    if rank == _LEFT_OUT:
        node, core, support = parent, search.origins[parent, 1], search.origins[parent, 2]
    else:
        search.origins[node, 0], search.origins[node, 1], search.origins[node, 2] = parent, core, support
    start = end = search.indptr[state[_NODES]]
    for item in search.items[search.indptr[parent] : search.indptr[parent + 1]]:
        search.items[end], end = item, end + 1
    if rank >= 0:
        search.items[end], end = counter.by_rank[rank], end + 1
    n_met, floor = len(counter.ranks), state[_FLOOR]  # a new counter holds the root's counts
    if core != _ROOT:
        known = search.items[start:end]
        for item in known:
            counter.held[item] = True
        path = search.path[: _trace(counter, search, node)]
        n_met = count(index, counter, path, least, support, floor)
        for item in known:
            counter.held[item] = False
    for at in range(n_met):
        if counter.counts[at] == support:
            if counter.ranks[counter.met[at]] < core:
                return
            search.items[end], end = counter.met[at], end + 1
    if rank != _LEFT_OUT:
        sort_run(search.items, start, end)
        search.indptr[node + 1], state[_NODES], state[_FOUND] = end, node + 1, state[_FOUND] + (end - start > 1)
    for at in range(n_met):
        if counter.ranks[counter.met[at]] > core and floor <= counter.counts[at] <= min(support - 1, level):
            _push(search, counter.counts[at], node, counter.ranks[counter.met[at]])
    if floor > 1:
        _push(search, floor - 1, node, _LEFT_OUT)


@inlined
def _trace(counter: Counter, search: _Search, node: int) -> int:
    length = 0
    while search.origins[node, 1] != _ROOT:
        search.path[length], length = counter.by_rank[search.origins[node, 1]], length + 1
        node = search.origins[node, 0]
    return length


@inlined
def _push(search: _Search, support: int, parent: int, rank: int) -> None:
    state = search.state
    entry = search.entries[state[_ENTRIES]]
    entry[0], entry[1], entry[2] = search.heads[support], parent, rank
    search.heads[support], state[_ENTRIES] = state[_ENTRIES], state[_ENTRIES] + 1
    if rank >= 0:
        search.tally[support] += 1
        state[_ABOVE] += support >= state[_FLOOR]


@inlined
def _move_floor(search: _Search, level: int) -> None:
    state = search.state
    if level < state[_FLOOR]:  # the guess was too high
        state[_FLOOR], state[_ABOVE], state[_QUOTA] = 1, search.tally.sum(), 2 * max(state[_QUOTA], state[_ABOVE])
    while state[_FLOOR] < level and state[_ABOVE] - search.tally[state[_FLOOR]] >= state[_QUOTA]:
        state[_ABOVE], state[_FLOOR] = state[_ABOVE] - search.tally[state[_FLOOR]], state[_FLOOR] + 1

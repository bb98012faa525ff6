"""The k most frequent closed itemsets of two or more items: the paper's baseline.

Closed sets form a tree under prefix-preserving closure extension (Uno, Asai, Uchida and Arimura, 2004), in which
support falls along every edge. So a search that always takes the most frequent node meets them in order.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import list_bits, prefetch, resized, sort_run, unsigned
from patternwell.collections.covers import cover, no_covers, rows_by_place, shared
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_of
from patternwell.jit import borrowing, inlined
from patternwell.sampling.patterns import Patterns

#: In the queue, in place of a rank: the root; and the children by items without a bitset, yet to be counted.
_ROOT, _RARE = -1, -2
#: Entries of `_Search.used`.
_NODES, _ENTRIES, _FOUND, _LEVEL = range(4)


class _Items(NamedTuple):
    """Ranked from the rarest, so those without a bitset come first."""

    by_rank: np.ndarray
    ranks: np.ndarray
    n_rare: int
    rare_support: int  # the largest among those
    counts: np.ndarray  # 0 between nodes, and below 0 for the node's own items
    met: np.ndarray


class _Search(NamedTuple):
    """Node 0 is a stand-in for the root's parent. The queue is a linked list for each support."""

    indptr: np.ndarray  # of the nodes
    items: np.ndarray
    cores: np.ndarray  # the rank of the item that made each node
    heads: np.ndarray
    entries: np.ndarray  # (the next entry, the parent, the rank to extend it by)
    used: np.ndarray


def top_k_closed(dataset: Dataset, k: int) -> Patterns:
    """By falling support. Which of several equally frequent sets make the cut depends on the data alone."""
    index, n_items, longest = index_of(dataset), len(dataset.items), dataset.info.max_row_length
    by_rank, rare = np.argsort(dataset.supports, kind="stable"), dataset.supports[index.bitset_of < 0]
    items = _Items(
        by_rank,
        np.argsort(by_rank),
        len(rare),
        int(rare.max(initial=0)),
        np.zeros(n_items, np.int32),
        np.empty(n_items + 1, np.int32),
    )
    nodes, heads = k + n_items + 3, np.zeros(dataset.n_rows + 1, np.int32)
    search = _Search(
        np.zeros(nodes + 1, np.int64),
        np.empty(8 * k + longest, np.int32),
        np.empty(nodes, np.int64),
        heads,
        np.zeros((8 * k + n_items + 3, 3), np.int32),
        np.array([1, 2, 0, dataset.n_rows]),
    )
    heads[-1], search.entries[1, 2] = 1, _ROOT
    rows, bits, places = rows_by_place(index), no_covers(index, 1).bits[0], np.empty(dataset.n_rows, np.int32)
    while not _search(index, items, search, k, longest, rows, bits, places):
        search = search._replace(
            **{
                name: resized(array, 2 * len(array))
                for name, array in (("items", search.items), ("entries", search.entries))
            }
        )
    indptr = search.indptr[: search.used[_NODES] + 1]
    return Patterns(dataset, indptr, search.items).take(np.flatnonzero(np.diff(indptr) > 1))


@borrowing
def _search(
    index: Index,
    items: _Items,
    search: _Search,
    k: int,
    longest: int,
    rows: np.ndarray,
    bits: np.ndarray,
    places: np.ndarray,
) -> bool:
    """False if it needs more room."""
    used, counts, row_work = search.used, items.counts, 8 * len(index.indices) // len(places)
    while used[_FOUND] < k and used[_LEVEL]:
        entry, start = search.heads[used[_LEVEL]], search.indptr[used[_NODES]]
        if not entry:
            used[_LEVEL] -= 1
            continue
        if start + longest > len(search.items) or used[_ENTRIES] + len(counts) >= len(search.entries):
            return False
        search.heads[used[_LEVEL]], parent, core = search.entries[entry]
        end, expanding = start, core == _RARE
        for item in search.items[search.indptr[parent] : search.indptr[parent + 1]]:
            search.items[end], end = item, end + 1
        if core >= 0:
            search.items[end], end = items.by_rank[core], end + 1
        core, support = search.cores[parent] if expanding else core, cover(index, search.items[start:end], bits)
        by_rows = (
            expanding or support <= items.rare_support or support * row_work < (len(counts) - items.n_rare) * len(bits)
        )
        for item in search.items[start:end]:
            counts[item] = -len(places) - 1
        if by_rows:
            met = items.met[: _count_rows(index, rows, places[: list_bits(bits, places, 0)], counts, items.met)]
        else:
            met = items.met[
                : _count_bitsets(index, items.by_rank[items.n_rare :], core - items.n_rare, bits, counts, items.met)
            ]
        own = True  # else another branch reaches this set
        for item in met:
            if counts[item] == support:
                search.items[end], end, own = item, end + 1, own and items.ranks[item] > core
        if own and not expanding:
            sort_run(search.items, start, end)
            parent, used[_NODES], used[_FOUND] = used[_NODES], used[_NODES] + 1, used[_FOUND] + (end - start > 1)
            search.indptr[parent + 1], search.cores[parent] = end, core
            if not by_rows and core + 1 < items.n_rare:
                _push(search, items.rare_support, parent, _RARE)
        for item in met:
            if (
                own
                and core < items.ranks[item] < (items.n_rare if expanding else len(counts))
                and counts[item] < support
            ):
                _push(search, counts[item], parent, items.ranks[item])
            counts[item] = 0
        for item in search.items[start:end]:
            counts[item] = 0
    return True


@inlined
def _push(search: _Search, support: int, parent: int, rank: int) -> None:
    entry = search.entries[search.used[_ENTRIES]]
    entry[0], entry[1], entry[2] = search.heads[support], parent, rank
    search.heads[support], search.used[_ENTRIES] = search.used[_ENTRIES], search.used[_ENTRIES] + 1


@borrowing
def _count_rows(index: Index, rows: np.ndarray, places: np.ndarray, counts: np.ndarray, met: np.ndarray) -> int:
    """Count all items of some rows, and list those that were met."""
    n_met = 0
    for at, place in enumerate(places):
        places[at] = rows[unsigned(place)]
        prefetch(index.indices, index.indptr[unsigned(places[at])])
    for row in places:
        for item in index.indices[index.indptr[unsigned(row)] : index.indptr[unsigned(row + 1)]]:
            counts[unsigned(item)] += 1
            if counts[unsigned(item)] == 1:
                met[unsigned(n_met)], n_met = item, n_met + 1
    return n_met


@borrowing
def _count_bitsets(
    index: Index, items: np.ndarray, core: int, bits: np.ndarray, counts: np.ndarray, met: np.ndarray
) -> int:
    """The same for items with bitsets. Those before the core matter only if all rows hold one, which ends it."""
    n_met = 0
    for at, item in enumerate(items):
        theirs = index.bitsets[index.bitset_of[item]]
        if not counts[item] and (at > core or _within(bits, theirs)):
            counts[item], met[n_met], n_met = shared(bits, theirs), item, n_met + 1
            if at < core:
                break
    return n_met


@inlined
def _within(bits: np.ndarray, theirs: np.ndarray) -> bool:
    w = 0
    while w < len(bits) and not bits[w] & ~theirs[w]:
        w += 1
    return w == len(bits)

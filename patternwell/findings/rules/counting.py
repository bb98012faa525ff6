"""Supports of the sets that begin with one item, their *root*.

The root is their rarest item, so its rows are few. Bitsets of just those rows make a count as cheap on sparse baskets
as on a small dense table.
"""

from typing import NamedTuple, Self

import numpy as np

from patternwell.bits import ZERO, bit, list_bits, popcount, prefetch, signed, sort_run, unsigned
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_in_row_order
from patternwell.findings.rules.lattice import Lattice, is_open, item_support
from patternwell.jit import borrowing, inlined
from patternwell.records import Record, new_record, record_type

#: Work is counted in words of a bitset. Reading a row takes as long as so many, and so does each of its items.
_ROW_WORK, _ENTRY_WORK = 64, 8
#: Rows are fetched so far ahead of their turn.
_AHEAD = 8
_SCOPE = record_type(
    root=np.int64,
    is_projected=np.bool_,  # whether the bitsets in use have only the root's rows
    width=np.int64,  # their words
    wasted=np.int64,  # the work that projecting would have saved so far
    work=np.int64,
)


class Counter(NamedTuple):
    item_index: Index
    numbers: np.ndarray  # of each rank, the item's number in the dataset
    ranks: np.ndarray  # of each number. An item with no rank has the one after the last
    whole: np.ndarray  # the index's bitsets, flat
    projected: np.ndarray  # bitsets of the root's rows, flat. The first takes the items that are not needed
    starts: np.ndarray  # by rank: where an item's projected bitset starts
    targets: np.ndarray  # the same by number, while projecting; all 0 between calls
    shared: np.ndarray  # the bitset of the set that is being extended
    rows: np.ndarray
    tallies: np.ndarray  # by number; all 0 between calls
    partners: np.ndarray
    pair_supports: np.ndarray  # by rank
    scope: Record

    @classmethod
    def of(cls, dataset: Dataset, numbers: np.ndarray) -> Self:
        index, n_items = index_in_row_order(dataset), len(dataset.items)
        ranks = np.full(n_items, len(numbers), np.int32)
        ranks[numbers] = np.arange(len(numbers))
        return cls(
            item_index=index,
            numbers=numbers,
            ranks=ranks,
            whole=index.bitsets.ravel(),
            # An item that is projected has as many rows as the root, or more.
            projected=np.empty(len(dataset.indices) // 64 + n_items + dataset.n_words, np.uint64),
            starts=np.zeros(len(numbers), np.int64),
            targets=np.zeros(n_items, np.int64),
            shared=np.empty(dataset.n_words, np.uint64),
            rows=np.empty(dataset.n_rows, np.int32),
            tallies=np.zeros(n_items, np.int32),
            partners=np.empty(n_items + 1, np.int32),
            pair_supports=np.empty(len(numbers), np.int32),
            scope=new_record(_SCOPE, root=-1),
        )


@inlined
def is_sparse(lattice: Lattice, root: int) -> bool:
    """Whether reading an item's rows finds its pairs sooner than bitsets do."""
    return 32 * item_support(lattice, root) < lattice.nodes[0].support


@borrowing
def count_pairs(counter: Counter, root: int, least: int) -> int:
    """List in `partners`, ascending, the commoner items that share `least` rows with the root. Returns how many."""
    rows = counter.rows[: _list_rows(counter, root)]
    tallies, partners = counter.tallies, counter.partners
    n_seen = 0
    for at in range(len(rows)):
        start, stop = _fetch_row(counter, rows, at)
        for number in counter.item_index.indices[start:stop]:
            partners[unsigned(n_seen)] = number
            n_seen += tallies[unsigned(number)] == 0  # a branch here would be mispredicted
            tallies[unsigned(number)] += 1
    n_partners = 0
    for number in partners[:n_seen]:
        rank = counter.ranks[number]
        if tallies[number] >= least and rank < root:
            counter.pair_supports[rank] = tallies[number]
            partners[n_partners] = rank
            n_partners += 1
        tallies[number] = 0
    sort_run(partners, 0, n_partners)
    return n_partners


@borrowing
def start_counting(counter: Counter, lattice: Lattice, items: np.ndarray) -> None:
    """Get ready to count the children of a set."""
    scope, root = counter.scope, items[0]
    if scope.root != root:
        scope.root, scope.is_projected, scope.wasted = root, False, 0
        scope.width = len(counter.shared)
    if len(items) > 1 and not scope.is_projected:
        # Whole bitsets serve, where there are any, until they have wasted as much work as projecting takes.
        row_work = _ROW_WORK + _ENTRY_WORK * len(counter.item_index.indices) // len(counter.rows)
        has_bitset = counter.item_index.bitset_of[counter.numbers[root]] >= 0
        if not has_bitset or scope.wasted > row_work * item_support(lattice, root):
            _project(counter, lattice, root)
    first = 1 if scope.is_projected else 0
    bitsets = counter.projected if scope.is_projected else counter.whole
    shared = counter.shared[: scope.width]
    shared[:] = ~ZERO
    for item in items[first:]:
        words = bitsets[_bitset_start(counter, item) :][: scope.width]
        for w in range(len(words)):
            shared[w] &= words[w]
    scope.work += len(items) * scope.width


@inlined
def count_child(counter: Counter, lattice: Lattice, item: int) -> int:
    bitsets = counter.projected if counter.scope.is_projected else counter.whole
    shared, words = counter.shared, bitsets[_bitset_start(counter, item) :][: counter.scope.width]
    support = 0
    for w in range(len(words)):
        support += popcount(shared[w] & words[w])
    counter.scope.work += len(words)
    counter.scope.wasted += len(words) - (item_support(lattice, counter.scope.root) >> 6)
    return support


@inlined
def _bitset_start(counter: Counter, item: int) -> int:
    if counter.scope.is_projected:
        return counter.starts[item]
    return counter.item_index.bitset_of[counter.numbers[item]] * counter.scope.width


@borrowing
def _project(counter: Counter, lattice: Lattice, root: int) -> None:
    """Write a bitset of the root's rows for each item with which it makes an open pair."""
    rows = counter.rows[: _list_rows(counter, root)]
    projected, targets = counter.projected, counter.targets
    width = (len(rows) + 63) >> 6
    pairs = range(lattice.nodes[1 + root].first, lattice.nodes[1 + root].end)
    end = width
    for pair in pairs:
        if is_open(lattice, pair):
            item = lattice.nodes[pair].item
            targets[counter.numbers[item]] = counter.starts[item] = end
            end += width
    projected[:end] = ZERO
    for at in range(len(rows)):
        start, stop = _fetch_row(counter, rows, at)
        for number in counter.item_index.indices[start:stop]:
            projected[unsigned(targets[unsigned(number)] + (at >> 6))] |= bit(at)
    for pair in pairs:
        targets[counter.numbers[lattice.nodes[pair].item]] = 0
    counter.scope.is_projected, counter.scope.width = True, width


@borrowing
def _list_rows(counter: Counter, item: int) -> int:
    """Write an item's rows to `counter.rows`. Returns how many."""
    index, number = counter.item_index, counter.numbers[item]
    if index.bitset_of[number] >= 0:
        return list_bits(index.bitsets[index.bitset_of[number]], counter.rows, 0)
    listed = index.lists[index.list_starts[number] : index.list_starts[number + 1]]
    for at, row in enumerate(listed):
        counter.rows[at] = row
    return len(listed)


@inlined
def _fetch_row(counter: Counter, rows: np.ndarray, at: int) -> tuple[int, int]:
    """Where the entries of `rows[at]` start and stop."""
    indptr, last = counter.item_index.indptr, len(rows) - 1
    prefetch(indptr, signed(rows[min(at + 2 * _AHEAD, last)]))
    prefetch(counter.item_index.indices, indptr[rows[min(at + _AHEAD, last)]])
    start, stop = indptr[rows[at]], indptr[rows[at] + 1]
    counter.scope.work += _ROW_WORK + _ENTRY_WORK * (stop - start)
    return start, stop

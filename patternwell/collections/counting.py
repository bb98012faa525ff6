"""For the search for closed sets: how many of a pattern's rows hold each other item.

A pattern's *core* is its most frequent item. It is extended only by items that rank after the core. One that ranks
before it matters only if all the rows hold it. Of three ways to count, each pattern takes the cheapest.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, bit, contains, lowest_bit, prefetch, unsigned
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_of
from patternwell.jit import borrowing, inlined
from patternwell.patterns.covers import intersect, no_covers, rows_by_place, shared

#: An item that is missing from one of a pattern's first few rows is not in all of them.
_FEW = 4


class Counter(NamedTuple):
    """Items are ranked from the rarest, so those without a bitset come first."""

    by_rank: np.ndarray
    ranks: np.ndarray
    supports: np.ndarray  # by rank
    n_rare: int
    held: np.ndarray  # the items of the pattern's closure that are known already, and are not counted
    met: np.ndarray  # the result: some items,
    counts: np.ndarray  # and at the same positions their counts
    running: np.ndarray  # for each item, and 0 between counts
    bits: np.ndarray
    rows: np.ndarray
    spare: np.ndarray
    row_at: np.ndarray  # each place of a bitset


def make_counter(dataset: Dataset) -> Counter:
    index, n_items, by_rank = index_of(dataset), len(dataset.items), np.argsort(dataset.supports, kind="stable")
    return Counter(
        by_rank,
        np.argsort(by_rank),
        dataset.supports[by_rank],
        n_items - len(index.bitsets),
        np.zeros(n_items, bool),
        np.append(by_rank, 0).astype(np.int32),
        dataset.supports[by_rank].astype(np.int64),
        np.zeros(n_items, np.int32),
        no_covers(index, 1).bits[0],
        np.empty(dataset.n_rows + 1, np.int32),
        np.empty(dataset.n_rows + 1, np.int32),
        rows_by_place(index),
    )


@inlined
def count(index: Index, counter: Counter, pattern: np.ndarray, least: int, support: int, floor: int) -> int:
    """How many items were met. Those with a count below `floor` may be missing.

    The pattern runs from its core to its rarest item. Items that rank before `least` have less than its support.
    """
    core, bits, rows = counter.ranks[pattern[0]], counter.bits, counter.rows
    after, row_work = len(counter.ranks) - core, 64 + 10 * len(index.indices) // len(index.places)  # in words
    if index.bitset_of[pattern[-1]] < 0:
        holders = index.lists[index.list_starts[pattern[-1]] : index.list_starts[pattern[-1] + 1]]
        for at in range(len(pattern) - 2, -1, -1):
            holders = rows[: _narrow(index, holders, pattern[at], rows)]
        if 12 * after > row_work or core < counter.n_rare or _suspect(index, counter, holders[:_FEW], least, core):
            return _by_rows(index, counter, holders, floor)
        return _by_lists(index, counter, holders, core)
    intersect(index.bitsets[index.bitset_of[pattern[0]]], index.bitsets[index.bitset_of[pattern[-1]]], bits)
    for item in pattern[1:-1]:
        intersect(bits, index.bitsets[index.bitset_of[item]], bits)
    if after * len(bits) > support * row_work or (
        least < counter.n_rare and _suspect(index, counter, rows[: _list(counter, _FEW)], least, counter.n_rare)
    ):
        return _by_rows(index, counter, rows[: _list(counter, support)], floor)
    return _by_bitsets(index, counter, max(least, counter.n_rare), core, support)


@inlined
def _list(counter: Counter, most: int) -> int:
    """Write the first rows of `bits` to `rows`."""
    listed = 0
    for w, word in enumerate(counter.bits):
        while word and listed < most:
            counter.rows[unsigned(listed)] = counter.row_at[unsigned(64 * w + lowest_bit(word))]
            listed, word = listed + 1, word & word - ONE
        if listed == most:
            break
    return listed


@inlined
def _narrow(index: Index, rows: np.ndarray, item: int, out: np.ndarray) -> int:
    """Keep the rows that hold an item."""
    kept, line = 0, index.bitset_of[item]
    theirs, at, other = index.lists[index.list_starts[item] : index.list_starts[item + 1]], 0, 0
    if 0 < len(theirs) < 16 * len(rows):  # walking both lists is quicker than looking into each row
        while at < len(rows) and other < len(theirs):
            row, their = rows[unsigned(at)], theirs[unsigned(other)]
            if row == their:
                out[unsigned(kept)], kept = row, kept + 1
            at, other = at + (row <= their), other + (their <= row)
        return kept
    for row in rows:
        out[unsigned(kept)], place = row, index.places[unsigned(row)]
        if line >= 0:
            kept += index.bitsets[unsigned(line), unsigned(place >> 6)] & bit(place) != 0
        else:
            kept += contains(index.indices, index.indptr[row], index.indptr[row + 1], item)
    return kept


@inlined
def _suspect(index: Index, counter: Counter, rows: np.ndarray, start: int, end: int) -> bool:
    """Whether all these rows hold a new item with a rank in that range."""
    found = False
    for item in counter.met[: _by_rows(index, counter, rows, len(rows))]:
        found |= start <= counter.ranks[item] < end
    return found


@borrowing
def _by_rows(index: Index, counter: Counter, rows: np.ndarray, floor: int) -> int:
    running, met, n_met, kept = counter.running, counter.met, 0, 0
    for row in rows:
        prefetch(index.indices, index.indptr[unsigned(row)])
    for row in rows:
        for item in index.indices[index.indptr[unsigned(row)] : index.indptr[unsigned(row + 1)]]:
            running[unsigned(item)] += 1
            met[unsigned(n_met)], n_met = item, n_met + (running[unsigned(item)] == 1)
    for item in met[:n_met]:
        total, running[unsigned(item)] = running[unsigned(item)], 0
        if total >= floor and not counter.held[item]:
            met[kept], counter.counts[kept], kept = item, total, kept + 1
    return kept


@inlined
def _by_lists(index: Index, counter: Counter, rows: np.ndarray, core: int) -> int:
    n_met = 0
    for item in counter.by_rank[core + 1 :]:
        if not counter.held[item]:
            counter.met[n_met], counter.counts[n_met] = item, _narrow(index, rows, item, counter.spare)
            n_met += 1
    return n_met


@inlined
def _by_bitsets(index: Index, counter: Counter, least: int, core: int, support: int) -> int:
    bits, n_met, first, last = counter.bits, 0, 0, len(counter.bits) - 1
    while not bits[first]:
        first += 1
    while not bits[last]:
        last -= 1
    for rank in range(least, len(counter.ranks)):
        item = counter.by_rank[unsigned(rank)]
        theirs = index.bitsets[unsigned(index.bitset_of[unsigned(item)])]
        lacking = bits[unsigned(first)] & ~theirs[unsigned(first)] | bits[unsigned(last)] & ~theirs[unsigned(last)]
        if (rank > core or not lacking) and not counter.held[unsigned(item)]:
            counter.met[n_met], counter.counts[n_met] = item, shared(bits[first : last + 1], theirs[first:])
            if rank < core and counter.counts[n_met] == support:
                return n_met + 1
            n_met += rank > core
    return n_met

"""For the search for closed sets: how many of a pattern's rows hold each other item.

Items are *ranked* from the rarest. A pattern's *core* is its most frequent item, and it is extended only by items that
rank after the core. An item that ranks before the core matters only if all the pattern's rows hold it.

There are three ways to count, and each pattern takes the cheapest: going through its rows, narrowing the list of its
rows by each item, or intersecting its bitset with each item's.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, bit, contains, lowest_bit, prefetch, unsigned
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_of
from patternwell.jit import borrowing, inlined
from patternwell.patterns.covers import count_shared, intersect

#: So many of a pattern's rows are looked at first. An item that is missing from one of them is not in all its rows.
_PROBED_ROWS = 4
#: What each step costs, in units of intersecting one word of two bitsets.
_COST_OF_A_ROW = 64
_COST_OF_AN_ITEM_IN_A_ROW = 10
_COST_OF_A_LOOKUP = 12
#: Walking two lists of rows side by side beats looking into each row, unless one is this many times as long.
_MAX_LENGTH_RATIO = 16


class ItemCounts(NamedTuple):
    """The ranking of the items, the result of the last count, and room to work in."""

    item_at_rank: np.ndarray
    rank_of_item: np.ndarray
    support_at_rank: np.ndarray
    n_listed: int  # the items without a bitset, which have the first ranks
    row_at_place: np.ndarray  # the row that each bit of the index's bitsets stands for
    is_known: np.ndarray  # by item: it is in the pattern's closure already, and is not counted
    # The result:
    items: np.ndarray
    counts: np.ndarray  # of those items, at the same positions
    # Room to work in:
    running_counts: np.ndarray  # by item, and all 0 between two counts
    bits: np.ndarray  # the pattern's rows as a bitset
    rows: np.ndarray  # the same as a list
    spare_rows: np.ndarray


def new_item_counts(dataset: Dataset) -> ItemCounts:
    """Its first result is that of the empty pattern: every item with its support."""
    index = index_of(dataset)
    n_items = len(dataset.items)
    n_words = index.bitsets.shape[1]
    item_at_rank = np.argsort(dataset.supports, kind="stable")
    row_at_place = np.zeros(64 * n_words, np.int32)
    row_at_place[index.places] = np.arange(dataset.n_rows, dtype=np.int32)
    # Lists have one spare entry, for the loops that write an entry before they know whether to keep it.
    return ItemCounts(
        item_at_rank=item_at_rank,
        rank_of_item=np.argsort(item_at_rank),
        support_at_rank=dataset.supports[item_at_rank],
        n_listed=n_items - len(index.bitsets),
        row_at_place=row_at_place,
        is_known=np.zeros(n_items, bool),
        items=np.append(item_at_rank, 0).astype(np.int32),
        counts=dataset.supports[item_at_rank].astype(np.int64),
        running_counts=np.zeros(n_items, np.int32),
        bits=np.empty(n_words, np.uint64),
        rows=np.empty(dataset.n_rows + 1, np.int32),
        spare_rows=np.empty(dataset.n_rows + 1, np.int32),
    )


@inlined
def count_items(
    index: Index, result: ItemCounts, pattern: np.ndarray, first_rank: int, support: int, min_count: int
) -> int:
    """Count the other items in a pattern's rows, and return how many entries the result has.

    The pattern runs from its core to its rarest item. Items before `first_rank` are known to be rarer than its
    `support`. Items with a count below `min_count` may be missing from the result.
    """
    core_rank = result.rank_of_item[pattern[0]]
    rarest = pattern[-1]
    n_extensions = len(result.rank_of_item) - core_rank
    row_cost = _COST_OF_A_ROW + _COST_OF_AN_ITEM_IN_A_ROW * len(index.indices) // len(index.places)

    if index.bitset_of[rarest] < 0:
        rows = index.lists[index.list_starts[rarest] : index.list_starts[rarest + 1]]
        for position in range(len(pattern) - 2, -1, -1):
            rows = result.rows[: _keep_rows_with(index, rows, pattern[position], result.rows)]
        if (
            _COST_OF_A_LOOKUP * n_extensions > row_cost
            or core_rank < result.n_listed
            or _share_an_item(index, result, rows[:_PROBED_ROWS], first_rank, core_rank)
        ):
            return _count_by_rows(index, result, rows, min_count)
        return _count_by_narrowing(index, result, rows, core_rank)

    bits = result.bits
    intersect(index.bitsets[index.bitset_of[pattern[0]]], index.bitsets[index.bitset_of[rarest]], bits)
    for item in pattern[1:-1]:
        intersect(bits, index.bitsets[index.bitset_of[item]], bits)
    by_rows = n_extensions * len(bits) > support * row_cost
    if not by_rows and first_rank < result.n_listed:  # bitsets would miss a listed item that all the rows hold
        probed = result.rows[: _list_rows(result, _PROBED_ROWS)]
        by_rows = _share_an_item(index, result, probed, first_rank, result.n_listed)
    if by_rows:
        return _count_by_rows(index, result, result.rows[: _list_rows(result, support)], min_count)
    return _count_by_bitsets(index, result, max(first_rank, result.n_listed), core_rank, support)


@inlined
def _list_rows(result: ItemCounts, most: int) -> int:
    """Write the first rows of `result.bits` to `result.rows`, and return how many there are."""
    n_rows = 0
    for w, word in enumerate(result.bits):
        while word and n_rows < most:
            result.rows[unsigned(n_rows)] = result.row_at_place[unsigned(64 * w + lowest_bit(word))]
            n_rows += 1
            word &= word - ONE
        if n_rows == most:
            break
    return n_rows


@inlined
def _keep_rows_with(index: Index, rows: np.ndarray, item: int, out: np.ndarray) -> int:
    """Write those of the rows that hold an item to `out`, and return how many there are.

    Comparisons are added as numbers here, because a branch on them would often be mispredicted.
    """
    n_kept = 0
    item_rows = index.lists[index.list_starts[item] : index.list_starts[item + 1]]
    if 0 < len(item_rows) < _MAX_LENGTH_RATIO * len(rows):
        position = 0
        item_position = 0
        while position < len(rows) and item_position < len(item_rows):
            row = rows[unsigned(position)]
            item_row = item_rows[unsigned(item_position)]
            if row == item_row:
                out[unsigned(n_kept)] = row
                n_kept += 1
            position += row <= item_row
            item_position += item_row <= row
        return n_kept
    bitset = index.bitset_of[item]
    for row in rows:
        out[unsigned(n_kept)] = row
        if bitset >= 0:
            place = index.places[unsigned(row)]
            n_kept += index.bitsets[unsigned(bitset), unsigned(place >> 6)] & bit(place) != 0
        else:
            n_kept += contains(index.indices, index.indptr[row], index.indptr[row + 1], item)
    return n_kept


@inlined
def _share_an_item(index: Index, result: ItemCounts, rows: np.ndarray, first_rank: int, end_rank: int) -> bool:
    """Whether all these rows hold a new item with a rank in that range. It overwrites the result."""
    n_shared = _count_by_rows(index, result, rows, len(rows))
    for item in result.items[:n_shared]:  # noqa: SIM110 (numba compiles no generator)
        if first_rank <= result.rank_of_item[item] < end_rank:
            return True
    return False


@borrowing
def _count_by_rows(index: Index, result: ItemCounts, rows: np.ndarray, min_count: int) -> int:
    running_counts = result.running_counts
    for row in rows:
        prefetch(index.indices, index.indptr[unsigned(row)])
    n_met = 0
    for row in rows:
        for item in index.indices[index.indptr[unsigned(row)] : index.indptr[unsigned(row + 1)]]:
            count = running_counts[unsigned(item)] + 1
            running_counts[unsigned(item)] = count
            # The entry is always written, and kept only for a new item: a branch would often be mispredicted.
            result.items[unsigned(n_met)] = item
            n_met += count == 1
    n_kept = 0
    for item in result.items[:n_met]:
        count = running_counts[unsigned(item)]
        running_counts[unsigned(item)] = 0
        if count >= min_count and not result.is_known[item]:
            result.items[n_kept] = item
            result.counts[n_kept] = count
            n_kept += 1
    return n_kept


@inlined
def _count_by_narrowing(index: Index, result: ItemCounts, rows: np.ndarray, core_rank: int) -> int:
    """Count only the items that rank after the core."""
    n_counted = 0
    for item in result.item_at_rank[core_rank + 1 :]:
        if not result.is_known[item]:
            result.items[n_counted] = item
            result.counts[n_counted] = _keep_rows_with(index, rows, item, result.spare_rows)
            n_counted += 1
    return n_counted


@inlined
def _count_by_bitsets(index: Index, result: ItemCounts, first_rank: int, core_rank: int, support: int) -> int:
    """Count the items that rank after the core, or stop at one before it that all the rows hold."""
    bits = result.bits
    first = 0
    while not bits[first]:
        first += 1
    last = len(bits) - 1
    while not bits[last]:
        last -= 1
    first_word = bits[first]
    last_word = bits[last]
    n_counted = 0
    for rank in range(first_rank, len(result.rank_of_item)):
        item = result.item_at_rank[unsigned(rank)]
        item_bits = index.bitsets[unsigned(index.bitset_of[unsigned(item)])]
        lacks_a_row = first_word & ~item_bits[unsigned(first)] | last_word & ~item_bits[unsigned(last)]
        if (rank <= core_rank and lacks_a_row) or result.is_known[unsigned(item)]:
            continue
        count = count_shared(bits[first : last + 1], item_bits[first:])
        result.items[n_counted] = item
        result.counts[n_counted] = count
        if rank > core_rank:
            n_counted += 1
        elif rank < core_rank and count == support:
            return n_counted + 1
    return n_counted

"""A dataset's rows and items, laid out for the walk through its itemsets."""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, bit, lowest_bit
from patternwell.data.dataset import Dataset
from patternwell.jit import borrowing
from patternwell.patterns.packing import PackedRows, pack_rows

#: An item in one of so many rows is frequent.
_FREQUENT = 100


class Layout(NamedTuple):
    """Items have ids by rising support. The rare ones come first, and the frequent ones fill whole words."""

    numbers: np.ndarray  # the dataset's number for each id, or -1 for padding
    n_rare: int
    rows: PackedRows  # the heads hold the frequent items, and the tails the rare ones
    bitsets: np.ndarray  # each frequent item's rows, by its id − n_rare
    holder_starts: np.ndarray
    holders: np.ndarray  # each rare item's rows


def lay_out(dataset: Dataset, min_support: int) -> Layout:
    """Items in all rows, or in too few, are left out."""
    supports = dataset.supports
    usable = np.flatnonzero((supports >= min_support) & (supports < dataset.n_rows))
    by_support = usable[np.argsort(supports[usable], kind="stable")]
    n_frequent = int(np.count_nonzero(supports[usable] * _FREQUENT >= dataset.n_rows))
    head_size = 64 * -(-n_frequent // 64)
    n_rare = max(len(by_support) - head_size, 0)
    padding = np.full(n_rare + head_size - len(by_support), -1)
    numbers = np.concatenate([padding, by_support])
    holder_starts = np.cumulative_sum(supports[numbers[:n_rare]], include_initial=True)
    layout = Layout(
        numbers=numbers,
        n_rare=n_rare,
        rows=pack_rows(dataset, head=numbers[n_rare:], tail=numbers[:n_rare]),
        bitsets=np.zeros((head_size, dataset.n_words), np.uint64),
        holder_starts=holder_starts,
        holders=np.empty(holder_starts[-1], np.int32),
    )
    _transpose(layout, holder_starts.copy())
    return layout


@borrowing
def _transpose(layout: Layout, next_holder: np.ndarray) -> None:
    rows = layout.rows
    for row in range(len(rows.heads)):
        for w, word in enumerate(rows.heads[row]):
            while word:
                layout.bitsets[64 * w + lowest_bit(word), row >> 6] |= bit(row)
                word &= word - ONE
        for item in rows.tails[rows.tail_starts[row] : rows.tail_starts[row + 1]]:
            layout.holders[next_holder[item]] = row
            next_holder[item] += 1

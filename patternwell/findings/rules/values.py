"""A rule's value: what its items are worth in all the rows that hold them together."""

import math
from typing import NamedTuple, Self

import numpy as np

from patternwell.bits import ONE, bit, lowest_bit, popcount, unsigned
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_in_row_order, write_rows
from patternwell.jit import borrowing, inlined

#: Bounds are raised by this factor, which is more than rounding can add to a value.
_SLACK = 1 + 1e-7


class Values(NamedTuple):
    """Items go by their rank. In the bounds, a loss counts as nothing."""

    item_index: Index
    numbers: np.ndarray  # of each rank, the item's number in the dataset
    starts: np.ndarray  # of each rank, where the item's run starts in the next two
    amounts: np.ndarray  # its value in each of its rows
    best_sums: np.ndarray  # at k - 1, the sum of its k greatest values
    any_item: np.ndarray  # at k - 1, the most that any item is worth in up to k rows
    pattern: np.ndarray  # the numbers of the set at hand
    bitset: np.ndarray  # its rows

    @classmethod
    def of(cls, dataset: Dataset, numbers: np.ndarray, longest: int, with_bounds: bool) -> Self:
        """Without values in the dataset, there are none here."""
        starts = np.cumulative_sum(dataset.supports, include_initial=True)
        amounts = best_sums = any_item = np.zeros(0)
        if dataset.values is not None:
            amounts = np.empty(len(dataset.values))
            _group_by_item(dataset.indices, dataset.values, starts.copy(), amounts)
        if with_bounds:
            best_sums, any_item = np.maximum(amounts, 0), np.zeros(dataset.n_rows)
            for number in numbers.tolist():
                run = best_sums[starts[number] : starts[number + 1]]
                run[:] = np.sort(run)[::-1].cumsum() * _SLACK
                np.maximum(any_item[: len(run)], run, out=any_item[: len(run)])
        return cls(
            item_index=index_in_row_order(dataset),
            numbers=numbers,
            starts=starts[numbers],
            amounts=amounts,
            best_sums=best_sums,
            any_item=np.maximum.accumulate(any_item),
            pattern=np.zeros(longest, np.int32),
            bitset=np.empty(dataset.n_words, np.uint64),
        )


@borrowing
def _group_by_item(indices: np.ndarray, values: np.ndarray, next_place: np.ndarray, amounts: np.ndarray) -> None:
    for entry, number in enumerate(indices):
        amounts[next_place[number]] = values[entry]
        next_place[number] += 1


@inlined
def most_value(values: Values, items: np.ndarray, n_more: int, support: int) -> float:
    """A bound for these items and up to `n_more` others, in up to `support` rows."""
    return _add_bounds(values, n_more * values.any_item[support - 1], items, support)


@inlined
def _add_bounds(values: Values, total: float, items: np.ndarray, support: int) -> float:
    for item in items:
        total += values.best_sums[values.starts[item] + support - 1]
    return total


@borrowing
def value_of(values: Values, items: np.ndarray, support: int, least: float) -> float:
    """The value of a set with `support` rows, or minus infinity as soon as the bounds put it below `least`."""
    pattern = values.pattern[: len(items)]
    for i, item in enumerate(items):
        pattern[i] = values.numbers[item]
    write_rows(values.item_index, pattern, values.bitset)
    total = 0.0
    for i, item in enumerate(items):
        if least > -math.inf and _add_bounds(values, total, items[i:], support) < least:
            return -math.inf
        total += _value_in_rows(values, item)
    return total


@inlined
def _value_in_rows(values: Values, item: int) -> float:
    """What an item is worth in the rows of `values.bitset`, all of which hold it."""
    index, number, amounts = values.item_index, values.numbers[item], values.amounts[values.starts[item] :]
    total = 0.0
    if index.bitset_of[number] < 0:
        for at, row in enumerate(index.lists[index.list_starts[number] : index.list_starts[number + 1]]):
            if values.bitset[row >> 6] & bit(row):
                total += amounts[at]
        return total
    n_before = 0  # a row's place in the item's run is the number of its rows before that one
    for w, own in enumerate(index.bitsets[index.bitset_of[number]]):
        word = values.bitset[w]
        while word:
            total += amounts[unsigned(n_before + popcount(own & (bit(lowest_bit(word)) - ONE)))]
            word &= word - ONE
        n_before += popcount(own)
    return total

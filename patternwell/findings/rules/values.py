"""A rule's value: what its items are worth in all the rows that hold them together."""

from typing import NamedTuple, Self

import numpy as np

from patternwell.bits import list_bits, unsigned
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_in_row_order, write_rows
from patternwell.jit import borrowing, inlined

#: Bounds are raised by this factor, which is more than rounding can add to a value.
_SLACK = 1 + 1e-7


class Values(NamedTuple):
    item_index: Index
    amounts: np.ndarray  # parallel to the index's entries
    weights: np.ndarray  # by item number; all 0 between calls
    bitset: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(
            item_index=index_in_row_order(dataset),
            amounts=np.zeros(0) if dataset.values is None else dataset.values,
            weights=np.zeros(len(dataset.items)),
            bitset=np.empty(dataset.n_words, np.uint64),
            rows=np.empty(dataset.n_rows, np.int32),
        )


class ValueBounds(NamedTuple):
    """The most that items can be worth in a number of rows. A loss counts as nothing."""

    starts: np.ndarray  # by rank
    best_sums: np.ndarray  # best_sums[starts[rank] + k - 1] is the sum of an item's k greatest values
    any_item: np.ndarray  # any_item[k - 1] is the most that an item is worth in up to k rows

    @classmethod
    def unused(cls) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))

    @classmethod
    def of(cls, dataset: Dataset, numbers: np.ndarray) -> Self:
        """`numbers` has the item number of each rank."""
        starts = np.cumulative_sum(dataset.supports, include_initial=True)
        best_sums, any_item = np.empty(len(dataset.indices)), np.zeros(dataset.n_rows)
        _group_by_item(dataset.indices, Values.of(dataset).amounts, starts.copy(), best_sums)
        for number in numbers.tolist():
            own = best_sums[starts[number] : starts[number + 1]]
            own.sort()
            _sum_from_the_top(own, any_item)
        return cls(starts[numbers], best_sums, np.maximum.accumulate(any_item))


@borrowing
def _group_by_item(indices: np.ndarray, amounts: np.ndarray, next_place: np.ndarray, negated: np.ndarray) -> None:
    for entry, number in enumerate(indices):
        negated[next_place[number]] = -max(amounts[entry], 0.0)
        next_place[number] += 1


@borrowing
def _sum_from_the_top(negated: np.ndarray, any_item: np.ndarray) -> None:
    total = 0.0
    for k in range(len(negated)):
        total -= negated[k]
        negated[k] = total * _SLACK
        any_item[k] = max(any_item[k], negated[k])


@inlined
def most_value(bounds: ValueBounds, items: np.ndarray, n_more: int, support: int) -> float:
    """A bound for these items and up to `n_more` others, in up to `support` rows."""
    total = n_more * bounds.any_item[support - 1]
    for item in items:
        total += bounds.best_sums[bounds.starts[item] + support - 1]
    return total


@borrowing
def value_of(values: Values, numbers: np.ndarray) -> float:
    index, weights = values.item_index, values.weights
    write_rows(index, numbers, values.bitset)
    for number in numbers:
        weights[number] = 1.0
    total = 0.0
    for row in values.rows[: list_bits(values.bitset, values.rows, 0)]:
        in_row = 0.0
        for entry in range(index.indptr[row], index.indptr[row + 1]):
            in_row += weights[unsigned(index.indices[unsigned(entry)])] * values.amounts[unsigned(entry)]
        total += in_row
    for number in numbers:
        weights[number] = 0.0
    return total

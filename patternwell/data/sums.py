"""Rows whose items have amounts, such as the quantities of an order."""

import numpy as np

from patternwell.bits import sort_run, unsigned
from patternwell.errors import InvalidFile
from patternwell.jit import borrowing


def summed_rows(
    indptr: np.ndarray, numbers: np.ndarray, amounts: np.ndarray, n_items: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows with their items ascending and distinct, and the sum of each item's amounts.

    The number -1 is no item. `numbers` is overwritten.
    """
    ends = np.zeros(len(indptr), np.int64)
    values = np.empty(len(numbers))
    _sum_rows(indptr, numbers, amounts, np.full(n_items, -1), np.empty(n_items), ends, values)
    if not np.isfinite(values[: ends[-1]]).all():
        raise InvalidFile("An item's values add up to more than a number can hold.", param="values")
    return ends, numbers[: ends[-1]], values[: ends[-1]]


@borrowing
def _sum_rows(
    indptr: np.ndarray,
    numbers: np.ndarray,
    amounts: np.ndarray,
    last_rows: np.ndarray,
    sums: np.ndarray,
    ends: np.ndarray,
    values: np.ndarray,
) -> None:
    """By item, `last_rows` has the last row that held it, and `sums` its sum there."""
    end = 0
    for row in range(len(indptr) - 1):
        start = end
        for entry in range(indptr[row], indptr[row + 1]):
            if numbers[entry] < 0:
                continue
            item = unsigned(numbers[entry])
            if last_rows[item] == row:
                sums[item] += amounts[entry]
            else:
                last_rows[item] = row
                sums[item] = amounts[entry]
                numbers[end] = item
                end += 1
        sort_run(numbers, start, end)
        for entry in range(start, end):
            values[entry] = sums[unsigned(numbers[entry])]
        ends[row + 1] = end

"""The best further condition on each column of a table, from one pass over a subgroup's uncovered rows."""

import math
from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, lowest_bit
from patternwell.findings.subgroups.gain import Residuals, Spread, gain
from patternwell.jit import borrowing, inlined, kernel

#: The most categories in one condition.
MAX_SET = 8
#: A condition's *size* is the number of its cuts or categories.
MISSING, ONE_CUT, TWO_CUTS = range(3)
_COUNT, _TOTAL = range(2)
#: Keeps a few lucky rows of a rare category out of a set.
_LEAST_GAIN_OF_CATEGORY = 2.0


class BinnedTable(NamedTuple):
    bins: np.ndarray  # by row and column
    n_bins: np.ndarray  # by column; two more bins follow them
    starts: np.ndarray  # by column: its first place in a histogram
    is_numeric: np.ndarray
    prices: np.ndarray  # by column and size


class BestConditions(NamedTuple):
    """By column."""

    scores: np.ndarray  # the gain of the narrowed subgroup less the condition's price, or −∞
    sizes: np.ndarray
    bins: np.ndarray  # of numbers, the first bin and the one after the last; of categories, all


@borrowing
def count_cuts_below(values: np.ndarray, cuts: np.ndarray, out: np.ndarray) -> None:
    """As `searchsorted`, with no branch to mispredict. NaN comes to the bin after the last."""
    for row in range(len(values)):
        value = values[row]
        count = 0
        for at in range(len(cuts)):
            count += cuts[at] <= value
        out[row] = len(cuts) + 1 if math.isnan(value) else count


@kernel
def best_conditions(table: BinnedTable, residuals: Residuals, rows: np.ndarray) -> BestConditions:
    """A condition counts only if it raises the gain."""
    n_columns = len(table.n_bins)
    histogram = np.zeros((table.starts[-1], 2))
    count, total = _fill(table, residuals, rows, histogram)
    own_gain = gain(residuals.spread, count, total, 0.0)
    best = BestConditions(
        np.full(n_columns, -np.inf), np.zeros(n_columns, np.int64), np.zeros((n_columns, MAX_SET), np.int64)
    )
    for column in range(n_columns):
        sums = histogram[table.starts[column] : table.starts[column] + table.n_bins[column]]
        missing = histogram[table.starts[column] + table.n_bins[column]]
        _offer(table, residuals.spread, own_gain, best, column, MISSING, missing[_COUNT], missing[_TOTAL])
        if table.is_numeric[column]:
            _scan_intervals(table, residuals.spread, own_gain, best, column, sums)
        else:
            _scan_sets(table, residuals.spread, own_gain, best, column, sums)
    return best


@borrowing
def _fill(table: BinnedTable, residuals: Residuals, rows: np.ndarray, histogram: np.ndarray) -> tuple[float, float]:
    count = total = 0.0
    for w in range(len(rows)):
        word = rows[w] & residuals.uncovered[w]
        while word:
            row = np.uint64(64 * w + lowest_bit(word))
            value = residuals.values[row]
            for column in range(table.bins.shape[1]):
                place = np.uint64(table.starts[column] + table.bins[row, column])
                histogram[place, _COUNT] += 1
                histogram[place, _TOTAL] += value
            count += 1
            total += value
            word &= word - ONE
    return count, total


@inlined
def _offer(
    table: BinnedTable,
    spread: Spread,
    own_gain: float,
    best: BestConditions,
    column: int,
    size: int,
    count: float,
    total: float,
) -> bool:
    """Whether this condition is the column's best so far. Of two that differ by rounding, the first stays."""
    price = table.prices[column, size]
    if price == math.inf:
        return False
    bar = max(own_gain, best.scores[column] + price) + 1e-6
    narrowed = gain(spread, count, total, bar)
    if narrowed <= bar:
        return False
    best.scores[column] = narrowed - price
    best.sizes[column] = size
    return True


@borrowing
def _scan_intervals(
    table: BinnedTable, spread: Spread, own_gain: float, best: BestConditions, column: int, sums: np.ndarray
) -> None:
    for first in range(len(sums)):
        if first and sums[first, _TOTAL] <= 0:
            continue  # a later start does better
        count = total = 0.0
        for end in range(first + 1, len(sums) + 1):
            count += sums[end - 1, _COUNT]
            total += sums[end - 1, _TOTAL]
            n_cuts = int(first > 0) + int(end < len(sums))
            if n_cuts and _offer(table, spread, own_gain, best, column, n_cuts, count, total):
                best.bins[column, 0] = first
                best.bins[column, 1] = end


@kernel
def _scan_sets(
    table: BinnedTable, spread: Spread, own_gain: float, best: BestConditions, column: int, sums: np.ndarray
) -> None:
    """Grow a set by the category that adds most."""
    members = np.zeros(MAX_SET, np.int64)
    is_member = np.zeros(len(sums), np.bool_)
    count = total = reached = 0.0
    for size in range(1, MAX_SET + 1):
        addition = -1
        before = reached
        for other in range(len(sums)):
            if not is_member[other] and sums[other, _TOTAL] > 0:
                grown = gain(spread, count + sums[other, _COUNT], total + sums[other, _TOTAL], reached)
                if grown > reached + 1e-6:
                    reached = grown
                    addition = other
        if addition < 0 or (size > 1 and reached < before + _LEAST_GAIN_OF_CATEGORY):
            return
        members[size - 1] = addition
        is_member[addition] = True
        count += sums[addition, _COUNT]
        total += sums[addition, _TOTAL]
        if _offer(table, spread, own_gain, best, column, size, count, total):
            for at in range(size):
                best.bins[column, at] = members[at]

"""The conditions that a table's columns offer, and their prices. Neither depends on the target.

Each column has one unit to share among its conditions, and a price is −log of a share.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from patternwell.data.tables.binning import shortest_between
from patternwell.data.tables.raw import CategoryColumn, NumberColumn
from patternwell.findings.subgroups.space import size_price
from patternwell.findings.subgroups.table_scan import MAX_SET, ONE_CUT, TWO_CUTS, count_cuts_below

_MAX_CATEGORIES = 1000
_MISSING_SHARE = 1 / 8
_INTERVAL_SHARE = 1 / 4
#: Towards a column's ends the cuts come closer, until so few rows lie beyond them.
_FEWEST_IN_TAIL = 16
_MAX_TAIL_CUTS = 4


class ColumnBins(NamedTuple):
    """After a column's `n_bins` come one bin for missing values, and one for categories too rare to be offered."""

    n_bins: int
    #: Of numbers: bin b holds those from `edges[b]` up to `edges[b + 1]`. Of categories: empty.
    edges: list[float]
    #: Of categories: the code of each bin.
    codes: list[int]
    #: At 0, of "is missing". At k, of a condition with k cuts or k categories. Infinite where there is none.
    prices: list[float]

    @property
    def has_conditions(self) -> bool:
        return math.isfinite(min(self.prices))


def bin_column(column: NumberColumn | CategoryColumn, out: np.ndarray) -> ColumnBins:
    """Write each row's bin to `out`."""
    bins = _bin_numbers(column.values, out) if isinstance(column, NumberColumn) else _bin_categories(column, out)
    if not 0 < np.count_nonzero(out == bins.n_bins) < len(out):
        return bins
    others = [price - math.log(1 - _MISSING_SHARE) for price in bins.prices[1:]]
    return bins._replace(prices=[-math.log(_MISSING_SHARE), *others])


def _bin_numbers(values: np.ndarray, out: np.ndarray) -> ColumnBins:
    cuts = _round_cuts(np.sort(values[np.isfinite(values)]))
    count_cuts_below(np.ascontiguousarray(values), np.array(cuts, float), out)
    prices = [math.inf] * (MAX_SET + 1)
    if len(cuts) > 1:
        prices[ONE_CUT] = math.log(2 * len(cuts) / (1 - _INTERVAL_SHARE))
        prices[TWO_CUTS] = math.log(math.comb(len(cuts), 2) / _INTERVAL_SHARE)
    elif cuts:
        prices[ONE_CUT] = math.log(2)
    return ColumnBins(len(cuts) + 1, [-math.inf, *cuts, math.inf], [], prices)


def _round_cuts(ordered: np.ndarray) -> list[float]:
    """The shortest number between each two marks. More rows can pay for more cuts."""
    n_rows = len(ordered)
    n_cuts = 16 if n_rows < 2_000 else 32 if n_rows < 50_000 else 64
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], n_rows > 0)) + 1  # of each run of equal values
    marks = ends if len(ends) <= n_cuts + 1 else ends[_marked_runs(np.diff(ends, prepend=0), n_cuts)]
    return [shortest_between(low, high) for low, high in pairwise(ordered[marks - 1].tolist())]


def _marked_runs(lengths: np.ndarray, n_cuts: int) -> np.ndarray:
    """Runs at even ranks and in the tails. A very common value, as 0 often is, gets a cut on each side."""
    common = np.flatnonzero(lengths > 2 * lengths.sum() / n_cuts)
    others = lengths.copy()
    others[common] = 1
    running = np.cumsum(others)
    step = running[-1] / n_cuts
    tail = step / 2.0 ** np.arange(1, _MAX_TAIL_CUTS + 1)
    tail = tail[tail >= _FEWEST_IN_TAIL]
    ranks = np.concatenate([step * np.arange(n_cuts + 1), tail, running[-1] - tail])
    marked = np.concatenate([np.searchsorted(running, ranks), common - 1, common, common + 1])
    return np.unique(marked.clip(0, len(lengths) - 1))


def _bin_categories(column: CategoryColumn, out: np.ndarray) -> ColumnBins:
    counts = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:]
    commonest = np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]
    codes = np.sort(commonest[counts[commonest] > 1])
    bin_of = np.full(len(column.levels) + 1, len(codes) + 1, out.dtype)
    bin_of[codes] = np.arange(len(codes))
    bin_of[-1] = len(codes)
    np.take(bin_of, column.codes, out=out)
    prices = [math.inf] * (MAX_SET + 1)
    if counts.max(initial=0) < len(out):
        largest_set = min(max(len(codes) - 1, 1), len(codes), MAX_SET)
        for size in range(1, largest_set + 1):
            prices[size] = size_price(size, largest_set) + math.log(math.comb(len(codes), size))
    return ColumnBins(len(codes), [], codes.tolist(), prices)

"""A table's raw columns, coded in bins for the search. No bin depends on the target."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternwell.data.tables.raw import CategoryColumn, NumberColumn
from patternwell.models.subset.histograms import COLUMN, EXTRA_PLACES, MAX_BINS, BinnedTable
from patternwell.models.subset.prices import column_prices

#: The sums of a group of columns take this many places at most, which stay in the second-level cache.
_GROUP_PLACES = 1400
#: The edges of the bins come from about so many rows.
_ENOUGH_ROWS = 50_000


class NumberBins(NamedTuple):
    """Bin b holds the values from `edges[b]` up to `edges[b + 1]`, and those of the sample end at `tops[b]`."""

    edges: np.ndarray  # the first is -∞, and the last ∞
    bottoms: np.ndarray
    tops: np.ndarray
    centres: np.ndarray
    middle: int  # the median's bin


class CategoryBins(NamedTuple):
    codes: np.ndarray  # the category's code for each bin
    commonest: int


def bin_table(
    columns: Sequence[NumberColumn | CategoryColumn], row_weights: np.ndarray
) -> tuple[BinnedTable, list[NumberBins | CategoryBins]]:
    n_rows = len(row_weights)
    max_bins = 32 if row_weights.sum() < 2000 else 64
    weights = None if np.all(row_weights == row_weights[0]) else row_weights
    by_column = np.empty((len(columns), n_rows), np.uint8)
    all_bins: list[NumberBins | CategoryBins] = []
    for column, out in zip(columns, by_column, strict=True):
        if isinstance(column, NumberColumn):
            all_bins.append(_bin_numbers(column.values, weights, max_bins, out))
        else:
            all_bins.append(_bin_categories(column, row_weights, out))
    records, group_starts, centres = _lay_out(all_bins, float(row_weights.sum()))
    by_row = np.ascontiguousarray(by_column.T)
    return BinnedTable(by_row, by_column, records, records["place"] + 1, group_starts, centres), all_bins


def _bin_numbers(values: np.ndarray, weights: np.ndarray | None, max_bins: int, out: np.ndarray) -> NumberBins:
    ordered, mass = _sorted_sample(values, weights)
    last_of_value = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    if len(last_of_value) <= max_bins:
        lasts = last_of_value
    else:
        lasts = last_of_value[_even_runs(mass[last_of_value], max_bins)]
    firsts = np.append(0, lasts[:-1] + 1)
    before = np.append(0, mass[lasts[:-1]])
    bins = NumberBins(
        edges=np.concatenate([[-np.inf], ordered[firsts[1:]], [np.inf]]),
        bottoms=ordered[firsts],
        tops=ordered[lasts],
        centres=ordered[np.searchsorted(mass, (before + mass[lasts]) / 2)],
        middle=int(np.searchsorted(mass[lasts], mass[-1] / 2)),
    )
    # NaN sorts after ∞, and so comes to the bin after the last.
    out[:] = np.searchsorted(np.append(bins.edges[1:-1], np.nan), values, side="right")
    return bins


def _sorted_sample(values: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Finite values, ascending, and the running sum of their weights. A column that has none gets a 0."""
    present = np.flatnonzero(np.isfinite(values))
    if len(present) > 2 * _ENOUGH_ROWS:
        present = present[np.random.RandomState(0).randint(len(present), size=_ENOUGH_ROWS)]
    if not len(present):
        return np.zeros(1), np.ones(1)
    if weights is None:
        return np.sort(values[present]), np.arange(1.0, len(present) + 1)
    present = present[np.argsort(values[present], kind="stable")]
    return values[present], np.cumsum(weights[present])


def _even_runs(mass: np.ndarray, n_runs: int) -> np.ndarray:
    """Where runs of distinct values end. A value that fills a run by itself takes up no more than one."""
    capped = np.diff(mass, prepend=0)
    for _ in range(3):
        capped = np.minimum(capped, capped.sum() / n_runs)
    running = np.cumsum(capped)
    targets = running[-1] * (np.arange(1, n_runs) / n_runs - 1e-9)
    return np.unique(np.append(np.searchsorted(running, targets), len(mass) - 1))


def _bin_categories(column: CategoryColumn, weights: np.ndarray, out: np.ndarray) -> CategoryBins:
    mass = np.bincount(column.codes + 1, weights, len(column.levels) + 1)[1:]
    codes = np.sort(np.argsort(-mass, kind="stable")[:MAX_BINS])
    bin_of = np.full(len(column.levels) + 1, len(codes) + 1, np.uint8)
    bin_of[codes] = np.arange(len(codes))
    bin_of[-1] = len(codes)
    np.take(bin_of, column.codes, out=out)
    return CategoryBins(codes, commonest=int(mass.argmax()) if len(mass) else -1)


def _lay_out(all_bins: Sequence[NumberBins | CategoryBins], n_rows: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns' records, their groups and the bins' centres."""
    columns = np.zeros(len(all_bins), COLUMN)
    group_starts, centres = [0], [np.zeros(0)]
    place = n_centres = 0
    for number, bins in enumerate(all_bins):
        numeric = isinstance(bins, NumberBins)
        n_bins = len(bins.centres) if isinstance(bins, NumberBins) else len(bins.codes)
        if place + n_bins + EXTRA_PLACES > _GROUP_PLACES:
            group_starts.append(number)
            place = 0
        middle = bins.middle if isinstance(bins, NumberBins) else 0
        prices = column_prices(numeric, n_bins, len(all_bins), n_rows)
        columns[number] = (numeric, n_bins, place, n_centres, middle, *prices)
        place += n_bins + EXTRA_PLACES
        if isinstance(bins, NumberBins):
            shifted = bins.centres / 2 - bins.centres[middle] / 2  # halves, which cannot overflow
            centres.append(shifted / (shifted[3 * n_bins // 4] - shifted[n_bins // 4] or 1))
            n_centres += n_bins
    return columns, np.array([*group_starts, len(all_bins)]), np.concatenate(centres)

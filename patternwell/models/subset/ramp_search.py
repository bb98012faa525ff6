"""The best ramp on a column of numbers, from the running sums of its bins.

A ramp is the column clipped to the centres of two bins. A missing value counts as the median.
"""

import numpy as np

from patternwell.jit import borrowing, inlined
from patternwell.models.subset.gain import CURVATURE, Residuals, difference, gain_between
from patternwell.models.subset.histograms import BinnedTable
from patternwell.models.subset.lanes import lane, load, splat, store
from patternwell.records import Record, record_type

RAMP = record_type(score=np.float64, price=np.float64, column=np.int64, low_bin=np.int64, high_bin=np.int64)


@borrowing
def offer_ramps(
    table: BinnedTable,
    number: int,
    residuals: Residuals,
    sums: np.ndarray,
    n_knots: int,
    clipped: np.ndarray,
    moments: np.ndarray,
    best: Record,
) -> None:
    """Try ramps between about `n_knots` evenly spaced bins. `clipped` and `moments` are room."""
    column = table.columns[number]
    n_bins = column.n_bins
    centres = table.centres[column.first_centre : column.first_centre + n_bins]
    _sum_clipped(column, centres, sums, clipped)
    _sum_moments(column, centres, sums, moments)
    stride = max(n_bins // n_knots, 1)
    for low in range(0, n_bins - 1, stride):
        for step in range(low + stride, n_bins - 1 + stride, stride):
            high = min(step, n_bins - 1)
            if high - low < max(2, n_bins // 4):
                continue  # so steep a ramp is a step, which a rule says more plainly
            height = centres[high] - centres[low]
            curvature = moments[high, 0] - moments[low, 0]
            mean = moments[high, 1] - moments[low, 1]
            between = moments[high, 2] - moments[low, 2] - 2 * centres[low] * mean + centres[low] ** 2 * curvature
            square = between + height**2 * (moments[n_bins, 0] - moments[high, 0])
            ridge = residuals.ridge * (height / 2) ** 2
            n_inner_ends = (low > 0) + (high < n_bins - 1)
            price = column.ramp_price + column.knot_price * n_inner_ends
            score = gain_between(residuals, clipped, low, high, square, ridge) - price
            if score > best.score + 1e-3:
                best.score = score
                best.price = price
                best.column = number
                best.low_bin = low
                best.high_bin = high


@inlined
def _sum_clipped(column: Record, centres: np.ndarray, sums: np.ndarray, clipped: np.ndarray) -> None:
    """Σ (min(x, centre) − min(x, median))·lanes for each bin's centre. Starting from the median, none cancels."""
    n_bins, middle = column.n_bins, column.middle_bin
    for block in range(len(sums)):
        place, offset = block * sums.shape[1] + column.place, block * clipped.shape[1]
        missing = difference(sums, place + n_bins, place + n_bins + 1)
        running = splat(0.0)
        store(clipped, offset + middle, running)
        for b in range(middle + 1, n_bins):
            running = running + splat(centres[b] - centres[b - 1]) * difference(sums, place + b, place + n_bins)
            store(clipped, offset + b, running)
        running = splat(0.0)
        for b in range(middle, 0, -1):
            above = difference(sums, place + b, place + n_bins) + missing
            running = running - splat(centres[b] - centres[b - 1]) * above
            store(clipped, offset + b - 1, running)


@inlined
def _sum_moments(column: Record, centres: np.ndarray, sums: np.ndarray, moments: np.ndarray) -> None:
    """Running sums of h, h·x and h·x² over the bins."""
    place, n_bins = column.place, column.n_bins
    moments[0, :] = 0.0
    for b in range(n_bins):
        curvature = np.float64(lane(load(sums, place + b + 1), CURVATURE)) - lane(load(sums, place + b), CURVATURE)
        if b == column.middle_bin:
            curvature += lane(difference(sums, place + n_bins, place + n_bins + 1), CURVATURE)
        moments[b + 1, 0] = moments[b, 0] + curvature
        moments[b + 1, 1] = moments[b, 1] + curvature * centres[b]
        moments[b + 1, 2] = moments[b, 2] + curvature * centres[b] ** 2

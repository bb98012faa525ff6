"""From a cut between two bins to a cut on the raw values: the shortest number that does nearly as well as any."""

import numpy as np

from patternwell.data.tables.binning import shortest_between
from patternwell.jit import borrowing
from patternwell.models.subset.binning import NumberBins
from patternwell.models.subset.gain import Residuals, rule_gain, sum_rows
from patternwell.models.subset.lanes import load, store

#: Cuts whose gains differ by less than this differ by chance.
_NEARLY_AS_GOOD = 3.0


def polished_cut(
    values: np.ndarray,
    bins: NumberBins,
    edge: int,
    holds_above: bool,
    within: np.ndarray,
    residuals: Residuals,
    ones: np.ndarray,
    sums: np.ndarray,
) -> float:
    """The best cut within the two bins that meet at `edge`, for a rule whose other conditions hold `within`."""
    low, high = bins.edges[edge - 1], bins.edges[edge + 1]
    near = np.flatnonzero(within & (values >= low) & (values < high))
    near = near[np.argsort(values[near])]
    certain = np.flatnonzero(within & (values >= high if holds_above else values < low)).astype(np.int32)
    sum_rows(residuals, certain, ones, sums, 1)
    # gains[k] is that of a cut after the first k of the rows near the edge.
    gains = np.empty(len(near) + 1)
    _gains_as_rows_join(residuals, near[::-1].copy() if holds_above else near, sums, gains)
    gains = gains[::-1] if holds_above else gains
    below = bins.tops[edge - 2] if edge > 1 else bins.bottoms[0]
    above = bins.bottoms[edge + 1] if edge + 1 < len(bins.tops) else bins.tops[-1]
    marks = np.concatenate([[below], values[near], [above]])
    cuts = np.flatnonzero((marks[:-1] < marks[1:]) & np.isfinite(marks[:-1]) & np.isfinite(marks[1:]))
    if not len(cuts):
        return float(bins.edges[edge])
    gains = gains[cuts]
    best = int(gains.argmax())
    worse = np.flatnonzero(gains < gains[best] - _NEARLY_AS_GOOD)
    at = np.searchsorted(worse, best)
    first = worse[at - 1] + 1 if at else 0
    last = worse[at] - 1 if at < len(worse) else len(cuts) - 1
    return shortest_between(marks[cuts[first]], marks[cuts[last] + 1])


@borrowing
def _gains_as_rows_join(residuals: Residuals, rows: np.ndarray, sums: np.ndarray, gains: np.ndarray) -> None:
    lanes = residuals.lanes
    gains[0] = rule_gain(residuals, sums, 0, 1)
    for at, row in enumerate(rows):
        for block in range(len(lanes)):
            place = block * sums.shape[1] + 1
            store(sums, place, load(sums, place) + load(lanes, block * lanes.shape[1] + row))
        gains[at + 1] = rule_gain(residuals, sums, 0, 1)

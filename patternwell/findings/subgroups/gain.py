"""How much some rows stand out. This steers the search and orders the list. No promise rests on it."""

import math
from typing import NamedTuple

import numpy as np

from patternwell.bits import popcount
from patternwell.bitsets import as_mask
from patternwell.jit import borrowing, inlined, kernel
from patternwell.simd import aligned, masked_sum


class Spread(NamedTuple):
    """Of the scores of the uncovered rows."""

    n_rows: int
    variance: float
    skew: float  # the third moment over the variance, or 0 if that is negative
    rate: float  # their mean if all are 0 or 1, and else 0


class Residuals(NamedTuple):
    """The rows that no listed subgroup holds yet."""

    values: np.ndarray  # by row, in whole words: its score less the mean of these rows, or 0 if it is covered
    uncovered: np.ndarray  # a bitset
    spread: Spread
    shortfall: float  # how far their mean score lies below that of all rows


def residuals_of(scores: np.ndarray, uncovered: np.ndarray) -> Residuals | None:
    """None if the uncovered rows are all alike."""
    mask = as_mask(uncovered)[: len(scores)]
    left = scores[mask]
    if not len(left) or left.min() == left.max():
        return None
    mean = float(left.mean())
    is_binary = bool(np.all((left == 0) | (left == 1)))
    values = aligned(len(scores))
    np.multiply(scores - mean, mask, out=values[: len(scores)])
    squares = values * values
    variance = max(float(squares.sum()) / len(left), 1e-300)
    skew = max(float((squares * values).sum()) / len(left) / variance, 0.0)
    spread = Spread(len(left), variance, skew, mean if is_binary else 0.0)
    return Residuals(values, uncovered, spread, float(scores.mean()) - mean)


@borrowing
def count_rows(bitset: np.ndarray) -> int:
    count = 0
    for w in range(len(bitset)):
        count += popcount(bitset[w])
    return count


@inlined
def gain(spread: Spread, count: float, total: float, bar: float) -> float:
    """About −log of the chance that `count` independent rows have residuals that sum to `total` or more.

    It gives a large group no credit for how low it leaves the other rows, so sharp subgroups come before broad ones.
    For a class it is the log of a likelihood ratio, and for numbers the exponent of Bennett's inequality. Neither
    overrates a few rare values, as a z-score does. A gain that cannot exceed `bar` may be given as any number up to it.
    """
    variance = count * spread.variance
    if total <= 0 or variance <= 0:
        return 0.0
    z_squared = total * total / variance
    if spread.rate:
        return _divergence(spread.rate, count, total) if z_squared > bar else 0.0
    stretch = total * spread.skew / variance
    if stretch < 1e-4 or z_squared / 2 <= bar:
        return z_squared / 2
    return z_squared * ((1 + stretch) * math.log1p(stretch) - stretch) / (stretch * stretch)


@inlined
def _divergence(rate: float, count: float, excess: float) -> float:
    """Of `count` rows with `excess` more hits than the rate gives."""
    hits, misses = max(count * rate + excess, 1e-12), max(count * (1 - rate) - excess, 1e-12)
    return hits * math.log(hits / (count * rate)) + misses * math.log(misses / (count * (1 - rate)))


@kernel
def gains_of_sums(spread: Spread, counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    gains = np.empty(len(counts))
    for at in range(len(counts)):
        gains[at] = gain(spread, counts[at], totals[at], 0.0)
    return gains


@kernel
def measure_bitsets(residuals: Residuals, bitsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each bitset: its rows, how many of them are uncovered, and the sum of their residuals."""
    supports = np.zeros(len(bitsets), np.int64)
    new_rows = np.zeros(len(bitsets), np.int64)
    totals = np.zeros(len(bitsets))
    for at in range(len(bitsets)):
        bitset = bitsets[at]
        n_new = 0
        for w in range(len(bitset)):
            n_new += popcount(bitset[w] & residuals.uncovered[w])
        supports[at] = count_rows(bitset)
        new_rows[at] = n_new
        totals[at] = masked_sum(bitset, residuals.values)
    return supports, new_rows, totals

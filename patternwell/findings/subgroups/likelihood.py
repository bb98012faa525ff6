"""Empirical likelihood for means, which assumes no shape of distribution and no equal spread.

The *evidence* that a sample's true mean exceeds μ is the log of the likelihood ratio between the sample and the
likeliest distribution with mean μ. That distribution may put weight on a value that the sample lacks, down to a
`floor`. So a small sample that has merely missed a heavy tail proves little. By duality the evidence is

    the maximum over 0 ≤ λ ≤ 1 / (μ − floor) of Σ log(1 + λ (x − μ)),

and exp(−evidence) serves as the p-value. A sample is given as weights on an ascending `grid` of values.
"""

import math

import numpy as np

from patternwell.bits import ONE, lowest_bit
from patternwell.jit import borrowing, inlined, kernel

_HALVINGS = 50
#: A search for μ ends when it can change the evidence by no more than this.
_TOLERANCE = 1e-4


@kernel
def weights_on_grid(bitset: np.ndarray, cells: np.ndarray, fractions: np.ndarray, n_points: int) -> np.ndarray:
    """Each row is shared between the two points around it. That keeps the mean, and can only weaken evidence."""
    counts = np.zeros(n_points)
    upper_parts = np.zeros(n_points)
    for w in range(len(bitset)):
        word = bitset[w]
        while word:
            row = np.uint64(64 * w + lowest_bit(word))
            counts[cells[row]] += 1
            upper_parts[cells[row]] += fractions[row]
            word &= word - ONE
    for point in range(n_points - 1, 0, -1):
        counts[point] += upper_parts[point - 1] - upper_parts[point]
    counts[0] -= upper_parts[0]
    return counts


@inlined
def mean_of(grid: np.ndarray, weights: np.ndarray) -> float:
    total = count = 0.0
    for point in range(len(grid)):
        total += weights[point] * grid[point]
        count += weights[point]
    return total / count


@borrowing
def _evidence(grid: np.ndarray, weights: np.ndarray, mean: float, end: float) -> tuple[float, float]:
    """That the true mean lies beyond `mean`, as seen from `end`, the floor or the ceiling. Also its slope in `mean`."""
    # With λ = bet / (mean − end), the bet lies between 0 and 1. Any bet gives a lower bound.
    scale = 1 / (mean - end)
    low, high, bet = 0.0, 1 - 1e-12, 0.0
    for step in range(_HALVINGS):
        slope = curvature = 0.0
        for point in range(len(grid)):
            distance = (grid[point] - mean) * scale
            term = distance / (1 + bet * distance) if weights[point] > 0 else 0.0
            slope += weights[point] * term
            curvature += weights[point] * term * term
        if slope > 0:
            low = bet
        else:
            high = bet
        if abs(slope) * (high - low) < 1e-9 or (step and slope * slope < 1e-12 * curvature):
            break
        bet += slope / curvature
        if not low < bet < high:
            bet = low + 0.9 * (high - low)
    evidence = count = 0.0
    for point in range(len(grid)):
        if weights[point] > 0:
            evidence += weights[point] * math.log1p(bet * (grid[point] - mean) * scale)
            count += weights[point]
    return evidence, -count * bet * scale


@borrowing
def evidence_of_difference(grid: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> float:
    """That the true mean `inside` is above that `outside`. Either may hide any value that the other shows."""
    low, high = mean_of(grid, outside), mean_of(grid, inside)
    if not high - low > 1e-12 * (abs(low) + abs(high)):
        return 0.0
    floor, ceiling = math.inf, -math.inf
    for point in range(len(grid)):
        if inside[point] + outside[point] > 0:
            floor = min(floor, grid[point])
            ceiling = max(ceiling, grid[point])
    # The evidence against a common mean is convex in that mean, so a tangent bounds its minimum from below.
    least = 0.0
    for _ in range(_HALVINGS):
        common = (low + high) / 2
        if not low < common < high:
            break
        above, falling = _evidence(grid, inside, common, floor)
        below, rising = _evidence(grid, outside, common, ceiling)
        doubt = abs(falling + rising) * (high - low) / 2
        least = max(least, above + below - doubt)
        if doubt < _TOLERANCE:
            break
        if falling + rising < 0:
            low = common
        else:
            high = common
    return least


@borrowing
def confidence_bound(grid: np.ndarray, weights: np.ndarray, end: float, evidence: float) -> float:
    """The mean nearest to the sample's, on the side of `end`, that so much evidence rules out."""
    plausible, ruled_out = mean_of(grid, weights), end
    for _ in range(_HALVINGS):
        middle = (plausible + ruled_out) / 2
        if middle in (plausible, ruled_out):
            break
        if _evidence(grid, weights, middle, end)[0] < evidence:
            plausible = middle
        else:
            ruled_out = middle
    return ruled_out

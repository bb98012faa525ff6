"""What a candidate term would add once all weights are fitted again.

Near the model at hand the loss is quadratic. Let h be each row's curvature, Z the terms so far, and r the residuals
less all that Z can explain. A new column q then lowers twice the loss by

    gain(q) = (qᵀr)² / (qᵀHq − ‖QᵀHq‖² + ridge),

where the columns of Q span Z and are orthonormal under H. A near copy of a term gains only by the rows where they
differ. Each row's r, h and hQ stand side by side in vector lanes, so one addition a row sums all that a gain needs.
Gains are in units of the noise: a term that was not searched for, and means nothing, gains 1 on average.
"""

import math
from typing import NamedTuple

import numpy as np

from patternwell.bits import signed, unsigned
from patternwell.jit import borrowing, inlined
from patternwell.lasso import factor
from patternwell.models.subset.lanes import WIDTH, Lanes, lane, load, splat, store, total, with_lane, zero_lanes

#: The first lanes of a row. The others hold hQ, but for the intercept's column of Q, which `CURVATURE` stands for.
RESIDUAL, COUNT, CURVATURE, _N_OWN = range(4)
#: float32 sums are taken so many rows at a time, since an error grows with the length of a sum.
CHUNK = 2048
#: A column with a smaller part that is new counts as explained: the rest may be rounding.
_LEAST_NEW_PART = 2e-4


class Residuals(NamedTuple):
    """What is left to explain. A *block* is a further set of lanes, for more terms than fit into one."""

    lanes: np.ndarray  # by block and row
    total_curvature: float
    ridge: float
    min_support: int


class Quadratic(NamedTuple):
    """The loss near a model, along one direction of its outputs."""

    residual: np.ndarray
    curvature: np.ndarray
    gram: np.ndarray  # ZᵀHZ
    products: np.ndarray  # Zᵀ·residual
    weights: np.ndarray  # of the terms, along that direction
    noise: float  # the standard deviation of a residual whose curvature is 1


def blocks_for(n_terms: int) -> int:
    return -(-(_N_OWN + n_terms) // WIDTH)


class LanesRoom:
    """The rows' lanes, which searches that run one at a time can share."""

    def __init__(self, n_rows: int) -> None:
        self._lanes = zero_lanes(1, n_rows)

    def for_terms(self, n_terms: int) -> np.ndarray:
        if blocks_for(n_terms) > len(self._lanes):
            self._lanes = zero_lanes(blocks_for(n_terms), self._lanes.shape[1])
        return self._lanes[: blocks_for(n_terms)]


def write_lanes(quadratic: Quadratic, design: np.ndarray, without: int, lanes: np.ndarray) -> None:
    """`design` has a line for the intercept and for each term. The line `without` is left out, unless it is -1."""
    size = len(design)
    _write_lanes(quadratic, design, without, np.zeros((2 * size + 1, size)), zero_lanes(len(lanes), size), lanes)


@borrowing
def _write_lanes(
    quadratic: Quadratic, design: np.ndarray, without: int, room: np.ndarray, mixing: np.ndarray, lanes: np.ndarray
) -> None:
    size, n_rows = design.shape
    _find_mixing(quadratic, without, room[:size], room[size], mixing)
    last = unsigned(n_rows - 1)
    for block in range(len(lanes)):
        for start in range(0, n_rows, 4):  # four rows at a time, since each addition must wait for the one before
            a, b, c, d = unsigned(start), unsigned(start + 1), unsigned(start + 2), unsigned(start + 3)
            b, c, d = min(b, last), min(c, last), min(d, last)
            mixed_a = mixed_b = mixed_c = mixed_d = splat(0.0)
            for line in range(size):
                values, adds = design[line], load(mixing, block * size + line)
                mixed_a = mixed_a + splat(values[a]) * adds
                mixed_b = mixed_b + splat(values[b]) * adds
                mixed_c = mixed_c + splat(values[c]) * adds
                mixed_d = mixed_d + splat(values[d]) * adds
            _store_row(quadratic, lanes, block, a, mixed_a)
            _store_row(quadratic, lanes, block, b, mixed_b)
            _store_row(quadratic, lanes, block, c, mixed_c)
            _store_row(quadratic, lanes, block, d, mixed_d)


@inlined
def _store_row(quadratic: Quadratic, lanes: np.ndarray, block: int, row: int, mixed: Lanes) -> None:
    """A held-out row has no curvature and no residual, so all its lanes are 0."""
    curvature = quadratic.curvature[row]
    own = mixed * splat(curvature)
    if block == 0:
        own = with_lane(own, RESIDUAL, lane(own, RESIDUAL) + quadratic.residual[row] * (1 / quadratic.noise))
        own = with_lane(own, COUNT, 1.0 if curvature else 0.0)
    store(lanes, block * lanes.shape[1] + signed(row), own)


@inlined
def _find_mixing(quadratic: Quadratic, without: int, lower: np.ndarray, x: np.ndarray, mixing: np.ndarray) -> None:
    """What each line of the design adds to each lane, for a curvature of 1."""
    gram = quadratic.gram
    size = len(gram) - (without >= 0)
    freed_weight = quadratic.weights[without] if without >= 0 else 0.0
    for i in range(size):
        for j in range(i + 1):
            lower[i, j] = gram[_line(i, without), _line(j, without)]
        lower[i, i] *= 1 + 1e-7
        factor.complete_row(lower, i)
        x[i] = quadratic.products[_line(i, without)] + freed_weight * gram[_line(i, without), without]
    factor.forward(lower, x, size)
    factor.backward(lower, x, size)
    for j in range(size):
        mixing[0, _line(j, without), RESIDUAL] = -x[j] / quadratic.noise
    if without >= 0:
        mixing[0, without, RESIDUAL] = freed_weight / quadratic.noise
    mixing[0, 0, CURVATURE] = 1.0
    for j in range(size):  # Q = Z·L⁻ᵀ
        for i in range(size):
            x[i] = 1.0 if i == j else 0.0
        factor.forward(lower, x, size)
        for i in range(1, size):
            place = _N_OWN + i - 1
            mixing[place // WIDTH, _line(j, without), place % WIDTH] = x[i]


@inlined
def _line(place: int, without: int) -> int:
    """The line of the design for a place among those that are kept."""
    return place + 1 if 0 <= without <= place else place


@inlined
def difference(sums: np.ndarray, start: int, end: int) -> Lanes:
    """The first block of what lies between two places of running sums."""
    return load(sums, end) - load(sums, start)


@inlined
def gain_between(residuals: Residuals, sums: np.ndarray, start: int, end: int, square: float, ridge: float) -> float:
    """The gain of the column q whose Σ q·lanes lies between two places of `sums`, and whose qᵀHq is `square`."""
    first = difference(sums, start, end)
    basis = with_lane(with_lane(with_lane(first, RESIDUAL, 0.0), COUNT, 0.0), CURVATURE, 0.0)
    squares = basis * basis
    for block in range(1, len(sums)):
        offset = block * sums.shape[1]
        more = difference(sums, offset + start, offset + end)
        squares = squares + more * more
    curvature = np.float64(lane(first, CURVATURE))
    new_part = square - curvature * curvature / residuals.total_curvature - total(squares)
    if new_part <= _LEAST_NEW_PART * square:
        return -math.inf
    return lane(first, RESIDUAL) ** 2 / (new_part + ridge)


@inlined
def rule_gain(residuals: Residuals, sums: np.ndarray, start: int, end: int) -> float:
    """The same for a column of 0 and 1, or -∞ if it has too few rows."""
    first = difference(sums, start, end)
    if lane(first, COUNT) < residuals.min_support:
        return -math.inf
    return gain_between(residuals, sums, start, end, np.float64(lane(first, CURVATURE)), residuals.ridge)


@borrowing
def sum_rows(residuals: Residuals, rows: np.ndarray, values: np.ndarray, sums: np.ndarray, place: int) -> float:
    """Write Σ values[row]·lanes over the rows to a place of `sums`. Returns Σ h·values²."""
    lanes, square = residuals.lanes, 0.0
    for block in range(len(lanes)):
        whole = splat(0.0)
        for start in range(0, len(rows), CHUNK):
            part = splat(0.0)
            for row in rows[start : start + CHUNK]:
                value = values[np.uint32(row)]
                own = load(lanes, block * lanes.shape[1] + row) * splat(value)
                part = part + own
                if block == 0:
                    square += lane(own, CURVATURE) * value
            whole = whole + part
        store(sums, block * sums.shape[1] + place, whole)
    return square


@borrowing
def column_gain(residuals: Residuals, rows: np.ndarray, values: np.ndarray, sums: np.ndarray) -> float:
    """The gain of any column, which is 0 outside `rows`. `sums` is room for two places, and its first is 0."""
    square = sum_rows(residuals, rows, values, sums, 1)
    return gain_between(residuals, sums, 0, 1, square, residuals.ridge)

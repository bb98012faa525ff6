"""Cutting numbers into bins that are never empty and have short names."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numba.extending import overload, register_jitable

from patternwell.jit import kernel
from patternwell.specs.base import JsonObject
from patternwell.specs.columns import condition

#: The powers of ten that a float holds exactly.
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])
#: A cut may move by this part of a bin's rows, to land on a rounder number.
_PARTS_OF_A_BIN = 50


def distinct_counts(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The finite values, ascending, and how often each occurs."""
    return _runs_of(np.sort(numbers))


@kernel
def _runs_of(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overwrites `ordered`."""
    counts = np.empty(len(ordered), np.int64)
    n_distinct = 0
    for number in ordered:
        if not math.isfinite(number):
            continue
        if n_distinct and number == ordered[n_distinct - 1]:
            counts[n_distinct - 1] += 1
        else:
            ordered[n_distinct] = number
            counts[n_distinct] = 1
            n_distinct += 1
    return ordered[:n_distinct], counts[:n_distinct]


def quantile_cuts(values: np.ndarray, counts: np.ndarray, bins: int) -> list[float]:
    """For distinct values, ascending. One that fills a bin by itself gets its own, and the others share the rest."""
    if not (values.flags.writeable and counts.flags.writeable and counts.dtype == np.int64):
        values = values.astype(np.float64)  # or numba would compile the kernel once more
        counts = counts.astype(np.int64)
    try:
        cuts = _cuts(values, counts, bins)
    except OverflowError:  # a cut needs more digits than compiled code rounds exactly
        cuts = _cuts.py_func(values, counts, bins)  # type: ignore[attr-defined]
    return sorted(cuts.tolist())


@kernel
def _cuts(values: np.ndarray, counts: np.ndarray, bins: int) -> np.ndarray:
    before = np.zeros(len(values) + 1)  # a cut at k falls between values k − 1 and k, and has so many rows before it
    for at in range(len(values)):
        before[at + 1] = before[at] + counts[at]
    edges = _edges_of_heavy_values(counts, before[-1], bins)
    pieces = _pieces_of_runs(edges, before, bins)

    cuts = np.empty(bins)
    n_cuts = 0
    for run in range(len(pieces)):
        start = edges[run]
        end = edges[run + 1]
        if run:
            cuts[n_cuts] = shortest_between(values[start - 1], values[start])
            n_cuts += 1
        for pieces_left in range(pieces[run], 1, -1):
            cuts[n_cuts] = _first_cut(values, before, start, end, pieces_left)
            start = np.searchsorted(values, cuts[n_cuts])
            n_cuts += 1
    return cuts[:n_cuts]


@register_jitable
def _edges_of_heavy_values(counts: np.ndarray, n_rows: float, bins: int) -> np.ndarray:
    """Both ends, and the places around each value that fills a bin. The commonest come first, while bins last."""
    is_edge = np.zeros(len(counts) + 1, np.bool_)
    is_edge[0] = is_edge[-1] = True
    waiting = np.nonzero(counts * bins >= n_rows)[0]
    sizes = counts[waiting]
    n_runs = 1
    for _ in range(len(waiting)):
        commonest = np.argmax(sizes)
        sizes[commonest] = -1
        heavy = waiting[commonest]
        n_new = int(not is_edge[heavy]) + int(not is_edge[heavy + 1])
        if n_runs + n_new <= bins:
            is_edge[heavy] = is_edge[heavy + 1] = True
            n_runs += n_new
    return np.nonzero(is_edge)[0]


@register_jitable
def _pieces_of_runs(edges: np.ndarray, before: np.ndarray, bins: int) -> np.ndarray:
    """How many bins each run of values gets. A spare bin goes to the run whose bins are fullest."""
    pieces = np.ones(len(edges) - 1, np.int64)
    for _ in range(bins - len(pieces)):
        fullest = -1
        most_rows = 0.0
        for run in range(len(pieces)):
            rows = (before[edges[run + 1]] - before[edges[run]]) / pieces[run]
            if edges[run + 1] - edges[run] > pieces[run] and rows > most_rows:
                fullest = run
                most_rows = rows
        if fullest >= 0:
            pieces[fullest] += 1
    return pieces


@register_jitable
def _first_cut(values: np.ndarray, before: np.ndarray, start: int, end: int, pieces: int) -> float:
    """The first of the cuts that part a run into equal pieces. It leaves a value for each of them."""
    size = (before[end] - before[start]) / pieces
    earliest = start + 1
    latest = end - pieces + 1
    at = int(np.searchsorted(before, before[start] + size))
    if before[at] - before[start] - size > before[start] + size - before[at - 1]:
        at -= 1
    at = min(max(at, earliest), latest)
    slack = size / _PARTS_OF_A_BIN
    low = max(int(np.searchsorted(before, before[at] - slack)), earliest)
    high = min(int(np.searchsorted(before, before[at] + slack, side="right")) - 1, latest)
    return float(shortest_between(values[low - 1], values[high]))


@register_jitable
def shortest_between(low: float, high: float) -> float:
    """The number with the fewest digits above `low` and up to `high`."""
    coarsest = min(math.floor(math.log10(max(abs(low), abs(high)))) + 1, 307)
    for digits in range(-coarsest, 18 - coarsest):
        for near in (low / 2 + high / 2, high):
            cut = _rounded(near, digits)
            if low < cut <= high:
                return cut + 0.0
    return high


def _rounded(number: float, digits: int) -> float:
    return round(float(number), digits)


@overload(_rounded)
def _compiled_rounded(number: float, digits: int) -> Callable[[float, int], float]:
    """Python rounds a float's exact decimal value. numba's own `round` does not, and would move some cuts."""

    def rounded(number: float, digits: int) -> float:
        if abs(digits) >= len(_POWERS_OF_TEN):
            raise OverflowError
        power = _POWERS_OF_TEN[abs(digits)]
        scaled = number * power if digits >= 0 else number / power
        if abs(scaled) >= 2.0**52:
            raise OverflowError
        whole = np.rint(scaled)
        if abs(scaled - whole) == 0.5:  # a tie, unless scaling made it one
            if digits >= 0:
                excess = _product_error(number, power)
            else:
                excess = (number - scaled * power) - _product_error(scaled, power)
            if excess:
                whole = scaled + math.copysign(0.5, excess)
        return float(whole / power if digits >= 0 else whole * power)

    return rounded


@register_jitable
def _product_error(a: float, b: float) -> float:
    """The exact product less the rounded one, by Dekker's split of each factor into halves."""
    splitter = 2.0**27 + 1
    a_high = splitter * a - (splitter * a - a)
    b_high = splitter * b - (splitter * b - b)
    a_low = a - a_high
    b_low = b - b_high
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


def binned(
    numbers: np.ndarray, column: str, part: str | None, cuts: Sequence[float], thresholds: bool
) -> tuple[list[JsonObject], list[np.ndarray]]:
    """The conditions, and for each item that a row can get, its place among them or -1."""
    if not cuts:
        return [], []
    places = _places(numbers, np.array(cuts, float))
    if not thresholds:
        return [condition(column, part, min=low, max=high) for low, high in pairwise([None, *cuts, None])], [places]
    conditions: list[JsonObject] = []
    layers = []
    for k, cut in enumerate(cuts):
        below = len(conditions)
        conditions += [condition(column, part, max=cut), condition(column, part, min=cut)]
        side_of_place = [below] * (k + 1) + [below + 1] * (len(cuts) - k) + [-1]
        layers.append(np.array(side_of_place, np.int32)[places])
    return conditions, layers


@kernel
def _places(numbers: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    places = np.empty(len(numbers), np.int32)
    for start in range(0, len(numbers), 1024):  # short passes that vectorise and stay in the cache
        block, out = numbers[start : start + 1024], places[start : start + 1024]
        for row in range(len(block)):
            out[row] = -1 if np.isnan(block[row]) else 0
        for cut in cuts:
            for row in range(len(block)):
                out[row] += block[row] >= cut
    return places

"""Cutting numbers into bins that are never empty and have short names."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from patternwell.jit import kernel
from patternwell.specs.columns import condition


def distinct_counts(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.sort(numbers)
    ordered = ordered[np.searchsorted(ordered, -np.inf, side="right") : np.searchsorted(ordered, np.inf)]
    edges = np.flatnonzero(np.concatenate([[len(ordered) > 0], ordered[1:] != ordered[:-1], [True]]))
    return ordered[edges[:-1]], np.diff(edges)


def quantile_cuts(values: np.ndarray, counts: np.ndarray, bins: int) -> list[float]:
    """For distinct values, ascending. One that fills a bin by itself gets its own, and the others share the rest."""
    before = np.concatenate([[0], np.cumsum(counts)])  # a cut at k falls between values k − 1 and k
    fixed: set[int] = set()
    for heavy in sorted(np.flatnonzero(counts * bins >= before[-1]).tolist(), key=lambda at: -counts[at]):
        if len(wider := fixed | {heavy, heavy + 1} - {0, len(values)}) < bins:
            fixed = wider
    edges = [0, *sorted(fixed), len(values)]
    runs = dict.fromkeys(pairwise(edges), 1)
    for _ in range(bins - len(runs)):
        if roomy := [(start, end) for (start, end), pieces in runs.items() if end - start > pieces]:
            runs[max(roomy, key=lambda run: (before[run[1]] - before[run[0]]) / runs[run])] += 1

    cuts = [_shortest_between(values[at - 1], values[at]) for at in fixed]
    for (start, end), pieces in runs.items():
        for left in range(pieces, 1, -1):
            share = (before[end] - before[start]) / left
            at = int(np.searchsorted(before, before[start] + share))
            at -= before[at] - before[start] - share > before[start] + share - before[at - 1]
            at = min(max(at, start + 1), end - left + 1)
            # A cut may move by a fiftieth of a bin to land on a rounder number.
            low = max(int(np.searchsorted(before, before[at] - share / 50)), start + 1)
            high = min(int(np.searchsorted(before, before[at] + share / 50, side="right")) - 1, end - left + 1)
            cuts.append(_shortest_between(values[low - 1], values[high]))
            start = int(np.searchsorted(values, cuts[-1]))
    return sorted(cuts)


def _shortest_between(low: float, high: float) -> float:
    """The number with the fewest digits above `low` and up to `high`."""
    low, high = float(low), float(high)
    coarsest = min(math.floor(math.log10(max(abs(low), abs(high)))) + 1, 307)
    for digits in range(-coarsest, 18 - coarsest):
        for near in (low / 2 + high / 2, high):
            if low < (cut := round(near, digits)) <= high:
                return cut + 0.0
    return high


def binned(
    numbers: np.ndarray, column: str, part: str | None, cuts: Sequence[float], thresholds: bool
) -> tuple[list[dict[str, Any]], list[np.ndarray]]:
    """The conditions, and for each item that a row can get, its place among them or -1."""
    if not cuts:
        return [], []
    places = _places(numbers, np.array(cuts, float))
    if not thresholds:
        return [condition(column, part, min=low, max=high) for low, high in pairwise([None, *cuts, None])], [places]
    conditions = [condition(column, part, **{end: cut}) for cut in cuts for end in ("max", "min")]
    sides = np.array(
        [[*(2 * k + (place > k) for place in range(len(cuts) + 1)), -1] for k in range(len(cuts))], np.int32
    )
    return conditions, [side[places] for side in sides]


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

"""The target, and what can be proved of it in a bitset of rows: a class's rate, or a number's mean."""

import math
from typing import Protocol

import numpy as np
from scipy.special import betaincinv

from patternwell.bitsets import as_bitset, as_mask
from patternwell.data.target import Target
from patternwell.findings import fisher
from patternwell.findings.subgroups import likelihood
from patternwell.findings.subgroups.gain import count_rows
from patternwell.specs.subgroups import SubgroupSpec

#: A target with more distinct values is tested on a grid of about so many.
_GRID_POINTS = 128


class Outcome(Protocol):
    #: By row, for the search: the higher, the further in the direction that was asked for.
    scores: np.ndarray

    def log_p_value(self, inside: np.ndarray, outside: np.ndarray) -> float:
        """For the claim that the rows `inside` lie further in that direction. Both have rows, and they share none."""

    def mean(self, rows: np.ndarray) -> float: ...

    def interval(self, rows: np.ndarray, log_risk: float) -> tuple[float, float]:
        """It misses the true mean with a chance of at most exp(`log_risk`)."""


def outcome_of(target: Target, spec: SubgroupSpec) -> Outcome:
    """`spec` is resolved, and every row has a target."""
    is_high = spec.direction == "high"
    if spec.positive_class is None:
        return Mean(np.asarray(target.levels), target.codes, is_high)
    return Rate(target.codes == target.labels.index(spec.positive_class), is_high)


class Rate:
    """Fisher's exact test, and the interval of Clopper and Pearson."""

    def __init__(self, in_class: np.ndarray, is_high: bool) -> None:
        sought = in_class if is_high else ~in_class
        self.scores = sought.astype(float)
        self._in_class = as_bitset(in_class)
        self._sought = as_bitset(sought)
        self._factorials = fisher.log_factorials(len(in_class))

    def log_p_value(self, inside: np.ndarray, outside: np.ndarray) -> float:
        n_inside, hits = count_rows(inside), count_rows(inside & self._sought)
        all_hits = hits + count_rows(outside & self._sought)
        return fisher.log_p_value(self._factorials, hits, n_inside, all_hits, n_inside + count_rows(outside))

    def mean(self, rows: np.ndarray) -> float:
        return count_rows(rows & self._in_class) / count_rows(rows)

    def interval(self, rows: np.ndarray, log_risk: float) -> tuple[float, float]:
        hits, misses = count_rows(rows & self._in_class), count_rows(rows & ~self._in_class)
        tail = math.exp(log_risk) / 2
        low = float(betaincinv(hits, misses + 1, tail)) if hits else 0.0
        high = 1 - float(betaincinv(misses, hits + 1, tail)) if misses else 1.0
        return low, high


class Mean:
    """Tests and intervals by empirical likelihood."""

    def __init__(self, levels: np.ndarray, codes: np.ndarray, is_high: bool) -> None:
        # The work is done in a unit and from an origin that no target can overflow, and in which high is sought.
        self._origin = float(levels[len(levels) // 2])
        self._unit = float(np.abs(levels[[0, -1]] / 2 - self._origin / 2).max()) * (1 if is_high else -1)
        standard = (levels / 2 - self._origin / 2) / self._unit
        self._values = levels[codes]
        self._grid = _grid_for(standard, np.bincount(codes))
        cells = np.minimum(np.searchsorted(self._grid, standard, side="right") - 1, len(self._grid) - 2)
        self._cells = cells.astype(np.uint16)[codes]
        self._fractions = ((standard - self._grid[cells]) / np.diff(self._grid)[cells])[codes]
        # A few extreme rows would lead the search to whatever holds them.
        n_extreme = len(levels) // 100
        clipped = standard.clip(*sorted(standard[[n_extreme, -1 - n_extreme]]))
        self.scores = (clipped / np.abs(clipped).max())[codes]

    def log_p_value(self, inside: np.ndarray, outside: np.ndarray) -> float:
        return -likelihood.evidence_of_difference(self._grid, self._weights(inside), self._weights(outside))

    def mean(self, rows: np.ndarray) -> float:
        values = self._values[as_mask(rows)[: len(self._values)]]
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(values.mean())
        return mean if math.isfinite(mean) else float((values / len(values)).sum())

    def interval(self, rows: np.ndarray, log_risk: float) -> tuple[float, float]:
        weights, evidence = self._weights(rows), math.log(2) - log_risk
        bounds = (likelihood.confidence_bound(self._grid, weights, end, evidence) for end in self._grid[[0, -1]])
        low, high = sorted(2 * (bound * self._unit + self._origin / 2) for bound in bounds)
        mean = self.mean(rows)
        return min(low, mean), max(high, mean)  # against rounding, where all its rows have an extreme value

    def _weights(self, rows: np.ndarray) -> np.ndarray:
        return likelihood.weights_on_grid(rows, self._cells, self._fractions, len(self._grid))


def _grid_for(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Some of the values, which rise or fall: at even ranks, at even distances, and ever closer towards both ends."""
    if len(values) <= _GRID_POINTS:
        return np.unique(values)
    if values[0] > values[-1]:
        values, counts = values[::-1], counts[::-1]
    shares = np.linspace(0, 1, _GRID_POINTS // 3, endpoint=False)
    by_rank = np.searchsorted(np.cumsum(counts), shares * counts.sum())
    by_distance = np.searchsorted(values, values[0] + shares * (values[-1] - values[0]))
    tail = 2 ** np.arange((len(values) // 16).bit_length()) - 1
    return np.unique(values[np.concatenate([by_rank, by_distance, tail, -1 - tail])])

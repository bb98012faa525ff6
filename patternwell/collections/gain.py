"""The paper's supervised score: information gain, discounted by overlap with better patterns (Section 5.2).

s = Σ_i ig(F_i) · min_{j < i} δ(F_j, F_i), by falling gain, where δ is the Jaccard distance of two covers.
"""

import math

import numpy as np

from patternwell.bits import signed
from patternwell.data.dataset import Dataset
from patternwell.jit import borrowing, inlined, kernel
from patternwell.patterns.covers import Covers, distance_to_nearest, supports_by_class

#: A gain up to this is the rounding error of a pattern that says nothing of the classes.
_ROUNDING_ERROR = 1e-13


def gains_of_covers(covers: Covers, dataset: Dataset) -> np.ndarray:
    """Each cover's information gain, in bits, among the rows that have a class."""
    return gains_of_supports(supports_by_class(covers, dataset.classes), dataset.class_sizes)


@kernel
def gains_of_supports(class_supports: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Each pattern's information gain, from a line with its support in each class."""
    gains = np.empty(len(class_supports))
    for pattern in range(len(gains)):
        gains[pattern] = information_gain(class_supports[pattern], class_sizes)
    return gains


@inlined
def information_gain(class_supports: np.ndarray, class_sizes: np.ndarray) -> float:
    """The bits that it tells of a row's class to know whether the row holds a pattern."""
    support = 0
    n_rows = 0
    total = 0.0
    for label, size in enumerate(class_sizes):
        inside = class_supports[label]
        total = total + _x_log_x(inside) + _x_log_x(size - inside) - _x_log_x(size)
        support += inside
        n_rows += size
    gain = (total + _x_log_x(n_rows) - _x_log_x(support) - _x_log_x(n_rows - support)) / n_rows
    return gain if gain > _ROUNDING_ERROR else 0.0


@inlined
def one_sided_gain(hits: int, support: int, n_marked: int, n_rows: int) -> float:
    """The gain for telling `n_marked` rows from the rest, by a pattern that holds `hits` of them among its `support`.

    It is 0 unless those rows are more common with the pattern than without it.
    """
    if hits * n_rows <= support * n_marked:
        return 0.0
    cells = _x_log_x(hits) + _x_log_x(support - hits) + _x_log_x(n_marked - hits)
    cells += _x_log_x(n_rows - support - n_marked + hits)
    margins = _x_log_x(support) + _x_log_x(n_rows - support) + _x_log_x(n_marked) + _x_log_x(n_rows - n_marked)
    gain = (cells - margins + _x_log_x(n_rows)) / n_rows
    return gain if gain > _ROUNDING_ERROR else 0.0


@inlined
def _x_log_x(count: int) -> float:
    return count * math.log2(count) if count else 0.0


def supervised_score(covers: Covers, gains: np.ndarray) -> float:
    """Patterns of equal gain count in the order given."""
    best_first = np.argsort(-gains, kind="stable")
    return _sum_discounted(Covers(covers.bits[best_first], covers.supports[best_first]), gains[best_first])


@borrowing
def _sum_discounted(covers: Covers, gains: np.ndarray) -> float:
    total = 0.0
    nearest = signed(0)
    for pattern, gain in enumerate(gains):
        if gain > 0:
            bits = covers.bits[pattern]
            distance, nearest = distance_to_nearest(covers, pattern, bits, covers.supports[pattern], 0.0, nearest)
            total += gain * distance
    return total

"""The paper's supervised score: information gain, discounted by overlap with better patterns (Section 5.2).

s = Σ_i ig(F_i) · min_{j < i} δ(F_j, F_i), by falling gain, where δ is the Jaccard distance of two covers.
"""

import math

import numpy as np

from patternwell.data.index import Index
from patternwell.jit import borrowing, inlined, kernel
from patternwell.patterns.covers import Covers, nearest, shared


@inlined
def _xlogx(count: int) -> float:
    return count * math.log2(count) if count else 0.0


@borrowing
def gain_within(index: Index, sizes: np.ndarray, one: np.ndarray, other: np.ndarray) -> tuple[float, int]:
    """The information gain in bits of the rows in both bitsets, and their number. `sizes` counts each class."""
    support, n_rows, total = 0, len(index.places), 0.0
    for group, size in enumerate(sizes):
        start, end = index.class_words[group], index.class_words[group + 1]
        inside = shared(one[start:end], other[start:end])
        support, total = support + inside, total + _xlogx(inside) + _xlogx(size - inside) - _xlogx(size)
    gain = (total + _xlogx(n_rows) - _xlogx(support) - _xlogx(n_rows - support)) / n_rows
    return gain if gain > 1e-13 else 0.0, support


@kernel
def gains(index: Index, covers: Covers) -> np.ndarray:
    sizes = np.bincount(index.classes)
    return np.array([gain_within(index, sizes, bits, bits)[0] for bits in covers.bits], np.float64)


def score(covers: Covers, gain: np.ndarray) -> float:
    """Patterns of equal gain count in the order given."""
    order = np.argsort(-gain, kind="stable")
    return _score(Covers(covers.bits[order], covers.supports[order]), gain[order], np.zeros(1, np.int64))


@borrowing
def _score(covers: Covers, gain: np.ndarray, hint: np.ndarray) -> float:
    total = 0.0
    for at in range(len(gain)):
        if gain[at]:
            total += gain[at] * nearest(covers, at, covers.bits[at], covers.supports[at], 0.0, hint)
    return total

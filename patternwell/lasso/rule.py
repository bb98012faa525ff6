"""The safe pruning rule.

The dual optimum θ* lies within `radius` of θ, and a pattern with |xᵀθ*| < 1 has weight 0 in every optimal
model. A descendant covers some of its ancestor's rows, so at best it takes all those where θ is positive and
none of the others, or the reverse.
"""

import math
from typing import NamedTuple

import numpy as np

from patternwell.jit import inlined

#: Covers the rounding of a sum of float64.
MARGIN = 1e-9


class Search(NamedTuple):
    """One walk of the pattern tree, for the patterns with |xᵀθ*| ≥ `level`."""

    theta: np.ndarray  # padded with zeros to whole words of 64 rows
    n_rows: int
    radius: float
    level: float


def safe_radius(primal: float, dual: float, l1: float, max_curvature: float) -> float:
    """How far θ* can be from a feasible θ: the dual is strongly concave, with modulus λ² / `max_curvature`."""
    rounding = 1e-15 * primal
    return math.sqrt(2 * max_curvature * (abs(primal - dual) + rounding)) / l1


@inlined
def prunes_subtree(search: Search, level: float, positive: float, negative: float, support: int) -> bool:
    """Whether neither a node nor any descendant can reach `level`. Each argument may be an upper bound."""
    return max(positive, negative) + search.radius * math.sqrt(support) < level * (1 - MARGIN)


@inlined
def screens_node(search: Search, level: float, score: float, support: int) -> bool:
    """Whether the node itself cannot. θ* − θ sums to zero, so only the column's centred length counts."""
    return abs(score) + search.radius * math.sqrt(support - support * support / search.n_rows) < level * (1 - MARGIN)

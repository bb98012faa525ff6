"""Whether a rule is productive, and whether a longer one still could be."""

import math
from typing import NamedTuple, Self

import numpy as np

from patternwell.bits import signed
from patternwell.findings.fisher import log_choose, log_factorials, log_p_value, log_point
from patternwell.findings.rules.lattice import Lattice, support_without, support_without_both
from patternwell.jit import inlined

#: More than rounding can add to the logarithm of a bound.
_SLACK = 1e-5


class Levels(NamedTuple):
    """The greatest raw p-values that pass, as logarithms."""

    factorials: np.ndarray
    at: np.ndarray  # for each length
    beyond: np.ndarray  # for any length above each

    @classmethod
    def of(cls, n_rows: int, alpha: float, log_factors: np.ndarray) -> Self:
        at = math.log(alpha) - log_factors
        beyond = np.array([at[length + 1 :].max(initial=-math.inf) for length in range(len(at))])
        return cls(log_factorials(n_rows), at, beyond)


@inlined
def could_pass(levels: Levels, length: int, n_both: int, n_neither: int) -> bool:
    """Whether a rule of over `length` items can pass a test with at most so many rows that have both and neither.

    Fisher's p falls as those two counts grow, and rises with the other two. So it is least where the others are 0.
    """
    return -log_choose(levels.factorials, n_both + n_neither, n_both) <= levels.beyond[length] + _SLACK


@inlined
def least_support(levels: Levels, n_rows: int) -> int:
    """No rule with fewer rows passes."""
    support = 1
    while support < n_rows and not could_pass(levels, 1, support, n_rows - support):
        support += 1
    return support


@inlined
def is_promising(levels: Levels, lattice: Lattice, node: int, length: int, then: int) -> bool:
    """Whether each item of a rule's `if` raises its confidence, in a table that is unlikely enough by itself.

    This is cheap, and nearly all rules fail it.
    """
    n_both, n_first = signed(lattice.nodes[node].support), support_without(lattice, node, then)
    for i in range(length - 1, -1, -1):
        if i != then:
            n_second, n = support_without(lattice, node, i), support_without_both(lattice, node, i, then)
            if log_point(levels.factorials, n_both, n_first, n_second, n) > levels.at[length]:
                return False
            if n_both * n <= n_first * n_second:
                return False
    return True


@inlined
def rule_log_p(levels: Levels, lattice: Lattice, node: int, length: int, then: int) -> float:
    """The greatest p-value among the items of a rule's `if`, or infinity if one of them fails."""
    n_both, n_first = signed(lattice.nodes[node].support), support_without(lattice, node, then)
    greatest = -math.inf
    for i in range(length):
        if i != then:
            n_second, n = support_without(lattice, node, i), support_without_both(lattice, node, i, then)
            greatest = max(greatest, log_p_value(levels.factorials, n_both, n_first, n_second, n))
    return greatest if greatest <= levels.at[length] else math.inf

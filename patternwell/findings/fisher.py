"""Fisher's exact test, one-sided, in natural logarithms, so that no p-value is too small to compare.

Of `n` rows, `n_first` have one property, `n_second` have another, and `n_both` have both. If the two are independent,
`n_both` is hypergeometric.
"""

import math

import numpy as np

from patternwell.jit import borrowing, inlined, kernel

#: A tail's sum ends with the first term that adds less than this share.
_NEGLIGIBLE = 1e-17


@kernel
def log_factorials(n: int) -> np.ndarray:
    """log(k!) for k from 0 to `n`: the `table` that the other functions take, for up to `n` rows."""
    table = np.empty(n + 1)
    for k in range(n + 1):
        table[k] = math.lgamma(k + 1.0)
    return table


@inlined
def log_choose(table: np.ndarray, n: int, k: int) -> float:
    return table[n] - table[k] - table[n - k]


@inlined
def log_point(table: np.ndarray, n_both: int, n_first: int, n_second: int, n: int) -> float:
    """The chance of exactly `n_both`, which must be possible. It is a cheap lower bound on `log_p_value`."""
    ways = log_choose(table, n_second, n_both) + log_choose(table, n - n_second, n_first - n_both)
    return ways - log_choose(table, n, n_first)


@inlined
def log_least_p_value(table: np.ndarray, n_first: int, n_second: int, n: int) -> float:
    """The least p-value that these margins allow."""
    return log_point(table, min(n_first, n_second), n_first, n_second, n)


@borrowing
def log_p_value(table: np.ndarray, n_both: int, n_first: int, n_second: int, n: int) -> float:
    """The chance of `n_both` or more.

    >>> round(math.exp(log_p_value(log_factorials(8), 4, 4, 4, 8)) * 70, 9)  # the lady who tasted tea
    1.0
    """
    if n_both <= max(0, n_first + n_second - n):
        return 0.0
    if n_both * n > n_first * n_second:
        return _log_falling_tail(table, n_both, n_first, n_second, n)
    # The other tail is the short one: more of the first rows lack the second property.
    return math.log1p(-math.exp(_log_falling_tail(table, n_first - n_both + 1, n_first, n - n_second, n)))


@borrowing
def _log_falling_tail(table: np.ndarray, n_both: int, n_first: int, n_second: int, n: int) -> float:
    """The chance of `n_both` or more, where that is above the mean, so that the terms soon vanish."""
    term = total = 1.0
    for k in range(n_both, min(n_first, n_second)):
        term *= (n_first - k) * (n_second - k) / ((k + 1.0) * (n - n_first - n_second + k + 1.0))
        total += term
        if term < _NEGLIGIBLE * total:
            break
    return min(log_point(table, n_both, n_first, n_second, n) + math.log(total), 0.0)

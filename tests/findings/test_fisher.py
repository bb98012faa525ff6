"""Fisher's test against SciPy's, and against exact integers where a float would underflow."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.stats import fisher_exact, hypergeom

from patternwell.findings.fisher import log_factorials, log_least_p_value, log_p_value, log_point


def test_every_small_table_has_scipys_p_value():
    table = log_factorials(20)
    for a, b, c, d in product(range(6), repeat=4):
        expected = fisher_exact([[a, b], [c, d]], alternative="greater").pvalue
        assert math.exp(log_p_value(table, a, a + b, a + c, a + b + c + d)) == pytest.approx(expected, rel=1e-11)


def test_large_tables_have_scipys_p_value_on_both_sides_of_the_mean():
    rng, table = np.random.default_rng(0), log_factorials(10**6)
    for _ in range(300):
        n = int(10 ** rng.uniform(2, 6))
        first, second = rng.integers(1, n, 2).tolist()
        law = hypergeom(n, first, second)
        both = int(np.clip(law.mean() + rng.uniform(-6, 20) * law.std(), *law.support()))
        found = log_p_value(table, both, first, second, n)
        assert found == pytest.approx(math.log(law.sf(both - 1)), abs=1e-7)
        assert log_point(table, both, first, second, n) <= found + 1e-9
        assert log_least_p_value(table, first, second, n) <= found + 1e-9


def test_a_p_value_too_small_for_a_float_keeps_its_logarithm():
    ways = sum(math.comb(2000, k) * math.comb(3000, 2100 - k) for k in range(1900, 2001))
    expected = math.log(ways) - math.log(math.comb(5000, 2100))
    assert expected < -2000
    assert log_p_value(log_factorials(5000), 1900, 2100, 2000, 5000) == pytest.approx(expected, rel=1e-12)

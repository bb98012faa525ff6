import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from patternwell.data.tables import binning

DECIMALS = st.builds(lambda digits, exponent: float(f"{digits}e{exponent}"), st.integers(-999, 999), st.integers(-5, 3))


@given(st.lists(DECIMALS, min_size=1, max_size=60) | st.lists(st.floats(-1e30, 1e30), min_size=1), st.integers(2, 9))
def test_compiled_cuts_are_those_of_pythons_exact_rounding(numbers, bins):
    values, counts = binning.distinct_counts(np.array(numbers))
    assert binning.quantile_cuts(values, counts, bins) == sorted(binning._cuts.py_func(values, counts, bins))

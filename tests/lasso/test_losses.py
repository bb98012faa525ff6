import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell.losses import LOSSES, differentiate
from tests.lasso.oracle import loss_and_slope


@pytest.mark.parametrize("name", LOSSES)
@given(st.integers(0, 10**6))
def test_value_derivatives_and_conjugate_agree_with_the_definition(name, seed):
    rng = np.random.default_rng(seed)
    y, f, weights = np.resize([1.0, -1.0], 20), 3 * rng.standard_normal(20), rng.choice([0, 0.5, 1, 7], 20)
    weights[:2] = 1
    loss, residual, curvature = LOSSES[name](y, weights), np.empty(20), np.empty(20)
    differentiate(loss.for_kernels(), f, residual, curvature)
    value, slope = loss_and_slope(name, y, f, weights)
    assert (loss.value(f), -residual) == (pytest.approx(value), pytest.approx(slope))
    assert curvature == pytest.approx((loss_and_slope(name, y, f + 1e-7, weights)[1] - slope) / 1e-7, abs=1e-5)
    assert curvature.max() <= loss.max_curvature
    assert loss.dual_value(residual, 1.0) == pytest.approx(value + residual @ f)  # Fenchel–Young, with equality
    assert loss_and_slope(name, y, np.full(20, loss.best_intercept()), weights)[1].sum() == pytest.approx(0, abs=1e-9)

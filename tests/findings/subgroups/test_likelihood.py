import numpy as np
import pytest
from scipy import optimize, stats

from patternwell.bitsets import as_bitset
from patternwell.findings.subgroups import likelihood
from patternwell.findings.subgroups.outcomes import Mean


def primal_evidence(grid, inside, outside):
    """The likeliest pair of distributions on the grid with equal means, by a general solver."""
    weights, n = np.concatenate([inside, outside]), len(grid)
    sides = np.kron(np.eye(2), np.ones(n))
    equal = optimize.LinearConstraint(np.vstack([sides, np.concatenate([grid, -grid])]), [1, 1, 0], [1, 1, 0])
    fitted = optimize.minimize(
        lambda p: -weights @ np.log(p),
        np.full(2 * n, 1 / n),
        jac=lambda p: -weights / p,
        bounds=[(1e-10, 1)] * (2 * n),
        constraints=equal,
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    own = sum(side[side > 0] @ np.log(side[side > 0] / side.sum()) for side in (inside, outside))
    return own + fitted.fun


@pytest.mark.parametrize("seed", range(20))
def test_the_evidence_is_that_of_the_primal_problem(seed):
    random = np.random.default_rng(seed)
    grid = np.sort(random.lognormal(size=6))
    inside, outside = random.integers(0, 9, (2, 6)) * 1.0
    inside[-1] += 5
    outside[0] += 5
    if seed % 2:  # each sample lacks the other's extreme
        inside[0] = outside[-1] = 0
    is_higher = grid @ inside / inside.sum() > grid @ outside / outside.sum()
    expected = primal_evidence(grid, inside, outside) if is_higher else 0
    assert likelihood.evidence_of_difference(grid, inside, outside) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("table", [[[3, 30], [50, 20]], [[0, 8], [900, 92]], [[4000, 6000], [50_000, 50_000]]])
def test_on_two_values_it_is_the_g_test(table):
    g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert likelihood.evidence_of_difference(np.array([0.0, 1.0]), *np.array(table, float)) == pytest.approx(
        g / 2, abs=1e-3
    )


def test_a_bound_on_two_values_is_chernoffs():
    bound = likelihood.confidence_bound(np.array([0.0, 1.0]), np.array([30.0, 70.0]), 0.0, 6.0)
    assert bound < 0.7
    assert 100 * stats.entropy([0.3, 0.7], [1 - bound, bound]) == pytest.approx(6)


@pytest.mark.parametrize("is_high", [True, False])
def test_the_grid_gives_up_a_little_evidence_and_never_adds_any(is_high):
    random = np.random.default_rng(0)
    inside = np.arange(5000) < 500
    values = random.lognormal(size=5000) + inside * (1 if is_high else -1)
    levels, codes = np.unique(values, return_inverse=True)
    on_grid = -Mean(levels, codes, is_high).log_p_value(as_bitset(inside), as_bitset(~inside))
    weights = [np.bincount(codes[rows], minlength=5000) * 1.0 for rows in (inside, ~inside)]
    exact = likelihood.evidence_of_difference(levels, *(weights if is_high else weights[::-1]))
    assert 0.97 * exact < on_grid <= exact + 1e-3

"""The search's gains and weights, against least squares, enumeration and scikit-learn."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge

from patternwell.data.tables.raw import CategoryColumn, NumberColumn
from patternwell.losses import Logistic, Multinomial, Squared
from patternwell.models.subset import rule_search
from patternwell.models.subset.gain import LanesRoom, Residuals, column_gain, write_lanes
from patternwell.models.subset.lanes import zero_lanes
from patternwell.models.subset.ridge import SingleOutput, Start
from patternwell.models.subset.softmax import SeveralClasses
from patternwell.models.subset.table_candidates import SearchTable

N_ROWS = 203


def fitted(regression, design, ridge):
    weights = np.zeros((len(design), *regression.empty_weights().shape[1:]))
    gram = (design * regression.row_weights) @ design.T
    return regression.fit(design, Start(weights, gram, -1), np.r_[0, np.full(len(design) - 1, ridge)], 1e-18)


class Problem:
    """A regression with weights, some of them 0, and with one of its terms perhaps taken out."""

    def __init__(self, rng, n_terms, without):
        self.design = np.vstack([np.ones(N_ROWS), rng.random((n_terms, N_ROWS)) < 0.4]).astype(np.float32)
        self.weights = rng.choice([0, 1, 1, 2.5], N_ROWS)
        self.y = rng.standard_normal(n_terms + 1) @ self.design + rng.standard_normal(N_ROWS)
        self.kept = np.delete(self.design, [without] if without > 0 else [], axis=0)
        regression = SingleOutput(Squared(self.y, self.weights))
        quadratic = regression.quadratic(self.design, fitted(regression, self.design, 3.0), None)
        lanes = LanesRoom(N_ROWS).for_terms(len(self.kept) - 1)
        write_lanes(quadratic, self.design, without, lanes)
        self.residuals, self.noise = Residuals(lanes, self.weights.sum(), 0.0, 1), quadratic.noise
        self.rows = np.flatnonzero(self.weights).astype(np.int32)

    def true_gain(self, column):
        def squares(design):
            roots = np.sqrt(self.weights)
            return np.sum((roots * (self.y - np.linalg.lstsq((design * roots).T, self.y * roots)[0] @ design)) ** 2)

        return (squares(self.kept) - squares(np.vstack([self.kept, column]))) / self.noise**2


@given(st.integers(0, 10**6), st.sampled_from([1, 5, 13, 14, 31]), st.sampled_from([-1, 1]))
def test_a_gain_is_the_fall_in_the_sum_of_squares_once_all_weights_are_refitted(seed, n_terms, without):
    rng = np.random.default_rng(seed)
    problem = Problem(rng, n_terms, without)
    near_copy = problem.design[1] + (rng.random(N_ROWS) < 0.1)

    def gain(column):
        room = zero_lanes(len(problem.residuals.lanes), 2)
        return column_gain(problem.residuals, problem.rows, column.astype(np.float32), room)

    for column in (rng.random(N_ROWS) < 0.3, rng.standard_normal(N_ROWS), near_copy):
        assert gain(column) == pytest.approx(problem.true_gain(column), rel=2e-3, abs=2e-3)
    assert gain(1 - problem.kept[-1]) == -np.inf


@given(st.integers(0, 10**6), st.sampled_from([0, 3, 20]))
def test_histograms_find_the_best_cut_ramp_or_missing_value(seed, n_terms):
    rng = np.random.default_rng(seed)
    problem = Problem(rng, n_terms, -1)
    x = np.where(rng.random(N_ROWS) < 0.1, np.nan, rng.integers(0, 7, N_ROWS) ** 2)
    codes = rng.integers(-1, 2, N_ROWS).astype(np.int32)
    table = SearchTable(
        [NumberColumn("x", None, x), CategoryColumn("c", None, ("a", "b"), codes)], np.ones(N_ROWS), 1, 2
    )
    table.binned.columns["price"] = table.binned.columns["ramp_price"] = table.binned.columns["knot_price"] = 0
    table.binned.columns["choice_price"] = 1e9  # no intervals, and no sets
    found = rule_search.search(table.binned, problem.residuals, problem.rows, rule_search.Effort(1, 1, 99), table.beam)

    levels = np.arange(7) ** 2
    rules = [*(x < cut for cut in levels[1:]), *(x >= cut for cut in levels[1:]), np.isnan(x)]
    rules += [codes == code for code in (-1, 0, 1)]
    filled = np.nan_to_num(x, nan=table.bins[0].centres[table.bins[0].middle])
    ramps = [filled.clip(levels[low], levels[high]) for low, high in combinations(range(7), 2) if high > low + 1]
    close = {"rel": 2e-3, "abs": 5e-3}
    assert table.beam.rules.flat[found].score == pytest.approx(max(map(problem.true_gain, rules)), **close)
    assert table.beam.ramp.score == pytest.approx(max(map(problem.true_gain, ramps)), **close)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("ridge", [0.01, 3])
def test_weights_are_those_of_scikit_learn(n_classes, ridge):
    rng = np.random.default_rng(1)
    design = np.vstack([np.ones(2500), rng.random((6, 2500)) < 0.3, rng.standard_normal(2500)]).astype(np.float32)
    weights, X = rng.choice([0, 1, 3.0], 2500), design[1:].T.astype(float)
    signal = 4 * X[:, 0] + X[:, 6] + rng.standard_normal(2500)
    if n_classes:
        y = np.digitize(signal, np.arange(n_classes - 1))
        theirs = LogisticRegression(C=1 / ridge, tol=1e-12, max_iter=10_000).fit(X, y, weights).decision_function(X)
        regression = (
            SeveralClasses(Multinomial(y, 4, weights))
            if n_classes > 2
            else SingleOutput(Logistic(2.0 * y - 1, weights))
        )
    else:
        theirs, regression = Ridge(ridge).fit(X, signal, weights).predict(X), SingleOutput(Squared(signal, weights))
    ours = fitted(regression, design, ridge).scores.T
    assert ours == pytest.approx(theirs, abs=2e-3)

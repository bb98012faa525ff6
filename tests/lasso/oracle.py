"""The explicit pattern matrix, solved by SciPy's L-BFGS-B. The solver shares no code with the product."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from patternwell.lasso.columns import only_intercept, renewed
from patternwell.lasso.rule import Search
from patternwell.lasso.trees.tree import tree_of
from patternwell.patterns import stored_tree
from patternwell.patterns.language import language_of
from patternwell.specs.fits import FitSpec

LOSSES = ["squared", "squared_hinge", "logistic"]


def itemset_covers(rows, max_length):
    covers = {}
    for at, row in enumerate(rows):
        for length in range(1, max_length + 1):
            for pattern in combinations(sorted(row), length):
                covers.setdefault(pattern, set()).add(at)
    return covers


def matrix_of(covers, n_rows, min_support=1):
    distinct = sorted({tuple(sorted(cover)) for cover in covers if len(cover) >= min_support})
    matrix = np.zeros((n_rows, len(distinct)))
    for column, cover in enumerate(distinct):
        matrix[list(cover), column] = 1
    return matrix


def loss_and_slope(loss, y, f, weights=1.0):
    if loss == "logistic":
        return (weights * np.logaddexp(0, -y * f)).sum(), -weights * y * expit(-y * f)
    error = f - y if loss == "squared" else -y * np.maximum(0, 1 - y * f)
    return (weights * error) @ error / 2, weights * error


def solve(matrix, y, loss, l1, l2=0.0, weights=1.0):
    """The optimal objective, weights and intercept, with w split into its positive and negative parts."""
    p = matrix.shape[1]

    def objective(z):
        w = z[:p] - z[p:-1]
        value, slope = loss_and_slope(loss, y, matrix @ w + z[-1], weights)
        gradient = matrix.T @ slope + l2 * w
        return value + l1 * z[:-1].sum() + l2 * w @ w / 2, np.r_[gradient + l1, l1 - gradient, slope.sum()]

    options = {"ftol": 1e-16, "gtol": 1e-11, "maxiter": 20_000, "maxfun": 50_000}
    bounds = [(0, None)] * (2 * p) + [(None, None)]
    found = minimize(objective, np.zeros(2 * p + 1), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return found.fun, found.x[:p] - found.x[p:-1], found.x[-1]


def assert_optimal(fit, matrix, y, every=1):
    loss, l2 = fit.spec.loss, fit.spec.l2
    centred = (y - y.mean()) / (2 if loss == "logistic" else 1)
    assert fit.lambda_max == pytest.approx(np.abs(matrix.T @ centred).max(initial=0), abs=1e-9)
    assert all(-1e-12 < point["gap"] <= fit.spec.tol for point in fit.path)
    for point in fit.path[::-every]:
        assert point["objective"] == pytest.approx(solve(matrix, y, loss, point["lambda"], l2)[0], rel=1e-7, abs=1e-12)


def assert_model_has_its_objective(fit, rows, y, matrix):
    """The last model's own predictions, put into the loss, give the objective that the path reports."""
    model, point = fit.model(-1), fit.path[-1]
    w = np.array([term["coefficient"] for term in model.terms])
    predictions = model.predict(rows)
    scores = np.array([prediction["score"] for prediction in predictions])
    covers = [tuple(term["text"] in [one["text"] for one in p["terms"]] for p in predictions) for term in model.terms]
    mirrors = [tuple(not holds for holds in cover) for cover in covers]
    assert not set(covers) & set(mirrors)
    # A term also stands for its opposite, if that is a pattern, and the ridge gives each half of the weight.
    halves = np.array([1 + (mirror in set(map(tuple, matrix.T == 1))) for mirror in mirrors])
    penalty = point["lambda"] * np.abs(w).sum() + fit.spec.l2 * (w @ (w / halves)) / 2
    assert loss_and_slope(fit.spec.loss, y, scores)[0] + penalty == pytest.approx(
        point["objective"], rel=1e-9, abs=1e-12
    )


def response(loss, signal, rng):
    noisy = signal + 0.5 * rng.standard_normal(len(signal))
    return noisy if loss == "squared" else np.where(noisy > np.median(noisy), 1.0, -1.0)


def random_problem(loss, seed=0, n_rows=70, n_items=8):
    """Item `twin` always comes with item `0`, so many patterns cover the same rows."""
    rng = np.random.default_rng(seed)
    cells = rng.random((n_rows, n_items)) < np.linspace(0.6, 0.15, n_items)
    rows = [[*map(str, np.flatnonzero(row)), *["twin"] * int(row[0])] for row in cells]
    return rows, response(loss, 2.0 * (cells[:, 0] & cells[:, 1]) - 1.5 * (cells[:, 2] & cells[:, 3]), rng)


def stored_nodes(dataset, **options):
    """The product's side of a comparison: every node of a stored tree, with nothing pruned, and its rows."""
    tree, n = tree_of(dataset, FitSpec(**options), 2**30), dataset.n_rows
    tree.walk(Search(np.ones(n + 64), n, 0.0, 0.0), renewed(only_intercept(n, tree.width), np.zeros(1, int), 9999, 0.0))
    stored, language, found = tree.stored, language_of(dataset), []
    for node in range(1, stored.state.n_nodes):
        steps, cover = stored.steps[: stored_tree.spell(stored, node)], stored.covers[stored.nodes[node].cover]
        pattern = np.array([len(steps), *(half for step in steps for half in divmod(step, 2**31))])
        rows = stored.rows[cover.start : cover.start + cover.support]
        found.append((language.describe(tree.code_of(pattern)), set(rows.tolist())))
    return found

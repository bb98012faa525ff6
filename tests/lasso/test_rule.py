"""The rule that runs is safe: its own ball holds the dual optimum, and its own walk reaches every active pattern."""

import numpy as np
import pytest

from patternwell import Dataset
from patternwell.lasso import columns
from patternwell.lasso.path import Path
from patternwell.lasso.rule import screens_node
from patternwell.lasso.trees.tree import tree_of
from patternwell.losses import LOSSES as LOSS_CLASSES
from patternwell.specs.fits import FitSpec
from tests.lasso.oracle import LOSSES, itemset_covers, loss_and_slope, matrix_of, random_problem, solve

N_ROWS = 40


class Case:
    """A random problem, with the product's path and the oracle's explicit matrix."""

    def __init__(self, loss, seed, tol, weighted=False):
        rows, self.y = random_problem(loss, seed, n_rows=N_ROWS, n_items=6)
        self.weights = np.random.default_rng(seed).integers(0, 4, N_ROWS) if weighted else np.ones(N_ROWS)
        self.loss = loss
        self.matrix = matrix_of(itemset_covers(rows, 4).values(), N_ROWS)
        self.tree = tree_of(Dataset.from_rows(rows), FitSpec(max_length=4), 0)
        self.path = Path(self.tree, LOSS_CLASSES[loss](self.y, self.weights * 1.0), l2=0, tol=tol, max_bytes=2**20)
        self.lambda_max = self.path.lambda_max()

    def optimum(self, l1):
        """The objective, θ*, and the rows of each active pattern."""
        objective, w, intercept = solve(self.matrix, self.y, self.loss, l1, weights=self.weights)
        slope = loss_and_slope(self.loss, self.y, self.matrix @ w + intercept, self.weights)[1]
        return objective, -slope / l1, {frozenset(np.flatnonzero(rows)) for rows in self.matrix.T[np.abs(w) > 1e-5]}

    def walk(self, search):
        """The columns that the real walk reaches and the rule does not screen, and the nodes that it visits."""
        found = columns.renewed(columns.only_intercept(N_ROWS, self.tree.width), np.zeros(1, np.int64), 1000, 0.0)
        n_nodes = self.tree.walk(search, found)
        bits = np.unpackbits(found.bits[1 : found.state.n_used].view(np.uint8), axis=1, bitorder="little")
        reached = [np.flatnonzero(rows) for rows in bits]
        kept = [rows for rows in reached if not screens_node(search, 1.0, search.theta[rows].sum(), len(rows))]
        return set(map(frozenset, kept)), n_nodes

    def check_rule(self, l1):
        """Returns whether the rule pruned something, and whether it would have been unsafe with no radius."""
        search = self.path.certificate(l1).search
        _, theta, active = self.optimum(l1)
        assert np.linalg.norm(search.theta[:N_ROWS] - theta) <= search.radius + 1e-5
        reached, n_nodes = self.walk(search)
        assert active <= reached
        pruned = n_nodes < self.walk(search._replace(level=0.0))[1]
        return pruned, not active <= self.walk(search._replace(radius=0.0))[0]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("roughness", [1.03, 1.1, 1.2, 0.95])
def test_the_rule_is_safe_from_the_solution_at_another_lambda(loss, roughness):
    outcomes = []
    for seed in range(20):
        case = Case(loss, seed, tol=1e-9, weighted=seed % 3 == 0)
        l1 = case.lambda_max * (0.1 + 0.035 * seed)
        case.path.solve(l1 * roughness)
        outcomes.append(case.check_rule(l1))
    n_pruned, n_saved_by_the_radius = np.sum(outcomes, axis=0)
    assert n_pruned >= 6
    assert n_saved_by_the_radius


@pytest.mark.parametrize("loss", LOSSES)
def test_at_a_loose_tol_the_gap_bounds_the_error_and_the_rule_is_safe(loss):
    gaps = []
    for seed in range(6):
        case = Case(loss, seed, tol=0.1, weighted=seed % 2)
        for l1 in case.lambda_max * np.array([0.65, 0.4, 0.25]):
            solution = case.path.solve(l1)
            assert -1e-9 <= 1 - case.optimum(l1)[0] / solution.objective <= solution.gap + 1e-9 <= 0.1
            case.check_rule(l1)
            gaps.append(solution.gap)
    assert max(gaps) > 1e-4, "every solution was exact, so the ball was never tested"


@pytest.mark.parametrize("loss", LOSSES)
def test_each_walk_of_the_path_gets_the_ball_of_its_certificate(loss, monkeypatch):
    case = Case(loss, seed=0, tol=0.1)
    l1, radii, walk = 0.7 * case.lambda_max, [], case.tree.walk

    def watched(search, found):
        radii.append((search.radius, case.path.certificate(l1).search.radius))
        return walk(search, found)

    monkeypatch.setattr(case.tree, "walk", watched)
    case.path.solve(l1)
    assert radii
    assert all(used > 0 and used == pytest.approx(safe, rel=0.5) for used, safe in radii)

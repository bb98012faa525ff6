"""The path: for each λ, solve on the working set, then walk the tree to find violators or to certify the gap."""

import math
from typing import NamedTuple

import numpy as np

from patternwell.errors import NotConverged
from patternwell.lasso import solver
from patternwell.lasso.columns import only_intercept, renewed
from patternwell.lasso.rule import Search, safe_radius
from patternwell.lasso.solver import Objective
from patternwell.lasso.tidying import SPECK, specks, without_mirrors
from patternwell.lasso.trees.tree import Tree
from patternwell.losses import Loss

#: Patterns that score above this now are likely to be active at the next λ, so a walk collects them too.
_PROMISING = 0.85
#: A wider step in λ is taken in several, as a poor warm start prunes little.
_WIDEST_STEP = 0.6
_FINEST_ACCURACY = 1e-15
_MAX_ROUNDS = 2000


class Solution(NamedTuple):
    l1: float
    objective: float
    gap: float  # relative, over all patterns
    intercept: float
    patterns: np.ndarray  # as the tree writes them
    weights: np.ndarray
    supports: np.ndarray


class Certificate(NamedTuple):
    """It holds over the working set, and over all patterns once a walk has put every violator into that."""

    primal: float
    dual: float
    search: Search

    @property
    def gap(self) -> float:
        return (self.primal - self.dual) / self.primal if self.primal else 0.0


class Path:
    """Solutions for one falling λ after another, each warm-started from the last."""

    def __init__(self, tree: Tree, loss: Loss, *, l2: float, tol: float, max_bytes: int) -> None:
        self.tree = tree
        self.walks = 0
        self.nodes_visited = 0
        self._tol = tol
        self._max_bytes = max_bytes
        self._loss, self._offset = loss.centred()
        self._scale = 1.0 if loss.classifies else float(loss.y.std())  # of a score
        self._objective = Objective(self._loss.for_kernels(), l1=math.inf, l2=float(l2))
        self._columns = only_intercept(len(loss.y), tree.width)
        self._products = np.zeros(1)  # xᵀr for each column
        self._state = solver.new_state(len(loss.y))
        self._state.w[0] = loss.best_intercept() - self._offset
        solver.settle(self._objective, self._state, self._bits, self._products)
        solver.refactor(self._objective, self._state, self._bits)

    def lambda_max(self) -> float:
        """max |xᵀr| over all patterns, for the model with no terms. Call it before `solve`."""
        size = float(np.abs(self._state.residual).sum())
        if size:
            rounding = 1e-13
            search = self._search(1 / size, radius=0.0, level=rounding)
            self._walk(search, kept=np.zeros(1, np.int64), quota=8, bar=rounding)
        largest = float(np.abs(self._products[1:]).max(initial=0))
        self._objective = self._objective._replace(l1=largest)
        return largest

    def solve(self, l1: float) -> Solution:
        while 0 < l1 < _WIDEST_STEP * self._objective.l1 < math.inf:
            self._certify(_WIDEST_STEP * self._objective.l1, max(self._tol, 1e-3))
        # λ = 0 comes only when λmax is 0. Then the model has no terms, and any λ gives the same certificate.
        certificate = self._certify(l1, self._tol) if l1 else self.certificate(1.0)
        if l1 and self._drop_specks(certificate):
            certificate = certificate._replace(primal=self._primal(l1))
        state = self._state
        columns = self._active[1:]
        bits, patterns = self._columns.bits[columns], self._columns.patterns[columns]
        supports = np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
        weights, gained = without_mirrors(bits, patterns, state.w[1 : len(columns) + 1], supports, len(self._loss.y))
        shown = weights != 0
        return Solution(
            l1=l1,
            objective=certificate.primal,
            gap=certificate.gap,
            intercept=float(state.w[0] + self._offset + gained),
            patterns=patterns[shown],
            weights=weights[shown],
            supports=supports[shown],
        )

    def _drop_specks(self, certificate: Certificate) -> bool:
        """Set tiny weights to 0, where the gap stays within `tol` even so. Returns whether there were any."""
        w = self._state.w[1 : len(self._active)]
        if not np.any((w != 0) & (np.abs(w) < SPECK * self._scale)):
            return False
        supports = np.bitwise_count(self._columns.bits[self._active[1:]]).sum(axis=1)
        allowance = (self._tol - certificate.gap) * certificate.primal / 2
        w[specks(w, supports, self._scale, self._loss.max_curvature + self._objective.l2, allowance)] = 0
        solver.settle(self._objective, self._state, self._bits, self._products)
        return True

    @property
    def _bits(self) -> np.ndarray:
        return self._columns.bits[: self._columns.state["n_used"]]

    @property
    def _active(self) -> np.ndarray:
        return self._state.active[: self._state.counts["n_active"]]

    def _certify(self, l1: float, tol: float) -> Certificate:
        self._objective = self._objective._replace(l1=l1)
        accuracy = min(tol / 4, 1e-7)
        while accuracy >= _FINEST_ACCURACY and self._solve_working_set(accuracy):
            certificate = self.certificate(l1)
            if not certificate.gap <= tol:
                accuracy /= 8
                continue
            excess_before = self._excess(l1)
            if not self.search_tree(certificate.search):
                continue
            if self._excess(l1) != excess_before:
                certificate = self.certificate(l1)
            if certificate.gap <= tol:
                return certificate
        raise NotConverged(
            f"At λ = {l1:.6g}, rounding keeps the gap above tol = {self._tol:g}. Raise tol, or end the grid sooner.",
            param="tol",
        )

    def search_tree(self, search: Search) -> bool:
        """Renew the working set. Returns whether the certificate now sees all that it depends on."""
        n_active, l1 = len(self._active), self._objective.l1
        affordable = max(self._max_bytes // (4 * self._columns.bits[0].nbytes), 16)
        scores = np.abs(self._products)
        scores[self._active] = np.inf
        kept = np.flatnonzero(scores > _PROMISING * l1)
        if len(kept) > n_active + affordable:
            kept = np.sort(np.argsort(-scores, kind="stable")[: n_active + affordable])
        self._walk(search, kept, quota=min(200 + n_active, affordable), bar=_PROMISING)
        if not self._objective.l2:
            return True  # only the worst violator counts, and a walk always keeps that one
        dropped_a_violator = self._columns.state.bar > 1 or np.any(np.delete(scores, kept) > l1)
        return not dropped_a_violator

    def _walk(self, search: Search, kept: np.ndarray, quota: int, bar: float) -> None:
        self._active[:] = np.searchsorted(kept, self._active)
        self._columns = renewed(self._columns, kept, quota, bar)
        self.nodes_visited += self.tree.walk(search, self._columns)
        self.walks += 1
        self._products = np.empty(len(self._bits))
        solver.correlate(self._state, self._bits, self._products)

    def _solve_working_set(self, accuracy: float) -> bool:
        counts = self._state.counts
        counts["rounds"] = 0
        while counts["rounds"] < _MAX_ROUNDS:
            outcome = solver.solve(self._objective, self._state, self._bits, self._products, accuracy)
            if outcome == solver.SOLVED:
                solver.settle(self._objective, self._state, self._bits, self._products)
                return True
            if outcome == solver.OUT_OF_ROOM:
                self._state = solver.with_more_room(self._state)
        return False

    def _excess(self, l1: float) -> float:
        """All that the dual needs of the columns: the largest |xᵀr| − λ, or with l2 the sum of its squares."""
        excess = np.maximum(np.abs(self._products[1:]) - l1, 0)
        return float(excess @ excess if self._objective.l2 else excess.max(initial=0))

    def _primal(self, l1: float) -> float:
        w = self._state.w[1 : len(self._active)]
        return float(self._loss.value(self._state.f) + l1 * np.abs(w).sum() + self._objective.l2 / 2 * (w @ w))

    def certificate(self, l1: float) -> Certificate:
        """What the model at hand proves about the optimum at any λ."""
        state, l2 = self._state, self._objective.l2
        primal = self._primal(l1)
        if l2:
            scale = 1.0
            dual = self._loss.dual_value(state.residual, scale) - self._excess(l1) / (2 * l2)
        else:
            scale = l1 / (l1 + self._excess(l1))
            dual = self._loss.dual_value(state.residual, scale)
        radius = safe_radius(primal, dual, l1, self._loss.max_curvature)
        return Certificate(primal, dual, self._search(scale / l1, radius, level=1.0))

    def _search(self, factor: float, radius: float, level: float) -> Search:
        return Search(self._state.residual * factor, len(self._loss.y), radius, level)

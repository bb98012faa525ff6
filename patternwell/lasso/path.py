"""The path: for each λ, solve on the working set, then walk the tree to find violators or to certify the gap."""

import math
from typing import NamedTuple

import numpy as np

from patternwell import losses
from patternwell.errors import NotConverged
from patternwell.lasso import columns as working
from patternwell.lasso import solver
from patternwell.lasso.languages.interface import Tree
from patternwell.lasso.rule import Search
from patternwell.lasso.solver import ACTIVE, Objective, State
from patternwell.simd import aligned

#: Patterns that score above this now are likely to be active at the next λ, so a walk collects them too.
_PROMISING = 0.85
#: A wider step in λ is taken in several, as a poor warm start prunes little.
_WIDEST_STEP = 0.6
_FINEST_ACCURACY = 1e-15


class Solution(NamedTuple):
    l1: float
    objective: float
    gap: float  # relative, over all patterns
    intercept: float
    patterns: np.ndarray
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

    def __init__(self, tree: Tree, loss: int, y: np.ndarray, l2: float, tol: float, max_bytes: int) -> None:
        self.tree, self.walks, self.nodes_visited = tree, 0, 0
        self._tol, self._max_bytes = tol, max_bytes
        self.empty_intercept = losses.best_intercept(loss, y)
        # Centring keeps a large mean from drowning the residuals in rounding.
        self._offset = self.empty_intercept if loss == losses.SQUARED else 0.0
        self._objective = Objective(loss, y - self._offset, math.inf, float(l2))
        self._columns, self._products = working.only_intercept(len(y), tree.width), np.zeros(1)
        self._state = _new_state(len(y), room=64)
        self._state.w[0] = self.empty_intercept - self._offset
        solver.settle(self._objective, self._state, self._bits, self._products)
        solver.refactor(self._objective, self._state, self._bits)

    def lambda_max(self) -> float:
        """max |xᵀr| over all patterns, for the model with no terms. Call it before `solve`."""
        size = float(np.abs(self._state.residual).sum())
        if size:
            noise = 1e-13
            self._walk(self._search(1 / size, 0.0, noise), np.zeros(1, np.int64), quota=8, bar=noise)
        largest = float(np.abs(self._products[1:]).max(initial=0))
        self._objective = self._objective._replace(l1=largest)
        return largest

    def solve(self, l1: float) -> Solution:
        while 0 < l1 < _WIDEST_STEP * self._objective.l1 < math.inf:
            self._certify(_WIDEST_STEP * self._objective.l1, max(self._tol, 1e-3))
        # λ = 0 comes only when λmax is 0. Then the model has no terms, and any λ gives the same certificate.
        certificate = self._certify(l1, self._tol) if l1 else self._certificate(1.0)
        state, size = self._state, self._state.counts[ACTIVE]
        places = 1 + np.flatnonzero(state.w[1:size])
        active = state.active[places]
        supports = np.bitwise_count(self._columns.bits[active]).sum(axis=1, dtype=np.int64)
        intercept, patterns = float(state.w[0] + self._offset), self._columns.patterns[active]
        return Solution(l1, certificate.primal, certificate.gap, intercept, patterns, state.w[places], supports)

    @property
    def _bits(self) -> np.ndarray:
        return self._columns.bits[: self._columns.counts[working.USED]]

    def _certify(self, l1: float, tol: float) -> Certificate:
        self._objective, accuracy = self._objective._replace(l1=l1), min(tol / 4, 1e-7)
        while accuracy >= _FINEST_ACCURACY and self._solve_working_set(accuracy):
            if not (certificate := self._certificate(l1)).gap <= tol:
                accuracy /= 8
                continue
            excess = self._excess(l1)
            if not self.search_tree(certificate.search):
                continue
            if self._excess(l1) == excess or (certificate := self._certificate(l1)).gap <= tol:
                return certificate
        raise NotConverged(
            f"At λ = {l1:.6g}, rounding keeps the gap above tol = {self._tol:g}. Raise tol, or end the grid sooner.",
            param="tol",
        )

    def search_tree(self, search: Search) -> bool:
        """Renew the working set. Returns whether the certificate now sees all that it depends on."""
        size, l1 = int(self._state.counts[ACTIVE]), self._objective.l1
        affordable = max(self._max_bytes // (4 * self._columns.bits[0].nbytes), 16)
        scores = np.abs(self._products)
        scores[self._state.active[:size]] = np.inf
        kept = np.flatnonzero(scores > _PROMISING * l1)
        if len(kept) > size + affordable:
            kept = np.sort(np.argsort(-scores, kind="stable")[: size + affordable])
        self._walk(search, kept, quota=min(200 + size, affordable), bar=_PROMISING)
        # Without l2, only the worst violator counts, and a walk always keeps that one.
        return not self._objective.l2 or (self._columns.bar[0] <= 1 and not np.any(np.delete(scores, kept) > l1))

    def _walk(self, search: Search, kept: np.ndarray, quota: int, bar: float) -> None:
        active = self._state.active[: self._state.counts[ACTIVE]]
        active[:] = np.searchsorted(kept, active)
        self._columns = working.renewed(self._columns, kept, quota, bar)
        self.nodes_visited += self.tree.walk(search, self._columns)
        self.walks += 1
        self._products = np.empty(len(self._bits))
        solver.correlate(self._state, self._bits, self._products)

    def _solve_working_set(self, accuracy: float) -> bool:
        while True:
            outcome = solver.solve(self._objective, self._state, self._bits, self._products, accuracy)
            if outcome != solver.OUT_OF_ROOM:
                solver.settle(self._objective, self._state, self._bits, self._products)
                return outcome == solver.SOLVED
            self._state = _with_more_room(self._state)

    def _excess(self, l1: float) -> float:
        """All that the dual needs of the columns: the largest |xᵀr| − λ, or with l2 the sum of its squares."""
        excess = np.maximum(np.abs(self._products[1:]) - l1, 0)
        return float(excess @ excess if self._objective.l2 else excess.max(initial=0))

    def _certificate(self, l1: float) -> Certificate:
        loss, y, _, l2 = self._objective
        state, excess = self._state, self._excess(l1)
        w = state.w[1 : state.counts[ACTIVE]]
        primal = losses.total_loss(loss, y, state.f) + l1 * np.abs(w).sum() + l2 / 2 * (w @ w)
        scale = 1.0 if l2 else l1 / (l1 + excess)
        dual = losses.dual_value(loss, y, state.residual, scale) - (excess / (2 * l2) if l2 else 0)
        rounding = 1e-15 * primal
        radius = math.sqrt(2 * losses.max_curvature(loss) * (abs(primal - dual) + rounding)) / l1
        return Certificate(float(primal), float(dual), self._search(scale / l1, radius, 1.0))

    def _search(self, factor: float, radius: float, level: float) -> Search:
        return Search(self._state.residual * factor, len(self._objective.y), radius, level)


def _new_state(n_rows: int, room: int) -> State:
    words = -(-n_rows // 64)
    by_row = {name: aligned(n_rows) for name in ("f", "residual", "curvature", "frozen", "change")}
    by_place = {name: np.zeros(room) for name in ("w", "signs", "descent", "newton", "direction", "spare")}
    return State(
        **by_row,
        **by_place,
        curved=np.zeros(words, np.uint64),
        both=np.zeros(words, np.uint64),
        active=np.zeros(room, np.int32),
        lower=np.zeros((room, room)),
        counts=np.array([1, 0]),
    )


def _with_more_room(state: State) -> State:
    extra = len(state.active) // 16 * 8 + 8
    names = ("active", "w", "signs", "descent", "newton", "direction", "spare", "lower")
    return state._replace(**{name: np.pad(getattr(state, name), (0, extra)) for name in names})

"""Stratified cross-validation."""

from typing import Any

import numpy as np

from patternwell.lasso import losses
from patternwell.lasso.languages import LANGUAGES
from patternwell.lasso.model import scores_of
from patternwell.lasso.path import Path
from patternwell.specs.fits import FitSpec


def new_path(dataset: Any, y: np.ndarray, spec: FitSpec, share: float, max_bytes: int) -> Path:
    """`share` is the fraction of all rows that these are. A tree's cache gets most of the memory."""
    tree = LANGUAGES[dataset.kind].tree(dataset, spec, max_bytes * 3 // 4)
    return Path(tree, losses.BY_NAME[str(spec.loss)], y, spec.l2 * share, spec.tol, max_bytes // 4)


def deal(y: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold. In the order of y, each run of `n_folds` rows is spread over all folds."""
    random = np.random.RandomState([seed >> 32, seed & 0xFFFFFFFF])  # the one generator that NumPy keeps frozen
    shuffled = random.permutation(len(y))
    turns = np.arange(len(y)) % n_folds
    if len(np.unique(y)) > 2:  # a fixed turn would give one fold the least of every run of measurements
        turns = np.argsort(random.random_sample((-(-len(y) // n_folds), n_folds)), kind="stable").ravel()[: len(y)]
    folds = np.empty(len(y), np.int64)
    folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = turns
    return folds


class Fold:
    """A path on the training rows alone, scored on the others."""

    def __init__(self, dataset: Any, y: np.ndarray, held_out: np.ndarray, spec: FitSpec, max_bytes: int) -> None:
        self._share = 1 - float(held_out.mean())
        self.path = new_path(dataset.take(~held_out), y[~held_out], spec, self._share, max_bytes)
        self.path.lambda_max()
        self._rows, self.y = dataset.take(held_out), y[held_out]
        self._covers: dict[bytes, np.ndarray] = {}

    def scores(self, l1: float | None) -> np.ndarray:
        """The held-out rows' scores at λ, or under the model with no terms."""
        if not l1:
            return np.full(len(self.y), self.path.empty_intercept)
        solution = self.path.solve(l1 * self._share)
        keys = [pattern.tobytes() for pattern in solution.patterns]
        new = [at for at, key in enumerate(keys) if key not in self._covers]
        if new:
            terms = [self.path.tree.describe(solution.patterns[at]) for at in new]
            covers = LANGUAGES[self._rows.kind].match(terms, self._rows)
            self._covers.update(zip((keys[at] for at in new), covers.copy(), strict=True))
        self._covers = {key: self._covers[key] for key in keys}
        return scores_of(solution.intercept, solution.weights, list(self._covers.values()), len(self.y))


def validate(folds: list[Fold], loss: int, l1: float | None) -> dict[str, float]:
    """The mean held-out loss for each row, its standard error over the folds, and a plainer score."""
    scores = [fold.scores(l1) for fold in folds]
    sizes = np.array([len(fold.y) for fold in folds])
    means = np.array([losses.total_loss(loss, fold.y, f) for fold, f in zip(folds, scores, strict=True)]) / sizes
    mean = float(np.average(means, weights=sizes))
    found = {"cv_loss": mean, "cv_loss_error": float(np.std(means, ddof=1) / len(folds) ** 0.5)}
    if loss == losses.SQUARED:
        return found | {"cv_rmse": (2 * mean) ** 0.5}
    hits = sum(np.sum((f > 0) == (fold.y > 0)) for fold, f in zip(folds, scores, strict=True))
    return found | {"cv_accuracy": float(hits / sizes.sum())}

"""Stratified cross-validation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.lasso.path import Path
from patternwell.lasso.trees.tree import tree_of
from patternwell.losses import Loss
from patternwell.models.model import scores_of
from patternwell.patterns.language import language_of, rows_of_codes
from patternwell.specs.fits import FitSpec


def new_path(dataset: Dataset, loss: Loss, spec: FitSpec, fraction: float, max_bytes: int) -> Path:
    """`fraction` says how much of all rows these are. A tree's cache gets most of the memory."""
    tree = tree_of(dataset, spec, max_bytes * 3 // 4)
    return Path(tree, loss, l2=spec.l2 * fraction, tol=spec.tol, max_bytes=max_bytes // 4)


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


class Tally(NamedTuple):
    """How one model did on one fold's held-out rows."""

    rows: int
    loss: float
    hits: int


class Fold:
    """A path on the training rows alone, scored on the others."""

    def __init__(self, dataset: Dataset, loss: Loss, held_out: np.ndarray, spec: FitSpec, max_bytes: int) -> None:
        self._dataset = dataset
        self._held_out = held_out
        self._training_loss = loss.take(~held_out)
        self._held_out_loss = loss.take(held_out)
        self._spec = spec
        self._max_bytes = max_bytes

    def empty_tally(self) -> Tally:
        """Of the model with no terms."""
        return self._tally(np.full(len(self._held_out_loss.y), self._training_loss.best_intercept()))

    def tallies(self, lambdas: Sequence[float]) -> Iterator[Tally]:
        """One for each λ. Nothing is computed until the first is asked for."""
        fraction = 1 - float(self._held_out.mean())
        training, held_out = self._dataset.take(~self._held_out), self._dataset.take(self._held_out)
        path = new_path(training, self._training_loss, self._spec, fraction, self._max_bytes)
        path.lambda_max()
        language = language_of(held_out)
        covers: dict[bytes, np.ndarray] = {}
        for l1 in lambdas:
            if not l1:
                yield self.empty_tally()
                continue
            solution = path.solve(l1 * fraction)
            patterns = {pattern.tobytes(): pattern for pattern in solution.patterns}
            new = {key: path.tree.code_of(pattern) for key, pattern in patterns.items() if key not in covers}
            if new:
                covers.update(zip(new, rows_of_codes(language, list(new.values())), strict=True))
            covers = {key: covers[key] for key in patterns}
            yield self._tally(scores_of(solution.intercept, solution.weights, list(covers.values()), held_out.n_rows))

    def _tally(self, scores: np.ndarray) -> Tally:
        hits = np.count_nonzero((scores > 0) == (self._held_out_loss.y > 0))
        return Tally(len(scores), self._held_out_loss.value(scores), int(hits))


def make_folds(dataset: Dataset, loss: Loss, spec: FitSpec, max_bytes: int) -> list[Fold]:
    """`max_bytes` is for each."""
    if not spec.cv:
        return []
    folds = deal(loss.y, spec.cv, spec.seed)
    return [Fold(dataset, loss, folds == k, spec, max_bytes) for k in range(spec.cv)]


def validate(tallies: Sequence[Tally], loss: str | None) -> dict[str, float]:
    """The mean held-out loss for each row, its standard error over the folds, and a plainer score."""
    if not tallies:
        return {}
    sizes, totals, hits = np.array(tallies).T
    mean = float(np.average(totals / sizes, weights=sizes))
    found = {"cv_loss": mean, "cv_loss_error": float(np.std(totals / sizes, ddof=1) / len(tallies) ** 0.5)}
    if loss == "squared":
        return found | {"cv_rmse": (2 * mean) ** 0.5}
    return found | {"cv_accuracy": float(hits.sum() / sizes.sum())}

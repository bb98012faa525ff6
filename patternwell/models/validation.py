"""Stratified cross-validation."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from patternwell import losses
from patternwell.lasso.languages import LANGUAGES
from patternwell.lasso.path import Path
from patternwell.models.model import scores_of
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


class Tally(NamedTuple):
    """How one model did on one fold's held-out rows."""

    rows: int
    loss: float
    hits: int


class Fold:
    """A path on the training rows alone, scored on the others."""

    def __init__(self, dataset: Any, y: np.ndarray, held_out: np.ndarray, spec: FitSpec, max_bytes: int) -> None:
        self._dataset, self._y, self._held_out, self._spec, self._max_bytes = dataset, y, held_out, spec, max_bytes
        self._loss, self._truth = losses.BY_NAME[str(spec.loss)], y[held_out]

    def empty_tally(self) -> Tally:
        """Of the model with no terms."""
        return self._tally(np.full(len(self._truth), losses.best_intercept(self._loss, self._y[~self._held_out])))

    def tallies(self, lambdas: Sequence[float]) -> Iterator[Tally]:
        """One for each λ. Nothing is computed until the first is asked for."""
        training, share = ~self._held_out, 1 - float(self._held_out.mean())
        path = new_path(self._dataset.take(training), self._y[training], self._spec, share, self._max_bytes)
        path.lambda_max()
        rows, covers = self._dataset.take(self._held_out), dict[bytes, np.ndarray]()
        for l1 in lambdas:
            if not l1:
                yield self.empty_tally()
                continue
            solution = path.solve(l1 * share)
            keys = [pattern.tobytes() for pattern in solution.patterns]
            if new := [at for at, key in enumerate(keys) if key not in covers]:
                found = LANGUAGES[rows.kind].match([path.tree.describe(solution.patterns[at]) for at in new], rows)
                covers.update(zip((keys[at] for at in new), found.copy(), strict=True))
            covers = {key: covers[key] for key in keys}
            yield self._tally(scores_of(solution.intercept, solution.weights, list(covers.values()), rows.n_rows))

    def _tally(self, scores: np.ndarray) -> Tally:
        hits = np.count_nonzero((scores > 0) == (self._truth > 0))
        return Tally(len(scores), float(losses.total_loss(self._loss, self._truth, scores)), int(hits))


def make_folds(dataset: Any, y: np.ndarray, spec: FitSpec, max_bytes: int) -> list[Fold]:
    """`max_bytes` is for each."""
    folds = deal(y, spec.cv, spec.seed) if spec.cv else np.zeros(0)
    return [Fold(dataset, y, folds == k, spec, max_bytes) for k in range(spec.cv or 0)]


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

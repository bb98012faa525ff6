"""Cross-validation: dealing rows into folds, and scoring a model on the rows that it never saw."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from patternwell.data.runs import selection
from patternwell.errors import InvalidSpec
from patternwell.losses import Loss, Multinomial
from patternwell.models.response import Response


class Split(NamedTuple):
    """Two masks over the rows."""

    training: np.ndarray
    held_out: np.ndarray


class Tally(NamedTuple):
    """How one model did on one fold's held-out rows. Each row counts by its weight."""

    weight: float
    loss: float
    hits: float  # rows that got the right class
    pairs: float  # of a row of a class and a row of another
    ranked_pairs: float  # those where the first has the higher score for its class; a tie counts half


def deal(y: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold. In the order of y, each run of `n_folds` rows is spread over all folds."""
    random = np.random.RandomState([seed >> 32, seed & 0xFFFFFFFF])  # the one generator that NumPy keeps frozen
    shuffled = random.permutation(len(y))
    turns = np.arange(len(y)) % n_folds
    if y.dtype.kind == "f" and len(np.unique(y)) > 2:
        # A fixed turn would give one fold the least of every run of measurements.
        n_runs = -(-len(y) // n_folds)
        turns = np.argsort(random.random_sample((n_runs, n_folds)), kind="stable").ravel()[: len(y)]
    folds = np.empty(len(y), np.int64)
    folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = turns
    return folds


def stratified_splits(response: Response, n_folds: int, seed: int) -> list[Split]:
    if not n_folds:
        return []
    y = response.loss.y
    folds = deal(y, n_folds, seed)
    if response.classes:  # the only row of a class is never held out, so that each fold trains on every class
        _, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
        folds[counts[classes] == 1] = -1
    splits = [Split(folds != k, folds == k) for k in range(n_folds)]
    return [split for split in splits if split.training.any() and split.held_out.any()]


def given_splits(response: Response, splits: Iterable[tuple[ArrayLike, ArrayLike]]) -> list[Split]:
    """A user's own training and held-out rows, by their positions among all rows."""

    def mask(rows: ArrayLike) -> np.ndarray:
        marked = np.zeros(len(response.kept), bool)
        marked[selection(rows, len(marked))] = True
        return marked[response.kept]

    usable = []
    for training, held_out in splits:
        split = Split(mask(training), mask(held_out))
        if (split.training & split.held_out).any():
            raise InvalidSpec("A split holds out a row that it also trains on.", param="splits")
        if split.held_out.any() and len(np.unique(response.loss.y[split.training])) > bool(response.classes):
            usable.append(split)
    if not usable:
        raise InvalidSpec("No split holds out a row and trains on others, of at least two classes.", param="splits")
    return usable


def tally(loss: Loss | Multinomial, scores: np.ndarray) -> Tally:
    """`loss` is that of the held-out rows alone."""
    weights = loss.weights
    hits = pairs = ranked = 0.0
    if isinstance(loss, Multinomial):
        hits = weights[scores.argmax(axis=0) == loss.y].sum()
        by_class = [_count_pairs(loss.y == k, own, weights) for k, own in enumerate(loss.probabilities(scores))]
        pairs, ranked = np.sum(by_class, axis=0)
    elif loss.classifies:
        hits = weights[(scores > 0) == (loss.y > 0)].sum()
        pairs, ranked = _count_pairs(loss.y > 0, scores, weights)
    return Tally(float(weights.sum()), loss.value(scores), float(hits), float(pairs), float(ranked))


def _count_pairs(is_member: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    levels = np.unique(scores, return_inverse=True)[1]
    members = np.bincount(levels, weights * is_member)
    others = np.bincount(levels, weights * ~is_member)
    return members.sum() * others.sum(), (members * (others.cumsum() - others / 2)).sum()


class Scorer:
    """Turns the folds' tallies into the validation scores of a point of the path."""

    def __init__(self, loss: Loss | Multinomial) -> None:
        self._classifies = loss.classifies
        self._variance = 0.0
        if isinstance(loss, Loss) and not loss.classifies:
            self._variance = float(np.average((loss.y - loss.best_intercept()) ** 2, weights=loss.weights))

    def scores(self, tallies: Sequence[Tally]) -> dict[str, float]:
        if not tallies:
            return {}
        by_fold = np.array(tallies)
        whole = Tally(*by_fold.sum(axis=0).tolist())
        mean = whole.loss / whole.weight
        scores = {"cv_loss": mean}
        if len(tallies) > 1:
            means = [one.loss / one.weight for one in tallies]
            scores["cv_loss_error"] = float(np.std(means, ddof=1) / len(means) ** 0.5)
        if self._classifies:
            scores["cv_accuracy"] = whole.hits / whole.weight
            if whole.pairs:
                scores["cv_auc"] = whole.ranked_pairs / whole.pairs
        else:
            scores["cv_rmse"] = (2 * mean) ** 0.5
            if self._variance:
                scores["cv_r2"] = 1 - 2 * mean / self._variance
        return scores

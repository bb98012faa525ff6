"""Short models as scikit-learn estimators. They call `patternwell.fit`, and so give its models."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_consistent_length
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array

from patternwell.data.dataset import Dataset
from patternwell.data.target import Target
from patternwell.estimators.base import PatternEstimator, seed_of
from patternwell.models.fitting import fit
from patternwell.models.model import Model
from patternwell.sources import Source
from patternwell.specs.base import JsonObject
from patternwell.specs.fits import MAX_SUBSET_CLASSES, MAX_SUBSET_TERMS
from patternwell.specs.names import clean

_PARAMETERS = """

    Parameters
    ----------
    max_terms
        The most terms in a model, or None for as many as validate best.
    max_length, min_support
        As in `patternwell.fit`.
    cv
        A number of folds, a splitter, or pairs of training and held-out rows. Validation chooses the number of terms
        and their shrinkage. By default it is as in `patternwell.fit`, and 0 turns it off.
    refit
        True for the method `subset`, which refits all weights as it searches. False for a model of the LASSO path.
    bins, binning
        How the LASSO cuts numbers. `subset` chooses its own cuts.
    baskets, read_options
        How X is read: see `patternwell.read`.
    random_state
        The seed of the folds: a number, a RandomState or None.
    """


class _ShortModel(PatternEstimator):
    def __init__(
        self,
        max_terms: int | None = 30,
        *,
        max_length: int = 3,
        min_support: int = 1,
        cv: Any = None,
        refit: bool = True,
        bins: int = 10,
        binning: str = "thresholds",
        baskets: bool = False,
        read_options: JsonObject | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.max_terms = max_terms
        self.max_length = max_length
        self.min_support = min_support
        self.cv = cv
        self.refit = refit
        self.bins = bins
        self.binning = binning
        self.baskets = baskets
        self.read_options = read_options
        self.random_state = random_state

    def _binning(self) -> JsonObject:
        """`subset` reads no bins, so it gets the cheapest."""
        return {"bins": 2} if self.refit else super()._binning()

    def _options(self, y: np.ndarray, groups: ArrayLike | None, kept: np.ndarray) -> JsonObject:
        options = {
            "method": "subset" if self.refit else "lasso",
            "max_terms": MAX_SUBSET_TERMS if self.refit and self.max_terms is None else self.max_terms,
            "max_length": self.max_length,
            "min_support": self.min_support,
            "seed": seed_of(self.random_state),
        }
        if self.cv is None or isinstance(self.cv, Integral):
            return options | {"cv": self.cv}
        places = np.where(kept, np.cumsum(kept) - 1, -1)  # of the rows of X in the dataset
        splits = check_cv(self.cv).split(places[:, None], y, groups)
        return options | {"splits": [[places[rows][kept[rows]] for rows in split] for split in splits]}


def _row_weights(sample_weight: ArrayLike | None, dataset: Dataset, kept: np.ndarray) -> np.ndarray | None:
    """For the dataset's rows. They multiply those of a column that `read_options` names."""
    if sample_weight is None:
        return dataset.weights
    if np.isscalar(sample_weight):
        sample_weight = np.full(len(kept), sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, order="C", input_name="sample_weight")
    if weights.ndim != 1 or (weights < 0).any():
        raise ValueError("sample_weight needs one number for each row, and none may be negative.")
    check_consistent_length(weights, kept)
    weights = weights[kept] * (1 if dataset.weights is None else dataset.weights)
    if not weights.any():
        raise ValueError("All sample weights are zero, so there is nothing to fit.")
    return weights


def _fitted_model(dataset: Dataset, options: JsonObject) -> Model:
    found = fit(dataset, **options)
    return found.model(-1 if found.selected is None else found.selected)


class PatternRegressor(RegressorMixin, _ShortModel):
    __doc__ = f"A short sum of weighted terms. After `fit`, `model_` is the `patternwell.Model`.{_PARAMETERS}"

    def fit(
        self, X: Source, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """`groups` goes to the splitter that `cv` names."""
        dataset, kept = self._learn(X)
        values = self._response(y, kept, float)
        levels, codes = np.unique(values[kept], return_inverse=True)
        target = Target(str(getattr(y, "name", None) or "y"), levels, codes.astype(np.int32))
        dataset = replace(dataset, target=target, weights=_row_weights(sample_weight, dataset, kept))
        self.model_ = _fitted_model(dataset, self._options(values, groups, kept) | {"loss": "squared"})
        return self

    def predict(self, X: Source) -> np.ndarray:
        dataset = self._apply(X)
        return self.model_.scores(dataset)


class PatternClassifier(ClassifierMixin, _ShortModel):
    __doc__ = f"""A short logistic model. After `fit`, `models_` holds the one `patternwell.Model`. For several classes
    with `refit=False`, and for over {MAX_SUBSET_CLASSES}, it holds one for each class against
    the rest.{_PARAMETERS}class_weight
        "balanced", or a weight for each class. The probabilities are then those of the weighted rows.
    """

    def __init__(
        self,
        max_terms: int | None = 30,
        *,
        max_length: int = 3,
        min_support: int = 1,
        cv: Any = None,
        refit: bool = True,
        bins: int = 10,
        binning: str = "thresholds",
        baskets: bool = False,
        read_options: JsonObject | None = None,
        random_state: int | np.random.RandomState | None = 0,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        super().__init__(
            max_terms,
            max_length=max_length,
            min_support=min_support,
            cv=cv,
            refit=refit,
            bins=bins,
            binning=binning,
            baskets=baskets,
            read_options=read_options,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def fit(
        self, X: Source, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """`groups` goes to the splitter that `cv` names."""
        dataset, kept = self._learn(X)
        values = self._response(y, kept, None)
        check_classification_targets(values)
        self.classes_, codes = np.unique(values[kept], return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to tell apart.")
        weights = _row_weights(sample_weight, dataset, kept)
        if self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=values[kept], sample_weight=weights
            )
            weights = by_class[codes] * (1 if weights is None else weights)
        labels = tuple(clean(str(label)) for label in self.classes_)
        if len(set(labels)) < len(labels):
            raise ValueError("Two classes of y differ only in spaces or in how their letters are encoded.")
        target = Target(str(getattr(y, "name", None) or "y"), labels, codes.astype(np.int32))
        dataset = replace(dataset, target=target, weights=weights)
        options = self._options(values, groups, kept)
        positives: Sequence[str | None] = labels
        if len(labels) == 2:
            positives = [labels[1]]
        elif self.refit and len(labels) <= MAX_SUBSET_CLASSES:
            positives = [None]
        self.models_ = [_fitted_model(dataset, options | {"positive_class": positive}) for positive in positives]
        return self

    def decision_function(self, X: Source) -> np.ndarray:
        dataset = self._apply(X)
        scores = [model.scores(dataset) for model in self.models_]
        return scores[0] if len(scores) == 1 else np.column_stack(scores)

    def predict_proba(self, X: Source) -> np.ndarray:
        scores = self.decision_function(X)
        if scores.ndim == 1:
            return expit(np.column_stack([-scores, scores]))
        return softmax(scores if len(self.models_) == 1 else log_expit(scores), axis=1)

    def predict(self, X: Source) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)]

"""Short lists of weighted rules, from the LASSO path over all patterns."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from patternwell.data.dataset import Dataset
from patternwell.estimators.base import PatternEstimator, labelled
from patternwell.estimators.refitting import refitted
from patternwell.models.fitting import DEFAULT_CACHE_MB, Fit
from patternwell.models.model import Model
from patternwell.specs.fits import FitSpec

#: The path ends early once it has too many terms, or so many λ in a row have not validated better.
_PATH, _NO_BETTER = {"n_lambdas": 50, "lambda_min_ratio": 1e-3, "tol": 1e-3}, 4
#: For refitting, it goes on to so many times `max_terms`. With so many rows for each, it needs no validation.
_REACH, _ROWS_PER_TERM = 5, 20

_PARAMETERS = """

    Parameters
    ----------
    max_terms
        The most rules in a model, or None for as many as validate best.
    max_length, min_support
        As in `patternwell.fit`.
    cv
        The folds that say where the path ends. By default 3, or none if there are plenty of rows for `max_terms`.
    refit
        Choose the best rules from further along the path, and fit their weights again with only a slight ridge
        penalty. Without it, the model is the LASSO's own.
    bins, binning, baskets, read_options
        How X is read: see `patternwell.read`.
    random_state
        The seed of the folds.
    """


class _Rules(PatternEstimator):
    def __init__(
        self,
        max_terms: int | None = 30,
        *,
        max_length: int = 3,
        min_support: int = 1,
        cv: int | None = None,
        refit: bool = True,
        bins: int = 10,
        binning: str = "thresholds",
        baskets: bool = False,
        read_options: dict[str, Any] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.max_terms, self.max_length, self.min_support = max_terms, max_length, min_support
        self.cv, self.refit, self.random_state = cv, refit, random_state
        self.bins, self.binning, self.baskets, self.read_options = bins, binning, baskets, read_options

    def _model(self, dataset: Dataset, y: np.ndarray, name: Any, classes: dict[str, str] | None = None) -> Model:
        dataset, most = labelled(dataset, str(name or "y"), y), self.max_terms
        reach = most and most * _REACH if self.refit else most
        plenty = reach is not None and dataset.n_rows >= _ROWS_PER_TERM * reach
        fields: dict[str, Any] = {
            "max_length": self.max_length,
            "min_support": self.min_support,
            "seed": self.random_state or 0,
        }
        fields |= {"max_terms": reach, "cv": self.cv, "loss": "logistic" if classes else "squared"}
        spec = FitSpec.parse(_PATH | fields).resolved(dataset.info)
        if self.cv is None:
            spec = spec.model_copy(update={"cv": 0 if plenty else min(spec.cv or 0, 3)})
        for _ in (fit := Fit(dataset, spec, DEFAULT_CACHE_MB * 2**20)).steps():
            if _far_enough(fit):
                break
        last = len(fit.path) - 1 if fit.selected is None else fit.selected
        model = Model(fit.model(last).document | {"classes": classes})
        if not self.refit or not model.terms:
            return model
        earlier = range(last + 1) if most is not None and len(model.terms) > most else [last]
        pool = {str(term | {"coefficient": 0}): term for k in earlier for term in fit.own_fields(k)["terms"]}
        return refitted(model, list(pool.values()), most or len(pool), dataset, y)


def _far_enough(fit: Fit) -> bool:
    if fit.spec.max_terms is not None and fit.path[-1]["n_active"] > fit.spec.max_terms:
        return True
    return bool(fit.spec.cv) and len(fit.path) - int(np.argmin([point["cv_loss"] for point in fit.path])) > _NO_BETTER


class PatternRegressor(RegressorMixin, _Rules):
    __doc__ = f"A sum of weighted rules. After `fit`, `model_` is the `patternwell.Model`.{_PARAMETERS}"

    def fit(self, X: Any, y: Any) -> Self:
        dataset = self._learn(X)
        self.model_ = self._model(dataset, self._response(y, dataset, float), getattr(y, "name", None))
        return self

    def predict(self, X: Any) -> np.ndarray:
        dataset = self._apply(X)
        return self.model_.scores(dataset)


class PatternClassifier(ClassifierMixin, _Rules):
    __doc__ = f"""Logistic rules. After `fit`, `models_` has one `patternwell.Model` for two classes, and otherwise
    one for each class against the rest.{_PARAMETERS}"""

    def fit(self, X: Any, y: Any) -> Self:
        dataset, name = self._learn(X), getattr(y, "name", None)
        check_classification_targets(y := self._response(y, dataset, None))
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(labels := list(map(str, self.classes_))) < 2:
            raise ValueError("y has only one class, so there is nothing to tell apart.")
        self.models_ = [
            self._model(
                dataset,
                codes == k,
                name,
                {"positive": labels[k], "negative": f"not {labels[k]}" if labels[2:] else labels[0]},
            )
            for k in range(len(labels) == 2, len(labels))
        ]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        dataset = self._apply(X)
        scores = np.column_stack([model.scores(dataset) for model in self.models_])
        return scores if self.models_[1:] else scores[:, 0]

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return softmax(log_expit(scores), axis=1) if scores.ndim > 1 else expit(np.column_stack([-scores, scores]))

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)]

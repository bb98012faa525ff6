"""Short lists of weighted rules, from the LASSO path over all patterns."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.multiclass import check_classification_targets

from patternwell.data.dataset import Dataset
from patternwell.estimators.base import PatternEstimator, labelled
from patternwell.lasso.fitting import DEFAULT_CACHE_MB, Fit
from patternwell.lasso.model import Model
from patternwell.specs.fits import FitSpec

#: The path ends once so many λ in a row have had too many terms, or so many more have not validated better.
_TOO_LARGE, _NO_BETTER = 3, 12

_PARAMETERS = """

    Parameters
    ----------
    max_terms
        The most rules in a model, or None for as many as validate best.
    max_length, min_support, cv
        As in `patternwell.fit`. With `cv=0`, the model is the last on the path within `max_terms`.
    refit
        Fit the chosen rules' weights again with only a slight ridge penalty, which undoes the LASSO's shrinking.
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
        dataset = labelled(dataset, str(name or "y"), y)
        fields = {field: getattr(self, field) for field in ("max_terms", "max_length", "min_support", "cv")}
        fields |= {"loss": "logistic" if classes else "squared", "seed": self.random_state or 0}
        fit = Fit(
            dataset,
            FitSpec.parse(fields | {"n_lambdas": 100, "lambda_min_ratio": 1e-3, "tol": 1e-4}),
            DEFAULT_CACHE_MB * 2**20,
        )
        for _ in fit.steps():
            if self._far_enough(fit):
                break
        model = Model(fit.model(-1 if fit.selected is None else fit.selected).document | {"classes": classes})
        return _refitted(model, dataset, y) if self.refit and model.terms else model

    def _far_enough(self, fit: Fit) -> bool:
        if self.max_terms is not None and all(point["n_active"] > self.max_terms for point in fit.path[-_TOO_LARGE:]):
            return True
        return (
            bool(fit.spec.cv) and len(fit.path) - int(np.argmin([point["cv_loss"] for point in fit.path])) > _NO_BETTER
        )


def _refitted(model: Model, dataset: Dataset, y: np.ndarray) -> Model:
    covers = model.covers(dataset)
    matched = np.unpackbits(covers.view(np.uint8), axis=1, count=dataset.n_rows, bitorder="little").T.astype(float)
    linear = (LogisticRegression(solver="newton-cholesky") if model.document["classes"] else Ridge()).fit(matched, y)
    terms = [
        term | {"coefficient": weight} for term, weight in zip(model.terms, linear.coef_.ravel().tolist(), strict=True)
    ]
    terms.sort(key=lambda term: -abs(term["coefficient"]))
    return Model(model.document | {"intercept": float(np.ravel(linear.intercept_)[0]), "terms": terms})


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

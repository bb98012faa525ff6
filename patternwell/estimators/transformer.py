"""Sampled patterns as features."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from patternwell.collections.collection import collect
from patternwell.collections.features import features
from patternwell.data.target import MAX_CLASSES, Target
from patternwell.estimators.base import PatternEstimator, seed_of
from patternwell.sampling.sampler import sample
from patternwell.specs.collections import Selection


class PatternFeatures(TransformerMixin, PatternEstimator):
    """Draw patterns from the training rows, and give each row a 1 for each pattern that it holds.

    Parameters
    ----------
    distribution, constraints, positive_class, select, size, refine
        As in `patternwell.sample` and `patternwell.collect`. A `y` of classes serves as the labels. By default,
        patterns have 1 to 3 items, and are drawn by `frq^2`.
    n_draws
        The size of the sample. Each distinct pattern gives one feature.
    bins, binning, baskets, read_options
        How X is read: see `patternwell.read`.
    sparse_output
        A CSR array, or else a dense one.

    Attributes
    ----------
    patterns_ : the items of each feature
    notes_ : what was decided while reading X
    left_out_ : the positions of the rows of X that could not be used
    """

    def __init__(
        self,
        distribution: Any = "frq^2",
        *,
        n_draws: int = 200,
        constraints: dict[str, Any] | None = None,
        positive_class: Any = None,
        select: Selection = "all",
        size: int | None = None,
        refine: bool = False,
        bins: int = 5,
        binning: str = "quantiles",
        baskets: bool = False,
        read_options: dict[str, Any] | None = None,
        sparse_output: bool = True,
        random_state: Any = None,
    ) -> None:
        self.distribution, self.n_draws, self.constraints = distribution, n_draws, constraints
        self.positive_class, self.select, self.size, self.refine = positive_class, select, size, refine
        self.bins, self.binning, self.baskets, self.read_options = bins, binning, baskets, read_options
        self.sparse_output, self.random_state = sparse_output, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        dataset, kept = self._learn(X)
        if y is not None and type_of_target(y) in ("binary", "multiclass"):
            labels = self._response(y, kept, dtype=None)[kept]
            if len(np.unique(labels)) <= MAX_CLASSES:
                dataset = replace(dataset, target=Target.from_values(labels.tolist(), dataset.n_rows))
        constraints = {"min_length": 1, "max_length": 3} if self.constraints is None else self.constraints
        drawn = sample(
            dataset,
            self.distribution,
            n=self.n_draws,
            seed=seed_of(self.random_state),
            constraints=constraints,
            positive_class=self.positive_class,
        )
        self.patterns_ = list(collect(drawn, select=self.select, size=self.size, refine=self.refine))
        return self

    def transform(self, X: Any) -> Any:
        matrix = features(self._apply(X), self.patterns_)
        return matrix if self.sparse_output else matrix.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([" & ".join(pattern) for pattern in self.patterns_], object)

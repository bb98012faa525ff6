"""What all methods for itemsets have in common."""

from functools import cached_property

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.patterns.patterns import Patterns
from patternwell.sampling.methods.interface import PlanStore
from patternwell.sampling.weight import Weighting, pattern_weights, weighting_of
from patternwell.specs.sampling import Part


class ItemsetMethod:
    def __init__(self, dataset: Dataset, part: Part, store: PlanStore) -> None:
        self.dataset = dataset
        self.part = part
        self.store = store

    @cached_property
    def weighting(self) -> Weighting:
        return weighting_of(self.dataset, self.part)

    def weights(self, patterns: Patterns, by_class: np.ndarray) -> np.ndarray:
        return pattern_weights(self.weighting, patterns.indptr, patterns.items, by_class)

"""The rules that a request could list, counted before any is tested: the price of the search."""

import math
from typing import NamedTuple, Self

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.specs.associations import AssociationSpec


class Family(NamedTuple):
    """All rules whose items stand on a side that is open to them, and whose two sides share no column."""

    may_be_if: np.ndarray
    may_be_then: np.ndarray
    columns: np.ndarray  # of each item. One from no column has a number to itself

    @classmethod
    def of(cls, dataset: Dataset, spec: AssociationSpec) -> Self:
        may_be_if = _marked(dataset, spec.given, "given")
        may_be_then = _marked(dataset, spec.then, "then")
        if spec.given:
            may_be_then &= ~may_be_if
        return cls(may_be_if, may_be_then, _columns(dataset))

    def n_tests(self, length: int) -> int:
        """The rules of so many items. Both directions of a pair are one test, and count once."""
        partners, n_thens = np.unique(self._in_other_columns(self.may_be_if)[self.may_be_then], return_counts=True)
        n_rules = sum(n * math.comb(m, length - 1) for m, n in zip(partners.tolist(), n_thens.tolist(), strict=True))
        if length > 2:
            return n_rules
        on_both_sides = self.may_be_if & self.may_be_then
        return n_rules - int(self._in_other_columns(on_both_sides)[on_both_sides].sum()) // 2

    def log_factors(self, max_length: int) -> np.ndarray:
        """What a p-value is multiplied by, for each length from 0 to the longest that has a rule.

        Each length gets an equal part of `alpha`, and each of its tests an equal part of that.
        """
        counts = [count for length in range(2, max_length + 1) if (count := self.n_tests(length))]
        return np.array([math.inf, math.inf, *(math.log(count * len(counts)) for count in counts)])

    def _in_other_columns(self, marked: np.ndarray) -> np.ndarray:
        """For each item, how many of the marked ones belong to other columns."""
        in_each = np.bincount(self.columns[marked], minlength=len(marked))
        return marked.sum() - in_each[self.columns]


def _marked(dataset: Dataset, items: list[str] | None, param: str) -> np.ndarray:
    if items is None:
        return np.ones(len(dataset.items), bool)
    marked = np.zeros(len(dataset.items), bool)
    marked[[dataset.number(item, param) for item in items]] = True
    return marked


def _columns(dataset: Dataset) -> np.ndarray:
    """Each item's column, as the number of one of the column's items."""
    columns = np.arange(len(dataset.items))
    firsts: dict[str, int] = {}
    for item, condition in dataset.conditions.items():
        number = dataset.numbers[item]
        columns[number] = firsts.setdefault(condition["column"], number)
    return columns

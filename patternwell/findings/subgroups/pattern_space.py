"""The subgroups of baskets, sequences and graphs: the rows that hold a pattern.

Candidates come from the safely pruned walk, which gives the patterns with the largest |Σ residuals| among all. That
favours common patterns, so the most promising single items join them, however rare.
"""

import math
from functools import lru_cache, partial

import numpy as np

from patternwell.bitsets import as_mask
from patternwell.data.dataset import Dataset
from patternwell.findings.subgroups.gain import Residuals, gains_of_sums
from patternwell.findings.subgroups.languages import bound_total_supports, shorter_descriptions
from patternwell.findings.subgroups.space import size_price
from patternwell.jit import borrowing
from patternwell.lasso.columns import only_intercept, renewed
from patternwell.lasso.rule import Search
from patternwell.lasso.strongest import StrongestPatterns
from patternwell.lasso.trees.stored import SubgraphTree, SubsequenceTree
from patternwell.lasso.trees.tree import tree_of
from patternwell.patterns.language import Language, language_of, rows_of_codes
from patternwell.specs.fits import FitSpec
from patternwell.specs.languages import Description

Code = tuple[int, ...]

#: A walk keeps from so many patterns to twice as many, if memory allows.
_QUOTA = 200
_N_SINGLE_ITEMS = 16
#: Fewer rows prove next to nothing.
_MIN_SUPPORT = 3
#: The sum of the supports in a tree that takes a fraction of a second to grow.
_SMALL_TREE = 3_000_000
_CACHE_BYTES = 2**27


class PatternSpace:
    def __init__(self, dataset: Dataset, max_length: int) -> None:
        self._dataset = dataset
        self._language = language_of(dataset)
        limits = FitSpec(max_length=max_length, min_length=0, min_support=_MIN_SUPPORT)
        self._tree = tree_of(dataset, limits, 2 * _CACHE_BYTES)
        quota = max(min(_QUOTA, _CACHE_BYTES // (16 * dataset.n_words)), 1)
        self._strongest = StrongestPatterns(self._tree, dataset.n_rows, quota)
        totals = {length: total for length, total in self._total_supports(max_length).items() if total}
        self._length_prices = {
            length: size_price(rank, len(totals)) + math.log(total)
            for rank, (length, total) in enumerate(totals.items(), 1)
        }
        self._holders = lru_cache(_CACHE_BYTES // (8 * dataset.n_words))(partial(_rows_holding, self._language))
        self._shorter_forms: dict[Code, list[Code]] = {}

    def price(self, pattern: Code, support: int) -> float:
        """Patterns of one length share in proportion to their supports, so the many rare ones take little."""
        if support < _MIN_SUPPORT:
            return math.inf
        length = self._language.length(np.array(pattern, np.int32))
        return self._length_prices.get(length, math.inf) - math.log(support)

    def rows(self, pattern: Code) -> np.ndarray:
        return self._holders(pattern)

    def shorter_forms(self, pattern: Code) -> list[Code]:
        if pattern not in self._shorter_forms:
            codes = map(self._language.encode, shorter_descriptions(self.describe(pattern)))
            self._shorter_forms[pattern] = [tuple(code.tolist()) for code in codes if code is not None]
        return self._shorter_forms[pattern]

    def completed(self, pattern: Code, start: Residuals) -> Code:
        return pattern

    def describe(self, pattern: Code) -> Description:
        return self._language.describe(np.array(pattern, np.int32))

    def promising(self, residuals: Residuals) -> tuple[list[Code], np.ndarray]:
        singles = [self._language.single_item(item) for item in self._promising_items(residuals)]
        codes, bitsets = self._strongest.find(residuals.values, floor=1e-9)
        patterns = [tuple(code.tolist()) for code in singles + codes]
        return patterns, np.concatenate([rows_of_codes(self._language, singles), bitsets])

    def _total_supports(self, max_length: int) -> dict[int, float]:
        """By length. The bounds count a pattern as often as it lies in a row, so a small tree is counted instead."""
        bounds = bound_total_supports(self._dataset, max_length)
        tree = self._tree
        if not isinstance(tree, SubgraphTree | SubsequenceTree) or sum(bounds.values()) > _SMALL_TREE:
            return bounds
        nothing_pruned = Search(np.zeros(64 * self._dataset.n_words), self._dataset.n_rows, radius=math.inf, level=1.0)
        no_columns = only_intercept(self._dataset.n_rows, tree.width)
        tree.walk(nothing_pruned, renewed(no_columns, np.zeros(1, np.int64), 1, bar=1.0))
        if tree.stored.state.budget_spent:
            return bounds
        nodes = tree.stored.nodes[: tree.stored.state.n_nodes]
        supports = tree.stored.covers["support"][nodes["cover"]]
        can_pass = supports < supports[nodes["parent"]]  # its last step drops some row
        by_depth = np.bincount(nodes["depth"], supports * can_pass, len(bounds) + 1)
        return dict(zip(bounds, by_depth[1:].tolist(), strict=True))

    def _promising_items(self, residuals: Residuals) -> list[int]:
        dataset = self._dataset
        counts, totals = np.zeros((2, len(dataset.items)))
        _sum_by_item(dataset.indptr, dataset.indices, as_mask(residuals.uncovered), residuals.values, counts, totals)
        gains = gains_of_sums(residuals.spread, counts, totals)
        return np.argsort(-gains, kind="stable")[:_N_SINGLE_ITEMS].tolist()


def _rows_holding(language: Language, pattern: Code) -> np.ndarray:
    return language.rows(np.array([0, len(pattern)]), np.array(pattern, np.int32))[0]


@borrowing
def _sum_by_item(
    indptr: np.ndarray,
    indices: np.ndarray,
    uncovered: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
) -> None:
    for row in range(len(indptr) - 1):
        if uncovered[row]:
            for item in indices[indptr[row] : indptr[row + 1]]:
                counts[np.uint32(item)] += 1
                totals[np.uint32(item)] += values[row]

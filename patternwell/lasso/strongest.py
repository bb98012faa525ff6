"""The patterns with the largest |xᵀθ| among all, by the safely pruned walk."""

import numpy as np

from patternwell.lasso.columns import only_intercept, renewed
from patternwell.lasso.rule import Search
from patternwell.lasso.trees.tree import Tree


class StrongestPatterns:
    """A walk keeps from `quota` patterns to twice as many."""

    def __init__(self, tree: Tree, n_rows: int, quota: int) -> None:
        self.walks = 0
        self.nodes_visited = 0
        self._tree = tree
        self._n_rows = n_rows
        self._quota = quota
        self._columns = only_intercept(n_rows, tree.width)

    def find(self, theta: np.ndarray, floor: float) -> tuple[list[np.ndarray], np.ndarray]:
        """Their codes, and their rows as bitsets, which the next walk overwrites.

        `theta` is padded with zeros to whole words. A sum must beat its own rounding by `floor` to count.
        """
        least = 1e-9 * float(np.abs(theta).sum()) + floor
        found = self._columns = renewed(self._columns, np.zeros(1, np.int64), self._quota, bar=least)
        self.nodes_visited += self._tree.walk(Search(theta, self._n_rows, 0.0, least), found)
        self.walks += 1
        used = slice(1, found.state.n_used)
        return [self._tree.code_of(pattern) for pattern in found.patterns[used]], found.bits[used]

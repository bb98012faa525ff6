"""What the path needs of a language's tree of patterns."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.lasso.columns import Columns
from patternwell.lasso.rule import Search
from patternwell.lasso.trees.itemsets import ItemsetTree
from patternwell.lasso.trees.stored import SubgraphTree, SubsequenceTree
from patternwell.specs.datasets import Kind
from patternwell.specs.fits import FitSpec


class Tree(Protocol):
    """All patterns of some rows, arranged so that a child covers no row that its parent does not."""

    @property
    def width(self) -> int:
        """The length of a pattern's vector in `Columns`."""

    def walk(self, search: Search, columns: Columns) -> int:
        """Offer each wanted node to `columns`, skipping what the rule prunes. Returns the nodes visited."""

    def code_of(self, pattern: np.ndarray) -> np.ndarray:
        """The language's code for a pattern's vector."""


_TREES: dict[Kind, Callable[[Any, FitSpec, int], Tree]] = {
    "itemsets": ItemsetTree,
    "graphs": SubgraphTree,
    "sequences": SubsequenceTree,
}


def tree_of(dataset: Dataset, spec: FitSpec, max_bytes: int) -> Tree:
    """`max_bytes` bounds what the tree keeps for speed alone."""
    return _TREES[dataset.kind](dataset, spec, max_bytes)

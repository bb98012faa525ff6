"""Patterns as features: a sparse matrix with a 1 where a row holds a pattern."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.patterns.covers import Covers, covers_of_descriptions, list_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def features(dataset: Dataset, itemsets: Sequence[Sequence[str]]) -> "csr_array":
    """The matrix of itemsets that are given by their names, and may come from another dataset."""
    covers = covers_of_descriptions(dataset, [{"items": names} for names in itemsets])
    return feature_matrix(covers, dataset.n_rows)


def feature_matrix(covers: Covers, n_rows: int) -> "csr_array":
    """One column for each cover."""
    from scipy.sparse import csc_array  # slow to load, and needed for nothing else

    rows = list_rows(covers)
    column_starts = np.cumulative_sum(covers.supports, include_initial=True)
    if len(rows) < 2**31:
        column_starts = column_starts.astype(np.int32)  # scikit-learn wants 32 bits
    ones = np.ones(len(rows), np.float32)
    return csc_array((ones, rows, column_starts), shape=(n_rows, len(covers.bits))).tocsr()

"""Patterns as features of any rows whose items have the same names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.index import index_of
from patternwell.patterns.covers import Covers, covers_of, listed, rows_by_place
from patternwell.patterns.patterns import Patterns

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Named = Sequence[Sequence[str]]


def known_patterns(dataset: Dataset, patterns: Named) -> tuple[Patterns, list[int]]:
    """Those whose items the dataset has, and their positions. No row holds the others."""
    known = [at for at, pattern in enumerate(patterns) if all(item in dataset.numbers for item in pattern)]
    return Patterns.of(dataset, [[dataset.numbers[item] for item in patterns[at]] for at in known]), known


def covers_by_name(dataset: Dataset, patterns: Named) -> Covers:
    found, positions = known_patterns(dataset, patterns)
    theirs = covers_of(index_of(dataset), found.indptr, found.items)
    covers = Covers(np.zeros((len(patterns), theirs.bits.shape[1]), np.uint64), np.zeros(len(patterns), np.int64))
    covers.bits[positions], covers.supports[positions] = theirs
    return covers


def features(dataset: Dataset, patterns: Named) -> "csr_array":
    """A 1 where a row holds a pattern."""
    from scipy.sparse import csc_array

    covers = covers_by_name(dataset, patterns)
    rows, ends = (
        listed(covers, rows_by_place(index_of(dataset))),
        np.cumulative_sum(covers.supports, include_initial=True),
    )
    ends = ends.astype(np.int32) if ends[-1] < 2**31 else ends  # scikit-learn wants 32 bits
    return csc_array((np.ones(len(rows), np.float32), rows, ends), shape=(dataset.n_rows, len(patterns))).tocsr()

"""The peers of safe pattern pruning: the explicit route with adelie, and boosting."""

import warnings
from typing import Any

import numba
import numpy as np

from patternwell.bits import list_bits
from patternwell.lasso import columns
from patternwell.lasso.path import Path
from patternwell.lasso.rule import Search
from patternwell.lasso.trees.tree import tree_of
from patternwell.specs.fits import FitSpec


def all_columns(dataset: Any, spec: FitSpec, most: int) -> np.ndarray:
    """Every distinct column, as bitsets. The product's own tree, with nothing pruned, is the fastest miner to hand."""
    tree, n = tree_of(dataset, spec, 2**32), dataset.n_rows
    found = columns.renewed(columns.only_intercept(n, tree.width), np.zeros(1, np.int64), most // 2 + 1, 0.0)
    tree.walk(Search(np.ones(-(-n // 64) * 64), n, 0.0, 0.0), found)
    assert found.state.bar == 0, "there are more columns than `most`"
    return found.bits[1 : found.state.n_used]


def adelie_path(bits: np.ndarray, y: np.ndarray, loss: str, lambdas: np.ndarray, tol: float) -> float:
    """Returns the last objective. adelie's `tol` bounds the change in one pass, and is 1e-7 by default."""
    import adelie
    from scipy.sparse import csc_matrix

    n, indptr = len(y), np.concatenate([[0], np.cumsum(np.bitwise_count(bits).sum(axis=1))]).astype(np.int32)
    indices = np.empty(indptr[-1], np.int32)
    _list_rows(bits, indices, indptr)
    matrix = csc_matrix((np.ones(len(indices)), indices, indptr), shape=(n, len(bits)))
    matrix.has_canonical_format = True
    family = adelie.glm.gaussian(y) if loss == "squared" else adelie.glm.binomial((y + 1) / 2)
    with warnings.catch_warnings(action="ignore"):
        state = adelie.grpnet(
            adelie.matrix.sparse(matrix),
            family,
            lmda_path=lambdas / n,
            early_exit=False,
            tol=tol,
            irls_tol=tol,
            progress_bar=False,
        )
    w = state.betas[-1].toarray().ravel()
    f = matrix[:, w != 0] @ w[w != 0] + state.intercepts[-1]
    total = np.sum((y - f) ** 2) / 2 if loss == "squared" else np.logaddexp(0, -y * f).sum()
    return float(total + lambdas[-1] * np.abs(w).sum())


@numba.njit("void(uint64[:, ::1], int32[::1], int32[::1])")
def _list_rows(bits: np.ndarray, indices: np.ndarray, indptr: np.ndarray) -> None:
    for column in range(len(bits)):
        list_bits(bits[column], indices, np.int64(indptr[column]))


class Boosting(Path):
    """The slides' baseline: each search of the tree adds the one most violating pattern. All else is the product's."""

    def search_tree(self, search: Search) -> bool:
        held = len(self._bits)
        self._walk(search, np.arange(held), quota=1, bar=1.0)
        return True

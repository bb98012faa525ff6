"""The rule is safe: what it prunes has weight 0 in the optimal model, however rough the dual point."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset, losses
from patternwell.lasso import columns
from patternwell.lasso.languages.itemsets import ItemsetTree
from patternwell.lasso.rule import Search, prunes_subtree, screens_node
from patternwell.specs.fits import FitSpec
from tests.lasso.oracle import LOSSES, itemset_covers, loss_and_slope, matrix_of, random_problem, solve


def ball(matrix, y, loss, l1, rough_l1):
    """A feasible dual point and its radius at λ, from the optimum at another λ."""
    _, w, intercept = solve(matrix, y, loss, rough_l1)
    value, slope = loss_and_slope(loss, y, matrix @ w + intercept)
    scale = l1 / max(l1, np.abs(matrix.T @ slope).max())
    gap = value + l1 * np.abs(w).sum() - losses.dual_value(losses.BY_NAME[loss], y, -slope, scale)
    assert gap > -1e-7
    return Search(
        np.pad(-slope * scale / l1, (0, 64)),
        len(y),
        np.sqrt(2 * (gap + 1e-7)) / l1 / (2 if loss == "logistic" else 1),
        1.0,
    )


@given(st.integers(0, 10**6), st.sampled_from(LOSSES), st.floats(0.1, 0.9), st.sampled_from([1.0, 1.01, 1.1, 0.95]))
def test_no_pruned_subtree_held_an_active_pattern(seed, loss, fraction, roughness):
    rows, y = random_problem(loss, seed, n_rows=30, n_items=6)
    covers = itemset_covers(rows, 4)
    matrix = matrix_of(covers.values(), len(rows))
    l1 = fraction * np.abs(matrix.T @ (y - y.mean())).max() / (2 if loss == "logistic" else 1)
    search = ball(matrix, y, loss, l1, l1 * roughness)
    active = {frozenset(np.flatnonzero(column)) for column in matrix.T[np.abs(solve(matrix, y, loss, l1)[1]) > 1e-6]}
    assert active

    pruned = 0
    for pattern, cover in covers.items():
        theta = search.theta[list(cover)]
        if prunes_subtree(search, 1.0, theta[theta > 0].sum(), -theta[theta < 0].sum(), len(cover)):
            pruned += 1
            assert not any(frozenset(covers[other]) in active for other in covers if set(pattern) <= set(other))
        assert not (screens_node(search, 1.0, theta.sum(), len(cover)) and frozenset(cover) in active)
    assert pruned or roughness != 1 or fraction < 0.5

    # The real walk, which prunes as it goes, still reaches every active column.
    tree = ItemsetTree(Dataset.from_rows(rows), FitSpec(max_length=4), 0)
    found = columns.renewed(columns.only_intercept(len(rows), tree.width), np.zeros(1, np.int64), 1000, 0.0)
    tree.walk(search, found)
    reached = [tree.describe(pattern)["items"] for pattern in found.patterns[1 : found.counts[columns.USED]]]
    assert active <= {frozenset(covers[tuple(items)]) for items in reached}

"""Exactness without a normaliser: given its other items, each item is in a pattern with a known probability."""

import numpy as np
import pytest

from patternwell import Dataset, sample


def generated(n_rows, n_columns, skew):
    rng = np.random.default_rng(0)
    hidden = rng.random((n_rows, 1)) < 0.4
    values = np.where(rng.random((n_rows, n_columns)) < skew, hidden, rng.integers(0, 4, (n_rows, n_columns)))
    matrix = (values[:, :, None] == np.arange(4)).reshape(n_rows, -1)
    rows = [[f"{item:03}" for item in np.flatnonzero(row)] for row in matrix]
    return matrix, hidden[:, 0], Dataset.from_rows(rows, hidden[:, 0].astype(int).tolist())


SKEWED, UNIFORM = generated(4000, 30, 0.6), generated(600, 40, 0.0)


def z_score(data, drawn, weigh):
    """`weigh` takes arrays of supports, positive supports, lengths and Σ log(1 − frq(e))."""
    matrix, positive, _ = data
    rarity, scores = np.log1p(-matrix.mean(0)), []
    for pattern in drawn:
        inside = np.isin(np.arange(matrix.shape[1]), [int(item) for item in pattern])
        misses = (~matrix[:, inside]).sum(1)
        own, added, dropped = [], [], []
        for group in (True, positive):
            own.append(np.sum((misses == 0) & group))
            added.append(matrix[(misses == 0) & group].sum(0))
            dropped.append(own[-1] + (~matrix[(misses == 1) & group]).sum(0))
        sign = np.where(inside, -1, 1)
        flipped = np.where(inside, dropped, added).astype(float)
        other = weigh(*flipped, len(pattern) + sign, rarity[inside].sum() + sign * rarity)
        here = weigh(*np.array(own, float), len(pattern), rarity[inside].sum())
        scores.append(np.sum(inside - np.where(inside, here, other) / (here + other)))
    return np.sum(scores) / np.sqrt(np.sum(np.square(scores)))


NEGATIVES = (~SKEWED[1]).sum()
CASES = [
    (SKEWED, "frq^4", {}, lambda s, p, n, r: s**4 * (n >= 2)),
    (SKEWED, "area*frq^2", {"max_length": 5}, lambda s, p, n, r: n * s**3 * (n >= 2) * (n <= 5)),
    (SKEWED, "rare*frq^2", {}, lambda s, p, n, r: s**3 * np.exp(r) * (n >= 2)),
    (SKEWED, "dscr*frq", {}, lambda s, p, n, r: s * p * (NEGATIVES - s + p) * (n >= 2)),
    (SKEWED, "frq^2", {"min_support": 300}, lambda s, p, n, r: s**2 * (s >= 300) * (n >= 2)),
    (UNIFORM, "frq^4", {}, lambda s, p, n, r: s**4 * (n >= 2)),
    (UNIFORM, "rare*frq^2", {}, lambda s, p, n, r: s**3 * np.exp(r) * (n >= 2)),
]


@pytest.mark.parametrize(("data", "name", "constraints", "weigh"), CASES, ids=[f"{c[1]} {c[2]}" for c in CASES])
def test_items_have_their_conditional_probabilities(data, name, constraints, weigh):
    drawn = sample(data[2], name, n=2500, seed=1, constraints=constraints)
    assert abs(z_score(data, drawn, weigh)) < 4


def test_it_notices_a_small_bias():
    drawn = sample(SKEWED[2], {"factors": [{"power": 4}], "prior": {"default": 1.1}}, n=2500, seed=1)
    assert abs(z_score(SKEWED, drawn, CASES[0][3])) > 4

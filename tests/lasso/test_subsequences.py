import json
import random
from itertools import combinations, groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import fit, read
from patternwell.patterns.language import rows_of_descriptions
from tests.data.helpers import lines
from tests.lasso.oracle import LOSSES, assert_model_has_its_objective, assert_optimal, matrix_of, response, stored_nodes


def dataset_of(rows, targets=None):
    return read(json.dumps({"rows": rows, "targets": targets}).encode(), format="sequences")


def brute_force(rows, max_length):
    """A pattern is what any choice of a row's (event, item) pairs leaves."""
    covers = {}
    for at, row in enumerate(rows):
        pairs = [(time, item) for time, event in enumerate(row) for item in sorted(set(event))]
        for size in range(1, max_length + 1):
            for chosen in combinations(pairs, size):
                pattern = tuple(tuple(item for _, item in event) for _, event in groupby(chosen, lambda pair: pair[0]))
                covers.setdefault(pattern, set()).add(at)
    return covers


@given(
    st.lists(st.lists(st.lists(st.sampled_from("abc"), max_size=3), max_size=5), min_size=1, max_size=5),
    st.integers(1, 5),
    st.integers(1, 2),
)
def test_each_subsequence_is_one_node_with_the_right_rows(rows, max_length, min_support):
    dataset = dataset_of(rows)
    nodes = stored_nodes(dataset, max_length=max_length, min_support=min_support)
    expected = {pattern: cover for pattern, cover in brute_force(rows, max_length).items() if len(cover) >= min_support}
    assert ({tuple(map(tuple, term["sequence"])): cover for term, cover in nodes}, len(nodes)) == (
        expected,
        len(expected),
    )
    covers = rows_of_descriptions(dataset, [term for term, _ in nodes])
    assert [{row for row in range(5) if int(cover[0]) >> row & 1} for cover in covers] == [cover for _, cover in nodes]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("options", [{}, {"l2": 0.5, "min_support": 2}, {"cache_mb": 0}], ids=str)
def test_paths_reach_the_optimum(loss, options):
    rng = random.Random(0)
    rows = [[rng.sample("abcdef", rng.choice([1, 1, 2])) for _ in range(rng.randint(0, 6))] for _ in range(50)]
    covers = brute_force(rows, 3)
    y = response(loss, 2.0 * np.isin(np.arange(50), list(covers[("b",), ("a",)])), np.random.default_rng(0))
    result = fit(dataset_of(rows, y.tolist()), loss=loss, n_lambdas=5, tol=1e-9, cv=3, **options)
    matrix = matrix_of(covers.values(), 50, result.spec.min_support)
    assert_optimal(result, matrix, y, every=2)
    assert_model_has_its_objective(result, rows, y, matrix)
    assert loss != "squared" or result.model(2).terms[0]["text"] == "b → a"


@pytest.mark.parametrize(
    ("training", "new"),
    [
        ("up x y / down y x / up x z y / down y z", "x y / y x"),
        ("up x y / down y x / up x z y / down y z", "up x y / down y x"),
        ("1 1 0 / 0 0 1 / 1 1 2 0 / 0 0 2", "0 1 0 / 1 0 1"),
    ],
)
def test_a_label_in_a_new_row_is_never_taken_for_an_event(training, new):
    model = fit(read(lines(training), format="sequences", target=1), cv=0).model(-1)
    assert [prediction["value"] for prediction in model.predict(lines(new))] in (["up", "down"], ["1", "0"])

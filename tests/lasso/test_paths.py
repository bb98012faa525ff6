import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset, fit
from tests.lasso.oracle import (
    LOSSES,
    assert_model_has_its_objective,
    assert_optimal,
    itemset_covers,
    matrix_of,
    random_problem,
    response,
)


def check(rows, y, every=1, **options):
    result = fit(Dataset.from_rows(rows, y.tolist()), cv=0, tol=1e-9, **options)
    covers = itemset_covers(rows, result.spec.max_length)
    matrix = matrix_of(covers.values(), len(rows), result.spec.min_support)
    assert_optimal(result, matrix, y, every)
    assert_model_has_its_objective(result, rows, y, matrix)
    for term in result.model(-1).terms:
        cover = covers[tuple(term["items"])]
        assert term["support"] == len(cover) >= result.spec.min_support
        assert tuple(term["items"]) == min((p for p in covers if covers[p] == cover), key=lambda p: (len(p), p))
    return result


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("l2", [0, 0.7])
@pytest.mark.parametrize("n_lambdas", [2, 5, 10, 100])
def test_fine_and_coarse_grids_reach_the_optimum(loss, l2, n_lambdas):
    result = check(*random_problem(loss), every=1 + n_lambdas // 4, loss=loss, l2=l2, n_lambdas=n_lambdas)
    assert [point["lambda"] for point in result.path] == pytest.approx(
        np.geomspace(1, 0.01, n_lambdas) * result.lambda_max
    )
    assert result.path[0]["n_active"] == 0


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "options",
    [
        {"max_length": 1},
        {"max_length": 9},
        {"min_support": 6},
        {"lambdas": [1e3, 2, 0.004]},
        {"cache_mb": 0},
        {"cache_mb": 0, "l2": 5},
    ],
    ids=str,
)
def test_options(loss, options):
    check(*random_problem(loss, seed=1), every=50 if "lambdas" not in options else 1, loss=loss, **options)


@pytest.mark.parametrize("loss", LOSSES)
def test_rare_items_and_more_rows_than_one_chunk(loss):
    rng = np.random.default_rng(2)
    rows = [[f"common{k}" for k in range(3) if rng.random() < 0.7] for _ in range(7000)]
    for row in rows[:60]:
        row += [f"rare{k}" for k in range(4) if rng.random() < 0.6]
    for k, row in enumerate(rows[100:380]):
        row.append(f"filler{k % 70}")
    signal = np.array(
        [6.0 * ({"rare0", "rare1"} <= set(row)) - 9 * ({"rare2", "rare3", "common0"} <= set(row)) for row in rows]
    )
    result = check(rows, response(loss, signal, rng), every=9, loss=loss, n_lambdas=5, lambda_min_ratio=0.1)
    assert loss != "squared" or any(term["items"] == ["rare0", "rare1"] for term in result.model(-1).terms)


@given(
    rows=st.lists(st.sets(st.sampled_from("abcde")), min_size=2, max_size=14),
    loss=st.sampled_from(LOSSES),
    l2=st.sampled_from([0, 0, 1e-3, 3]),
    data=st.data(),
)
def test_any_small_problem_however_degenerate(rows, loss, l2, data):
    values = st.integers(-3, 3) if loss == "squared" else st.sampled_from([-1, 1])
    y = np.array([-1, 1, *data.draw(st.lists(values, min_size=len(rows) - 2, max_size=len(rows) - 2))], float)
    check([sorted(row) for row in rows], y, every=2, loss=loss, l2=l2, n_lambdas=4, lambda_min_ratio=1e-3)


def test_a_huge_mean_changes_the_intercept_alone():
    rows, y = random_problem("squared")
    y = np.round(y * 64) / 64
    plain, shifted = (fit(Dataset.from_rows(rows, (y + shift).tolist()), cv=0, tol=1e-10) for shift in (0, 2.0**30))
    assert [point["objective"] for point in shifted.path] == pytest.approx(
        [point["objective"] for point in plain.path], rel=1e-9
    )

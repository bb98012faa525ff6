import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset, collect
from patternwell.errors import EmptyCollection
from tests.collections.oracle import holders, rows_of_letters


def check(rows, k):
    closed = set()
    for row in map(frozenset, rows):  # the closed sets are the intersections of rows
        closed |= {row} | {row & other for other in closed}
    supports = {tuple(sorted(one)): len(holders(rows, one)) for one in closed if len(one) > 1}
    found = collect(Dataset.from_rows(rows, [at % 3 for at in range(len(rows))]), top_k_closed=k)
    assert [supports[pattern] for pattern in found] == sorted(supports.values(), reverse=True)[:k]
    assert not found.exact_sample


@given(rows_of_letters, st.integers(1, 150), st.booleans())
def test_closed_sets_are_those_of_brute_force(rows, k, one_in_all):
    check([row | {"z"} for row in rows] if one_in_all else rows, k)


@pytest.mark.parametrize("k", [5, 60, 400, 20_000])
@pytest.mark.parametrize("seed", range(3))
def test_so_they_are_where_most_items_have_no_bitset(seed, k):
    rng = random.Random(seed)
    rows = [[f"i{item}" for item in range(90) if rng.random() < 0.9 / (item + 1) ** 1.2] for _ in range(700)]
    check(rows + [["i0", "x", "y"]] * 9, k)


def test_rows_of_one_item_have_none():
    with pytest.raises(EmptyCollection, match="two items"):
        collect(Dataset.from_rows([["a"], ["b"]]), top_k_closed=3)


@pytest.mark.parametrize("seed", range(4))
def test_so_they_are_where_rare_items_come_together_and_most_children_repeat_a_set(seed):
    """Repeats make the guess at the k-th support too high."""
    rng = random.Random(seed)
    bundles = [{f"i{rng.randrange(60)}" for _ in range(rng.randint(1, 9))} for _ in range(25)]
    weights = [1 / (at + 1) ** 2 for at in range(25)]
    rows = [set().union(*rng.choices(bundles, weights, k=rng.randint(1, 3))) for _ in range(800)]
    for k in (1, 3, 10, 30, 100, 300):
        check(rows, k)


def test_so_they_are_where_one_rare_item_is_far_rarer_than_another():
    check([["a"]] * 3000 + [["r"]] * 40 + [["v", "r"], ["v", "a"]], 99)

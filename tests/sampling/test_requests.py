import math
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset, measure, sample, wide
from patternwell.errors import EmptyDistribution, InvalidSpec, MemoryLimit
from patternwell.specs.sampling import SampleSpec, paper_sample_size
from tests.sampling.oracle import dense, sparse

DENSE = dense()


@pytest.mark.parametrize("oracle", [DENSE, sparse()], ids=["dense", "sparse"])
def test_measures_match_a_count_by_hand(oracle):
    for row in sample(oracle.dataset, "frq", n=300, seed=1).table().iter_rows(named=True):
        pattern = tuple(row["items"])
        holders = oracle.holders[pattern]
        lift = oracle.frq(pattern) / math.prod(oracle.frq((item,)) for item in pattern)
        assert (row["support"], row["frequency"]) == (len(holders), len(holders) / len(oracle.rows))
        assert (row["lift"], row["log_lift"]) == pytest.approx((lift, math.log(lift)))
        assert row["class_support"]["yes"] == sum(oracle.labels[at] == "yes" for at in holders)


def test_a_lift_past_the_range_of_a_float_is_null_and_keeps_its_logarithm():
    row = sample(Dataset.from_rows([range(3000), ["x"]]), "frq", n=1, seed=1).table().row(0, named=True)
    assert row["lift"] is None
    assert row["log_lift"] == pytest.approx((len(row["items"]) - 1) * math.log(2))


def test_min_frequency_is_the_decimal_that_was_typed():
    dataset = Dataset.from_rows([["tea", "jam"]] * 7 + [["oat"]] * 93)
    assert set(sample(dataset, constraints={"min_frequency": 0.07})) == {("jam", "tea")}


@pytest.mark.parametrize(
    ("options", "error", "param", "words"),
    [
        ({"distribution": "freq"}, InvalidSpec, "distribution", "frq^2"),
        ({"distribution": {"factors": [{"negate": True}]}}, InvalidSpec, "distribution", "not negated"),
        ({"distribution": {"factors": [{"power": 9}]}}, InvalidSpec, "distribution.factors.0.power", "8"),
        (
            {"distribution": {"factors": [{"class": "x"}]}},
            InvalidSpec,
            "distribution.factors.0.class",
            "'maybe'",
        ),
        ({"distribution": "dscr"}, InvalidSpec, "positive_class", "'yes'"),
        ({"sed": 1}, InvalidSpec, "sed", "unknown field"),
        ({"seed": 2**53}, InvalidSpec, "seed", "less than"),
        ({"constraints": {"include": ["aa"]}}, InvalidSpec, "constraints.include", "Did you mean 'a'"),
        (
            {"constraints": {"include": ["a"], "exclude": ["a"]}},
            EmptyDistribution,
            "constraints.exclude",
            "both",
        ),
        ({"constraints": {"include": ["h", "x"]}}, EmptyDistribution, "constraints", "include"),
        ({"constraints": {"min_length": 9}}, EmptyDistribution, "constraints", "min_length (9)"),
        (
            {"constraints": {"min_length": 4, "max_length": 3}},
            EmptyDistribution,
            "constraints.max_length",
            "4",
        ),
        (
            {"constraints": {"min_support": 6, "min_length": 3}},
            EmptyDistribution,
            "constraints",
            "min_support (6)",
        ),
        (
            {"distribution": {"factors": [{"power": 8}]}, "method": "enumerate"},
            MemoryLimit,
            "method",
            "512 MB",
        ),
    ],
)
def test_a_bad_request_names_what_to_change(options, error, param, words):
    with pytest.raises(error) as caught:
        sample(DENSE.dataset, **options)
    assert caught.value.param == param
    assert words in caught.value.detail


def test_rows_of_one_item_have_no_patterns():
    with pytest.raises(EmptyDistribution, match="no row has more than 1"):
        sample(Dataset.from_rows([["a"], ["b"]]))


@pytest.mark.parametrize(
    ("given_constraints", "lengths"),
    [({"min_length": 7}, (7, None)), ({"max_length": 1}, (1, 1)), ({"max_length": None}, (2, None))],
)
def test_a_names_own_constraints_yield_to_the_request(given_constraints, lengths):
    spec = SampleSpec.parse({"constraints": given_constraints}).resolved(DENSE.dataset.info)
    assert (spec.constraints.min_length, spec.constraints.max_length) == lengths
    assert SampleSpec.parse(spec.model_dump()).resolved(DENSE.dataset.info) == spec


@pytest.mark.parametrize(("rows", "length", "k"), [(3196, 37, 430), (67557, 43, 689), (1024, 3, 30), (1, 5, 0)])
def test_the_papers_sample_size(rows, length, k):
    assert paper_sample_size(DENSE.dataset.info.model_copy(update={"n_rows": rows, "n_entries": rows * length})) == k


@given(st.floats(1e-70, 1e70), st.integers(-20, 20), st.integers(1, 8))
def test_a_root_is_a_tight_upper_bound_and_the_logarithm_is_accurate(m, blocks, p):
    value = Decimal(m) * Decimal(2) ** (256 * blocks)
    root = wide.root((m, 256.0 * blocks), p)
    assert 1 < Decimal(root[0]) * Decimal(2) ** int(root[1]) / value ** (Decimal(1) / p) < Decimal("1.0000011")
    assert wide.log((m, 256.0 * blocks)) == pytest.approx(float(value.ln()), rel=1e-14, abs=1e-15)


def test_any_patterns_can_be_measured_and_their_rows_listed():
    table = measure(DENSE.dataset, [["b", "a", "a"], ["h", "x"], ["a", "nope"], ["nope"]])
    assert table.select("items", "support", "unseen").rows() == [
        (["a", "b"], 8, []),
        (["h", "x"], 0, []),
        (["a", "nope"], 0, ["nope"]),
        (["nope"], 0, ["nope"]),
    ]
    assert table["lift"].to_list() == [pytest.approx(8 * 14 / (9 * 10)), 0, None, None]
    assert DENSE.dataset.rows_containing(["a", "b"]).tolist() == DENSE.holders["a", "b"]
    assert measure(DENSE.dataset, []).height == 0
    with pytest.raises(InvalidSpec, match="list of one or more"):
        measure(DENSE.dataset, ["ab"])


@pytest.mark.parametrize(("n_rows", "floor"), [(2, 1), (100, 1), (450, 5), (1000, 10), (100_000, 10), (10**6, 100)])
def test_the_default_minimum_support_scales_with_the_rows(n_rows, floor):
    spec = SampleSpec(n=1).resolved(DENSE.dataset.info.model_copy(update={"n_rows": n_rows}))
    assert spec.constraints.min_support == floor

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset, Sampler, sample
from patternwell.errors import EmptyDistribution
from patternwell.sampling.plan.anchors import anchored_plan
from patternwell.sampling.plan.tables import TableBudget, with_tables
from patternwell.sampling.plan.tree import Tree
from tests.sampling.oracle import ALPHA, PAPER_NAMES, Oracle, dense, p_value, sparse

DENSE, SPARSE = dense(), sparse()
WEIGHTS = {"a": 0.2, "c": 3.5, "e": 0, "h": 7}
OBJECTS = [
    {"factors": [{"power": 2}], "prior": {"weights": WEIGHTS, "default": 0.8}},
    {"factors": [{"power": 3}], "prior": {"combine": "sum", "weights": WEIGHTS, "default": 0.1}},
    {"factors": [{"class": "yes", "power": 2}, {"class": "no", "negate": True, "power": 2}]},
    {"factors": [{"class": "yes"}, {"class": "no"}, {"class": "maybe", "negate": True}]},
    {"factors": [{"power": 1}, {"negate": True}], "prior": {"combine": "sum"}},
    {"factors": [{"power": 8}], "prior": {"damping": 1}},
]
CONSTRAINTS = [
    {"min_length": 1, "max_length": 1},
    {"max_length": 3},
    {"min_length": 6},
    {"min_length": 3, "max_length": 4},
    {"min_support": 3},
    {"min_frequency": 0.14, "min_length": 3},
    {"include": ["c"]},
    {"include": ["a", "d"], "exclude": ["g"], "max_length": 4},
    {"exclude": ["b"], "min_support": 2},
]


def with_plan(oracle, distribution, constraints, shape, tables):
    """A sampler held to one plan: so many splits, or anchored; with all tables or none."""
    spec = {"distribution": distribution, "constraints": constraints, "positive_class": "yes"}
    sampler = Sampler(oracle.dataset, spec)
    method = sampler.components[0]
    tree = Tree(method.problem, 2**24)
    if shape == "anchored" and len(method.problem.factors.positives) > 1:
        plan = anchored_plan(method.problem)
    else:
        for _ in range(0 if shape == "anchored" else shape):
            tree.grow(tree.work + 1)
        plan = tree.plan()
    plan = with_tables(method.problem, plan, TableBudget(1e30 if tables else 0, 2**20))
    method.plan = lambda level: plan
    return sampler


@pytest.mark.parametrize("method", ["cftp", "cftp_paper", "enumerate"])
@pytest.mark.parametrize("distribution", PAPER_NAMES + OBJECTS[:5], ids=str)
def test_every_distribution_and_method(distribution, method):
    drawn = sample(DENSE.dataset, distribution, n=70_000, seed=1, method=method, positive_class="yes")
    assert p_value(drawn, DENSE.weights(distribution)) > ALPHA


@pytest.mark.parametrize("shape", [0, 1, 5, 30, "anchored"])
@pytest.mark.parametrize("distribution", PAPER_NAMES + OBJECTS, ids=str)
def test_plans_of_any_depth(distribution, shape):
    for tables in (True, False):
        drawn = with_plan(DENSE, distribution, {}, shape, tables).draw(20_000 if tables else 3_000, seed=2)
        assert p_value(drawn, DENSE.weights(distribution)) > ALPHA


@pytest.mark.parametrize("constraints", CONSTRAINTS, ids=str)
@pytest.mark.parametrize("distribution", ["frq", "frq^3", "area*frq", "rare*frq", "dscr*frq", *OBJECTS[:3]], ids=str)
def test_constraints(distribution, constraints):
    expected = DENSE.weights(distribution, constraints)
    for shape in (0, 2, 30, "anchored"):
        drawn = with_plan(DENSE, distribution, constraints, shape, tables=True).draw(10_000, seed=3)
        assert p_value(drawn, expected) > ALPHA
    options = {"constraints": constraints, "positive_class": "yes", "method": "enumerate"}
    assert p_value(sample(DENSE.dataset, distribution, n=10_000, seed=4, **options), expected) > ALPHA


@pytest.mark.parametrize("constraints", [{}, {"max_length": 3, "min_support": 2}, {"include": ["s"]}], ids=str)
@pytest.mark.parametrize("distribution", ["frq", "frq^2", "area*frq", "rare*frq", "dscr*frq+"])
def test_items_in_the_tail(distribution, constraints):
    expected = SPARSE.weights(distribution, constraints)
    for shape, tables in product((0, 1, 30, "anchored"), (True, False)):
        sampler = with_plan(SPARSE, distribution, constraints, shape, tables)
        assert len(sampler.components[0].problem.rows.tails) or "include" in constraints
        assert p_value(sampler.draw(10_000 if tables else 2_000, seed=5), expected) > ALPHA


def test_a_mixture_gives_each_component_its_share():
    parts = [("frq^3", 2, {}), ("rare*frq^2", 1, {"max_length": 3}), ("dscr", 0.5, {})]
    mixture = [{"distribution": name, "weight": share, "constraints": own} for name, share, own in parts]
    expected = {}
    for name, share, own in parts:
        weights = DENSE.weights(name, own | {"min_support": 2})
        for pattern, weight in weights.items():
            expected[pattern] = expected.get(pattern, 0) + share * weight / sum(weights.values())
    options = {"constraints": {"min_support": 2}, "positive_class": "yes"}
    assert p_value(sample(DENSE.dataset, {"mixture": mixture}, n=80_000, seed=6, **options), expected) > ALPHA


@given(
    rows=st.lists(st.sets(st.sampled_from("abcdefg")), min_size=2, max_size=12),
    name=st.sampled_from(PAPER_NAMES),
    lengths=st.lists(st.integers(1, 5), min_size=2, max_size=2).map(sorted),
    min_support=st.integers(1, 3),
)
def test_any_small_data_is_sampled_exactly_or_proved_empty(rows, name, lengths, min_support):
    oracle = Oracle(rows, [["yes", "no"][at % 2] for at in range(len(rows))])
    constraints = {"min_length": lengths[0], "max_length": lengths[1], "min_support": min_support}
    if expected := oracle.weights(name, constraints):
        assert p_value(sample(oracle.dataset, name, n=5_000, seed=7, constraints=constraints), expected) > ALPHA
    else:
        with pytest.raises(EmptyDistribution):
            sample(oracle.dataset, name, n=1, constraints=constraints)


def long_row_share(distribution, method):
    rows = [[f"long{k}" for k in range(20)]] + [[f"short{k}" for k in range(8)]] * 1000 + [["x", "y"]] * 4
    dataset = Dataset.from_rows(rows, ["yes"] * 1001 + ["no"] * 4)
    drawn = sample(dataset, distribution, n=20_000, seed=8, method=method)
    return np.mean([pattern[0].startswith("long") for pattern in drawn])


@pytest.mark.parametrize("method", ["cftp", "cftp_paper", "enumerate"])
def test_the_skewed_case_that_exposes_a_wrong_negative_bound(method):
    expected = (2**20 - 21) / (2**20 - 21 + 1000 * (2**8 - 9))
    assert expected == pytest.approx(0.809, abs=5e-4)
    assert long_row_share("dscr", method) == pytest.approx(expected, abs=0.012)


def test_the_skewed_case_notices_a_bias():
    assert long_row_share("dscr*frq+", "cftp") < 0.1


def test_the_chi_square_test_notices_rows_drawn_by_the_wrong_weight():
    """With its roots set to 1, a plan proposes rows as before but no longer corrects for it."""
    sampler = with_plan(DENSE, "frq^2", {}, 0, tables=True)
    sampler.components[0].plan(0).slots["root"] = 1.0
    assert p_value(sampler.draw(20_000, seed=2), DENSE.weights("frq^2")) < ALPHA


def test_the_chi_square_test_notices_a_tenth_more_weight_on_one_item():
    biased = {"factors": [{"power": 2}], "prior": {"weights": {"d": 1.1}}}
    assert p_value(sample(DENSE.dataset, biased, n=150_000, seed=1), DENSE.weights("frq^2")) < ALPHA


@pytest.mark.parametrize("name", ["frq", "frq^4", "area*frq"])
def test_rows_of_thousands_of_items_do_not_overflow(name):
    dataset = Dataset.from_rows([range(3000), range(3000), range(2990, 3010)])
    lengths = np.diff(sample(dataset, name, n=400, seed=9).indptr)
    assert lengths.mean() == pytest.approx(1500, abs=6)
    assert lengths.std() == pytest.approx(3000**0.5 / 2, rel=0.15)


def test_a_huge_row_that_cannot_qualify_does_not_hide_the_others():
    rows = [range(3000), *([item] for item in range(3000)), ["a", "b"], ["a", "b"]]
    drawn = sample(Dataset.from_rows(rows), "frq", n=20, seed=1, constraints={"min_support": 2})
    assert set(drawn) == {("a", "b")}


def test_tiny_weights_do_not_underflow():
    spec = {"factors": [{"power": 2}], "prior": {"default": 1e-30, "weights": {"0": 3e-30}}}
    drawn = sample(Dataset.from_rows([range(40)]), spec, n=4000, seed=1, constraints={"min_length": 20})
    assert {len(pattern) for pattern in drawn} == {20}
    assert np.mean(["0" in pattern for pattern in drawn]) == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(
    ("name", "meaning", "constraints"),
    [
        ("common", {"factors": [{}]}, {"max_length": 3, "min_support": 5}),
        ("surprising", {"factors": [{"power": 2}], "prior": {"damping": 5}}, {"max_length": 4, "min_support": 3}),
        (
            "discriminative",
            {"factors": [{"class": "yes", "power": 2}, {"class": "no", "negate": True, "power": 8}]},
            {"max_length": 4},
        ),
    ],
)
def test_the_names_for_tasks_mean_what_the_docs_say(name, meaning, constraints):
    assert p_value(sample(SPARSE.dataset, name, n=20_000, seed=1), SPARSE.weights(meaning, constraints)) > ALPHA


@pytest.mark.parametrize("distribution", ["frq", "frq^3", "area", "rare*frq", "dscr"])
def test_cells_that_are_capped_by_the_minimum_support(distribution):
    """Long rows that share little, so every frequent pattern is short."""
    rng = np.random.default_rng(0)
    rows = [[f"{column}={value}" for column, value in enumerate(row)] for row in rng.integers(0, 3, (40, 24))]
    oracle = Oracle(rows + rows[:3], ["yes", "no"] * 21 + ["no"], min_support=5)
    for shape, tables in ((150, True), (150, False), (900, True)):
        sampler = with_plan(oracle, distribution, {"min_support": 5, "min_length": 1}, shape, tables)
        cells = sampler.components[0].plan(0).cells
        assert (cells["capped"] & (cells["bound"][:, 0] > 0)).any()
        expected = oracle.weights(distribution, {"min_support": 5, "min_length": 1})
        assert p_value(sampler.draw(20_000 if tables else 1_000, seed=1), expected) > ALPHA


@pytest.mark.parametrize("constraints", [{"min_support": 8}, {"min_support": 4, "include": ["0=0"]}], ids=str)
def test_a_dataset_whose_frequent_patterns_are_all_short(constraints):
    rows = [
        [f"{column}={value}" for column, value in enumerate(row)]
        for row in np.random.default_rng(1).integers(0, 3, (60, 16))
    ]
    oracle = Oracle(rows, ["yes", "no"] * 30, constraints["min_support"])
    sampler, expected = (
        Sampler(oracle.dataset, {"distribution": "area", "constraints": constraints}),
        oracle.weights("area", constraints),
    )
    problem = sampler.components[0].problem
    assert problem.prior.longest + len(problem.required) == max(map(len, expected))
    assert p_value(sampler.draw(20_000, seed=1), expected) > ALPHA

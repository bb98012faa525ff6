"""Association rules against brute force, and as a user meets them."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import patternwell
from patternwell import Dataset, associations
from patternwell.errors import InvalidSpec, WorkLimit
from patternwell.findings.rules import search
from patternwell.findings.rules.ranking import MEASURES
from patternwell.specs.associations import AssociationSpec
from tests.findings.rule_oracle import brute_force

each_measure = pytest.mark.parametrize("rank_by", MEASURES)
TEA = Dataset.from_rows([["tea", "scone"]] * 15 + [["tea"]] * 5 + [["coffee"]] * 30)


def from_matrix(holds, rng):
    """With whole values, some of them losses, so that sums are exact and can tie."""
    dataset = Dataset.from_rows([[f"i{item:02}" for item in np.flatnonzero(row)] for row in holds])
    prices = rng.choice([1, 1, 2, 30], len(dataset.items))
    return replace(dataset, values=1.0 * prices[dataset.indices] * rng.choice([1, 1, 1, 4, -1], len(dataset.indices)))


def tangled(seed, n_rows=300, n_items=10, n_padding=0):
    """Items that copy, combine or cancel earlier ones. Rows of padding make them all rare."""
    rng = np.random.default_rng(seed)
    holds = rng.random((n_rows, n_items)) < rng.uniform(0.1, 0.8, n_items)
    for item in range(3, n_items):
        causes = holds[:, rng.choice(item, rng.integers(1, 4), replace=False)]
        effect = [causes.all(axis=1), causes.any(axis=1), causes.sum(axis=1) % 2 == 1][rng.integers(3)]
        holds[:, item] = np.where(rng.random(n_rows) < rng.choice([0, 0.7, 0.9, 1]), effect, holds[:, item])
    return from_matrix(rng.permutation(np.vstack([holds, np.zeros((n_padding, n_items), bool)])), rng)


def check(dataset, **options):
    found, expected = associations(dataset, **options).entries(), brute_force(dataset, **options)
    assert [(rule["if"], rule["then"]) for rule in found] == [(rule["if"], rule["then"]) for rule in expected], options
    for rule, truth in zip(found, expected, strict=True):
        for field in truth.keys() - {"if", "then"}:
            assert rule[field] == pytest.approx(float(truth[field]), rel=1e-8, abs=1e-300), field
    return found


@each_measure
@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("n_padding", [0, 5000, 70_000])
def test_the_list_is_that_of_brute_force(rank_by, size, n_padding):
    found = check(tangled(3, 1000, n_padding=n_padding), rank_by=rank_by, size=size)
    assert len(found) == size or {len(rule["if"]) for rule in found} == {1, 2, 3}


def test_counts_stay_right_when_a_root_changes_from_whole_bitsets_to_its_own_rows():
    assert len(check(tangled(3, n_rows=1000, n_items=15, n_padding=20_000), size=1000)) > 50


@pytest.mark.parametrize("seed", range(120))
def test_any_request_on_any_data_gets_the_list_of_brute_force(seed, monkeypatch):
    rng = np.random.default_rng([16, seed])
    monkeypatch.setattr(search, "_SLICE_WORK", int(rng.choice([1, 10**9])))  # at 1, the floor rises after each set
    monkeypatch.setattr(search, "_SLICE_NODES", 5)
    dataset = tangled(seed, rng.choice([25, 64, 129, 400]), rng.integers(4, 10), rng.choice([0, 0, 300, 9000]))
    options = {
        "rank_by": MEASURES[seed % 4],
        "size": int(rng.choice([1, 3, 10, 30, 500])),
        "max_length": int(rng.integers(2, 7)),
        "alpha": float(rng.choice([0.001, 0.05, 0.9])),
    }
    items = rng.permutation(dataset.items).tolist()
    if rng.random() < 0.4:
        options["given"] = items[: rng.integers(1, len(items))]
    if rng.random() < 0.4:
        options["then"] = items[rng.integers(len(items)) :]
    check(dataset, **options)


@each_measure
@pytest.mark.parametrize("size", [1, 2, 5, 11, 100])
def test_ties_are_settled_in_the_stated_order(rank_by, size):
    blocks = [["a", "b", "c"], ["d", "e", "f"], ["g", "h"]] * 20 + [["g"], ["a", "d"]] * 20
    dataset = Dataset.from_rows(blocks)
    assert check(replace(dataset, values=np.ones(len(dataset.indices))), rank_by=rank_by, size=size)


def test_a_rule_is_found_whose_items_do_nothing_alone():
    rows = [["a", "b", "c"], ["a"], ["b"], ["c"]] * 40
    assert [(rule["if"], rule["then"]) for rule in check(Dataset.from_rows(rows))] == [(["a", "b"], ["c"])]


def test_an_item_that_adds_nothing_is_in_no_rule():
    rows = [[*row, *bread] for row in [["tea", "scone"], ["coffee"]] * 30 for bread in (["bread"], [])]
    assert [rule["text"] for rule in associations(Dataset.from_rows(rows))] == ["scone → tea"]


def test_no_rule_holds_less_often_than_by_chance():
    rows = [["a"], ["b"]] * 300 + [["a", "b"]] * 70 + [["a", "b", "c"]] * 30 + [["c"]] * 900
    assert not check(Dataset.from_rows(rows), then=["c"])


@pytest.mark.parametrize("binning", ["quantiles", "thresholds"])
@pytest.mark.parametrize("rank_by", MEASURES[:3])
def test_on_a_table_the_two_sides_share_no_column(binning, rank_by):
    rng = np.random.default_rng(0)
    age, town = rng.uniform(0, 90, 600), rng.choice(["Ayr", "Ely"], 600)
    works = np.where((age >= 30) & (age < 60) & (town == "Ely"), "full", rng.choice(["none", "part"], 600))
    frame = pl.DataFrame({"age": age, "town": town, "works": works})
    dataset = patternwell.read(frame, bins=3, binning=binning)
    found = check(dataset, size=100, rank_by=rank_by)
    assert any(len(rule["if"]) > 1 for rule in found)
    for rule in found:
        *conditions, last = rule["conditions"]
        assert last == dataset.conditions[rule["then"][0]]
        assert sorted(one["column"] for one in conditions) == sorted(
            {dataset.conditions[item]["column"] for item in rule["if"]} - {last["column"]}
        )


@pytest.mark.parametrize("options", [{}, {"given": ["i00", "i01"]}, {"then": ["i02"]}], ids=str)
def test_independent_items_seldom_give_a_rule(options):
    rng = np.random.default_rng(0)
    lists = [associations(from_matrix(rng.random((300, 6)) < 0.4, rng), alpha=0.2, **options) for _ in range(200)]
    assert 0 < sum(map(bool, lists)) <= 0.2 * len(lists)


def test_a_lattice_that_outgrows_its_first_room_loses_nothing():
    rng = np.random.default_rng(0)
    holds = rng.random((2000, 40)) < 0.5
    holds[:, 39] = holds[:, 36:39].sum(axis=1) % 2
    (rule,) = associations(from_matrix(holds, rng))
    assert sorted(rule["if"] + rule["then"]) == ["i36", "i37", "i38", "i39"]
    assert rule["confidence"] == 1


@pytest.mark.parametrize(("limit", "most", "length"), [("MAX_WORK", 200_000, 2), ("MAX_BYTES", 200_000, 3)])
def test_a_search_past_a_limit_is_refused_with_a_length_that_works(limit, most, length, monkeypatch):
    monkeypatch.setattr(search, limit, most)
    monkeypatch.setattr(search, "_SLICE_WORK", 1000)
    rng = np.random.default_rng(0)
    dataset = from_matrix(rng.random((500, 40)) < 0.5, rng)
    with pytest.raises(WorkLimit, match=f"set max_length to {length}"):
        associations(dataset)
    assert associations(dataset, max_length=length).notes


def test_a_search_that_passes_the_limit_on_its_way_is_refused(monkeypatch):
    monkeypatch.setattr(search, "MAX_WORK", 1000)
    monkeypatch.setattr(search, "_SLICE_WORK", 1)
    with pytest.raises(WorkLimit, match="too many sets of 2 items"):
        associations(tangled(0), max_length=2)


def test_an_entry_and_the_table_tell_the_same_rule():
    found = associations(TEA)
    (rule,) = json.loads(json.dumps(found.entries()))
    counts = {"support": 15, "if_support": 15, "confidence": 1, "base": 0.4, "lift": 2.5, "leverage": 0.18}
    assert rule == {"text": "scone → tea", "if": ["scone"], "then": ["tea"], **counts, "p_value": rule["p_value"]}
    assert found.table().rows() == [("scone", "tea", 15, 15, 1, 0.4, 2.5, 9, rule["p_value"])]
    assert found.summary() == {"n_rows": 50, "notes": []}


def test_order_lines_rank_by_what_their_items_are_worth():
    lines = [(order, item, 1, 1.5) for order in range(60) for item in ("tea", "scone")]
    lines += [(order, item, 2, 20.0) for order in range(60, 80) for item in ("wine", "cheese")]
    frame = pl.DataFrame(lines, ["order", "item", "quantity", "price"], orient="row")
    dataset = patternwell.read(frame, group_by="order", item_column="item", quantity="quantity", price="price")
    assert associations(dataset, rank_by="value").table()["value"].to_list() == [1600, 180]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([["a", "b"]], "chance"),
        ([["a", "b"]] * 99, "chance"),
        ([["a"]] * 9, "no rule to test"),
        ([[]], "no rule to test"),
    ],
)
def test_finding_nothing_comes_with_its_reason(rows, reason):
    found = associations(Dataset.from_rows(rows))
    assert not found
    assert reason in found.notes[0]
    assert reason in repr(found)
    assert found.table().schema == associations(TEA).table().schema


def test_rows_taken_from_a_dataset_may_lack_some_of_its_items():
    assert check(tangled(1).take(np.arange(0, 300, 2)), size=100)
    assert not associations(TEA.take(np.arange(15, 50)), then=["scone"])


def test_values_whose_sum_would_overflow_are_refused():
    with pytest.raises(InvalidSpec, match="too large to add up"):
        associations(replace(TEA, values=np.full(len(TEA.indices), 1e308)), rank_by="value")


def test_sequences_are_refused():
    with pytest.raises(InvalidSpec, match="holds sequences"):
        AssociationSpec.parse({}).resolved(TEA.info.model_copy(update={"kind": "sequences"}))


def test_a_target_and_weights_change_no_rule_and_get_a_note():
    labelled = Dataset.from_rows(map(TEA.row, range(50)), ["yes", "no"] * 25)
    found = associations(replace(labelled, weights=np.arange(50.0)))
    assert found.entries() == associations(TEA).entries()
    assert "target" in found.notes[0]
    assert "weights" in found.notes[1]


@pytest.mark.parametrize(
    ("options", "param", "message"),
    [
        ({"given": ["scones"]}, "given", "Did you mean 'scone'"),
        ({"then": ["milk"]}, "then", "No row has"),
        ({"given": ["tea"], "then": ["tea"]}, "then", "nothing to recommend"),
        ({"given": []}, "given", "at least 1"),
        ({"rank_by": "value"}, "rank_by", "quantity or price"),
        ({"max_length": 1}, "max_length", "greater than"),
        ({"alpha": 5}, "alpha", "less than"),
    ],
)
def test_a_bad_request_names_its_field(options, param, message):
    with pytest.raises(InvalidSpec, match=message) as raised:
        associations(TEA, **options)
    assert raised.value.param == param

"""A list keeps to what its sample was drawn for, and shows only intervals that hold."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset, collect, sample
from patternwell.collections.purpose import merits
from patternwell.errors import EmptyCollection
from patternwell.specs.distributions import Purpose
from tests.collections import oracle
from tests.collections.test_selection import LABELLED, LABELS, ROWS

SHORT_LISTS = [
    {"select": select, "refine": refine}
    for select in ("diverse", "information_gain", "krimp")
    for refine in (False, True)
]
CHANGES = [*SHORT_LISTS, {"refine": True}, {"refine": True, "refine_for": "compression"}]
ONLY_IN_PART = {"mixture": [{"distribution": "frq^2"}, {"distribution": "discriminative"}]}


def shop():
    """Bread and coffee are the commonest pair, yet shun each other. Fudge brings jam, and cake brings tea."""
    rng = random.Random(1)
    rows = []
    for _ in range(2000):
        row = {item for item in ("fudge", "jam", "soup", "toast") if rng.random() < 0.05}
        row |= {item for item, share in (("coffee", 0.55), ("cake", 0.1), ("tea", 0.1)) if rng.random() < share}
        row |= {"bread"} if rng.random() < (0.35 if "coffee" in row else 0.7) else set()
        row |= {"jam"} if "fudge" in row and rng.random() < 0.8 else set()
        row |= {"tea"} if "cake" in row and rng.random() < 0.25 else set()
        rows.append(sorted(row or {"water"}))
    return rows


def rates(collection, label, **options):
    table = collection.table(**options)
    return [one[label] for one in (table["held_out"].struct.unnest() if options else table)["class_rates"]]


@given(oracle.rows_of_letters, st.randoms(use_true_random=False))
def test_merits_are_those_of_the_definition(rows, rng):
    labels = ["a", "b", *(rng.choice("abc") for _ in rows[2:])]
    patterns = collect(Dataset.from_rows(rows, labels), oracle.all_patterns(rows, 1)).patterns
    marking = [oracle.marking(rows, [label == "a" for label in labels], one) for one in patterns]
    surprise = [oracle.surprise(rows, one) for one in patterns]
    assert merits(patterns, Purpose(classes=("a",))) == pytest.approx(marking, abs=1e-9)
    assert merits(patterns, Purpose(is_surprise=True)) == pytest.approx(surprise, abs=1e-9)
    both = [gain if is_surprising else 0 for gain, is_surprising in zip(marking, surprise, strict=True)]
    assert merits(patterns, Purpose(classes=("a",), is_surprise=True)) == pytest.approx(both, abs=1e-9)


@pytest.mark.parametrize(
    ("options", "classes"),
    [
        ({"distribution": "common"}, ""),
        ({"distribution": "common", "positive_class": "c"}, "c"),
        ({"distribution": "dscr", "positive_class": "b"}, "b"),
        ({"distribution": {"factors": [{"class": "a", "others": True}]}}, "bcd"),
        ({"distribution": {"factors": [{}, {"class": "a", "negate": True}]}}, "bcd"),
        ({"distribution": {"factors": [{"class": "a"}, {"class": "b", "negate": True}]}}, "a"),
        ({"distribution": {"factors": [{"class": "a"}, {"class": "a", "others": True}]}}, ""),
        ({"distribution": ONLY_IN_PART, "positive_class": "d"}, "d"),
    ],
)
def test_the_favoured_classes_follow_from_the_distribution(options, classes):
    assert collect(sample(LABELLED, n=5, seed=1, **options)).favoured_classes == list(classes)


@pytest.mark.parametrize("options", CHANGES, ids=str)
@pytest.mark.parametrize("label", "abc")
def test_every_pattern_marks_the_class_that_was_asked_for(label, options):
    found = collect(sample(LABELLED, "discriminative", positive_class=label, seed=1), **options)
    for pattern, shown in zip(found, rates(found, label), strict=True):
        inside = [LABELS[at] for at in oracle.holders(ROWS, pattern)]
        rate, base = inside.count(label) / len(inside), LABELS.count(label) / len(LABELS)
        assert rate > base
        assert (shown["rate"], shown["base"], shown["ratio"]) == pytest.approx((rate, base, rate / base))


def test_a_list_opens_with_the_best_for_its_class_and_refining_ends_at_a_peak_for_it():
    marks = [label == "c" for label in LABELS]
    drawn = sample(LABELLED, "frq", positive_class="c", seed=1, constraints={"max_length": 3})
    [first] = collect(drawn, select="diverse", size=1)
    assert oracle.marking(ROWS, marks, first) == pytest.approx(max(oracle.marking(ROWS, marks, one) for one in drawn))
    [peak] = map(set, collect(drawn.take([list(drawn).index(first)]), refine=True, refine_for="information_gain"))
    common = [item for item in LABELLED.items if len(oracle.holders(ROWS, [item])) * 64 >= len(ROWS)]
    around = [base | {item} for base in (peak, *(peak - {item} for item in peak)) for item in common]
    best = max(oracle.marking(ROWS, marks, one) for one in around if 2 <= len(one) <= 3)
    assert oracle.marking(ROWS, marks, peak) == pytest.approx(best)


def test_a_mixture_that_is_in_part_for_a_class_keeps_it_in_a_short_list_and_serves_all_as_features():
    drawn = sample(LABELLED, ONLY_IN_PART, positive_class="c", seed=1)
    assert min(one["ratio"] for one in rates(collect(drawn, select="diverse", refine=True), "c")) > 1
    assert min(one["ratio"] for one in rates(collect(drawn, refine=True), "c")) < 1


@pytest.mark.parametrize("options", CHANGES, ids=str)
def test_a_list_of_a_surprising_sample_is_surprising_whatever_the_labels(options):
    rows = shop()
    drawn = sample(Dataset.from_rows(rows, ["bread" in row for row in rows]), "surprising", n=300, seed=1)
    assert drawn.table()["lift"].min() < 1
    found = list(collect(drawn, **options))
    assert all(oracle.surprise(rows, pattern) > 0 for pattern in found)
    assert options.get("select") != "diverse" or found[:2] == [("fudge", "jam"), ("cake", "tea")]


def test_refining_for_surprise_ends_at_a_peak():
    rows = shop()
    dataset = Dataset.from_rows(rows)
    for start in (["fudge", "soup"], ["coffee", "fudge", "jam"]):
        assert list(collect(dataset, [start], refine=True, refine_for="surprise")) == [("fudge", "jam")]


@pytest.mark.parametrize("refine", [False, True])
def test_a_default_short_list_holds_no_items_that_shun_each_other(refine):
    drawn = sample(Dataset.from_rows(shop()), n=300, seed=1)
    assert drawn.table().sort("support")["items"][-1].to_list() == ["bread", "coffee"]
    found = collect(drawn, select="diverse", refine=refine)
    assert next(iter(found)) == ("fudge", "jam")
    assert found.table()["lift"].min() >= 1


def test_a_sample_with_nothing_that_it_was_drawn_for_says_so():
    dataset = Dataset.from_rows([["jam", "tea"]] * 8 + [["jam"]] * 2, [0, 1] * 5)
    for distribution, reason in (("surprising", "is surprising"), ("discriminative", "higher rate of '1'")):
        with pytest.raises(EmptyCollection, match=reason):
            collect(sample(dataset, distribution, seed=1), select="diverse", refine=True)


@pytest.mark.parametrize(
    ("distribution", "options", "holds"),
    [
        ("frq", {}, True),
        ("frq", {"select": "krimp", "refine": True}, True),
        ("surprising", {"select": "diverse", "refine": True}, True),
        ("frq", {"select": "diverse"}, False),
        ("frq", {"select": "information_gain"}, False),
        ("frq", {"refine": True}, False),
        ({"factors": [{"class": "a"}]}, {}, False),
        ({"factors": [{"class": "a"}, {"class": "a", "others": True}]}, {}, False),
    ],
)
def test_an_interval_is_shown_only_on_rows_whose_classes_did_not_choose_the_pattern(distribution, options, holds):
    first, same = (Dataset.from_rows(ROWS[:300], LABELS[:300]) for _ in range(2))
    found = collect(sample(first, distribution, seed=1), **options)
    for shown in (rates(found, "a"), rates(collect(found.patterns), "a"), rates(found, "a", held_out=same)):
        assert {one[end] is not None for one in shown for end in ("low", "high")} == {holds}
    held_out = rates(found, "a", held_out=Dataset.from_rows(ROWS[300:], LABELS[300:]))
    assert all(0 <= one["low"] < one["high"] <= 1 for one in held_out)


def test_on_noise_the_intervals_that_are_shown_hold_the_true_rate():
    rng = random.Random(1)
    misses = []
    for seed in range(40):
        first, second = (Dataset.from_rows(ROWS, [int(rng.random() < 0.3) for _ in ROWS]) for _ in range(2))
        found = collect(sample(first, "discriminative", n=20, seed=seed), select="diverse", size=10, refine=True)
        shown = rates(found, "1") + rates(found, "1", held_out=second)
        misses += [not one["low"] <= 0.3 <= one["high"] for one in shown if one["low"] is not None]
    assert len(misses) > 300
    assert sum(misses) / len(misses) < 0.09

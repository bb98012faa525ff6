import random
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset, collect, sample
from patternwell.errors import EmptyCollection, InvalidSpec
from tests.collections import oracle

_RNG = random.Random(1)
ROWS = [[f"i{k}" for k in range(40) if _RNG.random() < 1.4 / (k / 3 + 2) ** 1.5 + 0.3 * (k < 6)] for _ in range(400)]
LABELS = ["a" if {"i1", "i2"} <= set(row) else "b" if "i4" in row else _RNG.choice("bcd") for row in ROWS]
LABELLED, BARE = Dataset.from_rows(ROWS, LABELS), Dataset.from_rows(ROWS)


@given(oracle.rows_of_letters, st.integers(2, 4), st.randoms(use_true_random=False))
def test_gains_and_the_score_are_those_of_the_definition(rows, n_classes, rng):
    labels = [0, 1, *(rng.randrange(n_classes) for _ in rows[2:])]
    by_gain = {round(oracle.gain(rows, labels, one), 9): one for one in oracle.all_patterns(rows, 1)}  # no ties
    found = collect(Dataset.from_rows(rows, labels), by_gain.values())
    assert found.table()["information_gain"].to_list() == pytest.approx(list(by_gain), abs=1e-8)
    assert found.scores()["information_gain"] == pytest.approx(oracle.score(rows, labels, by_gain.values()), abs=1e-9)


def test_each_choice_by_the_score_raises_it_most():
    candidates = list(collect(sample(LABELLED, "frq^2", n=25, seed=1)))
    chosen = list(collect(LABELLED, candidates, select="information_gain", size=5))
    for count in range(5):
        scores = [oracle.score(ROWS, LABELS, [*chosen[:count], one]) for one in candidates]
        assert oracle.score(ROWS, LABELS, chosen[: count + 1]) == pytest.approx(max(scores))


@pytest.mark.parametrize("dataset", [LABELLED, BARE], ids=["labelled", "bare"])
def test_each_diverse_choice_is_the_best_by_quality_distance_and_fresh_rows(dataset):
    drawn = sample(dataset, "frq", n=60, seed=1)
    chosen = list(collect(drawn, select="diverse", size=6))

    def worth(pattern, earlier):
        rows = oracle.holders(ROWS, pattern)
        excess_area = (len(rows) - oracle.by_chance(ROWS, pattern)) * len(pattern)
        quality = oracle.gain(ROWS, LABELS, pattern) if dataset.target else excess_area
        fresh = sum(0.25 ** sum(set(one) <= set(ROWS[row]) for one in earlier) for row in rows) / len(rows)
        return quality * fresh * min((oracle.jaccard(ROWS, pattern, one) for one in earlier), default=1)

    assert len(chosen) == 6
    for count, pattern in enumerate(chosen):
        assert worth(pattern, chosen[:count]) == pytest.approx(max(worth(one, chosen[:count]) for one in set(drawn)))


def test_patterns_with_the_same_rows_are_not_diverse():
    dataset = Dataset.from_rows([list("abc")] * 9 + [list("xy")])
    assert list(collect(dataset, [*combinations("abc", 2), ("x", "y")], select="diverse")) == [("a", "b"), ("x", "y")]


def test_only_an_untouched_sample_is_exact():
    drawn = sample(LABELLED, n=200, seed=1)
    whole = collect(drawn)
    assert whole.exact_sample
    assert sorted(drawn) == sorted(one for one, draws in zip(whole, whole.draws, strict=True) for _ in range(draws))
    for options in ({"select": "krimp"}, {"select": "diverse"}, {"select": "information_gain"}, {"refine": True}):
        changed = collect(drawn, **options)
        assert not changed.exact_sample
        assert "draws" not in changed.table().columns


def test_one_refined_pattern_has_no_better_neighbour():
    common = [item for item in LABELLED.items if len(oracle.holders(ROWS, [item])) * 64 >= len(ROWS)]
    for start in list(sample(LABELLED, "frq", n=4, seed=2)):
        [peak] = map(set, collect(LABELLED, [start], refine=True, refine_for="information_gain"))
        bases = [peak, *(peak - {item} for item in peak)]
        around = [start, *(one for base in bases for item in common for one in (base, base | {item}) if len(one) > 1)]
        assert oracle.gain(ROWS, LABELS, peak) == pytest.approx(max(oracle.gain(ROWS, LABELS, one) for one in around))


@pytest.mark.parametrize("aim", ["information_gain", "compression", "both"])
def test_refining_raises_its_score_and_keeps_the_samples_constraints(aim):
    plain = collect(drawn := sample(LABELLED, "frq", n=40, seed=3))
    refined = collect(drawn, refine=True, refine_for=aim)
    assert aim == "compression" or refined.information_gain > plain.information_gain
    assert aim == "information_gain" or refined.compression_ratio < plain.compression_ratio
    limits = {"min_length": 3, "max_length": 4, "min_support": 12, "include": ["i3"], "exclude": ["i1"]}
    for pattern in collect(sample(LABELLED, "frq", n=40, seed=3, constraints=limits), refine=True, refine_for=aim):
        assert (3 <= len(set(pattern)) == len(pattern) <= 4, "i3" in pattern, "i1" in pattern) == (True, True, False)
        assert len(oracle.holders(ROWS, pattern)) >= 12


@pytest.mark.parametrize(
    ("options", "param"),
    [
        ({"select": "information_gain"}, "select"),
        ({"refine": True, "refine_for": "both"}, "refine_for"),
        ({"refine_for": "compression"}, "refine_for"),
        ({"size": 5}, "size"),
        ({"top_k_closed": 5}, None),
    ],
)
def test_a_request_that_makes_no_sense_names_its_fault(options, param):
    with pytest.raises(InvalidSpec) as raised:
        collect(sample(BARE, n=5), **options)
    assert raised.value.param == param


def test_nothing_to_collect_and_no_labels_to_score_are_errors():
    with pytest.raises(EmptyCollection):
        collect(BARE, [])
    with pytest.raises(InvalidSpec, match="class labels"):
        _ = collect(BARE, top_k_closed=3).information_gain


@pytest.mark.parametrize(
    "derive",
    [
        lambda drawn: drawn.take(range(0, len(drawn), 2)),
        lambda drawn: drawn.take([len(pattern) == 3 for pattern in drawn]),
        lambda drawn: drawn.distinct()[0],
        lambda drawn: collect(drawn).patterns,
        lambda drawn: collect(drawn, select="diverse").patterns,
        lambda drawn: collect(drawn, select="krimp").patterns,
        lambda drawn: collect(drawn, refine=True).patterns,
    ],
    ids=["positions", "mask", "distinct", "all", "diverse", "krimp", "refined"],
)
def test_patterns_made_of_a_sample_keep_its_constraints_and_are_no_exact_sample(derive):
    limits = {"max_length": 3, "include": ["i3"], "exclude": ["i1", "i4"]}
    drawn = sample(LABELLED, "frq", n=60, seed=3, constraints=limits)
    derived = derive(drawn)
    assert derived.constraints == drawn.constraints
    assert not collect(derived).exact_sample
    for pattern in collect(derived, refine=True):
        assert len(pattern) <= 3
        assert {"i1", "i3", "i4"} & set(pattern) == {"i3"}

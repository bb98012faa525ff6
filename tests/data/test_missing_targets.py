"""Supervised work skips the rows that have no target, and other work does not."""

from itertools import combinations

import numpy as np
import pytest

from patternwell import collect, read, sample

RNG = np.random.default_rng(5)
ROWS = [[item for item in "abcde" if RNG.random() < 0.6] for _ in range(90)]
LABELS = [None if k % 3 == 0 else ["no", "yes"][("a" in row) != (k % 7 == 0)] for k, row in enumerate(ROWS)]
PARTLY = read({"rows": ROWS, "targets": LABELS})
LABELLED = PARTLY.take([label is not None for label in LABELS])
PATTERNS = [list(pattern) for size in range(1, 6) for pattern in combinations("abcde", size)]


def holding(pattern, label):
    return sum(set(pattern) <= set(row) for row, own in zip(ROWS, LABELS, strict=True) if own == label)


def test_an_unsupervised_sample_is_that_of_all_rows():
    table = sample(PARTLY, "frq^2", n=50, seed=1).table()
    assert table["items"].equals(sample(read(ROWS), "frq^2", n=50, seed=1).table()["items"])
    for items, support, by_class in table.select("items", "support", "class_support").iter_rows():
        assert by_class == {"no": holding(items, "no"), "yes": holding(items, "yes")}
        assert support == sum(by_class.values()) + holding(items, None)


@pytest.mark.parametrize("method", ["cftp", "enumerate"])
def test_a_row_with_no_target_is_neither_in_a_class_nor_outside_it(method):
    factors = [{"class": "yes"}, {"class": "yes", "others": True, "negate": True}]
    weights = np.array([holding(one, "yes") * (LABELS.count("no") - holding(one, "no")) for one in PATTERNS])
    drawn = sample(PARTLY, {"factors": factors}, n=20_000, seed=1, method=method, constraints={"min_length": 1})
    found = drawn.table()["items"].to_list()
    expected = 20_000 * weights / weights.sum()
    assert np.all(np.abs([found.count(one) for one in PATTERNS] - expected) <= 4.5 * np.sqrt(expected))


def test_gains_and_rates_are_those_of_the_labelled_rows():
    ours, theirs = (collect(dataset, patterns=PATTERNS) for dataset in (PARTLY, LABELLED))
    assert sorted(ours.gains) == pytest.approx(sorted(theirs.gains))
    columns = ("items", "class_support", "class_rates", "information_gain")
    assert ours.table().select(columns).sort("items").equals(theirs.table().select(columns).sort("items"))


def test_refining_finds_the_pattern_that_tells_the_classes():
    refined = collect(sample(PARTLY, "frq", n=30, seed=1), select="information_gain", size=1, refine=True)
    pairs_and_more = [pattern for pattern in PATTERNS if len(pattern) > 1]
    assert refined.gains[0] == pytest.approx(max(collect(LABELLED, patterns=pairs_and_more).gains))

"""Held-out rows, features and outliers."""

import random

import numpy as np
import pytest
from scipy.stats import binomtest

from patternwell import Dataset, collect, outliers, read
from patternwell.errors import InvalidSpec
from tests.collections import oracle
from tests.collections.test_selection import LABELS, ROWS


def people(count, shift):
    rng = random.Random(count)
    rows = [(rng.randrange(60) + shift, rng.choice("ab")) for _ in range(count)]
    return rows, ("age,town,rich\n" + "".join(f"{age},{town},{age > 45}\n" for age, town in rows)).encode()


def test_rates_and_features_on_other_rows_are_those_of_the_definition():
    rows, labels = [[item for item in row if item != "i5"] for row in ROWS[300:]], LABELS[300:]
    found, other = (
        collect(Dataset.from_rows(ROWS[:300], LABELS[:300]), top_k_closed=40),
        Dataset.from_rows(rows, labels),
    )
    assert found.features(other).toarray().tolist() == [[set(one) <= set(row) for one in found] for row in rows]
    assert found.features().sum(axis=0).tolist() == found.table()["support"].to_list()
    assert any("i5" in pattern for pattern in found)
    for pattern, theirs in zip(found, found.table(other)["held_out"], strict=True):
        inside = [labels[at] for at in oracle.holders(rows, pattern)]
        assert theirs["support"] == len(inside)
        assert theirs["information_gain"] == pytest.approx(oracle.gain(rows, labels, pattern), abs=1e-9)
        for label, rate in theirs["class_rates"].items():
            test = binomtest(inside.count(label), len(inside)) if inside else None
            expected = (test.statistic, *test.proportion_ci(method="wilson")) if test else (None, 0, 1)
            assert (rate["rate"], rate["low"], rate["high"]) == pytest.approx(expected)
    known = [pattern for pattern in found if "i5" not in pattern]
    assert found.scores(other) == pytest.approx(collect(other, known).scores())


def test_a_table_with_bins_of_its_own_is_refused_and_can_be_read_like_the_first():
    first, (rows, content) = read(people(200, 10)[1], target="rich"), people(90, 25)
    found = collect(first, top_k_closed=6)
    with pytest.raises(InvalidSpec, match="like="):
        found.features(read(content, target="rich"))
    alike = read(content, like=first)
    for measures in found.table(alike).to_dicts():
        age, town = measures["conditions"]
        inside = [
            one for one, their in rows if (age["min"] or 0) <= one < (age["max"] or 999) and their == town["value"]
        ]
        assert measures["held_out"]["class_support"] == {
            "false": sum(one <= 45 for one in inside),
            "true": sum(one > 45 for one in inside),
        }


@pytest.mark.parametrize("max_length", [None, 2])
def test_outlier_factors_lie_within_their_bounds_which_shrink(max_length):
    rows = [row[:7] for row in ROWS[:150]] + [["odd"], []]
    supports = {
        one: len(oracle.holders(rows, one)) for one in oracle.all_patterns(rows, 1) if len(one) <= (max_length or 9)
    }
    sums = np.array([sum(support for one, support in supports.items() if set(one) <= set(row)) for row in rows])
    errors = []
    for n in (30, 4000, 400_000):
        found = outliers(Dataset.from_rows(rows, LABELS[:152]), n=n, max_length=max_length)
        assert np.all((found.low <= sums / sums.max()) & (sums / sums.max() <= found.high))
        errors.append(found.error)
        assert np.abs(found.factors - sums / sums.max()).max() <= found.error
    assert errors[2] < errors[1] / 5 < 0.1
    assert {150, 151} <= set(found.table()["row"][: 2 + rows[:150].count([])])

"""What stands on covers works for every kind of data."""

import random

import numpy as np
import orjson
import pytest

from patternwell import Dataset, read
from patternwell.collections.collection import Collection
from patternwell.collections.selection import select_diverse
from patternwell.patterns.covers import covers_of_descriptions, list_rows, supports_by_class
from patternwell.patterns.language import language_of
from patternwell.patterns.patterns import Patterns


@pytest.mark.parametrize("n_classes", [1, 2, 32, 33, 70])
def test_bit_i_is_row_i_and_classes_are_counted_whatever_their_number(n_classes):
    rng = random.Random(n_classes)
    rows = [[item for item in "abc" if rng.random() < 0.6] + ["rare"] * (row % 99 == 0) for row in range(300)]
    dataset = Dataset.from_rows(rows, [f"class {row % n_classes}" for row in range(300)])
    itemsets = [["a"], ["a", "c"], ["b", "rare"], ["a", "unknown"]]
    expected = [[at for at, row in enumerate(rows) if set(itemset) <= set(row)] for itemset in itemsets]
    covers = covers_of_descriptions(dataset, [{"items": itemset} for itemset in itemsets])
    assert list_rows(covers).tolist() == [row for holders in expected for row in holders]
    assert supports_by_class(covers, dataset.classes).tolist() == [
        np.bincount(dataset.classes[holders], minlength=n_classes).tolist() for holders in expected
    ]


def test_sequences_have_gains_features_and_a_diverse_list():
    rows = [[["a"], ["b"]], [["b"], ["a"]]] * 40
    dataset = read(orjson.dumps({"rows": rows, "targets": ["forth", "back"] * 40}))
    sequences = [[["a"]], [["a"], ["b"]], [["b"], ["a"]]]
    codes = [language_of(dataset).encode({"sequence": sequence}) for sequence in sequences]
    collection = Collection(Patterns.of(dataset, codes))
    assert collection.gains.tolist() == pytest.approx([0, 1, 1])
    assert collection.information_gain == pytest.approx(2)
    assert collection.features().toarray().tolist() == [[1, 1, 0], [1, 0, 1]] * 40
    assert select_diverse(collection.covers, collection.gains, 2).tolist() == [1, 2]

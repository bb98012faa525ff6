from itertools import pairwise

import pytest

from patternwell import read
from patternwell.errors import PatternwellError


def rows(dataset):
    found = [dataset.indices[start:end].tolist() for start, end in pairwise(dataset.indptr)]
    assert all(row == sorted(set(row)) for row in found)
    return [{dataset.items[number] for number in row} for row in found]


def labels(dataset):
    return [dataset.target.labels[code] for code in dataset.target.codes]


def lines(content):
    """A small file, with ` / ` between its lines."""
    return content.replace(" / ", "\n").encode()


def read_twice(source, **options):
    """The dataset, after checking that its plan gives the same one."""
    dataset = read(source, **options)
    again = read(source, **dataset.plan)
    assert again.info.model_dump(exclude={"notes", "left_out"}) == dataset.info.model_dump(
        exclude={"notes", "left_out"}
    )
    assert again.left_out.count == dataset.left_out.count
    assert (again.items, again.indices.tolist()) == (dataset.items, dataset.indices.tolist())
    return dataset


def each_reading(source, **options):
    """The dataset of every reading that the file's error offers."""
    with pytest.raises(PatternwellError) as caught:
        read(source, **options)
    assert caught.value.readings
    return [read_twice(source, **options | reading["options"]) for reading in caught.value.readings]

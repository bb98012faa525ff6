from itertools import pairwise

import pytest
from rdkit import Chem

from patternwell import read
from patternwell.data.limits import MAX_BYTES
from patternwell.data.new_rows import new_rows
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


def graphs(dataset):
    return [
        (
            [dataset.items[label] for label in dataset.vertices[slice(*vertices)]],
            [(u, v, dataset.edge_labels[label]) for u, v, label in dataset.edges[slice(*edges)]],
        )
        for vertices, edges in zip(pairwise(dataset.vertex_starts), pairwise(dataset.edge_starts), strict=True)
    ]


def sequences(dataset):
    events = [
        {dataset.items[item] for item in dataset.events[start:end]} for start, end in pairwise(dataset.item_starts)
    ]
    return [[event for event in events[start:end] if event] for start, end in pairwise(dataset.event_starts)]


def sdf(*records):
    return "".join(
        f"{Chem.MolToMolBlock(Chem.MolFromSmiles(text))}>  <SOL>  (1)\n{value}\n\n$$$$\n" for text, value in records
    ).encode()


def values(dataset):
    """Of each row, its items and what they are worth."""
    return [
        dict(zip(dataset.row(row), dataset.values[start:end].tolist(), strict=True))
        for row, (start, end) in enumerate(pairwise(dataset.indptr))
    ]


def encoded(trained, source, **stored):
    """New rows, as a model of the dataset `trained` reads them. `stored` changes what that model holds."""
    return new_rows(source, trained.kind, trained.encoding() | stored, (), MAX_BYTES)


def left_out(dataset):
    assert dataset.left_out.count == len(dataset.left_out.rows)
    return [row.line for row in dataset.left_out.rows]

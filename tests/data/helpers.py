from itertools import pairwise


def rows(dataset):
    found = [dataset.indices[start:end].tolist() for start, end in pairwise(dataset.indptr)]
    assert all(row == sorted(set(row)) for row in found)
    return [{dataset.items[number] for number in row} for row in found]


def labels(dataset):
    return [dataset.target.labels[code] for code in dataset.target.codes]


def lines(content):
    """A small file, with ` / ` between its lines."""
    return content.replace(" / ", "\n").encode()

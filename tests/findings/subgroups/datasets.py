"""Small random datasets of each kind, with targets that a test chooses."""

from dataclasses import replace

import numpy as np
import polars as pl

import patternwell
from patternwell import Dataset
from patternwell.data.sequences import Sequences
from patternwell.data.target import Target


def with_target(dataset, values):
    return replace(dataset, target=Target.from_values(list(values), dataset.n_rows))


def random_table(random, n_rows):
    return pl.DataFrame(
        {
            "age": random.integers(18, 80, n_rows),
            "noise": random.normal(size=n_rows).round(2),
            "city": random.choice(["Bern", "Graz", "Linz", "Oslo", "Riga"], n_rows),
            "score": pl.Series(np.where(random.random(n_rows) < 0.2, np.nan, random.random(n_rows))).fill_nan(None),
        }
    )


def table_with(table, values):
    return patternwell.read(table.with_columns(y=pl.Series(values)), target="y")


def random_baskets(random, n_rows):
    return Dataset.from_rows([[item for item in "abcdef" if random.random() < 0.4] for _ in range(n_rows)])


def random_events(random, n_rows):
    return [
        [
            sorted(random.choice(list("abcd"), random.integers(1, 3), replace=False).tolist())
            for _ in range(random.integers(1, 5))
        ]
        for _ in range(n_rows)
    ]


def sequences_of(rows):
    events = [event for row in rows for event in row]
    codes = np.array(["abcd".index(item) for event in events for item in event], np.int32)
    starts = [np.cumsum([0, *map(len, parts)]) for parts in (rows, events)]
    return Sequences.from_events(list("abcd"), *starts, codes)


def random_graphs(random, n_rows):
    """Each is its vertices' labels and its edges: a tree, and often an edge that closes a ring."""
    graphs = []
    for _ in range(n_rows):
        n = int(random.integers(3, 7))
        edges = {(int(random.integers(vertex)), vertex) for vertex in range(1, n)} | {(0, n - 1)}
        graphs.append((random.choice(list("CNO"), n).tolist(), sorted(edges)))
    return graphs


def graphs_of(graphs):
    lines = []
    for number, (labels, edges) in enumerate(graphs):
        lines.append(f"t # {number}")
        lines += [f"v {vertex} {label}" for vertex, label in enumerate(labels)]
        lines += [f"e {one} {other} s" for one, other in edges]
    return patternwell.read("\n".join(lines).encode(), format="gspan")

"""For each language: a pattern's shorter forms, and how many patterns of a length the rows can hold."""

from collections.abc import Iterator

import numpy as np
from scipy.special import binom

from patternwell.data.dataset import Dataset
from patternwell.data.graphs import Graphs
from patternwell.data.sequences import Sequences
from patternwell.specs.languages import Description

#: Source, target and label.
_Edge = tuple[int, int, str]


def shorter_descriptions(pattern: Description) -> Iterator[Description]:
    """Without one item, or without one edge where the rest stays connected. A single edge leaves either vertex."""
    if "graph" in pattern:
        yield from _smaller_graphs(pattern["graph"]["vertices"], list(map(tuple, pattern["graph"]["edges"])))
    elif "sequence" in pattern:
        events = pattern["sequence"]
        for at, event in enumerate(events):
            for item in event if len(events) > 1 or len(event) > 1 else ():
                yield {"sequence": [*events[:at], [other for other in event if other != item], *events[at + 1 :]]}
    elif len(pattern["items"]) > 1:
        for item in pattern["items"]:
            yield {"items": [other for other in pattern["items"] if other != item]}


def _smaller_graphs(vertices: list[str], edges: list[_Edge]) -> Iterator[Description]:
    if len(edges) == 1:
        yield from ({"graph": {"vertices": [label], "edges": []}} for label in vertices)
        return
    for at in range(len(edges)):
        rest = edges[:at] + edges[at + 1 :]
        order, walked = _depth_first(rest)
        if len(walked) == len(rest):
            yield {"graph": {"vertices": [vertices[vertex] for vertex in order], "edges": walked}}


def _depth_first(edges: list[_Edge]) -> tuple[list[int], list[_Edge]]:
    """The vertices that are connected to the first edge, and their edges renumbered, in the order of a DFS code."""
    order: list[int] = []
    walked: list[_Edge] = []

    def visit(vertex: int, parent: int | None) -> None:
        own = len(order)
        order.append(vertex)
        links = [(one + other - vertex, label) for one, other, label in edges if vertex in (one, other)]
        walked.extend(sorted((own, order.index(end), label) for end, label in links if end in order and end != parent))
        for end, label in links:
            if end not in order:
                walked.append((own, len(order), label))
                visit(end, vertex)

    visit(min(min(one, other) for one, other, _ in edges), None)
    return order, walked


def bound_total_supports(dataset: Dataset, max_length: int) -> dict[int, float]:
    """By length: no less than the sum of the supports of all patterns, which is the patterns in each row, summed."""
    n_items = np.diff(dataset.indptr).astype(float)
    if isinstance(dataset, Graphs):
        return {0: float(n_items.sum()), **_total_subgraphs(dataset, max_length)}
    lengths = range(1, max_length + 1)
    if not isinstance(dataset, Sequences):
        sizes, n_rows = np.unique(n_items, return_counts=True)
        return {length: float(n_rows @ binom(sizes, length)) for length in lengths}
    n_places = np.diff(dataset.item_starts[dataset.event_starts])
    # After the first item, each one starts an event or, if any event has several, may join the last.
    n_steps = n_items * (2 if np.diff(dataset.item_starts).max(initial=0) > 1 else 1)
    return {k: float(np.minimum(binom(n_places, k), n_items * n_steps ** (k - 1)).sum()) for k in lengths}


def _total_subgraphs(graphs: Graphs, max_edges: int) -> dict[int, float]:
    """Bounds the connected sets of edges. One of k edges grows out of at least two sets of k − 1."""
    n_edges = np.diff(graphs.edge_starts)
    ends = graphs.edges[:, :2] + np.repeat(graphs.vertex_starts[:-1], n_edges)[:, None]
    degrees = np.bincount(ends.ravel(), minlength=len(graphs.vertices))
    row_of_vertex = np.repeat(np.arange(graphs.n_rows), np.diff(graphs.vertex_starts))
    max_degrees = np.zeros(graphs.n_rows, np.int64)
    np.maximum.at(max_degrees, row_of_vertex, degrees)
    n_sets = np.bincount(row_of_vertex, binom(degrees, 2), graphs.n_rows)
    totals = {1: float(n_edges.sum()), 2: float(n_sets.sum())}
    for k in range(3, max_edges + 1):
        free_edges = np.minimum(n_edges - (k - 1), k * max_degrees - 2 * (k - 1)).clip(0)
        n_sets = n_sets * free_edges / 2
        totals[k] = float(n_sets.sum())
    return {k: totals[k] for k in range(1, max_edges + 1)}

"""Connected subgraphs. A child adds one edge, and only a pattern's minimal DFS code is a node."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternwell.bits import bit, signed
from patternwell.data.graphs import Graphs
from patternwell.errors import InvalidFile, WorkLimit
from patternwell.jit import borrowing
from patternwell.lasso.columns import Columns
from patternwell.lasso.languages import dfs_codes as codes
from patternwell.lasso.languages import stored
from patternwell.lasso.languages.dfs_codes import MAX_STEPS, Adjacency, Cursor, Shape
from patternwell.lasso.languages.interface import Description
from patternwell.lasso.languages.notation import smarts, spelled
from patternwell.lasso.rule import Search
from patternwell.specs.fits import FitSpec

#: For one pattern in one graph: about half a second.
MAX_WORK = 2**28


class _Bench(NamedTuple):
    cursor: Cursor
    shape: Shape
    own: Adjacency  # the pattern as a graph, for the minimality test
    max_work: int


def _adjacency(graphs: Graphs, labels: np.ndarray) -> Adjacency:
    ends = graphs.edges[:, :2] + np.repeat(graphs.vertex_starts[:-1], np.diff(graphs.edge_starts))[:, None]
    sources, targets = ends.ravel(), ends[:, ::-1].ravel()
    order = np.argsort(sources, kind="stable")
    links = np.column_stack([targets, np.repeat(graphs.edges[:, 2], 2), labels[targets]])[order].astype(np.int32)
    return Adjacency(graphs.vertex_starts, labels, np.searchsorted(sources[order], np.arange(len(labels) + 1)), links)


def _too_symmetric(row: int, n_edges: int) -> WorkLimit:
    return WorkLimit(
        f"A pattern of {n_edges} edges fits into graph {row + 1} in too many ways to try, as the graph is so symmetric "
        "or dense. Lower max_length, or give its vertices more distinct labels.",
        param="max_length",
    )


class SubgraphTree(stored.StoredTree):
    def __init__(self, graphs: Graphs, spec: FitSpec, max_bytes: int) -> None:
        lengths = 1 + (1 if spec.min_length is None else spec.min_length), 1 + spec.max_length
        super().__init__(graphs.n_rows, lengths, spec.min_support, max_bytes)
        # Rare labels come first, so that a code starts where a graph offers the fewest choices.
        self._graphs, self._items = (
            graphs,
            np.argsort(np.bincount(graphs.vertices, minlength=len(graphs.items)), kind="stable"),
        )
        self._adjacency = _adjacency(graphs, np.argsort(self._items).astype(np.int32)[graphs.vertices])
        own = Adjacency(
            np.zeros(2, np.int64),
            np.zeros(MAX_STEPS, np.int32),
            np.zeros(MAX_STEPS + 1, np.int64),
            np.zeros((2 * MAX_STEPS, 3), np.int32),
        )
        shape = codes.new_shape(int(np.diff(self._adjacency.starts).max(initial=0)))
        self._bench = _Bench(codes.new_cursor(len(graphs.vertices) + MAX_STEPS), shape, own, MAX_WORK)

    def walk(self, search: Search, columns: Columns) -> int:
        row = self._drive(lambda store: _walk(self._adjacency, self._bench, store, search, columns))
        if row != stored.FINISHED:
            raise _too_symmetric(row, int(self._store.counts[stored.DEPTH]))
        return int(self._store.counts[stored.VISITED])

    def describe(self, pattern: np.ndarray) -> Description:
        steps = [codes.unpack(step) for step in stored.steps_of(pattern)]
        vertices = [self._graphs.items[self._items[label]] for source, target, _, label in steps if target >= source]
        edges = [[source, target, self._graphs.edge_labels[label]] for source, target, label, _ in steps[1:]]
        molecular = self._graphs.format in ("smiles", "sdf")
        found = {"text": spelled(vertices, edges, molecular), "graph": {"vertices": vertices, "edges": edges}}
        return found | {"smarts": smarts(vertices, edges)} if molecular else found


@borrowing
def _walk(graphs: Adjacency, bench: _Bench, store: stored.Store, search: Search, columns: Columns) -> int:
    cursor, shape = bench.cursor, bench.shape
    while True:
        node = stored.next_to_expand(store, search, columns)
        if node < 0:
            return stored.FINISHED
        depth, cover = stored.spell(store, node), store.covers[store.nodes[node].cover]
        code, least = store.steps[:depth], codes.unpack(store.steps[0])[3]
        codes.outline(code, shape)
        for row in store.rows[cover.start : cover.start + cover.size]:
            if not depth:
                for label in graphs.labels[graphs.vertex_starts[row] : graphs.vertex_starts[row + 1]]:
                    stored.note(store, codes.pack(0, 0, 0, signed(label)), row)
                continue
            codes.begin(graphs, row, cursor)
            cursor.state[1] = 0
            while codes.advance(graphs, row, code, cursor, bench.max_work):
                for step in shape.found[: codes.extensions(graphs, cursor, shape)]:
                    if codes.unpack(step)[3] >= least:  # no label is less than that of a minimal code's first vertex
                        stored.note(store, step, row)
            if cursor.state[1] > bench.max_work:
                return signed(row)
        for child in store.children[: store.counts[stored.CHILDREN]]:
            store.steps[depth], cursor.state[1] = child.step, 0
            if child.size >= store.min_support:
                child.size *= codes.is_minimal(store.steps[: depth + 1], bench.own, cursor, shape, bench.max_work)
            if cursor.state[1] > bench.max_work:
                return signed(child.last)
        if not stored.adopt(store, node):
            return stored.OUT_OF_ROOM


def match(terms: Sequence[Description], graphs: Graphs) -> np.ndarray:
    adjacency, cursor = _adjacency(graphs, graphs.vertices), codes.new_cursor(len(graphs.vertices))
    covers = np.zeros((len(terms), -(-graphs.n_rows // 64)), np.uint64)
    edge_numbers = {name: number for number, name in enumerate(graphs.edge_labels)}
    for term, cover in zip(terms, covers, strict=True):
        vertices, edges = term["graph"]["vertices"], term["graph"]["edges"]
        _check_order(len(vertices), edges)
        if all(name in graphs.numbers for name in vertices) and all(name in edge_numbers for _, _, name in edges):
            steps = [(0, 0, 0), *((source, target, edge_numbers[name]) for source, target, name in edges)]
            code = np.array([codes.pack(*step, graphs.numbers[vertices[step[1]]]) for step in steps])
            if (row := _find(adjacency, code, cursor, MAX_WORK, cover)) >= 0:
                raise _too_symmetric(row, len(edges))
    return covers


def _check_order(n_vertices: int, edges: Sequence[Sequence[int]]) -> None:
    """A model's file may have been edited, and the kernels check no index."""
    seen = 1
    for source, target, _ in edges:
        seen = seen + (target == seen) if 0 <= source < seen and (target == seen or 0 <= target < source) else 0
    if seen != n_vertices or not seen > 0 or len(edges) >= MAX_STEPS:
        raise InvalidFile("A term of the model does not list its edges in the order of a depth-first search.")


@borrowing
def _find(graphs: Adjacency, code: np.ndarray, cursor: Cursor, max_work: int, cover: np.ndarray) -> int:
    """Mark the graphs that hold the pattern. Returns the one that took too much work, or -1."""
    for row in range(len(graphs.vertex_starts) - 1):
        codes.begin(graphs, row, cursor)
        cursor.state[1] = 0
        if codes.advance(graphs, row, code, cursor, max_work):
            cover[row >> 6] |= bit(row)
        elif cursor.state[1] > max_work:
            return row
        codes.abandon(code, cursor)
    return -1

"""Connected, labelled subgraphs, not necessarily induced.

A pattern's code has four numbers for each step of its DFS code: source, target, edge label and the target's label.
In the tree of patterns, a child adds one edge, and only a pattern's minimal DFS code is a node.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from patternwell.bits import bit, signed
from patternwell.data.graphs import Graphs
from patternwell.errors import InvalidFile, WorkLimit
from patternwell.jit import borrowing, inlined
from patternwell.patterns import dfs_codes, stored_tree
from patternwell.patterns.dfs_codes import MAX_STEPS, Adjacency, Embedding, Frontier
from patternwell.patterns.notation import smarts, spelled
from patternwell.patterns.stored_tree import WORK_BETWEEN_PAUSES, StoredTree
from patternwell.specs.languages import Description

#: For one pattern in one graph: about half a second.
MAX_WORK = 2**28


class GraphWorkspace(NamedTuple):
    graphs: Adjacency
    embedding: Embedding
    frontier: Frontier
    pattern: Adjacency  # the pattern as a graph, for the test of minimality


class Subgraphs:
    def __init__(self, dataset: Graphs) -> None:
        self.dataset = dataset
        # Kernels see a label's rank, rarest first, so that a minimal code starts where a graph has the fewest choices.
        self._by_rank = np.argsort(np.bincount(dataset.vertices, minlength=len(dataset.items)), kind="stable")
        self._ranks = np.argsort(self._by_rank).astype(np.int32)

    @cached_property
    def workspace(self) -> GraphWorkspace:
        graphs = _adjacency(self.dataset, self._ranks[self.dataset.vertices])
        return GraphWorkspace(
            graphs=graphs,
            embedding=dfs_codes.new_embedding(len(graphs.labels) + MAX_STEPS),
            frontier=dfs_codes.new_frontier(max_degree=int(np.diff(graphs.link_starts).max(initial=0))),
            pattern=dfs_codes.room_for_a_pattern(),
        )

    def describe(self, code: np.ndarray) -> Description:
        dataset, steps = self.dataset, code.reshape(-1, 4).tolist()
        vertices = [dataset.items[label] for source, target, _, label in steps if target >= source]
        edges = [[source, target, dataset.edge_labels[label]] for source, target, label, _ in steps[1:]]
        molecular = dataset.format in ("smiles", "sdf")
        description = {"text": spelled(vertices, edges, molecular), "graph": {"vertices": vertices, "edges": edges}}
        if molecular:
            description["smarts"] = smarts(vertices, edges)
        return description

    def encode(self, description: Description) -> np.ndarray | None:
        vertices, edges = description["graph"]["vertices"], description["graph"]["edges"]
        _check_order(len(vertices), edges)
        numbers, edge_numbers = self.dataset.numbers, self._edge_numbers
        if not all(name in numbers for name in vertices) or not all(name in edge_numbers for _, _, name in edges):
            return None
        code = [0, 0, 0, numbers[vertices[0]]]
        for source, target, name in edges:
            code += [source, target, edge_numbers[name], numbers[vertices[target]]]
        return np.array(code, np.int32)

    def single_item(self, number: int) -> np.ndarray:
        return np.array([0, 0, 0, number], np.int32)

    def length(self, code: np.ndarray) -> int:
        return len(code) // 4 - 1

    def rows(self, starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
        bitsets = np.zeros((len(starts) - 1, self.dataset.n_words), np.uint64)
        for at, bitset in enumerate(bitsets):
            steps = self.steps_of(codes[starts[at] : starts[at + 1]])
            row = 0
            while row < self.dataset.n_rows:
                row = _mark_rows(self.workspace, steps, row, bitset)
                if self.workspace.embedding.progress.work > MAX_WORK:
                    raise too_symmetric(row - 1, n_edges=len(steps) - 1)
        return bitsets

    def code_of(self, steps: Sequence[int]) -> np.ndarray:
        """The code of a node of the tree."""
        code = []
        for step in steps:
            label = self._by_rank[dfs_codes.label_of(step)]
            code += [dfs_codes.source_of(step), dfs_codes.target_of(step), dfs_codes.edge_label_of(step), label]
        return np.array(code, np.int32)

    def steps_of(self, code: np.ndarray) -> np.ndarray:
        steps = [
            dfs_codes.pack(source, target, edge_label, int(self._ranks[label]))
            for source, target, edge_label, label in code.reshape(-1, 4).tolist()
        ]
        return np.array(steps, np.int64)

    @cached_property
    def _edge_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.dataset.edge_labels)}


def too_symmetric(row: int, n_edges: int) -> WorkLimit:
    return WorkLimit(
        f"A pattern of {n_edges} edges fits into graph {row + 1} in too many ways to try, as the graph is so symmetric "
        "or dense. Lower max_length, or give its vertices more distinct labels.",
        param="max_length",
    )


def _adjacency(graphs: Graphs, labels: np.ndarray) -> Adjacency:
    first_vertices = np.repeat(graphs.vertex_starts[:-1], np.diff(graphs.edge_starts))
    ends = graphs.edges[:, :2] + first_vertices[:, None]
    sources, targets = ends.ravel(), ends[:, ::-1].ravel()
    order = np.argsort(sources, kind="stable")
    links = np.empty(len(order), dfs_codes.LINK)
    links["neighbour"] = targets[order]
    links["edge_label"] = np.repeat(graphs.edges[:, 2], 2)[order]
    links["neighbour_label"] = labels[targets[order]]
    link_starts = np.searchsorted(sources[order], np.arange(len(labels) + 1))
    return Adjacency(graphs.vertex_starts, labels, link_starts, links)


def _check_order(n_vertices: int, edges: Sequence[Sequence[int]]) -> None:
    """A model's file may have been edited, and the kernels check no index."""
    n_seen, in_order = 1, True
    for source, target, _ in edges:
        in_order &= 0 <= source < n_seen and (target == n_seen or 0 <= target < source)
        if target == n_seen:
            n_seen += 1
    if not in_order or n_seen != n_vertices or len(edges) >= MAX_STEPS:
        raise InvalidFile("A term of the model does not list its edges in the order of a depth-first search.")


@borrowing
def _mark_rows(workspace: GraphWorkspace, steps: np.ndarray, row: int, bitset: np.ndarray) -> int:
    """Mark the graphs from `row` on that hold the pattern, until it is time to pause. Returns the next row."""
    graphs, embedding = workspace.graphs, workspace.embedding
    work = 0
    while row < len(graphs.vertex_starts) - 1 and work <= WORK_BETWEEN_PAUSES:
        dfs_codes.begin(graphs, row, embedding)
        embedding.progress.work = 0
        if dfs_codes.advance(graphs, row, steps, embedding, MAX_WORK):
            bitset[row >> 6] |= bit(row)
        dfs_codes.abandon(steps, embedding)
        work += embedding.progress.work
        row += 1
    return row


@borrowing
def expand(workspace: GraphWorkspace, tree: StoredTree, node: int) -> int:
    """The root's children are single vertices. Any other child adds an edge on the rightmost path."""
    state, progress = tree.state, workspace.embedding.progress
    depth = stored_tree.spell(tree, node)
    dfs_codes.find_frontier(tree.steps[:depth], workspace.frontier)
    rows_start, rows_end = stored_tree.rows_left_to_expand(tree, node)
    for row in tree.rows[rows_start:rows_end]:
        if state.work > WORK_BETWEEN_PAUSES:
            return stored_tree.PAUSED
        progress.work = 0
        _note_children(workspace, tree, tree.steps[:depth], row)
        if progress.work > MAX_WORK:
            state.hard_row = row
            return stored_tree.TOO_HARD
        state.rows_expanded += 1
        state.work += progress.work
    for child in tree.children[: state.n_children]:
        if child.support < tree.min_support:
            continue
        tree.steps[depth] = child.step
        progress.work = 0
        code = tree.steps[: depth + 1]
        if not dfs_codes.is_minimal(code, workspace.pattern, workspace.embedding, workspace.frontier, MAX_WORK):
            child.support = 0
        if progress.work > MAX_WORK:
            state.hard_row = child.last_row
            return stored_tree.TOO_HARD
        state.work += progress.work
    return stored_tree.adopt_children(tree, node)


@inlined
def _note_children(workspace: GraphWorkspace, tree: StoredTree, code: np.ndarray, row: int) -> None:
    graphs, embedding, frontier = workspace.graphs, workspace.embedding, workspace.frontier
    if not len(code):
        for label in graphs.labels[graphs.vertex_starts[row] : graphs.vertex_starts[row + 1]]:
            stored_tree.note_child(tree, dfs_codes.pack(0, 0, 0, signed(label)), row)
        return
    least_label = dfs_codes.label_of(code[0])  # no vertex of a minimal code has a lesser one than the first
    dfs_codes.begin(graphs, row, embedding)
    while dfs_codes.advance(graphs, row, code, embedding, MAX_WORK):
        for step in frontier.extensions[: dfs_codes.list_extensions(graphs, embedding, frontier)]:
            if dfs_codes.label_of(step) >= least_label:
                stored_tree.note_child(tree, step, row)

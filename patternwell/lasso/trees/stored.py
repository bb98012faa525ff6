"""The walk through a stored tree of subgraphs or subsequences.

A node gets its children when the rule first fails to prune it. Nodes that share a cover are one column, which a walk
sums once.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from patternwell.bits import signed
from patternwell.data.graphs import Graphs
from patternwell.data.sequences import Sequences
from patternwell.jit import borrowing, inlined
from patternwell.lasso.columns import Columns, is_wanted, offer, pruning_level, set_rows
from patternwell.lasso.rule import Search, prunes_subtree
from patternwell.patterns import stored_tree, subgraphs, subsequences
from patternwell.patterns.stored_tree import DONE, OUT_OF_ROOM, TOO_HARD, StoredTree
from patternwell.specs.fits import FitSpec


class _Walk(NamedTuple):
    tree: StoredTree
    search: Search
    columns: Columns
    pattern: np.ndarray  # room for a node's vector: its depth, and the two halves of each step
    min_depth: int
    max_depth: int


class _StoredWalker(ABC):
    _language: subgraphs.Subgraphs | subsequences.Subsequences

    def __init__(self, n_rows: int, min_depth: int, max_depth: int, min_support: int, max_bytes: int) -> None:
        self.width = 1 + 2 * max_depth
        self.stored = stored_tree.new_tree(n_rows, max_depth, min_support)
        self._min_depth, self._max_depth = min_depth, max_depth
        self._max_bytes = max_bytes

    def walk(self, search: Search, columns: Columns) -> int:
        stored_tree.begin_walk(self.stored)
        pattern = np.zeros(self.width, np.int32)
        while True:
            outcome = self._walk_on(_Walk(self.stored, search, columns, pattern, self._min_depth, self._max_depth))
            if outcome == DONE:
                return int(self.stored.state.n_visited)
            if outcome == OUT_OF_ROOM:
                self.stored = stored_tree.with_more_room(self.stored, self._max_bytes)

    def code_of(self, pattern: np.ndarray) -> np.ndarray:
        halves = pattern[1 : 1 + 2 * pattern[0]].reshape(-1, 2).tolist()
        return self._language.code_of([high << 31 | low for high, low in halves])

    @abstractmethod
    def _walk_on(self, walk: _Walk) -> int:
        """Until the walk is done, pauses or runs out of room."""


class SubgraphTree(_StoredWalker):
    _language: subgraphs.Subgraphs

    def __init__(self, graphs: Graphs, spec: FitSpec, max_bytes: int) -> None:
        # The first step is a vertex, so a pattern of k edges lies at depth k + 1.
        min_edges = 1 if spec.min_length is None else spec.min_length
        super().__init__(graphs.n_rows, min_edges + 1, spec.max_length + 1, spec.min_support, max_bytes)
        self._language = subgraphs.Subgraphs(graphs)

    def _walk_on(self, walk: _Walk) -> int:
        outcome = _walk_subgraphs(self._language.workspace, walk)
        if outcome == TOO_HARD:
            raise subgraphs.too_symmetric(int(walk.tree.state.hard_row), n_edges=int(walk.tree.state.depth))
        return outcome


class SubsequenceTree(_StoredWalker):
    _language: subsequences.Subsequences

    def __init__(self, sequences: Sequences, spec: FitSpec, max_bytes: int) -> None:
        super().__init__(sequences.n_rows, 1, spec.max_length, spec.min_support, max_bytes)
        self._language = subsequences.Subsequences(sequences)

    def _walk_on(self, walk: _Walk) -> int:
        return _walk_subsequences(self._language.events, walk)


@borrowing
def _walk_subgraphs(workspace: subgraphs.GraphWorkspace, walk: _Walk) -> int:
    walk.tree.state.work = 0
    outcome = DONE
    while outcome == DONE and _reach_unexpanded_node(walk):
        outcome = subgraphs.expand(workspace, walk.tree, stored_tree.current_node(walk.tree))
    return outcome


@borrowing
def _walk_subsequences(events: subsequences.Events, walk: _Walk) -> int:
    walk.tree.state.work = 0
    outcome = DONE
    while outcome == DONE and _reach_unexpanded_node(walk):
        outcome = subsequences.expand(events, walk.tree, stored_tree.current_node(walk.tree))
    return outcome


@borrowing
def _reach_unexpanded_node(walk: _Walk) -> bool:
    """Walk on to a node that the rule cannot prune and that has no children yet. False when the walk is over."""
    tree = walk.tree
    while tree.state.depth >= 0:
        if not tree.nodes[stored_tree.current_node(tree)].first_child:
            return True
        child = stored_tree.next_child(tree)
        if child >= 0 and _visit(walk, child):
            stored_tree.descend(tree, child)
    return False


@inlined
def _visit(walk: _Walk, node: int) -> bool:
    """Offer the node if it is wanted. Returns whether to go below it."""
    tree, search, columns = walk.tree, walk.search, walk.columns
    depth = tree.nodes[node].depth
    cover = tree.covers[tree.nodes[node].cover]
    support = signed(cover.support)
    if cover.walk != tree.state.walk:
        cover.positive, cover.negative = _signed_sums(search.theta, tree.rows[cover.start : cover.start + support])
        cover.walk = tree.state.walk
        cover.offered_depth = walk.max_depth
    score = cover.positive - cover.negative
    if walk.min_depth <= depth <= cover.offered_depth and is_wanted(search, columns, score, support):
        cover.offered_depth = depth  # no longer pattern can stand for this column
        _write_pattern(tree, node, walk.pattern)
        set_rows(columns.bits[columns.state.n_used], tree.rows[cover.start : cover.start + support])
        offer(columns, walk.pattern, score)
    if depth == walk.max_depth:
        return False
    return not prunes_subtree(search, pruning_level(search, columns), cover.positive, cover.negative, support)


@inlined
def _write_pattern(tree: StoredTree, node: int, pattern: np.ndarray) -> None:
    pattern[:] = 0
    pattern[0] = stored_tree.spell(tree, node)
    for at in range(pattern[0]):
        pattern[2 * at + 1] = tree.steps[at] >> 31
        pattern[2 * at + 2] = tree.steps[at] & (2**31 - 1)


@inlined
def _signed_sums(theta: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """Σθ⁺ and Σθ⁻, four rows to an addition, since each addition must wait for the one before."""
    total = size = 0.0
    for at in range(len(rows) // 4):
        a, b = theta[np.uint32(rows[4 * at])], theta[np.uint32(rows[4 * at + 1])]
        c, d = theta[np.uint32(rows[4 * at + 2])], theta[np.uint32(rows[4 * at + 3])]
        total += (a + b) + (c + d)
        size += (abs(a) + abs(b)) + (abs(c) + abs(d))
    for row in rows[len(rows) // 4 * 4 :]:
        total += theta[row]
        size += abs(theta[row])
    return (size + total) / 2, (size - total) / 2

"""Rows that are labelled, undirected graphs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from patternwell.data.dataset import Dataset
from patternwell.data.names import number_items
from patternwell.data.report import Report
from patternwell.data.runs import taken_runs
from patternwell.errors import InvalidFile, TooLarge
from patternwell.specs.datasets import Kind

MAX_EDGE_LABELS = 2**18
#: The label of vertices or edges that have none.
UNLABELLED = "*"


class Labels(NamedTuple):
    names: Sequence[str]
    codes: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Labels":
        known: dict[str, int] = {}
        codes = np.array([known.setdefault(text, len(known)) for text in texts], np.int32)
        return cls(list(known), codes)

    def numbered(self) -> tuple[tuple[str, ...], np.ndarray]:
        names, numbers = number_items([name.strip() or UNLABELLED for name in self.names], self.codes)
        return names, numbers[self.codes + 1]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Graphs(Dataset):
    """As a `Dataset`, each row is the set of its vertex labels. No graph has a loop, or an edge twice."""

    vertex_starts: np.ndarray
    vertices: np.ndarray  # each vertex's label, as an item number
    edge_starts: np.ndarray
    edges: np.ndarray  # two vertices, counted within their graph, and a number into `edge_labels`
    edge_labels: tuple[str, ...]
    hydrogens: NDArray[np.int8] | None = None
    """Of molecules: each vertex's total number of hydrogens, as the `H` of SMARTS counts them."""
    kind: ClassVar[Kind] = "graphs"

    @classmethod
    def from_parts(
        cls,
        n_graphs: int,
        owners: np.ndarray,
        vertex_labels: Labels,
        ends: np.ndarray,
        edge_labels: Labels,
        report: Report,
        edge_fault: Callable[[int, str], InvalidFile],
        **fields: Any,
    ) -> "Graphs":
        """`owners` gives each vertex's graph, and `ends` each edge's two vertices, in any order."""
        (items, labels), (edge_names, bonds) = vertex_labels.numbered(), edge_labels.numbered()
        if len(edge_names) > MAX_EDGE_LABELS:
            raise TooLarge(f"There are {len(edge_names):,} edge labels, and the limit is {MAX_EDGE_LABELS:,}.")
        if len(across := np.flatnonzero(owners[ends[:, 0]] != owners[ends[:, 1]])):
            raise edge_fault(int(across[0]), "joins vertices of two graphs.")
        order = np.argsort(owners, kind="stable")
        ends, owners, labels = np.sort(np.argsort(order)[ends], axis=1), owners[order], labels[order]
        _, firsts, twins = np.unique(ends[:, 0] * len(owners) + ends[:, 1], return_index=True, return_inverse=True)
        if len(clashes := np.flatnonzero(bonds != bonds[firsts][twins])):
            raise edge_fault(int(clashes[0]), "repeats an edge with another label.")
        kept = firsts[ends[firsts, 0] != ends[firsts, 1]]
        if len(firsts) < len(ends):
            report.note("Graphs are undirected: an edge that is listed twice, or in both directions, counts once.")
        if len(kept) < len(firsts):
            report.note(f"{len(firsts) - len(kept)} edge(s) from a vertex to itself were left out.")
        vertex_starts, graphs = np.searchsorted(owners, np.arange(n_graphs + 1)), owners[ends[kept, 0]]
        return cls.from_codes(
            items,
            vertex_starts,
            labels.copy(),
            vertex_starts=vertex_starts,
            vertices=labels,
            edge_starts=np.searchsorted(graphs, np.arange(n_graphs + 1)),
            edges=np.column_stack([ends[kept] - vertex_starts[graphs, None], bonds[kept]]).astype(np.int32),
            edge_labels=edge_names,
            **fields,
        )

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.vertices.nbytes + self.edges.nbytes

    def _taken(self, rows: np.ndarray) -> Self:
        vertex_starts, vertices = taken_runs(self.vertex_starts, rows)
        edge_starts, edges = taken_runs(self.edge_starts, rows)
        return replace(
            super()._taken(rows),
            vertex_starts=vertex_starts,
            vertices=self.vertices[vertices],
            edge_starts=edge_starts,
            edges=self.edges[edges],
            hydrogens=None if self.hydrogens is None else self.hydrogens[vertices],
        )

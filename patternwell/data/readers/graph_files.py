"""Graphs as gSpan text and as JSON."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from patternwell.data.graphs import UNLABELLED, Graphs, Labels
from patternwell.data.report import Report
from patternwell.data.target import Target
from patternwell.data.tokens import Tokens, tokenize
from patternwell.errors import InvalidFile


def _fault(line: int, what: str) -> InvalidFile:
    return InvalidFile(f"Line {line} {what}", line=int(line))


def _field(tokens: Tokens, position: int) -> np.ndarray:
    """Each line's token at a position. Where there is none, a code past the names."""
    places = np.minimum(tokens.indptr[:-1] + position, len(tokens.codes) - 1)
    return np.where(tokens.lengths > position, tokens.codes[places], len(tokens.names)).astype(np.int32)


def read_gspan(text: bytes, report: Report, labelled: bool = True) -> Graphs:
    """`t # ID LABEL` starts a graph, `v ID LABEL` is a vertex, and `e ID ID LABEL` an edge. Ids are any words."""
    text = re.sub(rb"t # -1[ \t]*\n", b"\n", text)
    if re.search(rb"(?m)^t # \S+[ \t]+\*", text[: 2**16]):
        report.note("The number after `*` is the support that a miner found for a graph, and no target.")
        text = re.sub(rb"(?m)^(t # \S+)[ \t]+\*.*|^x[ \t:].*", rb"\1", text)  # `x` lists where a graph occurs
    tokens = tokenize(text).without_lines("#", "%")
    names = [*tokens.names, UNLABELLED]
    first_words = np.array([name if len(name) == 1 else "" for name in names])[tokens.firsts]
    is_head, is_vertex, is_edge = (first_words == word for word in "tve")
    owners = np.cumsum(is_head) - 1
    is_part = (is_vertex & np.isin(tokens.lengths, (2, 3))) | (is_edge & np.isin(tokens.lengths, (3, 4)))
    if not (is_valid := is_head | (is_part & (owners >= 0))).all():
        expected = "`t # ID LABEL`, nor `v ID LABEL` or `e ID ID LABEL` after one."
        raise _fault(tokens.lines[is_valid.argmin()], f"is neither {expected}")
    heads, vertices, edges = tokens.keep(is_head), tokens.keep(is_vertex), tokens.keep(is_edge)

    keys = owners[is_vertex] * len(names) + _field(vertices, 1)
    order = np.argsort(keys, kind="stable")
    if len(twice := order[1:][np.diff(keys[order]) == 0]):
        raise _fault(vertices.lines[twice.min()], "repeats a vertex id within its graph.")
    wanted = owners[is_edge, None] * len(names) + np.column_stack([_field(edges, 1), _field(edges, 2)])
    places = np.searchsorted(keys[order], wanted)
    if len(unknown := np.flatnonzero((np.append(keys[order], -1)[places] != wanted).any(axis=1))):
        raise _fault(edges.lines[unknown[0]], "has an edge to a vertex that its graph does not have.")

    target = None
    if labelled and (heads.lengths > 3).any():
        values = pl.Series("target", [*tokens.names, None], pl.String).gather(_field(heads, 3))
        target = Target.from_series(values, lambda row: int(heads.lines[row]))
    return Graphs.from_parts(
        len(heads.lines),
        owners[is_vertex],
        Labels(names, _field(vertices, 2)),
        order[places],
        Labels(names, _field(edges, 3)),
        report,
        lambda edge, what: _fault(edges.lines[edge], what),
        target=target,
    )


def is_graph(row: Any) -> bool:
    return isinstance(row, dict) and isinstance(row.get("vertices"), list)


def from_objects(rows: Sequence[Any], report: Report, **fields: Any) -> Graphs:
    """Each row is `{"vertices": [label, …], "edges": [[u, v, label], …]}`, with u and v counted from 0."""
    owners: list[int] = []
    vertex_labels: list[str] = []
    ends, edge_labels = [], []
    for at, row in enumerate(rows):
        edges = row.get("edges", []) if is_graph(row) and row.keys() <= {"vertices", "edges"} else None
        if (
            not isinstance(edges, list)
            or not all(_is_edge(edge, len(row["vertices"])) for edge in edges)
            or not set(map(type, row["vertices"])) <= {str, int}
        ):
            shape = '{"vertices": [label, …], "edges": [[u, v, label], …]}, with u and v counted from 0'
            raise InvalidFile(f"rows.{at} is not a graph: {shape}.", param=f"rows.{at}")
        ends += [(len(owners) + edge[0], len(owners) + edge[1]) for edge in edges]
        edge_labels += [str(edge[2]) if edge[2:] else UNLABELLED for edge in edges]
        vertex_labels += map(str, row["vertices"])
        owners += [at] * len(row["vertices"])

    def fault(edge: int, what: str) -> InvalidFile:
        return InvalidFile(f"rows.{owners[ends[edge][0]]} {what}", param=f"rows.{owners[ends[edge][0]]}")

    pairs = np.array(ends, np.int64).reshape(-1, 2)
    return Graphs.from_parts(
        len(rows),
        np.array(owners, np.int64),
        Labels.of(vertex_labels),
        pairs,
        Labels.of(edge_labels),
        report,
        fault,
        **fields,
    )


def _is_edge(edge: Any, n_vertices: int) -> bool:
    return (
        isinstance(edge, list)
        and len(edge) in (2, 3)
        and all(type(end) is int and 0 <= end < n_vertices for end in edge[:2])
        and all(type(label) in (str, int) for label in edge[2:])
    )

"""Graphs as gSpan text, as a TU dataset, and as JSON."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from patternwell.data.graphs import UNLABELLED, Graphs, Labels
from patternwell.data.limits import MAX_ROWS
from patternwell.data.report import Report
from patternwell.data.target import Target, read_labels
from patternwell.data.text import as_utf8
from patternwell.data.tokens import Tokens, tokenize
from patternwell.errors import InvalidFile


def _fault(line: int, what: str, file: str = "") -> InvalidFile:
    return InvalidFile(f"Line {line}{file and f' of {file}'} {what}", line=int(line))


def _field(tokens: Tokens, position: int) -> np.ndarray:
    """Each line's token at a position. Where there is none, a code past the names."""
    places = np.minimum(tokens.indptr[:-1] + position, len(tokens.codes) - 1)
    return np.where(tokens.lengths > position, tokens.codes[places], len(tokens.names)).astype(np.int32)


def read_gspan(text: bytes, report: Report, labelled: bool = True) -> Graphs:
    """`t # ID LABEL` starts a graph, `v ID LABEL` is a vertex, and `e ID ID LABEL` an edge. Ids are any words."""
    tokens = tokenize(re.sub(rb"(?m)^t # -1[ \t]*$", b"", text)).without_lines("#", "%")
    names = [*tokens.names, UNLABELLED]
    kinds = np.array(["tve".find(name) if len(name) == 1 else -1 for name in names])[tokens.firsts]
    owners = np.cumsum(kinds == 0) - 1
    shapes = (kinds == 0) | ((owners >= 0) & (kinds > 0) & (tokens.lengths > kinds) & (tokens.lengths <= kinds + 2))
    if not shapes.all():
        expected = "`t # ID LABEL`, nor `v ID LABEL` or `e ID ID LABEL` after one."
        raise _fault(tokens.lines[shapes.argmin()], f"is neither {expected}")
    heads, vertices, edges = (tokens.keep(kinds == kind) for kind in range(3))

    keys = owners[kinds == 1] * len(names) + _field(vertices, 1)
    order = np.argsort(keys, kind="stable")
    if len(twice := order[1:][np.diff(keys[order]) == 0]):
        raise _fault(vertices.lines[twice.min()], "repeats a vertex id within its graph.")
    wanted = owners[kinds == 2, None] * len(names) + np.column_stack([_field(edges, 1), _field(edges, 2)])
    places = np.searchsorted(keys[order], wanted)
    if len(unknown := np.flatnonzero((np.append(keys[order], -1)[places] != wanted).any(axis=1))):
        raise _fault(edges.lines[unknown[0]], "has an edge to a vertex that its graph does not have.")

    target = None
    if labelled and (heads.lengths > 3).any():
        values = pl.Series("target", [*tokens.names, None], pl.String).gather(_field(heads, 3))
        target = Target.from_series(values, lambda row: int(heads.lines[row]))
    return Graphs.from_parts(
        len(heads.lines),
        owners[kinds == 1],
        Labels(names, _field(vertices, 2)),
        order[places],
        Labels(names, _field(edges, 3)),
        report,
        lambda edge, what: _fault(edges.lines[edge], what),
        target=target,
    )


def is_tu(files: Mapping[str, bytes]) -> bool:
    return any(name.endswith("_A.txt") for name in files)


def read_tu(files: Mapping[str, bytes], report: Report) -> Graphs:
    """The TU Dortmund format: vertices and graphs are numbered from 1, across the whole dataset."""
    prefixes = [name.removesuffix("_A.txt") for name in files if name.endswith("_A.txt")]
    if len(prefixes) != 1 or f"{prefixes[0]}_graph_indicator.txt" not in files:
        raise InvalidFile("A TU dataset is a zip file with one NAME_A.txt and its NAME_graph_indicator.txt.")

    def name_of(part: str) -> str:
        return f"{prefixes[0]}_{part}.txt"

    def lines(part: str) -> Tokens:
        return tokenize(as_utf8(files[name_of(part)], None, Report()), b" \t,").without_lines()

    def ids(part: str, width: int, most: int) -> tuple[np.ndarray, np.ndarray]:
        tokens = lines(part)
        numbers = np.array([int(name) if name.isdecimal() and len(name) < 10 else 0 for name in tokens.names], np.int64)
        wrong = tokens.lengths != width
        if not wrong.any():
            found = numbers[tokens.codes].reshape(-1, width)
            wrong = ((found < 1) | (found > most)).any(axis=1)
        if wrong.any():
            raise _fault(tokens.lines[wrong.argmax()], f"must hold {width} number(s) from 1 to {most}.", name_of(part))
        return found - 1, tokens.lines

    def labels(part: str, count: int) -> Labels:
        if name_of(part) not in files:
            return Labels([UNLABELLED], np.zeros(count, np.int32))
        if len((tokens := lines(part)).lines) != count:
            raise InvalidFile(f"{name_of(part)} has {len(tokens.lines)} lines, where {count} are needed.")
        return Labels(tokens.names, tokens.firsts)

    source = next((name_of(part) for part in ("graph_labels", "graph_attributes") if name_of(part) in files), None)
    target = read_labels(as_utf8(files[source], None, Report())) if source else None
    owners = ids("graph_indicator", 1, len(target.codes) if target else MAX_ROWS)[0][:, 0]
    ends, edge_lines = ids("A", 2, len(owners))
    report.note("Vertices and edges have their labels, and any attributes are not used.")
    return Graphs.from_parts(
        len(target.codes) if target else int(owners.max(initial=-1)) + 1,
        owners,
        labels("node_labels", len(owners)),
        ends,
        labels("edge_labels", len(ends)),
        report,
        lambda edge, what: _fault(edge_lines[edge], what, name_of("A")),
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

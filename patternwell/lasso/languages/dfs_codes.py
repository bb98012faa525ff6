"""gSpan's DFS codes (Yan and Han, 2002): embedding one in a graph, extending it, and testing that it is minimal.

A code numbers its vertices in the order of a depth-first search. Step 0 gives the label of vertex 0. Each later
step is an edge (from, to, edge label, label of `to`), which is *forward* if `to` is new and *backward* if not.

Embeddings are never stored. They are found again by backtracking, within the graphs that hold the pattern.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import bit, signed, unsigned
from patternwell.jit import borrowing, inlined

MAX_STEPS = 52


class Adjacency(NamedTuple):
    """Graphs side by side, with their vertices numbered throughout."""

    vertex_starts: np.ndarray
    labels: np.ndarray
    starts: np.ndarray  # by vertex, into `links`
    links: np.ndarray  # (neighbour, edge label, the neighbour's label)


class Cursor(NamedTuple):
    """An embedding under way."""

    images: np.ndarray  # the graph's vertex for each of the code's
    places: np.ndarray  # the code's vertex for each of the graph's, or -1
    tried: np.ndarray  # by step: the next vertex or link to try
    state: np.ndarray  # the step at hand, and the work done


class Shape(NamedTuple):
    """What extending a code depends on."""

    path: np.ndarray  # the rightmost path, from the last vertex to vertex 0
    sizes: np.ndarray  # the length of that, and the number of vertices
    closed: np.ndarray  # one word: the vertices that the last one can have no new backward edge to
    found: np.ndarray  # room for the steps that extend one embedding


def new_cursor(n_vertices: int) -> Cursor:
    return Cursor(
        np.zeros(MAX_STEPS, np.int64),
        np.full(n_vertices, -1, np.int8),
        np.zeros(MAX_STEPS + 1, np.int64),
        np.zeros(2, np.int64),
    )


def new_shape(max_degree: int) -> Shape:
    found = np.zeros(MAX_STEPS * (max(max_degree, MAX_STEPS) + 1), np.int64)
    return Shape(np.zeros(MAX_STEPS, np.int64), np.zeros(2, np.int64), np.zeros(1, np.uint64), found)


@inlined
def pack(source: int, target: int, edge_label: int, label: int) -> int:
    """A code's extensions compare in gSpan's order: backward ones by `to`, then forward ones by falling `from`."""
    return (((target << 6 | 63 - source) << 18 | edge_label) << 31) | label


@inlined
def unpack(step: int) -> tuple[int, int, int, int]:
    return 63 - (step >> 49 & 63), step >> 55, step >> 31 & (2**18 - 1), step & (2**31 - 1)


@inlined
def begin(graphs: Adjacency, graph: int, cursor: Cursor) -> None:
    cursor.tried[0], cursor.state[0] = graphs.vertex_starts[graph], 0


@inlined
def advance(graphs: Adjacency, graph: int, code: np.ndarray, cursor: Cursor, max_work: int) -> bool:
    """Move to the code's next embedding in the graph. False when there is none, or the work passes `max_work`."""
    at, work = cursor.state[0], cursor.state[1]
    if at == len(code):
        at = _retreat(code, cursor, at)
    while 0 <= at < len(code) and work <= max_work:
        source, target, edge_label, label = unpack(code[at])
        tried, image = cursor.tried[at], -1
        if at == 0:
            while tried < graphs.vertex_starts[graph + 1] and image < 0:
                image, tried = tried if graphs.labels[unsigned(tried)] == label else -1, tried + 1
        else:
            end, place = graphs.starts[unsigned(cursor.images[source] + 1)], -1 if target > source else target
            while tried < end and image < 0:
                link = graphs.links[unsigned(tried)]
                fits = (link[1] == edge_label) & (link[2] == label) & (cursor.places[np.uint32(link[0])] == place)
                image, tried = signed(link[0]) if fits else -1, tried + 1
        work += 2 + tried - cursor.tried[at]
        if image < 0:
            at = _retreat(code, cursor, at)
            continue
        cursor.tried[at], cursor.images[target], cursor.places[image] = tried, image, target
        at += 1
        if at < len(code):
            cursor.tried[at] = graphs.starts[cursor.images[unpack(code[at])[0]]]
    cursor.state[0], cursor.state[1] = at, work
    return at == len(code)


@inlined
def _retreat(code: np.ndarray, cursor: Cursor, at: int) -> int:
    """Undo the step before `at`."""
    if at > 0:
        source, target, _, _ = unpack(code[at - 1])
        if target >= source:
            cursor.places[cursor.images[target]] = -1
    return at - 1


@inlined
def abandon(code: np.ndarray, cursor: Cursor) -> None:
    while cursor.state[0] > 0:
        cursor.state[0] = _retreat(code, cursor, cursor.state[0])


@inlined
def outline(code: np.ndarray, shape: Shape) -> None:
    last = 0
    for step in code:
        last = max(last, unpack(step)[1])
    shape.path[0], length, open_ends, neighbours = last, 1, np.uint64(0), np.uint64(0)
    for at in range(len(code) - 1, 0, -1):
        source, target, _, _ = unpack(code[at])
        neighbours |= bit(target) if source == last else bit(source) if target == last else np.uint64(0)
        if target > source and target == shape.path[length - 1]:
            shape.path[length], length, open_ends = source, length + 1, open_ends | bit(source)
    shape.sizes[0], shape.sizes[1], shape.closed[0] = length, last + 1, neighbours | ~open_ends


@inlined
def extensions(graphs: Adjacency, cursor: Cursor, shape: Shape) -> int:
    """Write the steps that extend the embedding at hand along the rightmost path to `shape.found`."""
    count = 0
    for source in shape.path[: shape.sizes[0]]:
        vertex = unsigned(cursor.images[source])
        for at in range(graphs.starts[vertex], graphs.starts[vertex + unsigned(1)]):
            link = graphs.links[unsigned(at)]
            place = signed(cursor.places[np.uint32(link[0])])
            shape.found[unsigned(count)] = pack(
                source, shape.sizes[1] if place < 0 else place, signed(link[1]), signed(link[2])
            )
            count += (place < 0) | ((source == shape.path[0]) & (shape.closed[0] & bit(place) == 0))
    cursor.state[1] += 4 * count
    return count


@borrowing
def is_minimal(code: np.ndarray, own: Adjacency, cursor: Cursor, shape: Shape, max_work: int) -> bool:
    """Whether no other search of the pattern gives a lesser code. `own` is room for the pattern as a graph."""
    _draw(code, own)
    for length in range(1, len(code)):
        prefix = code[:length]
        outline(prefix, shape)
        begin(own, 0, cursor)
        lesser = False
        while not lesser and advance(own, 0, prefix, cursor, max_work):
            for step in shape.found[: extensions(own, cursor, shape)]:
                lesser |= step < code[length]
        abandon(prefix, cursor)
        if lesser:
            return False
    return True


@inlined
def _draw(code: np.ndarray, own: Adjacency) -> None:
    own.starts[:] = 0
    n_vertices = 0
    for at, step in enumerate(code):
        source, target, _, label = unpack(step)
        own.labels[target], n_vertices = label, max(n_vertices, target + 1)
        own.starts[source] += at > 0
        own.starts[target] += at > 0
    own.vertex_starts[1] = n_vertices
    for vertex in range(n_vertices):
        own.starts[vertex + 1] += own.starts[vertex]
    for step in code[1:]:
        source, target, edge_label, _ = unpack(step)
        for one, other in ((source, target), (target, source)):
            own.starts[one] -= 1
            link = own.links[own.starts[one]]
            link[0], link[1], link[2] = other, edge_label, own.labels[other]

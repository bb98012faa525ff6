"""gSpan's DFS codes (Yan and Han, 2002): embedding one in a graph, extending it, and testing that it is minimal.

A code numbers its vertices in the order of a depth-first search. Step 0 gives the label of vertex 0. Each later
step is an edge (source, target, edge label, label of the target), which is *forward* if the target is new and
*backward* if not.

Embeddings are never stored. They are found again by backtracking, within the graphs that hold the pattern.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ZERO, bit, signed, unsigned
from patternwell.jit import borrowing, inlined
from patternwell.records import Record, new_record, record_type

MAX_STEPS = 52
#: An edge, as one of its ends sees it.
LINK = record_type(neighbour=np.int32, edge_label=np.int32, neighbour_label=np.int32)
_PROGRESS = record_type(step=np.int64, work=np.int64)
#: `closed` is a bitset of the vertices that the last one can have no new backward edge to.
_OUTLINE = record_type(path_length=np.int64, n_vertices=np.int64, closed=np.uint64)


class Adjacency(NamedTuple):
    """Graphs side by side, with their vertices numbered throughout."""

    vertex_starts: np.ndarray  # by graph
    labels: np.ndarray  # by vertex
    link_starts: np.ndarray  # by vertex
    links: Record


class Embedding(NamedTuple):
    """An embedding under way."""

    images: np.ndarray  # the graph's vertex for each of the code's
    places: np.ndarray  # the code's vertex for each of the graph's, or -1
    next_try: np.ndarray  # by step: the next vertex or link to try
    progress: Record


class Frontier(NamedTuple):
    """Where a code can be extended."""

    path: np.ndarray  # the rightmost path, from the last vertex to vertex 0
    outline: Record
    extensions: np.ndarray  # room for the steps that extend one embedding


def new_embedding(n_vertices: int) -> Embedding:
    return Embedding(
        images=np.zeros(MAX_STEPS, np.int64),
        places=np.full(n_vertices, -1, np.int8),
        next_try=np.zeros(MAX_STEPS + 1, np.int64),
        progress=new_record(_PROGRESS),
    )


def new_frontier(max_degree: int) -> Frontier:
    return Frontier(
        path=np.zeros(MAX_STEPS, np.int64),
        outline=new_record(_OUTLINE),
        extensions=np.zeros(MAX_STEPS * (max(max_degree, MAX_STEPS) + 1), np.int64),
    )


def room_for_a_pattern() -> Adjacency:
    return Adjacency(
        vertex_starts=np.zeros(2, np.int64),
        labels=np.zeros(MAX_STEPS, np.int32),
        link_starts=np.zeros(MAX_STEPS + 1, np.int64),
        links=np.zeros(2 * MAX_STEPS, LINK),
    )


@inlined
def pack(source: int, target: int, edge_label: int, label: int) -> int:
    """Extensions of one code compare in gSpan's order: backward ones by target, then forward ones by falling source."""
    return (((target << 6 | 63 - source) << 18 | edge_label) << 31) | label


@inlined
def source_of(step: int) -> int:
    return 63 - (step >> 49 & 63)


@inlined
def target_of(step: int) -> int:
    return step >> 55


@inlined
def edge_label_of(step: int) -> int:
    return step >> 31 & (2**18 - 1)


@inlined
def label_of(step: int) -> int:
    return step & (2**31 - 1)


@inlined
def begin(graphs: Adjacency, graph: int, embedding: Embedding) -> None:
    embedding.next_try[0] = graphs.vertex_starts[graph]
    embedding.progress.step = 0


@inlined
def advance(graphs: Adjacency, graph: int, code: np.ndarray, embedding: Embedding, max_work: int) -> bool:
    """Move to the code's next embedding in the graph. False when there is none, or the work passes `max_work`."""
    at = embedding.progress.step
    work = embedding.progress.work
    if at == len(code):
        at = _retreat(code, embedding, at)
    while 0 <= at < len(code) and work <= max_work:
        first_try = embedding.next_try[at]
        if at == 0:
            image, next_try = _next_vertex(graphs, graph, label_of(code[0]), first_try)
        else:
            image, next_try = _next_neighbour(graphs, code[at], embedding, first_try)
        work += 2 + next_try - first_try
        if image < 0:
            at = _retreat(code, embedding, at)
            continue
        embedding.next_try[at] = next_try
        embedding.images[target_of(code[at])] = image
        embedding.places[image] = target_of(code[at])
        at += 1
        if at < len(code):
            embedding.next_try[at] = graphs.link_starts[embedding.images[source_of(code[at])]]
    embedding.progress.step = at
    embedding.progress.work = work
    return at == len(code)


@inlined
def _next_vertex(graphs: Adjacency, graph: int, label: int, vertex: int) -> tuple[int, int]:
    """The graph's first vertex with the label from `vertex` on, or -1; and the vertex to try next."""
    while vertex < graphs.vertex_starts[graph + 1]:
        if graphs.labels[unsigned(vertex)] == label:
            return vertex, vertex + 1
        vertex += 1
    return -1, vertex


@inlined
def _next_neighbour(graphs: Adjacency, step: int, embedding: Embedding, at: int) -> tuple[int, int]:
    """The vertex at the end of the first link from `at` on that fits the step, or -1; and the link to try next."""
    source, target = source_of(step), target_of(step)
    end = graphs.link_starts[unsigned(embedding.images[source] + 1)]
    place = -1 if target > source else target
    while at < end:
        link = graphs.links[unsigned(at)]
        at += 1
        # One branch in place of three, which the CPU could not predict.
        same_labels = (link.edge_label == edge_label_of(step)) & (link.neighbour_label == label_of(step))
        if same_labels & (embedding.places[np.uint32(link.neighbour)] == place):
            return signed(link.neighbour), at
    return -1, at


@inlined
def _retreat(code: np.ndarray, embedding: Embedding, at: int) -> int:
    """Undo the step before `at`."""
    if at > 0 and target_of(code[at - 1]) >= source_of(code[at - 1]):
        embedding.places[embedding.images[target_of(code[at - 1])]] = -1
    return at - 1


@inlined
def abandon(code: np.ndarray, embedding: Embedding) -> None:
    while embedding.progress.step > 0:
        embedding.progress.step = _retreat(code, embedding, embedding.progress.step)


@inlined
def find_frontier(code: np.ndarray, frontier: Frontier) -> None:
    last = 0
    for step in code:
        last = max(last, target_of(step))
    frontier.path[0] = last
    length = 1
    on_path = neighbours = ZERO
    for at in range(len(code) - 1, 0, -1):
        source, target = source_of(code[at]), target_of(code[at])
        if source == last:
            neighbours |= bit(target)
        elif target == last:
            neighbours |= bit(source)
        if target > source and target == frontier.path[length - 1]:
            frontier.path[length] = source
            on_path |= bit(source)
            length += 1
    frontier.outline.path_length = length
    frontier.outline.n_vertices = last + 1
    frontier.outline.closed = neighbours | ~on_path


@inlined
def list_extensions(graphs: Adjacency, embedding: Embedding, frontier: Frontier) -> int:
    """Write the steps that extend the embedding at hand to `frontier.extensions`, and return how many there are."""
    outline, count = frontier.outline, 0
    for source in frontier.path[: outline.path_length]:
        vertex = unsigned(embedding.images[source])
        for at in range(graphs.link_starts[vertex], graphs.link_starts[vertex + unsigned(1)]):
            link = graphs.links[unsigned(at)]
            place = signed(embedding.places[np.uint32(link.neighbour)])
            forward = place < 0
            backward = (source == frontier.path[0]) & (outline.closed & bit(place) == 0)
            target = outline.n_vertices if forward else place
            # Every link is written, and only an extension is kept: a branch here would be unpredictable.
            frontier.extensions[unsigned(count)] = pack(
                source, target, signed(link.edge_label), signed(link.neighbour_label)
            )
            count += forward | backward
    embedding.progress.work += 4 * count
    return count


@borrowing
def is_minimal(code: np.ndarray, pattern: Adjacency, embedding: Embedding, frontier: Frontier, max_work: int) -> bool:
    """Whether no other search of the pattern gives a lesser code. `pattern` is from `room_for_a_pattern`."""
    _write_as_graph(code, pattern)
    for length in range(1, len(code)):
        prefix = code[:length]
        find_frontier(prefix, frontier)
        begin(pattern, 0, embedding)
        lesser = False
        while not lesser and advance(pattern, 0, prefix, embedding, max_work):
            for step in frontier.extensions[: list_extensions(pattern, embedding, frontier)]:
                lesser |= step < code[length]
        abandon(prefix, embedding)
        if lesser:
            return False
    return True


@inlined
def _write_as_graph(code: np.ndarray, pattern: Adjacency) -> None:
    n_vertices = 0
    for step in code:
        pattern.labels[target_of(step)] = label_of(step)
        n_vertices = max(n_vertices, target_of(step) + 1)
    pattern.vertex_starts[1] = n_vertices

    # Each vertex's entry first says where its links end, and moves down to their start as they are written.
    pattern.link_starts[:] = 0
    for step in code[1:]:
        pattern.link_starts[source_of(step)] += 1
        pattern.link_starts[target_of(step)] += 1
    for vertex in range(n_vertices):
        pattern.link_starts[vertex + 1] += pattern.link_starts[vertex]
    for step in code[1:]:
        for one, other in ((source_of(step), target_of(step)), (target_of(step), source_of(step))):
            pattern.link_starts[one] -= 1
            link = pattern.links[pattern.link_starts[one]]
            link.neighbour = other
            link.edge_label = edge_label_of(step)
            link.neighbour_label = pattern.labels[other]

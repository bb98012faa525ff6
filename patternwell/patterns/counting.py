"""How many distinct places of each graph hold a subgraph. A *place* is a set of vertices, as in RDKit's matches."""

import numpy as np

from patternwell.bits import ZERO, sort_run, stir, unsigned
from patternwell.data.graphs import Graphs
from patternwell.errors import InvalidFile
from patternwell.jit import borrowing
from patternwell.patterns import dfs_codes
from patternwell.patterns.stored_tree import WORK_BETWEEN_PAUSES
from patternwell.patterns.subgraphs import MAX_WORK, GraphWorkspace, Subgraphs, too_symmetric
from patternwell.specs.languages import Description

_MAX_EMBEDDINGS = 2**17


def count_described(graphs: Graphs, description: Description) -> np.ndarray:
    """A single atom's description may also say its `hydrogens`."""
    language = Subgraphs(graphs)
    code = language.encode(description)
    if code is None:
        return np.zeros(graphs.n_rows, np.int32)
    if not language.length(code):
        return count_vertices(graphs, int(code[-1]), description.get("hydrogens"))
    return count_places(language, code, np.arange(graphs.n_rows))


def count_vertices(graphs: Graphs, label: int, hydrogens: int | None = None) -> np.ndarray:
    wanted = graphs.vertices == label
    if hydrogens is not None:
        if graphs.hydrogens is None:
            raise InvalidFile("The model counts hydrogens, so it needs molecules: SMILES or SDF.", param="rows")
        wanted &= graphs.hydrogens == hydrogens
    return np.diff(np.cumulative_sum(wanted, dtype=np.int32, include_initial=True)[graphs.vertex_starts])


def count_places(language: Subgraphs, code: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of these graphs."""
    steps, counts = language.steps_of(code), np.zeros(len(rows), np.int32)
    places = np.empty(_MAX_EMBEDDINGS, np.uint64)
    done = 0
    while done < len(rows):
        done += _count(language.workspace, steps, rows[done:], places, counts[done:])
        if counts[done - 1] < 0:
            raise too_symmetric(int(rows[done - 1]), language.length(code))
    return counts


@borrowing
def _count(
    workspace: GraphWorkspace, steps: np.ndarray, rows: np.ndarray, places: np.ndarray, counts: np.ndarray
) -> int:
    """Returns how many rows were done before a pause. One that took too much work is the last, and counts -1."""
    graphs, embedding = workspace.graphs, workspace.embedding
    n_vertices = work = 0
    for step in steps:
        n_vertices = max(n_vertices, dfs_codes.target_of(step) + 1)
    for at, row in enumerate(rows):
        dfs_codes.begin(graphs, row, embedding)
        embedding.progress.work = n_found = 0
        while n_found < len(places) and dfs_codes.advance(graphs, row, steps, embedding, MAX_WORK):
            digest = ZERO  # a sum, so that the vertices' order does not matter
            for vertex in embedding.images[:n_vertices]:
                digest += stir(stir(ZERO, unsigned(vertex + 1)), ZERO)
            places[n_found] = digest
            n_found += 1
        dfs_codes.abandon(steps, embedding)
        if n_found == len(places) or embedding.progress.work > MAX_WORK:
            counts[at] = -1
            return at + 1
        sort_run(places, 0, n_found)
        for k in range(n_found):
            counts[at] += k == 0 or places[k] != places[k - 1]
        work += embedding.progress.work
        if work > WORK_BETWEEN_PAUSES:
            return at + 1
    return len(rows)

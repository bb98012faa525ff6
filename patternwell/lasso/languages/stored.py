"""A pattern tree whose nodes are made when the rule first fails to prune their parent, and then kept.

A language drives the walk: `next_to_expand` gives it a node, it calls `note` for each child that each of the
node's rows has, and `adopt` stores them. A child is its parent and one *step*, a number below 2^62. Nodes that
cover the same rows share one column, which is summed once in a walk. Once the cache is full, new nodes last
only until the walk leaves them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from patternwell.bits import digest_of, resized, signed, stir, unsigned
from patternwell.jit import borrowing, inlined
from patternwell.lasso.columns import USED, Columns, level, offer, set_rows, wanted
from patternwell.lasso.rule import Search, prunes_subtree

NODE = np.dtype(
    [
        ("step", np.int64),
        ("parent", np.int32),
        ("depth", np.int32),
        ("cover", np.int32),
        ("first", np.int32),
        ("end", np.int32),
    ],
    align=True,
)
COVER = np.dtype(
    [
        ("start", np.int64),
        ("size", np.int32),
        ("walk", np.int32),
        ("offered", np.int32),
        ("positive", np.float64),
        ("negative", np.float64),
    ],
    align=True,
)
CHILD = np.dtype(
    [("step", np.int64), ("slot", np.int64), ("start", np.int64), ("size", np.int32), ("last", np.int32)], align=True
)

#: Entries of `Store.counts`. The first five are the used lengths of the arrays of those names.
NODES, COVERS, ROWS, CHILDREN, NOTES, DEPTH, WALK, VISITED, FROZEN = range(9)
_GROWING = ("nodes", "covers", "rows", "children", "notes")
#: What a language's walk returns, unless it is the number of a row that took too much work.
FINISHED, OUT_OF_ROOM = -1, -2


class Store(NamedTuple):
    nodes: Any  # node 0 is the empty pattern; `first` is 0 until a node is expanded
    covers: Any
    rows: np.ndarray
    children: Any  # of the node being expanded
    notes: np.ndarray  # (child, row)
    cover_table: np.ndarray
    child_table: np.ndarray
    stack: np.ndarray  # [depth]: the node, its next child, and what to cut the first three arrays back to, if anything
    steps: np.ndarray  # of the node last spelled
    pattern: np.ndarray
    counts: np.ndarray
    lengths: tuple[int, int]  # the least and the greatest depth of a pattern
    min_support: int


class StoredTree:
    def __init__(self, n_rows: int, lengths: tuple[int, int], min_support: int, max_bytes: int) -> None:
        self.width, self._max_bytes = 1 + 2 * lengths[1], max_bytes
        nodes, covers = np.zeros(256, NODE), np.zeros(256, COVER)
        covers["size"][0] = n_rows
        self._store = Store(
            nodes,
            covers,
            np.arange(2 * n_rows, dtype=np.int32),
            np.zeros(256, CHILD),
            np.zeros((4096, 2), np.int32),
            np.full(1024, -1, np.int32),
            np.full(1024, -1, np.int32),
            np.zeros((lengths[1] + 1, 5), np.int64),
            np.zeros(lengths[1] + 1, np.int64),
            np.zeros(self.width, np.int32),
            np.array([1, 1, n_rows, 0, 0, 0, 0, 0, 0]),
            lengths,
            min_support,
        )
        _index_covers(self._store)

    def _drive(self, resume: Callable[[Store], int]) -> int:
        """Walk from the root. Returns `FINISHED`, or the row that took too much work."""
        counts = self._store.counts
        counts[DEPTH], counts[VISITED], counts[WALK] = 0, 0, counts[WALK] + 1
        self._store.stack[0] = 0, 0, 0, 0, 0
        while (outcome := resume(self._store)) == OUT_OF_ROOM:
            self._grow()
        return outcome

    def _grow(self) -> None:
        """An expansion that ran out of room is done again, once the arrays that it could have filled are larger."""
        store, counts = self._store, self._store.counts
        needed = counts[: len(_GROWING)] + np.array([counts[CHILDREN], counts[CHILDREN], counts[NOTES], 0, 0])
        sizes = {
            name: max(2 * len(getattr(store, name)), size)
            for name, size in zip(_GROWING, needed, strict=True)
            if size >= len(getattr(store, name))
        }
        larger: dict[str, Any] = {name: resized(getattr(store, name), size + 1) for name, size in sizes.items()}
        larger["child_table"] = _empty_table(larger.get("children", store.children))
        if "covers" in larger:
            larger["cover_table"] = _empty_table(larger["covers"])
        self._store = store = store._replace(**larger)
        counts[CHILDREN] = counts[NOTES] = 0
        counts[FROZEN] |= 2 * sum(array.nbytes for array in store[:3]) > self._max_bytes
        if "covers" in larger and not counts[FROZEN]:
            _index_covers(store)


def _empty_table(entries: np.ndarray) -> np.ndarray:
    return np.full(2 << len(entries).bit_length(), -1, np.int32)


def steps_of(pattern: np.ndarray) -> list[int]:
    halves = pattern[1 : 1 + 2 * pattern[0]].tolist()
    return [high << 31 | low for high, low in zip(halves[::2], halves[1::2], strict=True)]


@inlined
def spell(store: Store, node: int) -> int:
    """Write the node's steps to `store.steps`, and return how many there are."""
    depth = store.nodes[node].depth
    for at in range(depth - 1, -1, -1):
        store.steps[at], node = store.nodes[node].step, store.nodes[node].parent
    return signed(depth)


@borrowing
def next_to_expand(store: Store, search: Search, columns: Columns) -> int:
    """Walk on to a node that the rule cannot prune and that has no children yet. -1 when the walk is over."""
    counts = store.counts
    while counts[DEPTH] >= 0:
        frame = store.stack[counts[DEPTH]]
        parent = store.nodes[frame[0]]
        if not parent.first:
            return frame[0]
        node = parent.first + frame[1]
        if node == parent.end:
            if frame[2]:
                counts[NODES], counts[COVERS], counts[ROWS], parent.first = frame[2], frame[3], frame[4], 0
            counts[DEPTH] -= 1
            continue
        frame[1] += 1
        counts[VISITED] += 1
        if _visit(store, search, columns, node):
            counts[DEPTH] += 1
            entered = store.stack[counts[DEPTH]]
            entered[0], entered[1], entered[2] = node, 0, 0
    return -1


@inlined
def _visit(store: Store, search: Search, columns: Columns, node: int) -> bool:
    """Offer the node if it is wanted. Returns whether to go below it."""
    cover, depth = store.covers[store.nodes[node].cover], store.nodes[node].depth
    if cover.walk != store.counts[WALK]:
        cover.positive, cover.negative = _signed_sums(search.theta, store.rows[cover.start : cover.start + cover.size])
        cover.walk, cover.offered = store.counts[WALK], store.lengths[1]
    score = cover.positive - cover.negative
    if store.lengths[0] <= depth <= cover.offered and wanted(search, columns, score, signed(cover.size)):
        cover.offered = depth  # no longer pattern can stand for this column
        store.pattern[:] = 0
        store.pattern[0] = spell(store, node)
        for at in range(depth):
            store.pattern[2 * at + 1], store.pattern[2 * at + 2] = store.steps[at] >> 31, store.steps[at] & (2**31 - 1)
        set_rows(columns.bits[columns.counts[USED]], store.rows[cover.start : cover.start + cover.size])
        offer(columns, store.pattern, score)
    return depth < store.lengths[1] and not prunes_subtree(
        search, level(search, columns), cover.positive, cover.negative, signed(cover.size)
    )


@inlined
def _signed_sums(theta: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """Σθ⁺ and Σθ⁻, four rows to an addition, since each addition must wait for the one before."""
    total = size = 0.0
    for at in range(len(rows) // 4):
        a, b = theta[np.uint32(rows[4 * at])], theta[np.uint32(rows[4 * at + 1])]
        c, d = theta[np.uint32(rows[4 * at + 2])], theta[np.uint32(rows[4 * at + 3])]
        total, size = total + ((a + b) + (c + d)), size + ((abs(a) + abs(b)) + (abs(c) + abs(d)))
    for row in rows[len(rows) // 4 * 4 :]:
        total, size = total + theta[row], size + abs(theta[row])
    return (size + total) / 2, (size - total) / 2


@inlined
def note(store: Store, step: int, row: int) -> None:
    """The row contains the child that this step makes. Rows must come in ascending order."""
    counts, mask = store.counts, len(store.child_table) - 1
    slot = signed(stir(np.uint64(0), np.uint64(step)) >> np.uint64(33)) & mask
    while (
        store.child_table[unsigned(slot)] >= 0
        and store.children[np.uint32(store.child_table[unsigned(slot)])].step != step
    ):
        slot = (slot + 1) & mask
    if store.child_table[unsigned(slot)] < 0:
        if counts[CHILDREN] == len(store.children):
            return
        new = store.children[counts[CHILDREN]]
        new.step, new.slot, new.size, new.last = step, slot, 0, -1
        store.child_table[slot] = counts[CHILDREN]
        counts[CHILDREN] += 1
    number = np.uint32(store.child_table[unsigned(slot)])
    child = store.children[number]
    if child.last != row:
        if counts[NOTES] < len(store.notes):
            store.notes[counts[NOTES], 0], store.notes[counts[NOTES], 1] = number, row
        child.last, child.size, counts[NOTES] = row, child.size + 1, counts[NOTES] + 1


@borrowing
def adopt(store: Store, parent: int) -> bool:
    """Store the noted children that have the minimum support. The language rejects one by setting its size to 0.

    False if there was no room.
    """
    counts, children = store.counts, store.children[: store.counts[CHILDREN]]
    if (
        len(children) == len(store.children)
        or counts[NOTES] >= len(store.notes)
        or counts[ROWS] + counts[NOTES] >= len(store.rows)
    ):
        return False
    if counts[NODES] + len(children) >= len(store.nodes) or counts[COVERS] + len(children) >= len(store.covers):
        return False
    if counts[FROZEN]:
        frame = store.stack[counts[DEPTH]]
        frame[2], frame[3], frame[4] = counts[NODES], counts[COVERS], counts[ROWS]
    end = counts[ROWS]
    for child in children:
        child.size *= child.size >= store.min_support
        child.start, child.last, store.child_table[child.slot] = end, 0, -1
        end += child.size
    for at in range(counts[NOTES]):
        noted = children[store.notes[at, 0]]
        if noted.size:
            store.rows[noted.start + noted.last] = store.notes[at, 1]
            noted.last += 1
    store.nodes[parent].first = counts[NODES]
    for child in children:
        if child.size:
            node = store.nodes[counts[NODES]]
            node.step, node.parent, node.depth, node.first = child.step, parent, store.nodes[parent].depth + 1, 0
            node.cover = _cover_of(store, child.start, child.size)
            counts[NODES] += 1
    store.nodes[parent].end, counts[CHILDREN], counts[NOTES] = counts[NODES], 0, 0
    return True


@inlined
def _cover_of(store: Store, start: int, size: int) -> int:
    """The known cover with these rows, or else a new one, whose rows move down to follow the others."""
    counts, rows = store.counts, store.rows[start : start + size]
    if not counts[FROZEN]:
        slot = _cover_slot(store, rows)
        if store.cover_table[slot] >= 0:
            return signed(store.cover_table[slot])
        store.cover_table[slot] = counts[COVERS]
    cover = store.covers[counts[COVERS]]
    cover.start, cover.size, cover.walk = counts[ROWS], size, 0
    for at in range(size):
        store.rows[cover.start + at] = rows[at]
    counts[ROWS], counts[COVERS] = counts[ROWS] + size, counts[COVERS] + 1
    return counts[COVERS] - 1


@inlined
def _cover_slot(store: Store, rows: np.ndarray) -> int:
    mask = len(store.cover_table) - 1
    slot = signed(digest_of(rows) >> np.uint64(33)) & mask
    while store.cover_table[slot] >= 0:
        cover = store.covers[store.cover_table[slot]]
        same = cover.size == len(rows)
        for at in range(len(rows) if same else 0):
            same &= rows[at] == store.rows[cover.start + at]
        if same:
            break
        slot = (slot + 1) & mask
    return slot


@borrowing
def _index_covers(store: Store) -> None:
    for number, cover in enumerate(store.covers[: store.counts[COVERS]]):
        store.cover_table[_cover_slot(store, store.rows[cover.start : cover.start + cover.size])] = number

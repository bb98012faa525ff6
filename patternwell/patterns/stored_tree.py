"""A pattern tree whose nodes get their children when a walk first goes below them, and then keep them.

A child is its parent and one *step*, a number below 2^62 whose meaning the language defines. To expand a node, the
language calls `note_child` for each child that each of the node's rows holds, and `adopt_children` stores them.
Nodes that the same rows hold share one *cover*. Once the memory budget is spent, new nodes last only until the walk
leaves them.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import digest_of, resized, signed, stir, unsigned
from patternwell.jit import borrowing, inlined
from patternwell.records import Record, new_record, record_type

#: `first_child` is 0 until the node is expanded.
_NODE = record_type(
    step=np.int64, parent=np.int32, depth=np.int32, cover=np.int32, first_child=np.int32, children_end=np.int32
)
#: Where a cover's rows are. The other fields belong to the walk numbered `walk`, which sums each cover only once.
_COVER = record_type(
    start=np.int64, support=np.int32, walk=np.int32, offered_depth=np.int32, positive=np.float64, negative=np.float64
)
#: A child of the node that is being expanded.
_CHILD = record_type(step=np.int64, slot=np.int64, next_place=np.int64, support=np.int32, last_row=np.int32)
#: That a row holds a child.
_NOTE = record_type(child=np.int32, row=np.int32)
#: A node on the way from the root. If its children are temporary, `kept_*` say what to cut the arrays back to.
_FRAME = record_type(
    node=np.int64, children_seen=np.int64, kept_nodes=np.int64, kept_covers=np.int64, kept_rows=np.int64
)
_STATE = record_type(
    # How much of each array is in use:
    n_nodes=np.int64,
    n_covers=np.int64,
    n_rows=np.int64,
    n_children=np.int64,
    n_notes=np.int64,
    budget_spent=np.bool_,
    # The walk at hand:
    walk=np.int64,
    depth=np.int64,
    n_visited=np.int64,
    rows_expanded=np.int64,  # of the node that is being expanded
    work=np.int64,  # since the last pause
    hard_row=np.int64,  # the row that was `TOO_HARD`
)

#: How an expansion ends. After `PAUSED` it goes on where it was; after `OUT_OF_ROOM`, call `with_more_room`.
DONE, PAUSED, OUT_OF_ROOM, TOO_HARD = range(4)
#: A kernel heeds no signal, so it pauses after about this much work: a tenth of a second.
WORK_BETWEEN_PAUSES = 2**26


class StoredTree(NamedTuple):
    nodes: Record  # node 0 is the empty pattern
    covers: Record
    rows: np.ndarray  # of the covers, one after another
    children: Record
    notes: Record
    cover_table: np.ndarray  # a hash table of the covers, by their rows
    child_table: np.ndarray  # a hash table of `children`, by their steps
    frames: Record  # by depth
    steps: np.ndarray  # of the node last spelled
    state: Record
    min_support: int


def new_tree(n_rows: int, max_depth: int, min_support: int) -> StoredTree:
    covers = np.zeros(256, _COVER)
    covers["support"][0] = n_rows
    children = np.zeros(256, _CHILD)
    tree = StoredTree(
        nodes=np.zeros(256, _NODE),
        covers=covers,
        rows=np.arange(2 * n_rows, dtype=np.int32),
        children=children,
        notes=np.zeros(4096, _NOTE),
        cover_table=_empty_table(covers),
        child_table=_empty_table(children),
        frames=np.zeros(max_depth + 1, _FRAME),
        steps=np.zeros(max_depth + 1, np.int64),
        state=new_record(_STATE, n_nodes=1, n_covers=1, n_rows=n_rows),
        min_support=min_support,
    )
    _index_covers(tree)
    return tree


def with_more_room(tree: StoredTree, max_bytes: int) -> StoredTree:
    """Enlarge the arrays that the last expansion could have filled. That expansion then starts again."""
    state = tree.state
    needed = {
        "nodes": state.n_nodes + state.n_children,
        "covers": state.n_covers + state.n_children,
        "rows": state.n_rows + state.n_notes,
        "children": state.n_children,
        "notes": state.n_notes,
    }
    larger: dict[str, Record] = {}
    for name, size in needed.items():
        array = getattr(tree, name)
        if size >= len(array):
            larger[name] = resized(array, max(2 * len(array), size) + 1)
    tree = tree._replace(**larger)
    tree = tree._replace(child_table=_empty_table(tree.children))
    state.n_children = state.n_notes = state.rows_expanded = 0
    if 2 * (tree.nodes.nbytes + tree.covers.nbytes + tree.rows.nbytes) > max_bytes:
        state.budget_spent = True
    if "covers" in larger and not state.budget_spent:
        tree = tree._replace(cover_table=_empty_table(tree.covers))
        _index_covers(tree)
    return tree


def _empty_table(entries: np.ndarray) -> np.ndarray:
    return np.full(2 << len(entries).bit_length(), -1, np.int32)


@borrowing
def begin_walk(tree: StoredTree) -> None:
    state = tree.state
    state.walk += 1
    state.n_visited = 0
    state.depth = -1
    descend(tree, 0)


@inlined
def current_node(tree: StoredTree) -> int:
    return tree.frames[tree.state.depth].node


@inlined
def descend(tree: StoredTree, node: int) -> None:
    tree.state.depth += 1
    frame = tree.frames[tree.state.depth]
    frame.node = node
    frame.children_seen = 0
    frame.kept_nodes = 0


@inlined
def next_child(tree: StoredTree) -> int:
    """The current node's next child. When there is none, the walk goes up one level, and this gives -1."""
    state = tree.state
    frame = tree.frames[state.depth]
    parent = tree.nodes[frame.node]
    child = parent.first_child + frame.children_seen
    if child < parent.children_end:
        frame.children_seen += 1
        state.n_visited += 1
        return child
    if frame.kept_nodes:
        state.n_nodes = frame.kept_nodes
        state.n_covers = frame.kept_covers
        state.n_rows = frame.kept_rows
        parent.first_child = 0
    state.depth -= 1
    return -1


@inlined
def rows_left_to_expand(tree: StoredTree, node: int) -> tuple[int, int]:
    """Where in `tree.rows` they start and end."""
    cover = tree.covers[tree.nodes[node].cover]
    return cover.start + tree.state.rows_expanded, cover.start + cover.support


@inlined
def spell(tree: StoredTree, node: int) -> int:
    """Write the node's steps to `tree.steps`, and return how many there are."""
    depth = tree.nodes[node].depth
    for at in range(depth - 1, -1, -1):
        tree.steps[at] = tree.nodes[node].step
        node = tree.nodes[node].parent
    return signed(depth)


@inlined
def note_child(tree: StoredTree, step: int, row: int) -> None:
    """The row holds the child that this step makes. Rows must come in ascending order."""
    state, table = tree.state, tree.child_table
    mask = len(table) - 1
    slot = signed(stir(np.uint64(0), np.uint64(step)) >> np.uint64(33)) & mask
    while table[unsigned(slot)] >= 0 and tree.children[np.uint32(table[unsigned(slot)])].step != step:
        slot = (slot + 1) & mask
    if table[unsigned(slot)] < 0:
        if state.n_children == len(tree.children):
            return  # `adopt_children` will ask for more room
        new = tree.children[state.n_children]
        new.step = step
        new.slot = slot
        new.support = 0
        new.last_row = -1
        table[slot] = state.n_children
        state.n_children += 1
    number = np.uint32(table[unsigned(slot)])
    child = tree.children[number]
    if child.last_row != row:
        if state.n_notes < len(tree.notes):
            note = tree.notes[unsigned(state.n_notes)]
            note.child = number
            note.row = row
        child.last_row = row
        child.support += 1
        state.n_notes += 1


@borrowing
def adopt_children(tree: StoredTree, parent: int) -> int:
    """Store the noted children that have the minimum support. A language rejects one by setting its support to 0."""
    state = tree.state
    if not _has_room(tree):
        return OUT_OF_ROOM
    if state.budget_spent:
        frame = tree.frames[state.depth]
        frame.kept_nodes = state.n_nodes
        frame.kept_covers = state.n_covers
        frame.kept_rows = state.n_rows
    _sort_notes_by_child(tree)
    tree.nodes[parent].first_child = state.n_nodes
    for child in tree.children[: state.n_children]:
        tree.child_table[child.slot] = -1
        if child.support:
            node = tree.nodes[state.n_nodes]
            node.step = child.step
            node.parent = parent
            node.depth = tree.nodes[parent].depth + 1
            node.first_child = 0
            node.cover = _cover_of(tree, tree.rows[child.next_place - child.support : child.next_place])
            state.n_nodes += 1
    tree.nodes[parent].children_end = state.n_nodes
    state.n_children = state.n_notes = state.rows_expanded = 0
    return DONE


@inlined
def _has_room(tree: StoredTree) -> bool:
    state = tree.state
    return (
        state.n_children < len(tree.children)
        and state.n_notes < len(tree.notes)
        and state.n_rows + state.n_notes < len(tree.rows)
        and state.n_nodes + state.n_children < len(tree.nodes)
        and state.n_covers + state.n_children < len(tree.covers)
    )


@inlined
def _sort_notes_by_child(tree: StoredTree) -> None:
    """Write each child's rows after the covers' own. They then end at its `next_place`."""
    end = tree.state.n_rows
    for child in tree.children[: tree.state.n_children]:
        if child.support < tree.min_support:
            child.support = 0
        child.next_place = end
        end += child.support
    for note in tree.notes[: tree.state.n_notes]:
        child = tree.children[np.uint32(note.child)]
        if child.support:
            tree.rows[unsigned(child.next_place)] = note.row
            child.next_place += 1


@inlined
def _cover_of(tree: StoredTree, rows: np.ndarray) -> int:
    """The known cover with these rows, or else a new one, whose rows move down to follow the others."""
    state = tree.state
    if not state.budget_spent:
        slot = _cover_slot(tree, rows)
        if tree.cover_table[slot] >= 0:
            return signed(tree.cover_table[slot])
        tree.cover_table[slot] = state.n_covers
    cover = tree.covers[state.n_covers]
    cover.start = state.n_rows
    cover.support = len(rows)
    cover.walk = 0
    for at in range(len(rows)):
        tree.rows[cover.start + at] = rows[at]
    state.n_rows += len(rows)
    state.n_covers += 1
    return state.n_covers - 1


@inlined
def _cover_slot(tree: StoredTree, rows: np.ndarray) -> int:
    """Where the table has the cover with these rows, or would put it."""
    mask = len(tree.cover_table) - 1
    slot = signed(digest_of(rows) >> np.uint64(33)) & mask
    while tree.cover_table[slot] >= 0:
        cover = tree.covers[tree.cover_table[slot]]
        if cover.support == len(rows):
            same = True
            for at in range(len(rows)):
                same &= rows[at] == tree.rows[cover.start + at]
            if same:
                break
        slot = (slot + 1) & mask
    return slot


@borrowing
def _index_covers(tree: StoredTree) -> None:
    for number, cover in enumerate(tree.covers[: tree.state.n_covers]):
        tree.cover_table[_cover_slot(tree, tree.rows[cover.start : cover.start + cover.support])] = number

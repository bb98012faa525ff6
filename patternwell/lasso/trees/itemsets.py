"""The walk through all itemsets. A child adds one item that comes later in the order of rising support.

No node is stored. One pass over a node's rows gives Σθ⁺ and Σθ⁻ for all its children at once: 64 frequent
items at a time from a bitset, and the rare ones from a list.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, ZERO, popcount, signed, sort_run, unsigned
from patternwell.data.dataset import Dataset
from patternwell.jit import borrowing, inlined
from patternwell.lasso.columns import Columns, is_wanted, offer, pruning_level, set_rows
from patternwell.lasso.rule import MARGIN, Search, prunes_subtree
from patternwell.lasso.trees.itemset_layout import Layout, lay_out
from patternwell.records import Record, new_record, record_type
from patternwell.simd import masked_sum, spread
from patternwell.specs.fits import FitSpec

#: Sums of θ are taken in float32, `_CHUNK` rows at a time, so each is within `_SLACK` of its true value.
#: They only decide where to look. A pattern's own score is summed again in float64.
_CHUNK = 2048
_SLACK = 2.0**-12
#: A kernel heeds no signal, so the walk pauses after about this much work: a tenth of a second.
_WORK_BETWEEN_PAUSES = 2**26

#: A node's rows are listed in two *sides*: first those with θ ≥ 0, then the others.
_POSITIVE, _NEGATIVE = range(2)
#: A child that is still to be visited, with the larger of its two sums.
_WAITING = record_type(depth=np.int32, item=np.int32, bound=np.float64)
_STATE = record_type(depth=np.int64, marked_depth=np.int64, n_waiting=np.int64, n_visited=np.int64, work=np.int64)


class _Workspace(NamedTuple):
    magnitudes: np.ndarray  # |θ| as float32
    rows: np.ndarray  # by depth: the node's rows
    side_ends: np.ndarray  # by depth and side: where those rows end
    items: np.ndarray  # by depth: the id that was added there
    marks: np.ndarray  # by row: how many of the node's rare items it holds
    sums: np.ndarray  # by side and id
    rare_met: np.ndarray  # the rare ids that the node's rows hold
    waiting: Record  # a stack
    pattern: np.ndarray
    state: Record
    max_length: int
    min_support: int


class ItemsetTree:
    def __init__(self, dataset: Dataset, spec: FitSpec, max_bytes: int) -> None:
        self._layout = lay_out(dataset, spec.min_support)
        n_rows, n_ids = dataset.n_rows, len(self._layout.numbers)
        max_length = max(min(spec.max_length, int(np.diff(dataset.indptr).max())), 1)
        self.width = max_length + 1
        self._workspace = _Workspace(
            magnitudes=np.empty(n_rows, np.float32),
            rows=np.empty((max_length + 1, n_rows + 1), np.int32),
            side_ends=np.zeros((max_length + 1, 2), np.int64),
            items=np.zeros(max_length + 1, np.int64),
            marks=np.zeros(n_rows, np.int32),
            sums=np.zeros((2, n_ids)),
            rare_met=np.empty(n_ids + 1, np.int64),
            waiting=np.empty(max(max_length - 1, 1) * n_ids, _WAITING),
            pattern=np.zeros(self.width, np.int32),
            state=new_record(_STATE),
            max_length=max_length,
            min_support=spec.min_support,
        )

    def walk(self, search: Search, columns: Columns) -> int:
        _enter_root(self._workspace, search)
        done = False
        while not done:
            done = _walk_on(self._layout, self._workspace, search, columns)
        return int(self._workspace.state.n_visited)

    def code_of(self, pattern: np.ndarray) -> np.ndarray:
        return pattern[1 : pattern[0] + 1]


@inlined
def _support(space: _Workspace, depth: int) -> int:
    return space.side_ends[depth, _NEGATIVE]


@inlined
def _side_of(search: Search, row: int) -> int:
    return _NEGATIVE if search.theta[row] < 0 else _POSITIVE


@borrowing
def _enter_root(space: _Workspace, search: Search) -> None:
    end = 0
    for side in (_POSITIVE, _NEGATIVE):
        for row in range(search.n_rows):
            # Here and below, every row is written and only a wanted one is kept: a branch would be unpredictable.
            space.rows[0, end] = row
            end += _side_of(search, row) == side
        space.side_ends[0, side] = end
    for row in range(search.n_rows):
        space.magnitudes[row] = max(abs(search.theta[row]), 1e-30)  # never 0, so a sum of 0 means no rows
    space.marks[:] = 0
    space.items[0] = -1
    state = space.state
    state.depth = state.marked_depth = state.n_waiting = state.n_visited = 0


@borrowing
def _walk_on(layout: Layout, space: _Workspace, search: Search, columns: Columns) -> bool:
    """True when the walk is done, and False when it pauses."""
    space.state.work = 0
    while space.state.work < _WORK_BETWEEN_PAUSES:
        _visit_children(layout, space, search, columns)
        if not _enter_next(layout, space, search, columns):
            return True
    return False


@inlined
def _enter_next(layout: Layout, space: _Workspace, search: Search, columns: Columns) -> bool:
    """Go to the next waiting node that the rule still cannot prune. False if there is none."""
    state = space.state
    while state.n_waiting:
        state.n_waiting -= 1
        node = space.waiting[state.n_waiting]
        depth, item = signed(node.depth), signed(node.item)
        while state.marked_depth >= depth:
            _mark_rows(space, state.marked_depth, state.marked_depth - 1)
            state.marked_depth -= 1
        if prunes_subtree(search, pruning_level(search, columns), node.bound, 0.0, _support(space, depth - 1)):
            continue
        if _list_rows(layout, space, search, depth, item):
            if item < layout.n_rare:
                _mark_rows(space, depth, depth)
                state.marked_depth = depth
            state.depth = depth
            return True
    return False


@inlined
def _mark_rows(space: _Workspace, depth: int, mark: int) -> None:
    for row in space.rows[depth, : _support(space, depth)]:
        space.marks[row] = mark


@inlined
def _list_rows(layout: Layout, space: _Workspace, search: Search, depth: int, item: int) -> bool:
    """List a child's rows. False if it has too few, or all its parent's: then it only repeats shorter patterns."""
    rows, parent_rows = space.rows[depth], space.rows[depth - 1]
    end = unsigned(0)
    side_start = 0
    for side in range(2):
        if item < layout.n_rare:
            for row in layout.holders[layout.holder_starts[item] : layout.holder_starts[item + 1]]:
                rows[end] = row
                end += unsigned((space.marks[row] == depth - 1) & (_side_of(search, row) == side))
        else:
            holders = layout.bitsets[item - layout.n_rare]
            for row in parent_rows[side_start : space.side_ends[depth - 1, side]]:
                rows[end] = row
                end += holders[np.uint32(row) >> 6] >> unsigned(row & 63) & ONE
            side_start = space.side_ends[depth - 1, side]
        space.side_ends[depth, side] = end
    space.items[depth] = item
    return space.min_support <= _support(space, depth) < _support(space, depth - 1)


@inlined
def _visit_children(layout: Layout, space: _Workspace, search: Search, columns: Columns) -> None:
    """Offer the children of the node at hand, and stack those that the rule cannot prune."""
    state = space.state
    depth = state.depth
    support = _support(space, depth)
    goes_deeper = depth + 1 < space.max_length
    n_rare_met = _sum_rare(layout, space, depth) if space.items[depth] + 1 < layout.n_rare else 0
    first_frequent = max(space.items[depth] + 1, layout.n_rare)
    _sum_frequent(layout, space, depth, first_frequent)
    n_children = n_rare_met + len(layout.numbers) - first_frequent
    state.n_visited += n_children
    state.work += n_children + support * (2 + layout.rows.heads.shape[1])

    screening_level = pruning_level(search, columns) * (1 - MARGIN) - search.radius * np.sqrt(support)
    least_wanted = min(columns.state.bar, screening_level)
    # On the last level, this vectorised pass is nearly always all that the frequent children need.
    frequent_matter = goes_deeper
    positives, negatives = space.sums[_POSITIVE, first_frequent:], space.sums[_NEGATIVE, first_frequent:]
    for at in range(len(positives)):
        frequent_matter |= _score_bound(positives[at], negatives[at]) >= least_wanted

    for at in range(n_children if frequent_matter else n_rare_met):
        item = space.rare_met[at] if at < n_rare_met else first_frequent + at - n_rare_met
        positive, negative = space.sums[_POSITIVE, item], space.sums[_NEGATIVE, item]
        if at < n_rare_met:
            space.sums[_POSITIVE, item] = space.sums[_NEGATIVE, item] = 0.0
        if positive + negative == 0:
            continue
        if _score_bound(positive, negative) >= least_wanted:
            _offer(layout, space, search, columns, depth + 1, item)
        bound = max(positive, negative) * (1 + _SLACK)
        if goes_deeper and not prunes_subtree(search, pruning_level(search, columns), bound, 0.0, support):
            child = space.waiting[state.n_waiting]
            child.depth = depth + 1
            child.item = item
            child.bound = bound
            state.n_waiting += 1


@inlined
def _score_bound(positive: float, negative: float) -> float:
    """An upper bound on |xᵀθ|."""
    return abs(positive - negative) + _SLACK * (positive + negative)


@inlined
def _sum_frequent(layout: Layout, space: _Workspace, depth: int, first: int) -> None:
    heads = layout.rows.heads
    for word in range((first - layout.n_rare) >> 6, heads.shape[1]):
        start = 0
        for side in range(2):
            sums = space.sums[side, layout.n_rare + 64 * word :]
            for lane in range(64):
                sums[lane] = 0.0
            end = space.side_ends[depth, side]
            for chunk in range(start, end, _CHUNK):
                spread(heads, word, space.rows[depth, chunk : min(chunk + _CHUNK, end)], space.magnitudes, sums)
            start = end


@borrowing
def _sum_rare(layout: Layout, space: _Workspace, depth: int) -> int:
    """Returns how many rare children there are."""
    tail_starts, tails = layout.rows.tail_starts, layout.rows.tails
    n_met = 0
    for at, row in enumerate(space.rows[depth, : _support(space, depth)]):
        side = _POSITIVE if at < space.side_ends[depth, _POSITIVE] else _NEGATIVE
        for place in range(tail_starts[row + 1] - 1, tail_starts[row] - 1, -1):
            item = tails[place]
            if item <= space.items[depth]:
                break
            space.rare_met[n_met] = item
            n_met += space.sums[_POSITIVE, item] + space.sums[_NEGATIVE, item] == 0
            space.sums[side, item] += space.magnitudes[row]
    return n_met


@borrowing
def _offer(layout: Layout, space: _Workspace, search: Search, columns: Columns, depth: int, item: int) -> None:
    bits = columns.bits[columns.state.n_used]
    space.items[depth] = item
    space.state.work += 8 * len(bits)
    if space.items[1] >= layout.n_rare:  # ids rise, so all the node's items are frequent
        bits[:] = ~ZERO
        for frequent in space.items[1 : depth + 1]:
            holders = layout.bitsets[frequent - layout.n_rare]
            for w in range(len(bits)):
                bits[w] &= holders[w]
    elif _list_rows(layout, space, search, depth, item):
        set_rows(bits, space.rows[depth, : _support(space, depth)])
    else:
        return
    support = 0
    for w in range(len(bits)):
        support += popcount(bits[w])
    score = masked_sum(bits, search.theta)
    if support >= space.min_support and is_wanted(search, columns, score, support):
        space.pattern[:] = 0
        space.pattern[0] = depth
        for at in range(1, depth + 1):
            space.pattern[at] = layout.numbers[space.items[at]]
        sort_run(space.pattern, 1, depth + 1)
        offer(columns, space.pattern, score)

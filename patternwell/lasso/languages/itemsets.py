"""Itemsets. A child adds one item that comes later in the order of rising support.

No node is stored. One pass over a node's rows gives Σθ⁺ and Σθ⁻ for all its children at once: 64 frequent
items at a time from a bitset, and the rare ones from a list.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternwell.bits import ONE, ZERO, bit, popcount, sort_run, unsigned
from patternwell.data.dataset import Dataset
from patternwell.jit import borrowing, inlined
from patternwell.lasso.columns import USED, Columns, level, offer, set_rows, wanted
from patternwell.lasso.languages.interface import Description
from patternwell.lasso.rule import MARGIN, Search, prunes_subtree
from patternwell.simd import masked_sum, spread
from patternwell.specs.fits import FitSpec

#: Sums of θ are taken in float32, this many rows at a time, so each is within `_SLACK` of its true value.
#: They only decide where to look. A pattern's own score is summed again in float64.
_CHUNK, _SLACK = 2048, 2.0**-12


class Layout(NamedTuple):
    """Items have ids by rising support. The rare ones come first, and the frequent ones fill whole words."""

    numbers: np.ndarray  # the dataset's number for each id, or -1 for padding
    n_rare: int
    frequent: np.ndarray  # [row, word]
    bitsets: np.ndarray  # the same, transposed: [id − n_rare, word of rows]
    rare_starts: np.ndarray
    rare: np.ndarray  # each row's rare ids, ascending
    holder_starts: np.ndarray
    holders: np.ndarray  # each rare item's rows
    max_length: int
    min_support: int


class Trail(NamedTuple):
    """The walk's working memory."""

    sizes: np.ndarray  # |θ| as float32
    rows: np.ndarray  # [depth]: the node's rows, those with θ ≥ 0 first
    ends: np.ndarray  # [depth]: where those end, and where all end
    depths: np.ndarray  # by row: how many of the node's rare items it holds
    items: np.ndarray  # [depth]: the id that was added there
    sums: np.ndarray  # [θ⁺ or θ⁻, id]
    met: np.ndarray
    waiting: np.ndarray  # a stack of children to visit: depth, id, and the larger of their sums
    pattern: np.ndarray


class ItemsetTree:
    def __init__(self, dataset: Dataset, spec: FitSpec, max_bytes: int) -> None:
        self._dataset, n, supports = dataset, dataset.n_rows, dataset.supports
        usable = np.flatnonzero((supports >= spec.min_support) & (supports < n))
        order = usable[np.argsort(supports[usable], kind="stable")]
        words = -(-int(np.sum(supports[usable] * 100 >= n)) // 64)
        n_rare = max(len(order) - 64 * words, 0)
        numbers = np.concatenate([np.full(n_rare + 64 * words - len(order), -1), order])
        ids = np.full(len(supports), -1)
        ids[order] = np.arange(len(numbers) - len(order), len(numbers))
        holder_starts = np.concatenate([[0], np.cumsum(supports[order[:n_rare]])])
        depth = max(min(spec.max_length, int(np.diff(dataset.indptr).max())), 1)
        self.width = depth + 1
        self._layout = Layout(
            numbers,
            n_rare,
            np.zeros((n, words), np.uint64),
            np.zeros((64 * words, -(-n // 64)), np.uint64),
            np.zeros(n + 1, np.int64),
            np.empty(holder_starts[-1], np.int32),
            holder_starts,
            np.empty(holder_starts[-1], np.int32),
            depth,
            spec.min_support,
        )
        _fill(self._layout, dataset.indptr, dataset.indices, ids, holder_starts.copy())
        self._trail = Trail(
            np.empty(n, np.float32),
            np.empty((depth + 1, n + 1), np.int32),
            np.zeros((depth + 1, 2), np.int64),
            np.zeros(n, np.int32),
            np.zeros(depth + 1, np.int64),
            np.zeros((2, len(numbers))),
            np.empty(len(numbers) + 1, np.int64),
            np.empty((max(depth - 1, 1) * len(numbers), 3)),
            np.zeros(self.width, np.int32),
        )

    def walk(self, search: Search, columns: Columns) -> int:
        return _walk(self._layout, self._trail, search, columns)

    def describe(self, pattern: np.ndarray) -> Description:
        return self._dataset.describe(pattern[1 : pattern[0] + 1].tolist())


def match(terms: Sequence[Description], dataset: Dataset) -> np.ndarray:
    needed = {item: line for line, item in enumerate({item for term in terms for item in term["items"]})}
    lines = np.full(len(dataset.items), -1)
    for item, line in needed.items():
        if item in dataset.numbers:
            lines[dataset.numbers[item]] = line
    holders = np.zeros((len(needed), -(-dataset.n_rows // 64)), np.uint64)
    _mark_holders(dataset.indptr, dataset.indices, lines, holders)
    covers = [np.bitwise_and.reduce(holders[[needed[item] for item in term["items"]]]) for term in terms]
    return np.array(covers, np.uint64).reshape(len(terms), holders.shape[1])


@borrowing
def _mark_holders(indptr: np.ndarray, indices: np.ndarray, lines: np.ndarray, holders: np.ndarray) -> None:
    for row in range(len(indptr) - 1):
        for number in indices[indptr[row] : indptr[row + 1]]:
            if lines[number] >= 0:
                holders[lines[number], row >> 6] |= bit(row)


@borrowing
def _fill(layout: Layout, indptr: np.ndarray, indices: np.ndarray, ids: np.ndarray, next_holder: np.ndarray) -> None:
    end = 0
    for row in range(len(indptr) - 1):
        for number in indices[indptr[row] : indptr[row + 1]]:
            item = ids[number]
            if item >= layout.n_rare:
                layout.frequent[row, (item - layout.n_rare) >> 6] |= bit(item - layout.n_rare)
                layout.bitsets[item - layout.n_rare, row >> 6] |= bit(row)
            elif item >= 0:
                layout.rare[end], layout.holders[next_holder[item]] = item, row
                next_holder[item] += 1
                end += 1
        sort_run(layout.rare, layout.rare_starts[row], end)
        layout.rare_starts[row + 1] = end


@borrowing
def _walk(layout: Layout, trail: Trail, search: Search, columns: Columns) -> int:
    end = 0
    for side in range(2):
        for row in range(search.n_rows):
            trail.rows[0, end] = row
            end += (search.theta[row] < 0) == side
        trail.ends[0, side] = end
    for row in range(search.n_rows):
        trail.sizes[row] = max(abs(search.theta[row]), 1e-30)  # never 0, so a sum of 0 means no rows
    trail.depths[:] = 0
    trail.items[0], depth, marked, n_waiting, visited = -1, 0, 0, 0, 0
    while True:
        n_waiting, n_children = _visit_children(layout, trail, search, columns, depth, n_waiting)
        visited += n_children
        while True:
            if not n_waiting:
                return visited
            n_waiting -= 1
            depth, item, bound = (
                int(trail.waiting[n_waiting, 0]),
                int(trail.waiting[n_waiting, 1]),
                trail.waiting[n_waiting, 2],
            )
            while marked >= depth:
                marked -= 1
                _mark(trail, marked + 1, marked)
            if not prunes_subtree(search, level(search, columns), bound, 0.0, trail.ends[depth - 1, 1]) and _enter(
                layout, trail, search, depth, item
            ):
                break
        if item < layout.n_rare:
            marked = depth
            _mark(trail, depth, depth)


@inlined
def _mark(trail: Trail, depth: int, value: int) -> None:
    for row in trail.rows[depth, : trail.ends[depth, 1]]:
        trail.depths[row] = value


@inlined
def _enter(layout: Layout, trail: Trail, search: Search, depth: int, item: int) -> bool:
    """List a child's rows. False if it has too few, or all its parent's: then it only repeats shorter patterns."""
    rows, parent, end, start = trail.rows[depth], trail.rows[depth - 1], unsigned(0), 0
    for side in range(2):
        if item < layout.n_rare:
            for row in layout.holders[layout.holder_starts[item] : layout.holder_starts[item + 1]]:
                rows[end] = row
                end += unsigned((trail.depths[row] == depth - 1) & ((search.theta[row] < 0) == side))
        else:
            holders = layout.bitsets[item - layout.n_rare]
            for row in parent[start : trail.ends[depth - 1, side]]:
                rows[end] = row
                end += holders[np.uint32(row) >> 6] >> unsigned(row & 63) & ONE
            start = trail.ends[depth - 1, side]
        trail.ends[depth, side] = end
    trail.items[depth] = item
    return layout.min_support <= trail.ends[depth, 1] < trail.ends[depth - 1, 1]


@inlined
def _visit_children(
    layout: Layout, trail: Trail, search: Search, columns: Columns, depth: int, n_waiting: int
) -> tuple[int, int]:
    """Offer the children of the node at `depth`, and stack those that the rule cannot prune."""
    support, inner = trail.ends[depth, 1], depth + 1 < layout.max_length
    n_met = _sum_rare(layout, trail, depth) if trail.items[depth] + 1 < layout.n_rare else 0
    first = max(trail.items[depth] + 1, layout.n_rare)
    _sum_frequent(layout, trail, depth, first)
    n_children = n_met + len(layout.numbers) - first

    least = min(columns.bar[0], level(search, columns) * (1 - MARGIN) - search.radius * np.sqrt(support))
    positives, negatives, any_wanted = trail.sums[0, first:], trail.sums[1, first:], inner
    for at in range(len(positives)):  # on the last level this vectorised pass is nearly always all there is to do
        any_wanted |= _most(positives[at], negatives[at]) >= least
    for at in range(n_children if any_wanted else n_met):
        item = trail.met[at] if at < n_met else first + at - n_met
        positive, negative = trail.sums[0, item], trail.sums[1, item]
        if at < n_met:
            trail.sums[0, item] = trail.sums[1, item] = 0.0
        if positive + negative == 0:
            continue
        if _most(positive, negative) >= least:
            _offer(layout, trail, search, columns, depth + 1, item)
        bound = max(positive, negative) * (1 + _SLACK)
        if inner and not prunes_subtree(search, level(search, columns), bound, 0.0, support):
            trail.waiting[n_waiting, 0], trail.waiting[n_waiting, 1], trail.waiting[n_waiting, 2] = (
                depth + 1,
                item,
                bound,
            )
            n_waiting += 1
    return n_waiting, n_children


@inlined
def _most(positive: float, negative: float) -> float:
    """An upper bound on |xᵀθ|."""
    return abs(positive - negative) + _SLACK * (positive + negative)


@inlined
def _sum_frequent(layout: Layout, trail: Trail, depth: int, first: int) -> None:
    for word in range((first - layout.n_rare) >> 6, layout.frequent.shape[1]):
        start = 0
        for side in range(2):
            sums, end = trail.sums[side, layout.n_rare + 64 * word :], trail.ends[depth, side]
            for lane in range(64):
                sums[lane] = 0.0
            for chunk in range(start, end, _CHUNK):
                spread(layout.frequent, word, trail.rows[depth, chunk : min(chunk + _CHUNK, end)], trail.sizes, sums)
            start = end


@borrowing
def _sum_rare(layout: Layout, trail: Trail, depth: int) -> int:
    n_met = 0
    for at, row in enumerate(trail.rows[depth, : trail.ends[depth, 1]]):
        side = int(at >= trail.ends[depth, 0])
        for place in range(layout.rare_starts[row + 1] - 1, layout.rare_starts[row] - 1, -1):
            item = layout.rare[place]
            if item <= trail.items[depth]:
                break
            trail.met[n_met] = item
            n_met += trail.sums[0, item] + trail.sums[1, item] == 0
            trail.sums[side, item] += trail.sizes[row]
    return n_met


@borrowing
def _offer(layout: Layout, trail: Trail, search: Search, columns: Columns, depth: int, item: int) -> None:
    bits, support, trail.items[depth] = columns.bits[columns.counts[USED]], 0, item
    if trail.items[1] >= layout.n_rare:
        bits[:] = ~ZERO
        for frequent in trail.items[1 : depth + 1]:
            holders = layout.bitsets[frequent - layout.n_rare]
            for w in range(len(bits)):
                bits[w] &= holders[w]
    elif _enter(layout, trail, search, depth, item):
        set_rows(bits, trail.rows[depth, : trail.ends[depth, 1]])
    else:
        return
    for w in range(len(bits)):
        support += popcount(bits[w])
    score = masked_sum(bits, search.theta)
    if support >= layout.min_support and wanted(search, columns, score, support):
        trail.pattern[:] = 0
        trail.pattern[0] = depth
        for at in range(1, depth + 1):
            trail.pattern[at] = layout.numbers[trail.items[at]]
        sort_run(trail.pattern, 1, depth + 1)
        offer(columns, trail.pattern, score)

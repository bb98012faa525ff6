"""The working set: distinct columns of the pattern matrix, each with its shortest pattern.

A pattern is a vector of integers that its tree defines. The first is its size, so the least vector is the shortest
pattern, with a fixed tie-break. Column 0 holds every row, and is the intercept's.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ZERO, bit, digest_of, signed
from patternwell.bitsets import as_bitset
from patternwell.jit import borrowing, inlined
from patternwell.lasso.rule import Search, screens_node
from patternwell.records import Record, new_record, record_type

#: A walk adds columns whose score beats the `bar` after the `n_held` ones. When it has added twice its `quota`, it
#: keeps the best and raises the bar to the least of those.
_STATE = record_type(n_used=np.int64, n_held=np.int64, quota=np.int64, bar=np.float64)


class Columns(NamedTuple):
    bits: np.ndarray  # each column's rows
    patterns: np.ndarray
    scores: np.ndarray  # |xᵀθ|
    table: np.ndarray  # a hash table of column numbers
    state: Record


def only_intercept(n_rows: int, width: int) -> Columns:
    return Columns(
        bits=as_bitset(np.ones(n_rows, bool))[None],
        patterns=np.zeros((1, width), np.int32),
        scores=np.zeros(1),
        table=np.zeros(0, np.int32),
        state=new_record(_STATE, n_used=1, n_held=1),
    )


def renewed(columns: Columns, kept: np.ndarray, quota: int, bar: float) -> Columns:
    """The columns `kept`, ascending, with room for a walk."""
    fresh = columns._replace(state=new_record(_STATE, n_held=len(kept), quota=quota, bar=bar))
    size = len(kept) + 2 * quota + 1
    if len(columns.bits) < size:
        size += size // 4
        fresh = fresh._replace(
            bits=np.empty((size, columns.bits.shape[1]), np.uint64),
            patterns=np.empty((size, columns.patterns.shape[1]), np.int32),
            scores=np.empty(size),
            table=np.empty(2 << size.bit_length(), np.int32),
        )
    _copy(columns, kept, fresh)
    return fresh


@borrowing
def _copy(source: Columns, kept: np.ndarray, target: Columns) -> None:
    target.table[:] = -1
    for old in kept:
        _append(source, old, target)


@inlined
def _append(source: Columns, old: int, target: Columns) -> None:
    new = target.state.n_used
    for w in range(source.bits.shape[1]):
        target.bits[new, w] = source.bits[old, w]
    for k in range(source.patterns.shape[1]):
        target.patterns[new, k] = source.patterns[old, k]
    target.scores[new] = source.scores[old]
    target.table[_slot(target, target.bits[new])] = new
    target.state.n_used += 1


@inlined
def _slot(columns: Columns, bits: np.ndarray) -> int:
    """Where the table has this column, or would put it."""
    slot = signed(digest_of(bits) >> np.uint64(33)) & (len(columns.table) - 1)
    while columns.table[slot] >= 0:
        differ = ZERO
        for w in range(len(bits)):
            differ |= bits[w] ^ columns.bits[columns.table[slot], w]
        if not differ:
            break
        slot = (slot + 1) & (len(columns.table) - 1)
    return slot


@inlined
def pruning_level(search: Search, columns: Columns) -> float:
    """A walk that has found enough violators prunes by the least of them, not by 1."""
    return max(search.level, 0.999 * columns.state.bar)


@inlined
def is_wanted(search: Search, columns: Columns, score: float, support: int) -> bool:
    """Whether a node may be a new column, or a shorter pattern for one that may be active."""
    return abs(score) > columns.state.bar or not screens_node(search, pruning_level(search, columns), score, support)


@inlined
def set_rows(bits: np.ndarray, rows: np.ndarray) -> None:
    for w in range(len(bits)):
        bits[w] = ZERO
    for row in rows:
        bits[np.uint32(row) >> 6] |= bit(row)


@borrowing
def offer(columns: Columns, pattern: np.ndarray, score: float) -> None:
    """Offer the column that was written to the first unused line of `bits`.

    It is added if it is new and beats the bar. If it is known, the lesser of the two patterns stays.
    """
    state = columns.state
    slot = _slot(columns, columns.bits[state.n_used])
    column = columns.table[slot]
    if column >= 0:
        if not _precedes(pattern, columns.patterns[column]):
            return
    elif abs(score) > state.bar:
        column = columns.table[slot] = state.n_used
        columns.scores[column] = abs(score)
        state.n_used += 1
    else:
        return
    for k in range(len(pattern)):
        columns.patterns[column, k] = pattern[k]
    if state.n_used - state.n_held >= 2 * state.quota:
        _keep_the_best(columns)


@inlined
def _precedes(one: np.ndarray, other: np.ndarray) -> bool:
    for k in range(len(one)):
        if one[k] != other[k]:
            return one[k] < other[k]
    return False


@borrowing
def _keep_the_best(columns: Columns) -> None:
    state = columns.state
    n_used = state.n_used
    added = columns.scores[state.n_held : n_used]
    state.bar = _kth_largest(added, state.quota)
    room_for_ties = state.quota - _count_above(added, state.bar)
    state.n_used = 0
    columns.table[:] = -1
    for old in range(n_used):
        if old < state.n_held or columns.scores[old] > state.bar:
            _append(columns, old, columns)
        elif columns.scores[old] == state.bar and room_for_ties > 0:
            _append(columns, old, columns)
            room_for_ties -= 1


@inlined
def _kth_largest(scores: np.ndarray, k: int) -> float:
    """By bisection, which needs no memory."""
    low = high = 0.0
    for score in scores:
        high = max(high, score)
    while low < (low + high) / 2 < high:
        middle = (low + high) / 2
        if _count_above(scores, middle) >= k:
            low = middle
        else:
            high = middle
    return high


@inlined
def _count_above(scores: np.ndarray, level: float) -> int:
    count = 0
    for score in scores:
        count += score > level
    return count

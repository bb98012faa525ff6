"""The working set: distinct columns of the pattern matrix, each with its shortest pattern.

A pattern is a vector of integers that its language defines. The first is its size, so the least vector
is the shortest pattern, with a fixed tie-break. Column 0 holds every row, and is the intercept's.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ZERO, bit, digest_of, signed
from patternwell.jit import borrowing, inlined
from patternwell.lasso.rule import Search, screens_node

#: Entries of `Columns.counts`. A walk adds columns after the held ones. When it has added twice its
#: quota, it keeps the best and raises the bar to the least of those.
USED, HELD, QUOTA = range(3)


class Columns(NamedTuple):
    bits: np.ndarray
    patterns: np.ndarray
    scores: np.ndarray  # |xᵀθ|
    table: np.ndarray  # a hash table of column numbers
    counts: np.ndarray
    bar: np.ndarray  # one number: the score that a new column must beat


def only_intercept(n_rows: int, width: int) -> Columns:
    bits = np.packbits(np.arange(-(-n_rows // 64) * 64) < n_rows, bitorder="little").view(np.uint64)[None]
    return Columns(
        bits, np.zeros((1, width), np.int32), np.zeros(1), np.zeros(0, np.int32), np.array([1, 1, 0]), np.zeros(1)
    )


def renewed(columns: Columns, kept: np.ndarray, quota: int, bar: float) -> Columns:
    """The columns `kept`, ascending, with room for a walk."""
    size = len(kept) + 2 * quota + 1
    bits, patterns, scores, table = columns[:4]
    if len(bits) < size:
        size += size // 4
        bits, patterns = np.empty((size, bits.shape[1]), np.uint64), np.empty((size, patterns.shape[1]), np.int32)
        scores, table = np.empty(size), np.empty(2 << size.bit_length(), np.int32)
    fresh = Columns(bits, patterns, scores, table, np.array([0, len(kept), quota]), np.array([bar]))
    _copy(columns, kept, fresh)
    return fresh


@borrowing
def _copy(source: Columns, kept: np.ndarray, target: Columns) -> None:
    target.table[:] = -1
    for old in kept:
        _append(source, old, target)


@inlined
def _append(source: Columns, old: int, target: Columns) -> None:
    new = target.counts[USED]
    for w in range(source.bits.shape[1]):
        target.bits[new, w] = source.bits[old, w]
    for k in range(source.patterns.shape[1]):
        target.patterns[new, k] = source.patterns[old, k]
    target.scores[new] = source.scores[old]
    target.table[_slot(target, target.bits[new])] = new
    target.counts[USED] += 1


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
def level(search: Search, columns: Columns) -> float:
    """A walk that has found enough violators prunes by the least of them, not by 1."""
    return max(search.level, 0.999 * columns.bar[0])


@inlined
def wanted(search: Search, columns: Columns, score: float, support: int) -> bool:
    return abs(score) > columns.bar[0] or not screens_node(search, level(search, columns), score, support)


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
    new = columns.counts[USED]
    slot = _slot(columns, columns.bits[new])
    column = columns.table[slot]
    if column >= 0:
        k = 0
        while k < len(pattern) - 1 and pattern[k] == columns.patterns[column, k]:
            k += 1
        if pattern[k] >= columns.patterns[column, k]:
            return
    elif abs(score) > columns.bar[0]:
        column = columns.table[slot] = new
        columns.scores[new] = abs(score)
        columns.counts[USED] += 1
    else:
        return
    for k in range(len(pattern)):
        columns.patterns[column, k] = pattern[k]
    if columns.counts[USED] - columns.counts[HELD] >= 2 * columns.counts[QUOTA]:
        _keep_the_best(columns)


@borrowing
def _keep_the_best(columns: Columns) -> None:
    held, used, quota = columns.counts[HELD], columns.counts[USED], columns.counts[QUOTA]
    added = columns.scores[held:used]
    low, high = 0.0, 0.0
    for score in added:
        high = max(high, score)
    while True:  # bisect for the least score of the best
        middle, above = (low + high) / 2, 0
        if middle <= low or middle >= high:
            break
        for score in added:
            above += score > middle
        low, high = (middle, high) if above >= quota else (low, middle)
    ties = quota
    for score in added:
        ties -= score > high
    columns.bar[0], columns.counts[USED] = high, 0
    columns.table[:] = -1
    for old in range(used):
        tied = old >= held and columns.scores[old] == high
        ties -= tied
        if old < held or columns.scores[old] > high or (tied and ties >= 0):
            _append(columns, old, columns)

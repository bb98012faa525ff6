"""Krimp (Vreeken, van Leeuwen and Siebes, 2011): the candidates that shorten a two-part code for the data.

A *code table* lists patterns, the longest and most frequent first, and then all single items. A row is covered by each
entry that fits what is left of it. An entry used u times of U gets a code of log2(U/u) bits. The total is the coded
rows, plus for each used entry its code and its items, spelt in the codes of the table of single items.
"""

import math
from typing import NamedTuple

import numpy as np

from patternwell.data.index import BLOCK, class_supports, index_of
from patternwell.jit import borrowing, inlined, kernel
from patternwell.patterns.covers import covers_of, intersect, remove, shared
from patternwell.patterns.patterns import Patterns


class CodeTable(NamedTuple):
    patterns: np.ndarray  # positions among the candidates, in the order of the table
    usages: np.ndarray
    item_usages: np.ndarray  # of every item of the dataset
    bits: float
    standard_bits: float  # with single items alone

    @property
    def ratio(self) -> float:
        return self.bits / self.standard_bits if self.standard_bits else 1.0


class _Coder(NamedTuple):
    """Candidates are numbered in the order of the table, and the items that they hold from 0."""

    indptr: np.ndarray
    items: np.ndarray
    spelling: np.ndarray  # the bits that each candidate takes in the table, beyond its code
    holders: np.ndarray  # of each item
    supports: np.ndarray
    item_spelling: np.ndarray
    others: tuple[float, float, float]  # `_terms` of the items in no candidate
    left: np.ndarray  # the block's holders that no entry has covered yet
    touched: np.ndarray
    rows: np.ndarray
    usages: np.ndarray
    item_usages: np.ndarray


def krimp(candidates: Patterns) -> CodeTable:
    """With pruning after each acceptance. The candidates must be distinct."""
    dataset, index, lengths = candidates.dataset, index_of(candidates.dataset), np.diff(candidates.indptr)
    supports, names = class_supports(index, candidates.indptr, candidates.items).sum(axis=1), candidates.numbers()
    wanted = np.flatnonzero((lengths > 1) & (supports > 0)).tolist()
    order = np.array(sorted(wanted, key=lambda at: (-lengths[at], -supports[at], names[at])), np.int64)
    table, standard = candidates.take(order), np.log2(dataset.supports.sum() / dataset.supports)
    used, items = np.unique(table.items, return_inverse=True)
    holders, own = covers_of(index, np.arange(len(used) + 1), used)
    spelling = np.diff(np.cumulative_sum(standard[table.items], include_initial=True)[table.indptr])
    rest = _terms(np.delete(dataset.supports, used), np.delete(standard, used))
    scratch = np.empty_like(holders[:, :BLOCK]), np.zeros(len(used), bool), np.empty(BLOCK, np.uint64)
    coder = _Coder(
        table.indptr,
        items,
        spelling,
        holders,
        own,
        standard[used],
        rest,
        *scratch,
        np.zeros(len(order), np.int64),
        own.copy(),
    )
    standard_bits = _encode(coder, np.zeros(0, np.int64))
    kept = _select(coder, np.lexsort([-lengths[order], -supports[order]]))
    bits, item_usages = _encode(coder, kept), dataset.supports.copy()
    item_usages[used] = coder.item_usages
    return CodeTable(order[kept], coder.usages[kept], item_usages, bits, standard_bits)


@kernel
def _select(coder: _Coder, candidates: np.ndarray) -> np.ndarray:
    table = np.zeros(0, np.int64)
    bits, usages = _encode(coder, table), np.zeros(len(coder.usages), np.int64)
    for candidate in candidates:
        at = np.searchsorted(table, candidate)
        trial, doubted = (
            np.concatenate((table[:at], np.array([candidate]), table[at:])),
            np.zeros(len(usages), np.bool_),
        )
        margin = 1e-9  # an entry must gain something to enter, and stays only while it does
        while True:
            tried = _encode(coder, trial)
            if tried < bits - margin:
                table, bits = trial, tried
                for entry in table:
                    doubted[entry] |= coder.usages[entry] < usages[entry]
                    usages[entry] = coder.usages[entry]
            suspects, margin = table[doubted[table]], -1e-9
            if not len(suspects):
                break
            least_used = suspects[np.argmin(usages[suspects])]
            trial, doubted[least_used] = table[table != least_used], False
    return table


@borrowing
def _encode(coder: _Coder, table: np.ndarray) -> float:
    """Sets the usages, and returns the total bits."""
    for entry in table:
        coder.usages[entry] = 0
    for start in range(0, coder.holders.shape[1], BLOCK):
        _cover_block(coder, table, start)
    for item, support in enumerate(coder.supports):
        coder.item_usages[item] = support
    total, entries, bits = coder.others
    for entry in table:
        usage = coder.usages[entry]
        if usage:
            for item in coder.items[coder.indptr[entry] : coder.indptr[entry + 1]]:
                coder.item_usages[item] -= usage
            total, entries, bits = total + usage, entries + 1, bits + _own_bits(usage, coder.spelling[entry])
    singles = _terms(coder.item_usages, coder.item_spelling)
    total, entries, bits = total + singles[0], entries + singles[1], bits + singles[2]
    return bits + (total + entries) * math.log2(total) if total else 0.0


@inlined
def _cover_block(coder: _Coder, table: np.ndarray, start: int) -> None:
    """Cover a block of rows at once, entry by entry. What is left of them stays in the processor's cache."""
    rows = coder.rows[: min(BLOCK, coder.holders.shape[1] - start)]
    coder.touched[:] = False
    for entry in table:
        pattern = coder.items[coder.indptr[entry] : coder.indptr[entry + 1]]
        for item in pattern:
            if not coder.touched[item]:
                holders, coder.touched[item] = coder.holders[item, start:], True
                intersect(holders, holders, coder.left[item, : len(rows)])
        intersect(coder.left[pattern[0]], coder.left[pattern[1]], rows)
        for item in pattern[2:]:
            intersect(rows, coder.left[item], rows)
        usage = shared(rows, rows)
        if usage:
            coder.usages[entry] += usage
            for item in pattern:
                remove(coder.left[item, : len(rows)], rows)


@inlined
def _own_bits(usage: int, spelling: float) -> float:
    """An entry's code is written once for each use and once in the table. This is its part without log2 U."""
    return spelling - (usage + 1) * math.log2(usage)


@borrowing
def _terms(usages: np.ndarray, spelling: np.ndarray) -> tuple[float, float, float]:
    """Of single items: their usage, how many are used, and their own bits."""
    total = entries = bits = 0.0
    for item, usage in enumerate(usages):
        if usage:
            total, entries, bits = total + usage, entries + 1, bits + _own_bits(usage, spelling[item])
    return total, entries, bits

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
from patternwell.patterns.covers import count_rows, covers_of, intersect, remove_rows
from patternwell.patterns.patterns import Patterns

#: A difference of fewer bits than this is rounding error.
_TOLERANCE = 1e-9


class CodeTable(NamedTuple):
    patterns: np.ndarray  # positions among the candidates, in the order of the table
    usages: np.ndarray  # of those patterns
    item_usages: np.ndarray  # of every item of the dataset
    bits: float  # the total size of the coded rows and the table
    standard_bits: float  # the same with single items alone

    @property
    def ratio(self) -> float:
        return self.bits / self.standard_bits if self.standard_bits else 1.0


class _Totals(NamedTuple):
    """Sums over entries that are in use. The total size is `own_bits` + (`usage` + `n_entries`) · log2 `usage`."""

    usage: float
    n_entries: float
    own_bits: float


class _Coder(NamedTuple):
    """What it takes to code the data with any table of the candidates.

    Candidates are numbered in the order of the table, and the items that they hold are renumbered from 0. A *cost* is
    the bits that it takes to spell an entry's items.
    """

    indptr: np.ndarray  # candidate k has the items `items[indptr[k]:indptr[k + 1]]`
    items: np.ndarray
    costs: np.ndarray  # by candidate
    item_costs: np.ndarray
    item_rows: np.ndarray  # the cover of each item
    item_supports: np.ndarray
    other_items: _Totals  # the items that no candidate holds, whose usage never changes
    # What `_encode` leaves:
    usages: np.ndarray
    item_usages: np.ndarray
    # For the block of rows that is being covered:
    uncovered: np.ndarray  # for each item, the rows in which no entry has covered it yet
    is_loaded: np.ndarray  # whether an item's line of `uncovered` is of this block
    entry_rows: np.ndarray


def krimp(candidates: Patterns) -> CodeTable:
    """Try each candidate in turn, and prune the table after each acceptance. The candidates must be distinct."""
    dataset = candidates.dataset
    lengths = np.diff(candidates.indptr)
    supports = class_supports(index_of(dataset), candidates.indptr, candidates.items).sum(axis=1)
    codes = candidates.code_tuples()
    usable = np.flatnonzero((lengths > 1) & (supports > 0)).tolist()
    table_order = np.array(sorted(usable, key=lambda k: (-lengths[k], -supports[k], codes[k])), np.int64)
    trial_order = np.lexsort([-lengths[table_order], -supports[table_order]])  # the most frequent first

    coder, used_items = _new_coder(candidates.take(table_order))
    standard_bits = _encode(coder, np.zeros(0, np.int64))
    table = _build_table(coder, trial_order)
    bits = _encode(coder, table)
    item_usages = dataset.supports.copy()
    item_usages[used_items] = coder.item_usages
    return CodeTable(table_order[table], coder.usages[table], item_usages, bits, standard_bits)


def _new_coder(candidates: Patterns) -> tuple[_Coder, np.ndarray]:
    """The coder, and the dataset's number for each of its items."""
    dataset = candidates.dataset
    item_costs = np.log2(dataset.supports.sum() / dataset.supports)
    running_costs = np.cumulative_sum(item_costs[candidates.items], include_initial=True)
    used_items, renumbered = np.unique(candidates.items, return_inverse=True)
    item_covers = covers_of(dataset, np.arange(len(used_items) + 1), used_items)
    coder = _Coder(
        indptr=candidates.indptr,
        items=renumbered,
        costs=np.diff(running_costs[candidates.indptr]),
        item_costs=item_costs[used_items],
        item_rows=item_covers.bits,
        item_supports=item_covers.supports,
        other_items=_Totals(
            *_totals_of_items(np.delete(dataset.supports, used_items), np.delete(item_costs, used_items))
        ),
        usages=np.zeros(len(candidates), np.int64),
        item_usages=item_covers.supports.copy(),
        uncovered=np.empty_like(item_covers.bits[:, :BLOCK]),
        is_loaded=np.zeros(len(used_items), bool),
        entry_rows=np.empty(BLOCK, np.uint64),
    )
    return coder, used_items


@kernel
def _build_table(coder: _Coder, trial_order: np.ndarray) -> np.ndarray:
    """The candidates that stay, ascending. An entry must save bits to enter, and stays only while it does."""
    table = np.zeros(0, np.int64)
    bits = _encode(coder, table)
    usages = np.zeros(len(coder.usages), np.int64)  # under `table`, while the coder has those of the last trial
    is_doubted = np.zeros(len(coder.usages), np.bool_)  # its usage fell, so the table may be better without it
    for candidate in trial_order:
        place = np.searchsorted(table, candidate)
        trial = np.concatenate((table[:place], np.array([candidate]), table[place:]))
        trial_bits = _encode(coder, trial)
        if trial_bits >= bits - _TOLERANCE:
            continue
        table = trial
        bits = trial_bits
        _accept_usages(coder, table, usages, is_doubted)
        while is_doubted[table].any():
            doubted = table[is_doubted[table]]
            least_used = doubted[np.argmin(usages[doubted])]
            is_doubted[least_used] = False
            trial = table[table != least_used]
            trial_bits = _encode(coder, trial)
            if trial_bits < bits + _TOLERANCE:
                table = trial
                bits = trial_bits
                _accept_usages(coder, table, usages, is_doubted)
    return table


@inlined
def _accept_usages(coder: _Coder, table: np.ndarray, usages: np.ndarray, is_doubted: np.ndarray) -> None:
    """Take over the usages of the last trial, and doubt each entry whose usage fell."""
    for entry in table:
        if coder.usages[entry] < usages[entry]:
            is_doubted[entry] = True
        usages[entry] = coder.usages[entry]


@borrowing
def _encode(coder: _Coder, table: np.ndarray) -> float:
    """Cover all rows with a table, leave the usages in the coder, and return the total size in bits."""
    for entry in table:
        coder.usages[entry] = 0
    for first_word in range(0, coder.item_rows.shape[1], BLOCK):
        _cover_block(coder, table, first_word)

    for item, support in enumerate(coder.item_supports):
        coder.item_usages[item] = support
    totals = coder.other_items
    for entry in table:
        usage = coder.usages[entry]
        if usage > 0:
            totals = _with_entry(totals, usage, coder.costs[entry])
            for item in coder.items[coder.indptr[entry] : coder.indptr[entry + 1]]:
                coder.item_usages[item] -= usage
    totals = _sum(totals, _Totals(*_totals_of_items(coder.item_usages, coder.item_costs)))
    if totals.usage == 0:
        return 0.0
    return totals.own_bits + (totals.usage + totals.n_entries) * math.log2(totals.usage)


@inlined
def _cover_block(coder: _Coder, table: np.ndarray, first_word: int) -> None:
    """Cover a block of rows at once, entry by entry. What is left of them stays in the processor's cache."""
    n_words = min(BLOCK, coder.item_rows.shape[1] - first_word)
    rows = coder.entry_rows[:n_words]
    coder.is_loaded[:] = False
    for entry in table:
        pattern = coder.items[coder.indptr[entry] : coder.indptr[entry + 1]]
        for item in pattern:
            if not coder.is_loaded[item]:
                item_rows = coder.item_rows[item, first_word:]
                intersect(item_rows, item_rows, coder.uncovered[item, :n_words])  # a copy, with no allocation
                coder.is_loaded[item] = True
        intersect(coder.uncovered[pattern[0]], coder.uncovered[pattern[1]], rows)
        for item in pattern[2:]:
            intersect(rows, coder.uncovered[item], rows)
        usage = count_rows(rows)
        if usage > 0:
            coder.usages[entry] += usage
            for item in pattern:
                remove_rows(coder.uncovered[item, :n_words], rows)


@borrowing
def _totals_of_items(usages: np.ndarray, costs: np.ndarray) -> tuple[float, float, float]:
    totals = _Totals(0.0, 0.0, 0.0)
    for item, usage in enumerate(usages):
        if usage > 0:
            totals = _with_entry(totals, usage, costs[item])
    return totals.usage, totals.n_entries, totals.own_bits


@inlined
def _with_entry(totals: _Totals, usage: int, cost: float) -> _Totals:
    """An entry's code, of log2 U − log2 u bits, is written once for each use and once in the table."""
    own_bits = cost - (usage + 1) * math.log2(usage)
    return _Totals(totals.usage + usage, totals.n_entries + 1, totals.own_bits + own_bits)


@inlined
def _sum(one: _Totals, other: _Totals) -> _Totals:
    return _Totals(one.usage + other.usage, one.n_entries + other.n_entries, one.own_bits + other.own_bits)

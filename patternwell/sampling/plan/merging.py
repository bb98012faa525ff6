"""Merging the members of a cell that agree on its open items. The deeper a cell, the fewer remain."""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ZERO, stir
from patternwell.jit import inlined
from patternwell.sampling.plan.cells import Plan, rows_between
from patternwell.sampling.rows import Rows, holds, open_tail


class Members(NamedTuple):
    rows: np.ndarray
    counts: np.ndarray  # [member, portion]: how many rows it stands for


@inlined
def merge_members(rows: Rows, plan: Plan, cell_id: int, room: Members, hash_table: np.ndarray) -> int:
    """Put the cell's own members, merged, at the start of `room`, and return how many they are.

    `hash_table` needs four times the cell's size.
    """
    cell = plan.cells[cell_id]
    mask = plan.masks[cell_id]
    n_portions = room.counts.shape[1]
    bits = 1
    while 1 << bits < 2 * cell.size:
        bits += 1
    hash_table[: 1 << bits] = -1
    n_merged = 0
    for member in range(cell.start, cell.end):
        row = plan.members[member]
        if not holds(rows, row, cell.item):
            continue
        tail = rows.tails[open_tail(rows, row, cell.tail_limit)]
        at = np.int64(_digest(rows, row, mask, tail) >> np.uint64(64 - bits))
        while hash_table[at] >= 0:
            other = room.rows[hash_table[at]]
            if _same_head(rows, row, other, mask):
                other_tail = rows.tails[open_tail(rows, other, cell.tail_limit)]
                if _same_items(tail, other_tail):
                    break
            at = (at + 1) & ((1 << bits) - 1)
        if hash_table[at] < 0:
            hash_table[at] = n_merged
            room.rows[n_merged] = row
            for portion in range(n_portions):
                room.counts[n_merged, portion] = 0
            n_merged += 1
        for portion in range(n_portions):
            room.counts[hash_table[at], portion] += rows_between(plan, member, member + 1, portion)
    return n_merged


@inlined
def _digest(rows: Rows, row: int, mask: np.ndarray, tail: np.ndarray) -> np.uint64:
    digest = ZERO
    for w in range(len(mask)):
        digest = stir(digest, rows.heads[row, w] & mask[w])
    for item in tail:
        digest = stir(digest, np.uint64(item))
    return digest


@inlined
def _same_head(rows: Rows, row: int, other: int, mask: np.ndarray) -> bool:
    differences = ZERO
    for w in range(len(mask)):
        differences |= (rows.heads[row, w] ^ rows.heads[other, w]) & mask[w]
    return not differences


@inlined
def _same_items(items: np.ndarray, others: np.ndarray) -> bool:
    if len(items) != len(others):
        return False
    same = True
    for at in range(len(items)):
        same &= items[at] == others[at]
    return same

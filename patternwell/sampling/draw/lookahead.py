"""Fetching into the CPU's caches what coming steps will read.

A proposal reads four places, each found from the one before, in a plan that is far larger than the caches. It would
spend most of its time waiting for them. Its random numbers are known in advance, so many proposals can wait at once.
Nothing here changes a draw.
"""

import numpy as np

from patternwell.bits import prefetch, signed
from patternwell.jit import borrowing, inlined
from patternwell.sampling import constants
from patternwell.sampling.draw.randomness import copy_state, uniform_below
from patternwell.sampling.plan.alias import pick
from patternwell.sampling.plan.cells import Plan
from patternwell.sampling.problem import SamplingProblem
from patternwell.sampling.rows import Rows

#: Each random number is read twice: from `scout` to fetch a slot, and later from `random` to pick from that slot.
COMING_STEP = np.dtype([("random", np.uint64, (2,)), ("scout", np.uint64, (2,)), ("cell_id", np.int64)])
_CACHE_BYTES = 2**20


@borrowing
def look_ahead(problem: SamplingProblem, plan: Plan, steps: np.ndarray) -> None:
    """`steps` come with `random` at the start of their runs."""
    if constants.SLOT_BYTES * len(plan.slots) + constants.TOUCHED_CELL_BYTES * len(plan.cells) < _CACHE_BYTES:
        return
    for step in steps:
        copy_state(step.random, step.scout)
        prefetch(plan.cell_table, uniform_below(step.scout, len(plan.cell_table)))
    for step in steps:
        choice, _ = pick(plan.cell_table, 0, len(plan.cell_table), step.random)
        step.cell_id = choice
        _fetch_cell(plan, signed(choice))
    for step in steps:
        for portion in plan.proposed_portions:
            own = plan.portions[np.uint64(step.cell_id), np.uint64(portion)]
            prefetch(plan.slots, own.table_start + uniform_below(step.scout, own.table_size))
    if 8 * problem.rows.heads.size > _CACHE_BYTES // 2:
        for step in steps:
            for portion in plan.proposed_portions:
                own = plan.portions[np.uint64(step.cell_id), np.uint64(portion)]
                if own.table_size:
                    row, _ = pick(plan.slots, own.table_start, own.table_size, step.random)
                    _fetch_row(problem.rows, signed(row))


@inlined
def _fetch_cell(plan: Plan, cell_id: int) -> None:
    """A record may straddle two cache lines, so the start of the next one is fetched too."""
    n_portions = plan.portions.shape[1]
    prefetch(plan.cells, cell_id)
    prefetch(plan.cells, cell_id + 1)
    prefetch(plan.masks, cell_id * plan.masks.shape[1])
    for portion in range(n_portions + 1):
        prefetch(plan.portions, cell_id * n_portions + portion)


@inlined
def _fetch_row(rows: Rows, row: int) -> None:
    n_words = rows.heads.shape[1]
    prefetch(rows.heads, row * n_words)
    prefetch(rows.heads, (row + 1) * n_words - 1)
    if len(rows.tails):
        prefetch(rows.tail_starts, row)

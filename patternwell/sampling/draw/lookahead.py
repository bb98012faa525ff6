"""Fetching into the CPU's caches what coming steps will read.

A proposal reads a chain of four places in a plan that is far larger than the caches, and would spend most of
its time waiting for them. Its random numbers are known in advance, so many proposals can wait at once. Nothing
here changes a draw.
"""

import numpy as np

from patternwell.bits import prefetch, signed
from patternwell.jit import borrowing
from patternwell.sampling.draw.randomness import spot
from patternwell.sampling.plan.cells import Plan
from patternwell.sampling.plan.tables import pick
from patternwell.sampling.problem import Problem

#: A step to come: its random state, a copy to run ahead with, and its cell.
AHEAD = np.dtype([("start", np.uint64, (2,)), ("random", np.uint64, (2,)), ("cell", np.int64)])
_CACHE_BYTES = 2**20


@borrowing
def look_ahead(problem: Problem, plan: Plan, steps: np.ndarray) -> None:
    if 32 * len(plan.slots) + 200 * len(plan.cells) < _CACHE_BYTES or len(plan.tuples):
        return
    for step in steps:
        step.random[0], step.random[1] = step.start[0], step.start[1]
        prefetch(plan.choices, spot(step.random, len(plan.choices))[0])
    for step in steps:
        c = step.cell = signed(pick(plan.choices, 0, len(plan.choices), step.start)[0])
        prefetch(plan.cells, c)
        prefetch(plan.cells, c + 1)  # a record may straddle two cache lines
        prefetch(plan.masks, c * plan.masks.shape[1])
        prefetch(plan.shares, (c + 1) * plan.shares.shape[1])
        for portion in range(plan.shares.shape[1]):
            prefetch(plan.shares, c * plan.shares.shape[1] + portion)
    for step in steps:
        for portion in plan.drawn:
            share = plan.shares[np.uint64(step.cell), np.uint64(portion)]
            prefetch(plan.slots, share.start + spot(step.random, share.size)[0])
    if 8 * problem.rows.heads.size > _CACHE_BYTES // 2:
        for step in steps:
            for portion in plan.drawn:
                share = plan.shares[np.uint64(step.cell), np.uint64(portion)]
                row = pick(plan.slots, share.start, share.size, step.start)[0] if share.size else 0
                prefetch(problem.rows.heads, row * plan.masks.shape[1])
                prefetch(problem.rows.heads, (row + 1) * plan.masks.shape[1] - 1)
                prefetch(problem.rows.tail_starts, row * (len(problem.rows.tails) > 0))

"""Step 1: draw a cell and a tuple of its rows, in proportion to the prior weight of the patterns they share.

The chain is a Metropolis-Hastings independence sampler. It proposes a state by the bound w̄ on its weight w,
and leaves a state of ratio r = w/w̄ for a proposal of ratio r′ when u·r < r′. As r ≤ 1, a step with u < r′
moves every state to its proposal: the chain has coalesced, whatever came before.
"""

import numpy as np

from patternwell import wide
from patternwell.bits import signed
from patternwell.jit import borrowing, inlined
from patternwell.sampling.draw.randomness import Key, seek, spot, uniform
from patternwell.sampling.plan.cells import (
    Plan,
    Scratch,
    row_root,
    rows_between,
    shared_items,
    shared_weight,
)
from patternwell.sampling.plan.tables import TRY_WORK, pick, relative_root, root_work
from patternwell.sampling.problem import Problem
from patternwell.sampling.rows import holds

#: Even 2^30 steps leave a deeper stack with a probability below 1e-50.
MAX_HISTORY = 128

State = tuple[int, tuple[int, int]]  # a cell, and the sizes of the shared items that are in the scratch


@inlined
def step_work(problem: Problem) -> int:
    per_row = 8 if problem.rows.heads.size < 2**19 else 30  # many rows do not fit the CPU's caches
    return 25 + per_row * len(problem.positives) + root_work(problem)


@inlined
def step_back(
    problem: Problem, plan: Plan, key: Key, step: int, history: np.ndarray, depth: int, scratch: Scratch
) -> tuple[State, int]:
    """Go one step further into the past. Returns the state at time 0, with cell -1 until the chain has coalesced.

    The steps after this one are kept composed, as the map from the ratio of the state that enters them to the
    step whose proposal leaves them. A step captures all ratios below its threshold r′/u, so it hides every later
    step with a lower threshold. What stays visible is a stack of records in `history`, O(log steps) deep, and
    nothing has to be run forward. Its new depth is returned too.
    """
    state, ratio = propose(problem, plan, key, step, scratch)
    if ratio > 0:
        u, at = uniform(scratch.random), depth
        while at and history[at - 1, 0] <= ratio:
            at -= 1
        survivor = int(history[at - 1, 1]) if at else step
        if u < ratio:
            return propose(problem, plan, key, survivor, scratch)[0] if at else state, 0
        while at and history[at - 1, 0] <= ratio / u:
            at -= 1
        history[at, 0], history[at, 1], depth = ratio / u, survivor, at + 1
    return (-1, (0, 0)), depth


@inlined
def propose(problem: Problem, plan: Plan, key: Key, step: int, scratch: Scratch) -> tuple[State, float]:
    """Draw a cell by its bound and each row by its root. Returns the state and its ratio w/w̄."""
    seek(scratch.random, key, step)
    c = signed(pick(plan.choices, 0, len(plan.choices), scratch.random)[0])
    if plan.cells[c].exact:
        return (c, shared_items(problem, plan, c, 0, scratch)), 1.0
    roots = 1.0
    for factor in range(len(plan.drawn)):
        share = plan.shares[c, plan.drawn[factor]]
        if share.size:
            row, root = pick(plan.slots, share.start, share.size, scratch.random)
        else:
            row, root = _thin(problem, plan, c, plan.drawn[factor], scratch)
        scratch.picked[factor] = row
        roots *= root
    sizes = shared_items(problem, plan, c, len(plan.drawn), scratch)
    weight = shared_weight(problem, plan, c, sizes, scratch)
    return (c, sizes), wide.over(weight, wide.load(plan.cells[c].scale)) / roots


@borrowing
def _thin(problem: Problem, plan: Plan, c: int, portion: int, scratch: Scratch) -> tuple[int, float]:
    """Draw a row by its root without a table: try uniform rows of the cell's list until one is kept."""
    cell, peak = plan.cells[c], wide.load(plan.shares[c, portion].peak)
    earlier, n_rows = (scratch.picked[0], scratch.picked[1]), rows_between(plan, cell.start, cell.end, portion)
    while True:
        place, fraction = spot(scratch.random, n_rows)
        low, size = signed(cell.start), signed(cell.end - cell.start)
        if n_rows == size and portion == 0:  # no member stands for more than itself
            low, size = low + place, 1
        while size > 1:
            half = size >> 1
            low, size = low + half * (rows_between(plan, cell.start, low + half, portion) <= place), size - half
        row = plan.members[low]
        scratch.thinning[0] += TRY_WORK
        if holds(problem.rows, row, cell.item):
            scratch.thinning[0] += root_work(problem)
            root = relative_root(row_root(problem, plan, c, row, scratch), peak)
            if fraction < root:
                scratch.picked[0], scratch.picked[1] = earlier
                return row, root

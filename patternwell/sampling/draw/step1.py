"""Step 1: draw a cell and a tuple of its rows, in proportion to the prior weight of the patterns they share.

The chain is a Metropolis-Hastings independence sampler. It proposes a state by the bound w̄ on its weight w,
and leaves a state of ratio r = w/w̄ for a proposal of ratio r′ when u·r < r′. As r ≤ 1, a step with u < r′
moves every state to its proposal: the chain has coalesced, whatever came before.
"""

from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.bits import signed
from patternwell.jit import borrowing, inlined
from patternwell.records import Record
from patternwell.sampling import constants
from patternwell.sampling.draw.chain import key_of
from patternwell.sampling.draw.randomness import seek, uniform, uniform_point
from patternwell.sampling.plan.alias import pick
from patternwell.sampling.plan.cells import Plan, Scratch, row_root, rows_between, shared_items, shared_weight
from patternwell.sampling.plan.tables import relative_root, root_work
from patternwell.sampling.problem import SamplingProblem
from patternwell.sampling.rows import Shared, holds

#: A state of a ratio below `threshold` is replaced, and time 0 ends up with the proposal of the step `survivor`.
HISTORY_ENTRY = np.dtype([("threshold", np.float64), ("survivor", np.int64)])
#: Even 2^30 steps leave a longer history with a probability below 1e-50.
MAX_HISTORY = 128
NOT_COALESCED = -1


class State(NamedTuple):
    """A cell and a tuple of its rows. The items that they share are in the scratch."""

    cell_id: int
    shared: Shared


@inlined
def step_work(problem: SamplingProblem) -> int:
    cached = problem.rows.heads.size < constants.CACHED_HEAD_WORDS
    per_row = constants.CACHED_ROW_WORK if cached else constants.UNCACHED_ROW_WORK
    return constants.STEP_WORK + per_row * len(problem.factors.positives) + root_work(problem)


@inlined
def step_back(problem: SamplingProblem, plan: Plan, chain: Record, history: np.ndarray, scratch: Scratch) -> State:
    """Go one step further into the past. Returns the state at time 0, or the cell `NOT_COALESCED`.

    The steps after this one are kept composed, as the map from the ratio of the state that enters them to the
    step whose proposal leaves them. A step captures all ratios below its threshold r′/u, so it hides every later
    step with a lower threshold. What stays visible is the stack `history`, O(log steps) deep, and nothing has to be
    run forward.
    """
    chain.steps += 1
    chain.work += step_work(problem)
    state, ratio = propose(problem, plan, chain, chain.steps, scratch)
    if ratio > 0:
        u = uniform(scratch.random)
        size = _without_thresholds_up_to(history, chain.history_size, ratio)
        survivor = history[size - 1].survivor if size else chain.steps
        if u < ratio:
            chain.history_size = 0
            if size:
                state, _ = propose(problem, plan, chain, survivor, scratch)
            return state
        size = _without_thresholds_up_to(history, size, ratio / u)
        history[size].threshold = ratio / u
        history[size].survivor = survivor
        chain.history_size = size + 1
    return State(NOT_COALESCED, Shared(0, 0))


@inlined
def _without_thresholds_up_to(history: np.ndarray, size: int, ratio: float) -> int:
    while size and history[size - 1].threshold <= ratio:
        size -= 1
    return size


@inlined
def propose(problem: SamplingProblem, plan: Plan, chain: Record, step: int, scratch: Scratch) -> tuple[State, float]:
    """Draw a cell by its bound and each row by its root. Returns the state and its ratio w/w̄."""
    seek(scratch.random, key_of(chain), step)
    choice, _ = pick(plan.cell_table, 0, len(plan.cell_table), scratch.random)
    cell_id = signed(choice)
    if plan.cells[cell_id].exact:
        return State(cell_id, shared_items(problem, plan, cell_id, 0, scratch)), 1.0
    roots = 1.0
    for factor in range(len(plan.proposed_portions)):
        portion = plan.proposed_portions[factor]
        own = plan.portions[cell_id, portion]
        if own.table_size:
            row, root = pick(plan.slots, own.table_start, own.table_size, scratch.random)
        else:
            row, root = _thin(problem, plan, cell_id, portion, chain, scratch)
        scratch.picked[factor] = row
        roots *= root
    shared = shared_items(problem, plan, cell_id, len(plan.proposed_portions), scratch)
    weight = shared_weight(problem, plan, cell_id, shared, scratch)
    return State(cell_id, shared), wide.over(weight, wide.load(plan.cells[cell_id].scale)) / roots


@borrowing
def _thin(
    problem: SamplingProblem, plan: Plan, cell_id: int, portion: int, chain: Record, scratch: Scratch
) -> tuple[int, float]:
    """Draw a row by its root without a table: try uniform rows of the cell's list until one is kept."""
    cell = plan.cells[cell_id]
    peak = wide.load(plan.portions[cell_id, portion].peak)
    n_rows = rows_between(plan, cell.start, cell.end, portion)
    unmerged = portion == 0 and n_rows == cell.end - cell.start
    picked_before = scratch.picked[0], scratch.picked[1]  # `row_root` overwrites them
    while True:
        place, fraction = uniform_point(scratch.random, n_rows)
        row = plan.members[cell.start + place if unmerged else _member_at(plan, cell, portion, place)]
        chain.thinning_work += constants.TRY_WORK
        if holds(problem.rows, row, cell.item):
            chain.thinning_work += root_work(problem)
            root = relative_root(row_root(problem, plan, cell_id, row, scratch), peak)
            if fraction < root:
                scratch.picked[0], scratch.picked[1] = picked_before
                return row, root


@inlined
def _member_at(plan: Plan, cell: Record, portion: int, place: int) -> int:
    """The member that stands for the portion's row at `place` in the cell's list, by binary search."""
    low = signed(cell.start)
    size = signed(cell.end - cell.start)
    while size > 1:
        half = size >> 1
        low += half * (rows_between(plan, cell.start, low + half, portion) <= place)  # an `if` would be mispredicted
        size -= half
    return low

"""Which cells get alias tables over their members, and building those.

Tables for all cells would not fit linear space. A cell without one draws its rows by thinning its list of
members, so tables go to the cells where they save the most work.
"""

from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.jit import inlined, kernel
from patternwell.records import Record
from patternwell.sampling import constants, priors
from patternwell.sampling.plan.alias import pair_up
from patternwell.sampling.plan.cells import (
    SLOT,
    Plan,
    Scratch,
    make_scratch,
    row_root,
    rows_between,
    single_cell,
    total_bound,
)
from patternwell.sampling.plan.merging import Members, merge_members
from patternwell.sampling.problem import SamplingProblem


class TableBudget(NamedTuple):
    proposals: float  # how many the plan is expected to make
    slots: int
    work: float = np.inf  # for building tables


class TableChoice(NamedTuple):
    cells: np.ndarray  # those whose tables pay, the best first
    work: int  # to build the tables that fit, and to thin in the other cells
    slots: int  # that those tables are expected to take


@inlined
def root_work(problem: SamplingProblem) -> int:
    if priors.depends_on_size_alone(problem.prior):
        return constants.ROOT_WORK
    n_items = min(problem.prior.subsets.shape[1], constants.ROOT_WORK_MAX_ITEMS)
    return constants.ROOT_WORK + constants.ROOT_WORK_PER_ITEM * n_items


@inlined
def relative_root(root: wide.Wide, peak: wide.Wide) -> float:
    """A root in units of the largest in its cell and portion."""
    if wide.is_zero(root):
        return 0.0
    return max(wide.over(root, peak), constants.MIN_RELATIVE_ROOT)


def choose_tables(problem: SamplingProblem, plan: Plan, budget: TableBudget) -> TableChoice:
    thinning, building = _estimate_work(problem, plan, float(budget.proposals))
    cells = np.flatnonzero(thinning > building)
    cells = cells[np.argsort(-thinning[cells] / building[cells], kind="stable")]
    cells = cells[np.cumsum(building[cells]) <= budget.work]
    slots = _most_slots(plan, cells)
    fits = np.cumsum(slots) <= constants.TABLE_OVERBOOKING * budget.slots
    work = thinning.sum() - thinning[cells[fits]].sum() + building[cells[fits]].sum()
    return TableChoice(cells, work=int(work), slots=min(budget.slots, int(slots[fits].sum())))


def with_tables(problem: SamplingProblem, plan: Plan, budget: TableBudget) -> Plan:
    """The plan, ready to draw from."""
    cells = choose_tables(problem, plan, budget).cells
    plan.portions["table_size"] = 0
    plan = plan._replace(
        cell_table=np.zeros(np.count_nonzero(plan.cells["bound"][:, 0]), SLOT),
        slots=np.empty(min(budget.slots, int(_most_slots(plan, cells).sum())), SLOT),
    )
    _fill_cell_table(plan)
    n_slots = _fill_member_tables(problem, plan, cells, make_scratch(problem))
    return plan._replace(slots=plan.slots[:n_slots])


def paper_plan(problem: SamplingProblem) -> Plan:
    """One cell, with its tables whatever they cost."""
    plan = single_cell(problem)
    if wide.is_zero(total_bound(plan)):
        return plan
    return with_tables(problem, plan, TableBudget(proposals=1e30, slots=2**62))


def _most_slots(plan: Plan, cells: np.ndarray) -> np.ndarray:
    """What each cell's tables take if none of its members merge."""
    sizes: np.ndarray = plan.cells["size"][cells].astype(np.int64)
    return sizes * len(set(plan.proposed_portions))


@kernel
def _estimate_work(problem: SamplingProblem, plan: Plan, proposals: float) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the work of thinning in all its proposals, and the work of building its tables."""
    total = total_bound(plan)
    thinning = np.zeros(len(plan.cells), np.int64)
    building = np.ones(len(plan.cells), np.int64)
    for cell_id, cell in enumerate(plan.cells):
        if cell.exact or wide.is_zero(wide.load(cell.bound)):
            continue
        n_listed = cell.end - cell.start
        building[cell_id] = (
            constants.TABLE_WORK
            + constants.TABLE_WORK_PER_LISTED * n_listed
            + cell.size * (constants.TABLE_WORK_PER_MEMBER + root_work(problem))
        )
        per_proposal = 0.0
        for portion in plan.proposed_portions:
            sums = plan.portions[cell_id, portion]
            n_rows = rows_between(plan, cell.start, cell.end, portion)
            tries = n_rows * wide.over(wide.load(sums.peak), wide.load(sums.total))
            per_proposal += tries * (constants.TRY_WORK + root_work(problem) * cell.size / n_listed)
        own_proposals = proposals * wide.over(wide.load(cell.bound), total)
        thinning[cell_id] = min(own_proposals * per_proposal, constants.MAX_TABLE_SAVING)
    return thinning, building


@kernel
def _fill_cell_table(plan: Plan) -> None:
    total = total_bound(plan)
    n_slots = 0
    for cell_id, cell in enumerate(plan.cells):
        if not wide.is_zero(wide.load(cell.bound)):
            slot = plan.cell_table[n_slots]
            slot.keep = wide.over(wide.load(cell.bound), total)
            slot.choice[0] = cell_id
            n_slots += 1
    pair_up(plan.cell_table, np.empty(n_slots, np.int32))


@kernel
def _fill_member_tables(problem: SamplingProblem, plan: Plan, cells: np.ndarray, scratch: Scratch) -> int:
    """Give these cells tables, in turn, as far as the slots go. Returns how many slots they take."""
    largest = 1
    for cell_id in cells:
        largest = max(largest, plan.cells[cell_id].size)
    room = Members(np.empty(largest, np.int32), np.empty((largest, len(problem.factors.sizes)), np.int32))
    spare = np.empty(4 * largest, np.int32)
    roots = np.empty((largest, 2))
    n_slots = 0
    for cell_id in cells:
        if n_slots + plan.cells[cell_id].size > len(plan.slots):
            continue
        n_members = merge_members(problem.rows, plan, cell_id, room, spare)
        members = Members(room.rows[:n_members], room.counts[:n_members])
        for at, row in enumerate(members.rows):
            wide.store(roots[at], row_root(problem, plan, cell_id, row, scratch))
        for portion in plan.proposed_portions:
            own: Record = plan.portions[cell_id, portion]
            if own.table_size or n_slots + len(members.rows) > len(plan.slots):
                continue
            own.table_start = n_slots
            for at, row in enumerate(members.rows):
                if members.counts[at, portion] and not wide.is_zero(wide.load(roots[at])):
                    slot = plan.slots[n_slots]
                    slot.choice[0] = row
                    slot.root[0] = relative_root(wide.load(roots[at]), wide.load(own.peak))
                    slot.keep = slot.root[0] * members.counts[at, portion]
                    n_slots += 1
            own.table_size = n_slots - own.table_start
            pair_up(plan.slots[own.table_start : n_slots], spare)
    return n_slots

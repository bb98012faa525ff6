"""Alias tables, which draw a cell or a row in constant time.

Tables for all cells would not fit linear space. A cell without one draws its rows by thinning its list of
members, so tables go to the cells where they save the most work.
"""

from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.jit import borrowing, inlined, kernel
from patternwell.sampling.draw.randomness import spot
from patternwell.sampling.plan.cells import SLOT, Plan, Scratch, gather, make_scratch, row_root, rows_between
from patternwell.sampling.problem import Problem
from patternwell.sampling.weights import LENGTH

#: Work to try one row while thinning.
TRY_WORK = 60


@inlined
def root_work(problem: Problem) -> int:
    prior = problem.prior
    return 15 if prior.kind <= LENGTH else 15 + min(prior.subsets.shape[1], 40) * 2


@inlined
def relative_root(root: wide.Wide, peak: wide.Wide) -> float:
    """A root in units of its share's peak. Raising a negligible one keeps a product of eight in range."""
    return max(wide.over(root, peak), 2.0**-60) if root[0] else 0.0


@inlined
def pick(slots: np.ndarray, start: int, size: int, random: np.ndarray) -> tuple[int, float]:
    """Draw from a table: the choice and its root."""
    at, fraction = spot(random, size)
    slot = slots[np.uint64(start + at)]
    side = np.uint64(fraction >= slot.keep)
    return slot.choice[side], slot.root[side]


@borrowing
def total_bound(plan: Plan) -> wide.Wide:
    total = wide.NOTHING
    for cell in plan.cells:
        total = wide.add(total, wide.load(cell.bound))
    return total


class Budget(NamedTuple):
    proposals: float  # how many the plan is expected to make
    slots: int
    work: float = np.inf  # for building tables


def choose_tables(problem: Problem, plan: Plan, budget: Budget) -> tuple[np.ndarray, int, int]:
    """The cells whose tables pay, the best first; the work of building those and thinning the others; their slots."""
    savings, costs = _appraise(problem, plan, float(budget.proposals))
    order = np.flatnonzero(savings > costs)
    order = order[np.argsort(-savings[order] / costs[order], kind="stable")]
    order = order[np.cumsum(costs[order]) <= budget.work]
    fitting = order[np.cumsum(plan.cells["size"][order]) * len(set(plan.drawn)) <= 1.3 * budget.slots]  # rows merge
    savings[fitting] = costs[fitting]
    return order, int(savings.sum()), min(budget.slots, int(plan.cells["size"][fitting].sum()) * len(set(plan.drawn)))


def tabulated(problem: Problem, plan: Plan, budget: Budget) -> Plan:
    order = choose_tables(problem, plan, budget)[0]
    room = min(budget.slots, int(plan.cells["size"][order].sum()) * len(set(plan.drawn)))
    plan.shares["size"] = 0
    plan = plan._replace(
        choices=np.zeros(np.count_nonzero(plan.cells["bound"][:, 0]), SLOT), slots=np.empty(room, SLOT)
    )
    used = _fill_tables(problem, plan, order, make_scratch(problem))
    return plan._replace(slots=plan.slots[:used])


@kernel
def _appraise(problem: Problem, plan: Plan, proposals: float) -> tuple[np.ndarray, np.ndarray]:
    """The work that each cell's table would save, and would cost."""
    total = total_bound(plan)
    savings, costs = np.zeros(len(plan.cells), np.int64), np.ones(len(plan.cells), np.int64)
    for c, cell in enumerate(plan.cells):
        if cell.bound[0] and not cell.exact:
            listed, thinning = cell.end - cell.start, 0.0
            costs[c] = 200 + 2 * listed + cell.size * (45 + root_work(problem))
            for portion in plan.drawn:
                share = plan.shares[c, portion]
                tries = rows_between(plan, cell.start, cell.end, portion) * wide.over(
                    wide.load(share.peak), wide.load(share.total)
                )
                thinning += tries * (TRY_WORK + root_work(problem) * cell.size / listed)
            savings[c] = min(proposals * wide.over(wide.load(cell.bound), total) * thinning, 2.0**40)
    return savings, costs


@kernel
def _fill_tables(problem: Problem, plan: Plan, order: np.ndarray, scratch: Scratch) -> int:
    total, most, used = total_bound(plan), 1, 0
    for c, cell in enumerate(plan.cells):
        if cell.bound[0]:
            plan.choices[used].keep, plan.choices[used].choice[0] = wide.over(wide.load(cell.bound), total), c
            used += 1
    _pair_up(plan.choices, np.empty(used, np.int32))
    used = 0
    for c in order:
        most = max(most, plan.cells[c].size)
    members, counts = np.empty(most, np.int32), np.empty((most, len(problem.sizes)), np.int32)
    seen, roots = np.empty(4 * most, np.int32), np.empty((most, 2))
    for c in order:
        if used + plan.cells[c].size > len(plan.slots):
            continue
        size = gather(problem, plan, c, members, counts, seen)
        for at in range(size):
            wide.store(roots[at], row_root(problem, plan, c, members[at], scratch))
        for portion in plan.drawn:
            share, start = plan.shares[c, portion], used
            if share.size or used + size > len(plan.slots):
                continue
            for at in range(size):
                if counts[at, portion] and roots[at, 0]:
                    slot, root = plan.slots[used], relative_root(wide.load(roots[at]), wide.load(share.peak))
                    slot.keep, slot.choice[0], slot.root[0] = root * counts[at, portion], members[at], root
                    used += 1
            share.start, share.size = start, used - start
            _pair_up(plan.slots[start:used], seen)
    return used


@borrowing
def _pair_up(slots: np.ndarray, stacks: np.ndarray) -> None:
    """Vose's method. `keep` comes in as the weight of each slot's first choice."""
    total, light, heavy = 0.0, 0, len(slots)
    for slot in slots:
        total += slot.keep
    for at, slot in enumerate(slots):
        slot.keep *= len(slots) / total
        slot.choice[1], slot.root[1] = slot.choice[0], slot.root[0]
        is_light = slot.keep < 1
        stacks[light if is_light else heavy - 1] = at
        light, heavy = light + is_light, heavy - (not is_light)
    while light and heavy < len(slots):
        light -= 1
        taker, giver = slots[stacks[light]], slots[stacks[heavy]]
        taker.choice[1], taker.root[1] = giver.choice[0], giver.root[0]
        giver.keep = (giver.keep + taker.keep) - 1
        if giver.keep < 1:
            stacks[light] = stacks[heavy]
            light, heavy = light + 1, heavy + 1

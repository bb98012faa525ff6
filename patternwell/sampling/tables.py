"""Alias tables, which draw a cell or a row in constant time.

Tables for all cells would not fit linear space. A cell without one draws its rows by thinning its parent's
members, so tables go to the cells where they save the most work.
"""

import numpy as np

from patternwell.jit import borrowing, inlined, kernel
from patternwell.sampling import wide
from patternwell.sampling.cells import SLOT, Plan, Scratch, gather, make_scratch, row_root
from patternwell.sampling.problem import Problem
from patternwell.sampling.randomness import spot
from patternwell.sampling.weights import LENGTH

#: Work to look at one member while thinning, and to find the root of one row.
TRY_WORK = 8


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


def tabulated(problem: Problem, plan: Plan, proposals: float, max_slots: int, max_work: float) -> Plan:
    """The plan with the tables that pay for themselves within so many proposals."""
    choices = np.zeros(np.count_nonzero(plan.cells["bound"][:, 0]), SLOT)
    gains, costs = _appraise(problem, plan, choices, float(proposals))
    order = np.flatnonzero(gains > costs)
    order = order[np.argsort(-gains[order] / costs[order], kind="stable")]
    order = order[np.cumsum(costs[order]) <= max_work]
    room = min(max_slots, int(plan.cells["size"][order].sum()) * len(set(plan.drawn)))
    plan.shares["size"] = 0
    plan = plan._replace(choices=choices, slots=np.empty(room, SLOT))
    used = _fill_tables(problem, plan, order, make_scratch(problem))
    return plan._replace(slots=plan.slots[:used])


@kernel
def _appraise(problem: Problem, plan: Plan, choices: np.ndarray, proposals: float) -> tuple[np.ndarray, np.ndarray]:
    """Fill the table over the cells. Returns the work that each cell's table would save, and would cost."""
    total, used = total_bound(plan), 0
    gains, costs = np.zeros(len(plan.cells)), np.zeros(len(plan.cells), np.int64)
    for c, cell in enumerate(plan.cells):
        if not cell.bound[0]:
            continue
        chance = wide.over(wide.load(cell.bound), total)
        choices[used].keep, choices[used].choice[0] = chance, c
        used += 1
        if not cell.exact:
            scan = plan.cells[cell.parent].size * TRY_WORK + cell.size * root_work(problem)
            costs[c] = 200 + scan // 4 + cell.size * (25 + root_work(problem))
            for portion in plan.drawn:
                share = plan.shares[c, portion]
                gains[c] += proposals * chance * scan * wide.over(wide.load(share.peak), wide.load(share.total))
    _pair_up(choices, np.empty(used, np.int32))
    return gains, costs


@kernel
def _fill_tables(problem: Problem, plan: Plan, order: np.ndarray, scratch: Scratch) -> int:
    most, used = 1, 0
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

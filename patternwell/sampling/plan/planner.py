"""How deep a plan to build.

A plan is refined until more planning would cost more than it saves on the draws that it is meant for. So
that a small request stays cheap and no pattern depends on the request's size, a stream changes to deeper
plans at fixed positions. All decisions rest on counted work and on a pilot with a fixed seed. Every
constant here belongs to the sampler version.
"""

from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index
from patternwell.sampling.draw.rejection import STEPS, WORK, Request, draw, make_desk, max_length, rejects
from patternwell.sampling.draw.step1 import step_work
from patternwell.sampling.plan.anchors import anchored, anchoring_work
from patternwell.sampling.plan.cells import SLOT, Plan
from patternwell.sampling.plan.tables import Budget, choose_tables, tabulated, total_bound
from patternwell.sampling.plan.tree import Tree, single_cell
from patternwell.sampling.problem import Problem


class Level(NamedTuple):
    start: int  # the first position that it serves
    draws: int  # how many draws its plan is made for


LEVELS = (Level(0, 2**9), Level(2**11, 2**15), Level(2**16, 2**20))
_PILOT_SEED, _PILOT_DRAWS, _TRUSTED_DRAWS = 2**62, 64, 12
_ANCHORING_STEPS = 50
#: Steps fall about as the square root of the planning work, so planning should cost half as much as drawing.
_PLANNING_SHARE = 0.5
#: A cached plan serves many requests. So until the work would be noticed, any plan is made for this many draws.
_REUSED_DRAWS, _UNNOTICED_WORK = 2**13, 2**27
#: The larger a plan, the longer each step waits for memory.
_WAIT_PER_MB, _LONGEST_WAIT = 3, 200


class _Price(NamedTuple):
    """What one pattern costs under a plan of a given total bound. Both costs are proportional to the bound."""

    bound: wide.Wide
    steps: float
    work: float

    def at(self, plan: Plan) -> "_Price":
        bound = total_bound(plan)
        change = min(wide.over(bound, self.bound), 1e30)
        return _Price(bound, self.steps * change, self.work * change)


class _Offer(NamedTuple):
    """A plan with all the work that its draws would take, and how much of that no splitting can save."""

    work: float
    least_work: float
    plan: Plan
    budget: Budget


def paper_plan(problem: Problem) -> Plan:
    """One cell, with its tables."""
    plan = single_cell(problem)
    return tabulated(problem, plan, Budget(1e30, 2**62)) if total_bound(plan)[0] else plan


def needs_no_splits(problem: Problem) -> bool:
    """With one factor and nothing to reject, the single cell's bound is already its weight."""
    return len(problem.positives) == 1 and not rejects(problem)


def make_plan(problem: Problem, index: Index, dataset: Dataset, least_draws: int) -> Plan:
    """A plan for so many draws, or more. Its total bound is 0 if planning proved that no pattern qualifies."""
    if needs_no_splits(problem):
        return paper_plan(problem)
    max_bytes, max_work = 60 * 2**20 + 7 * dataset.nbytes, 2**31 + 256 * len(dataset.indices)
    tree = Tree(problem, single_cell(problem), max_bytes * 3 // 5)
    by_rows: list[Plan] = []
    price: _Price | None = None
    work, least_total = 2**16 + 2 * len(dataset.indices), np.inf

    def offer(plan: Plan, known: _Price) -> _Offer:
        here, draws = known.at(plan), max(least_draws, _REUSED_DRAWS * (work < _UNNOTICED_WORK))
        budget = Budget(draws * here.steps, (max_bytes - tree.nbytes) // (SLOT.itemsize + 1), max_work)
        _, for_rows, slots = choose_tables(problem, plan, budget)
        waiting = min(_WAIT_PER_MB * (200 * len(plan.cells) + SLOT.itemsize * slots) / 2**20, _LONGEST_WAIT)
        return _Offer(
            draws * (here.work + here.steps * waiting) + for_rows, draws * here.work / here.steps, plan, budget
        )

    while True:
        hard = len(problem.positives) > 1 and (not price or price.at(tree.plan()).steps > _ANCHORING_STEPS)
        if hard and not by_rows and anchoring_work(problem) <= work and total_bound(tree.plan())[0]:
            by_rows.append(anchored(problem, single_cell(problem)))
        plans = [tree.plan(), *by_rows]
        if empty := [plan for plan in plans if not total_bound(plan)[0]]:
            return empty[0]
        if not price:
            tightest = min(plans, key=lambda plan: wide.log(total_bound(plan)))
            price = _pilot(problem, tightest, index, work // 4, max_bytes // 3 // SLOT.itemsize)
        if price or work >= max_work:
            known = price or _Price(total_bound(tightest), 1e6, 1e6 * step_work(problem))
            best = min((offer(plan, known) for plan in plans), key=lambda one: one.work)
            enough = (best.work - best.least_work) * _PLANNING_SHARE <= work
            # More cells can make things worse, as they crowd out the tables. An early round may just be unlucky.
            worse = tree.work + best.work > least_total * (0.97 if 50 * work > best.work else 1.1)
            if enough or worse or tree.finished or work >= max_work:
                return tabulated(problem, best.plan, best.budget)
            least_total = min(least_total, tree.work + best.work)
        tree.grow(work * 3 // 2)
        work = max(work * 3 // 2, tree.work)


def _pilot(problem: Problem, plan: Plan, index: Index, work: int, max_slots: int) -> _Price | None:
    """Draw a few patterns to learn their price. None if too few came within `work`."""
    plan = tabulated(problem, plan, Budget(work / step_work(problem), max_slots, work))
    desk = make_desk(problem, block=4)
    request = Request(_PILOT_SEED, np.arange(_PILOT_DRAWS), work // 4, work)
    ends, items = np.zeros(_PILOT_DRAWS + 1, np.int64), np.empty(_PILOT_DRAWS * max_length(problem), np.int32)
    done = draw(problem, plan, index, request, ends, items, desk)[0]
    if done < _TRUSTED_DRAWS:
        return None
    return _Price(total_bound(plan), int(desk.tally[STEPS]) / done, int(desk.tally[WORK]) / done)

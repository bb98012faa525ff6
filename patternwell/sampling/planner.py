"""How deep a plan to build.

A plan is refined until more planning would cost more than it saves on the draws that it is meant for. So
that a small request stays cheap and no pattern depends on the request's size, a stream changes to deeper
plans at fixed positions. All decisions rest on counted work and on a pilot with a fixed seed. Every
constant here belongs to the sampler version.
"""

from typing import NamedTuple

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.index import Index
from patternwell.sampling import wide
from patternwell.sampling.anchors import anchored, anchoring_work
from patternwell.sampling.cells import SLOT, STEPS, WORK, Plan
from patternwell.sampling.draw import Request, draw, drawing_scratch, max_length, rejects
from patternwell.sampling.problem import Problem
from patternwell.sampling.step1 import step_work
from patternwell.sampling.tables import tabulated, total_bound
from patternwell.sampling.tree import Tree, single_cell


class Level(NamedTuple):
    start: int  # the first position that it serves
    draws: int  # how many draws its plan is made for


LEVELS = (Level(0, 2**9), Level(2**11, 2**15), Level(2**16, 2**20))
_PILOT_SEED, _PILOT_DRAWS, _TRUSTED_DRAWS = 2**62, 64, 12
_ANCHORING_STEPS = 50
#: Steps fall about as the square root of the planning work, so planning should cost half as much as drawing.
_PLANNING_SHARE = 0.5


class _Price(NamedTuple):
    """What one pattern costs under a plan of a given total bound. Both costs are proportional to the bound."""

    bound: wide.Wide
    steps: float
    work: float

    def at(self, plan: Plan) -> "_Price":
        bound = total_bound(plan)
        change = wide.over(bound, self.bound)
        return _Price(bound, self.steps * change, self.work * change)


def paper_plan(problem: Problem) -> Plan:
    """One cell, with its tables."""
    plan = single_cell(problem)
    return tabulated(problem, plan, 1e30, 2**62, np.inf) if total_bound(plan)[0] else plan


def make_plan(problem: Problem, index: Index, dataset: Dataset, draws: int) -> Plan:
    """A plan for so many draws. Its total bound is 0 if planning proved that no pattern qualifies."""
    if needs_no_splits(problem):
        return paper_plan(problem)
    root, entries = single_cell(problem), len(dataset.indices)
    max_slots = (24 * 2**20 + 4 * dataset.nbytes) // SLOT.itemsize
    max_work = 2**31 + 256 * entries
    tree = Tree(problem, root, max_bytes=32 * 2**20 + 3 * dataset.nbytes)
    by_rows: Plan | None = None
    price: _Price | None = None
    work = 2**16 + 2 * entries
    while True:
        plan = tree.plan()
        if not total_bound(plan)[0]:
            return plan
        hard = len(problem.positives) > 1 and (price is None or price.steps > _ANCHORING_STEPS)
        if hard and by_rows is None and anchoring_work(problem) <= work:
            by_rows = anchored(problem, single_cell(problem))
            if not total_bound(by_rows)[0]:
                return by_rows
        handicap = 1.0
        if by_rows is not None:
            n = len(by_rows.members)  # without tables, an anchored cell scans the rows for each one it draws
            slowness = 1.0 if n * n <= max_slots else n / 4
            if wide.over(total_bound(plan), total_bound(by_rows)) > slowness:
                plan, handicap = by_rows, slowness
        price = price.at(plan) if price else _pilot(problem, plan, index, work // 4, max_slots)
        avoidable = price.work * (handicap - 1 / price.steps) * draws if price else np.inf
        if avoidable * _PLANNING_SHARE <= work or work >= max_work or (price and tree.finished):
            return tabulated(problem, plan, draws * price.steps if price else 2.0**30, max_slots, max_work)
        tree.grow(work * 3 // 2)
        work = max(work * 3 // 2, tree.work)


def needs_no_splits(problem: Problem) -> bool:
    """With one factor and nothing to reject, the single cell's bound is already its weight."""
    return len(problem.positives) == 1 and not rejects(problem)


def _pilot(problem: Problem, plan: Plan, index: Index, work: int, max_slots: int) -> _Price | None:
    """Draw a few patterns to learn their price. None if too few came within `work`."""
    plan = tabulated(problem, plan, work / step_work(problem), max_slots, work)
    scratch = drawing_scratch(problem)
    request = Request(_PILOT_SEED, np.arange(_PILOT_DRAWS), work // 4, work)
    ends, items = np.zeros(_PILOT_DRAWS + 1, np.int64), np.empty(_PILOT_DRAWS * max_length(problem), np.int32)
    done = draw(problem, plan, index, request, ends, items, scratch)[0]
    if done < _TRUSTED_DRAWS:
        return None
    return _Price(total_bound(plan), int(scratch.tally[STEPS]) / done, int(scratch.tally[WORK]) / done)

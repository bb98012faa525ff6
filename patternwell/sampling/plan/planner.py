"""How deep a plan to build.

A plan is refined in rounds, until more planning would cost more than it saves on the draws that it is meant for.
All decisions rest on counted work and on a pilot with a fixed seed, so every machine builds the same plan.
"""

from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.data.dataset import Dataset
from patternwell.sampling import constants
from patternwell.sampling.draw.blocks import draw_blocks, make_draw_workspace
from patternwell.sampling.draw.slices import Progress, Request, empty_output
from patternwell.sampling.draw.step1 import step_work
from patternwell.sampling.plan.anchors import anchored_plan, anchoring_work
from patternwell.sampling.plan.cells import Plan, total_bound
from patternwell.sampling.plan.tables import TableBudget, choose_tables, with_tables
from patternwell.sampling.plan.tree import Tree
from patternwell.sampling.problem import SamplingProblem, max_length, rejection_index


class _Price(NamedTuple):
    """What one pattern costs under a plan of a given total bound. Both costs are proportional to the bound."""

    bound: wide.Wide
    steps: float
    work: float

    def under(self, plan: Plan) -> "_Price":
        bound = total_bound(plan)
        change = min(wide.over(bound, self.bound), constants.MAX_PRICE_CHANGE)
        return _Price(bound, self.steps * change, self.work * change)


class _Candidate(NamedTuple):
    plan: Plan
    budget: TableBudget
    work: float  # all that its tables and draws would take
    unavoidable_work: float  # that of one step for each draw, which no splitting can save


def make_plan(problem: SamplingProblem, dataset: Dataset, min_draws: int) -> Plan:
    """A plan for so many draws, or more. Its total bound is 0 if planning proved that no pattern qualifies."""
    return _Planner(problem, dataset, min_draws).run()


def _fraction_of(amount: int, fraction: tuple[int, int]) -> int:
    numerator, denominator = fraction
    return amount * numerator // denominator


class _Planner:
    def __init__(self, problem: SamplingProblem, dataset: Dataset, min_draws: int) -> None:
        n_entries = len(dataset.indices)
        data_bytes = constants.ROW_BYTES * len(dataset.indptr) + constants.ENTRY_BYTES * n_entries
        self._problem = problem
        self._index = rejection_index(dataset, problem)
        self._min_draws = min_draws
        self._max_bytes = constants.PLAN_BYTES + constants.PLAN_BYTES_PER_DATA_BYTE * data_bytes
        self._max_work = constants.MAX_PLANNING_WORK + constants.MAX_PLANNING_WORK_PER_ENTRY * n_entries
        #: The planning work up to the present round.
        self._work = constants.FIRST_ROUND_WORK + constants.FIRST_ROUND_WORK_PER_ENTRY * n_entries
        self._tree = Tree(problem, _fraction_of(self._max_bytes, constants.CELLS_FRACTION))
        self._anchored: Plan | None = None
        self._price: _Price | None = None  # until a pilot succeeds
        self._least_total = np.inf  # the least work of planning and drawing that any round has promised

    def run(self) -> Plan:
        while True:
            plans = self._plans()
            for plan in plans:
                if wide.is_zero(total_bound(plan)):
                    return plan
            if price := self._find_price(plans):
                best = min((self._candidate(plan, price) for plan in plans), key=lambda candidate: candidate.work)
                if self._should_stop(best):
                    return with_tables(self._problem, best.plan, best.budget)
                self._least_total = min(self._least_total, self._tree.work + best.work)
            goal = _fraction_of(self._work, constants.ROUND_GROWTH)
            self._tree.grow(goal)
            self._work = max(goal, self._tree.work)

    def _plans(self) -> list[Plan]:
        """The plans to choose from in this round."""
        grown = self._tree.plan()
        if self._anchored is None and self._is_worth_anchoring(grown):
            self._anchored = anchored_plan(self._problem)
        return [grown] if self._anchored is None else [grown, self._anchored]

    def _is_worth_anchoring(self, grown: Plan) -> bool:
        return (
            len(self._problem.factors.positives) > 1
            and anchoring_work(self._problem) <= self._work
            and not wide.is_zero(total_bound(grown))
            and (self._price is None or self._price.under(grown).steps > constants.ANCHORING_STEPS)
        )

    def _find_price(self, plans: list[Plan]) -> _Price | None:
        """The price from the first pilot that succeeds, or a guess once the planning work has run out."""
        if self._price is None:
            tightest = min(plans, key=lambda plan: wide.log(total_bound(plan)))
            self._price = self._run_pilot(tightest)
            if self._price is None and self._work >= self._max_work:
                steps = constants.UNKNOWN_STEPS
                return _Price(total_bound(tightest), steps, steps * step_work(self._problem))
        return self._price

    def _run_pilot(self, plan: Plan) -> _Price | None:
        """Draw a few patterns to learn their price. None if too few came within the pilot's work."""
        problem = self._problem
        work = self._work // constants.PILOT_WORK_DIVISOR
        slots = self._max_bytes // constants.PILOT_BYTES_DIVISOR // constants.SLOT_BYTES
        plan = with_tables(problem, plan, TableBudget(proposals=work / step_work(problem), slots=slots, work=work))
        request = Request(
            seed=constants.PILOT_SEED,
            positions=np.arange(constants.PILOT_DRAWS),
            pattern_work=work // constants.PILOT_PATTERN_DIVISOR,
            slice_work=work,
            block_work=2**62,  # whole blocks only: where the pilot stops decides the plan, and so the stream
        )
        output = empty_output(constants.PILOT_DRAWS, constants.PILOT_DRAWS * max_length(problem))
        workspace = make_draw_workspace(problem, constants.PILOT_BLOCK)
        progress = Progress(*draw_blocks(problem, plan, self._index, request, output, workspace))
        if progress.n_drawn < constants.TRUSTED_DRAWS:
            return None
        return _Price(total_bound(plan), progress.steps / progress.n_drawn, progress.work / progress.n_drawn)

    def _candidate(self, plan: Plan, known: _Price) -> _Candidate:
        price = known.under(plan)
        draws = self._min_draws
        if self._work < constants.UNNOTICED_WORK:
            draws = max(draws, constants.REUSED_DRAWS)
        slots = (self._max_bytes - self._tree.nbytes) // (constants.SLOT_BYTES + 1)
        budget = TableBudget(proposals=draws * price.steps, slots=slots, work=self._max_work)
        tables = choose_tables(self._problem, plan, budget)
        touched_bytes = constants.TOUCHED_CELL_BYTES * len(plan.cells) + constants.SLOT_BYTES * tables.slots
        wait = min(constants.WAIT_PER_MB * touched_bytes / 2**20, constants.LONGEST_WAIT)
        return _Candidate(
            plan,
            budget,
            work=draws * (price.work + price.steps * wait) + tables.work,
            unavoidable_work=draws * price.work / price.steps,
        )

    def _should_stop(self, best: _Candidate) -> bool:
        planned_enough = (best.work - best.unavoidable_work) * constants.PLANNING_PER_DRAWING <= self._work
        # More cells can make things worse, as they crowd out the tables. An early round may just be unlucky.
        is_late = constants.EARLY_ROUND_RATIO * self._work > best.work
        allowed_total = self._least_total * (constants.REQUIRED_GAIN if is_late else constants.TOLERATED_LOSS)
        stalled = self._tree.work + best.work > allowed_total
        return planned_enough or stalled or self._tree.finished or self._work >= self._max_work

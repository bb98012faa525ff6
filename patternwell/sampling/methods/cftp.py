"""The method `cftp`: coupling from the past on a plan of cells.

A stream changes to deeper plans at fixed positions. So a small request stays cheap, and no pattern depends on the
request's size.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from patternwell import wide
from patternwell.data.dataset import Dataset
from patternwell.errors import WorkLimit
from patternwell.sampling import constants
from patternwell.sampling.draw.blocks import BLOCK_SIZE, DrawWorkspace, draw_blocks, make_draw_workspace
from patternwell.sampling.draw.slices import Drawn, Output, ProgressFields, Request, draw_in_slices
from patternwell.sampling.methods.interface import Arrays, PlanStore
from patternwell.sampling.methods.itemsets import ItemsetMethod
from patternwell.sampling.plan.cells import Plan, total_bound
from patternwell.sampling.plan.planner import make_plan
from patternwell.sampling.plan.tables import paper_plan
from patternwell.sampling.problem import make_problem, max_length, rejection_index, rejects
from patternwell.sampling.refusals import loosening, no_pattern, past_work_limit
from patternwell.specs.sampling import Part


class Cftp(ItemsetMethod):
    def __init__(self, dataset: Dataset, part: Part, store: PlanStore) -> None:
        super().__init__(dataset, part, store)
        self.problem = make_problem(dataset, part)
        self.index = rejection_index(dataset, self.problem)
        self.levels: Sequence[constants.Level] = constants.LEVELS if self._splits_cells() else constants.LEVELS[:1]
        self._plans: dict[int, Plan] = {}

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for arrays in (self.problem.rows, *self._plans.values()) for array in arrays)

    def total_bound(self) -> wide.Wide:
        return total_bound(self.plan(0))

    def draw(self, seed: int, positions: np.ndarray) -> Drawn:
        workspace = make_draw_workspace(self.problem, min(len(positions), BLOCK_SIZE))
        return draw_in_slices(
            partial(self._draw_slice, workspace),
            seed,
            positions,
            max_length=max_length(self.problem),
            work_limit_error=self._work_limit_error,
        )

    def plan(self, level: int) -> Plan:
        if level not in self._plans:
            self._plans[level] = Plan(**self.store.get(partial(self._build, level), level=level))
        return self._plans[level]

    def _splits_cells(self) -> bool:
        """With one factor and nothing to reject, the single cell's bound is already its weight."""
        return len(self.problem.factors.positives) > 1 or rejects(self.problem)

    def _build(self, level: int) -> Arrays:
        if self._splits_cells():
            plan = make_plan(self.problem, self.dataset, self.levels[level].draws)
        else:
            plan = paper_plan(self.problem)
        if wide.is_zero(total_bound(plan)):
            raise no_pattern(self.part.constraints)
        return plan._asdict()

    def _draw_slice(self, workspace: DrawWorkspace, request: Request, output: Output) -> ProgressFields:
        """Draw from the plan of the request's first position, as far as that plan serves."""
        positions = request.positions
        level = max(at for at, one in enumerate(self.levels) if one.start <= positions[0])
        if level + 1 < len(self.levels):
            n_served = np.searchsorted(positions, self.levels[level + 1].start)
            request = request._replace(positions=positions[:n_served])
        return draw_blocks(self.problem, self.plan(level), self.index, request, output, workspace)

    def _work_limit_error(self, position: int) -> WorkLimit:
        advice = f"Loosen {loosening(self.part.constraints)}, or set a small max_length or a lower power."
        return past_work_limit(position, advice, param="constraints")

"""One distribution on one dataset: its plans, built when first needed, and draws from them."""

import hashlib
from collections.abc import Callable, Mapping

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_of
from patternwell.errors import EmptyDistribution, WorkLimit
from patternwell.sampling.draw.rejection import STEPS, Request, draw, make_desk, max_length, rejects
from patternwell.sampling.methods.enumeration import enumerated
from patternwell.sampling.plan.cells import Plan
from patternwell.sampling.plan.planner import LEVELS, make_plan, needs_no_splits, paper_plan
from patternwell.sampling.plan.tables import total_bound
from patternwell.sampling.plan.tree import single_cell
from patternwell.sampling.problem import loosening, pose
from patternwell.specs.distributions import Constraints
from patternwell.specs.sampling import SAMPLER_VERSION, Part
from patternwell.wide import Wide

#: A pattern that takes more work than this ends the request. It is never skipped: that would bias the stream.
PATTERN_WORK = 2**31
#: A kernel heeds no signal, so it returns after about this much. No pattern depends on where it pauses.
SLICE_WORK = 2**27
_NO_ROWS = Dataset((), np.zeros(1, np.int64), np.zeros(0, np.int32))


Arrays = Mapping[str, np.ndarray]
#: Gives the arrays that it keeps under a key for one dataset, or else calls the function that builds them.
PlanCache = Callable[[str, Callable[[], Arrays]], Arrays]


def plan_key(part: Part, method: str, level: int) -> str:
    spec = part.product.model_dump_json() + part.constraints.model_dump_json()
    return hashlib.sha256(f"{SAMPLER_VERSION} {method} {level} {spec}".encode()).hexdigest()[:32]


def no_pattern(constraints: Constraints) -> EmptyDistribution:
    return EmptyDistribution(
        f"No pattern meets the constraints and has a positive weight. Loosen {loosening(constraints)}.",
        param="constraints",
    )


class Source:
    def __init__(self, dataset: Dataset, part: Part, method: str, cache: PlanCache | None) -> None:
        self.part, self.problem = part, pose(dataset, part)
        #: Only rejection counts supports, so only then is the dataset's index worth building.
        self.index: Index = index_of(dataset if rejects(self.problem) else _NO_ROWS)
        self.levels = LEVELS if method == "cftp" and not needs_no_splits(self.problem) else LEVELS[:1]
        self.plans_built = 0
        self._dataset, self._method = dataset, method
        self._cache = None if method == "enumerate" else cache
        self._plans: dict[int, Plan] = {}

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for arrays in (self.problem.rows, *self._plans.values()) for array in arrays)

    def total_bound(self) -> Wide:
        """Of the first plan."""
        return total_bound(self.plan(0))

    def plan(self, level: int) -> Plan:
        if level not in self._plans:
            key = plan_key(self.part, self._method, level)

            def build() -> Arrays:
                self.plans_built += 1
                return self._build(level)._asdict()

            self._plans[level] = Plan(**(self._cache(key, build) if self._cache else build()))
        return self._plans[level]

    def draw(self, seed: int, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """The patterns at ascending positions of a stream, as their ends and items, and the steps they took."""
        n, longest, done = len(positions), max_length(self.problem), 0
        desk = make_desk(self.problem, min(n, 256))
        ends, items = np.zeros(n + 1, np.int64), np.empty(longest * min(n, len(desk.chains)), np.int32)
        stops = np.searchsorted(positions, [*(level.start for level in self.levels[1:]), 2**62])
        for level, stop in enumerate(stops):
            while done < stop:
                if len(items) - ends[done] < longest:
                    larger = np.empty(int(ends[done] / done * n * 1.1) + len(desk.chains) * longest, np.int32)
                    larger[: ends[done]] = items[: ends[done]]
                    items = larger
                request = Request(int(seed), positions[done:stop], PATTERN_WORK, SLICE_WORK, SLICE_WORK)
                count, gave_up = draw(self.problem, self.plan(level), self.index, request, ends[done:], items, desk)
                done += count
                if gave_up:
                    raise self._hopeless(int(positions[done]))
        return ends, items[: ends[n]], int(desk.tally[STEPS])

    def _hopeless(self, position: int) -> WorkLimit:
        return WorkLimit(
            f"Pattern {position} was not found within the work limit: nearly every proposal is turned down, and "
            f"perhaps no pattern qualifies. {self._advice()}",
            param="constraints" if self._method == "cftp" else "method",
        )

    def _advice(self) -> str:
        if self._method != "cftp":
            return "The method cftp makes far better proposals."
        return f"Loosen {loosening(self.part.constraints)}, or set a small max_length or a lower power."

    def _build(self, level: int) -> Plan:
        if self._method == "enumerate":
            plan = enumerated(self.problem, single_cell(self.problem))
        elif self._method == "cftp_paper":
            plan = paper_plan(self.problem)
        else:
            plan = make_plan(self.problem, self.index, self._dataset, self.levels[level].draws)
        if not total_bound(plan)[0]:
            raise no_pattern(self.part.constraints)
        return plan

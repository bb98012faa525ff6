"""The method `enumerate`, the paper's baseline for step 1: list the weights of all tuples of rows, and search them."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index
from patternwell.errors import MemoryLimit
from patternwell.jit import borrowing, inlined
from patternwell.records import Record, new_record
from patternwell.sampling import constants
from patternwell.sampling.draw.chain import CHAIN, key_of, start_chain
from patternwell.sampling.draw.randomness import seek, uniform
from patternwell.sampling.draw.rejection import attempt_pattern
from patternwell.sampling.draw.slices import Drawn, Output, ProgressFields, Request, draw_in_slices
from patternwell.sampling.draw.step1 import State, step_work
from patternwell.sampling.methods.interface import Arrays, PlanStore
from patternwell.sampling.methods.itemsets import ItemsetMethod
from patternwell.sampling.plan.cells import Plan, Scratch, make_scratch, shared_items, shared_weight, single_cell
from patternwell.sampling.problem import SamplingProblem, make_problem, max_length, rejection_index
from patternwell.sampling.refusals import no_pattern, use_cftp
from patternwell.sampling.rows import Shared
from patternwell.specs.sampling import Part

MAX_TUPLES = 2**26


class TupleList(NamedTuple):
    """A tuple's number has one digit for each positive factor, lowest first: the place of its row in that list."""

    rows: np.ndarray  # each factor's list of rows, one after another
    starts: np.ndarray  # of each factor's list, and the end of the last
    running_weights: np.ndarray  # by tuple, in any unit
    bound: np.ndarray  # a wide number: the total weight, times the most that the negative factors can be


class Enumerate(ItemsetMethod):
    def __init__(self, dataset: Dataset, part: Part, store: PlanStore) -> None:
        super().__init__(dataset, part, store)
        self.problem = make_problem(dataset, part)
        self._index = rejection_index(dataset, self.problem)
        self._cell = single_cell(self.problem)
        self._tuples: TupleList | None = None

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.problem.rows, *self._cell, *(self._tuples or ())))

    def total_bound(self) -> wide.Wide:
        return wide.load(self.tuples().bound)

    def draw(self, seed: int, positions: np.ndarray) -> Drawn:
        scratch = make_scratch(self.problem, for_step2=True)
        return draw_in_slices(
            partial(_draw, self.problem, self._cell, self._index, self.tuples(), new_record(CHAIN), scratch),
            seed,
            positions,
            max_length=max_length(self.problem),
            work_limit_error=use_cftp,
        )

    def tuples(self) -> TupleList:
        if self._tuples is None:
            self._tuples = TupleList(**self.store.get(self._build, cached=False))
        return self._tuples

    def _build(self) -> Arrays:
        factors = self.problem.factors
        lists = [np.flatnonzero(factors.membership[self.problem.classes, portion]) for portion in factors.positives]
        sizes = [len(rows) for rows in lists]
        if (n_tuples := math.prod(sizes)) > MAX_TUPLES:
            raise MemoryLimit(
                f"Listing {n_tuples:.3g} tuples of rows takes {8 * n_tuples / 2**20:.3g} MB, and the limit is "
                f"{8 * MAX_TUPLES // 2**20} MB. The method cftp draws from the same distribution in linear space.",
                param="method",
            )
        tuples = TupleList(
            rows=np.concatenate(lists).astype(np.int32),
            starts=np.cumulative_sum(sizes, include_initial=True),
            running_weights=np.empty(n_tuples),
            bound=np.zeros(2),
        )
        _list_weights(self.problem, self._cell, tuples, make_scratch(self.problem))
        if wide.is_zero(wide.load(tuples.bound)):
            raise no_pattern(self.part.constraints)
        return tuples._asdict()


@inlined
def _intersect_tuple(problem: SamplingProblem, cell: Plan, tuples: TupleList, number: int, scratch: Scratch) -> Shared:
    n_factors = len(tuples.starts) - 1
    for factor in range(n_factors):
        number, place = divmod(number, tuples.starts[factor + 1] - tuples.starts[factor])
        scratch.picked[factor] = tuples.rows[tuples.starts[factor] + place]
    return shared_items(problem, cell, 0, n_factors, scratch)


@borrowing
def _list_weights(problem: SamplingProblem, cell: Plan, tuples: TupleList, scratch: Scratch) -> None:
    unit = wide.NOTHING
    total = 0.0
    for number in range(len(tuples.running_weights)):
        weight = shared_weight(problem, cell, 0, _intersect_tuple(problem, cell, tuples, number, scratch), scratch)
        if not wide.is_zero(weight):
            if wide.is_zero(unit) or wide.over(weight, unit) > constants.MAX_TUPLE_IN_UNITS:
                shrink = wide.over(unit, weight)
                unit = weight
                total *= shrink
                for earlier in range(number):
                    tuples.running_weights[earlier] *= shrink
            total += wide.over(weight, unit)
        tuples.running_weights[number] = total
    bound = wide.scaled(unit, total)
    for portion in problem.factors.negatives:
        bound = wide.scaled(bound, float(problem.factors.sizes[portion]))
    wide.store(tuples.bound, bound)


@inlined
def _pick_tuple(running_weights: np.ndarray, random: np.ndarray) -> int:
    point = uniform(random) * running_weights[-1]
    return np.searchsorted(running_weights[:-1], point, side="right")


@borrowing
def _draw(
    problem: SamplingProblem,
    cell: Plan,
    index: Index,
    tuples: TupleList,
    chain: Record,
    scratch: Scratch,
    request: Request,
    output: Output,
) -> ProgressFields:
    n_drawn = steps = work = 0
    for position in request.positions:
        out = output.items[output.indptr[n_drawn] :]
        if work > request.slice_work or len(out) < max_length(problem):
            break
        start_chain(chain, request.seed, position)
        while not chain.length:
            if chain.work > request.pattern_work:
                return n_drawn, steps, work, True
            chain.steps += 1
            chain.work += step_work(problem)
            seek(scratch.random, key_of(chain), chain.steps)
            number = _pick_tuple(tuples.running_weights, scratch.random)
            state = State(0, _intersect_tuple(problem, cell, tuples, number, scratch))
            attempt_pattern(problem, cell, index, state, chain, scratch, out)
        output.indptr[n_drawn + 1] = output.indptr[n_drawn] + chain.length
        n_drawn += 1
        steps += chain.steps
        work += chain.work
    return n_drawn, steps, work, False

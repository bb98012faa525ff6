"""The two steps together, and the exact rejection that enforces what no cell's bound can."""

from typing import NamedTuple

import numpy as np

from patternwell.data.index import Index, count_support
from patternwell.jit import borrowing, inlined
from patternwell.sampling.cells import THINNING_WORK, WORK, Plan, Scratch, make_scratch
from patternwell.sampling.enumeration import look_up
from patternwell.sampling.problem import Problem
from patternwell.sampling.randomness import pattern_key, seek, uniform
from patternwell.sampling.step1 import cftp
from patternwell.sampling.step2 import draw_pattern
from patternwell.sampling.weights import PRODUCT

#: Step 1 has the runs of random words from 1 up. Step 2 has one run, counted down from here, for each attempt.
_LAST_RUN = 2**30 - 1


class Request(NamedTuple):
    seed: int
    positions: np.ndarray  # in the stream
    pattern_work: int  # give up on a pattern after this much
    slice_work: int  # return between patterns after this much


@inlined
def rejects(problem: Problem) -> bool:
    return problem.min_support > 1 or len(problem.negatives) > 0


def drawing_scratch(problem: Problem) -> Scratch:
    return make_scratch(problem, whole_table=problem.prior.kind == PRODUCT)


@inlined
def max_length(problem: Problem) -> int:
    return problem.prior.longest + len(problem.required)


@borrowing
def draw(
    problem: Problem,
    plan: Plan,
    index: Index,
    request: Request,
    ends: np.ndarray,
    items: np.ndarray,
    scratch: Scratch,
) -> tuple[int, bool]:
    """Append patterns to `items` from `ends[0]` on, and their ends to `ends`, while work and room last.

    Returns how many were drawn, and whether the next one met its work limit.
    """
    tally, checked = scratch.tally, rejects(problem)
    pause = tally[WORK] + tally[THINNING_WORK] + request.slice_work
    for done, position in enumerate(request.positions):
        work, out = tally[WORK] + tally[THINNING_WORK], items[ends[done] :]
        if work > pause or len(out) < max_length(problem):
            return done, False
        key, step, run, limit = pattern_key(request.seed, position), 1, _LAST_RUN, work + request.pattern_work
        while True:  # a rejection starts step 1 afresh; repeating step 2 alone would bias the draw
            if len(plan.tuples):
                c, sizes, step = -(tally[WORK] > limit), look_up(problem, plan, key, step, scratch), step + 1
            else:
                (c, sizes), step = cftp(problem, plan, key, step, limit, scratch)
            if c < 0:
                return done, True
            seek(scratch.random, key, run)
            length, run = draw_pattern(problem, plan, c, sizes, scratch, out), run - 1
            if not checked or plan.cells[c].exact:
                break
            if uniform(scratch.random) < _acceptance(problem, plan, c, index, out[:length], scratch):
                break
        ends[done + 1] = ends[done] + length
    return len(request.positions), False


@borrowing
def _acceptance(problem: Problem, plan: Plan, c: int, index: Index, pattern: np.ndarray, scratch: Scratch) -> float:
    """0 below the minimum support, else the negative factors as a fraction of what the cell's bound allows."""
    scratch.tally[WORK] += 100 + 4 * len(pattern) + count_support(index, pattern, scratch.supports, scratch.block)
    chance = 1.0 if _support(problem, 0, scratch) >= problem.min_support else 0.0
    for portion in problem.negatives:
        chance *= (problem.sizes[portion] - _support(problem, portion, scratch)) / plan.shares[c, portion].lacking
    return chance


@borrowing
def _support(problem: Problem, portion: int, scratch: Scratch) -> int:
    total = 0
    for group, support in enumerate(scratch.supports):
        total += support * problem.portions[group, portion]
    return total

"""Step 2 with the exact rejection that follows it, which enforces what no cell's bound can."""

import numpy as np

from patternwell.data.index import Index, count_support
from patternwell.jit import inlined
from patternwell.records import Record
from patternwell.sampling import constants
from patternwell.sampling.draw.chain import key_of
from patternwell.sampling.draw.randomness import seek, uniform
from patternwell.sampling.draw.step1 import State
from patternwell.sampling.draw.step2 import draw_pattern
from patternwell.sampling.plan.cells import Plan, Scratch
from patternwell.sampling.problem import SamplingProblem, rejects
from patternwell.sampling.weight import Factors, is_frequent, rows_lacking


@inlined
def attempt_pattern(
    problem: SamplingProblem,
    plan: Plan,
    index: Index,
    state: State,
    chain: Record,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    """Draw a pattern into `out` from the state that step 1 gave, and set `chain.length` if it is accepted.

    After a rejection, step 1 must start afresh. Repeating step 2 alone would bias the draw.
    """
    seek(scratch.random, key_of(chain), constants.LAST_RUN - chain.attempts)
    chain.attempts += 1
    length = draw_pattern(problem, plan, state, scratch, out)
    if rejects(problem) and not plan.cells[state.cell_id].exact:
        chain.work += constants.REJECTION_WORK + constants.REJECTION_WORK_PER_ITEM * length
        chain.work += count_support(index, out[:length], scratch.by_class, scratch.block)
        if uniform(scratch.random) >= _acceptance(problem.factors, plan, state.cell_id, scratch.by_class):
            return
    chain.length = length


@inlined
def _acceptance(factors: Factors, plan: Plan, cell_id: int, by_class: np.ndarray) -> float:
    """0 below the minimum support, else the negative factors as a fraction of what the cell's bound allows."""
    if not is_frequent(factors, by_class):
        return 0.0
    chance = 1.0
    for portion in factors.negatives:
        chance *= rows_lacking(factors, portion, by_class) / plan.portions[cell_id, portion].most_lacking
    return chance

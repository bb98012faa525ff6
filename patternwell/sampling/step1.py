"""Step 1: draw a cell and a tuple of its rows, in proportion to the prior weight of the patterns they share.

The chain is a Metropolis-Hastings independence sampler. It proposes a state by the bound w̄ on its weight w,
and leaves a state of ratio r = w/w̄ for a proposal of ratio r′ when u·r < r′. As r ≤ 1, a step with u < r′
moves every state to its proposal: the chain has coalesced, whatever came before.
"""

from patternwell.bits import signed
from patternwell.jit import borrowing, inlined
from patternwell.sampling import wide
from patternwell.sampling.cells import (
    STEPS,
    THINNING_WORK,
    WORK,
    Plan,
    Scratch,
    row_root,
    shared_items,
    shared_weight,
)
from patternwell.sampling.problem import Problem
from patternwell.sampling.randomness import Key, seek, spot, uniform
from patternwell.sampling.rows import holds
from patternwell.sampling.tables import TRY_WORK, pick, relative_root, root_work

State = tuple[int, tuple[int, int]]  # a cell, and the sizes of the shared items that are in the scratch


@inlined
def step_work(problem: Problem) -> int:
    return 10 + 8 * len(problem.positives) + root_work(problem)


@inlined
def cftp(problem: Problem, plan: Plan, key: Key, step: int, max_work: int, scratch: Scratch) -> tuple[State, int]:
    """Couple from the past. Returns the state at time 0, or cell -1 at the work limit, and the next unused step.

    Each new step lies one further in the past. The steps after it are kept composed, as the map from the
    ratio of the state that enters them to the step whose proposal leaves them. A step captures all ratios
    below its threshold r′/u, so it hides every later step with a lower threshold. What stays visible is a
    stack of records, O(log steps) deep, and nothing has to be run forward or made again.
    """
    history, depth, tally = scratch.history, 0, scratch.tally
    while tally[WORK] + tally[THINNING_WORK] <= max_work:
        state, ratio = propose(problem, plan, key, step, scratch)
        tally[STEPS] += 1
        tally[WORK] += step_work(problem)
        if ratio > 0:
            u, at = uniform(scratch.random), depth
            while at and history[at - 1, 0] <= ratio:
                at -= 1
            survivor = int(history[at - 1, 1]) if at else step
            if u < ratio:
                if survivor != step:
                    state = propose(problem, plan, key, survivor, scratch)[0]
                return state, step + 1
            while at and history[at - 1, 0] <= ratio / u:
                at -= 1
            history[at, 0], history[at, 1] = ratio / u, survivor
            depth = at + 1  # the stack has 512 places; even 1e9 steps fill it with a probability below 1e-400
        step += 1
    return (-1, (0, 0)), step


@inlined
def propose(problem: Problem, plan: Plan, key: Key, step: int, scratch: Scratch) -> tuple[State, float]:
    """Draw a cell by its bound and each row by its root. Returns the state and its ratio w/w̄."""
    seek(scratch.random, key, step)
    c = signed(pick(plan.choices, 0, len(plan.choices), scratch.random)[0])
    if plan.cells[c].exact:
        return (c, shared_items(problem, plan, c, 0, scratch)), 1.0
    roots = 1.0
    for factor in range(len(plan.drawn)):
        share = plan.shares[c, plan.drawn[factor]]
        if share.size:
            row, root = pick(plan.slots, share.start, share.size, scratch.random)
        else:
            row, root = _thin(problem, plan, c, plan.drawn[factor], scratch)
        scratch.picked[factor] = row
        roots *= root
    sizes = shared_items(problem, plan, c, len(plan.drawn), scratch)
    weight = shared_weight(problem, plan, c, sizes, scratch)
    return (c, sizes), wide.over(weight, wide.load(plan.cells[c].scale)) / roots


@borrowing
def _thin(problem: Problem, plan: Plan, c: int, portion: int, scratch: Scratch) -> tuple[int, float]:
    """Draw a row by count·root without a table: try the parent's members until one is kept."""
    item, parent = plan.cells[c].item, plan.cells[plan.cells[c].parent]
    earlier = scratch.picked[0], scratch.picked[1]
    while True:
        at, fraction = spot(scratch.random, parent.size)
        row, count = plan.members[parent.start + at], plan.counts[parent.start + at, portion]
        scratch.tally[THINNING_WORK] += TRY_WORK
        if count and holds(problem.rows, row, item):
            scratch.tally[THINNING_WORK] += root_work(problem)
            root = relative_root(row_root(problem, plan, c, row, scratch), wide.load(plan.shares[c, portion].peak))
            if fraction < root * count:
                scratch.picked[0], scratch.picked[1] = earlier
                return row, root

"""The two steps together, and the exact rejection that enforces what no cell's bound can.

The chains of several patterns take turns, so that their reads of memory overlap. Each has its own random
numbers and its own count of work, so no pattern depends on the others.
"""

from typing import Any, NamedTuple

import numpy as np

from patternwell.data.index import Index, count_support
from patternwell.jit import borrowing, inlined
from patternwell.sampling.draw.lookahead import AHEAD, look_ahead
from patternwell.sampling.draw.randomness import pattern_key, seek, uniform
from patternwell.sampling.draw.step1 import MAX_HISTORY, step_back, step_work
from patternwell.sampling.draw.step2 import draw_pattern
from patternwell.sampling.methods.enumeration import look_up
from patternwell.sampling.plan.cells import Plan, Scratch, make_scratch
from patternwell.sampling.problem import Problem
from patternwell.sampling.weights import PRODUCT

#: Step 1 has the runs of random words from 1 up. Step 2 has one run, counted down from here, for each attempt.
_LAST_RUN = 2**30 - 1
_WINDOW = 32
#: A chain that has done this much goes on alone, so that a hopeless request meets the work limit only once.
_LONG_WORK = 2**18
_CHAIN = np.dtype(
    [
        ("key", np.uint64, (2,)),
        *((name, np.int64) for name in ("steps", "attempts", "depth", "length", "work", "thinning")),
    ]
)
#: Entries of `Desk.tally`, over the patterns drawn.
STEPS, WORK, THINNING_WORK = range(3)


class Request(NamedTuple):
    seed: int
    positions: np.ndarray  # in the stream
    pattern_work: int  # give up on a pattern after this much
    slice_work: int  # return between blocks after this much
    #: Cut a block short once its finished patterns have taken this much. The planner's pilot must not: where it
    #: stops decides the plan, and so the stream.
    block_work: int = 2**62


class Desk(NamedTuple):
    """Working memory for a block of patterns."""

    scratch: Scratch
    chains: Any  # `length` is 0 until the pattern is drawn
    histories: np.ndarray
    patterns: np.ndarray
    window: np.ndarray  # the chains that take turns
    ahead: Any
    tally: np.ndarray


def make_desk(problem: Problem, block: int = 256) -> Desk:
    block = max(min(block, 2**20 // max_length(problem)), 1)
    return Desk(
        make_scratch(problem, whole_table=problem.prior.kind == PRODUCT),
        np.zeros(block, _CHAIN),
        np.empty((block, MAX_HISTORY + 4, 2)),  # not a power of two, or all would compete for one set of the cache
        np.empty((block, max_length(problem)), np.int32),
        np.zeros(_WINDOW, np.int64),
        np.zeros(_WINDOW, AHEAD),
        np.zeros(3, np.int64),
    )


@inlined
def rejects(problem: Problem) -> bool:
    return problem.min_support > 1 or len(problem.negatives) > 0


@inlined
def max_length(problem: Problem) -> int:
    return problem.prior.longest + len(problem.required)


@inlined
def _spent(chain: Any) -> int:
    return chain.work + chain.thinning


@borrowing
def draw(
    problem: Problem, plan: Plan, index: Index, request: Request, ends: np.ndarray, items: np.ndarray, desk: Desk
) -> tuple[int, bool]:
    """Append patterns to `items` from `ends[0]` on, and their ends to `ends`, while work and room last.

    Returns how many were drawn, and whether the next one met its work limit.
    """
    tally, done = desk.tally, 0
    pause = tally[WORK] + tally[THINNING_WORK] + request.slice_work
    while tally[WORK] + tally[THINNING_WORK] <= pause:
        size = min(len(desk.chains), len(request.positions) - done, (len(items) - ends[done]) // max_length(problem))
        if not size:
            break
        for at, chain in enumerate(desk.chains[:size]):
            chain.key[0], chain.key[1] = pattern_key(request.seed, request.positions[done + at])
            chain.steps = chain.attempts = chain.depth = chain.length = chain.work = chain.thinning = 0
        _draw_block(problem, plan, index, size, request, desk)
        for at, chain in enumerate(desk.chains[:size]):
            if not chain.length:
                return done, _spent(chain) > request.pattern_work
            out = items[ends[done] :]
            for k in range(chain.length):
                out[k] = desk.patterns[at, k]
            ends[done + 1], done = ends[done] + chain.length, done + 1
            tally[STEPS] += chain.steps
            tally[WORK] += chain.work
            tally[THINNING_WORK] += chain.thinning
    return done, False


@borrowing
def _draw_block(problem: Problem, plan: Plan, index: Index, size: int, request: Request, desk: Desk) -> None:
    """Ends early if the first unfinished chain has passed its work limit, or the finished ones the block's."""
    window, waiting, started, finished_work, max_work = desk.window, 0, 0, 0, request.pattern_work
    while True:
        while waiting < _WINDOW and started < size:
            window[waiting], waiting, started = started, waiting + 1, started + 1
        first = desk.chains[window[0]]
        if not waiting or _spent(first) > max_work or (window[0] and finished_work > request.block_work):
            return
        sharing = 1 if _spent(first) > min(_LONG_WORK, max_work >> 6) else waiting
        turns = min(_WINDOW // sharing, 2 + first.steps)
        for at in range(sharing):
            chain = desk.chains[window[at]]
            for turn in range(turns):
                seek(desk.ahead[at * turns + turn].start, (chain.key[0], chain.key[1]), chain.steps + 1 + turn)
        look_ahead(problem, plan, desk.ahead[: sharing * turns])
        left = 0
        for at in range(waiting):
            chain = desk.chains[window[at]]
            for _ in range(turns if at < sharing else 0):
                if chain.length or _spent(chain) > max_work:
                    break
                _advance(problem, plan, index, window[at], desk)
            window[left], left = window[at], left + (not chain.length)
            finished_work += _spent(chain) if chain.length else 0
        waiting = left


@inlined
def _advance(problem: Problem, plan: Plan, index: Index, at: int, desk: Desk) -> None:
    """One step of step 1, and step 2 if that coalesces.

    A rejected pattern starts step 1 afresh. Repeating step 2 alone would bias the draw.
    """
    chain, scratch = desk.chains[at], desk.scratch
    key, chain.steps, scratch.thinning[0] = (chain.key[0], chain.key[1]), chain.steps + 1, 0
    if len(plan.tuples):
        c, sizes = 0, look_up(problem, plan, key, chain.steps, scratch)
    else:
        (c, sizes), chain.depth = step_back(problem, plan, key, chain.steps, desk.histories[at], chain.depth, scratch)
    chain.work, chain.thinning = chain.work + step_work(problem), chain.thinning + scratch.thinning[0]
    if c < 0:
        return
    seek(scratch.random, key, _LAST_RUN - chain.attempts)
    length, chain.attempts = draw_pattern(problem, plan, c, sizes, scratch, desk.patterns[at]), chain.attempts + 1
    if rejects(problem) and not plan.cells[c].exact:
        counting = count_support(index, desk.patterns[at, :length], scratch.supports, scratch.block)
        chain.work += 100 + 4 * length + counting
        if uniform(scratch.random) >= _acceptance(problem, plan, c, scratch.supports):
            return
    chain.length = length


@inlined
def _acceptance(problem: Problem, plan: Plan, c: int, by_class: np.ndarray) -> float:
    """0 below the minimum support, else the negative factors as a fraction of what the cell's bound allows."""
    chance = 1.0 if portion_support(problem, 0, by_class) >= problem.min_support else 0.0
    for portion in problem.negatives:
        chance *= (problem.sizes[portion] - portion_support(problem, portion, by_class)) / plan.shares[
            c, portion
        ].lacking
    return chance


@inlined
def portion_support(problem: Any, portion: int, by_class: np.ndarray) -> int:
    total = 0
    for group, support in enumerate(by_class):
        total += support * problem.portions[group, portion]
    return total

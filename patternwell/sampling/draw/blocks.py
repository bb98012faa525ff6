"""Drawing a block of patterns from a plan.

The chains of several patterns take turns, so that their reads of memory overlap. The order of their turns changes no
pattern.
"""

from typing import NamedTuple

import numpy as np

from patternwell.data.index import Index
from patternwell.jit import borrowing, inlined
from patternwell.sampling import constants
from patternwell.sampling.draw.chain import CHAIN, key_of, start_chain, work_spent
from patternwell.sampling.draw.lookahead import COMING_STEP, look_ahead
from patternwell.sampling.draw.randomness import seek
from patternwell.sampling.draw.rejection import attempt_pattern
from patternwell.sampling.draw.slices import Output, ProgressFields, Request
from patternwell.sampling.draw.step1 import HISTORY_ENTRY, MAX_HISTORY, NOT_COALESCED, step_back
from patternwell.sampling.plan.cells import Plan, Scratch, make_scratch
from patternwell.sampling.problem import SamplingProblem, max_length

#: The most patterns in a block.
BLOCK_SIZE = 256
#: The most chains that take turns, and the most steps that are fetched ahead.
_WINDOW = 32
#: A chain that has done this much goes on alone, so that a hopeless request meets the work limit only once.
_LONG_WORK = 2**18


class DrawWorkspace(NamedTuple):
    """Working memory for a block of patterns."""

    scratch: Scratch
    chains: np.ndarray
    histories: np.ndarray  # by chain
    patterns: np.ndarray  # by chain
    window: np.ndarray  # the unfinished chains that take turns, the oldest first
    coming_steps: np.ndarray


def make_draw_workspace(problem: SamplingProblem, block_size: int) -> DrawWorkspace:
    block_size = max(min(block_size, constants.MAX_BLOCK_ITEMS // max_length(problem)), 1)
    return DrawWorkspace(
        scratch=make_scratch(problem, for_step2=True),
        chains=np.zeros(block_size, CHAIN),
        # Not a power of two, or all histories would compete for one set of the CPU's cache.
        histories=np.empty((block_size, MAX_HISTORY + 4), HISTORY_ENTRY),
        patterns=np.empty((block_size, max_length(problem)), np.int32),
        window=np.zeros(_WINDOW, np.int64),
        coming_steps=np.zeros(_WINDOW, COMING_STEP),
    )


@borrowing
def draw_blocks(
    problem: SamplingProblem, plan: Plan, index: Index, request: Request, output: Output, workspace: DrawWorkspace
) -> ProgressFields:
    """Draw the request's patterns in order, while its work and the output's room last."""
    n_drawn = steps = work = thinning_work = 0
    while work + thinning_work <= request.slice_work:
        n_fitting = (len(output.items) - output.indptr[n_drawn]) // max_length(problem)
        size = min(len(workspace.chains), len(request.positions) - n_drawn, n_fitting)
        if not size:
            break
        for at in range(size):
            start_chain(workspace.chains[at], request.seed, request.positions[n_drawn + at])
        _run_chains(problem, plan, index, size, request, workspace)
        for at in range(size):
            chain = workspace.chains[at]
            if not chain.length:
                return n_drawn, steps, work, work_spent(chain) > request.pattern_work
            out = output.items[output.indptr[n_drawn] :]
            for k in range(chain.length):
                out[k] = workspace.patterns[at, k]
            output.indptr[n_drawn + 1] = output.indptr[n_drawn] + chain.length
            n_drawn += 1
            steps += chain.steps
            work += chain.work
            thinning_work += chain.thinning_work
    return n_drawn, steps, work, False


@borrowing
def _run_chains(
    problem: SamplingProblem, plan: Plan, index: Index, size: int, request: Request, workspace: DrawWorkspace
) -> None:
    """Ends early if the oldest unfinished chain has passed its work limit, or the finished ones the block's."""
    window = workspace.window
    n_waiting = n_started = finished_work = 0
    while True:
        while n_waiting < _WINDOW and n_started < size:
            window[n_waiting] = n_started
            n_waiting += 1
            n_started += 1
        oldest = workspace.chains[window[0]]
        if not n_waiting or work_spent(oldest) > request.pattern_work:
            return
        if window[0] > 0 and finished_work > request.block_work:  # the block's first pattern is there to return
            return
        goes_alone = work_spent(oldest) > min(_LONG_WORK, request.pattern_work // 64)
        n_active = 1 if goes_alone else n_waiting
        n_turns = min(_WINDOW // n_active, 2 + oldest.steps)
        _fetch_ahead(problem, plan, n_active, n_turns, workspace)
        n_unfinished = 0
        for at in range(n_waiting):
            chain = workspace.chains[window[at]]
            if at < n_active:
                for _ in range(n_turns):
                    if chain.length or work_spent(chain) > request.pattern_work:
                        break
                    _advance(problem, plan, index, window[at], workspace)
            window[n_unfinished] = window[at]
            n_unfinished += not chain.length  # no `if`: the CPU could not predict it
            finished_work += work_spent(chain) if chain.length else 0
        n_waiting = n_unfinished


@inlined
def _fetch_ahead(problem: SamplingProblem, plan: Plan, n_active: int, n_turns: int, workspace: DrawWorkspace) -> None:
    for at in range(n_active):
        chain = workspace.chains[workspace.window[at]]
        for turn in range(n_turns):
            seek(workspace.coming_steps[at * n_turns + turn].random, key_of(chain), chain.steps + 1 + turn)
    look_ahead(problem, plan, workspace.coming_steps[: n_active * n_turns])


@inlined
def _advance(problem: SamplingProblem, plan: Plan, index: Index, at: int, workspace: DrawWorkspace) -> None:
    """One step of step 1, and step 2 if that coalesces."""
    chain = workspace.chains[at]
    state = step_back(problem, plan, chain, workspace.histories[at], workspace.scratch)
    if state.cell_id != NOT_COALESCED:
        attempt_pattern(problem, plan, index, state, chain, workspace.scratch, workspace.patterns[at])

"""Step 2: draw a pattern X ∪ S by its prior, where S is a subset of the t items that the tuple shares.

The pattern is gathered in the scratch, as a head and a tail. The functions that add to it return its tail's size.
"""

import numpy as np

from patternwell import wide
from patternwell.bits import ONE, ZERO, bit, lowest_bit, popcount, signed, sort_run
from patternwell.jit import borrowing, inlined
from patternwell.sampling import priors
from patternwell.sampling.draw.randomness import random_word, uniform, uniform_below
from patternwell.sampling.draw.step1 import State
from patternwell.sampling.plan.cells import Plan, Scratch, list_shared, prior_of
from patternwell.sampling.priors import PackedPrior
from patternwell.sampling.problem import SamplingProblem
from patternwell.sampling.rows import Shared


@inlined
def draw_pattern(problem: SamplingProblem, plan: Plan, state: State, scratch: Scratch, out: np.ndarray) -> int:
    """Write the pattern's item numbers to `out`, ascending, and return its length."""
    cell_id, shared = state
    prior = prior_of(problem, plan, cell_id)
    x = signed(plan.cells[cell_id].used_length)
    if prior.kind == priors.PRODUCT:
        tail_size = _weighted_subset(prior, x, shared, scratch)
    else:
        marked = -1
        if prior.kind != priors.UNIFORM:
            marked, shared = _mark_item(prior, x, wide.load(plan.cells[cell_id].included), shared, scratch)
        tail_size = _uniform_subset(prior, x + 1 if marked >= 0 else x, shared, scratch)
        tail_size = _add_item(scratch, marked, tail_size)
    while cell_id:  # X has the items of the cell and of its ancestors
        tail_size = _add_item(scratch, plan.cells[cell_id].item, tail_size)
        cell_id = plan.cells[cell_id].parent
    return _write_numbers(problem, scratch, tail_size, out)


@inlined
def _add_item(scratch: Scratch, item: int, tail_size: int) -> int:
    """Add an item to the pattern, or nothing for -1."""
    if item >= 64 * len(scratch.pattern_head):
        scratch.pattern_tail[tail_size] = item
        return tail_size + 1
    if item >= 0:
        scratch.pattern_head[item >> 6] |= bit(item)
    return tail_size


@inlined
def _write_numbers(problem: SamplingProblem, scratch: Scratch, tail_size: int, out: np.ndarray) -> int:
    length = np.uint64(0)
    for w in range(len(scratch.pattern_head)):
        bits = scratch.pattern_head[w]
        while bits:
            out[length] = problem.rows.numbers[np.uint64(64 * w + lowest_bit(bits))]
            bits &= bits - ONE
            length += ONE
    for item in scratch.pattern_tail[:tail_size]:
        out[length] = problem.rows.numbers[item]
        length += ONE
    for number in problem.required:
        out[length] = number
        length += ONE
    if tail_size or len(problem.required):  # the head alone is in order already
        sort_run(out, 0, signed(length))
    return signed(length)


@inlined
def _uniform_subset(prior: PackedPrior, x: int, shared: Shared, scratch: Scratch) -> int:
    """Any subset within the length bounds, all equally likely."""
    t = shared.size
    fewest = max(prior.shortest - x, 0)
    most = min(prior.longest - x, t)
    if 2 * fewest > t + 2 or 2 * most < t - 2:
        return _subset_by_size(fewest, most, shared, scratch)
    while True:  # the bounds admit sizes near t/2, so fair coins soon land within them
        head_size = tail_size = 0
        for w in range(len(scratch.head)):
            scratch.pattern_head[w] = scratch.head[w] & random_word(scratch.random)
            head_size += popcount(scratch.pattern_head[w])
        for item in scratch.items[: shared.in_tail]:
            scratch.pattern_tail[tail_size] = item
            tail_size += signed(random_word(scratch.random) & ONE)  # the coin decides whether the item stays
        if fewest <= head_size + tail_size <= most:
            return tail_size


@inlined
def _subset_by_size(fewest: int, most: int, shared: Shared, scratch: Scratch) -> int:
    """Draw the subset's size, and then that many items. Both bounds lie on one side of t/2."""
    t = shared.size
    above_half = 2 * fewest > t  # then draw how many items to leave out, as C(t, k) = C(t, t − k)
    largest, smallest = (t - fewest, t - most) if above_half else (most, fewest)
    k = _draw_size(t, smallest, largest, scratch.random)
    size = t - k if above_half else k
    list_shared(shared, scratch)
    items = scratch.items[: shared.size]
    scratch.pattern_head[:] = ZERO
    tail_size = 0
    for n_left in range(t, t - size, -1):
        at = uniform_below(scratch.random, n_left)
        tail_size = _add_item(scratch, items[at], tail_size)
        items[at] = items[n_left - 1]
    return tail_size


@inlined
def _draw_size(t: int, smallest: int, largest: int, random: np.ndarray) -> int:
    """Draw k in proportion to C(t, k). The terms are in units of the greatest, that of `largest` ≤ t/2."""
    total = 0.0
    term = 1.0
    for k in range(largest, smallest - 1, -1):
        total += term
        term = term * k / (t - k + 1)
    rest = uniform(random) * total
    term = 1.0
    k = largest
    while k > smallest and rest >= term:
        rest -= term
        term = term * k / (t - k + 1)
        k -= 1
    return k


@inlined
def _mark_item(prior: PackedPrior, x: int, included: wide.Wide, shared: Shared, scratch: Scratch) -> tuple[int, Shared]:
    """A sum prior is a mixture: pick one item by its weight, and then any pattern that has it.

    Returns the item, or -1 for an item of X, and the shared items without it.
    """
    t = shared.size
    list_shared(shared, scratch)
    items = scratch.items[: shared.size]
    total = 0.0
    for item in items:
        total += prior.weights[item]
    from_included = wide.times(priors.n_subsets(prior, x, t), included)
    if uniform(scratch.random) < wide.over(from_included, priors.weight_by_total(prior, x, included, t, total)):
        return -1, shared
    point = uniform(scratch.random) * total
    at = 0
    reached = prior.weights[items[0]]
    while reached <= point and at < t - 1:
        at += 1
        reached += prior.weights[items[at]]
    marked = signed(items[at])
    if at < shared.in_tail:
        items[at] = items[shared.in_tail - 1]
        return marked, Shared(t - 1, shared.in_tail - 1)
    scratch.head[marked >> 6] ^= bit(marked)
    return marked, Shared(t - 1, shared.in_tail)


@borrowing
def _weighted_subset(prior: PackedPrior, x: int, shared: Shared, scratch: Scratch) -> int:
    """Algorithm 2 of the paper: decide item by item, each by the weight of the ways to finish the pattern."""
    list_shared(shared, scratch)
    items = scratch.items[: shared.size]
    ways = scratch.ways
    priors.start_ways(prior, ways[0], x)
    for at in range(len(items)):
        priors.extend_ways(prior, ways[at], ways[at + 1], x, prior.weights[items[at]])
    scratch.pattern_head[:] = ZERO
    tail_size = 0
    for at in range(len(items) - 1, -1, -1):
        chance_without = wide.over(priors.ways_at(prior, ways[at], x), priors.ways_at(prior, ways[at + 1], x))
        if uniform(scratch.random) >= chance_without:
            tail_size = _add_item(scratch, items[at], tail_size)
            x += 1
    return tail_size

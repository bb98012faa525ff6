"""Step 2: draw a pattern X ∪ S by its prior, where S is a subset of the items that the tuple shares."""

import numpy as np

from patternwell import wide
from patternwell.bits import ONE, ZERO, bit, list_bits, lowest_bit, popcount, signed, sort_run
from patternwell.jit import borrowing, inlined
from patternwell.sampling import weights
from patternwell.sampling.draw.randomness import spot, uniform, word
from patternwell.sampling.plan.cells import Plan, Scratch, prior_of
from patternwell.sampling.problem import Problem
from patternwell.sampling.weights import Prior


@inlined
def draw_pattern(
    problem: Problem, plan: Plan, c: int, sizes: tuple[int, int], scratch: Scratch, out: np.ndarray
) -> int:
    """Write the pattern's item numbers to `out`, ascending, and return its length."""
    prior, x, marked = prior_of(problem, plan, c), signed(plan.cells[c].length), -1
    if prior.kind == weights.PRODUCT:
        in_tail = _weighted_subset(prior, x, sizes, scratch)
    else:
        if prior.kind != weights.UNIFORM:
            marked, sizes = _mark(prior, x, wide.load(plan.cells[c].included), sizes, scratch)
        in_tail = _uniform_subset(prior, x + (marked >= 0), sizes, scratch)
    in_tail = _put(scratch, marked, in_tail)
    while c:
        in_tail, c = _put(scratch, plan.cells[c].item, in_tail), plan.cells[c].parent

    length = np.uint64(0)
    for w in range(len(scratch.pattern_head)):
        bits = scratch.pattern_head[w]
        while bits:
            out[length] = problem.rows.numbers[np.uint64(64 * w + lowest_bit(bits))]
            bits &= bits - ONE
            length += ONE
    for item in scratch.pattern_tail[:in_tail]:
        out[length] = problem.rows.numbers[item]
        length += ONE
    for number in problem.required:
        out[length] = number
        length += ONE
    if in_tail or len(problem.required):
        sort_run(out, 0, signed(length))
    return signed(length)


@inlined
def _put(scratch: Scratch, item: int, in_tail: int) -> int:
    """Add an item, or -1 for none, to the pattern. Returns the new length of its tail."""
    if item >= 64 * len(scratch.pattern_head):
        scratch.pattern_tail[in_tail] = item
        return in_tail + 1
    if item >= 0:
        scratch.pattern_head[item >> 6] |= bit(item)
    return in_tail


@inlined
def _uniform_subset(prior: Prior, x: int, sizes: tuple[int, int], scratch: Scratch) -> int:
    """Any subset within the length bounds, all equally likely."""
    t, shared_tail = sizes
    fewest, most = max(prior.shortest - x, 0), min(prior.longest - x, t)
    if 2 * fewest > t + 2 or 2 * most < t - 2:
        return _subset_by_length(fewest, most, sizes, scratch)
    while True:  # the bounds admit the middle, so fair coins soon land within them
        size = in_tail = 0
        for w in range(len(scratch.head)):
            scratch.pattern_head[w] = scratch.head[w] & word(scratch.random)
            size += popcount(scratch.pattern_head[w])
        for item in scratch.items[:shared_tail]:
            scratch.pattern_tail[in_tail] = item
            in_tail += signed(word(scratch.random) & ONE)
        if fewest <= size + in_tail <= most:
            return in_tail


@inlined
def _subset_by_length(fewest: int, most: int, sizes: tuple[int, int], scratch: Scratch) -> int:
    """Draw the size by C(t, k), which falls from the bound nearest the middle, and then that many items."""
    t, in_tail = sizes[0], 0
    mirrored = 2 * fewest > t
    first, last = (t - fewest, t - most) if mirrored else (most, fewest)
    total, term = 0.0, 1.0
    for k in range(first, last - 1, -1):
        total, term = total + term, term * k / (t - k + 1)
    rest, term, k = uniform(scratch.random) * total, 1.0, first
    while k > last and rest >= term:
        rest, term, k = rest - term, term * k / (t - k + 1), k - 1
    list_bits(scratch.head, scratch.items, sizes[1])
    scratch.pattern_head[:] = ZERO
    for left in range(t, k if mirrored else t - k, -1):
        at = spot(scratch.random, left)[0]
        in_tail = _put(scratch, scratch.items[at], in_tail)
        scratch.items[at] = scratch.items[left - 1]
    return in_tail


@inlined
def _mark(
    prior: Prior, x: int, included: wide.Wide, sizes: tuple[int, int], scratch: Scratch
) -> tuple[int, tuple[int, int]]:
    """A sum prior is a mixture: pick one item by its weight, and then any pattern that has it.

    Returns the item, which is no longer among the shared ones, or -1 for an item of X.
    """
    t, in_tail = sizes
    list_bits(scratch.head, scratch.items, in_tail)
    total = 0.0
    for item in scratch.items[:t]:
        total += prior.weights[item]
    own = wide.times(weights.subsets(prior, x, t), included)
    if uniform(scratch.random) < wide.over(own, weights.counted_weight(prior, x, included, t, total)):
        return -1, sizes
    point, at, reached = uniform(scratch.random) * total, 0, prior.weights[scratch.items[0]]
    while reached <= point and at < t - 1:
        at += 1
        reached += prior.weights[scratch.items[at]]
    marked = signed(scratch.items[at])
    if at < in_tail:
        scratch.items[at] = scratch.items[in_tail - 1]
        return marked, (t - 1, in_tail - 1)
    scratch.head[marked >> 6] ^= bit(marked)
    return marked, (t - 1, in_tail)


@borrowing
def _weighted_subset(prior: Prior, x: int, sizes: tuple[int, int], scratch: Scratch) -> int:
    """Algorithm 2 of the paper: decide item by item, each by the weight of the ways to finish the pattern."""
    t, ways, in_tail = sizes[0], scratch.ways, 0
    list_bits(scratch.head, scratch.items, sizes[1])
    weights.start(prior, ways[0], x)
    for at in range(t):
        weights.extend(prior, ways[at], ways[at + 1], x, prior.weights[scratch.items[at]])
    scratch.pattern_head[:] = ZERO
    for at in range(t - 1, -1, -1):
        without = wide.over(weights.ways_at(prior, ways[at], x), weights.ways_at(prior, ways[at + 1], x))
        if uniform(scratch.random) >= without:
            in_tail, x = _put(scratch, scratch.items[at], in_tail), x + 1
    return in_tail

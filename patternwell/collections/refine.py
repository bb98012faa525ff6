"""Local search from each pattern: add, drop or swap one item, as long as that helps.

Climbing alone would lead most patterns to the same few peaks. So they climb one after another, and each is valued by
what it adds to those before it: its information gain × its distance to the nearest, or the bits that it would save on
the items that they leave uncovered. Only items in one row of 64 or more are added, as only they have bitsets.
"""

import math
from typing import NamedTuple

import numpy as np

from patternwell.collections.gain import gain_within, gains
from patternwell.data.index import Index, index_of
from patternwell.jit import borrowing, kernel
from patternwell.patterns.covers import Covers, cover, covers_of, intersect, nearest, no_covers, remove, shared
from patternwell.patterns.patterns import Patterns
from patternwell.sampling.problem import min_rows

_MAX_STEPS = 100


class _Rules(NamedTuple):
    addable: np.ndarray  # item numbers
    required: np.ndarray  # by item
    shortest: int
    longest: int
    min_support: int


class _Judge(NamedTuple):
    """When compressing, the bitsets of `rows` hold only what is still uncovered."""

    compressing: bool
    rows: Index
    sizes: np.ndarray  # of the classes
    spelling: np.ndarray  # the bits of each item's own code
    earlier: Covers
    hint: np.ndarray
    bits: np.ndarray


def refine(patterns: Patterns, aim: str) -> Patterns:
    """One pattern for each, in the same order. For `both`, the more informative half climbs for information gain."""
    dataset, limits, index = patterns.dataset, patterns.constraints, index_of(patterns.dataset)
    addable, required = index.bitset_of >= 0, np.zeros(len(dataset.items), bool)
    addable[[dataset.numbers[item] for item in limits.exclude]] = False
    required[[dataset.numbers[item] for item in limits.include]] = True
    longest = min(limits.max_length or 2**31, dataset.info.max_row_length)
    rules = _Rules(np.flatnonzero(addable), required, limits.min_length, longest, min_rows(limits, dataset.n_rows))

    covers = covers_of(index, patterns.indptr, patterns.items)
    informative = np.argsort(-gains(index, covers), kind="stable")
    informative = informative[: {"information_gain": len(patterns), "both": -(-len(patterns) // 2)}.get(aim, 0)]
    largest = np.argsort(-covers.supports * np.diff(patterns.indptr), kind="stable")
    found, spelling = [patterns.items[:0]] * len(patterns), np.log2(len(dataset.indices) / dataset.supports)
    for compressing, order in ((False, informative), (True, largest[~np.isin(largest, informative)])):
        own = index._replace(bitsets=index.bitsets.copy()) if compressing and len(order) else index
        judge = _Judge(
            compressing,
            own,
            np.bincount(index.classes),
            spelling,
            covers,
            np.zeros(1, np.int64),
            no_covers(index, 1).bits[0],
        )
        for count, at in enumerate(order.tolist()):
            found[at] = _climb(judge, count, rules, patterns.items[patterns.indptr[at] : patterns.indptr[at + 1]])
    return Patterns.of(dataset, found)


@kernel
def _climb(judge: _Judge, count: int, rules: _Rules, start: np.ndarray) -> np.ndarray:
    """The pattern that `start` leads to, which then joins the `count` earlier ones."""
    index, pattern, rows = judge.rows, start.copy(), judge.earlier.bits[count]
    cover(index, pattern, rows)
    value = first = _value(judge, count, rows, rows, judge.spelling[pattern].sum(), 1, 0.0)
    for _ in range(_MAX_STEPS):
        best, before = pattern, value
        for swapping in (False, True):  # swaps are many, so they come only when nothing else helps
            for drop in range(0 if swapping else -1, len(pattern)):
                if drop >= 0 and rules.required[pattern[drop]]:
                    continue
                base = np.delete(pattern, drop) if drop >= 0 else pattern
                spelt = judge.spelling[base].sum()
                cover(index, base, rows)
                if swapping or drop < 0:
                    item, value = _best_addition(judge, count, rules, base, rows, spelt, value)
                    best = np.append(base, np.int32(item)) if item >= 0 else best
                elif len(base) >= rules.shortest:  # of equally good patterns, the shorter reads better
                    shorter = _value(judge, count, rows, rows, spelt, 1, value * (1 - 1e-9))
                    best, value = (base, shorter) if shorter >= value else (best, value)
            if value > before or len(best) < len(pattern):
                break
        if value == before and len(best) == len(pattern):
            break
        pattern = best
    pattern = np.sort(pattern) if value > 0 or first > 0 else start
    judge.earlier.supports[count] = cover(index, pattern, rows)
    for item in pattern[: len(pattern) * judge.compressing]:
        if index.bitset_of[item] >= 0:
            remove(index.bitsets[index.bitset_of[item]], rows)
    return pattern


@borrowing
def _best_addition(
    judge: _Judge, count: int, rules: _Rules, base: np.ndarray, rows: np.ndarray, spelt: float, value: float
) -> tuple[int, float]:
    best = -1
    for item in rules.addable[: len(rules.addable) * (len(base) < rules.longest)]:
        new = True
        for held in base:
            new &= held != item
        if new:
            theirs = judge.rows.bitsets[judge.rows.bitset_of[item]]
            longer = _value(judge, count, rows, theirs, spelt + judge.spelling[item], rules.min_support, value)
            if longer > value * (1 + 1e-9):
                best, value = item, longer
    return best, value


@borrowing
def _value(
    judge: _Judge, count: int, one: np.ndarray, other: np.ndarray, spelt: float, min_support: int, bar: float
) -> float:
    """Of the pattern whose rows are in both bitsets: at least 0, and exact only if it is above `bar`."""
    if judge.compressing:
        usage = shared(one, other)
        if usage < min_support:
            return 0.0
        code = math.log2(len(judge.rows.indices) / usage)
        return max(usage * (spelt - code) - spelt - code, 0.0)
    gain, support = gain_within(judge.rows, judge.sizes, one, other)
    if support < min_support or gain <= bar:
        return 0.0
    intersect(one, other, judge.bits)
    return gain * nearest(judge.earlier, count, judge.bits, support, bar / gain, judge.hint)

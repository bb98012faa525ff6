"""Choosing a few patterns, greedily. Each function gives their positions, and stops early when none adds anything."""

import heapq

import numpy as np

from patternwell.bits import list_bits, unsigned
from patternwell.jit import kernel
from patternwell.patterns.covers import Covers, distance


@kernel
def by_score(covers: Covers, gain: np.ndarray, size: int) -> np.ndarray:
    """Add the pattern that raises the supervised score most, less what it takes from the weaker ones chosen."""
    apart = np.empty((len(gain), min(size, len(gain))))  # from each candidate to each chosen one
    discounts, taken = np.ones(len(gain)), np.zeros(len(gain), np.bool_)  # by the better ones chosen
    chosen = np.empty(apart.shape[1], np.int64)
    for count in range(len(chosen)):
        best, most = -1, 0.0
        for at in range(len(gain)):
            rise = 0.0 if taken[at] else gain[at] * discounts[at]
            for k in range(count if rise > most else 0):
                if gain[chosen[k]] < gain[at]:
                    rise -= gain[chosen[k]] * max(discounts[chosen[k]] - apart[at, k], 0)
            if rise > most:
                best, most = at, rise
        if best < 0:
            return chosen[:count]
        chosen[count], taken[best] = best, True
        for at in range(len(gain)):
            apart[at, count] = distance(covers.bits[at], covers.bits[best], covers.supports[at] + covers.supports[best])
            if gain[at] < gain[best] or (gain[at] == gain[best] and not taken[at]):
                discounts[at] = min(discounts[at], apart[at, count])
    return chosen


@kernel
def diverse(covers: Covers, quality: np.ndarray, size: int) -> np.ndarray:
    """Add the pattern with the largest quality × distance to the nearest chosen one × mean weight of its rows.

    A row's weight is quartered each time that it is covered. All three only fall, so a stale product is an upper bound.
    """
    weights, places = np.ones(64 * covers.bits.shape[1]), np.empty(64 * covers.bits.shape[1], np.int32)
    queue = [(-quality[at], at, 0) for at in range(len(quality))]
    heapq.heapify(queue)
    apart, chosen, count = np.ones(len(quality)), np.empty(size, np.int64), 0
    while queue and count < size:
        _, at, seen = heapq.heappop(queue)
        bits, support = covers.bits[at], covers.supports[at]
        for other in chosen[seen:count]:
            apart[at] = min(apart[at], distance(bits, covers.bits[other], support + covers.supports[other]))
        if not support or not apart[at]:
            continue
        total = 0.0
        for place in places[: list_bits(bits, places, 0)]:
            total += weights[unsigned(place)]
            if seen == count:
                weights[unsigned(place)] /= 4
        if seen == count:
            chosen[count], count = at, count + 1
        else:
            heapq.heappush(queue, (-quality[at] * apart[at] * total / support, at, count))
    return chosen[:count]

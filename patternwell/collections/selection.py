"""Choosing a few patterns greedily, from their covers alone.

Each function gives the positions of up to `size` candidates, and stops early when no candidate adds anything.
"""

import heapq

import numpy as np

from patternwell.bits import list_bits, unsigned
from patternwell.jit import inlined, kernel
from patternwell.patterns.covers import Covers, jaccard_distance

#: Each time that a chosen pattern covers a row, the row's weight is multiplied by this.
_WEIGHT_DECAY = 0.25


@kernel
def select_by_score(covers: Covers, gains: np.ndarray, size: int) -> np.ndarray:
    """Keep adding the candidate that raises the supervised score most.

    A pattern counts with its gain × its *discount*, the distance to the nearest better pattern. So a new pattern adds
    its own part, and takes some from the weaker chosen patterns that it is near.
    """
    n_candidates = len(gains)
    chosen = np.empty(min(size, n_candidates), np.int64)
    is_chosen = np.zeros(n_candidates, np.bool_)
    distances = np.empty((n_candidates, len(chosen)))  # from each candidate to each chosen one
    discounts = np.ones(n_candidates)
    for n_chosen in range(len(chosen)):
        best = -1
        best_rise = 0.0
        for candidate, gain in enumerate(gains):
            rise = gain * discounts[candidate]
            if is_chosen[candidate] or rise <= best_rise:
                continue
            for k in range(n_chosen):
                other = chosen[k]
                if gains[other] < gain:
                    rise -= gains[other] * max(discounts[other] - distances[candidate, k], 0)
            if rise > best_rise:
                best = candidate
                best_rise = rise
        if best < 0:
            return chosen[:n_chosen]
        chosen[n_chosen] = best
        is_chosen[best] = True
        for candidate, gain in enumerate(gains):
            distance = _distance_between(covers, candidate, best)
            distances[candidate, n_chosen] = distance
            # Of two patterns with equal gain, the one chosen first counts as the better.
            if gain < gains[best] or (gain == gains[best] and not is_chosen[candidate]):
                discounts[candidate] = min(discounts[candidate], distance)
    return chosen


@kernel
def select_diverse(covers: Covers, qualities: np.ndarray, size: int) -> np.ndarray:
    """Keep adding the candidate of the greatest *worth*.

    That is its quality × its distance to the nearest chosen pattern × the mean weight of its rows. A worth can only
    fall as patterns are chosen, so an old one is an upper bound, and only the top of the queue is brought up to date.
    A candidate of negative quality is never chosen.
    """
    row_weights = np.ones(64 * covers.bits.shape[1])
    row_buffer = np.empty(len(row_weights), np.int32)
    distances = np.ones(len(qualities))  # to the nearest chosen pattern
    chosen = np.empty(size, np.int64)
    n_chosen = 0
    # An entry has the negated worth, the candidate, and how many patterns were chosen when the worth was computed.
    queue = [(-quality, candidate, 0) for candidate, quality in enumerate(qualities) if quality >= 0]
    heapq.heapify(queue)
    while queue and n_chosen < size:
        _, candidate, n_chosen_then = heapq.heappop(queue)
        for other in chosen[n_chosen_then:n_chosen]:
            distances[candidate] = min(distances[candidate], _distance_between(covers, candidate, other))
        if covers.supports[candidate] == 0 or distances[candidate] == 0:
            continue
        rows = row_buffer[: list_bits(covers.bits[candidate], row_buffer, 0)]
        if n_chosen_then == n_chosen:
            chosen[n_chosen] = candidate
            n_chosen += 1
            for row in rows:
                row_weights[unsigned(row)] *= _WEIGHT_DECAY
        else:
            total_weight = 0.0
            for row in rows:
                total_weight += row_weights[unsigned(row)]
            worth = qualities[candidate] * distances[candidate] * total_weight / len(rows)
            heapq.heappush(queue, (-worth, candidate, n_chosen))
    return chosen[:n_chosen]


@inlined
def _distance_between(covers: Covers, one: int, other: int) -> float:
    return jaccard_distance(covers.bits[one], covers.bits[other], covers.supports[one] + covers.supports[other])

"""The prior weight of all patterns X ∪ S with S ⊆ T, within the length bounds.

One recurrence serves every prior. Let V[x] be the weight of the ways to finish a pattern that has x items so
far, from the items of T. With T empty, V[x] is 1 where x is an allowed length. Each item of weight b turns
V[x] into V[x] + b·V[x + 1]. Nothing is subtracted, so nothing cancels, unlike in Eq. 6 to 8 of the paper.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import list_bits
from patternwell.jit import inlined, kernel
from patternwell.wide import NOTHING, UNIT, Wide, add, load, scaled, store, times

#: Kinds of prior. Under the first two, a set's weight depends on its size alone.
UNIFORM, LENGTH, SUM, PRODUCT = range(4)
#: The most items that a cell includes.
MAX_DEPTH = 62


class Prior(NamedTuple):
    """Lengths here leave out the items that the request includes."""

    kind: int
    weights: np.ndarray  # by id
    shortest: int
    longest: int
    top: int  # the last x that V needs: `longest` if it binds, else `shortest`, which stands for all above it
    bounded: bool
    subsets: np.ndarray  # [x, t] is V[x] for t items of weight 1


def make_prior(kind: int, weights: np.ndarray, shortest: int, longest: int | None, max_row: int) -> Prior:
    bounded = longest is not None and longest < max_row
    longest = min(max_row, max_row if longest is None else longest)
    top = longest if bounded else shortest
    subsets = np.zeros((min(top, MAX_DEPTH) + 2, max_row + 1, 2))
    prior = Prior(kind, weights, shortest, longest, top, bounded, subsets)
    _count_subsets(prior)
    return prior


@kernel
def _count_subsets(prior: Prior) -> None:
    ways = np.empty((prior.top + 2, 2))
    start(prior, ways, 0)
    for t in range(prior.subsets.shape[1]):
        for x in range(len(prior.subsets)):
            store(prior.subsets[x, t], ways_at(prior, ways, x))
        extend(prior, ways, ways, 0, 1.0)


@inlined
def start(prior: Prior, ways: np.ndarray, first: int) -> None:
    """V[first:] for no items."""
    for x in range(min(first, prior.top), prior.top + 2):
        store(ways[x], UNIT if prior.shortest <= x <= prior.top else NOTHING)


@inlined
def ways_at(prior: Prior, ways: np.ndarray, x: int) -> Wide:
    return load(ways[np.uint64(min(x, prior.top + prior.bounded))])


@inlined
def extend(prior: Prior, ways: np.ndarray, into: np.ndarray, first: int, weight: float) -> None:
    """V[first:] with one more item. `into` may be `ways` itself."""
    for x in range(min(first, prior.top), prior.top + 1):
        store(into[x], add(load(ways[x]), scaled(ways_at(prior, ways, x + 1), weight)))


@inlined
def subsets(prior: Prior, x: int, t: int) -> Wide:
    """How many subsets of t items bring a pattern of x items within the length bounds."""
    return load(prior.subsets[np.uint64(min(x, prior.top + 1)), np.uint64(t)])


@inlined
def joined(prior: Prior, included: Wide, item: int) -> Wide:
    """The prior of a set with one more item."""
    if prior.kind == LENGTH or prior.kind == SUM:
        return add(included, (prior.weights[item], 0.0))
    return scaled(included, prior.weights[item])


@inlined
def counted_weight(prior: Prior, x: int, included: Wide, t: int, total: float) -> Wide:
    """The weight under any prior but `PRODUCT`, for t open items whose weights sum to `total`."""
    if prior.kind == UNIFORM:
        return subsets(prior, x, t)
    own = times(subsets(prior, x, t), included)
    return add(own, scaled(subsets(prior, x + 1, t - 1), total)) if t else own


@inlined
def weight(
    prior: Prior,
    x: int,
    included: Wide,
    head: np.ndarray,
    items: np.ndarray,
    sizes: tuple[int, int],
    ways: np.ndarray,
) -> Wide:
    """The weight of a set T as `intersect` leaves it. The head's items may be listed after the tail's."""
    t, in_tail = sizes
    if prior.kind <= LENGTH or x + t < prior.shortest:
        return counted_weight(prior, x, included, t, float(t))
    list_bits(head, items, in_tail)
    if prior.kind == SUM:
        total = 0.0
        for item in items[:t]:
            total += prior.weights[item]
        return counted_weight(prior, x, included, t, total)
    start(prior, ways, x)
    for item in items[:t]:
        extend(prior, ways, ways, x, prior.weights[item])
    return times(included, ways_at(prior, ways, x))

"""The prior weight of all patterns X ∪ S with S ⊆ T, within the length bounds.

One recurrence serves every prior. Let V[x] be the weight of the ways to finish a pattern that has x items so
far, from the items of T. With T empty, V[x] is 1 where x is an allowed length. Each item of weight b turns
V[x] into V[x] + b·V[x + 1]. Nothing is subtracted, so nothing cancels, unlike in Eq. 6 to 8 of the paper.

In the code, `ways` is V, `x` is the size of X, `t` is the size of T, and `included` is the prior of X.
"""

from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.jit import inlined, kernel
from patternwell.sampling import constants
from patternwell.wide import Wide

#: Kinds of prior: a product of ones, a sum of ones, any sum, and any product.
UNIFORM, LENGTH, SUM, PRODUCT = range(4)


class PackedPrior(NamedTuple):
    """A prior with its length bounds. Lengths here leave out the items that the request includes."""

    kind: int
    weights: np.ndarray  # by id
    shortest: int
    longest: int
    bounded: bool  # whether some row has more than `longest` items
    top: int  # the last x that V needs: `longest` if it binds, else `shortest`, which stands for all above it
    subsets: np.ndarray  # [x, t] is V[x] for t items of weight 1


def make_prior(kind: int, weights: np.ndarray, *, shortest: int, longest: int, max_row: int) -> PackedPrior:
    bounded = longest < max_row
    top = longest if bounded else shortest
    prior = PackedPrior(
        kind=kind,
        weights=weights,
        shortest=shortest,
        longest=min(longest, max_row),
        bounded=bounded,
        top=top,
        subsets=np.zeros((min(top, constants.MAX_DEPTH) + 2, max_row + 1, 2)),
    )
    _count_subsets(prior)
    return prior


@kernel
def _count_subsets(prior: PackedPrior) -> None:
    ways = np.empty((prior.top + 2, 2))
    start_ways(prior, ways, 0)
    for t in range(prior.subsets.shape[1]):
        for x in range(len(prior.subsets)):
            wide.store(prior.subsets[x, t], ways_at(prior, ways, x))
        extend_ways(prior, ways, ways, 0, 1.0)


@inlined
def depends_on_size_alone(prior: PackedPrior) -> bool:
    return prior.kind <= LENGTH


@inlined
def start_ways(prior: PackedPrior, ways: np.ndarray, first: int) -> None:
    """V[first:] for no items."""
    for x in range(min(first, prior.top), prior.top + 2):
        wide.store(ways[x], wide.UNIT if prior.shortest <= x <= prior.top else wide.NOTHING)


@inlined
def ways_at(prior: PackedPrior, ways: np.ndarray, x: int) -> Wide:
    last = prior.top + 1 if prior.bounded else prior.top
    return wide.load(ways[np.uint64(min(x, last))])


@inlined
def extend_ways(prior: PackedPrior, ways: np.ndarray, into: np.ndarray, first: int, weight: float) -> None:
    """V[first:] with one more item. `into` may be `ways` itself."""
    for x in range(min(first, prior.top), prior.top + 1):
        with_item = wide.scaled(ways_at(prior, ways, x + 1), weight)
        wide.store(into[x], wide.add(wide.load(ways[x]), with_item))


@inlined
def n_subsets(prior: PackedPrior, x: int, t: int) -> Wide:
    """How many subsets of t items bring a pattern of x items within the length bounds."""
    return wide.load(prior.subsets[np.uint64(min(x, prior.top + 1)), np.uint64(t)])


@inlined
def with_item(prior: PackedPrior, included: Wide, item: int) -> Wide:
    """The prior of a set with one more item."""
    if prior.kind == LENGTH or prior.kind == SUM:
        return wide.add(included, (prior.weights[item], 0.0))
    return wide.scaled(included, prior.weights[item])


@inlined
def weight_by_total(prior: PackedPrior, x: int, included: Wide, t: int, total: float) -> Wide:
    """The weight under any prior but `PRODUCT`, for t items whose weights sum to `total`."""
    if prior.kind == UNIFORM:
        return n_subsets(prior, x, t)
    from_included = wide.times(n_subsets(prior, x, t), included)
    if not t:
        return from_included
    return wide.add(from_included, wide.scaled(n_subsets(prior, x + 1, t - 1), total))


@inlined
def weight_by_items(prior: PackedPrior, x: int, included: Wide, items: np.ndarray, ways: np.ndarray) -> Wide:
    """The weight under `SUM` or `PRODUCT`, for T = `items`. It overwrites `ways`."""
    if prior.kind == SUM:
        total = 0.0
        for item in items:
            total += prior.weights[item]
        return weight_by_total(prior, x, included, len(items), total)
    start_ways(prior, ways, x)
    for item in items:
        extend_ways(prior, ways, ways, x, prior.weights[item])
    return wide.times(included, ways_at(prior, ways, x))

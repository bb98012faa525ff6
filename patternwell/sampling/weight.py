"""One itemset's weight, Eq. 5 of the paper: its prior times its factors, or 0 outside the constraints.

A *portion* is a set of classes whose rows some factor counts. Portion 0 is all rows. `by_class` is always a pattern's
support in each class.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.data.dataset import Dataset
from patternwell.jit import borrowing, inlined
from patternwell.specs.distributions import Constraints, Prior
from patternwell.specs.sampling import Part

_FREE, _INCLUDED, _EXCLUDED = range(3)


class Factors(NamedTuple):
    """All in a pattern's weight that depends on its support."""

    membership: np.ndarray  # [class, portion]: 1 where the class belongs to the portion
    sizes: np.ndarray  # each portion's rows in the whole dataset
    positives: np.ndarray  # the portion of each positive factor, repeated by its power
    negatives: np.ndarray  # likewise for the negative factors
    min_support: int


class Weighting(NamedTuple):
    """A distribution as its spec gives it, by item number."""

    factors: Factors
    item_weights: np.ndarray
    summed: bool  # whether the prior is the sum of the items' weights, and not their product
    roles: np.ndarray  # for each item: free, included or excluded
    n_included: int
    min_length: int
    max_length: int


def min_rows(constraints: Constraints, n_rows: int) -> int:
    """The least support allowed. `min_frequency` counts as the decimal that was typed: 0.07 of 100 rows is 7."""
    return max(constraints.min_support, math.ceil(Fraction(repr(constraints.min_frequency)) * n_rows))


def item_weights(dataset: Dataset, prior: Prior) -> np.ndarray:
    weights = np.full(len(dataset.items), prior.default)
    for item, value in prior.weights.items():
        weights[dataset.number(item, "distribution.prior.weights")] = value
    for _ in range(prior.rarity):  # products and square roots round alike on every CPU, and powers do not
        weights *= (dataset.n_rows - dataset.supports) / dataset.n_rows
    for _ in range(prior.damping):
        weights *= np.sqrt(np.sqrt(dataset.n_rows / dataset.supports))
    return weights


def factors_of(dataset: Dataset, part: Part) -> Factors:
    labels = list(dataset.target.info.classes or [""]) if dataset.target else [""]
    has_unlabelled = dataset.classes.max(initial=0) == len(labels)
    portions = [[True] * (len(labels) + int(has_unlabelled))]
    positives: list[int] = []
    negatives: list[int] = []
    for factor in part.product.factors:
        counted = [factor.counts(label) for label in labels]
        if has_unlabelled:  # such a row is neither in a class nor outside it
            counted.append(factor.label is None)
        if counted not in portions:
            portions.append(counted)
        side = negatives if factor.negate else positives
        side.extend([portions.index(counted)] * factor.power)
    membership = np.array(portions, np.int32).T.copy()
    return Factors(
        membership=membership,
        sizes=np.bincount(dataset.classes, minlength=1) @ membership,
        positives=np.array(positives, np.int64),
        negatives=np.array(negatives, np.int64),
        min_support=min_rows(part.constraints, dataset.n_rows),
    )


def weighting_of(dataset: Dataset, part: Part) -> Weighting:
    constraints = part.constraints
    roles = np.full(len(dataset.items), _FREE, np.int8)
    roles[[dataset.number(item, "constraints.include") for item in constraints.include]] = _INCLUDED
    roles[[dataset.number(item, "constraints.exclude") for item in constraints.exclude]] = _EXCLUDED
    return Weighting(
        factors=factors_of(dataset, part),
        item_weights=item_weights(dataset, part.product.prior),
        summed=part.product.prior.combine == "sum",
        roles=roles,
        n_included=len(constraints.include),
        min_length=constraints.min_length,
        max_length=constraints.max_length or len(dataset.items),
    )


@inlined
def rows_holding(factors: Factors, portion: int, by_class: np.ndarray) -> int:
    """The value of a positive factor."""
    total = 0
    for group, support in enumerate(by_class):
        total += support * factors.membership[group, portion]
    return total


@inlined
def rows_lacking(factors: Factors, portion: int, by_class: np.ndarray) -> int:
    """The value of a negative factor."""
    return factors.sizes[portion] - rows_holding(factors, portion, by_class)


@inlined
def is_frequent(factors: Factors, by_class: np.ndarray) -> bool:
    return rows_holding(factors, 0, by_class) >= factors.min_support


@inlined
def _is_allowed(weighting: Weighting, pattern: np.ndarray) -> bool:
    n_included = 0
    for item in pattern:
        if weighting.roles[item] == _EXCLUDED:
            return False
        if weighting.roles[item] == _INCLUDED:
            n_included += 1
    return n_included == weighting.n_included and weighting.min_length <= len(pattern) <= weighting.max_length


@borrowing
def pattern_weight(weighting: Weighting, pattern: np.ndarray, by_class: np.ndarray) -> wide.Wide:
    factors = weighting.factors
    if not (_is_allowed(weighting, pattern) and is_frequent(factors, by_class)):
        return wide.NOTHING
    weight = wide.NOTHING if weighting.summed else wide.UNIT
    for item in pattern:
        if weighting.summed:
            weight = wide.add(weight, (weighting.item_weights[item], 0.0))
        else:
            weight = wide.scaled(weight, weighting.item_weights[item])
    for portion in factors.positives:
        weight = wide.scaled(weight, float(rows_holding(factors, portion, by_class)))
    for portion in factors.negatives:
        weight = wide.scaled(weight, float(rows_lacking(factors, portion, by_class)))
    return weight


def pattern_weights(weighting: Weighting, indptr: np.ndarray, items: np.ndarray, by_class: np.ndarray) -> np.ndarray:
    """The weight of each pattern `items[indptr[k] : indptr[k + 1]]`, as a wide number in line k."""
    weights = np.empty((len(indptr) - 1, 2))
    _weigh_each(weighting, indptr, items, by_class, weights)
    return weights


@borrowing
def _weigh_each(
    weighting: Weighting, indptr: np.ndarray, items: np.ndarray, by_class: np.ndarray, weights: np.ndarray
) -> None:
    for at in range(len(weights)):
        wide.store(weights[at], pattern_weight(weighting, items[indptr[at] : indptr[at + 1]], by_class[at]))

"""The normaliser Z of Eq. 5, and from it each pattern's probability.

A step ends in an accepted pattern with probability Z/B, where B is the plan's total bound. So the number of steps
that n patterns take is negative binomial, and (n − 1)/(steps − 1) estimates Z/B without bias.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.jit import borrowing
from patternwell.patterns.patterns import Patterns
from patternwell.sampling.draw.rejection import portion_support
from patternwell.sampling.methods.source import Source
from patternwell.sampling.plan.planner import LEVELS
from patternwell.sampling.problem import item_weights, min_rows, portions_of

#: These draws are apart from every stream, so the estimate is the same for all seeds.
_SEED, _DRAWS = 2**62 + 1, LEVELS[1].start


class Normaliser(NamedTuple):
    value: wide.Wide
    log_error: float  # the standard error of its logarithm

    def summary(self) -> dict[str, float]:
        return {"log_value": wide.log(self.value), "log_error": self.log_error}


class _Definition(NamedTuple):
    """A distribution as its spec gives it, by item number."""

    weights: np.ndarray
    summed: bool
    roles: np.ndarray  # 1 for an item to include, and far below 0 for one to exclude
    lengths: tuple[int, int]
    n_required: int
    min_support: int
    portions: np.ndarray  # these four as in `Problem`
    sizes: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray


def estimate(source: Source) -> Normaliser:
    rate = (_DRAWS - 1) / (source.draw(_SEED, np.arange(_DRAWS))[2] - 1)
    return Normaliser(wide.scaled(source.total_bound(), rate), math.sqrt((1 - rate + 1 / _DRAWS) / _DRAWS))


def log_probabilities(
    sources: Sequence[Source], normalisers: Sequence[Normaliser], patterns: Patterns, by_class: np.ndarray
) -> np.ndarray:
    """A pattern can come from any component of a mixture, so its probabilities under all of them add up."""
    dataset, sums = patterns.dataset, np.zeros((len(patterns), 2))
    for source, (value, _) in zip(sources, normalisers, strict=True):
        limits, prior, roles = (
            source.part.constraints,
            source.part.product.prior,
            np.zeros(len(dataset.items), np.int64),
        )
        for items, role in ((limits.include, 1), (limits.exclude, -(2**32))):
            roles[[dataset.number(item, "constraints") for item in items]] = role
        lengths = limits.min_length, limits.max_length or 2**62
        definition = _Definition(
            item_weights(dataset, prior),
            prior.combine == "sum",
            roles,
            lengths,
            len(limits.include),
            min_rows(limits, dataset.n_rows),
            *portions_of(dataset, source.part.product.factors),
        )
        factor = source.part.share / math.fsum(one.part.share for one in sources) / value[0], -value[1]
        _add_weights(definition, patterns.indptr, patterns.items, by_class, factor, sums)
    _take_logs(sums)
    return sums[:, 0].copy()


@borrowing
def _add_weights(
    definition: _Definition,
    indptr: np.ndarray,
    items: np.ndarray,
    by_class: np.ndarray,
    factor: wide.Wide,
    sums: np.ndarray,
) -> None:
    for at in range(len(sums)):
        pattern, weight, included = (
            items[indptr[at] : indptr[at + 1]],
            wide.NOTHING if definition.summed else wide.UNIT,
            0,
        )
        for item in pattern:
            own, included = definition.weights[item], included + definition.roles[item]
            weight = wide.add(weight, (own, 0.0)) if definition.summed else wide.scaled(weight, own)
        for portion in definition.positives:
            weight = wide.scaled(weight, float(portion_support(definition, portion, by_class[at])))
        for portion in definition.negatives:
            weight = wide.scaled(
                weight, float(definition.sizes[portion] - portion_support(definition, portion, by_class[at]))
            )
        allowed = included == definition.n_required and definition.lengths[0] <= len(pattern) <= definition.lengths[1]
        if allowed and portion_support(definition, 0, by_class[at]) >= definition.min_support:
            wide.store(sums[at], wide.add(wide.load(sums[at]), wide.times(weight, factor)))


@borrowing
def _take_logs(numbers: np.ndarray) -> None:
    for at in range(len(numbers)):
        numbers[at, 0] = wide.log(wide.load(numbers[at]))

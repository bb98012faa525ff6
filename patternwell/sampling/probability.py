"""The normaliser Z of Eq. 5, and from it each pattern's probability.

A step ends in an accepted pattern with probability Z/B, where B is the method's total bound. So the number of steps
that n patterns take is negative binomial, and (n − 1)/(steps − 1) estimates Z/B without bias.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from patternwell import wide
from patternwell.jit import borrowing
from patternwell.patterns.patterns import Patterns
from patternwell.sampling import constants
from patternwell.sampling.methods.interface import Method


class Normaliser(NamedTuple):
    value: wide.Wide
    log_error: float  # the standard error of its logarithm


class NormaliserSummary(TypedDict):
    log_value: float
    log_error: float
    components: NotRequired[list["NormaliserSummary"]]


def summarise(normalisers: Sequence[Normaliser]) -> NormaliserSummary:
    each = [NormaliserSummary(log_value=wide.log(one.value), log_error=one.log_error) for one in normalisers]
    if len(each) == 1:
        return each[0]
    return NormaliserSummary(log_value=0.0, log_error=max(one.log_error for one in normalisers), components=each)


def estimate_normaliser(method: Method) -> Normaliser:
    n = constants.NORMALISER_DRAWS
    steps = method.draw(constants.NORMALISER_SEED, np.arange(n)).steps
    rate = (n - 1) / (steps - 1)
    return Normaliser(wide.scaled(method.total_bound(), rate), log_error=math.sqrt((1 - rate + 1 / n) / n))


def log_probabilities(
    components: Sequence[Method], normalisers: Sequence[Normaliser], patterns: Patterns, by_class: np.ndarray
) -> np.ndarray:
    """A pattern can come from any component of a mixture, so its probabilities under all of them add up."""
    total_weight = math.fsum(component.part.weight for component in components)
    probabilities = np.zeros((len(patterns), 2))
    for component, normaliser in zip(components, normalisers, strict=True):
        mantissa, exponent = normaliser.value
        per_unit_weight = (component.part.weight / total_weight / mantissa, -exponent)
        _add_scaled(probabilities, component.weights(patterns, by_class), per_unit_weight)
    logs = np.empty(len(patterns))
    _take_logs(probabilities, logs)
    return logs


@borrowing
def _add_scaled(sums: np.ndarray, weights: np.ndarray, factor: wide.Wide) -> None:
    for at in range(len(sums)):
        wide.store(sums[at], wide.add(wide.load(sums[at]), wide.times(wide.load(weights[at]), factor)))


@borrowing
def _take_logs(numbers: np.ndarray, logs: np.ndarray) -> None:
    for at in range(len(numbers)):
        logs[at] = wide.log(wide.load(numbers[at]))

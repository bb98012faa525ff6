"""The losses, with f the model's score and y = ±1 for classes. Each row's loss is multiplied by the row's weight.

    squared         ½(y − f)²
    squared_hinge   ½max(0, 1 − yf)²
    logistic        log(1 + exp(−yf))

The *residual* is −loss′(f), and the *curvature* is loss″(f). Both include the weight.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from patternwell.jit import borrowing, inlined
from patternwell.specs.fits import LossName

_SQUARED, _SQUARED_HINGE, _LOGISTIC = range(3)
_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(13, -1, -1)])


class KernelLoss(NamedTuple):
    """A loss as kernels take it. They call `differentiate`, and may choose a quicker way by the flags."""

    number: int
    y: np.ndarray
    weights: np.ndarray
    quadratic: bool  # one Newton step reaches the minimum
    unit_curvature: bool  # each row's curvature is 0 or 1


class Loss(ABC):
    """A loss on given targets."""

    #: The largest curvature of a row of weight 1.
    peak_curvature: ClassVar[float] = 1.0
    classifies: ClassVar[bool] = True

    def __init__(self, y: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.y = y
        self.weights = np.ones(len(y)) if weights is None else weights

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.y[rows], self.weights[rows])

    def weighted(self, weights: np.ndarray) -> Self:
        return type(self)(self.y, weights)

    @cached_property
    def max_curvature(self) -> float:
        return self.peak_curvature * float(self.weights.max())

    @abstractmethod
    def value(self, f: np.ndarray) -> float:
        """The sum over the rows."""

    @abstractmethod
    def dual_value(self, residual: np.ndarray, scale: float) -> float:
        """−Σ loss*(−α) at α = scale·residual, where loss* is the conjugate. A scale in (0, 1] keeps α in its domain."""

    @abstractmethod
    def for_kernels(self) -> KernelLoss: ...

    def best_intercept(self) -> float:
        """Of the model with no terms."""
        return float(self.y[0] + np.average(self.y - self.y[0], weights=self.weights))

    def dispersion(self, residual: np.ndarray, floor: float) -> float:
        """The variance of a residual over its curvature. A sum of squares counts as at least `floor`."""
        return 1.0

    def centred(self) -> tuple[Self, float]:
        """A loss whose best scores are these less an offset, and the offset."""
        return self, 0.0

    @property
    def _unweighted(self) -> bool:
        return bool(np.all(self.weights == 1))


class Squared(Loss):
    classifies = False

    def value(self, f: np.ndarray) -> float:
        return _weighted_sum(self.weights, (self.y - f[: len(self.y)]) ** 2) / 2

    def dual_value(self, residual: np.ndarray, scale: float) -> float:
        return _quadratic_dual(self.y, self.weights, residual, scale)

    def for_kernels(self) -> KernelLoss:
        return KernelLoss(_SQUARED, self.y, self.weights, quadratic=True, unit_curvature=self._unweighted)

    def dispersion(self, residual: np.ndarray, floor: float) -> float:
        return max(float((residual * residual * self._inverse_weights).sum()), floor, 1e-300) / self.weights.sum()

    @cached_property
    def _inverse_weights(self) -> np.ndarray:
        return np.divide(1, self.weights, out=np.zeros(len(self.weights)), where=self.weights > 0)

    def centred(self) -> tuple[Self, float]:
        """A large mean would drown the residuals in rounding."""
        mean = self.best_intercept()
        return type(self)(self.y - mean, self.weights), mean


class SquaredHinge(Loss):
    def value(self, f: np.ndarray) -> float:
        return _weighted_sum(self.weights, np.maximum(1 - self.y * f[: len(self.y)], 0) ** 2) / 2

    def dual_value(self, residual: np.ndarray, scale: float) -> float:
        return _quadratic_dual(self.y, self.weights, residual, scale)

    def for_kernels(self) -> KernelLoss:
        return KernelLoss(_SQUARED_HINGE, self.y, self.weights, quadratic=False, unit_curvature=self._unweighted)


class Logistic(Loss):
    peak_curvature = 0.25

    def value(self, f: np.ndarray) -> float:
        margins = self.y * f[: len(self.y)]
        return _weighted_sum(self.weights, np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins))))

    def dual_value(self, residual: np.ndarray, scale: float) -> float:
        return _entropy_dual(self.weights, residual, scale)

    def for_kernels(self) -> KernelLoss:
        return KernelLoss(_LOGISTIC, self.y, self.weights, quadratic=False, unit_curvature=False)

    def best_intercept(self) -> float:
        return math.log(self.weights[self.y > 0].sum() / self.weights[self.y < 0].sum())


class Multinomial:
    """The logistic loss for several classes, −log softmax(f)[y]. Scores have a line for each class."""

    classifies = True

    def __init__(self, y: np.ndarray, n_classes: int, weights: np.ndarray | None = None) -> None:
        self.y = y
        self.n_classes = n_classes
        self.weights = np.ones(len(y)) if weights is None else weights

    def take(self, rows: np.ndarray) -> "Multinomial":
        return Multinomial(self.y[rows], self.n_classes, self.weights[rows])

    def weighted(self, weights: np.ndarray) -> "Multinomial":
        return Multinomial(self.y, self.n_classes, weights)

    def value(self, f: np.ndarray) -> float:
        shifted = f - f.max(axis=0)
        own = shifted[self.y, np.arange(len(self.y))]
        return _weighted_sum(self.weights, np.log(np.exp(shifted, out=shifted).sum(axis=0)) - own)

    @staticmethod
    def probabilities(f: np.ndarray) -> np.ndarray:
        powers = np.exp(f - f.max(axis=0))
        return np.divide(powers, powers.sum(axis=0), out=powers)


LOSSES: dict[LossName, type[Loss]] = {"squared": Squared, "squared_hinge": SquaredHinge, "logistic": Logistic}


@borrowing
def differentiate(loss: KernelLoss, f: np.ndarray, residual: np.ndarray, curvature: np.ndarray) -> None:
    """numba caches no kernel that takes another as an argument, so the losses' derivatives stand together here."""
    y, weights = loss.y, loss.weights
    if loss.number == _SQUARED:
        for i in range(len(y)):
            residual[i] = weights[i] * (y[i] - f[i])
            curvature[i] = weights[i]
    elif loss.number == _SQUARED_HINGE:
        for i in range(len(y)):
            curvature[i] = weights[i] if y[i] * f[i] < 1 else 0.0
            residual[i] = curvature[i] * (y[i] - f[i])
    else:
        for i in range(len(y)):
            miss = 1 / (1 + exp(y[i] * f[i]))
            residual[i] = weights[i] * y[i] * miss
            curvature[i] = weights[i] * miss * (1 - miss)


@inlined
def exp(x: float) -> float:
    """e^x to the last digit or two, in a form that vectorises: 2^k times a series in the rest."""
    x = min(max(x, -700.0), 700.0)
    k = np.rint(x * 1.4426950408889634)  # x / log 2
    rest = x - k * 0.693147180369123816490 - k * 1.90821492927058770002e-10  # log 2, in two parts
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int64((int(k) + 1023) << 52).view(np.float64)


@inlined
def _add_exactly(total: float, error: float, term: float) -> tuple[float, float]:
    """A sum with its rounding error carried along, as the duality gap is the small difference of two long sums."""
    rounded = total + term
    taken = rounded - total
    return rounded, error + ((total - (rounded - taken)) + (term - taken))


@borrowing
def _weighted_sum(weights: np.ndarray, values: np.ndarray) -> float:
    total = error = 0.0
    for i in range(len(weights)):
        total, error = _add_exactly(total, error, weights[i] * values[i])
    return total + error


@borrowing
def _quadratic_dual(y: np.ndarray, weights: np.ndarray, residual: np.ndarray, scale: float) -> float:
    total = error = 0.0
    for i in range(len(y)):
        if weights[i]:
            alpha = scale * residual[i]
            total, error = _add_exactly(total, error, alpha * (y[i] - alpha / (2 * weights[i])))
    return total + error


@borrowing
def _entropy_dual(weights: np.ndarray, residual: np.ndarray, scale: float) -> float:
    total = error = 0.0
    for i in range(len(weights)):
        p = abs(scale * residual[i]) / weights[i] if weights[i] else 0.0
        if 0 < p < 1:
            total, error = _add_exactly(total, error, -weights[i] * (p * math.log(p) + (1 - p) * math.log1p(-p)))
    return total + error

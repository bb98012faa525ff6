"""The three losses, with f the model's score and y = ±1 for classes.

    squared         ½(y − f)²
    squared_hinge   ½max(0, 1 − yf)²
    logistic        log(1 + exp(−yf))

The *residual* is −loss′(f), and the *curvature* is loss″(f).
"""

import math

import numpy as np

from patternwell.jit import borrowing, inlined

SQUARED, SQUARED_HINGE, LOGISTIC = range(3)
BY_NAME = {"squared": SQUARED, "squared_hinge": SQUARED_HINGE, "logistic": LOGISTIC}
_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(13, -1, -1)])


def best_intercept(loss: int, y: np.ndarray) -> float:
    """Of the model with no terms."""
    if loss == LOGISTIC:
        return math.log(np.sum(y > 0) / np.sum(y < 0))
    return float(y[0] + np.mean(y - y[0]))


def max_curvature(loss: int) -> float:
    return 0.25 if loss == LOGISTIC else 1.0


@inlined
def _exp(x: float) -> float:
    """e^x to the last digit or two, in a form that vectorises: 2^k times a series in the rest."""
    x = min(max(x, -700.0), 700.0)
    k = np.rint(x * 1.4426950408889634)
    rest, series = x - k * 0.693147180369123816490 - k * 1.90821492927058770002e-10, 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int64((int(k) + 1023) << 52).view(np.float64)


@borrowing
def differentiate(loss: int, y: np.ndarray, f: np.ndarray, residual: np.ndarray, curvature: np.ndarray) -> None:
    if loss == LOGISTIC:
        for i in range(len(y)):
            miss = 1 / (1 + _exp(y[i] * f[i]))
            residual[i], curvature[i] = y[i] * miss, miss * (1 - miss)
    else:
        for i in range(len(y)):
            counts = (loss == SQUARED) | (y[i] * f[i] < 1)
            residual[i], curvature[i] = (y[i] - f[i]) * counts, counts


@inlined
def _plus(total: tuple[float, float], term: float) -> tuple[float, float]:
    """A sum with its rounding error carried along, as the gap is the small difference of two long sums."""
    rounded = total[0] + term
    taken = rounded - total[0]
    return rounded, total[1] + ((total[0] - (rounded - taken)) + (term - taken))


@borrowing
def total_loss(loss: int, y: np.ndarray, f: np.ndarray) -> float:
    total = (0.0, 0.0)
    for i in range(len(y)):
        margin = y[i] * f[i]
        if loss == LOGISTIC:
            total = _plus(total, max(-margin, 0.0) + math.log1p(math.exp(-abs(margin))))
        elif loss == SQUARED or margin < 1:
            total = _plus(total, (y[i] - f[i]) ** 2 / 2)
    return total[0] + total[1]


@borrowing
def dual_value(loss: int, y: np.ndarray, residual: np.ndarray, scale: float) -> float:
    """−Σ loss*(−α) at α = scale·residual. For a scale in (0, 1], α lies in the conjugate's domain."""
    total = (0.0, 0.0)
    for i in range(len(y)):
        alpha = scale * residual[i]
        if loss != LOGISTIC:
            total = _plus(total, alpha * (y[i] - alpha / 2))
        elif 0 < abs(alpha) < 1:
            total = _plus(total, -abs(alpha) * math.log(abs(alpha)) - (1 - abs(alpha)) * math.log1p(-abs(alpha)))
    return total[0] + total[1]

"""The weights of given terms: Newton's method on Σ loss + Σ ridge·w²/2.

A *design* has a line of ones and then a line for each term, as float32.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from patternwell.bits import signed
from patternwell.jit import borrowing, reordering
from patternwell.lasso import factor
from patternwell.losses import KernelLoss, Loss, differentiate
from patternwell.models.subset.gain import Quadratic

_BLOCK = 1024
_MAX_STEPS = 50
_ALL_LINES = -1


class Fitted(NamedTuple):
    weights: np.ndarray  # by line of the design, and for several classes by class
    scores: np.ndarray  # by row, held-out ones too
    residual: np.ndarray
    curvature: np.ndarray
    gram: np.ndarray
    products: np.ndarray


class Start(NamedTuple):
    """Where Newton's method starts."""

    weights: np.ndarray
    gram: np.ndarray  # of an earlier fit, whose design was the same but for one line, which may be a new last one
    changed_line: int  # or -1


class _Limits(NamedTuple):
    least_gain: float  # of a step that is worth taking
    gram_period: int  # the steps between two updates of the Gram matrix


class Regression(Protocol):
    """The rows that a search trains on, with their loss. A held-out row has weight 0."""

    row_weights: np.ndarray
    #: A ridge of 1 counts as one row of this curvature, which says that the weight is 0.
    unit_curvature: float

    def empty_weights(self) -> np.ndarray:
        """Of the model with no terms."""

    def fit(self, design: np.ndarray, start: Start, ridges: np.ndarray, accuracy: float) -> Fitted:
        """`ridges` has one for each line of the design, and the intercept's is 0.

        It stops where a step would lower the objective by less than `accuracy` times the loss with no terms.
        """

    def loss(self, fitted: Fitted) -> float: ...

    def noise(self, fitted: Fitted) -> float:
        """The standard deviation of a residual whose curvature is 1."""

    def directions(self) -> list[np.ndarray]:
        """Ways in which a new term could move the outputs."""

    def quadratic(self, design: np.ndarray, fitted: Fitted, direction: np.ndarray) -> Quadratic: ...


class SingleOutput:
    """A number, or one class against another."""

    def __init__(self, loss: Loss) -> None:
        self._loss = loss
        self._kernel_loss = loss.for_kernels()
        self.row_weights = loss.weights
        self.unit_curvature = loss.peak_curvature
        self._empty_loss = loss.value(np.full(len(loss.y), loss.best_intercept()))

    def empty_weights(self) -> np.ndarray:
        return np.array([self._loss.best_intercept()])

    def fit(self, design: np.ndarray, start: Start, ridges: np.ndarray, accuracy: float) -> Fitted:
        size, n_rows = design.shape
        by_row = np.empty((3, n_rows))
        fitted = Fitted(start.weights.copy(), by_row[0], by_row[1], by_row[2], np.empty((size, size)), np.empty(size))
        fitted.gram[: len(start.gram), : len(start.gram)] = start.gram
        if self._kernel_loss.quadratic:  # its curvature never changes
            gram_period = _MAX_STEPS + 1
            if start.changed_line >= 0:
                _write_gram(design, self.row_weights, start.changed_line, fitted.gram, _new_block())
        else:
            # The search goes on from the Gram matrix of new terms. For another ridge, an older one steers well enough.
            gram_period = 1 if start.changed_line >= 0 else 3
        limits = _Limits(accuracy * self._empty_loss, gram_period)
        _newton(self._kernel_loss, design, ridges, limits, fitted, np.empty((size + 1, size)), _new_block())
        return fitted

    def loss(self, fitted: Fitted) -> float:
        return self._loss.value(fitted.scores)

    def noise(self, fitted: Fitted) -> float:
        return math.sqrt(self._loss.dispersion(fitted.residual, floor=1e-9 * self._empty_loss))

    def directions(self) -> list[np.ndarray]:
        return [np.ones(())]

    def quadratic(self, design: np.ndarray, fitted: Fitted, direction: np.ndarray) -> Quadratic:
        noise = self.noise(fitted)
        return Quadratic(fitted.residual, fitted.curvature, fitted.gram, fitted.products, fitted.weights, noise)


def gram_of(design: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    gram = np.empty((len(design), len(design)))
    _write_gram(design, curvature, _ALL_LINES, gram, _new_block())
    return gram


def _new_block() -> np.ndarray:
    return np.empty(_BLOCK, np.float32)


@borrowing
def _newton(
    loss: KernelLoss,
    design: np.ndarray,
    ridges: np.ndarray,
    limits: _Limits,
    fitted: Fitted,
    room: np.ndarray,
    block: np.ndarray,
) -> None:
    size = len(design)
    lower, step, w = room[:size], room[size], fitted.weights
    _evaluate(loss, design, fitted)
    for count in range(1, _MAX_STEPS + 1):
        if count % limits.gram_period == 0:
            _write_gram(design, fitted.curvature, signed(_ALL_LINES), fitted.gram, block)
        for i in range(size):
            for j in range(i + 1):
                lower[i, j] = fitted.gram[i, j]
            lower[i, i] += ridges[i]
            factor.complete_row(lower, i)
            step[i] = fitted.products[i] - ridges[i] * w[i]
        factor.forward(lower, step, size)
        factor.backward(lower, step, size)
        slope = _slope(fitted, ridges, step)
        if slope <= limits.least_gain:
            return
        # Far from the optimum, where the curvature is nearly 0, a full step can overshoot.
        length, taken = 1.0, 0.0
        for _ in range(40):
            for i in range(size):
                w[i] += (length - taken) * step[i]
            taken = length
            _evaluate(loss, design, fitted)
            slope_after = _slope(fitted, ridges, step)
            if slope_after >= -0.3 * slope:
                break
            length *= min(max(slope / (slope - slope_after), 0.1), 0.5)


@borrowing
def _slope(fitted: Fitted, ridges: np.ndarray, step: np.ndarray) -> float:
    """How fast the objective falls along a step."""
    slope = 0.0
    for i in range(len(step)):
        slope += step[i] * (fitted.products[i] - ridges[i] * fitted.weights[i])
    return slope


@reordering
def _evaluate(loss: KernelLoss, design: np.ndarray, fitted: Fitted) -> None:
    """The scores, their derivatives and Zᵀr for the weights at hand. A block of rows stays in the cache throughout."""
    fitted.products[:] = 0.0
    for start in range(0, design.shape[1], _BLOCK):
        end = min(start + _BLOCK, design.shape[1])
        scores, residual = fitted.scores[start:end], fitted.residual[start:end]
        scores[:] = 0.0
        for line in range(len(design)):
            values, weight = design[line, start:end], fitted.weights[line]
            for i in range(len(scores)):
                scores[i] += weight * values[i]
        own = KernelLoss(loss.number, loss.y[start:end], loss.weights[start:end], loss.quadratic, loss.unit_curvature)
        differentiate(own, scores, residual, fitted.curvature[start:end])
        for line in range(len(design)):
            values, product = design[line, start:end], 0.0
            for i in range(len(scores)):
                product += values[i] * residual[i]
            fitted.products[line] += product


@reordering
def _write_gram(design: np.ndarray, curvature: np.ndarray, only: int, gram: np.ndarray, weighted: np.ndarray) -> None:
    """ZᵀHZ, or `only` one line and column of it. `weighted` is room for a block of rows."""
    size = len(design)
    first_line, lines_end = (0, size) if only == _ALL_LINES else (only, only + 1)
    gram[first_line:lines_end] = 0.0
    for start in range(0, design.shape[1], _BLOCK):
        end = min(start + _BLOCK, design.shape[1])
        for line in range(first_line, lines_end):
            own, bend = design[line, start:end], curvature[start:end]
            for i in range(len(own)):
                weighted[i] = own[i] * bend[i]
            for other in range(line + 1 if only == _ALL_LINES else size):
                theirs, product = design[other, start:end], np.float32(0)
                for i in range(len(theirs)):
                    product += weighted[i] * theirs[i]
                gram[line, other] += product
                gram[other, line] = gram[line, other]

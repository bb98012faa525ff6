"""The LASSO on the working set, for any loss, by an active-set method.

With the active columns and their signs fixed, the objective is smooth. Conjugate gradients minimise it,
preconditioned by the Cholesky factor of a recent Hessian. Under the squared loss that Hessian is exact, and
one step is enough. A weight that reaches 0 leaves, and columns that violate |xᵀr| ≤ λ enter.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ZERO, bit, popcount
from patternwell.jit import borrowing, inlined, reordering
from patternwell.lasso import factor
from patternwell.lasso.factor import dot
from patternwell.losses import LOGISTIC, SQUARED, differentiate
from patternwell.simd import masked_sum, spread

SOLVED, OUT_OF_ROOM, STALLED = range(3)
#: Entries of `State.counts`.
ACTIVE, STALE_STEPS = range(2)
_MAX_ROUNDS, _MAX_STEPS = 2000, 200


class Objective(NamedTuple):
    loss: int
    y: np.ndarray
    l1: float
    l2: float


class State(NamedTuple):
    # By row:
    f: np.ndarray
    residual: np.ndarray
    curvature: np.ndarray
    frozen: np.ndarray  # the curvature that the factor was made with
    curved: np.ndarray  # a bitset of where that is not 0
    change: np.ndarray  # of f along the direction
    both: np.ndarray  # room for one bitset
    # By place among the active columns, the intercept first:
    active: np.ndarray
    w: np.ndarray
    signs: np.ndarray
    descent: np.ndarray  # minus the gradient
    newton: np.ndarray
    direction: np.ndarray
    spare: np.ndarray
    lower: np.ndarray
    counts: np.ndarray


@borrowing
def solve(objective: Objective, state: State, bits: np.ndarray, products: np.ndarray, accuracy: float) -> int:
    """Meet the optimality conditions within `accuracy`·λ. `products` is room for a number per column."""
    tolerance = accuracy * objective.l1
    _descend(objective, state, bits, products, max(tolerance, 1e-3 * objective.l1))
    for _ in range(_MAX_ROUNDS):
        correlate(state, bits, products)
        unrest = _set_descent(objective, state, products)
        for column in state.active[: state.counts[ACTIVE]]:
            products[column] = 0.0
        violation = 0.0
        for product in products:
            violation = max(violation, abs(product) - objective.l1)
        if max(unrest, violation) <= tolerance:
            return SOLVED
        if violation > max(tolerance, unrest):
            if state.counts[ACTIVE] == len(state.active):
                return OUT_OF_ROOM
            _admit(objective, state, bits, products, max(tolerance, unrest))
        _descend(objective, state, bits, products, max(tolerance / 2, 0.03 * violation))
    return STALLED


@borrowing
def correlate(state: State, bits: np.ndarray, products: np.ndarray) -> None:
    """products ← Xᵀr."""
    for column in range(len(bits)):
        products[column] = masked_sum(bits[column], state.residual)


@borrowing
def combine(state: State, bits: np.ndarray, values: np.ndarray, by_column: np.ndarray, out: np.ndarray) -> None:
    """out ← X·values, for values by place among the active columns."""
    active = state.active[: state.counts[ACTIVE]]
    for place, column in enumerate(active):
        by_column[column] = values[place]
    out[:] = 0.0
    for word in range(bits.shape[1]):
        spread(bits, word, active, by_column, out[64 * word :])


@inlined
def _set_descent(objective: Objective, state: State, products: np.ndarray) -> float:
    """Returns its largest entry."""
    largest = 0.0
    for place in range(state.counts[ACTIVE]):
        penalty = objective.l1 * state.signs[place] + objective.l2 * state.w[place] * (place > 0)
        state.descent[place] = products[state.active[place]] - penalty
        largest = max(largest, abs(state.descent[place]))
    return largest


@borrowing
def _admit(objective: Objective, state: State, bits: np.ndarray, products: np.ndarray, least: float) -> None:
    """Take the worst violators first, and pass over those that the Newton step so far would satisfy."""
    size, solved = state.counts[ACTIVE], state.newton
    for place in range(size):
        solved[place] = state.descent[place]
    factor.forward(state.lower, solved, size)
    for _ in range(10 + size // 4):
        column = 0
        for other in range(len(products)):
            column = other if abs(products[other]) > abs(products[column]) else column
        product, products[column] = products[column], 0.0
        if abs(product) - objective.l1 <= least or size == len(state.active):
            break
        sign, state.active[size] = np.sign(product), column
        _factor_row(objective, state, bits, size)
        left = product - sign * objective.l1 - dot(state.lower[size], solved, size)
        if sign * left > 0:
            state.w[size], state.signs[size], solved[size] = 0.0, sign, left / state.lower[size, size]
            size += 1
    state.counts[ACTIVE] = size


@borrowing
def _descend(objective: Objective, state: State, bits: np.ndarray, products: np.ndarray, tolerance: float) -> None:
    """Minimise over the active columns, dropping those whose weights reach 0."""
    last_fit, moved = 0.0, True  # a last fit of 0 restarts the conjugate directions
    for _ in range(_MAX_STEPS):
        size = state.counts[ACTIVE]
        if moved:
            for column in state.active[:size]:
                products[column] = masked_sum(bits[column], state.residual)
            if _set_descent(objective, state, products) <= tolerance:
                return
        if state.counts[STALE_STEPS] > 10 + size // (2 if objective.loss == LOGISTIC else 5):
            refactor(objective, state, bits)
            last_fit = 0.0
        overlap = dot(state.descent, state.newton, size)
        for place in range(size):
            state.newton[place] = state.descent[place]
        factor.forward(state.lower, state.newton, size)
        factor.backward(state.lower, state.newton, size)
        fit = dot(state.descent, state.newton, size)
        momentum = max((fit - overlap) / last_fit, 0.0) if last_fit else 0.0
        if momentum and fit + momentum * dot(state.descent, state.direction, size) <= 0.1 * fit:
            momentum = 0.0
        state.counts[STALE_STEPS] += last_fit > 0
        reach, blocker = np.inf, -1
        for place in range(size):
            state.direction[place] = state.newton[place] + (momentum * state.direction[place] if momentum else 0.0)
            if state.direction[place] * state.signs[place] < 0 and -state.w[place] / state.direction[place] <= reach:
                reach, blocker = -state.w[place] / state.direction[place], place
        moved, last_fit = reach > 0, fit
        if not moved or _step(objective, state, bits, products, reach) == reach:
            _drop(state, blocker)
            last_fit = 0.0


@borrowing
def _step(objective: Objective, state: State, bits: np.ndarray, by_column: np.ndarray, reach: float) -> float:
    """Move along the direction by one Newton step, no further than `reach`, and less if that overshoots."""
    size, n = state.counts[ACTIVE], len(objective.y)
    combine(state, bits, state.direction, by_column, state.change)
    slope = dot(state.descent, state.direction, size)
    ridge = objective.l2 * (dot(state.direction, state.direction, size) - state.direction[0] ** 2)
    bend, before = _weighted_square(state.change, state.curvature) + ridge, dot(state.change, state.residual, n)
    length, taken = min(slope / bend if bend > 0 else 1.0, reach), 0.0
    for _ in range(60):
        for i in range(n):
            state.f[i] += (length - taken) * state.change[i]
        taken = length
        differentiate(objective.loss, objective.y, state.f, state.residual, state.curvature)
        after = slope + dot(state.change, state.residual, n) - before - ridge * length
        if objective.loss == SQUARED or after >= -0.3 * slope or slope <= 1e-14 * abs(before):
            break
        length *= max(slope / (slope - after), 0.1)
    for place in range(size):
        state.w[place] += taken * state.direction[place]
    return taken


@reordering
def _weighted_square(values: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += weights[i] * values[i] * values[i]
    return total


@inlined
def _drop(state: State, gone: int) -> None:
    size = state.counts[ACTIVE]
    factor.remove(state.lower, gone, size, state.direction, state.spare)
    for place in range(gone, size - 1):
        state.active[place], state.w[place] = state.active[place + 1], state.w[place + 1]
        state.signs[place], state.descent[place] = state.signs[place + 1], state.descent[place + 1]
    state.counts[ACTIVE] -= 1


@borrowing
def refactor(objective: Objective, state: State, bits: np.ndarray) -> None:
    state.curved[:] = ZERO
    for i in range(len(objective.y)):
        state.frozen[i] = state.curvature[i] + 1e-8
        state.curved[i >> 6] |= bit(i) if state.curvature[i] else ZERO
    for place in range(state.counts[ACTIVE]):
        _factor_row(objective, state, bits, place)
    state.counts[STALE_STEPS] = 0


@borrowing
def _factor_row(objective: Objective, state: State, bits: np.ndarray, place: int) -> None:
    """Rows past the hinge count a little, since they may come back before the factor is made again."""
    own, row = bits[state.active[place]], state.lower[place]
    for other in range(place + 1):
        theirs = bits[state.active[other]]
        if objective.loss == LOGISTIC:
            for w in range(len(own)):
                state.both[w] = own[w] & theirs[w]
            row[other] = masked_sum(state.both, state.frozen)
        else:
            shared = curved = 0
            for w in range(len(own)):
                shared += popcount(own[w] & theirs[w])
                curved += popcount(own[w] & theirs[w] & state.curved[w])
            row[other] = curved + 1e-3 * (shared - curved)
    row[place] += objective.l2 * (place > 0)
    factor.complete_row(state.lower, place)


@borrowing
def settle(objective: Objective, state: State, bits: np.ndarray, products: np.ndarray) -> None:
    """Compute f afresh from the weights, and move the intercept until the residuals sum to zero within rounding."""
    combine(state, bits, state.w, products, state.f)
    for _ in range(20):
        differentiate(objective.loss, objective.y, state.f, state.residual, state.curvature)
        excess, size, bend = masked_sum(bits[0], state.residual), 0.0, masked_sum(bits[0], state.curvature)
        for residual in state.residual:
            size += abs(residual)
        if abs(excess) <= 1e-15 * size or abs(excess) <= 2e-16 * abs(state.w[0]) * bend or not bend:
            break
        state.w[0] += excess / bend
        for i in range(len(objective.y)):
            state.f[i] += excess / bend
    else:
        differentiate(objective.loss, objective.y, state.f, state.residual, state.curvature)
    correlate(state, bits, products)

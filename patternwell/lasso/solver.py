"""The LASSO on the working set, for any loss, by an active-set method.

With the active columns and their signs fixed, the objective is smooth. Conjugate gradients minimise it,
preconditioned by the Cholesky factor of a recent Hessian. Under a quadratic loss that Hessian is exact, and
one step is enough. A weight that reaches 0 leaves, and columns that violate |xᵀr| ≤ λ enter.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import ZERO, bit, popcount
from patternwell.jit import borrowing, inlined, reordering
from patternwell.lasso import factor
from patternwell.lasso.factor import dot
from patternwell.losses import KernelLoss, differentiate
from patternwell.records import Record, new_record, record_type
from patternwell.simd import aligned, masked_sum, spread

SOLVED, OUT_OF_ROOM, PAUSED = range(3)
_MAX_STEPS = 200
#: A kernel heeds no signal, so `solve` pauses once its rounds have read about so many words: a tenth of a second.
_WORK_BETWEEN_PAUSES = 2**24
#: `stale_steps` counts the steps that a fresh factor would have saved.
_COUNTS = record_type(n_active=np.int64, stale_steps=np.int64, rounds=np.int64)
_BY_ROW = ("f", "residual", "curvature", "factored_curvature", "change")
_BY_PLACE = ("w", "signs", "descent", "newton", "direction", "spare")


class Objective(NamedTuple):
    loss: KernelLoss
    l1: float
    l2: float


class State(NamedTuple):
    # By row:
    f: np.ndarray
    residual: np.ndarray
    curvature: np.ndarray
    factored_curvature: np.ndarray  # what the factor was made with
    curved_rows: np.ndarray  # a bitset of where that is not 0
    change: np.ndarray  # of f along the direction
    shared_rows: np.ndarray  # room for one bitset
    # By place among the active columns, the intercept first:
    active: np.ndarray  # the column's number
    w: np.ndarray
    signs: np.ndarray
    descent: np.ndarray  # minus the gradient
    newton: np.ndarray
    direction: np.ndarray
    spare: np.ndarray
    lower: np.ndarray  # the Cholesky factor
    counts: Record


def new_state(n_rows: int, room: int = 64) -> State:
    """Only the intercept is active."""
    n_words = -(-n_rows // 64)
    return State(
        **{name: aligned(n_rows) for name in _BY_ROW},
        **{name: np.zeros(room) for name in _BY_PLACE},
        curved_rows=np.zeros(n_words, np.uint64),
        shared_rows=np.zeros(n_words, np.uint64),
        active=np.zeros(room, np.int32),
        lower=np.zeros((room, room)),
        counts=new_record(_COUNTS, n_active=1),
    )


def with_more_room(state: State) -> State:
    extra = len(state.active) // 16 * 8 + 8
    return state._replace(
        **{name: np.pad(getattr(state, name), (0, extra)) for name in (*_BY_PLACE, "active", "lower")}
    )


@borrowing
def solve(objective: Objective, state: State, bits: np.ndarray, products: np.ndarray, accuracy: float) -> int:
    """Meet the optimality conditions within `accuracy`·λ. `products` is room for a number per column.

    Set `state.counts.rounds` to 0 first. After `PAUSED` or `OUT_OF_ROOM`, call it again.
    """
    counts = state.counts
    tolerance = accuracy * objective.l1
    if not counts.rounds:
        _descend(objective, state, bits, products, max(tolerance, 1e-3 * objective.l1))
    work = 0
    while work < _WORK_BETWEEN_PAUSES:
        work += (len(bits) + 10 * counts.n_active) * bits.shape[1] + counts.n_active**2
        correlate(state, bits, products)
        largest_gradient = _set_descent(objective, state, products)
        for column in state.active[: counts.n_active]:
            products[column] = 0.0
        violation = 0.0
        for product in products:
            violation = max(violation, abs(product) - objective.l1)
        if max(largest_gradient, violation) <= tolerance:
            return SOLVED
        if violation > max(tolerance, largest_gradient):
            if counts.n_active == len(state.active):
                return OUT_OF_ROOM
            _admit(objective, state, bits, products, max(tolerance, largest_gradient))
        _descend(objective, state, bits, products, max(tolerance / 2, 0.03 * violation))
        counts.rounds += 1
    return PAUSED


@borrowing
def correlate(state: State, bits: np.ndarray, products: np.ndarray) -> None:
    """products ← Xᵀr."""
    for column in range(len(bits)):
        products[column] = masked_sum(bits[column], state.residual)


@borrowing
def _combine(state: State, bits: np.ndarray, values: np.ndarray, by_column: np.ndarray, out: np.ndarray) -> None:
    """out ← X·values, for values by place among the active columns."""
    active = state.active[: state.counts.n_active]
    for place, column in enumerate(active):
        by_column[column] = values[place]
    out[:] = 0.0
    for word in range(bits.shape[1]):
        spread(bits, word, active, by_column, out[64 * word :])


@inlined
def _set_descent(objective: Objective, state: State, products: np.ndarray) -> float:
    """Returns its largest entry."""
    largest = 0.0
    for place in range(state.counts.n_active):
        penalty = objective.l1 * state.signs[place] + objective.l2 * state.w[place] if place else 0.0
        state.descent[place] = products[state.active[place]] - penalty
        largest = max(largest, abs(state.descent[place]))
    return largest


@borrowing
def _admit(objective: Objective, state: State, bits: np.ndarray, products: np.ndarray, least: float) -> None:
    """Take the worst violators first, and pass over those that the Newton step so far would satisfy."""
    size = state.counts.n_active
    solved = state.newton
    for place in range(size):
        solved[place] = state.descent[place]
    factor.forward(state.lower, solved, size)
    for _ in range(10 + size // 4):
        column = _largest_in_size(products)
        product = products[column]
        products[column] = 0.0
        if abs(product) - objective.l1 <= least or size == len(state.active):
            break
        sign = np.sign(product)
        state.active[size] = column
        _factor_row(objective, state, bits, size)
        left_after_step = product - sign * objective.l1 - dot(state.lower[size], solved, size)
        if sign * left_after_step > 0:
            state.w[size] = 0.0
            state.signs[size] = sign
            solved[size] = left_after_step / state.lower[size, size]
            size += 1
    state.counts.n_active = size


@inlined
def _largest_in_size(values: np.ndarray) -> int:
    best = 0
    for at in range(len(values)):
        if abs(values[at]) > abs(values[best]):
            best = at
    return best


@borrowing
def _descend(objective: Objective, state: State, bits: np.ndarray, products: np.ndarray, tolerance: float) -> None:
    """Minimise over the active columns, dropping those whose weights reach 0."""
    counts = state.counts
    last_decrement = 0.0  # 0 restarts the conjugate directions
    moved = True
    for _ in range(_MAX_STEPS):
        if moved:
            for column in state.active[: counts.n_active]:
                products[column] = masked_sum(bits[column], state.residual)
            if _set_descent(objective, state, products) <= tolerance:
                return
        # A factor from counted rows is cheaper, and so is worth making sooner.
        if counts.stale_steps > 10 + counts.n_active // (5 if objective.loss.unit_curvature else 2):
            refactor(objective, state, bits)
            last_decrement = 0.0
        if last_decrement > 0:
            counts.stale_steps += 1
        last_decrement = _set_direction(state, last_decrement)
        reach, blocker = _first_to_reach_zero(state)
        moved = reach > 0
        if not moved or _step(objective, state, bits, products, reach) == reach:
            _drop(state, blocker)
            last_decrement = 0.0


@inlined
def _set_direction(state: State, last_decrement: float) -> float:
    """The preconditioned Polak–Ribière direction. Returns the Newton decrement, squared."""
    size = state.counts.n_active
    overlap = dot(state.descent, state.newton, size)
    for place in range(size):
        state.newton[place] = state.descent[place]
    factor.forward(state.lower, state.newton, size)
    factor.backward(state.lower, state.newton, size)
    decrement = dot(state.descent, state.newton, size)
    momentum = max((decrement - overlap) / last_decrement, 0.0) if last_decrement else 0.0
    if momentum and decrement + momentum * dot(state.descent, state.direction, size) <= 0.1 * decrement:
        momentum = 0.0
    for place in range(size):
        state.direction[place] = state.newton[place] + (momentum * state.direction[place] if momentum else 0.0)
    return decrement


@inlined
def _first_to_reach_zero(state: State) -> tuple[float, int]:
    """How far the direction leads before a weight changes its sign, and that weight's place."""
    reach, blocker = np.inf, -1
    for place in range(state.counts.n_active):
        if state.direction[place] * state.signs[place] < 0:
            distance = -state.w[place] / state.direction[place]
            if distance <= reach:
                reach, blocker = distance, place
    return reach, blocker


@borrowing
def _step(objective: Objective, state: State, bits: np.ndarray, by_column: np.ndarray, reach: float) -> float:
    """Move along the direction by one Newton step, no further than `reach`, and less if that overshoots."""
    size = state.counts.n_active
    n_rows = len(objective.loss.y)
    _combine(state, bits, state.direction, by_column, state.change)
    slope = dot(state.descent, state.direction, size)
    ridge = objective.l2 * (dot(state.direction, state.direction, size) - state.direction[0] ** 2)
    bend = _weighted_square(state.change, state.curvature) + ridge
    loss_slope = dot(state.change, state.residual, n_rows)
    length = min(slope / bend if bend > 0 else 1.0, reach)
    taken = 0.0
    for _ in range(60):
        for i in range(n_rows):
            state.f[i] += (length - taken) * state.change[i]
        taken = length
        differentiate(objective.loss, state.f, state.residual, state.curvature)
        slope_after = slope + dot(state.change, state.residual, n_rows) - loss_slope - ridge * length
        if objective.loss.quadratic or slope_after >= -0.3 * slope or slope <= 1e-14 * abs(loss_slope):
            break
        length *= max(slope / (slope - slope_after), 0.1)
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
    size = state.counts.n_active
    factor.remove(state.lower, gone, size, state.direction, state.spare)
    for place in range(gone, size - 1):
        state.active[place] = state.active[place + 1]
        state.w[place] = state.w[place + 1]
        state.signs[place] = state.signs[place + 1]
        state.descent[place] = state.descent[place + 1]
    state.counts.n_active -= 1


@borrowing
def refactor(objective: Objective, state: State, bits: np.ndarray) -> None:
    """A row with no curvature counts a little, since it may get some before the factor is made again."""
    weights = objective.loss.weights
    state.curved_rows[:] = ZERO
    for i in range(len(weights)):
        if state.curvature[i]:
            state.factored_curvature[i] = state.curvature[i] + 1e-8 * weights[i]
            state.curved_rows[i >> 6] |= bit(i)
        else:
            state.factored_curvature[i] = 1e-3 * weights[i]
    for place in range(state.counts.n_active):
        _factor_row(objective, state, bits, place)
    state.counts.stale_steps = 0


@borrowing
def _factor_row(objective: Objective, state: State, bits: np.ndarray, place: int) -> None:
    own = bits[state.active[place]]
    row = state.lower[place]
    for other in range(place + 1):
        theirs = bits[state.active[other]]
        if objective.loss.unit_curvature:
            n_shared = n_curved = 0
            for w in range(len(own)):
                n_shared += popcount(own[w] & theirs[w])
                n_curved += popcount(own[w] & theirs[w] & state.curved_rows[w])
            row[other] = n_curved + 1e-3 * (n_shared - n_curved)
        else:
            for w in range(len(own)):
                state.shared_rows[w] = own[w] & theirs[w]
            row[other] = masked_sum(state.shared_rows, state.factored_curvature)
    if place:
        row[place] += objective.l2
    factor.complete_row(state.lower, place)


@borrowing
def settle(objective: Objective, state: State, bits: np.ndarray, products: np.ndarray) -> None:
    """Compute f afresh from the weights, and move the intercept until the residuals sum to zero within rounding."""
    _combine(state, bits, state.w, products, state.f)
    differentiate(objective.loss, state.f, state.residual, state.curvature)
    all_rows = bits[0]
    for _ in range(20):
        excess = masked_sum(all_rows, state.residual)
        bend = masked_sum(all_rows, state.curvature)
        size = 0.0
        for residual in state.residual:
            size += abs(residual)
        if abs(excess) <= 1e-15 * size or abs(excess) <= 2e-16 * abs(state.w[0]) * bend or not bend:
            break
        state.w[0] += excess / bend
        for i in range(len(objective.loss.y)):
            state.f[i] += excess / bend
        differentiate(objective.loss, state.f, state.residual, state.curvature)
    correlate(state, bits, products)

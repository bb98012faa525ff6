"""A Cholesky factor L·Lᵀ that grows and shrinks by one column at a time. L is the top left of a square array."""

import math

import numpy as np

from patternwell.bits import ONE, unsigned
from patternwell.jit import borrowing, reordering


@reordering
def dot(left: np.ndarray, right: np.ndarray, size: int) -> float:
    total = 0.0
    for k in range(size):
        total += left[k] * right[k]
    return total


@reordering
def forward(lower: np.ndarray, x: np.ndarray, size: int) -> None:
    """x ← L⁻¹x. Four rows share each pass over x."""
    for i in range(0, size - 3, 4):
        a, b, c, d = lower[i], lower[i + 1], lower[i + 2], lower[i + 3]
        p = q = r = s = 0.0
        for k in range(i):
            p += a[k] * x[k]
            q += b[k] * x[k]
            r += c[k] * x[k]
            s += d[k] * x[k]
        p = x[i] = (x[i] - p) / a[i]
        q = x[i + 1] = (x[i + 1] - q - b[i] * p) / b[i + 1]
        r = x[i + 2] = (x[i + 2] - r - c[i] * p - c[i + 1] * q) / c[i + 2]
        x[i + 3] = (x[i + 3] - s - d[i] * p - d[i + 1] * q - d[i + 2] * r) / d[i + 3]
    for i in range(size - size % 4, size):
        x[i] = (x[i] - dot(lower[i], x, i)) / lower[i, i]


@reordering
def backward(lower: np.ndarray, x: np.ndarray, size: int) -> None:
    """x ← L⁻ᵀx."""
    for i in range(size - 1, size - size % 4 - 1, -1):
        last = x[i] = x[i] / lower[i, i]
        for k in range(i):
            x[k] -= last * lower[i, k]
    for i in range(size - size % 4 - 4, -1, -4):
        a, b, c, d = lower[i], lower[i + 1], lower[i + 2], lower[i + 3]
        s = x[i + 3] = x[i + 3] / d[i + 3]
        r = x[i + 2] = (x[i + 2] - s * d[i + 2]) / c[i + 2]
        q = x[i + 1] = (x[i + 1] - s * d[i + 1] - r * c[i + 1]) / b[i + 1]
        p = x[i] = (x[i] - s * d[i] - r * c[i] - q * b[i]) / a[i]
        for k in range(i):
            x[k] -= p * a[k] + q * b[k] + r * c[k] + s * d[k]


@reordering
def remove(lower: np.ndarray, gone: int, size: int, cosines: np.ndarray, sines: np.ndarray) -> None:
    """Drop one row and column of L·Lᵀ. The rows below move up, and Givens rotations make L triangular again."""
    for i in range(gone, size - 1):
        source, target = lower[i + 1], lower[i]
        for k in range(gone):
            target[k] = source[k]
        carried = source[gone]
        for signed_k in range(gone, i):
            k = unsigned(signed_k)
            following = source[k + ONE]
            target[k] = cosines[k] * carried + sines[k] * following
            carried = cosines[k] * following - sines[k] * carried
        target[i] = math.sqrt(carried**2 + source[i + 1] ** 2)
        cosines[i], sines[i] = carried / target[i], source[i + 1] / target[i]


@borrowing
def complete_row(lower: np.ndarray, size: int) -> None:
    """Turn row `size` from a new row of L·Lᵀ into a new row of L.

    Binary columns are often linearly dependent. A tiny pivot then makes the next step run along the
    dependence, where the loss is flat, until some weight reaches 0 and its column leaves.
    """
    row = lower[size]
    forward(lower, row, size)
    row[size] = math.sqrt(max(row[size] - dot(row, row, size), 1e-11 * row[size], 1e-300))

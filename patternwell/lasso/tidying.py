"""Terms that an optimum may have, and that a reader should not see."""

import numpy as np

#: A weight below this part of the scale of a score is a speck.
SPECK = 1e-3


def without_mirrors(
    bits: np.ndarray, patterns: np.ndarray, weights: np.ndarray, supports: np.ndarray, n_rows: int
) -> tuple[np.ndarray, float]:
    """A term and its exact opposite say one thing, so the shorter takes the weight of both.

    Returns the new weights, and what the intercept gains. No training row's score changes.
    """
    weights, gained = weights.copy(), 0.0
    by_support: dict[int, list[int]] = {}
    for at, support in enumerate(supports.tolist()):
        for other in by_support.get(n_rows - support, ()):
            if not (bits[at] & bits[other]).any():
                kept, gone = sorted((at, other), key=lambda term: patterns[term].tolist())
                gained += weights[gone]
                weights[kept] -= weights[gone]
                weights[gone] = 0
        by_support.setdefault(support, []).append(at)
    return weights, float(gained)


def specks(
    weights: np.ndarray, supports: np.ndarray, scale: float, max_curvature: float, allowance: float
) -> np.ndarray:
    """The places of the weights that are next to nothing beside `scale`, as far as `allowance` covers their cost.

    The objective is flat at the optimum, so dropping them costs at most max_curvature·(Σ |w|·√support)² / 2.
    """
    tiny = np.flatnonzero(np.abs(weights) < SPECK * scale)
    lengths = np.abs(weights[tiny]) * np.sqrt(supports[tiny])
    order = np.argsort(lengths, kind="stable")
    return tiny[order[max_curvature * np.cumsum(lengths[order]) ** 2 / 2 <= allowance]]

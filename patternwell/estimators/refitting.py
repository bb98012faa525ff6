"""From the many rules of a LASSO path to the best few, with their full weights.

A LASSO model of ten rules spends most of them on near copies of the strongest, and shrinks them all. So the path is
followed further, and a subset of its rules is chosen for how well they do together.
"""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from patternwell.data.dataset import Dataset
from patternwell.models.model import Model

_RIDGE, _BLOCK, _MAX_SWAP_ROUNDS = 1.0, 2**14, 5


def refitted(rich: Model, pool: list[dict[str, Any]], size: int, dataset: Dataset, y: np.ndarray) -> Model:
    """A model of up to `size` terms of the pool. `rich` is a good model of any size."""
    covers, logistic = Model(rich.document | {"terms": pool}).covers(dataset), bool(rich.document["classes"])
    chosen = list(range(len(pool)))
    if len(pool) > size:  # near `rich`, the logistic loss is a weighted sum of squares
        scores = rich.scores(dataset)
        weights = np.maximum(expit(scores) * expit(-scores), 1e-4) if logistic else np.ones(len(y))
        chosen = best_subset(
            *_moments(covers, weights, scores + (y - expit(scores)) / weights if logistic else y), size
        )
    linear = LogisticRegression(C=1 / _RIDGE, solver="newton-cholesky") if logistic else Ridge(_RIDGE)
    linear.fit(_matrix(covers[chosen], 0, len(y)), y)
    terms = [
        pool[at] | {"coefficient": weight} for at, weight in zip(chosen, linear.coef_.ravel().tolist(), strict=True)
    ]
    terms.sort(key=lambda term: -abs(term["coefficient"]))
    return Model(rich.document | {"intercept": float(np.ravel(linear.intercept_)[0]), "terms": terms})


def _matrix(covers: np.ndarray, start: int, count: int) -> np.ndarray:
    return np.unpackbits(covers.view(np.uint8)[:, start // 8 :], axis=1, count=count, bitorder="little").T.astype(float)


def _moments(covers: np.ndarray, weights: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """XᵀWX and XᵀWz, with the intercept taken out."""
    gram, products, z = np.zeros((len(covers),) * 2), np.zeros(len(covers)), z - np.average(z, weights=weights)
    for start in range(0, len(z), _BLOCK):
        roots = np.sqrt(weights[start : start + _BLOCK])
        block = _matrix(covers, start, len(roots)) * roots[:, None]
        gram += block.T @ block
        products += block.T @ (roots * z[start : start + _BLOCK])
    sums = gram.diagonal()
    return gram - np.outer(sums, sums) / weights.sum() + _RIDGE * np.eye(len(gram)), products


def best_subset(gram: np.ndarray, products: np.ndarray, size: int) -> list[int]:
    """Add the column that lowers the sum of squares most. Then try to swap each for a better one."""

    def best_addition(others: list[int]) -> int:
        explained = np.linalg.solve(gram[np.ix_(others, others)], gram[others])
        left = np.maximum(gram.diagonal() - (explained * gram[others]).sum(axis=0), 1e-9)
        gains = (products - products[others] @ explained) ** 2 / left
        gains[others] = -1
        return int(gains.argmax())

    chosen: list[int] = []
    for _ in range(size):
        chosen.append(best_addition(chosen))
    for _ in range(_MAX_SWAP_ROUNDS):
        before = list(chosen)
        for at in range(size):
            chosen[at] = best_addition(chosen[:at] + chosen[at + 1 :])
        if chosen == before:
            break
    return chosen

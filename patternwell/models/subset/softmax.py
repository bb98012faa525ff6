"""The weights of given terms for several classes at once, by Newton's method with conjugate gradients."""

import numpy as np

from patternwell.losses import Multinomial
from patternwell.models.subset.gain import Quadratic
from patternwell.models.subset.ridge import Fitted, Start, gram_of

_MAX_STEPS, _MAX_INNER_STEPS = 50, 12
#: Adding one number to all intercepts changes nothing, and a fold may lack a class. This settles both.
_INTERCEPT_RIDGE = 1e-4


class SeveralClasses:
    """In its `Fitted`, the scores and the residuals have a line for each class, and `curvature` the probabilities."""

    unit_curvature = 0.25

    def __init__(self, loss: Multinomial) -> None:
        self._loss = loss
        self.row_weights = loss.weights
        self._truth = np.arange(loss.n_classes)[:, None] == loss.y
        self._totals = np.bincount(loss.y, loss.weights, loss.n_classes)

    def empty_weights(self) -> np.ndarray:
        logs = np.log(self._totals + _INTERCEPT_RIDGE)
        return (logs - logs.mean())[None]

    def fit(self, design: np.ndarray, start: Start, ridges: np.ndarray, accuracy: float) -> Fitted:
        ridges = np.append(_INTERCEPT_RIDGE, ridges[1:])[:, None]
        exact, weights = design.astype(float), start.weights
        scores = weights.T @ exact
        objective = self._loss.value(scores) + (ridges * weights**2).sum() / 2
        inverses = None
        for count in range(_MAX_STEPS):
            probabilities = self._loss.probabilities(scores)
            residual = (self._truth - probabilities) * self.row_weights
            products = exact @ residual.T
            if inverses is None or count % 3 == 0:
                curvature = probabilities * (1 - probabilities) * self.row_weights
                grams = np.array([gram_of(design, own) for own in curvature])
                inverses = np.linalg.inv(grams + np.diag(ridges[:, 0] + 1e-6 * grams.max(axis=0).diagonal()))
            descent = products - ridges * weights
            step = self._newton_step(design, probabilities, ridges, inverses, descent)
            if (step * descent).sum() <= 10 * accuracy * self._totals.sum():
                break
            change = step.T @ exact
            for length in 0.5 ** np.arange(30):
                tried, tried_scores = weights + length * step, scores + length * change
                tried_objective = self._loss.value(tried_scores) + (ridges * tried**2).sum() / 2
                if tried_objective < objective * (1 + 1e-14):
                    weights, scores, objective = tried, tried_scores, tried_objective
                    break
            else:
                break
        return Fitted(weights, scores, residual, probabilities, grams.mean(axis=0), products)

    def _newton_step(
        self, design: np.ndarray, probabilities: np.ndarray, ridges: np.ndarray, inverses: np.ndarray, left: np.ndarray
    ) -> np.ndarray:
        """Solve Hessian·step = `left` roughly. Each class's own block of the Hessian preconditions it."""
        chances = probabilities.astype(np.float32)
        weighted = chances * self.row_weights.astype(np.float32)

        def precondition(vector: np.ndarray) -> np.ndarray:
            solved = np.einsum("cij,jc->ic", inverses, vector)
            return solved - solved.mean(axis=1, keepdims=True)  # the best weights of a term sum to 0

        step, direction = np.zeros_like(left), precondition(left)
        size = first_size = (left * direction).sum()
        for _ in range(_MAX_INNER_STEPS):
            if size <= 0.02 * first_size:
                break
            change = direction.T.astype(np.float32) @ design
            change -= np.einsum("cr,cr->r", chances, change)
            change *= weighted
            bent = design @ change.T + ridges * direction
            length = size / max((direction * bent).sum(), 1e-300)
            step, left = step + length * direction, left - length * bent
            solved = precondition(left)
            last_size, size = size, (left * solved).sum()
            direction = solved + size / last_size * direction
        return step

    def loss(self, fitted: Fitted) -> float:
        return self._loss.value(fitted.scores)

    def noise(self, fitted: Fitted) -> float:
        return 1.0

    def directions(self) -> list[np.ndarray]:
        """Each class against the others."""
        return list(np.eye(self._loss.n_classes)[self._totals > 0])

    def quadratic(self, design: np.ndarray, fitted: Fitted, direction: np.ndarray) -> Quadratic:
        if not np.ptp(direction):
            direction = self.directions()[0]
        direction = (direction - direction.mean()) / np.ptp(direction)
        probabilities = fitted.curvature
        variances = direction**2 @ probabilities - (direction @ probabilities) ** 2
        curvature = np.maximum(variances, 1e-12) * self.row_weights
        return Quadratic(
            residual=direction @ fitted.residual,
            curvature=curvature,
            gram=gram_of(design, curvature),
            products=fitted.products @ direction,
            weights=fitted.weights @ direction / (direction @ direction),
            noise=1.0,
        )

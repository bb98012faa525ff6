"""The method `lasso`: a certified model for each λ, with a path of its own in each fold."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.lasso.path import Path, Solution
from patternwell.lasso.trees.tree import tree_of
from patternwell.losses import Loss
from patternwell.models.method import Step
from patternwell.models.response import Response
from patternwell.models.terms import sum_of_rules
from patternwell.models.validation import Scorer, Split, Tally, tally
from patternwell.patterns.language import language_of, rows_of_codes
from patternwell.specs.base import JsonObject
from patternwell.specs.fits import DEFAULT_GRID, DEFAULT_RATIO, LONGEST_GRID, MANY_ROWS, FitSpec
from patternwell.specs.languages import Description

#: Validation has clearly turned once the loss has been above its least for the first number of λ and has risen by
#: more than chance, or once it has not fallen for the second number of λ.
_RISING, _FLAT = 4, 16
#: On many rows each λ costs a long walk, so such a path takes only one λ in so many.
_STRIDE_ON_MANY_ROWS = 4


class LassoPath:
    def __init__(self, response: Response, spec: FitSpec, splits: list[Split], max_bytes: int) -> None:
        assert isinstance(response.loss, Loss)
        self._language = language_of(response.dataset)
        self._path = _new_path(response.dataset, response.loss, spec, 1.0, max_bytes // (len(splits) + 1))
        self.lambda_max = self._path.lambda_max()
        self._ends_by_validation = not (spec.lambdas or spec.n_lambdas)
        is_coarse = self._ends_by_validation and response.dataset.n_rows >= MANY_ROWS
        self._stride = _STRIDE_ON_MANY_ROWS if is_coarse else 1
        self.lambdas = spec.lambdas or _grid(self.lambda_max, spec)[:: self._stride]
        folds = folds_of(response, spec, splits, max_bytes)
        #: Each fold's tally for one λ after another. A caller may put iterators here that get them elsewhere.
        self.tallies = [fold.tallies(self.lambdas) for fold in folds]
        self._scorer = Scorer(response.loss)
        self.empty_model = self._scorer.scores([fold.empty_tally() for fold in folds]) or None
        self._descriptions: dict[bytes, Description] = {}

    @property
    def diagnostics(self) -> dict[str, int]:
        return {"nodes_visited": self._path.nodes_visited, "tree_walks": self._path.walks}

    def steps(self) -> Iterator[Step]:
        losses: list[list[float]] = []
        for count, l1 in enumerate(self.lambdas, 1):
            solution = self._path.solve(l1)
            tallies = [next(fold) for fold in self.tallies]
            point = {
                "lambda": l1,
                "objective": solution.objective,
                "gap": solution.gap,
                "n_active": len(solution.weights),
                "intercept": solution.intercept,
                **self._scorer.scores(tallies),
            }
            progress = count / len(self.lambdas)
            if self._ends_by_validation and progress < 1:
                losses.append([one.loss for one in tallies])
                covered = count * self._stride
                progress = covered / max(DEFAULT_GRID, covered + _FLAT)
                if _has_turned(np.array(losses), self._stride):
                    progress = 1.0
            yield Step(point, partial(self._model, solution), progress)
            if progress == 1:
                return

    def _model(self, solution: Solution) -> JsonObject:
        terms = []
        for at in np.lexsort([*solution.patterns.T[::-1], -np.abs(solution.weights)]).tolist():
            numbers = {"coefficient": solution.weights.item(at), "support": solution.supports.item(at)}
            terms.append({"kind": "rule", **self._describe(solution.patterns[at]), **numbers})
        return {"lambda": solution.l1, "intercept": solution.intercept, "terms": terms}

    def _describe(self, pattern: np.ndarray) -> Description:
        key = pattern.tobytes()
        if key not in self._descriptions:
            self._descriptions[key] = self._language.describe(self._path.tree.code_of(pattern))
        return self._descriptions[key]


class Fold:
    """A path on the training rows alone, scored on the others."""

    def __init__(self, response: Response, split: Split, spec: FitSpec, max_bytes: int) -> None:
        assert isinstance(response.loss, Loss)
        self._dataset = response.dataset
        self._split = split
        self._training_loss = response.loss.take(split.training)
        self._held_out_loss = response.loss.take(split.held_out)
        self._fraction = float(self._training_loss.weights.sum() / response.loss.weights.sum())
        self._spec = spec
        self._max_bytes = max_bytes

    def empty_tally(self) -> Tally:
        """Of the model with no terms."""
        return tally(self._held_out_loss, np.full(len(self._held_out_loss.y), self._training_loss.best_intercept()))

    def tallies(self, lambdas: Sequence[float]) -> Iterator[Tally]:
        """One for each λ. Nothing is computed until the first is asked for."""
        training, held_out = self._dataset.take(self._split.training), self._dataset.take(self._split.held_out)
        path = _new_path(training, self._training_loss, self._spec, self._fraction, self._max_bytes)
        path.lambda_max()
        language = language_of(held_out)
        covers: dict[bytes, np.ndarray] = {}
        for l1 in lambdas:
            if not l1:
                yield self.empty_tally()
                continue
            solution = path.solve(l1 * self._fraction)
            patterns = {pattern.tobytes(): pattern for pattern in solution.patterns}
            new = {key: path.tree.code_of(pattern) for key, pattern in patterns.items() if key not in covers}
            if new:
                covers.update(zip(new, rows_of_codes(language, list(new.values())), strict=True))
            covers = {key: covers[key] for key in patterns}
            scores = solution.intercept + sum_of_rules(solution.weights, list(covers.values()), held_out.n_rows)
            yield tally(self._held_out_loss, scores)


def folds_of(response: Response, spec: FitSpec, splits: list[Split], max_bytes: int) -> list[Fold]:
    """The folds of the fit with this memory. They give the same tallies in any process."""
    return [Fold(response, split, spec, max_bytes // (len(splits) + 1)) for split in splits]


def _new_path(dataset: Dataset, loss: Loss, spec: FitSpec, fraction: float, max_bytes: int) -> Path:
    """`fraction` says how much of all rows these are. A tree's cache gets most of the memory."""
    tree = tree_of(dataset, spec, max_bytes * 3 // 4)
    return Path(tree, loss, l2=spec.l2 * fraction, tol=spec.tol, max_bytes=max_bytes // 4)


def _grid(lambda_max: float, spec: FitSpec) -> list[float]:
    """If no pattern has any bearing on the target, the model with no terms is optimal even at λ = 0."""
    if not lambda_max:
        return [0.0]
    ratios = np.geomspace(1, spec.lambda_min_ratio or DEFAULT_RATIO**2, spec.n_lambdas or LONGEST_GRID)
    return (lambda_max * ratios).tolist()


def _has_turned(losses: np.ndarray, stride: int) -> bool:
    """`losses` has a line for each λ so far, and a column for each fold."""
    totals = losses.sum(axis=1)
    best = int(totals.argmin())
    rises = losses[-1] - losses[best]
    beyond_chance = len(rises) > 1 and rises.mean() > 2 * rises.std(ddof=1) / len(rises) ** 0.5
    if (len(totals) - 1 - best) * stride >= _RISING and beyond_chance:
        return True
    # A fall of less than a thousandth of all that was gained, and of all that is left, is none.
    earlier = totals[: -_FLAT // stride]
    return bool(len(earlier) and earlier.min() - totals[best] <= 1e-3 * min(totals[0] - totals[best], totals[best]))

"""The method `subset`: the best model of each size, with the whole search repeated in each fold.

Validation chooses two things. For each size, it chooses how far the weights shrink. And it says whether the size
*improves* on those before it, for which it must first clearly beat the model with no terms.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from patternwell.data.tables.raw import is_baskets, raw_columns
from patternwell.losses import Loss, Multinomial
from patternwell.models.method import Step
from patternwell.models.response import Classes, Response
from patternwell.models.subset.candidates import Candidates, Term
from patternwell.models.subset.gain import LanesRoom, blocks_for
from patternwell.models.subset.pattern_candidates import PatternCandidates, PatternSpace
from patternwell.models.subset.ridge import Fitted, Regression, SingleOutput
from patternwell.models.subset.search import Shrinkage, SubsetSearch
from patternwell.models.subset.softmax import SeveralClasses
from patternwell.models.subset.table_candidates import SearchTable, TableCandidates
from patternwell.models.validation import Scorer, Split, tally
from patternwell.specs.base import JsonObject
from patternwell.specs.fits import MAX_SUBSET_TERMS, FitSpec

#: From next to none to much. Classes start from the second, as a rule that parts them exactly has no best weight.
_SHRINKAGES = [
    Shrinkage(ridge, doubt)
    for ridge, doubt in [(1e-6, 0), (0.02, 0), (0.2, 0.05), (1, 0.2), (3, 0.5), (8, 1), (16, 2), (40, 4), (100, 8)]
]
_USUAL_LEVEL = 3
#: This makes the held-out rows about 50 times as likely.
_CLEAR_EVIDENCE = 8.0
#: A term whose part varies by less than this share of all the terms' is not worth reading.
_LEAST_IMPORTANCE = 0.01
_NO_IMPORTANCE = 1e-6
#: Beyond the first of these sizes, the path ends after the second number of sizes without an improvement.
_ALWAYS_TRIED, _PATIENCE = 10, 8


class _Fold(NamedTuple):
    search: SubsetSearch
    held_out: np.ndarray  # row numbers
    loss: Loss | Multinomial  # of those rows


class SubsetPath:
    lambda_max = None

    def __init__(self, response: Response, spec: FitSpec, splits: list[Split], max_bytes: int) -> None:
        dataset, loss = response.dataset, response.loss
        self._max_terms = min(spec.max_terms or 0, MAX_SUBSET_TERMS)
        self._classes = response.classes
        self._scorer = Scorer(loss)
        self._offset = 0.0
        if isinstance(loss, Loss):
            loss, self._offset = loss.centred()
        # Weights that are shares of a whole still stand for that many rows.
        weights = loss.weights / min(loss.weights.mean(), 1)
        self._effective_rows = float(weights.sum() ** 2 / (weights**2).sum())

        self._table = self._patterns = None
        if columns := [] if is_baskets(dataset) else raw_columns(dataset):
            self._table = SearchTable(columns, weights, spec.max_length, blocks_for(self._max_terms))
        if not columns or dataset.kind != "itemsets":
            self._patterns = PatternSpace(dataset, spec, max_bytes)
        room = LanesRoom(dataset.n_rows)

        def search_on(training: np.ndarray) -> SubsetSearch:
            regression = _regression(loss.weighted(weights * training))
            return SubsetSearch(self._sources(training), regression, room, spec.min_support)

        self._search = search_on(np.ones(dataset.n_rows, bool))
        self._folds = [
            _Fold(search_on(split.training), np.flatnonzero(split.held_out), loss.take(split.held_out))
            for split in splits
        ]
        self._least_level = 1 if loss.classifies else 0
        self._level = _USUAL_LEVEL
        self.empty_model = self._scores(self._held_out_scores(self._level)) or None

    @property
    def diagnostics(self) -> dict[str, int]:
        """The folds share the tree, so their walks count too."""
        patterns = self._patterns
        return {
            "nodes_visited": patterns.strongest.nodes_visited if patterns else 0,
            "tree_walks": patterns.strongest.walks if patterns else 0,
        }

    def steps(self) -> Iterator[Step]:
        scores = self.empty_model or {}
        least_loss = scores.get("cv_loss", 0.0)
        size = last_improvement = 0
        while True:
            is_exact = bool(size) and not self._classes and self._search.fits_exactly()
            level = 0 if is_exact else self._level
            fitted = self._search.refitted(_SHRINKAGES[level], accuracy=1e-19)
            importance = _importance(self._search.design, fitted)
            if not self._folds:
                last_improvement = size
            elif size and self._improves(scores["cv_loss"], math.inf if is_exact else least_loss, importance):
                last_improvement = size
                least_loss = min(least_loss, scores["cv_loss"])
            # The term that makes a fit exact can leave an earlier one with nothing to do.
            shown = [at for at in np.argsort(-importance, kind="stable").tolist() if importance[at] > _NO_IMPORTANCE]
            point = {"n_active": len(shown), "shrinkage": level, "improves": size == last_improvement, **scores}
            model = partial(_model, self._search.terms, fitted.weights, shown, self._offset, self._classes)
            stalled = size >= max(_ALWAYS_TRIED, last_improvement + _PATIENCE)
            goes_on = size < self._max_terms and not stalled and self._search.grow()
            yield Step(point, model, (size + 1) / (self._max_terms + 1) if goes_on else 1.0)
            if not goes_on:
                return
            size += 1
            for fold in self._folds:
                fold.search.grow()
            chooses_again = size <= 10 or size % 5 == 0  # one more term changes a long model little
            scores = self._scores(self._choose_shrinkage() if chooses_again else self._held_out_scores(self._level))

    def _improves(self, loss: float, least_loss: float, importance: np.ndarray) -> bool:
        """Whether a size with this held-out loss is better than all before it.

        On few rows, validation misses small gains that are real, so a further term gets the benefit of the doubt. On
        many rows, a gain that it cannot see is worth nothing.
        """
        assert self.empty_model
        # What luck has put into all the rows shows in every fold, and the more so the wider the search for it was.
        luck = min(0.7 * self._search.terms[importance.argmax()].price, 20)
        if self._evidence(self.empty_model["cv_loss"], loss) <= _CLEAR_EVIDENCE + luck:
            return False
        evidence = self._evidence(least_loss, loss)
        needed = min(max(3 * math.log2(self._effective_rows / 2000), -3), 4)
        has_no_speck = importance.min() > _LEAST_IMPORTANCE
        return evidence > _CLEAR_EVIDENCE or bool(evidence > needed and has_no_speck)

    def _sources(self, training: np.ndarray) -> list[Candidates]:
        sources: list[Candidates] = []
        if self._table:
            sources.append(TableCandidates(self._table, training))
        if self._patterns:
            sources.append(PatternCandidates(self._patterns))
        return sources

    def _choose_shrinkage(self) -> list[np.ndarray]:
        """Move from the last size's level for as long as the held-out loss falls. Returns the scores there."""
        if not self._folds:
            return []
        best = self._held_out_scores(self._level)
        least_loss, start = self._total_loss(best), self._level
        for direction in (1, -1):
            while self._least_level <= self._level + direction < len(_SHRINKAGES):
                tried = self._held_out_scores(self._level + direction)
                loss = self._total_loss(tried)
                if loss >= least_loss * (1 - 1e-9):
                    break
                best, least_loss = tried, loss
                self._level += direction
            if self._level != start:
                break
        return best

    def _held_out_scores(self, level: int) -> list[np.ndarray]:
        return [fold.search.refitted(_SHRINKAGES[level]).scores.take(fold.held_out, axis=-1) for fold in self._folds]

    def _total_loss(self, scores: list[np.ndarray]) -> float:
        return sum(fold.loss.value(own) for fold, own in zip(self._folds, scores, strict=True))

    def _scores(self, scores: list[np.ndarray]) -> dict[str, float]:
        return self._scorer.scores([tally(fold.loss, own) for fold, own in zip(self._folds, scores, strict=True)])

    def _evidence(self, loss_before: float, loss: float) -> float:
        """Twice the logarithm of the held-out rows' likelihood ratio, from their mean losses."""
        if self._classes:
            return 2 * self._effective_rows * (loss_before - loss)
        assert self.empty_model
        rounding = 1e-12 * self.empty_model["cv_loss"] + 1e-300
        return self._effective_rows * math.log((loss_before + rounding) / (loss + rounding))


def _regression(loss: Loss | Multinomial) -> Regression:
    return SeveralClasses(loss) if isinstance(loss, Multinomial) else SingleOutput(loss)


def _importance(design: np.ndarray, fitted: Fitted) -> np.ndarray:
    """How much each term's part varies between rows, beside all the terms' parts."""
    sizes = np.linalg.norm(fitted.weights.reshape(len(design), -1), axis=1)
    n_rows, terms = design.shape[1], design[1:]
    variances = np.einsum("tr,tr->t", terms, terms) / n_rows - terms.mean(axis=1) ** 2
    spreads = sizes[1:] * np.sqrt(np.maximum(variances, 0.5 / n_rows))  # no less than that of a rule of one row
    return spreads / (np.linalg.norm(spreads) or 1)


def _model(
    terms: list[Term], weights: np.ndarray, shown: list[int], offset: float, classes: Classes | None
) -> JsonObject:
    """The weights of the design, turned into those of the terms' own values."""

    def field(name: str, numbers: np.ndarray) -> JsonObject:
        if isinstance(classes, list):
            return {f"{name}s": dict(zip(classes, numbers.tolist(), strict=True))}
        return {name: float(numbers)}

    intercept, documents = weights[0] + offset, []
    for at in shown:
        term = terms[at]
        coefficient = weights[at + 1] / term.scaling.unit
        intercept = intercept - coefficient * term.scaling.offset
        documents.append({**term.describe(), **field("coefficient", coefficient), "support": term.support()})
    return {"lambda": None, "intercept": None, **field("intercept", intercept), "terms": documents}

"""The search itself, on one set of training rows. Each size starts from the model before it.

1. Add the candidate with the best score, and refit all weights.
2. Revise the terms that the changes since their last revision bear on most: take one out, search again from its own
   shorter forms, and keep what does better.
3. Try the weakest term against all candidates.

A candidate's *score* is its gain (see `gain.py`) less its price (see `prices.py`).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternwell.bits import resized
from patternwell.models.subset.candidates import Candidates, Proposal, Term
from patternwell.models.subset.gain import LanesRoom, Quadratic, Residuals, column_gain, write_lanes
from patternwell.models.subset.lanes import zero_lanes
from patternwell.models.subset.ridge import Fitted, Regression, Start

#: A term that lowers the loss by less than this part of the loss with no terms is a speck of rounding.
_LEAST_USE = 1e-7
#: A revision must raise the score by this much, in units of the noise.
_LEAST_IMPROVEMENT = 3.0
#: So many terms are revised after each new one, if that has at least the second number as its score.
_REVISIONS, _LEAST_SIGNAL = 4, 5.0
#: Once no candidate has this score, the search looks for interactions that do, until it finds none.
_CLEAR_SIGNAL = 10.0
#: A term is revised only once the changes around it add up to this much correlation.
_STALE = 0.8
#: The ridge while searching, in rows. On a small table it is at most a fortieth of them.
_RIDGE = 8.0
#: With several classes, a new term is looked for in the directions of so many of them.
_DIRECTIONS = 2
#: Of the weights while searching and validating; see `Regression.fit`.
_ACCURACY = 1e-7
#: The design grows by so many lines at a time.
_ROOM_STEP = 10


class Shrinkage(NamedTuple):
    """How far weights are drawn to 0."""

    ridge: float  # as if each term had so many more rows in which it made no difference
    doubt: float  # a term whose gain only equals its price keeps 1 / (1 + doubt) of its weight, and a strong one all


class _Model(NamedTuple):
    terms: list[Term]
    fitted: Fitted
    objective: float  # twice the loss, and the ridge's penalty


class SubsetSearch:
    def __init__(
        self, sources: Sequence[Candidates], regression: Regression, room: LanesRoom, min_support: int
    ) -> None:
        self._sources = sources
        self._regression = regression
        self._room = room
        self._min_support = min_support
        self._ridge = min(_RIDGE, float(regression.row_weights.sum()) / 40) * regression.unit_curvature
        self._rows = np.flatnonzero(regression.row_weights).astype(np.int32)
        self._design = np.empty((_ROOM_STEP + 1, len(regression.row_weights)), np.float32)
        self._design[0] = 1
        self._model = self._fit([], Start(regression.empty_weights(), np.zeros((0, 0)), changed_line=0))
        self._empty_objective = self._model.objective
        self._directions = regression.directions()
        #: By direction, the score that it last gave. By term, how much has changed around it since its last revision.
        self._promise = np.full(len(self._directions), np.inf)
        self._staleness = np.zeros(0)
        self._may_have_interactions = [True] * len(self._directions)
        self._strengths: tuple[_Model, np.ndarray, np.ndarray] | None = None

    @property
    def terms(self) -> list[Term]:
        return self._model.terms

    @property
    def design(self) -> np.ndarray:
        return self._design[: len(self.terms) + 1]

    def refitted(self, shrinkage: Shrinkage, accuracy: float = _ACCURACY) -> Fitted:
        """The same terms with other weights.

        The search picks terms that luck has favoured, the more so the higher their price, so those shrink further.
        """
        precisions, gains = self._strength()
        prices = np.array([term.price for term in self.terms])
        luck = np.minimum(prices / (gains + 1e-12), 2)
        ridges = shrinkage.ridge * self._regression.unit_curvature + shrinkage.doubt * luck * precisions
        # A few digits are enough, and then the rounding of float32 sums does not reach the weights.
        fractions, exponents = np.frexp(ridges)
        ridges = np.ldexp(np.ceil(fractions * 32) / 32, exponents)
        start = Start(self._model.fitted.weights, self._model.fitted.gram, changed_line=-1)
        return self._regression.fit(self.design, start, np.append(0.0, ridges), accuracy)

    def fits_exactly(self) -> bool:
        """Whether the terms explain a numeric target in full, so that their weights owe nothing to luck."""
        fitted = self._model.fitted
        gram = fitted.gram + 1e-9 * np.diag(fitted.gram.diagonal())
        removable = fitted.products @ np.linalg.solve(gram, fitted.products)  # what is left only because of the ridge
        return bool(2 * self._regression.loss(fitted) - removable <= 1e-6 * self._empty_objective)

    def grow(self) -> bool:
        """Go on to the next size. False if no term is of any use."""
        if not self._add():
            return False
        # Where the search is down to noise, searching harder only fits more of that.
        if len(self.terms) > 1 and self._promise.max() > _LEAST_SIGNAL:
            self._untangle(len(self.terms) - 1)
            for _ in range(_REVISIONS):
                if self._staleness.max() >= _STALE:
                    self._revise(int(self._staleness.argmax()), everywhere=False)
            weakest = int(self._strength()[1].argmin())
            self._revise(weakest, everywhere=True)
        return True

    def _untangle(self, place: int) -> None:
        """Two rules may each have a condition that only keeps clear of the other, and neither can drop it alone.

        So shorten this one even at a loss, revise the term that this bears on most, and see whether both do better.
        """
        before, staleness = self._model, self._staleness.copy()
        if not (forms := before.terms[place].shorter_forms()):
            return
        quadratic, residuals = self._without(place)
        shorter = max(forms, key=lambda form: self._gain(residuals, form.values()) - form.price)
        self._model = self._replaced(place, shorter)
        other = int(self._correlations(place).argmax())
        self._revise(other, everywhere=False)
        if _cost(self._model, quadratic) < _cost(before, quadratic):
            self._note_change(place)
            return
        self._model, self._staleness = before, staleness
        for changed in (place, other):
            self._design[changed + 1] = before.terms[changed].values()

    def _add(self) -> bool:
        before, best = self._model, None
        if len(self.design) == len(self._design):
            self._design = resized(self._design, len(self._design) + _ROOM_STEP)
        n_tried = max(_DIRECTIONS, int(np.isinf(self._promise).sum()))
        for count, direction in enumerate(np.argsort(-self._promise, kind="stable").tolist()):
            if best and count >= n_tried:
                break
            quadratic = self._regression.quadratic(self.design, before.fitted, self._directions[direction])
            residuals = self._residuals(quadratic, without=-1)
            proposal = self._best_addition(residuals)
            if self._may_have_interactions[direction] and (not proposal or proposal.score < _CLEAR_SIGNAL):
                interaction = _best([source.best_interaction(residuals, _CLEAR_SIGNAL) for source in self._sources])
                self._may_have_interactions[direction] = interaction is not None
                proposal = interaction or proposal
            self._promise[direction] = proposal.score if proposal else -1e300
            if not proposal:
                continue
            if (proposal.score + proposal.term.price) * quadratic.noise**2 <= _LEAST_USE * self._empty_objective:
                continue
            self._design[len(before.terms) + 1] = proposal.term.values()
            weights = np.concatenate([before.fitted.weights, np.zeros_like(before.fitted.weights[:1])])
            start = Start(weights, before.fitted.gram, changed_line=len(before.terms) + 1)
            model = self._fit([*before.terms, proposal.term], start)
            if not best or _cost(model, quadratic) < _cost(best, quadratic):
                best = model
        if not best:
            return False
        if len(self._directions) > 1:
            self._design[len(best.terms)] = best.terms[-1].values()
        self._model = best
        self._staleness = np.append(self._staleness, 0.0)
        self._note_change(len(before.terms))
        return True

    def _revise(self, place: int, everywhere: bool) -> None:
        term = self.terms[place]
        self._staleness[place] = 0
        quadratic, residuals = self._without(place)
        bar = max(self._gain(residuals, self._design[place + 1]), 0) - term.price + _LEAST_IMPROVEMENT
        if everywhere:
            proposal = self._best_addition(residuals)
        else:
            proposal = _best([source.best_replacement(term, residuals, bar) for source in self._sources])
        if not proposal or proposal.score <= bar or proposal.term == term:
            return
        revised = self._replaced(place, proposal.term)
        if _cost(revised, quadratic) < _cost(self._model, quadratic):
            self._model = revised
            self._note_change(place)
        else:
            self._design[place + 1] = term.values()

    def _without(self, place: int) -> tuple[Quadratic, Residuals]:
        fitted = self._model.fitted
        quadratic = self._regression.quadratic(self.design, fitted, fitted.weights[place + 1])
        return quadratic, self._residuals(quadratic, without=place + 1)

    def _gain(self, residuals: Residuals, values: np.ndarray) -> float:
        return column_gain(residuals, self._rows, values, zero_lanes(len(residuals.lanes), 2))

    def _replaced(self, place: int, term: Term) -> _Model:
        """The model with another term in that place, which the design then holds."""
        line, values = self._design[place + 1], term.values()
        weights = self._model.fitted.weights.copy()
        if np.abs(values - line).sum() > np.abs(line).sum() / 2:
            weights[place + 1] = 0  # too unlike the old term to start from its weight
        line[:] = values
        start = Start(weights, self._model.fitted.gram, changed_line=place + 1)
        return self._fit([*self.terms[:place], term, *self.terms[place + 1 :]], start)

    def _best_addition(self, residuals: Residuals) -> Proposal | None:
        return _best([source.best_addition(residuals) for source in self._sources])

    def _note_change(self, place: int) -> None:
        """A change bears on the terms that go with the changed one, and a little on all."""
        self._staleness += 0.05 + self._correlations(place)
        self._staleness[place] = 0.3

    def _correlations(self, place: int) -> np.ndarray:
        """How closely each other term goes with this one, or against it."""
        gram = self._model.fitted.gram
        covariances = gram[place + 1, 1:] - gram[0, place + 1] * gram[0, 1:] / gram[0, 0]
        deviations = np.sqrt(np.maximum(gram.diagonal()[1:] - gram[0, 1:] ** 2 / gram[0, 0], 1e-300))
        correlations = np.abs(covariances) / (deviations * deviations[place])
        correlations[place] = -1
        return correlations

    def _strength(self) -> tuple[np.ndarray, np.ndarray]:
        """For each term, how precisely its weight is known, and what it gains beside all the others."""
        if not self._strengths or self._strengths[0] is not self._model:
            fitted = self._model.fitted
            precisions = 1 / np.linalg.inv(fitted.gram + self._ridge * np.eye(len(fitted.gram))).diagonal()
            squares = (fitted.weights**2).reshape(len(precisions), -1).sum(axis=1)
            gains = squares * precisions / self._regression.noise(fitted) ** 2
            self._strengths = self._model, precisions[1:], gains[1:]
        return self._strengths[1:]

    def _residuals(self, quadratic: Quadratic, without: int) -> Residuals:
        lanes = self._room.for_terms(len(self.terms) - (without >= 0))
        write_lanes(quadratic, self.design, without, lanes)
        return Residuals(lanes, float(quadratic.gram[0, 0]), self._ridge, self._min_support)

    def _fit(self, terms: list[Term], start: Start) -> _Model:
        ridges = np.full(len(terms) + 1, self._ridge)
        ridges[0] = 0
        fitted = self._regression.fit(self._design[: len(terms) + 1], start, ridges, _ACCURACY)
        penalty = self._ridge * float((fitted.weights[1:] ** 2).sum())
        return _Model(terms, fitted, 2 * self._regression.loss(fitted) + penalty)


def _best(proposals: list[Proposal | None]) -> Proposal | None:
    return max(filter(None, proposals), key=lambda proposal: proposal.score, default=None)


def _cost(model: _Model, quadratic: Quadratic) -> float:
    """What the search lowers, in units of the noise."""
    return model.objective / quadratic.noise**2 + sum(term.price for term in model.terms)

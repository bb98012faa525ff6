"""Finding the best term among all patterns.

The safely pruned walk gives the patterns with the largest |xᵀr|, and those compete by their exact gains. That ranking
favours common patterns, so the most promising single items compete too, however rare. On graphs, each pattern also
competes as a count, as do all single vertices and the commonest subgraphs.
"""

import math
from contextlib import suppress

import numpy as np

from patternwell.bits import list_bits
from patternwell.bitsets import as_mask
from patternwell.data.dataset import Dataset
from patternwell.data.graphs import Graphs
from patternwell.errors import WorkLimit
from patternwell.jit import borrowing
from patternwell.lasso.strongest import StrongestPatterns
from patternwell.lasso.trees.tree import tree_of
from patternwell.models.subset.candidates import Proposal, Term
from patternwell.models.subset.gain import COUNT, CURVATURE, RESIDUAL, Residuals, column_gain
from patternwell.models.subset.lanes import zero_lanes
from patternwell.models.subset.pattern_terms import Count, PatternRule
from patternwell.models.subset.prices import pattern_price
from patternwell.patterns.counting import count_places, count_vertices
from patternwell.patterns.language import language_of, rows_of_codes
from patternwell.patterns.subgraphs import Subgraphs
from patternwell.specs.fits import FitSpec

#: A walk keeps from so many patterns to twice as many.
_QUOTA = 100
_N_SINGLE_ITEMS = 8
_MAX_COUNTED_LABELS = 200


class PatternSpace:
    """What the searches on all rows and on each fold share. None of it depends on the target."""

    def __init__(self, dataset: Dataset, spec: FitSpec, max_bytes: int) -> None:
        self.dataset = dataset
        self.language = language_of(dataset)
        self.admits_single_items = not spec.min_length
        self.strongest = StrongestPatterns(tree_of(dataset, spec, max_bytes), dataset.n_rows, _QUOTA)
        self._counts: dict[bytes, Count | None] = {}
        self.usual_counts = self._usual_counts(dataset) if isinstance(dataset, Graphs) else []

    def walk(self, residual: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """The codes and the rows of the patterns with the largest |xᵀr|. The next walk overwrites the rows."""
        theta = np.zeros(64 * self.dataset.n_words)
        theta[: len(residual)] = residual
        return self.strongest.find(theta, floor=1e-30)

    def price(self, code: np.ndarray) -> float:
        return pattern_price(self.language.length(code), len(self.dataset.items))

    def counted(self, code: np.ndarray, bits: np.ndarray) -> Count | None:
        """None if the pattern cannot be counted, or if no row holds it twice."""
        if not isinstance(self.language, Subgraphs):
            return None
        key = code.tobytes()
        if key not in self._counts:
            rows = np.flatnonzero(as_mask(bits))
            self._counts[key] = None
            with suppress(WorkLimit):
                counts = count_places(self.language, code, rows)
                if counts.max(initial=0) > 1:
                    self._counts[key] = self._count(code, rows, counts)
        return self._counts[key]

    def _count(self, code: np.ndarray, rows: np.ndarray, counts: np.ndarray, hydrogens: int | None = None) -> Count:
        price = self.price(code) + (0 if hydrogens is None else 1)
        rows, counts = rows.astype(np.int32), counts.astype(np.float32)
        return Count(self.language, tuple(code.tolist()), hydrogens, price, rows, counts, self.dataset.n_rows)

    def _usual_counts(self, graphs: Graphs) -> list[Count]:
        """A subgraph that nearly all rows hold says little by being there, and may say much by how often."""
        counts = []
        labels = np.argsort(-graphs.supports, kind="stable")[:_MAX_COUNTED_LABELS]
        for label in labels.tolist() if self.admits_single_items else ():
            kinds = [] if graphs.hydrogens is None else np.unique(graphs.hydrogens[graphs.vertices == label]).tolist()
            for hydrogens in [None, *kinds] if len(kinds) > 1 else [None]:
                own = count_vertices(graphs, label, hydrogens)
                rows = np.flatnonzero(own)
                counts.append(self._count(self.language.single_item(label), rows, own[rows], hydrogens))
        commonest = zip(*self.walk(np.ones(graphs.n_rows)), strict=True)
        return counts + [count for code, bits in commonest if (count := self.counted(code, bits))]


class PatternCandidates:
    def __init__(self, space: PatternSpace) -> None:
        self._space = space
        #: Every count that this search has met. They stay candidates, as no walk ranks them.
        self._counts = dict.fromkeys(space.usual_counts)
        self._packed: tuple[np.ndarray, ...] = ()

    def best_addition(self, residuals: Residuals) -> Proposal | None:
        space, n_rows = self._space, self._space.dataset.n_rows
        codes, bitsets = space.walk(residuals.lanes[0, :, RESIDUAL])
        if space.admits_single_items:
            singles = [space.language.single_item(item) for item in self._promising_items(residuals)]
            codes, bitsets = singles + codes, np.concatenate([rows_of_codes(space.language, singles), bitsets])
        sums, gains = zero_lanes(len(residuals.lanes), 2), np.empty(len(codes))
        _gains_of_rules(residuals, bitsets, np.empty(n_rows, np.int32), np.ones(n_rows, np.float32), sums, gains)
        prices = np.array([space.price(code) for code in codes])
        best = None
        if (at := _first_best(gains - prices)) is not None:
            rule = PatternRule(space.language, tuple(codes[at].tolist()), prices.item(at), bitsets[at].copy(), n_rows)
            best = Proposal(gains[at] - prices[at], rule)
        for code, bits in zip(codes, bitsets, strict=True):
            if count := space.counted(code, bits):
                self._counts.setdefault(count)
        counted = self._best_count(residuals, sums) if self._counts else None
        return counted if counted and (not best or counted.score > best.score) else best

    def best_interaction(self, residuals: Residuals, bar: float) -> Proposal | None:
        """The walk misses none."""
        return None

    def best_replacement(self, term: Term, residuals: Residuals, bar: float) -> Proposal | None:
        """Without the term, the residuals point to its rows, so a whole walk finds its neighbours and prunes much."""
        return self.best_addition(residuals)

    def _promising_items(self, residuals: Residuals) -> list[int]:
        dataset = self._space.dataset
        sums = np.zeros((len(dataset.items), 2))
        _sum_by_item(residuals, dataset.indptr, dataset.indices, sums)
        residual, curvature = sums.T
        new_part = np.maximum(curvature * (1 - curvature / residuals.total_curvature), 0)
        promise = residual**2 / (new_part + residuals.ridge)
        return np.argsort(-promise, kind="stable")[:_N_SINGLE_ITEMS].tolist()

    def _best_count(self, residuals: Residuals, sums: np.ndarray) -> Proposal | None:
        counts = list(self._counts)
        if not self._packed or len(self._packed[-1]) < len(counts):
            self._packed = (
                np.cumsum([0, *(len(count.rows) for count in counts)]),
                np.concatenate([count.rows for count in counts]),
                np.concatenate([count.counts for count in counts]),
                np.array([count.price for count in counts]),
            )
        starts, rows, values, prices = self._packed
        gains = np.empty(len(counts))
        _gains_of_counts(residuals, starts, rows, values, np.empty(self._space.dataset.n_rows, np.float32), sums, gains)
        at = _first_best(gains - prices)
        return None if at is None else Proposal(gains[at] - prices[at], counts[at])


def _first_best(scores: np.ndarray) -> int | None:
    """Of scores that differ only by rounding, the first wins."""
    best = scores.max(initial=-np.inf)
    return int(np.argmax(scores >= best - 1e-3)) if best > -np.inf else None


@borrowing
def _sum_by_item(residuals: Residuals, indptr: np.ndarray, indices: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(indptr) - 1):
        for item in indices[indptr[row] : indptr[row + 1]]:
            sums[np.uint32(item), 0] += residuals.lanes[0, row, RESIDUAL]
            sums[np.uint32(item), 1] += residuals.lanes[0, row, CURVATURE]


@borrowing
def _gains_of_rules(
    residuals: Residuals, bitsets: np.ndarray, rows: np.ndarray, ones: np.ndarray, sums: np.ndarray, gains: np.ndarray
) -> None:
    for at, bits in enumerate(bitsets):
        gains[at] = column_gain(residuals, rows[: list_bits(bits, rows, 0)], ones, sums)
        if sums[0, 1, COUNT] < residuals.min_support:
            gains[at] = -math.inf


@borrowing
def _gains_of_counts(
    residuals: Residuals,
    starts: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    by_row: np.ndarray,
    sums: np.ndarray,
    gains: np.ndarray,
) -> None:
    for at in range(len(gains)):
        support = 0.0
        for entry in range(starts[at], starts[at + 1]):
            by_row[np.uint32(rows[entry])] = counts[entry]
            support += residuals.lanes[0, np.uint32(rows[entry]), COUNT]
        gains[at] = column_gain(residuals, rows[starts[at] : starts[at + 1]], by_row, sums)
        if support < residuals.min_support:
            gains[at] = -math.inf

"""Choosing the list: subgroups that are proved, and that each say something that the others do not.

First each new subgroup is sought among the rows that those before it leave. When there are no more of those, sharper
ones are sought in what the list does not explain, and go before the broad ones that they overlap.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import count
from typing import Generic

import numpy as np

from patternwell.bitsets import as_mask
from patternwell.findings.subgroups.gain import (
    Residuals,
    count_rows,
    gains_of_sums,
    measure_bitsets,
    residuals_of,
)
from patternwell.findings.subgroups.outcomes import Outcome
from patternwell.findings.subgroups.proof import Finding, Prover
from patternwell.findings.subgroups.space import Pattern, Space

#: At least this share of a subgroup's rows are in none before it.
_LEAST_NEW_SHARE = 0.25
#: Those rows make up at least this share of the way from the other uncovered rows to the base. Or else the subgroup
#: would be an earlier one, diluted.
_LEAST_RECOVERY = 0.5


def choose(space: Space[Pattern], outcome: Outcome, alpha: float, size: int) -> list[Finding[Pattern]]:
    return _Chooser(space, outcome, alpha).choose(size)


def new_row_counts(bitsets: list[np.ndarray]) -> Iterator[int]:
    """For each, its rows that are in none before it."""
    covered = np.zeros(1, np.uint64)
    for rows in bitsets:
        yield count_rows(rows & ~covered)
        covered = covered | rows


class _Chooser(Generic[Pattern]):
    def __init__(self, space: Space[Pattern], outcome: Outcome, alpha: float) -> None:
        self._space = space
        self._scores = outcome.scores
        self._prover = Prover(space, outcome, alpha)
        self._start = residuals_of(outcome.scores, self._prover.all_rows)
        self._listed: list[Finding[Pattern]] = []
        self._excesses: list[float] = []  # of the listed

    def choose(self, size: int) -> list[Finding[Pattern]]:
        residuals = self._start
        while residuals and self._extend(residuals, self._last_place) and len(self._listed) < size:
            residuals = residuals_of(self._scores, residuals.uncovered & ~self._listed[-1].rows)
        while 0 < len(self._listed) < size and (residuals := self._unexplained()):
            if not self._extend(residuals, self._place_by_sharpness):
                break
        return self._listed

    def _extend(self, residuals: Residuals, place_of: Callable[[np.ndarray], int | None]) -> bool:
        """List the best candidate that is proved and has a place. One that is not gives way to its shorter forms."""
        queue: list[tuple[float, int, Pattern, np.ndarray]] = []
        met: set[Pattern] = set()
        arrivals = count()

        def enqueue(patterns: list[Pattern], bitsets: np.ndarray) -> None:
            met.update(patterns)
            for at, score in self._worthwhile(patterns, bitsets, residuals):
                heapq.heappush(queue, (-round(score, 6), next(arrivals), patterns[at], bitsets[at]))

        enqueue(*self._space.promising(residuals))
        while queue:
            _, _, pattern, rows = heapq.heappop(queue)
            if place_of(rows) is not None and (finding := self._prover.proved(pattern, rows)):
                for form in (self._completed(finding), finding):
                    if (place := place_of(form.rows)) is not None:
                        self._listed.insert(place, form)
                        self._excesses.insert(place, self._excess(form.rows))
                        return True
            if shorter := [form for form in self._space.shorter_forms(pattern) if form not in met]:
                enqueue(shorter, np.array([self._space.rows(form) for form in shorter]))
        return False

    def _worthwhile(
        self, patterns: list[Pattern], bitsets: np.ndarray, residuals: Residuals
    ) -> Iterator[tuple[int, float]]:
        """Which patterns would add to the list if they were proved, each with its gain less its price."""
        supports, new_rows, totals = measure_bitsets(residuals, bitsets)
        gains = gains_of_sums(residuals.spread, new_rows.astype(float), totals)
        adds_rows = new_rows >= _LEAST_NEW_SHARE * supports
        recovers = totals >= _LEAST_RECOVERY * residuals.shortfall * new_rows
        for at in np.flatnonzero(adds_rows & recovers & (gains > 0)).tolist():
            price = self._space.price(patterns[at], supports.item(at))
            gain_over_the_rest = gains.item(at) / max(1 - new_rows.item(at) / residuals.spread.n_rows, 1e-9)
            if gain_over_the_rest >= price:  # what it adds is no luck either
                yield at, gains.item(at) - price

    def _completed(self, finding: Finding[Pattern]) -> Finding[Pattern]:
        assert self._start
        pattern = self._space.completed(finding.pattern, self._start) if self._listed else finding.pattern
        rows = self._space.rows(pattern)
        if pattern == finding.pattern or self._excess(rows) < self._excess(finding.rows):
            return finding
        return self._prover.proved(pattern, rows) or finding

    def _last_place(self, rows: np.ndarray) -> int | None:
        place = len(self._listed)
        return place if self._each_adds_rows(rows, place) else None

    def _place_by_sharpness(self, rows: np.ndarray) -> int | None:
        """Before the first subgroup that is less sharp. The rows that it adds there must beat the base."""
        excess, new_rows = self._excess(rows), rows
        for place, listed in enumerate(self._listed):
            if self._excesses[place] < excess:
                return place if self._each_adds_rows(rows, place) and self._excess(new_rows) > 0 else None
            new_rows = new_rows & ~listed.rows
        return None

    def _each_adds_rows(self, rows: np.ndarray, place: int) -> bool:
        bitsets = [listed.rows for listed in self._listed]
        bitsets.insert(place, rows)
        counts = zip(new_row_counts(bitsets), map(count_rows, bitsets), strict=True)
        return all(n_new >= _LEAST_NEW_SHARE * support for n_new, support in counts)

    def _excess(self, rows: np.ndarray) -> float:
        """How far their mean score lies above the base. Rounded, so that equal rates compare as equal."""
        assert self._start
        _, counts, totals = measure_bitsets(self._start, rows[None])
        return round(totals.item() / counts.item(), 12)

    def _unexplained(self) -> Residuals | None:
        """Each row's score less the mean of the rows that have the same first subgroup, or none."""
        n_rows, n_listed = len(self._scores), len(self._listed)
        firsts = np.full(n_rows, n_listed)
        for at in reversed(range(n_listed)):
            np.putmask(firsts, as_mask(self._listed[at].rows)[:n_rows], at)
        means = np.bincount(firsts, self._scores) / np.bincount(firsts)
        return residuals_of((self._scores - means[firsts]).round(9), self._prover.all_rows)

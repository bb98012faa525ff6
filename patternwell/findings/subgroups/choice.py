"""Choosing the list: which candidates are proved, and which of those add most to the subgroups before them."""

import heapq
import math
from collections.abc import Iterator
from itertools import count
from typing import Generic, NamedTuple

import numpy as np

from patternwell.findings.subgroups.gain import (
    Residuals,
    as_bitset,
    count_rows,
    gains_of_sums,
    measure_bitsets,
    residuals_of,
)
from patternwell.findings.subgroups.outcomes import Outcome
from patternwell.findings.subgroups.space import Pattern, Space

#: At least this share of a subgroup's rows are in none before it.
_LEAST_NEW_SHARE = 0.25
#: Those rows make up at least this share of the way from the other uncovered rows to the base. Or else the subgroup
#: would be an earlier one, diluted.
_LEAST_RECOVERY = 0.5


class Finding(NamedTuple, Generic[Pattern]):
    pattern: Pattern
    rows: np.ndarray  # a bitset
    n_new_rows: int
    price: float
    log_p_value: float  # adjusted


class Chooser(Generic[Pattern]):
    def __init__(self, space: Space[Pattern], outcome: Outcome, alpha: float) -> None:
        self._space = space
        self._outcome = outcome
        self._log_alpha = math.log(alpha)
        self._all_rows = as_bitset(np.ones(len(outcome.scores), bool))
        self._log_p_values: dict[Pattern, float] = {}

    def findings(self) -> Iterator[Finding[Pattern]]:
        """Each is sought among the rows that those before it leave, and tested on all rows."""
        uncovered = self._all_rows
        while (left := residuals_of(self._outcome.scores, uncovered)) and (finding := self._best_addition(left)):
            yield finding
            uncovered = uncovered & ~finding.rows

    def log_p_value(self, pattern: Pattern, rows: np.ndarray, price: float) -> float:
        """Adjusted, for the weakest of its claims: that it beats all other rows, and those that each condition drops.

        Once a claim fails, the others are not tested.
        """
        weakest = -math.inf
        for wider in self._wider_rows(pattern):
            dropped = wider & ~rows
            if not count_rows(dropped):
                return math.inf
            weakest = max(weakest, self._outcome.log_p_value(rows, dropped) + price)
            if weakest > self._log_alpha:
                break
        return weakest

    def _wider_rows(self, pattern: Pattern) -> Iterator[np.ndarray]:
        yield self._all_rows
        yield from map(self._space.rows, self._space.shorter_forms(pattern))

    def _best_addition(self, residuals: Residuals) -> Finding[Pattern] | None:
        """Candidates are tested best first. One that fails gives way to its shorter forms."""
        queue: list[tuple[float, int, Finding[Pattern]]] = []
        met: set[Pattern] = set()
        arrivals = count()

        def enqueue(patterns: list[Pattern], bitsets: np.ndarray) -> None:
            met.update(patterns)
            for score, candidate in self._additions(patterns, bitsets, residuals):
                heapq.heappush(queue, (-round(score, 6), next(arrivals), candidate))

        enqueue(*self._space.promising(residuals))
        while queue:
            _, _, candidate = heapq.heappop(queue)
            pattern = candidate.pattern
            if pattern not in self._log_p_values:
                self._log_p_values[pattern] = self.log_p_value(pattern, candidate.rows, candidate.price)
            if self._log_p_values[pattern] <= self._log_alpha:
                return candidate._replace(rows=candidate.rows.copy(), log_p_value=self._log_p_values[pattern])
            if shorter := [form for form in self._space.shorter_forms(pattern) if form not in met]:
                enqueue(shorter, np.array([self._space.rows(form) for form in shorter]))
        return None

    def _additions(
        self, patterns: list[Pattern], bitsets: np.ndarray, residuals: Residuals
    ) -> Iterator[tuple[float, Finding[Pattern]]]:
        """The patterns that would add to the list, still untested, each with its gain less its price."""
        supports, new_rows, totals = measure_bitsets(residuals, bitsets)
        gains = gains_of_sums(residuals.spread, new_rows.astype(float), totals)
        adds_rows = new_rows >= _LEAST_NEW_SHARE * supports
        recovers = totals >= _LEAST_RECOVERY * residuals.shortfall * new_rows
        for at in np.flatnonzero(adds_rows & recovers & (gains > 0)).tolist():
            gain, n_new = gains.item(at), new_rows.item(at)
            price = self._space.price(patterns[at], supports.item(at))
            # Against the other uncovered rows, the new ones must pay the price by themselves.
            if gain >= price * (1 - n_new / residuals.spread.n_rows):
                yield gain - price, Finding(patterns[at], bitsets[at], n_new, price, math.inf)

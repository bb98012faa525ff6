"""Choosing the list: subgroups that are proved, and that each say something that the others do not.

First each new subgroup is sought among the rows that those before it leave. When there are no more of those, sharper
ones are sought in what the list does not explain, and go before the broad ones that they overlap.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import count
from typing import Generic

import numpy as np

from patternwell.findings.subgroups.gain import (
    Residuals,
    as_mask,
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
#: The share of its price that a subgroup pays with what it adds: new rows, or a sharper view of listed ones.
_PAID_BY_NEW_ROWS, _PAID_BY_SHARPNESS = 0.5, 1.0


def choose(space: Space[Pattern], outcome: Outcome, alpha: float, size: int) -> list[Finding[Pattern]]:
    return _Chooser(space, outcome, alpha).choose(size)


def new_row_counts(findings: list[Finding[Pattern]]) -> Iterator[int]:
    """For each subgroup, its rows that are in none before it."""
    covered = np.zeros(1, np.uint64)
    for finding in findings:
        yield count_rows(finding.rows & ~covered)
        covered = covered | finding.rows


class _Chooser(Generic[Pattern]):
    def __init__(self, space: Space[Pattern], outcome: Outcome, alpha: float) -> None:
        self._space = space
        self._scores = outcome.scores
        self._prover = Prover(space, outcome, alpha)
        self._start = residuals_of(outcome.scores, self._prover.all_rows)
        self._listed: list[Finding[Pattern]] = []
        self._mean_scores: dict[Pattern, float] = {}

    def choose(self, size: int) -> list[Finding[Pattern]]:
        residuals = self._start
        while residuals and self._extend(residuals, _PAID_BY_NEW_ROWS, self._appended) and len(self._listed) < size:
            residuals = residuals_of(self._scores, residuals.uncovered & ~self._listed[-1].rows)
        while 0 < len(self._listed) < size and (residuals := self._unexplained()):
            if not self._extend(residuals, _PAID_BY_SHARPNESS, self._inserted):
                break
        return self._listed

    def _extend(
        self, residuals: Residuals, paid: float, placed: Callable[[Finding[Pattern]], list[Finding[Pattern]] | None]
    ) -> bool:
        """List the best candidate that is proved and has a place. One that is not gives way to its shorter forms."""
        queue: list[tuple[float, int, Pattern, np.ndarray]] = []
        met: set[Pattern] = set()
        arrivals = count()

        def enqueue(patterns: list[Pattern], bitsets: np.ndarray) -> None:
            met.update(patterns)
            for at, score in self._worthwhile(patterns, bitsets, residuals, paid):
                heapq.heappush(queue, (-round(score, 6), next(arrivals), patterns[at], bitsets[at]))

        enqueue(*self._space.promising(residuals))
        while queue:
            _, _, pattern, rows = heapq.heappop(queue)
            finding = self._prover.proved(pattern, rows)
            longer = placed(self._completed(finding)) if finding else None
            if longer and _each_adds_rows(longer):
                self._listed = longer
                return True
            if shorter := [form for form in self._space.shorter_forms(pattern) if form not in met]:
                enqueue(shorter, np.array([self._space.rows(form) for form in shorter]))
        return False

    def _worthwhile(
        self, patterns: list[Pattern], bitsets: np.ndarray, residuals: Residuals, paid: float
    ) -> Iterator[tuple[int, float]]:
        """Which patterns would add to the list if they were proved, each with its gain less its price."""
        supports, new_rows, totals = measure_bitsets(residuals, bitsets)
        gains = gains_of_sums(residuals.spread, new_rows.astype(float), totals)
        adds_rows = new_rows >= _LEAST_NEW_SHARE * supports
        recovers = totals >= _LEAST_RECOVERY * residuals.shortfall * new_rows
        for at in np.flatnonzero(adds_rows & recovers & (gains > 0)).tolist():
            price = self._space.price(patterns[at], supports.item(at))
            gain_over_the_rest = gains.item(at) / max(1 - new_rows.item(at) / residuals.spread.n_rows, 1e-9)
            if gain_over_the_rest >= paid * price:
                yield at, gains.item(at) - price

    def _completed(self, finding: Finding[Pattern]) -> Finding[Pattern]:
        assert self._start
        pattern = self._space.completed(finding.pattern, self._start) if self._listed else finding.pattern
        if pattern == finding.pattern:
            return finding
        return self._prover.proved(pattern, self._space.rows(pattern)) or finding

    def _appended(self, finding: Finding[Pattern]) -> list[Finding[Pattern]]:
        return [*self._listed, finding]

    def _inserted(self, finding: Finding[Pattern]) -> list[Finding[Pattern]] | None:
        """Before the first subgroup that is less sharp, if there is one."""
        for at, listed in enumerate(self._listed):
            if self._mean_score(listed) < self._mean_score(finding):
                return [*self._listed[:at], finding, *self._listed[at:]]
        return None

    def _mean_score(self, finding: Finding[Pattern]) -> float:
        if finding.pattern not in self._mean_scores:
            assert self._start
            _, counts, totals = measure_bitsets(self._start, finding.rows[None])
            self._mean_scores[finding.pattern] = round(totals.item() / counts.item(), 12)
        return self._mean_scores[finding.pattern]

    def _unexplained(self) -> Residuals | None:
        """Each row's score less the mean of the rows that have the same first subgroup, or none."""
        n_rows, n_listed = len(self._scores), len(self._listed)
        firsts = np.full(n_rows, n_listed)
        for at in reversed(range(n_listed)):
            np.putmask(firsts, as_mask(self._listed[at].rows)[:n_rows], at)
        means = np.bincount(firsts, self._scores) / np.bincount(firsts)
        return residuals_of((self._scores - means[firsts]).round(9), self._prover.all_rows)


def _each_adds_rows(findings: list[Finding[Pattern]]) -> bool:
    counts = zip(new_row_counts(findings), findings, strict=True)
    return all(n_new >= _LEAST_NEW_SHARE * finding.support for n_new, finding in counts)

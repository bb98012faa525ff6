"""The test of a subgroup, which is the same for every kind of data and target.

A subgroup claims to beat all other rows, and for each of its conditions, to beat the rows that only this condition
drops. Its raw p-value is that of its weakest claim, so it is valid as soon as any one claim is false, whatever else is
true. It must pass at the subgroup's own share of `alpha`. The shares sum to at most 1 and ignore the target, so the
chance that any false subgroup passes is at most `alpha`, however the search came by it.
"""

import math
from collections.abc import Iterator
from typing import Generic, NamedTuple

import numpy as np

from patternwell.bitsets import as_bitset
from patternwell.findings.subgroups.gain import count_rows
from patternwell.findings.subgroups.outcomes import Outcome
from patternwell.findings.subgroups.space import Pattern, Space


class Finding(NamedTuple, Generic[Pattern]):
    pattern: Pattern
    rows: np.ndarray  # a bitset
    support: int
    price: float
    log_p_value: float  # adjusted


class Prover(Generic[Pattern]):
    def __init__(self, space: Space[Pattern], outcome: Outcome, alpha: float) -> None:
        self.all_rows = as_bitset(np.ones(len(outcome.scores), bool))
        self._space = space
        self._outcome = outcome
        self._log_alpha = math.log(alpha)
        self._log_p_values: dict[Pattern, float] = {}

    def proved(self, pattern: Pattern, rows: np.ndarray) -> Finding[Pattern] | None:
        support = count_rows(rows)
        price = self._space.price(pattern, support)
        if pattern not in self._log_p_values:
            self._log_p_values[pattern] = self._log_p_value(pattern, rows, price)
        if self._log_p_values[pattern] > self._log_alpha:
            return None
        return Finding(pattern, rows.copy(), support, price, self._log_p_values[pattern])

    def _log_p_value(self, pattern: Pattern, rows: np.ndarray, price: float) -> float:
        """Once a claim fails, the others are not tested."""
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
        yield self.all_rows
        yield from map(self._space.rows, self._space.shorter_forms(pattern))

"""The subgroups of a table: one condition on each of a few raw columns, found by a beam search."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial, reduce
from itertools import compress, islice

import numpy as np

from patternwell.bitsets import as_bitset
from patternwell.data.tables.raw import CategoryColumn, NumberColumn
from patternwell.findings.subgroups.gain import Residuals, measure_bitsets
from patternwell.findings.subgroups.space import size_price
from patternwell.findings.subgroups.table_bins import ColumnBins, bin_column
from patternwell.findings.subgroups.table_scan import MAX_SET, MISSING, ONE_CUT, BinnedTable, best_conditions
from patternwell.models.subset.table_terms import Condition, Rule
from patternwell.specs.languages import Description

#: In the order of their columns.
Conditions = tuple[Condition, ...]

#: So many subgroups of each length are narrowed further, and each by its best conditions on so many columns.
_BEAM_WIDTH = 8
#: The best few of each length have each condition chosen again, given the others.
_N_REFITTED = 2
_CACHE_BYTES = 2**27


class TableSpace:
    def __init__(self, columns: Sequence[NumberColumn | CategoryColumn], n_rows: int, max_length: int) -> None:
        by_column = np.empty((len(columns), n_rows), np.uint16)
        self.columns: list[NumberColumn | CategoryColumn] = []
        self.bins: list[ColumnBins] = []
        for column in columns:
            bins = bin_column(column, by_column[len(self.bins)])
            if bins.has_conditions:
                self.columns.append(column)
                self.bins.append(bins)
        n_columns = len(self.columns)
        n_bins = np.array([bins.n_bins for bins in self.bins], np.int64)
        self._table = BinnedTable(
            bins=np.ascontiguousarray(by_column[:n_columns].T),
            n_bins=n_bins,
            starts=np.cumulative_sum(n_bins + 2, include_initial=True),
            is_numeric=np.array([bool(bins.edges) for bins in self.bins], bool),
            prices=np.array([bins.prices for bins in self.bins]).reshape(n_columns, MAX_SET + 1),
        )
        self._max_length = min(max_length, n_columns)
        self._length_prices = {
            length: size_price(length, self._max_length) + math.log(math.comb(n_columns, length))
            for length in range(1, self._max_length + 1)
        }
        self._all_rows = as_bitset(np.ones(n_rows, bool))
        self._holders = lru_cache(_CACHE_BYTES // self._all_rows.nbytes)(partial(_rows_holding, self.columns))

    def price(self, pattern: Conditions, support: int) -> float:
        """That of a length, of so many columns among all, and of a condition on each."""
        return self._length_prices[len(pattern)] + sum(condition.price for condition in pattern)

    def rows(self, pattern: Conditions) -> np.ndarray:
        return reduce(np.bitwise_and, map(self._holders, pattern)) if pattern else self._all_rows

    def shorter_forms(self, pattern: Conditions) -> list[Conditions]:
        """Each end of an interval must earn its place too."""
        forms = []
        for at, condition in enumerate(pattern):
            before, after = pattern[:at], pattern[at + 1 :]
            if before or after:
                forms.append(before + after)
            if math.isfinite(condition.low) and math.isfinite(condition.high):
                price = self.bins[condition.column].prices[ONE_CUT]
                forms.append((*before, condition._replace(low=-math.inf, price=price), *after))
                forms.append((*before, condition._replace(high=math.inf, price=price), *after))
        return forms

    def completed(self, pattern: Conditions, start: Residuals) -> Conditions:
        for at in range(len(pattern)):
            own, before, after = pattern[at], pattern[:at], pattern[at + 1 :]
            if not own.codes:
                continue
            column, bins = own.column, self.bins[own.column]
            others = self.rows(before + after)
            best = best_conditions(self._table, start, others)
            members = np.array([others & self._holders(own._replace(codes=(code,))) for code in own.codes])
            codes = set(compress(own.codes, measure_bitsets(start, members)[2] > 0))
            codes.update(bins.codes[chosen] for chosen in best.bins[column, : best.sizes[column]])
            if 0 < len(codes) <= MAX_SET:
                pattern = (*before, own._replace(price=bins.prices[len(codes)], codes=tuple(sorted(codes))), *after)
        return pattern

    def describe(self, pattern: Conditions) -> Description:
        rule = Rule(self.columns, pattern).describe()
        return {"text": rule["text"], "conditions": rule["conditions"]}

    def promising(self, residuals: Residuals) -> tuple[list[Conditions], np.ndarray]:
        narrowed: dict[Conditions, dict[Conditions, float]] = {}

        def narrow(parent: Conditions) -> dict[Conditions, float]:
            if parent not in narrowed:
                narrowed[parent] = self._narrowings(parent, residuals)
            return narrowed[parent]

        found: list[Conditions] = []
        beam: list[Conditions] = [()]
        for _ in range(self._max_length):
            scores: dict[Conditions, float] = {}
            for parent in beam:
                scores |= narrow(parent)
            for pattern in _best_on_distinct_columns(scores)[:_N_REFITTED]:
                for at in range(len(pattern)):
                    scores |= narrow(pattern[:at] + pattern[at + 1 :])
            ranked = _best_on_distinct_columns(scores)
            found += ranked[: 4 * _BEAM_WIDTH]
            beam = ranked[:_BEAM_WIDTH]
        found = list(dict.fromkeys(found + self._single_categories(narrow(()))))
        bitsets = np.array([self.rows(pattern) for pattern in found], np.uint64)
        return found, bitsets.reshape(len(found), len(self._all_rows))

    def _single_categories(self, patterns: Iterable[Conditions]) -> list[Conditions]:
        """Of the best patterns of one condition. A set may fail to add rows where one of its members does."""
        return [
            (condition._replace(price=self.bins[condition.column].prices[1], codes=(code,)),)
            for (condition,) in islice(patterns, _BEAM_WIDTH)
            for code in condition.codes
        ]

    def _narrowings(self, parent: Conditions, residuals: Residuals) -> dict[Conditions, float]:
        """The parent with one more condition, on each of the best columns, and its gain less its conditions' prices."""
        best = best_conditions(self._table, residuals, self.rows(parent))
        for condition in parent:
            best.scores[condition.column] = -math.inf
        paid = sum(condition.price for condition in parent)
        children = {}
        for column in np.argsort(-best.scores, kind="stable")[: _BEAM_WIDTH if parent else None].tolist():
            score = best.scores.item(column)
            if score == -math.inf:
                break
            condition = self._condition(column, best.sizes.item(column), best.bins[column].tolist())
            children[tuple(sorted((*parent, condition)))] = score - paid
        return children

    def _condition(self, column: int, size: int, chosen: list[int]) -> Condition:
        bins = self.bins[column]
        if size == MISSING:
            return Condition(column, bins.prices[size], missing=True)
        if bins.edges:
            return Condition(column, bins.prices[size], low=bins.edges[chosen[0]], high=bins.edges[chosen[1]])
        return Condition(column, bins.prices[size], codes=tuple(sorted(bins.codes[at] for at in chosen[:size])))


def _rows_holding(columns: list[NumberColumn | CategoryColumn], condition: Condition) -> np.ndarray:
    return as_bitset(condition.holds(columns[condition.column]))


def _best_on_distinct_columns(scores: dict[Conditions, float]) -> list[Conditions]:
    """Best first. Variants of one subgroup with other cuts would fill the beam."""
    best: dict[tuple[int, ...], Conditions] = {}
    for pattern in sorted(scores, key=scores.__getitem__, reverse=True):
        best.setdefault(tuple(condition.column for condition in pattern), pattern)
    return list(best.values())

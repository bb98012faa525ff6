"""Finding the best term of a table: a search in bins, whose winner is then polished on the raw values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from patternwell.data.tables.binning import shortest_between
from patternwell.data.tables.raw import CategoryColumn, NumberColumn
from patternwell.models.subset import rule_search
from patternwell.models.subset.binning import CategoryBins, NumberBins, bin_table
from patternwell.models.subset.candidates import Proposal, Term
from patternwell.models.subset.cuts import polished_cut
from patternwell.models.subset.gain import Residuals, column_gain
from patternwell.models.subset.lanes import zero_lanes
from patternwell.models.subset.rule_search import Effort
from patternwell.models.subset.table_terms import Condition, Ramp, Rule

#: A wider beam finds rules that fit the training rows better, and new rows no better.
_BEAM_WIDTH = 2
_N_KNOTS = 12
#: The search for interactions tries at most so many pairs of columns, from the first column on.
_MAX_PAIRS = 10_000


class SearchTable:
    """What the searches on all rows and on each fold share. They run one at a time."""

    def __init__(
        self, columns: Sequence[NumberColumn | CategoryColumn], row_weights: np.ndarray, max_length: int, n_blocks: int
    ) -> None:
        self.columns = list(columns)
        self.max_length = min(max_length, len(columns))
        self.binned, self.bins = bin_table(columns, row_weights)
        self.beam = rule_search.new_beam(self.binned, self.max_length, _BEAM_WIDTH, n_blocks)
        self.sums = zero_lanes(n_blocks, 2)
        self.ones = np.ones(len(row_weights), np.float32)
        n_halved = min(len(columns), _MAX_PAIRS // len(columns)) if self.max_length > 1 else 0
        self.halves = [half for number in range(n_halved) if (half := self._half(number))]

    def _half(self, number: int) -> Condition | None:
        """The upper half of a column of numbers, or the commonest category."""
        bins, price = self.bins[number], float(self.binned.columns[number]["price"])
        if isinstance(bins, CategoryBins):
            return Condition(number, price, codes=(bins.commonest,)) if len(bins.codes) > 1 else None
        return Condition(number, price, low=bins.edges.item(max(bins.middle, 1))) if len(bins.centres) > 1 else None


class TableCandidates:
    def __init__(self, table: SearchTable, training: np.ndarray) -> None:
        self._table = table
        self._training = training
        self._rows = np.flatnonzero(training).astype(np.int32)

    def best_addition(self, residuals: Residuals) -> Proposal | None:
        effort = Effort(n_levels=self._table.max_length, width=_BEAM_WIDTH, n_knots=_N_KNOTS)
        found = self._extended((), effort, residuals, -math.inf)
        return found and self._polished(found, (), residuals)

    def best_interaction(self, residuals: Residuals, bar: float) -> Proposal | None:
        """Look within one half of each column in turn."""
        best = None
        for half in self._table.halves:
            if found := self._extended((half,), Effort(n_levels=1, width=1, n_knots=0), residuals, bar):
                best, bar = found, found.score
        if not best:
            return None
        best = self._polished(best, (), residuals)
        return self.best_replacement(best.term, residuals, bar) or best

    def best_replacement(self, term: Term, residuals: Residuals, bar: float) -> Proposal | None:
        """Search again from each shorter form of a rule, and from the rule itself. A ramp can become any plain term."""
        starts: list[tuple[Condition, ...]] = []
        if isinstance(term, Rule):
            conditions = term.conditions
            starts = [term.without(at).conditions for at in range(len(conditions))]
            if len(conditions) < self._table.max_length:
                starts.append(conditions)
        elif isinstance(term, Ramp):
            starts = [()]
        best = None
        kept: tuple[Condition, ...] = ()
        for start in starts:
            effort = Effort(n_levels=1, width=1, n_knots=0 if start else 2 * _N_KNOTS)
            if found := self._extended(start, effort, residuals, bar):
                best, kept, bar = found, start, found.score
        return best and self._polished(best, kept, residuals)

    def _extended(
        self, start: tuple[Condition, ...], effort: Effort, residuals: Residuals, bar: float
    ) -> Proposal | None:
        """The best of a rule and of those with more conditions, if its score is above `bar`."""
        table, beam = self._table, self._table.beam
        rule, rows, best = Rule(table.columns, start), self._rows, None
        if start:
            rows = np.flatnonzero(rule.holds() & self._training).astype(np.int32)
            score = column_gain(residuals, rows, table.ones, self._sums(residuals)) - rule.price
            if score > bar:
                best, bar = Proposal(score, rule), score
        beam.used[:] = False
        for one in start:
            beam.used[one.column] = True
        found = rule_search.search(table.binned, residuals, rows, effort, beam)
        if found >= 0 and (score := beam.rules.flat[found]["score"] - rule.price) > bar:
            best, bar = Proposal(score, Rule(table.columns, start + self._conditions(found))), score
        if beam.ramp["score"] > bar:
            ramp = self._with_best_ends(self._ramp(), residuals)  # on the raw values, it may gain less than in bins
            if ramp.score > bar:
                return ramp
        return best

    def _conditions(self, found: int) -> tuple[Condition, ...]:
        """Of a rule in the beam."""
        beam, conditions = self._table.beam, []
        level, place = divmod(found, beam.rules.shape[1])
        while level >= 0:
            rule = beam.rules[level, place]
            price = rule["price"] - (beam.rules[level - 1, rule["parent"]]["price"] if level else 0)
            conditions.append(self._condition(int(rule["column"]), float(price), beam.members[level, place]))
            level, place = level - 1, rule["parent"]
        return tuple(reversed(conditions))

    def _condition(self, column: int, price: float, members: np.ndarray) -> Condition:
        bins, chosen = self._table.bins[column], np.flatnonzero(members)
        if chosen[0] == self._table.binned.columns[column]["n_bins"]:
            return Condition(column, price, missing=True)
        if isinstance(bins, CategoryBins):
            return Condition(column, price, codes=tuple(bins.codes[chosen].tolist()))
        return Condition(column, price, low=bins.edges.item(chosen[0]), high=bins.edges.item(chosen[-1] + 1))

    def _ramp(self) -> Ramp:
        found = self._table.beam.ramp
        number = int(found["column"])
        column, bins = self._table.columns[number], self._table.bins[number]
        assert isinstance(column, NumberColumn)
        assert isinstance(bins, NumberBins)
        low, high, median = (_round_within(bins, b) for b in (found["low_bin"], found["high_bin"], bins.middle))
        return Ramp(column, number, float(found["price"]), low, high, median)

    def _polished(self, found: Proposal, kept: tuple[Condition, ...], residuals: Residuals) -> Proposal:
        term = found.term
        if not isinstance(term, Rule):
            return found
        conditions = list(term.conditions)
        for at in range(len(kept), len(conditions)):
            for end in ("low", "high"):
                if math.isfinite(getattr(conditions[at], end)):
                    conditions[at] = self._with_best_cut(conditions, at, end, residuals)
        return Proposal(found.score, replace(term, conditions=tuple(conditions)))

    def _with_best_cut(self, conditions: list[Condition], at: int, end: str, residuals: Residuals) -> Condition:
        table, own = self._table, conditions[at]
        column, bins = table.columns[own.column], table.bins[own.column]
        assert isinstance(column, NumberColumn)
        assert isinstance(bins, NumberBins)
        edge = int(np.searchsorted(bins.edges, getattr(own, end)))
        opened = own._replace(low=-math.inf) if end == "low" else own._replace(high=math.inf)
        within = Rule(table.columns, (*conditions[:at], opened, *conditions[at + 1 :])).holds() & self._training
        cut = polished_cut(
            column.values, bins, edge, end == "low", within, residuals, table.ones, self._sums(residuals)
        )
        return own._replace(low=cut) if end == "low" else own._replace(high=cut)

    def _with_best_ends(self, ramp: Ramp, residuals: Residuals) -> Proposal:
        """A ramp that ends in an outer bin may do better if it goes on to the last value."""
        bins = self._table.bins[ramp.column]
        assert isinstance(bins, NumberBins)
        wider_ends = {}
        if bins.bottoms[0] < ramp.low <= bins.tops[0]:
            wider_ends["low"] = _round_outwards(np.nanmin(ramp.source.values), ramp.high)
        if bins.bottoms[-1] <= ramp.high < bins.tops[-1]:
            wider_ends["high"] = _round_outwards(np.nanmax(ramp.source.values), ramp.low)
        unshrunk = residuals._replace(ridge=0.0)  # the ridge weighs more on a wider ramp
        gain = self._gain(ramp, unshrunk) if wider_ends else 0.0
        for end, value in wider_ends.items():
            wider = replace(ramp, low=value) if end == "low" else replace(ramp, high=value)
            if math.isfinite(value) and (wider_gain := self._gain(wider, unshrunk)) >= gain * (1 - 1e-5):
                ramp, gain = wider, wider_gain
        return Proposal(self._gain(ramp, residuals) - ramp.price, ramp)

    def _gain(self, ramp: Ramp, residuals: Residuals) -> float:
        return column_gain(residuals, self._rows, ramp.values(), self._sums(residuals))

    def _sums(self, residuals: Residuals) -> np.ndarray:
        return self._table.sums[: len(residuals.lanes)]


def _round_within(bins: NumberBins, b: int) -> float:
    """A short number for a bin's values."""
    centre = bins.centres[b]
    return _round_near(centre, reach=min(centre - bins.bottoms[b], bins.tops[b] - centre))


@lru_cache(maxsize=1024)
def _round_near(centre: float, reach: float) -> float:
    return shortest_between(np.nextafter(centre - reach, -np.inf), centre + reach)


@lru_cache(maxsize=1024)
def _round_outwards(end: float, other_end: float) -> float:
    """A short number at or just beyond one end of a range."""
    if not math.isfinite(end):
        return end
    beyond = end + (end / 50 - other_end / 50)
    low, high = sorted((end, beyond))
    return shortest_between(np.nextafter(low, -np.inf), high)

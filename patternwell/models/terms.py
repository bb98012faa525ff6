"""The values that a model's terms have in rows.

A term is a `rule`, which a row holds or not; a `ramp`, a column of numbers clipped to a range; or a `count` of the
places where a subgraph lies. Terms of format 1 are all rules, and say no `kind`.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from patternwell.bitsets import as_bitset
from patternwell.data.dataset import Dataset
from patternwell.data.graphs import Graphs
from patternwell.data.tables.raw import CategoryColumn, NumberColumn, raw_columns
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.jit import borrowing
from patternwell.patterns.counting import count_described
from patternwell.patterns.language import rows_of_descriptions
from patternwell.simd import spread
from patternwell.specs.base import JsonObject


class TermValues:
    def __init__(self, terms: Sequence[JsonObject], dataset: Dataset) -> None:
        self._dataset = dataset
        #: By term: the rows where it adds something to the start, as a bitset.
        self.covers = np.zeros((len(terms), dataset.n_words), np.uint64)
        #: By term, for those that are no rules: its value in each row.
        self.numbers: dict[int, np.ndarray] = {}
        patterns = {}
        for at, term in enumerate(terms):
            kind = term.get("kind", "rule")
            if kind == "rule" and term.keys() & {"items", "sequence", "graph"}:
                patterns[at] = term
            elif kind == "rule":
                self.covers[at] = as_bitset(np.logical_and.reduce([self._holds(test) for test in term["conditions"]]))
            else:
                self.numbers[at] = self._numbers(kind, term)
                self.covers[at] = as_bitset(self.numbers[at] != term.get("min", 0))
        if patterns:
            self.covers[list(patterns)] = rows_of_descriptions(dataset, list(patterns.values()))

    def weighted_sum(self, coefficients: np.ndarray) -> np.ndarray:
        of_rules = coefficients.copy()
        of_rules[list(self.numbers)] = 0
        total = sum_of_rules(of_rules, self.covers, self._dataset.n_rows)
        for at, values in self.numbers.items():
            total += coefficients[at] * values
        return total

    def _numbers(self, kind: str, term: JsonObject) -> np.ndarray:
        if kind == "count" and isinstance(self._dataset, Graphs):
            return count_described(self._dataset, term).astype(float)
        if kind == "ramp" and isinstance(column := self._column(term), NumberColumn):
            return np.nan_to_num(column.values.clip(term["min"], term["max"]), nan=term["fill"])
        raise InvalidFile(f"The term {term['text']!r}, of the kind {kind!r}, does not fit these rows.")

    def _holds(self, test: JsonObject) -> np.ndarray:
        column = self._column(test)
        if test.get("missing"):
            return column.codes < 0 if isinstance(column, CategoryColumn) else np.isnan(column.values)
        wanted = test.get("values") or ([] if test["value"] is None else [test["value"]])
        if isinstance(column, CategoryColumn) != bool(wanted):
            raise InvalidSpec(f"The column {test['column']!r} has another type in these rows than in the model.")
        if isinstance(column, CategoryColumn):
            return np.array([*(level in wanted for level in column.levels), False])[column.codes]
        above = column.values >= (-math.inf if test["min"] is None else test["min"])
        return above if test["max"] is None else above & (column.values < test["max"])

    def _column(self, subject: JsonObject) -> NumberColumn | CategoryColumn:
        try:
            return self._columns[subject["column"], subject["part"]]
        except KeyError:
            raise InvalidSpec(f"The model needs the column {subject['column']!r}, which these rows lack.") from None

    @cached_property
    def _columns(self) -> dict[tuple[str, str | None], NumberColumn | CategoryColumn]:
        return {(column.name, column.part): column for column in raw_columns(self._dataset)}


def columns_used(terms: Sequence[JsonObject]) -> set[str]:
    subjects = [subject for term in terms for subject in (term, *term.get("conditions", ()))]
    return {subject["column"] for subject in subjects if "column" in subject}


def sum_of_rules(coefficients: np.ndarray, covers: ArrayLike, n_rows: int) -> np.ndarray:
    """For each row, the sum of the coefficients of the rules whose bitsets hold it."""
    n_words = -(-n_rows // 64)
    total = np.zeros(64 * n_words)
    bitsets = np.asarray(covers, np.uint64).reshape(len(coefficients), n_words)
    _add_rules(bitsets, np.arange(len(coefficients), dtype=np.int32), coefficients, total)
    return total[:n_rows]


@borrowing
def _add_rules(bitsets: np.ndarray, rules: np.ndarray, coefficients: np.ndarray, total: np.ndarray) -> None:
    for word in range(bitsets.shape[1]):
        spread(bitsets, word, rules, coefficients, total[64 * word :])

"""A table's columns as they were before they became items."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from patternwell.data.dataset import Dataset
from patternwell.data.raw_values import RawValues, Subject
from patternwell.specs.base import JsonObject
from patternwell.specs.columns import Column

FLAG_LEVELS = ("false", "true")
#: A table of more flags than this is baskets by another name, and mostly false.
_MANY_FLAGS = 200
_AnyDataset = TypeVar("_AnyDataset", bound=Dataset)


class NumberColumn(NamedTuple):
    name: str
    part: str | None  # "hour", of a column of dates
    values: NDArray[np.float64]  # NaN where missing


class CategoryColumn(NamedTuple):
    name: str
    part: str | None  # "year", "month" or "weekday", of a column of dates
    levels: tuple[str, ...]
    codes: NDArray[np.int32]  # -1 where missing


def raw_columns(dataset: Dataset) -> list[NumberColumn | CategoryColumn]:
    """The columns that give items, in the table's order. Data that is no table has none.

    Numbers are views of the dataset's own array, so do not write to them.
    """
    if not is_table(dataset):
        return []
    raw = dataset.raw or _no_values(dataset)
    lines = {subject: line for line, subject in enumerate(raw.subjects)}
    items = _ItemsBySubject(dataset)
    found: list[NumberColumn | CategoryColumn] = []
    for column in dataset.columns:
        for subject in subjects_of(column):
            line = lines.get(subject)
            if column.type == "number" or subject.part == "hour":
                found.append(NumberColumn(*subject, items.numbers(subject) if line is None else raw.values[line]))
            elif line is not None:
                codes = np.nan_to_num(raw.values[line], nan=-1).astype(np.int32)
                found.append(CategoryColumn(*subject, raw.levels.get(line, FLAG_LEVELS), codes))
            elif column.type == "flag":
                found.append(items.flag(subject))
            else:
                found.append(items.category(subject))
    return found


def is_table(dataset: Dataset) -> bool:
    return bool(dataset.columns) and dataset.format != "libsvm"


def is_baskets(dataset: Dataset) -> bool:
    """Whether the items say more than the columns, if there are any."""
    used = [column.type for column in dataset.columns if column.gives_items]
    return not is_table(dataset) or (dataset.kind == "itemsets" and used.count("flag") == len(used) > _MANY_FLAGS)


def subjects_of(column: Column) -> list[Subject]:
    if not column.gives_items:
        return []
    if column.type == "date":
        return [Subject(column.name, part) for part in column.parts or ()]
    return [Subject(column.name)]


def with_covariates(dataset: _AnyDataset, table: Dataset) -> _AnyDataset:
    """The dataset with the columns of a table of the same rows beside it. They give it no items."""
    columns = raw_columns(table)
    values = np.empty((len(columns), table.n_rows))
    levels = {}
    for line, column in enumerate(columns):
        if isinstance(column, NumberColumn):
            values[line] = column.values
        else:
            values[line] = np.where(column.codes < 0, np.nan, column.codes)
            levels[line] = column.levels
    subjects = tuple(Subject(column.name, column.part) for column in columns)
    return replace(dataset, columns=table.columns, raw=RawValues(subjects, values, levels))


def with_raw_values_of(dataset: Dataset, again: Dataset | None) -> Dataset:
    """A table that has no raw values, with those of a second reading of its file, if that gives the very same rows.

    Otherwise its bins stand for its numbers.
    """
    is_same = (
        again is not None
        and again.items == dataset.items
        and np.array_equal(again.indptr, dataset.indptr)
        and np.array_equal(again.indices, dataset.indices)
    )
    return replace(dataset, raw=again.raw if again and is_same else _no_values(dataset))


def _no_values(dataset: Dataset) -> RawValues:
    return RawValues((), np.empty((0, dataset.n_rows)), {})


class _ItemsBySubject:
    """Reads columns back from the items, which hold all there is to know of a category."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._tests: dict[Subject, dict[int, JsonObject]] = defaultdict(dict)
        for number, item in enumerate(dataset.items):
            if test := dataset.conditions.get(item):
                self._tests[Subject(test["column"], test["part"])][number] = test
        self._starts = self._rows = np.empty(0, np.int32)

    def _holders(self, item: int) -> np.ndarray:
        if not len(self._starts):
            from scipy.sparse import csr_array  # a slow import, which a table of numbers does without

            dataset = self._dataset
            by_row = (np.ones(len(dataset.indices), bool), dataset.indices, dataset.indptr)
            by_item = csr_array(by_row, shape=(dataset.n_rows, len(dataset.items))).tocsc()
            self._starts, self._rows = by_item.indptr, by_item.indices
        return self._rows[self._starts[item] : self._starts[item + 1]]

    def category(self, subject: Subject) -> CategoryColumn:
        codes = np.full(self._dataset.n_rows, -1, np.int32)
        for code, item in enumerate(self._tests[subject]):
            codes[self._holders(item)] = code
        return CategoryColumn(*subject, tuple(test["value"] for test in self._tests[subject].values()), codes)

    def flag(self, subject: Subject) -> CategoryColumn:
        codes = np.zeros(self._dataset.n_rows, np.int32)
        for item, test in self._tests[subject].items():
            codes[self._holders(item)] = 1 if test["value"] == "true" else -1
        return CategoryColumn(*subject, FLAG_LEVELS, codes)

    def numbers(self, subject: Subject) -> NDArray[np.float64]:
        """Where the numbers were not kept, a bin's least value stands for all of it, so only its cuts part rows."""
        values = np.full(self._dataset.n_rows, np.nan)
        tests = self._tests[subject]
        for item, test in tests.items():
            if test["value"] is not None:
                least = float(test["value"])
            elif test["min"] is not None:
                least = test["min"]
            else:
                least = min(other["max"] for other in tests.values() if other["max"] is not None)
                least -= max(1.0, abs(least))
            rows = self._holders(item)
            values[rows] = np.fmax(values[rows], least)
        return values

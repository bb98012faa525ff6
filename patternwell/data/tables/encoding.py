"""Turning columns into items, the same way for training rows and for new ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.names import occurrences
from patternwell.data.raw_values import RawValues, Subject
from patternwell.data.tables.binning import binned
from patternwell.data.tables.dates import read_dates
from patternwell.data.tables.table import as_text
from patternwell.errors import InvalidFile
from patternwell.jit import borrowing
from patternwell.specs.columns import FALSE, TRUE, Column, condition, condition_text, number_text
from patternwell.specs.names import clean


class Coded(NamedTuple):
    """A column as its distinct texts, tidied, and each row's place among them. None and -1 are missing values."""

    values: list[str | None]
    codes: np.ndarray

    @property
    def present(self) -> set[str]:
        return {value for value in self.values if value is not None}

    @property
    def absent(self) -> np.ndarray:
        return np.array([*(value is None for value in self.values), True])[self.codes]

    @property
    def n_absent(self) -> int:
        counts = occurrences(self.codes, len(self.values))
        return len(self.codes) - int(counts[[value is not None for value in self.values]].sum())


#: A column once it is read: its numbers, with NaN for missing ones, or its texts.
Values = np.ndarray | Coded


class Items(NamedTuple):
    """What a column gives: named conditions, and for each item that a row can get, its place among them or -1."""

    names: list[str]
    conditions: list[dict[str, Any]]
    codes: list[np.ndarray]
    raw: tuple[Subject, np.ndarray] | None = None


def coded(cells: pl.Series, missing: Sequence[str]) -> Coded:
    categories, absent = pl.Categories.random(), {"", *missing}
    interned = as_text(cells).cast(pl.Categorical(categories))  # the categories last only as long as this series
    codes = interned.to_physical().cast(pl.Int32).fill_null(-1)
    values = [clean(value or "") for value in categories.to_series().to_list()]
    tidy = [value.lower() if value.lower() in ("true", "false") else value for value in values]
    return Coded([None if value in absent else value for value in tidy], codes.to_numpy(writable=True))


def items_of(column: Column, values: Values) -> list[Items]:
    if isinstance(values, np.ndarray):
        if column.type == "flag" or column.cuts is None:
            items = items_of(column, _as_coded(values))[0]
            return [items._replace(raw=(Subject(column.name), values))]
        return [_bins(column, None, values)]
    if column.type == "date":
        parts = read_dates(pl.Series(values.values, dtype=pl.String), column.date_format or "")
        return [
            _bins(column, part, np.append(parts[part].to_numpy(), np.nan)[values.codes])
            if part == "hour"
            else _categories(column, part, Coded(parts[part].to_list(), values.codes))
            for part in column.parts or ()
        ]
    if column.type == "flag":  # any other value becomes an item that training never saw
        texts = [
            None if (text or "0").lower() in FALSE else "true" if str(text).lower() in TRUE else text
            for text in values.values
        ]
        items = _categories(column, None, Coded(texts, values.codes))
        return [
            items._replace(
                names=[column.name if text == "true" else name for text, name in zip(texts, items.names, strict=True)]
            )
        ]
    return [_categories(column, None, values)]


def _as_coded(numbers: np.ndarray) -> Coded:
    distinct = np.unique(numbers[~np.isnan(numbers)])
    return Coded([*map(number_text, distinct), None], np.searchsorted(distinct, numbers).astype(np.int32))


def _categories(column: Column, part: str | None, values: Coded) -> Items:
    conditions = [condition(column.name, part, value=value) for value in values.values]
    return Items([condition_text(test) if test["value"] else "" for test in conditions], conditions, [values.codes])


def _bins(column: Column, part: str | None, numbers: np.ndarray) -> Items:
    conditions, codes = binned(numbers, column.name, part, column.cuts or (), column.thresholds)
    return Items(
        [condition_text(test) for test in conditions], conditions, codes, (Subject(column.name, part), numbers)
    )


def assemble(groups: Sequence[Items], n_rows: int, **fields: Any) -> Dataset:
    names: list[str] = []
    conditions: dict[str, dict[str, Any]] = {}
    layers = []
    for group in groups:
        for name, test in zip(group.names, group.conditions, strict=True):
            if name and conditions.setdefault(name, test) != test:
                both = f"{conditions[name]['column']!r} and {test['column']!r}"
                raise InvalidFile(f"The columns {both} both give an item called {name!r}. Rename one of them.")
        layers += [(codes, len(names)) for codes in group.codes]
        names += group.names
    matrix = np.empty((n_rows, len(layers)), np.int32)
    for start in range(0, n_rows, 2**12):  # a block of rows stays in the cache while all its columns are written
        for at, (codes, offset) in enumerate(layers):
            _write_layer(matrix[start : start + 2**12], at, codes[start:], offset)
    kept = dict(group.raw for group in groups if group.raw)
    fields["raw"] = RawValues(tuple(kept), np.array(list(kept.values())).reshape(len(kept), n_rows), {})
    dataset = Dataset.from_codes(names, np.arange(n_rows + 1) * len(layers), matrix.ravel(), **fields)
    return replace(dataset, conditions={item: conditions[item] for item in dataset.items})


@borrowing
def _write_layer(matrix: np.ndarray, at: int, codes: np.ndarray, offset: int) -> None:
    for row in range(len(matrix)):
        matrix[row, at] = codes[row] + offset if codes[row] >= 0 else -1

"""Turning columns into items, the same way for training rows and for new ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.names import occurrences
from patternwell.data.tables.binning import binned, distinct_counts
from patternwell.data.tables.table import as_text
from patternwell.errors import InvalidFile
from patternwell.jit import borrowing
from patternwell.specs.base import JsonObject
from patternwell.specs.columns import Column, condition, condition_text, number_text
from patternwell.specs.names import BLANKS, clean

#: So many rows stay in the cache while all their columns are written.
_BLOCK_ROWS = 2**12


class Coded(NamedTuple):
    """A column as its distinct texts, tidied, and each row's place among them. None and -1 are missing values."""

    values: list[str | None]
    codes: np.ndarray
    spellings: dict[str, str] | None = None  # the texts that cleaning changed by more than the spaces around them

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


class Items(NamedTuple):
    """What a column gives: named conditions, and which rows have them, either as layers or as holders."""

    names: list[str]
    conditions: list[JsonObject]
    layers: Sequence[np.ndarray] = ()  # for each item that a row can get, its place among the names or -1
    holders: Sequence[np.ndarray] = ()  # for each name, its rows


def coded(cells: pl.Series, missing: Sequence[str]) -> Coded:
    texts, codes = _interned(cells)
    values = [clean(text or "") for text in texts]
    tidy = [value.lower() if value.lower() in ("true", "false") else value for value in values]
    absent = {"", *missing}
    pairs = zip(texts, values, strict=True)
    spellings = {
        text.strip(BLANKS): value for text, value in pairs if text != value and text and text.strip(BLANKS) != value
    }
    return Coded([None if value in absent else value for value in tidy], codes, spellings or None)


def _interned(cells: pl.Series) -> tuple[list[str | None], np.ndarray]:
    """The texts that occur, and each row's place among them."""
    if isinstance(dtype := cells.dtype, pl.Enum):
        codes = _physical_codes(cells)
        counts = occurrences(codes, len(dtype.categories))
        return [text if count else None for text, count in zip(dtype.categories, counts, strict=True)], codes
    categories = pl.Categories.random()
    interned = as_text(cells).cast(pl.Categorical(categories))  # the categories last only as long as this series
    return categories.to_series().to_list(), _physical_codes(interned)


def _physical_codes(cells: pl.Series) -> np.ndarray:
    codes = cells.to_physical().cast(pl.Int32)
    return (codes.fill_null(-1) if codes.has_nulls() else codes).to_numpy(writable=True)


def category_items(name: str, part: str | None, texts: Coded) -> Items:
    conditions = [condition(name, part, value=value) for value in texts.values]
    names = [condition_text(test) if test["value"] else "" for test in conditions]
    return Items(names, conditions, layers=[texts.codes])


def number_items(column: Column, part: str | None, numbers: np.ndarray) -> Items:
    if column.cuts is None:
        values = distinct_counts(numbers)[0]
        if np.isinf(numbers).any():
            values = np.concatenate([[-np.inf], values, [np.inf]])
        places = np.searchsorted(values, numbers).astype(np.int32)  # NaN comes last
        return category_items(column.name, part, Coded([*map(number_text, values.tolist()), None], places))
    conditions, layers = binned(numbers, column.name, part, column.cuts, column.thresholds)
    return Items(list(map(condition_text, conditions)), conditions, layers=layers)


def flag_items(name: str, true_rows: np.ndarray, others: dict[str, np.ndarray]) -> Items:
    """A text that is neither true nor false becomes an item that training never saw."""
    conditions = [condition(name, value=value) for value in ("true", *others)]
    return Items([name, *map(condition_text, conditions[1:])], conditions, holders=[true_rows, *others.values()])


def assemble(groups: Sequence[Items], n_rows: int) -> Dataset:
    names: list[str] = []
    conditions: dict[str, JsonObject] = {}
    layers = []
    holders = []
    for group in groups:
        for name, test in zip(group.names, group.conditions, strict=True):
            first = conditions.setdefault(name, test)
            if first is not test and name and first != test:
                both = f"{first['column']!r} and {test['column']!r}"
                raise InvalidFile(f"The columns {both} both give an item called {name!r}. Rename one of them.")
        layers += [(codes, len(names)) for codes in group.layers]
        holders += [(rows, item) for item, rows in enumerate(group.holders, len(names))]
        names += group.names

    lengths = np.full(n_rows, len(layers))
    for rows, _ in holders:
        lengths[rows] += 1
    indptr = np.cumulative_sum(lengths, include_initial=True)
    entries = np.empty(indptr[-1], np.int32)
    for start in range(0, n_rows, _BLOCK_ROWS):
        starts = indptr[:-1][start : start + _BLOCK_ROWS]
        for at, (codes, offset) in enumerate(layers):
            _write_layer(entries, starts, at, codes, start, offset)
    if holders:
        next_entry = indptr[:-1] + len(layers)
        for rows, item in holders:
            _write_item(entries, next_entry, rows, item)
    dataset = Dataset.from_codes(names, indptr, entries)
    return replace(dataset, conditions={item: conditions[item] for item in dataset.items})


@borrowing
def _write_layer(entries: np.ndarray, starts: np.ndarray, at: int, codes: np.ndarray, first: int, offset: int) -> None:
    own = codes[first:]
    for row in range(len(starts)):
        entries[np.uint64(starts[row] + at)] = own[row] + offset if own[row] >= 0 else -1


@borrowing
def _write_item(entries: np.ndarray, next_entry: np.ndarray, rows: np.ndarray, item: int) -> None:
    for row in rows:
        entries[next_entry[row]] = item
        next_entry[row] += 1

"""A dataset in the making, column by column: its items, and the raw values beside them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.raw_values import RawValues, Subject
from patternwell.data.tables.encoding import Coded, Items, assemble, category_items, flag_items, number_items
from patternwell.data.tables.flags import Flags
from patternwell.data.tables.numbers import write_array
from patternwell.specs.columns import Column


class TableBuilder:
    """Columns may be added from several threads. Numbers go straight into the array that the dataset keeps."""

    def __init__(self, n_rows: int, number_names: Sequence[str]) -> None:
        self._n_rows = n_rows
        self._lines = dict(zip(number_names, count()))
        self._numbers = np.empty((len(number_names), n_rows))
        self._other_values: dict[Subject, np.ndarray] = {}
        self._items: dict[str, list[Items]] = {}

    def keep_numbers(self, name: str, numbers: pl.Series) -> np.ndarray:
        line = self._numbers[self._lines[name]]
        write_array(numbers, line)
        return line

    def add_numbers(self, column: Column) -> None:
        """The numbers must have been kept."""
        self._items[column.name] = [number_items(column, None, self._numbers[self._lines[column.name]])]

    def add_category(self, column: Column, texts: Coded) -> None:
        self._items[column.name] = [category_items(column.name, None, texts)]

    def add_flag(self, column: Column, flags: Flags) -> None:
        self._items[column.name] = [flag_items(column.name, flags.true_rows, flags.others)]
        if len(flags.missing_rows) and not column.blank_is_false:
            values = np.zeros(self._n_rows)
            values[flags.true_rows] = 1
            values[flags.missing_rows] = np.nan
            self._other_values[Subject(column.name)] = values

    def add_dates(self, column: Column, parts: pl.DataFrame, codes: np.ndarray) -> None:
        """`parts` has a row for each distinct date, and `codes` each row's place among them."""
        groups = self._items[column.name] = []
        for part in column.parts or ():
            if part == "hour":
                hours = self._other_values[Subject(column.name, part)] = hours_of(parts, codes)
                groups.append(number_items(column, part, hours))
            else:
                groups.append(category_items(column.name, part, Coded(parts[part].to_list(), codes)))

    @property
    def gives_items(self) -> bool:
        return any(group.layers or group.holders for groups in self._items.values() for group in groups)

    def dataset(self, columns: Sequence[Column]) -> Dataset:
        groups = [group for column in columns for group in self._items.pop(column.name, ())]
        dataset = assemble(groups, self._n_rows)
        groups.clear()  # so that their codes are freed before the raw values may be copied
        others = sorted(self._other_values, key=str)
        values = np.vstack([self._numbers, *map(self._other_values.pop, others)]) if others else self._numbers
        subjects = (*map(Subject, self._lines), *others)
        return replace(dataset, columns=tuple(columns), raw=RawValues(subjects, values, {}))


def hours_of(parts: pl.DataFrame, codes: np.ndarray) -> np.ndarray:
    return np.append(parts["hour"].to_numpy(), np.nan)[codes]

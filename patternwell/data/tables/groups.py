"""The lines of a table, grouped into the rows of a dataset."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.report import Report
from patternwell.data.tables.amounts import read_amounts
from patternwell.data.tables.markers import markers_of
from patternwell.data.tables.table import Table, is_text
from patternwell.data.tables.targets import read_target, read_weights
from patternwell.errors import reading
from patternwell.specs.datasets import ReadSpec


@dataclass(frozen=True)
class Groups:
    """Groups are numbered in the order of their first lines. With no `keys`, each line is a group."""

    table: Table
    keys: list[str]
    owners: np.ndarray  # each line's group, or -1 where a key is missing
    first_lines: np.ndarray

    @classmethod
    def of(cls, table: Table, plan: ReadSpec, report: Report) -> "Groups":
        names = table.find_all(plan.group_by, "group_by")
        lines = np.arange(table.frame.height)
        if not names:
            return cls(table, names, lines, lines)
        # An order's lines mostly follow each other, so only the first line of each run is looked at.
        written = [table.cells(name) for name in names]
        starts_run = np.logical_or.reduce([cells.ne_missing(cells.shift()).to_numpy() for cells in written])
        starts_run[0] = True
        heads = lines[starts_run]
        keys = pl.DataFrame({cells.name: key_cells(table, cells.gather(heads), plan) for cells in written})
        keys.columns = [f"key {at}" for at in range(len(names))]
        is_keyed = keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        firsts = _first_equal_rows(keys)
        is_first = (firsts == np.arange(len(heads))) & is_keyed
        run_owners = np.where(is_keyed, np.cumsum(is_first)[firsts] - 1, -1)
        owners = np.repeat(run_owners.astype(np.int32), np.diff(heads, append=len(lines)))

        if not is_keyed.all():
            unkeyed = lines[owners < 0]
            listed = " or ".join(map(repr, names))
            if len(lines) - len(unkeyed) == is_first.sum():  # as where a report writes an order's number only once
                raise table.fault(int(unkeyed[0]), f"has no value for {listed}, so its order is not known.")
            table.leave_out(unkeyed, f"no value for {listed}", report)
        return cls(table, names, owners, heads[is_first])

    @property
    def count(self) -> int:
        return len(self.first_lines)

    def labelled(self, dataset: Dataset, plan: ReadSpec, report: Report) -> Dataset:
        """The dataset of these groups, with the target and the weight of each."""
        if target := read_target(self.table, plan):
            lines = self._telling_lines(target.name, target.codes, target.codes >= 0)
            dataset = replace(dataset, target=target.take(lines))
        if plan.weight is not None:
            name = self.table.find(plan.weight, "weight")
            weights = read_amounts(self.table, name, plan)
            lines = self._telling_lines(name, weights, ~np.isnan(weights))
            weights = weights[lines]
            weights[list(report.void_rows)] = 0  # a row that is left out needs none
            rows = Table(pl.DataFrame({name: weights}), lambda row: self._line_number(lines[row]))
            dataset = replace(dataset, weights=read_weights(rows, ReadSpec(weight=name))[0], weight_name=name)
        return dataset

    def _line_number(self, line: int) -> int:
        return self.table.line_of(int(line)) if self.table.line_of else int(line) + 1

    def _telling_lines(self, name: str, values: np.ndarray, is_given: np.ndarray) -> np.ndarray:
        """For each group, a line that gives its value if any does. The others must agree, or be blank."""
        given = np.flatnonzero(is_given & (self.owners >= 0))
        groups, firsts = np.unique(self.owners[given], return_index=True)
        lines = self.first_lines.copy()
        lines[groups] = given[firsts]
        differing = given[values[given] != values[lines[self.owners[given]]]]
        if len(differing):
            keys = " and ".join(map(repr, self.keys))
            raise self.table.fault(
                int(differing[0]),
                f"has another {name!r} than an earlier line with the same {keys}. Such lines are one row, with one "
                "value. To make a row of each line, set `format` to table.",
                readings=[reading("a table, with a row for each line", format="table")],
            )
        return lines


def _first_equal_rows(keys: pl.DataFrame) -> np.ndarray:
    """For each row, the first that equals it. Rising numbers all differ, which spares hashing them."""
    numbers = keys.to_series().cast(pl.Int64, strict=False) if keys.dtypes[0] == pl.String else keys.to_series()
    if numbers.dtype.is_numeric() and not numbers.has_nulls() and (numbers[1:] > numbers[:-1]).all():
        return np.arange(keys.height)
    return keys.with_row_index().select(pl.col("index").min().over(keys.columns)).to_series().to_numpy()


def key_cells(table: Table, cells: pl.Series, plan: ReadSpec) -> pl.Series:
    """A column whose values are only compared, with null where one is missing."""
    if cells.dtype.is_float():
        return cells.fill_nan(None)
    if not is_text(cells):
        return cells
    texts = cells.cast(pl.String).str.strip_chars()
    is_missing = texts.is_in(markers_of(table, cells.name, plan, numeric=False)).fill_null(False)
    if plan.missing is None and is_missing.any() and texts.filter(~is_missing).str.contains(r"^\D*$").any():
        is_missing = (texts == "").fill_null(False)  # among keys such as MZ and NB, NA is one more
    return texts.set(is_missing, None)

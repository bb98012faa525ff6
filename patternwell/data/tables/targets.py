"""The columns that give no items: the target, and the rows' weights."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patternwell.data.tables.markers import markers_of
from patternwell.data.tables.numbers import has_codes, mostly_numbers
from patternwell.data.tables.parsing import numbers_in
from patternwell.data.tables.table import Table, as_text, is_opaque
from patternwell.data.tables.values import choose_mark, require_numbers, stray_error
from patternwell.data.target import Target
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.specs.datasets import ReadSpec


def read_target(table: Table, plan: ReadSpec) -> Target | None:
    if plan.target is None:
        return None
    name = table.find(plan.target, "target")
    cells = table.cells(name)
    if is_opaque(cells):
        raise InvalidSpec(f"The column {name!r} holds neither labels nor numbers.", param="target")
    readings, unread = numbers_in(table, name, markers_of(table, name, plan, numeric=True))
    if cells.dtype != pl.Boolean and not unread.any() and not has_codes(cells):
        numbers = readings[choose_mark(table, name, readings, plan.decimal)]
        return Target.from_series(numbers.alias(name), table.line_of)
    if unread.any() and mostly_numbers(readings, unread) and not isinstance(cells.dtype, pl.Enum | pl.Categorical):
        raise stray_error(table, name, unread, plan, may_be_category=False)
    labels = as_text(cells)
    is_missing = labels.str.strip_chars().is_in(markers_of(table, name, plan, numeric=False)).fill_null(False)
    return Target.from_series(labels.set(is_missing, None), table.line_of)


def read_weights(table: Table, plan: ReadSpec) -> tuple[NDArray[np.float64] | None, str | None]:
    """Each row's weight and the name of their column, if the plan names one or the file itself gives weights."""
    if plan.weight is None:
        if table.weights is None:
            return None, None
        name = "weight"
        weights = table.weights
    else:
        name = table.find(plan.weight, "weight")
        if is_opaque(table.cells(name)):
            raise InvalidSpec(f"The column {name!r} holds no numbers.", param="weight")
        readings, unread = numbers_in(table, name, markers_of(table, name, plan, numeric=True))
        require_numbers(table, name, unread, "A weight must be a number.")
        weights = readings[choose_mark(table, name, readings, plan.decimal)].to_numpy(writable=True)
    faulty = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(faulty):
        row = int(faulty[0])
        found = "no weight" if np.isnan(weights[row]) else f"the weight {weights[row]:g}"
        raise table.fault(row, f"has {found} in {name!r}. Each row needs a finite weight of 0 or more.", param="weight")
    if not weights.any():
        raise InvalidFile(f"Every weight in {name!r} is 0.", param="weight")
    return weights, name

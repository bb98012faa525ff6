"""A column that must hold numbers, such as a quantity or a price."""

import numpy as np
import polars as pl

from patternwell.data.tables.markers import markers_of
from patternwell.data.tables.numbers import read_numbers
from patternwell.data.tables.parsing import numbers_in
from patternwell.data.tables.table import Table
from patternwell.data.tables.values import choose_mark, require_numbers, shown_mark
from patternwell.specs.datasets import ReadSpec


def read_amounts(table: Table, name: str, plan: ReadSpec) -> np.ndarray:
    """NaN where a value is missing."""
    missing = markers_of(table, name, plan, numeric=True)
    readings, unread = numbers_in(table, name, missing)
    require_numbers(table, name, unread, "Correct it, or name it in `missing`.")
    mark = plan.decimal
    if mark is None and len(readings) > 1 and not readings["."].equals(readings[","]):
        mark = shown_mark(
            [read_numbers(other, missing)[0] for other in table.frame.select(pl.col(pl.String)).head(1000)]
        )
    return readings[choose_mark(table, name, readings, mark)].to_numpy(writable=True)

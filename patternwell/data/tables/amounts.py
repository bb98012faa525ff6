"""A column that must hold numbers, such as a quantity or a price."""

import numpy as np
import polars as pl

from patternwell.data.tables.numbers import read_numbers
from patternwell.data.tables.table import Table, as_text
from patternwell.data.tables.values import choose_mark, markers, require_numbers, shown_mark
from patternwell.specs.datasets import ReadSpec


def read_amounts(table: Table, name: str, plan: ReadSpec) -> np.ndarray:
    """NaN where a value is missing."""
    cells = table.frame[name]
    missing = markers(plan.missing, True)
    readings, unread = read_numbers(cells if cells.dtype.is_numeric() else as_text(cells), missing)
    require_numbers(table, name, unread, "Correct it, or name it in `missing`.")
    mark = plan.decimal
    if mark is None and len(readings) > 1 and not readings["."].equals(readings[","]):
        mark = shown_mark(
            [read_numbers(other, missing)[0] for other in table.frame.select(pl.col(pl.String)).head(1000)]
        )
    return readings[choose_mark(table, name, readings, mark)].to_numpy(writable=True)

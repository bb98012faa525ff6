"""A column that must hold numbers, such as a quantity or a price."""

import numpy as np

from patternwell.data.tables.markers import markers_of
from patternwell.data.tables.parsing import numbers_in
from patternwell.data.tables.table import Table
from patternwell.data.tables.values import choose_mark, require_numbers
from patternwell.specs.datasets import ReadSpec


def read_amounts(table: Table, name: str, plan: ReadSpec) -> np.ndarray:
    """NaN where a value is missing."""
    missing = markers_of(table, name, plan, numeric=True)
    readings, unread = numbers_in(table, name, missing)
    require_numbers(table, name, unread, "Correct it, or name it in `missing`.")
    return readings[choose_mark(table, name, readings, plan.decimal)].to_numpy(writable=True)

"""Whether a matrix marks or counts items, or is a table of measurements."""

import numpy as np

from patternwell.data.readers.matrices import Matrix, stored_values
from patternwell.errors import InvalidSpec, ambiguous, reading
from patternwell.specs.datasets import ALL_COLUMNS, ReadSpec

_TABLE_OPTIONS = ("target", "weight", "ignore", "types", "cuts", "missing", "group_by", "item_column")
_GLANCE = 1000


def plan_matrix(matrix: Matrix, plan: ReadSpec) -> ReadSpec:
    """The plan with its format: `matrix`, `table`, or `baskets` for rows of item numbers."""
    is_dense = isinstance(matrix, np.ndarray)
    values = stored_values(matrix)
    is_binary = values.dtype == bool or bool(((values == 0) | (values == 1)).all())
    if plan.format == "baskets" and (is_binary or not is_dense):
        return plan.but(format="matrix")
    if plan.format in ("baskets", "sequences") and is_dense and matrix.dtype.kind in "iu":
        return plan
    if plan.format in ("matrix", "table", "orders", "events"):
        return plan
    if plan.format != "auto":
        raise InvalidSpec(f"This matrix cannot be read as {plan.format}.", param="format")
    if any(getattr(plan, option) for option in _TABLE_OPTIONS):
        return plan.but(format="orders" if plan.group_by else "table")

    if is_binary:
        return plan.but(format="matrix")
    if (values < 0).any():
        return plan.but(format="table")
    as_counts = reading("an item for each column, present where it is above 0", format="matrix")
    as_table = reading("a table of numbers to cut into bins", format="table", types=[f"{ALL_COLUMNS}:number"])
    are_whole = values.dtype.kind in "iu" or bool((values == np.floor(values)).all())
    if not is_dense:
        if are_whole:
            return plan.but(format="matrix")
        raise ambiguous("The sparse matrix holds fractions.", as_counts, as_table)
    if are_whole and 2 * np.count_nonzero(values) < values.size:
        raise ambiguous("The matrix holds whole numbers, most of them 0.", as_counts, as_table)
    if values.dtype.kind in "iu" and matrix.shape[1] > 1 and np.diff(np.sort(values[:_GLANCE])).all():
        as_baskets = reading("rows of item numbers", format="baskets")
        raise ambiguous("No row of the matrix repeats a number.", as_table, as_baskets)
    return plan.but(format="table")

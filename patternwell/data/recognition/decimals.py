"""The decimal mark of a column such as 1.234, which only the file's other columns can show."""

import polars as pl

from patternwell.data.tables.markers import markers_of
from patternwell.data.tables.numbers import read_numbers
from patternwell.data.tables.parsing import ParsedTable, numbers_in
from patternwell.data.tables.roles import roles_of
from patternwell.data.tables.table import Table, is_opaque
from patternwell.data.tables.values import is_open, shown_mark
from patternwell.specs.datasets import ReadSpec

_GLANCE = 1000


def plan_decimal(parsed: ParsedTable, plan: ReadSpec) -> ReadSpec:
    """For a table whose columns have their types. Where the plan says nothing, the mark is a point."""
    table = parsed.table
    roles = roles_of(table, plan)
    names = [name for name in roles.features if roles.type_of(name) == "number"]
    table.check_dense_size(len(names))
    if plan.decimal:
        return plan
    readings = [parsed.numbers(name)[0] for name in names if not is_opaque(table.cells(name))]
    mark = shown_mark(readings)
    if mark == "," or (mark and (any(map(is_open, readings)) or _has_open_amounts(table, plan))):
        return plan.but(decimal=mark)
    return plan


def plan_decimal_of_amounts(table: Table, plan: ReadSpec) -> ReadSpec:
    """For lines whose only numbers are quantities, prices, times, targets and weights."""
    if plan.decimal or not _has_open_amounts(table, plan):
        return plan
    start = table.frame.select(pl.col(pl.String)).head(_GLANCE)
    readings = [read_numbers(cells, markers_of(table, cells.name, plan, numeric=True))[0] for cells in start]
    return plan.but(decimal=shown_mark(readings))


def _has_open_amounts(table: Table, plan: ReadSpec) -> bool:
    wanted = [(param, getattr(plan, param)) for param in ("quantity", "price", "target", "weight")]
    wanted += [("order_by", name) for name in plan.order_by or ()]
    for name in (table.find(name, param) for param, name in wanted if name):
        cells = table.cells(name)
        may_be_open = cells.dtype == pl.String and cells.str.contains(r"^\W*\d{1,3}[.,]\d{3}\b").any()
        if may_be_open and is_open(numbers_in(table, name, markers_of(table, name, plan, numeric=True))[0]):
            return True
    return False

"""Where a sheet's table is, by the same signs as in text with separators."""

from collections.abc import Collection

import numpy as np

from patternwell.data.omissions import ASKED, Omission, asked_lines, plan_omissions
from patternwell.data.readers.workbooks import Sheet
from patternwell.data.recognition import baskets, formats
from patternwell.data.recognition.delimited import known_names, plan_rows, with_known_header
from patternwell.data.recognition.layout import lay_out, plan_header
from patternwell.data.report import Report
from patternwell.data.tables.grid import Row, table_of
from patternwell.data.tables.table import Table
from patternwell.specs.datasets import ReadSpec

_GLANCE_ROWS = 200
_GLANCE_CELLS = 200_000
#: A few single cells below so many blank rows were typed there by accident.
_FAR_ROWS = 1000
_MAX_STRAYS = 10
_MAX_SHEET_ROWS = 2**20


def plan_sheet(
    sheet: Sheet, plan: ReadSpec, report: Report, model_columns: Collection[str] | None = None
) -> tuple[ReadSpec, Table]:
    """The plan, and the table that it finds. For the format `baskets`, the table's cells are the items."""
    report.note(f"The sheet {sheet.name!r} was read.")
    plan = plan.but(sheet=sheet.name)
    strays = []
    if plan.leave_out is None:
        strays = _strays(sheet)
        sheet = sheet.without_lines([stray.lines.start for stray in strays])
    else:
        asked = np.intersect1d(asked_lines(plan, _MAX_SHEET_ROWS), sheet.grid.first_lines).tolist()
        report.leave_out(asked, ASKED)
        sheet = sheet.without_lines(asked)
    height, width = sheet.grid.frame.shape
    first_rows = map(sheet.grid.row, range(min(height, _GLANCE_ROWS, max(_GLANCE_CELLS // width, 4))))
    rows = [row for row in first_rows if row.filled]

    layout = lay_out(rows, plan, known_names(plan, model_columns))
    format = formats.by_cells(rows, layout, plan) if plan.format == "auto" else plan.format
    if format == "baskets" and not plan.item_column:
        return _plan_baskets(sheet, rows, strays, plan.but(format=format), report)
    layout = with_known_header(layout._replace(titles=layout.titles + strays), plan.but(format=format), model_columns)
    plan, table = plan_rows(sheet.grid, layout, plan_header(layout, plan), ".", report)
    return plan, sheet.typed(table)


def _strays(sheet: Sheet) -> list[Omission]:
    grid = sheet.grid
    gaps = np.flatnonzero(np.diff(grid.first_lines) > _FAR_ROWS) + 1
    for start in gaps[gaps >= grid.frame.height - _MAX_STRAYS].tolist():
        rows = [row for row in map(grid.row, range(start, grid.frame.height)) if row.filled]
        if all(row.filled == 1 for row in rows):
            lines = grid.first_lines[start:].tolist()
            return [Omission(range(line, line + 1), "a stray cell far below the table") for line in lines]
    return []


def _plan_baskets(
    sheet: Sheet, rows: list[Row], strays: list[Omission], plan: ReadSpec, report: Report
) -> tuple[ReadSpec, Table]:
    plan, titles = baskets.plan_baskets(rows, plan)
    plan = plan_omissions(titles + strays, plan, report)
    grid = sheet.grid.without_lines(asked_lines(plan))
    grid = grid.without_lines(grid.first_lines[grid.frame.to_series().is_null()] if grid.frame.width == 1 else [])
    header = grid.row(0) if plan.header else None
    if header:
        grid = grid.from_line(header.next_line)
    return plan, table_of(grid, header, plan, ".", report)

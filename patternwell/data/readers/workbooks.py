"""A sheet of a workbook: xlsx, xlsb, xls or ods. Cells keep their types, and a merged cell fills its range."""

import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from patternwell.data.garbage import without_collecting
from patternwell.data.limits import check_size
from patternwell.data.readers.sheet_gaps import without_gaps
from patternwell.data.tables.grid import Grid
from patternwell.data.tables.table import Table, cell_text
from patternwell.errors import InvalidFile, InvalidSpec, ambiguous, reading
from patternwell.specs.names import match_name


class Sheet(NamedTuple):
    """The rows that are not blank. A row's line is its number in the sheet."""

    name: str
    grid: Grid  # every cell as text, to find the table by
    numbers: pl.DataFrame  # the cells that are numbers, under the grid's names

    def without_lines(self, lines: Collection[int]) -> "Sheet":
        """Also without the empty columns that this leaves at either side."""
        grid = self.grid.without_lines(lines)
        check_size(grid.frame.height)
        used = [at for at, cells in enumerate(grid.frame) if cells.count()] or [0]
        columns = slice(used[0], used[-1] + 1)
        numbers = self.numbers.filter(np.isin(self.grid.first_lines, grid.first_lines))
        return Sheet(self.name, replace(grid, frame=grid.frame[:, columns]), numbers[:, columns])

    def typed(self, table: Table) -> Table:
        """A table that was found in the grid, with the sheet's own numbers in place of their texts."""
        assert table.line_of
        rows = np.searchsorted(self.grid.first_lines, list(map(table.line_of, range(table.frame.height))))
        own_numbers = self.numbers[rows][:, -table.frame.width :]
        columns = []
        number_cells = {}
        for texts, numbers in zip(table.frame, own_numbers, strict=True):
            is_mixed = 0 < numbers.count() < texts.count()
            if is_mixed:
                number_cells[texts.name] = numbers
            columns.append(texts if is_mixed or not numbers.count() else numbers.alias(texts.name))
        return replace(table, frame=pl.DataFrame(columns), number_cells=number_cells)


@without_collecting()
def read_sheet(data: bytes, members: Mapping[str, bytes], wanted: str | None, max_bytes: int) -> Sheet:
    """`members` are the files within a workbook that is a zip file."""
    data, row_numbers = without_gaps(data, members, max_bytes)
    try:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), wanted)
        rows = cast("list[list[object]]", sheet.to_python(empty_as_none=True))
    except (CalamineError, pl.exceptions.PanicException) as error:
        raise InvalidFile(f"The workbook cannot be read: {error}") from None
    check_size(len(rows), n_columns=sheet.width)
    _fill_merged(rows, sheet)
    first_row = (sheet.start or (0, 0))[0] + 1
    lines = np.arange(first_row, first_row + len(rows))
    if row_numbers is not None:
        lines = row_numbers[lines]

    texts = []
    numbers = []
    for position, cells in enumerate(zip(*rows, strict=True)):
        texts.append(pl.Series(str(position), list(map(_text, cells)), pl.String))
        own = [cell if type(cell) in (int, float) else None for cell in cells]
        numbers.append(pl.Series(str(position), own, pl.Float64, strict=False))
    whole = Sheet(sheet.name, Grid(pl.DataFrame(texts), lines, lines + 1), pl.DataFrame(numbers))
    return whole.without_lines(np.setdiff1d(lines, whole.grid.without_blank_rows().first_lines).tolist())


@lru_cache(maxsize=4096, typed=True)
def _text(cell: object) -> str | None:
    return None if cell is None or cell == "" else cell_text(cell)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        if not (found := match_name(wanted, book.sheet_names)):
            readings = [reading(f"the sheet {name!r}", sheet=name) for name in names]
            detail = f"There is no sheet {wanted!r}. The sheets are {names}."
            raise InvalidSpec(detail, param="sheet", readings=readings)
        names = [found]
    sheets = [sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=True)).height]
    check_size(len(sheets))
    sheets = [sheet for sheet in sheets if sheet.height > 2 and sheet.width > 1] or sheets
    if len(sheets) > 1:
        readings = [reading(f"the sheet {sheet.name!r}", sheet=sheet.name) for sheet in sheets]
        raise ambiguous("Several sheets hold data.", *readings)
    return sheets[0]


def _fill_merged(rows: Sequence[list[object]], sheet: CalamineSheet) -> None:
    """A title that is merged across the table stays one cell, or it would pass for the header."""
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return
    top, left = sheet.start or (0, 0)
    for (first_row, first_column), (last_row, last_column) in sorted(ranges):
        if not (0 <= first_row - top < len(rows) and 0 <= first_column - left < sheet.width):
            continue
        spanned = rows[first_row - top : last_row - top + 1]
        columns = slice(first_column - left, min(last_column - left + 1, sheet.width))
        value = spanned[0][columns.start]
        is_title = last_column > first_column and sum(cell is not None for row in spanned for cell in row) == 1
        if not is_title:
            for row in spanned:
                row[columns] = [value] * (columns.stop - columns.start)

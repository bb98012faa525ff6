"""A sheet of a workbook: xlsx, xlsb, xls or ods. Cells keep their types, and a merged cell fills its range."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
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
from patternwell.data.readers.sheet_gaps import ODS_CONTENT, without_gaps
from patternwell.data.tables.grid import Grid
from patternwell.data.tables.table import Table, as_text, cell_text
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
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _choose_sheet(book, wanted, has_merged_cells=ODS_CONTENT not in members)
        rows = _rows(sheet)
    except (CalamineError, pl.exceptions.PanicException) as error:
        raise InvalidFile(f"The workbook cannot be read: {error}") from None
    check_size(len(rows), n_columns=sheet.width)
    _fill_merged(rows, sheet)
    lines = np.array(sorted(rows)) + 1
    if row_numbers is not None:
        lines = row_numbers[lines]

    texts = []
    numbers = []
    for position, cells in enumerate(zip(*(rows[number] for number in sorted(rows)), strict=True)):
        own = [cell if type(cell) in (int, float) else None for cell in cells]
        numbers.append(pl.Series(str(position), own, pl.Float64, strict=False))
        texts.append(_texts(cells, numbers[-1]))
    whole = Sheet(sheet.name, Grid(pl.DataFrame(texts), lines, lines + 1), pl.DataFrame(numbers))
    return whole.without_lines(np.setdiff1d(lines, whole.grid.without_blank_rows().first_lines).tolist())


def _rows(sheet: CalamineSheet) -> dict[int, list[object]]:
    """The rows that are not blank, by their number from 0. In a single column, a blank may be a missing value."""
    rows = enumerate(cast("Iterator[list[object]]", sheet.iter_rows(empty_as_none=True)))
    return {number: row[-sheet.width :] for number, row in rows if sheet.width == 1 or row.count(None) < len(row)}


def _texts(cells: Sequence[object], numbers: pl.Series) -> pl.Series:
    """Python writes only the cells that are no numbers, and those that polars might give an exponent."""
    others = (~numbers.abs().is_between(1e-3, 1e12)).fill_null(True).arg_true()
    return as_text(numbers).scatter(others, pl.Series([_text(cells[row]) for row in others.to_list()], dtype=pl.String))


@lru_cache(maxsize=4096, typed=True)
def _text(cell: object) -> str | None:
    return None if cell is None or cell == "" else cell_text(cell)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None, has_merged_cells: bool) -> CalamineSheet:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        if not (found := match_name(wanted, book.sheet_names)):
            readings = [reading(f"the sheet {name!r}", sheet=name) for name in names]
            detail = f"There is no sheet {wanted!r}. The sheets are {names}."
            raise InvalidSpec(detail, param="sheet", readings=readings)
        names = [found]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=has_merged_cells) for name in names]
    sheets = [sheet for sheet in sheets if sheet.height]
    check_size(len(sheets))
    sheets = [sheet for sheet in sheets if sheet.height > 2 and sheet.width > 1] or sheets
    if len(sheets) > 1:
        readings = [reading(f"the sheet {sheet.name!r}", sheet=sheet.name) for sheet in sheets]
        raise ambiguous("Several sheets hold data.", *readings)
    return sheets[0]


def _fill_merged(rows: dict[int, list[object]], sheet: CalamineSheet) -> None:
    """A title that is merged across the table stays one cell, or it would pass for the header."""
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return
    left = (sheet.start or (0, 0))[1]
    bottom = max(rows)
    for (first_row, first_column), (last_row, last_column) in sorted(ranges):
        if not (first_row in rows and 0 <= first_column - left < sheet.width):
            continue
        numbers = range(first_row, min(last_row, bottom) + 1)
        spanned = [rows.setdefault(number, [None] * sheet.width) for number in numbers]
        columns = slice(first_column - left, min(last_column - left + 1, sheet.width))
        value = spanned[0][columns.start]
        is_title = last_column > first_column and sum(cell is not None for row in spanned for cell in row) == 1
        if not is_title:
            for row in spanned:
                row[columns] = [value] * (columns.stop - columns.start)

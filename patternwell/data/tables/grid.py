"""Cells in rows and columns, as a text file or a sheet has them, and the table that a plan finds there."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patternwell.data.report import Report
from patternwell.data.tables.table import Table, distinct_names
from patternwell.specs.columns import DecimalMark
from patternwell.specs.datasets import ReadSpec


class Row:
    """A row as text, for a first look at a file. A cell with a line break makes it span several lines."""

    __slots__ = ("cells", "filled", "line", "n_lines", "written")

    def __init__(self, line: int, cells: list[str], n_lines: int = 1) -> None:
        self.line = line
        self.cells = cells
        self.written = cells  # before any were stripped
        self.n_lines = n_lines
        self.filled = len(cells) - cells.count("")

    @property
    def next_line(self) -> int:
        return self.line + self.n_lines

    @property
    def lines(self) -> range:
        return range(self.line, self.next_line)

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def with_cells(self, cells: list[str]) -> "Row":
        return Row(self.line, cells, self.n_lines)

    def stripped(self) -> "Row":
        cells = list(map(str.strip, self.cells))
        if cells == self.cells:
            return self
        row = self.with_cells(cells)
        row.written = self.written
        return row


@dataclass(frozen=True)
class Grid:
    """Row i of `frame` starts at line `first_lines[i]` of the file, and ends before `next_lines[i]`."""

    frame: pl.DataFrame
    first_lines: NDArray[np.int64]
    next_lines: NDArray[np.int64]

    def row(self, position: int) -> Row:
        cells = ["" if cell is None else str(cell).strip() for cell in self.frame.row(position)]
        line = int(self.first_lines[position])
        return Row(line, cells, int(self.next_lines[position]) - line)

    def from_line(self, line: int) -> Self:
        start = int(np.searchsorted(self.first_lines, line))
        return type(self)(self.frame[start:], self.first_lines[start:], self.next_lines[start:])

    def without_lines(self, lines: Collection[int]) -> Self:
        if not len(lines):
            return self
        kept = ~np.isin(self.first_lines, list(lines))
        if kept.all():
            return self
        return type(self)(self.frame.filter(kept), self.first_lines[kept], self.next_lines[kept])

    def without_blank_rows(self, lone_blanks_are_values: bool = True) -> Self:
        """In a single column, a blank before the last value may stay, as a missing value."""
        first = self.frame.to_series()
        may_be_blank = first < "!" if first.dtype == pl.String else first.is_null()
        blank = may_be_blank.fill_null(True).arg_true()
        for column in self.frame:
            if blank.is_empty():
                return self
            blank = blank.filter(column.gather(blank).cast(pl.String).str.strip_chars().fill_null("") == "")
        positions = blank.to_numpy()
        if self.frame.width == 1 and lone_blanks_are_values:
            at_the_end = np.arange(self.frame.height - len(positions), self.frame.height)
            positions = positions[positions == at_the_end]
        return self.without_lines(self.first_lines[positions])


def table_of(grid: Grid, header: Row | None, plan: ReadSpec, decimal: DecimalMark | None, report: Report) -> Table:
    """`grid` holds the rows of data alone, and `header` has a cell for each of its columns."""
    skipped = plan.skip_columns or 0
    frame = grid.frame[:, skipped:] if skipped else grid.frame.clone()
    written = header.written if header else []
    headings = [written[position] if position < len(written) else "" for position in range(skipped, grid.frame.width)]
    frame.columns = distinct_names(headings, report)
    return Table(
        frame,
        lambda row: int(grid.first_lines[row]),
        header is not None,
        decimal,
        source_names=dict(zip(frame.columns, headings, strict=True)),
    )


def without_comment_mark(header: Row) -> Row:
    """NumPy writes a header as `# a,b,c`. In `# of rooms`, or beside `# baths`, the sign is part of the name."""
    first, *others = header.cells
    if not re.match(r"# (?!of\b)", first) or any(cell.startswith("#") for cell in others):
        return header
    return header.with_cells([first[1:].strip(), *others])

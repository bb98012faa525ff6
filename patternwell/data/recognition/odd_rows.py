"""Rows within a table that are no data: units, the header again, remarks and totals. Each needs evidence."""

import math
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patternwell.data.omissions import Omission
from patternwell.data.recognition.layout import is_comment, is_typed, names_typed_columns, typed_columns
from patternwell.data.tables.dates import looks_like_date
from patternwell.data.tables.grid import Grid, Row
from patternwell.data.tables.numbers import looks_numeric, read_numbers
from patternwell.specs.datasets import MISSING_NUMBER

_LAST_ROWS = 12
_MAX_SUMS = 8
_SUMMARY = (
    r"(?i)^\s*((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|gesamt\w*|итого|合計|all|average|avg|mean)"
    r"(\s*:|\s+\S.*)?\s*$"
)
#: As Markdown and SQL consoles draw it.
_RULE = re.compile(r"[-=+:]*[-=]{3}[-=+:]*")
_ROW_COUNT = re.compile(r"\(\d+ rows( affected)?\)")
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|.*[%°/$€£²³µ^].*|(in )?([a-z]{1,3}\d?\.?|mmhg|kcal|"
    r"(year|month|week|day|hour|minute|second|unit|count|number|point|percent|met(er|re)|gram|dollar|euro|degree)s?)"
)


def odd_rows(grid: Grid, header: Row | None, first_rows: list[Row]) -> list[Omission]:
    """`grid` holds the rows below the header, less the blank ones, and `first_rows` the first of them as text."""
    if not grid.frame.height:
        return []
    found = _comments(grid)
    if header:
        found += _units(header, first_rows) + _repeats(grid, header)
    found += _remarks(grid)
    found = list({omission.lines: omission for omission in found}.values())
    rest = grid.without_lines([omission.lines.start for omission in found])
    return found + _summaries(rest, typed_columns(first_rows, grid.frame.width))


def _units(header: Row, rows: list[Row]) -> list[Omission]:
    """A second header has text over the columns of numbers. So may a record: `Ann,unknown,withheld`."""
    if len(rows) < 3 or rows[0].line != header.next_line:
        return []
    row, below = rows[0], rows[1:]
    if _is_rule(row) and not _is_rule(below[0]):
        return [Omission(row.lines, "a rule below the header")]
    if any(map(is_typed, row.cells)):
        return []
    typed = typed_columns(below, len(header.cells))
    over_numbers = [cell for column in typed if (cell := row.cell(column)) not in MISSING_NUMBER]
    over_texts = [cell for column, cell in enumerate(row.cells) if column not in typed]
    is_all_dashes = len(typed) > 1 and set(row.cells) <= {"", "-"}
    if not (is_all_dashes or names_typed_columns(row, typed)):
        return []
    if any(cell and cell == other.cell(column) for other in below for column, cell in enumerate(row.cells)):
        return []
    has_no_record = bool(over_texts) and set(over_texts) <= {"", "-"}
    n_units = sum(bool(_UNIT.fullmatch(cell)) for cell in over_numbers)
    are_units = 2 * n_units > len(over_numbers) and (
        len(set(over_numbers)) > 1 or not over_texts or over_numbers[0][0] in "(["
    )
    are_names = len(set(over_numbers)) == len(over_numbers) >= 4
    if is_all_dashes or has_no_record or are_units or are_names:
        return [Omission(row.lines, "units, or a second header")]
    return []


def _is_rule(row: Row) -> bool:
    return any(map(_RULE.fullmatch, row.cells)) and bool(_RULE.fullmatch("".join(row.cells)))


def _repeats(grid: Grid, header: Row) -> list[Omission]:
    """In a column that was parsed as numbers, a heading has become a blank."""
    first = grid.frame.to_series()
    if first.dtype == pl.String:
        positions = first.fill_null("").str.ends_with(header.cell(0)).arg_true()
    else:
        positions = first.is_null().arg_true()
    for column, cells in enumerate(grid.frame):
        if positions.is_empty():
            break
        heading = header.cell(column) if cells.dtype == pl.String else ""
        positions = positions.filter(cells.gather(positions).cast(pl.String).fill_null("").str.strip_chars() == heading)
    return [Omission(grid.row(position).lines, "the header again") for position in positions]


def _comments(grid: Grid) -> list[Omission]:
    first = grid.frame.to_series()
    if first.dtype != pl.String or grid.frame.width < 2:
        return []
    positions = (first.str.starts_with("# ") & grid.frame.to_series(-1).is_null()).arg_true()
    rows = map(grid.row, positions)
    return [Omission(row.lines, "a comment") for row in rows if is_comment(row)]


def _remarks(grid: Grid) -> list[Omission]:
    """Single cells of text at the end, below a blank line; or an SQL console's count of the rows."""
    remarks: list[Row] = []
    last = grid.frame.height - 1
    if last > 0 and _ROW_COUNT.fullmatch("".join(grid.row(last).cells)):
        return [Omission(grid.row(last).lines, "a remark below the table")]
    for position in range(last, max(last - _LAST_ROWS, 0), -1):
        row = grid.row(position)
        text = "".join(row.cells)
        if row.filled > 1 or grid.frame.width < 3 or is_typed(text):
            break
        remarks.append(row)
        if text.startswith("#") or row.line > grid.next_lines[position - 1]:
            return [Omission(remark.lines, "a remark below the table") for remark in remarks] + _remarks(
                Grid(grid.frame[:position], grid.first_lines[:position], grid.next_lines[:position])
            )
    return []


def _summaries(grid: Grid, typed: list[int]) -> list[Omission]:
    """Rows that are called a total or a mean and are one, and a last row of sums whatever it is called."""
    if not typed or grid.frame.height < 2:
        return []
    labelled = _labelled_as_summaries(grid, typed)
    if not labelled:
        last = grid.row(grid.frame.height - 1)
        return [Omission(last.lines, "a row of totals")] if _sums_the_rest(grid, last, typed) else []

    columns = [_numbers(grid.frame.to_series(column)) for column in typed[-_MAX_SUMS:]]
    is_record = np.ones(grid.frame.height, bool)
    is_record[labelled] = False
    records = [numbers[is_record] for numbers in columns]
    found = []
    for previous, position in zip([-1, *labelled], labelled, strict=False):
        row = grid.row(position)
        is_mean = any(re.match("(?i)average|avg|mean", cell) for cell in row.cells)
        agreeing = [
            _summarises(numbers[position], whole, is_mean)
            or (len(labelled) > 1 and _summarises(numbers[position], numbers[previous + 1 : position], is_mean))
            for numbers, whole in zip(columns, records, strict=True)
            if not np.isnan(numbers[position])
        ]
        is_mostly_blank = 2 * row.filled < len(row.cells) and position == labelled[-1] >= grid.frame.height - 1
        if is_mostly_blank or (any(agreeing) and 2 * sum(agreeing) >= len(agreeing)):
            found.append(Omission(row.lines, "a row of totals"))
    # A label that records bear too is a value of its column.
    return found if 2 * len(found) >= len(labelled) else []


def _labelled_as_summaries(grid: Grid, typed: list[int]) -> list[int]:
    """The whole table is searched only if a label shows near one of its ends."""
    for column in range(min(grid.frame.width, 3)):
        cells = grid.frame.to_series(column)
        if cells.dtype != pl.String:
            continue
        if pl.concat([cells.head(200), cells.tail(_LAST_ROWS)]).str.contains(_SUMMARY).any():
            positions = cells.str.contains(_SUMMARY).arg_true()
            return positions.to_list() if len(positions) <= min(10_000, max(2, len(cells) // 2)) else []
    return []


def _sums_the_rest(grid: Grid, last: Row, typed: list[int]) -> bool:
    """Without a label, chance must be ruled out: every number of the row is the sum of several."""
    columns = [column for column in typed if is_typed(last.cell(column))]
    if not columns or (len(columns) == 1 and last.filled > 1) or grid.frame.width == 1:
        return False
    if not all(looks_numeric(last.cell(column)) and not looks_like_date(last.cell(column)) for column in columns):
        return False
    for column in columns[:_MAX_SUMS]:
        cells = grid.frame.to_series(column)
        start = cells[:-1].head(200).cast(pl.String).cast(pl.Float64, strict=False).to_numpy()
        if not (start < 0).any() and np.nansum(start) > _upper_bound(last.cell(column)):
            return False
    for column in columns[:_MAX_SUMS]:
        numbers = _numbers(grid.frame.to_series(column))
        addends = np.nan_to_num(numbers[:-1], posinf=0, neginf=0)
        if np.count_nonzero(addends) < 3 or not _is_close(numbers[-1], addends.sum()):
            return False
    return True


def _upper_bound(number: str) -> float:
    """No less than the number, however it is written. It spares most tables the parsing of a whole column."""
    return float(number) * 1.001 + 0.5 if re.fullmatch(r"\d+(\.\d{1,2}|\.\d{4,})?", number) else math.inf


def _summarises(value: float, numbers: NDArray[np.float64], is_mean: bool) -> bool:
    known = numbers[np.isfinite(numbers)]
    if not known.any():
        return False
    if is_mean:  # a record's value is often near the mean, but seldom in all its digits
        return len(known) > 2 and _is_close(value, known.mean())
    return _is_close(value, known.sum())


def _is_close(written: float, exact: float) -> bool:
    """Whether one is the other, rounded to the digits that it shows. A sum of rounded numbers may be a little off."""
    decimals = len(f"{written:.6f}".rstrip("0").partition(".")[2])
    return bool(abs(written - exact) <= max(0.5 * 10.0**-decimals if decimals else 0, 1e-4 * abs(exact), 1e-9))


def _numbers(cells: pl.Series) -> NDArray[np.float64]:
    if not (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return np.full(len(cells), np.nan)
    readings, _ = read_numbers(cells, MISSING_NUMBER)
    return next(iter(readings.values())).to_numpy()

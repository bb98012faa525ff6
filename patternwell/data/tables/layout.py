"""Where a delimited file's table starts and ends, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from patternwell.data.limits import check_size
from patternwell.data.report import Report
from patternwell.data.tables.dates import looks_like_date
from patternwell.data.tables.delimited import Delimited, Row, read_cells
from patternwell.data.tables.numbers import looks_numeric
from patternwell.data.tables.table import Table, distinct_names, match_name
from patternwell.specs.datasets import MISSING_NUMBER, ReadSpec

_MAX_TITLE_ROWS = 30
_ABSENT = frozenset(MISSING_NUMBER)
_PLAIN = re.compile(r"(-?(0|[1-9]\d{0,11})(\.\d+)?)?")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt)\b:?$")


class Layout(NamedTuple):
    rows: list[Row]  # from the header or the first row of data on, less the blank ones
    n_titles: int
    width: int
    typed: list[int]  # the columns of numbers or dates
    header: bool | None  # None where the cells give no sign


def _is_typed(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell) or cell.lower() in ("true", "false")


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _typed_columns(rows: list[Row], width: int) -> list[int]:
    typed = []
    for k in range(width):
        cells = [cell for row in rows[:60] if (cell := _cell(row, k)) not in _ABSENT]
        if any(map(_is_typed, cells[:13])) and sum(map(_is_typed, cells)) >= 0.8 * len(cells):
            typed.append(k)
    return typed


def _names_typed_columns(row: Row, typed: list[int]) -> bool:
    """Whether text stands where the rows below have numbers. Other columns may be named by numbers, such as years."""
    return any(_cell(row, k) not in _ABSENT and not _is_typed(_cell(row, k)) for k in typed)


def _header_sign(rows: list[Row], typed: list[int]) -> bool | None:
    first, body = rows[0], rows[1:]
    columns = [Counter(_cell(row, k) for row in body) for k in range(len(first.cells))]
    texts = [k for k, cell in enumerate(first.cells) if cell and k not in typed]
    recurring = [k for k in texts if columns[k][first.cells[k]]]
    if _names_typed_columns(first, typed):
        return True
    if recurring:
        return False
    if repetitive := [k for k in texts if len(columns[k]) <= 0.7 * len(body)]:
        return True if not typed or (len(repetitive) > 1 and len(body) >= 20) else None if len(body) >= 20 else False
    return False if typed else None


def _follows_titles(rows: list[Row], at: int, full: int) -> bool:
    """Whether the table starts at row `at`, where most rows have `full` cells filled."""
    row, above = rows[at], rows[:at]
    narrow = all(title.filled == 1 < row.filled or 2 * title.filled <= min(full, row.filled) for title in above)
    set_apart = at <= 8 and row.line > above[-1].line + 1
    if not (narrow or set_apart) or row.filled < full - 1:
        return False
    typed = _typed_columns(rows[at + 1 :], len(row.cells))
    if _names_typed_columns(row, typed) and not (
        rows[0].filled >= max(full, 3) and _names_typed_columns(rows[0], typed)
    ):
        return True
    single = all(len(title.cells) == 1 for title in above)
    return narrow and row.filled >= full and bool(single or _header_sign(rows[at:], typed))


def lay_out(source: Delimited, spec: ReadSpec, known_names: Collection[str] = ()) -> Layout:
    """`known_names` are columns that the file may have. A row that holds one is the header."""
    rows = [row for row in source.start if row.filled]
    check_size(len(rows), n_columns=max((len(row.cells) for row in rows), default=0))
    full = Counter(row.filled for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    skip = next((at for at in range(1, min(_MAX_TITLE_ROWS, len(rows) - 1)) if _follows_titles(rows, at, full)), 0)
    rows = rows[skip:]
    width = max(Counter(len(row.cells) for row in rows).most_common(1)[0][0], len(rows[0].cells))
    typed = _typed_columns(rows[1:], width)
    header = spec.header
    if header is None:
        named = any(not _is_typed(name) and match_name(name, rows[0].cells) for name in known_names)
        header = named or _header_sign(
            [rows[0], *(row for row in rows[1:] if row.cells != rows[0].cells or not typed)], typed
        )
    return Layout(rows, skip, width, typed, header)


def table_of(source: Delimited, layout: Layout, headed: bool, as_written: bool, report: Report) -> Table:
    """`as_written` keeps every column as text, for when a number may turn out to be a name."""
    first, width = layout.rows[0], layout.width
    if layout.n_titles:
        report.note(f"{layout.n_titles} title row(s) above line {first.line} were skipped.")
    report.note(
        f"Line {first.line} names the columns." if headed else "There is no header; the columns are numbered from 1."
    )
    cells = read_cells(source, first.line, width, {} if as_written else _plain_numbers(source, layout, headed))
    dropped = _blank_rows(cells)
    if width == 1:  # here a blank line before the last value is a missing value
        last = max(set(range(cells.height)) - dropped) if dropped else 0
        dropped = {row for row in dropped if row > last}
    if headed:
        dropped |= {0} | _repeats_of_header(cells, dropped, report) | _units_row(layout, report)
    dropped |= _footer(cells, dropped, layout, report)
    kept = pl.int_range(cells.height, eager=True).filter(~pl.int_range(cells.height, eager=True).is_in(list(dropped)))

    def line_of(row: int) -> int:
        breaks = (
            cells[: kept[row]]
            .select(pl.sum_horizontal(pl.lit(0), pl.col(pl.String).str.count_matches("\n", literal=True).sum()))
            .item()
        )
        return first.line + kept[row] + breaks

    frame = cells[len(dropped) :] if dropped <= {0} else cells[kept]
    frame.columns = distinct_names([_cell(first, k) if headed else "" for k in range(width)], report)
    return Table(frame, line_of, headed, None if source.separator == ";" else ".")


def _plain_numbers(source: Delimited, layout: Layout, headed: bool) -> dict[int, str]:
    """The columns that start with plain numbers, and their headings, in a file that shows no decimal comma."""
    columns = {k: [_cell(row, k) for row in layout.rows[headed:]] for k in layout.typed}
    if source.separator != "," or layout.width == 1 or any("," in cell for cells in columns.values() for cell in cells):
        return {}
    headings = {k: _cell(layout.rows[0], k) if headed else "" for k in columns}
    return {k: headings[k] for k in columns if not _is_typed(headings[k]) and all(map(_PLAIN.fullmatch, columns[k]))}


def _blank_rows(cells: pl.DataFrame) -> set[int]:
    first = cells.to_series()
    rows = (first < "!" if first.dtype == pl.String else first.is_null()).fill_null(True).arg_true()  # a quick sieve
    for column in cells:
        rows = rows.filter(column.gather(rows).cast(pl.String).str.strip_chars().fill_null("") == "")
    return set(rows)


def _repeats_of_header(cells: pl.DataFrame, blank: set[int], report: Report) -> set[int]:
    rows = cells.to_series().eq_missing(cells[0, 0]).arg_true()
    for column in cells:
        rows = rows.filter(column.gather(rows).eq_missing(column[0]))
    if repeats := set(rows) - blank - {0}:
        report.note(f"The header comes again {len(repeats)} time(s), and was skipped there.")
    return repeats


def _units_row(layout: Layout, report: Report) -> set[int]:
    """A second header row has text over every column of numbers."""
    if len(layout.rows) < 4 or layout.rows[1].line != layout.rows[0].line + 1:
        return set()
    row, typed = layout.rows[1], _typed_columns(layout.rows[2:], layout.width)
    recurs = any(cell and cell == _cell(other, k) for other in layout.rows[2:] for k, cell in enumerate(row.cells))
    bracketed = all(re.fullmatch(r"[(\[].*[)\]]|", cell) for cell in row.cells)
    unitless = len(typed) > 1 and set(row.cells) <= {"", "-"}
    if recurs or not (unitless or _names_typed_columns(row, typed)) or any(_is_typed(cell) for cell in row.cells):
        return set()
    if len(typed) < 2 and not bracketed and row.filled > len(typed):
        return set()
    report.note(f"Line {row.line} holds units or a second header, and was skipped.")
    return {1}


def _footer(cells: pl.DataFrame, blank: set[int], layout: Layout, report: Report) -> set[int]:
    """A last row of totals, and remarks of one cell after a blank row."""
    footer: set[int] = set()
    last = [row for row in range(cells.height - 1, max(cells.height - 12, 0), -1) if row not in blank]
    for row in last:
        texts = [text for cell in cells.row(row) if cell is not None and (text := str(cell).strip())]
        remark = len(texts) == 1 < layout.width - 1 and not _is_typed(texts[0])
        if remark and (texts[0].startswith("#") or any(above in blank and above for above in range(row - 3, row))):
            footer.add(row)
        elif layout.typed and texts and _TOTAL.match(texts[0]) and all(map(_is_typed, texts[1:])):
            if (cells.select(pl.any_horizontal(pl.col(pl.String) == texts[0]).sum()).item()) <= 1:
                footer.add(row)
            break
        else:
            break
    if footer:
        report.note(f"{len(footer)} row(s) of totals or remarks at the end were skipped.")
    return footer

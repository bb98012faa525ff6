"""Text with separators: from its dialect to its format, and on to a table or to lines of items."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from patternwell.data.omissions import Omission, as_option, asked_lines, plan_omissions, with_lines_emptied
from patternwell.data.recognition import baskets, formats
from patternwell.data.recognition.candidates import PRICE, QUANTITY, named
from patternwell.data.recognition.dialect import plan_dialect
from patternwell.data.recognition.layout import Layout, is_commented_header, lay_out, plan_header
from patternwell.data.recognition.molecules import has_header
from patternwell.data.recognition.odd_rows import odd_rows
from patternwell.data.recognition.orders import names_lines
from patternwell.data.report import Report
from patternwell.data.tables.delimited import Delimited, LongRows, plain_number_columns, read_grid
from patternwell.data.tables.grid import Grid, Row, table_of, without_comment_mark
from patternwell.data.tables.table import Table
from patternwell.errors import InvalidFile, reading
from patternwell.specs.columns import DecimalMark
from patternwell.specs.datasets import ReadSpec, line_ranges
from patternwell.specs.names import match_name

#: Comments, blank lines and Excel's `sep=;`, at the top of a file.
_PREAMBLE = re.compile(rb'(?:"?sep=.+\n|#[ !#-].*\n|#?[ \t]*\n)*')
_SEPARATOR_WORDS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space", ":": "colon"}


def plan_delimited(
    text: bytes, plan: ReadSpec, report: Report, model_columns: Collection[str] | None = None
) -> tuple[ReadSpec, Table | Delimited]:
    """The plan, and what was parsed on the way to it: a table, or the text of baskets."""
    names = known_names(plan, model_columns)
    preamble = _preamble(text)
    if plan.separator is None and not plan.header and _may_list_baskets(plan):
        plan = baskets.plan_labelled_lines(text, plan)
    has_separator = plan.separator is not None
    if not has_separator and _heads_one_column_of_lists(text, plan):
        plan = plan.but(separator="tab")  # so that commas and semicolons stay within the lists
    plan = plan_dialect(text, len(preamble) + 1, plan, names)
    source = Delimited.following(plan, text, first_line=len(preamble) + 1)
    report.note(f"Cells are separated by a {_SEPARATOR_WORDS[source.separator]}.")

    marked = [source.row_of(number, line.strip()) for number, line in enumerate(preamble, 1) if line.strip()]
    comments, rows = _split_comments(marked, source, plan, names)
    if _may_list_baskets(plan):
        titles = baskets.titles_among(rows) if plan.leave_out is None else []
        if listing := baskets.plan_list_column(rows[len(titles) :], plan):
            plan = listing
            comments += titles
            rows = rows[len(titles) :]
    if plan.format != "baskets" or plan.item_column:
        layout = lay_out(rows, plan, names)
        if plan.format == "auto":
            plan = plan.but(format=formats.by_cells(rows, layout, plan))
        if plan.format != "baskets" or plan.item_column:
            layout = layout._replace(titles=comments + layout.titles)
            return _plan_table(source, layout, plan, report, model_columns)
    if not has_separator:
        baskets.require_a_separator(rows, plan)
    return _plan_lines_of_items(source, rows, comments, plan, report)


def known_names(plan: ReadSpec, model_columns: Collection[str] | None) -> list[str]:
    """Columns that the file is expected to have."""
    asked = [plan.target, plan.weight, *(plan.group_by or ()), plan.item_column, *plan.ignore, *(model_columns or ())]
    asked += [plan.quantity, plan.price, *(plan.order_by or ()), *plan.covariates]
    asked += [entry.removesuffix(":items") for entry in plan.types if entry.endswith(":items")]
    if plan.format in ("auto", "smiles"):
        asked.append("smiles")
    return [name for name in asked if name]


def with_known_header(layout: Layout, plan: ReadSpec, model_columns: Collection[str] | None) -> Layout:
    """Names that are expected show a header better than the types of the cells do."""
    first = layout.rows[0]
    if model_columns and plan.header is None:
        cells = without_comment_mark(first).cells
        layout = layout._replace(header=any(match_name(name, cells) for name in model_columns))
    elif plan.header is None and plan.format == "smiles":
        layout = layout._replace(header=has_header(first.cells))
    elif layout.header is None and names_lines(first.cells):
        layout = layout._replace(header=True)
    return layout


def plan_rows(
    grid: Grid, layout: Layout, plan: ReadSpec, decimal: DecimalMark | None, report: Report
) -> tuple[ReadSpec, Table]:
    """Settle which rows of a grid are data, once `plan_header` has settled its start."""
    first = layout.rows[0]
    header = first if plan.header else None
    if header:
        report.note(f"Line {header.line} names the columns.")
    else:
        report.note("There is no header; the columns are numbered from 1.")
    if plan.skip_columns:
        report.note(f"The first {plan.skip_columns} cell(s) of each row name it, and are no column.")
    grid = grid.from_line(first.next_line if header else first.line)
    grid = grid.without_blank_rows(lone_blanks_are_values=plan.format != "baskets")
    if plan.leave_out is None:
        odd = odd_rows(grid, header, layout.rows[1:] if header else layout.rows)
        plan = plan_omissions(layout.titles + odd, plan, report)
    grid = grid.without_lines(asked_lines(plan))
    if header and not match_name(header.cells[0], known_names(plan, None)):
        header = without_comment_mark(header)
    return plan, table_of(grid, header, plan, decimal, report)


def _heads_one_column_of_lists(text: bytes, plan: ReadSpec) -> bool:
    heading = text[: text.find(b"\n", 0, 2**10)][: 2**10].decode(errors="replace").strip(' "')
    return f"{heading}:items" in plan.types


def _preamble(text: bytes) -> list[bytes]:
    found = _PREAMBLE.match(text)
    return found[0].split(b"\n")[:-1] if found else []


def _split_comments(
    marked: list[Row], source: Delimited, plan: ReadSpec, names: Collection[str]
) -> tuple[list[Omission], list[Row]]:
    """The comments at the top, and the first rows. The last lines that start with `#` may be a header, or baskets."""
    rows = source.start
    if not marked:
        return [], rows
    last = marked[-1]
    if source.separator == " " and last.cells[0] == "#" and last.filled > 1:
        last = last.with_cells(last.cells[1:])
    if plan.leave_out is not None:
        return [], [*marked[:-1], last, *rows]
    if plan.format != "baskets" and is_commented_header(last, rows, plan, names):
        rows = [last, *rows]
        marked = marked[:-1]
    elif plan.format == "baskets" or len({row.filled for row in rows}) > 1:
        items = {cell for row in rows[1:] for cell in row.cells} if source.separator != " " else set()
        is_table = bool(rows) and plan.format != "baskets" and bool(lay_out(rows, plan, names).typed)
        while marked and not is_table and baskets.is_basket(marked[-1], items):
            rows = [marked[-1], *rows]
            marked = marked[:-1]
    return [Omission(row.lines, "a comment") for row in marked], rows


def _may_list_baskets(plan: ReadSpec) -> bool:
    if plan.item_column or plan.group_by or plan.order_by or plan.skip_columns is not None:
        return False
    return plan.format == "baskets" or (plan.format == "auto" and not formats.wants_table(plan.but(header=None)))


def _plan_table(
    source: Delimited, layout: Layout, plan: ReadSpec, report: Report, model_columns: Collection[str] | None
) -> tuple[ReadSpec, Table]:
    first = layout.rows[0]
    layout = with_known_header(layout, plan, model_columns)
    plan = plan_header(layout, plan)

    header, body = (first, layout.rows[1:]) if plan.header else (None, layout.rows)
    # A number may turn out to be a name, which must stay as it was written.
    as_written = plan.format not in ("table", "orders") or model_columns is not None or plan.types or plan.decimal
    numbers = {} if as_written else plain_number_columns(source, header, body)
    if plan.format == "orders":
        are_names_given = plan.group_by or plan.item_column or layout.width == 2
        amounts = [plan.quantity, plan.price] if are_names_given else named([*numbers.values()], f"{QUANTITY}|{PRICE}")
        numbers = {position: heading for position, heading in numbers.items() if heading in amounts}
    # polars takes the number of columns from its first line, so that must be a whole one.
    is_uneven = len(first.cells) != layout.width or layout.short_header or first.line < source.first_line
    start = body[0].line if header and body and is_uneven else first.line
    try:
        grid = read_grid(source, start, layout.width, numbers)
    except LongRows as long:
        raise _long_rows_error(long, source, start, layout, plan) from None
    return plan_rows(grid, layout, plan, None if source.separator == ";" else ".", report)


def _long_rows_error(long: LongRows, source: Delimited, start: int, layout: Layout, plan: ReadSpec) -> InvalidFile:
    first = long.rows[0]
    detail = (
        f"Line {first.line} has {len(first.cells)} cells, and the table has {layout.width} columns. "
        "Put quotes around a cell that holds the separator."
    )
    readings = []
    if long.are_all and first.line > start:
        # `leave_out` takes the place of the guesses, so the reading must list those too.
        text, _ = with_lines_emptied(source.text, [line for row in long.rows for line in row.lines])
        grid = read_grid(replace(source, text=text), start, layout.width, {})
        with suppress(InvalidFile):  # no row may be left
            without, _ = plan_rows(grid, layout, plan, None, Report())
            lines = as_option([*line_ranges(without.leave_out or "none"), *(row.lines for row in long.rows)])
            readings.append(reading(f"a table without its {len(long.rows)} long row(s)", leave_out=lines))
    if not formats.wants_table(plan.but(header=None)):
        detail += " For rows of any length, set `format` to baskets."
        readings.append(reading("baskets of any length", format="baskets"))
    return InvalidFile(detail, line=first.line, readings=readings)


def _plan_lines_of_items(
    source: Delimited, rows: list[Row], comments: list[Omission], plan: ReadSpec, report: Report
) -> tuple[ReadSpec, Delimited]:
    if plan.leave_out is None:
        comments = comments + baskets.comments_among(source)
    commented = {line for comment in comments for line in comment.lines}
    plan, titles = baskets.plan_baskets([row for row in rows if row.line not in commented], plan)
    omissions = comments + titles
    text, _ = with_lines_emptied(source.text, [line for omission in omissions for line in omission.lines])
    return plan_omissions(omissions, plan, report), replace(source, text=text, first_line=1)

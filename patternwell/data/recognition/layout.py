"""Where a table starts, whether it has a header, and whether its rows have names. The first rows decide."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import NamedTuple

from patternwell.data.limits import check_size
from patternwell.data.omissions import Omission
from patternwell.data.tables.dates import looks_like_date
from patternwell.data.tables.grid import Row, without_comment_mark
from patternwell.data.tables.numbers import looks_numeric
from patternwell.errors import InvalidSpec, ambiguous, reading
from patternwell.specs.datasets import MISSING_NUMBER, ReadSpec
from patternwell.specs.names import match_name

_MAX_TITLE_ROWS = 30
#: Of a wider table, so many columns at each side are evidence enough.
_SIDE_COLUMNS = 100
_DIGIT = re.compile(r"\d")
_ABSENT = frozenset(MISSING_NUMBER)
#: What people type in place of a number. It names no column.
_PLACEHOLDERS = frozenset({"unknown", "withheld", "missing", "none", "tbd", "tba", "pending", "refused", "n.a.", "n/a"})


class Layout(NamedTuple):
    rows: list[Row]
    """The first rows, from the header or the first row of data on."""
    titles: list[Omission]
    width: int
    typed: list[int]
    """Columns of numbers or dates."""
    header: bool | None
    """None where the cells give no sign."""
    short_header: Row | None = None
    """The first row as it was written, if it lacked a cell, as R's does. In `rows` it starts with a blank one."""


def lay_out(rows: list[Row], plan: ReadSpec, known_names: Collection[str] = ()) -> Layout:
    """`rows` are the first that are not blank. A row that holds one of the `known_names` is the header."""
    check_size(len(rows), n_columns=max((len(row.cells) for row in rows), default=0))
    n_titles = _count_titles(rows) if plan.leave_out is None else 0
    titles = [Omission(row.lines, "a title") for row in rows[:n_titles]]
    first, *body = rows[n_titles:]
    if plan.leave_out is None and len(first.cells) > 1:
        comments = list(takewhile(is_comment, body))
        titles += [Omission(row.lines, "a comment") for row in comments]
        body = body[len(comments) :]

    short_header = None
    if plan.header is not False and plan.skip_columns != 0 and lacks_a_cell(first, body):
        short_header = first
        first = first.with_cells(["", *first.cells][: len(body[0].cells)])
    width = max(_usual(len(row.cells) for row in (first, *body)), len(first.cells))
    typed = typed_columns(body, width)
    header = plan.header
    if header is None:
        others = [row for row in body if row.cells != first.cells or not typed]
        header = _holds_a_name(first, known_names) or bool(short_header) or header_sign(first, others, typed)
    return Layout([first, *body], titles, width, typed, header, short_header)


def plan_header(layout: Layout, plan: ReadSpec) -> ReadSpec:
    """Settle `header` and `skip_columns`, for a file that is read as a table."""
    line = layout.rows[0].line
    if layout.header is None:
        raise ambiguous(
            f"Nothing shows whether line {line} is a header.",
            reading(f"a table whose line {line} names the columns", header=True),
            reading("one that starts with data", header=False),
            line=line,
        )
    plan = plan.but(header=layout.header)
    if (plan.skip_columns or 0) >= layout.width:
        raise InvalidSpec(f"skip_columns leaves none of the {layout.width} columns.", param="skip_columns")
    if not layout.short_header or plan.skip_columns is not None:
        return plan
    names = [row.cells[0] for row in layout.rows[1:]]
    are_measures = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", name) for name in names[:5])
    is_padded = len(layout.short_header.cells) == layout.width
    if len(set(names)) < len(names) or are_measures or is_padded or layout.short_header.cells[0].casefold() == "id":
        as_table = {"format": "table", "header": True} if plan.format == "table" else {"header": True}
        raise ambiguous(
            f"The header in line {line} has one name fewer than the rows have cells.",
            reading("a table whose rows start with their names, as R writes it", skip_columns=1, **as_table),
            reading("one whose last column has no name", skip_columns=0, **as_table),
            line=line,
        )
    return plan.but(skip_columns=1)


def is_comment(row: Row) -> bool:
    return row.filled == 1 and row.cells[0].startswith("# ")


def is_typed(cell: str) -> bool:
    if not _DIGIT.search(cell):
        return cell.lower() in ("true", "false")
    return cell.isdecimal() or looks_numeric(cell) or looks_like_date(cell)


def typed_columns(rows: list[Row], width: int) -> list[int]:
    typed = []
    for column in _telling_columns(width):
        cells = [cell for row in rows[:60] if not _is_absent(cell := row.cell(column))]
        if any(map(is_typed, cells[:13])) and sum(map(is_typed, cells)) >= 0.8 * len(cells):
            typed.append(column)
    return typed


def names_typed_columns(row: Row, typed: list[int]) -> bool:
    """Whether text stands where the rows below have numbers. Other columns may be named by numbers, such as years."""
    cells = [row.cell(column) for column in typed]
    return any(not _is_absent(cell) and not is_typed(cell) for cell in cells)


def header_sign(first: Row, body: list[Row], typed: list[int]) -> bool | None:
    """Whether `first` is a header. None if the cells do not tell."""
    if names_typed_columns(first, typed) or _numbers_columns(first, body, typed):
        return True
    texts = [column for column in _telling_columns(len(first.cells)) if first.cells[column] and column not in typed]
    if any(row.cell(column) == first.cells[column] for row in body for column in texts):
        return False
    values = {column: {row.cell(column) for row in body} for column in texts}
    # Where a column repeats its values, one that comes only in the first row is likely a name.
    n_repetitive = sum(len(values[column]) <= 0.7 * len(body) for column in texts)
    if not typed:
        return True if n_repetitive else None
    if not n_repetitive or len(body) < 20:
        return False
    return True if n_repetitive > 1 else None


def is_commented_header(comment: Row, rows: list[Row], plan: ReadSpec, known_names: Collection[str]) -> bool:
    """Whether the last comment above a table names its columns, as `# of rooms,price` and NumPy's `# a,b,c` do."""
    if not rows or plan.header is False or comment.next_line != rows[0].line:
        return False
    width = _usual(len(row.cells) for row in rows)
    if len(comment.cells) != width or (width == 1 and not comment.cells[0].startswith("# of ")):
        return False
    if _holds_a_name(comment, known_names):
        return True
    typed = typed_columns(rows[1:] or rows, width)
    if ": " in comment.cells[0] or _holds_a_name(rows[0], known_names) or names_typed_columns(rows[0], typed):
        return False
    return bool(typed or header_sign(rows[0], rows[1:], typed) is False) and bool(header_sign(comment, rows, typed))


def _numbers_columns(first: Row, body: list[Row], typed: list[int]) -> bool:
    """Whether numbers name the columns: pandas' own 0, 1, 2, …, or the items above a matrix of counts."""
    columns = [column for column in typed if first.cell(column)]
    names = [first.cell(column) for column in columns]
    if len(names) < 3 or len(set(names)) < len(names) or not all(name.isdecimal() and len(name) < 30 for name in names):
        return False
    below = [[_as_count(row.cell(column)) for row in body] for column in columns]
    cells = Counter(cell for column in below for cell in column)
    are_positions = [int(name) for name in names] == [column - columns[0] for column in columns]
    if not all(cell.isdecimal() and len(cell) < 30 for cell in cells.keys() - {""}):
        return are_positions
    if len(body) < 4 or 4 * cells["0"] < cells.total():
        return False
    n_beyond = sum(int(name) > max(int(cell or 0) for cell in own) for name, own in zip(names, below, strict=True))
    return are_positions or n_beyond >= (1 if cells.keys() <= {"0", "1"} else len(names) / 2)


def _as_count(cell: str) -> str:
    return {"true": "1", "false": "0"}.get(cell.lower(), cell.removesuffix(".0"))


def _is_absent(cell: str) -> bool:
    return cell in _ABSENT or cell.lower() in _PLACEHOLDERS


def _telling_columns(width: int) -> list[int]:
    return [*range(min(width, _SIDE_COLUMNS)), *range(max(_SIDE_COLUMNS, width - _SIDE_COLUMNS), width)]


def _usual(counts: Iterable[int]) -> int:
    return Counter(counts).most_common(1)[0][0]


def _holds_a_name(row: Row, names: Collection[str]) -> bool:
    cells = [*row.cells[:_SIDE_COLUMNS], *row.cells[_SIDE_COLUMNS:][-_SIDE_COLUMNS:]]
    cells += set(without_comment_mark(row).cells[:1]) - set(cells)
    return any(match_name(name, cells) and not is_typed(name) for name in names)


def lacks_a_cell(first: Row, body: list[Row]) -> bool:
    """Whether `first` could name all the columns but one. A separator at the end of each row makes no column."""
    body = [row for row in body if not is_comment(row)]
    if not body or not all(first.cells[: first.filled]):
        return False
    are_numbered = all(row.cells[0] == str(number) for number, row in enumerate(body, 1))
    if is_typed(first.cells[0]) and (len(body) < 5 or (is_typed(body[0].cells[0]) and not are_numbered)):
        return False
    width = len(body[0].cells)
    if width <= first.filled or any(len(row.cells) != width for row in body[:20]):
        return False
    if any(any(row.cells[first.filled + 1 :]) for row in body):
        return False
    last_cells = [row.cell(first.filled) for row in body]
    if len(first.cells) >= width:  # a spreadsheet has padded the header, or the last column has remarks
        if not all(last_cells) or len({row.cells[0] for row in body}) < len(body) or len(body) < 5:
            return False
    elif not any(last_cells):
        return False
    values = {cell for row in body for cell in row.cells if cell}
    if 2 * sum(cell in values for cell in first.cells) > first.filled:
        return False
    return len(body) >= 5 or bool(typed_columns(body, width))


def _count_titles(rows: list[Row]) -> int:
    usually_filled = _usual(row.filled for row in rows[len(rows) // 2 :])
    starts = range(1, min(_MAX_TITLE_ROWS, len(rows) - 1))
    return next((start for start in starts if _follows_titles(rows, start, usually_filled)), 0)


def _follows_titles(rows: list[Row], start: int, usually_filled: int) -> bool:
    """Whether the table starts at this row, and the rows above it are titles."""
    above, row, below = rows[:start], rows[start], rows[start + 1 :]
    half = min(usually_filled, row.filled) / 2
    are_narrow = all(title.filled == 1 < row.filled or title.filled <= half for title in above)
    are_set_apart = start <= 8 and row.line > above[-1].next_line
    if start == 1 and _groups_columns(above[0], row, below):
        return True
    if not (are_narrow or are_set_apart) or row.filled < usually_filled - 1:
        return False
    if lacks_a_cell(above[-1], rows[start:]) and not are_set_apart:
        return False
    typed = typed_columns(below, len(row.cells))
    starts_with_header = rows[0].filled >= max(usually_filled, 3) and names_typed_columns(rows[0], typed)
    if names_typed_columns(row, typed) and not starts_with_header:
        return True
    if not are_narrow:
        return False
    if lacks_a_cell(row, below):
        return True
    have_no_separator = all(len(title.cells) == 1 for title in above)
    is_plain_title = have_no_separator or (are_set_apart and row.filled > 2)
    return row.filled >= usually_filled and bool(is_plain_title or header_sign(row, below, typed))


def _groups_columns(first: Row, second: Row, below: list[Row]) -> bool:
    """Whether the first row names groups of columns, and so has gaps, while the second names every column."""
    has_gaps = bool(first.cells[0]) and first.filled < second.filled == len(second.cells) == len(first.cells)
    if not has_gaps or any(map(is_typed, second.cells)) or any(map(_is_absent, second.cells)):
        return False
    return names_typed_columns(second, typed_columns(below, len(second.cells)))

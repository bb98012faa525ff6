"""What stands around the items in a file of baskets: a header, titles, ids, padding, or a cell that lists them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

import polars as pl

from patternwell.data.omissions import Omission
from patternwell.data.recognition.layout import lacks_a_cell
from patternwell.data.recognition.lists import holds_lists
from patternwell.data.tables.dates import looks_like_date
from patternwell.data.tables.delimited import Delimited, first_lines
from patternwell.data.tables.grid import Row
from patternwell.data.tables.numbers import looks_numeric
from patternwell.errors import ambiguous, reading
from patternwell.specs.datasets import ReadSpec

_ITEMS_HEADING = re.compile(r"(?i)(item|product|article)(s|\(s\))?([ _.-]?(list|set)s?)?|baskets?|transactions?|V1")
_ID_HEADING = re.compile(
    r"(?i)((transaction|trans|txn|order|invoice|basket|receipt|customer|user|t)[ _.-]?)?(id|no|nr|number)?|date"
)
#: What R and pandas fill short rows with.
_PADDINGS = ("NA", "NaN", "nan", "None", "NULL", "null")
_MAX_LEADING_CELLS = 3
_GLANCE_LINES = 200
_LABELLED = re.compile(rb"(?m)((?:[A-Za-z]+[ _#-]?)?\d+) ?:(?:[ \t]+|$)([^:\n]*)$")


class NumberedHeader(NamedTuple):
    """A header such as `count, Item 1, Item 2`, or pandas' `,0,1,2`."""

    position: int
    first_numbered: int


def plan_baskets(rows: list[Row], plan: ReadSpec) -> tuple[ReadSpec, list[Omission]]:
    """The plan for lines of items, and their titles. `rows` are the first that are not blank."""
    numbered = numbered_header(rows) if plan.header is not False else None
    titles = []
    if plan.leave_out is None:
        titles = _as_titles(rows[: numbered.position]) if numbered else titles_among(rows)
    rows = rows[len(titles) :]
    if plan.header is None:
        plan = plan.but(header=bool(numbered) or starts_with_headings(rows) or _heads_ids(rows))
    body = rows[1:] if plan.header else rows
    if plan.missing is None and (marker := padding(body, under_numbered_header=bool(numbered))):
        plan = plan.but(missing=[marker])
    if plan.skip_columns is None:
        if numbered:
            count = numbered.first_numbered
        else:
            count = _count_id_headings(rows[0]) if plan.header and rows else 0
            count = count or _count_leading_cells(without_cells(body, plan.missing or ()))
        plan = plan.but(skip_columns=count)
    return plan, titles


def _count_id_headings(header: Row) -> int:
    """How many cells stand before the one that heads the items, as in `order,date,items`."""
    n_ids = len(list(takewhile(_ID_HEADING.fullmatch, header.cells)))
    return n_ids if _ITEMS_HEADING.fullmatch(header.cell(n_ids)) else 0


def numbered_header(rows: list[Row]) -> NumberedHeader | None:
    for position, row in enumerate(rows[:6]):
        for first, name in enumerate(row.cells[: _MAX_LEADING_CELLS + 1]):
            if (
                name.endswith(("0", "1"))
                and _numbers_columns(row, first)
                and _heads_items(row, first, rows[position + 1 :])
            ):
                return NumberedHeader(position, first)
    return None


def _numbers_columns(row: Row, first: int) -> bool:
    names = [name for name in row.cells[first:] if name]
    stem, start = names[0][:-1], int(names[0][-1])
    return len(names) > 1 and all(name == f"{stem}{number}" for number, name in enumerate(names, start))


def _heads_items(header: Row, first: int, rows: list[Row]) -> bool:
    """Whether the numbered columns hold items from the left, rather than values that keep to their columns."""
    names = set(header.cells[first:]) - {""}
    rows = [row.with_cells(row.cells[first:]) for row in rows]
    rows = without_cells(rows, [padding(rows, under_numbered_header=True)])
    if not all(map(is_packed, rows)):
        return False
    cells = {cell for row in rows for cell in row.cells if cell}
    are_positions = header.cells[:first] == [""] and header.cells[first] == "0"
    if names & cells and not are_positions:
        return False
    lengths = {row.filled for row in rows}
    if re.search("(?i)item|product|article", header.cells[first]):
        # A questionnaire has items too. Most of its rows are full, and repeat an answer.
        return has_distinct_cells(rows) or 2 * sum(row.filled == len(names) for row in rows) <= len(rows)
    if any(re.fullmatch(r"-?\d*\.\d*[1-9]\d*", cell) for cell in cells):
        return False
    if len(lengths) > 2 and len(rows) > 5:
        return True
    return len(lengths) > 1 and has_distinct_cells(rows) and (are_positions or cells_change_columns(rows))


def starts_with_headings(rows: list[Row]) -> bool:
    """Whether the first row is such as `items`, `order,products` or R's `,itemList`."""
    if len(rows) < 2:
        return False
    names = [cell for cell in rows[0].cells if cell]
    if not any(map(_ITEMS_HEADING.fullmatch, names)) or any(name in row.cells for row in rows[1:] for name in names):
        return False
    return all(_ITEMS_HEADING.fullmatch(name) or _ID_HEADING.fullmatch(name) for name in names)


def overflow_their_heading(rows: list[Row]) -> bool:
    """Whether most rows go on past a header such as `order,items`, into columns that have no name."""
    if not starts_with_headings(rows):
        return False
    n_named = max(position for position, name in enumerate(rows[0].cells, 1) if name)
    return 4 * sum(any(row.cells[n_named:]) for row in rows[1:]) > len(rows)


def _heads_ids(rows: list[Row]) -> bool:
    """Whether every row but the first starts with an id, and the first shares no cell with them."""
    if len(rows) < 5 or re.search(r"\d", rows[0].cells[0]):
        return False
    first, *body = rows
    ids = {row.cells[0] for row in body}
    shapes = set(map(_shape, ids))
    if len(ids) < len(body) or len(shapes) > 1 or "9" not in shapes.pop():
        return False
    return {cell for row in body for cell in row.cells if cell}.isdisjoint(first.cells)


def padding(rows: list[Row], under_numbered_header: bool = False) -> str:
    """The marker that fills rows up to one length, or a blank. Elsewhere `NA` is an item like any other."""
    if len({len(row.cells) for row in rows}) != 1:
        return ""
    for marker in _PADDINGS:
        tails = [row.cells[row.cells.index(marker) :] for row in rows if marker in row.cells]
        if tails and all(set(tail) == {marker} for tail in tails):
            return marker if under_numbered_header or max(map(len, tails)) > 1 else ""
    return ""


def without_cells(rows: list[Row], markers: Sequence[str]) -> list[Row]:
    if not any(markers):
        return rows
    return [row.with_cells(["" if cell in markers else cell for cell in row.cells]) for row in rows]


def is_packed(row: Row) -> bool:
    """Whether the row has blanks only at its end."""
    return all(row.cells[: row.filled])


def has_distinct_cells(rows: list[Row]) -> bool:
    return sum(len(set(row.cells) - {""}) == row.filled for row in rows) >= 0.8 * len(rows)


def cells_change_columns(rows: list[Row]) -> bool:
    """An item can stand anywhere in a basket, while a table's values mostly keep to their column."""
    columns = defaultdict(set)
    counts = Counter[str]()
    for row in rows:
        counts.update(row.cells)
        for column, cell in enumerate(row.cells):
            columns[cell].add(column)
    del counts[""]
    moving = [cell for cell in counts if len(columns[cell]) > 1 and (cell.isdigit() or not looks_numeric(cell))]
    return sum(counts[cell] for cell in moving) > 0.3 * counts.total()


def starts_with_counts(rows: list[Row]) -> bool:
    return all(row.cells[0] == str(row.filled - 1) for row in rows)


def titles_among(rows: list[Row]) -> list[Omission]:
    """Titles stand above the only blank line, have several words, and share no cell with a basket."""
    gaps = [position for position, (above, row) in enumerate(pairwise(rows), 1) if row.line > above.next_line]
    if len(gaps) != 1 or gaps[0] > min(4, len(rows) // 3):
        return []
    titles = rows[: gaps[0]]
    counts = Counter(cell for row in rows for cell in row.cells)
    if any(counts[cell] > 1 for row in titles for cell in row.cells if cell):
        return []
    return _as_titles(titles) if any(re.search("[ :]", row.cells[0]) for row in titles) else []


def _as_titles(rows: list[Row]) -> list[Omission]:
    return [Omission(row.lines, "a title") for row in rows]


def _count_leading_cells(rows: list[Row]) -> int:
    """How many cells stand before each basket's items: an id, a date, or the number of items."""
    count = 0
    while count < _MAX_LEADING_CELLS and _starts_with_no_item(rows, count):
        rows = [row.with_cells(row.cells[1:] or [""]) for row in rows]
        count += 1
    return count


def _starts_with_no_item(rows: list[Row], n_skipped: int) -> bool:
    firsts = [row.cells[0] for row in rows if row.cells[0]]
    others = [cell for row in rows for cell in row.cells[1:] if cell]
    if len(firsts) < max(3, 0.9 * len(rows)) or not others:
        return False
    if all(map(str.isdecimal, firsts)) and (len(rows) >= 10 or not all(map(str.isdecimal, others))):
        numbers = [int(first[-18:]) for first in firsts]
        if starts_with_counts(rows) or numbers == list(range(numbers[0], numbers[0] + len(rows))):
            return True
    if not set(firsts).isdisjoint(others):
        return False
    if all(map(looks_like_date, firsts)):
        return not any(map(looks_like_date, others))

    are_distinct = len(set(firsts)) == len(firsts)
    items_recur = len(set(others)) <= len(others) / 2
    shapes = set(map(_shape, firsts))
    are_codes = len(shapes) <= 2 and all("9" in shape for shape in shapes)
    stand_out = are_codes and 2 * sum(_shape(cell) in shapes for cell in others) < len(others)
    if are_distinct and (stand_out or (are_codes and items_recur and len(rows) >= 10)):
        return True
    if (stand_out and len(rows) >= 5) or (are_distinct and items_recur and len(rows) >= 10):
        raise ambiguous(
            f"Cell {n_skipped + 1} of each line, such as {firsts[0][:60]!r}, never comes among the other items.",
            reading("an id or a name", skip_columns=n_skipped + 1),
            reading("an item", skip_columns=n_skipped),
            line=rows[0].line,
        )
    return False


def _shape(cell: str) -> str:
    """What the ids of one series have in common.

    >>> _shape("T100"), _shape("INV-2024-7"), _shape("3fa85f64-5717")
    ('T9', 'INV-9-9', '9')
    """
    return "9" if re.fullmatch(r"[\da-fA-F-]{8,}", cell) else re.sub(r"\d+", "9", cell)


def plan_list_column(rows: list[Row], plan: ReadSpec) -> ReadSpec | None:
    """The plan for a file in which one cell of each row lists a basket, and any other only tells the rows apart."""
    if rows and lacks_a_cell(rows[0], rows[1:]):
        rows = [rows[0], *(row.with_cells(row.cells[1:]) for row in rows[1:])]
    column = _list_column(rows)
    if column is None:
        return None
    if plan.header is None:
        first = rows[0].cell(column)
        items = {item.strip() for row in rows[1:] for item in re.split("[,;|]", row.cell(column))}
        is_basket = bool(re.search(r"[,;|{\[]", first)) or first in items or not first
        plan = plan.but(header=not is_basket)
    return plan.but(format="baskets", item_column=str(column + 1))


def plan_labelled_lines(text: bytes, plan: ReadSpec) -> ReadSpec:
    """Lines such as `T1: tea, jam`, as textbooks write baskets, are an id and a list."""
    if not _LABELLED.match(text):
        return plan
    lines = [line for line in first_lines(text, 1).split(b"\n", _GLANCE_LINES)[:-1] if line.strip()]
    found = list(filter(None, map(_LABELLED.match, lines)))
    if len({one[1] for one in found}) < max(2, len(lines)):
        return plan
    if not any(re.search(rb"[,;|]", one[2]) for one in found):
        plan = plan.but(item_separator=plan.item_separator or "space")
    return plan.but(format="baskets", separator=":", header=False, item_column="2")


def _list_column(rows: list[Row]) -> int | None:
    if not rows or len({len(row.cells) for row in rows}) > 1 or len(rows[0].cells) > _MAX_LEADING_CELLS + 1:
        return None
    is_headed = starts_with_headings(rows)
    body = rows[1:] or rows
    columns = {column: [row.cells[column] for row in body] for column in range(len(rows[0].cells))}
    lists = [column for column, cells in columns.items() if _are_lists(cells, is_headed)]
    if len(lists) != 1:
        return None
    for column, cells in columns.items():
        if column == lists[0] or not any(cells):
            continue
        name = rows[0].cells[column]
        has_id_name = is_headed or _ID_HEADING.fullmatch(name) or re.search(r"\d", name)
        if not has_id_name or len(set(cells)) < len(cells) or any("." in cell for cell in cells):
            return None
    return lists[0]


def _are_lists(cells: list[str], is_headed: bool) -> bool:
    if any(cell.startswith(("{", "[", "(")) for cell in cells) and holds_lists(pl.Series(cells)):
        return True
    if all(re.fullmatch(r"\{[^{}:]*\}", cell) for cell in cells):
        return True
    if not re.search("[,;|]", "".join(cells)):
        return False
    pieces = [Row(0, re.split(r"\s*[,;|]\s*", cell)) for cell in cells]
    if 4 * sum(row.filled > 1 for row in pieces) < len(pieces) or all(map(looks_numeric, cells)):
        return False
    # `Paris, TX` is no list: its parts keep their places.
    return is_headed or cells_change_columns(pieces)


def comments_among(source: Delimited) -> list[Omission]:
    """Lines that start with `# ` and a word, and share no cell with another line. `# 2 pencil` is an item."""
    if b"#" not in source.text or b"\n# " not in source.text:
        return []
    lines = source.text.split(b"\n")
    marked = {number for number, line in enumerate(lines, 1) if line.startswith(b"# ")}
    rows = [source.row_of(number, lines[number - 1]) for number in sorted(marked) if number >= source.first_line]
    items = {cell for row in source.start if row.line not in marked for cell in row.cells}
    return [Omission(row.lines, "a comment") for row in rows if not is_basket(row, items)]


def is_basket(marked: Row, items: set[str]) -> bool:
    """Whether a line that starts with `#` is data."""
    return bool(items.intersection(marked.cells) - {""} or re.match(r"# ?\d{1,3} [a-z]+$", marked.cells[0]))


def require_a_separator(rows: list[Row], plan: ReadSpec) -> None:
    """Ask about lines of words, which only spaces could separate."""
    if any(len(row.cells) > 1 for row in rows) or 2 * sum(" " in row.cells[0] for row in rows) <= len(rows):
        return
    readings = [reading("baskets of words", separator="space", format="baskets")]
    if not plan.skip_columns:
        readings.append(reading("sequences of words", format="sequences"))
        readings.append(reading("one item on each line", separator="comma", format="baskets"))
    if len(rows) > 3 and len({len(row.cells[0].split()) for row in rows}) == 1:
        readings.append(reading("a table with a header", separator="space", format="table", header=True))
    raise ambiguous("The lines hold words but no separator.", *readings)

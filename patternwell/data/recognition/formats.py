"""`format=auto`: telling the formats apart by the start of a file."""

import re
from collections import Counter, defaultdict

from patternwell.data.readers.baskets import numbered_columns
from patternwell.data.readers.molecules import smiles_columns
from patternwell.data.readers.orders import order_columns
from patternwell.data.readers.sequence_files import is_spmf
from patternwell.data.tables.delimited import Delimited, Row
from patternwell.data.tables.layout import Layout
from patternwell.data.tables.numbers import looks_numeric
from patternwell.errors import AmbiguousFile
from patternwell.specs.datasets import Format, ReadSpec

_TABLE_OPTIONS = ("target", "header", "ignore", "types", "cuts", "missing", "decimal", "dates")


def ambiguous(one: str, other: str, option: str = "format") -> AmbiguousFile:
    return AmbiguousFile(f"The file could be {one}, or {other}. Say which.", param=option)


def wants_table(spec: ReadSpec) -> bool:
    return any(getattr(spec, option) not in (None, []) for option in _TABLE_OPTIONS)


def is_json(text: bytes) -> bool:
    return bool(re.match(rb'\s*(\{\s*["}]|\[\s*[\[\]{"])', text))


def is_arff(text: bytes) -> bool:
    return b"@" in text[: 2**18] and bool(re.search(rb"(?im)^[ \t]*@(relation|attribute)\s", text[: 2**18]))


def is_sdf(text: bytes) -> bool:
    return bool(re.match(rb"(.*\n){3}[ \d]{6}.*V[23]000", text))


def by_syntax(text: bytes, spec: ReadSpec) -> Format | None:
    """The formats that a file's own syntax gives away. None for text with separators."""
    start = text[: 2**14]
    start = start[: start.rfind(b"\n") + 1] or start
    if is_json(text):
        return "json"
    if is_arff(text):
        return "arff"
    if re.match(rb"(\s|[#%].*\n)*+t #", start):
        return "gspan"
    if is_sdf(text):
        return "sdf"
    if is_spmf(text):
        return "sequences"
    lines = [line.split() for line in re.sub(rb"(?m)^\s*[#%@].*", b"", start).splitlines()[:100] if line.strip()]
    if sum(
        all(re.fullmatch(rb"(\d+|qid):[^:,;]+", word) for word in line[1:3])
        for line in lines
        if line[1:] and not re.search(rb"[,;/]|\d-", line[0])
    ) * 2 > sum(len(line) > 1 for line in lines):
        return "libsvm"
    if spec.separator or spec.group_by or wants_table(spec) or not lines:
        return None
    if (
        2 * sum(all(map(bytes.isdigit, line)) for line in lines) > len(lines)
        and all(map(bytes.isdigit, lines[0]))
        and not re.search(rb"(?m)^[^#%@\n]*[,;|]", start)
    ):
        if len({len(line) for line in lines}) > 1 or all(len(set(line)) == len(line) for line in lines):
            return "fimi"
        if b"\t" not in start:
            raise ambiguous(
                "lists of item numbers (format=fimi)", "a table of numbers (format=table with separator=space)"
            )
    return None


def by_cells(source: Delimited, layout: Layout, spec: ReadSpec) -> Format:
    if layout.header is not False and smiles_columns(layout.rows[0].cells) and not spec.group_by:
        return "smiles"
    if spec.group_by or spec.item_column:
        return "orders"
    rows = layout.rows
    if not spec.target and numbered_columns(source):
        return "baskets"
    if spec.target is None and layout.header and order_columns(rows):
        return "orders"
    if wants_table(spec):
        return "table"
    regular = sum(len(row.cells) == layout.width for row in rows) >= 0.9 * len(rows)
    named_numbers = bool(layout.header and layout.typed)
    if named_numbers and (regular or all(len(row.cells) <= len(rows[0].cells) for row in rows)):
        return "table"
    body = rows[1:] if layout.header else rows
    if not regular and not (layout.header and len(body) > 20 and not _shared_between_columns(body)):
        return "baskets"
    if layout.width == 1:
        return "baskets"
    packed = all(all(row.cells[: row.filled]) for row in body)  # blanks only at the ends of rows
    distinct = sum(len(set(row.cells) - {""}) == row.filled for row in body) >= 0.8 * len(body)
    ragged, shared = len({row.filled for row in rows}) > 1, _shared_between_columns(body)
    counted = ragged and all(row.cells[0] == str(row.filled - 1) for row in rows)
    if (
        len(rows) == 1
        or counted
        or (packed and distinct and ragged and (shared or not (layout.header or layout.typed)))
    ):
        return "baskets"
    if packed and distinct and not ragged and not layout.header:
        return _rectangle(layout, shared)
    if packed and distinct and shared and not layout.typed:
        raise ambiguous("a table with a header (format=table)", "baskets of equal size (format=baskets)")
    return "table"


def _rectangle(layout: Layout, shared: bool) -> Format:
    """Rows of equal length with no header."""
    rows, baskets = layout.rows, "baskets of equal size (format=baskets)"
    firsts = Counter(row.cells[0] for row in rows)
    if layout.width == 2 and layout.typed == [0] and len(firsts) < len(rows):
        raise ambiguous("order lines (format=orders)", "a table with no header (format=table)")
    if not layout.typed:
        if layout.header is None and not shared:
            raise ambiguous("a table (format=table, and header=true or false)", baskets)
        return "baskets" if shared or layout.width <= 3 else "table"
    if shared and all(cell.isdigit() for row in rows for cell in row.cells if cell):
        raise ambiguous("a table with no header (format=table)", baskets)
    return "table"


def _shared_between_columns(rows: list[Row]) -> bool:
    """An item can stand anywhere in a basket, while a table's values mostly keep to their column."""
    places = defaultdict(set)
    cells = [(cell, column) for row in rows for column, cell in enumerate(row.cells) if cell]
    for cell, column in cells:
        places[cell].add(column)
    moving = {
        cell for cell, columns in places.items() if len(columns) > 1 and (cell.isdigit() or not looks_numeric(cell))
    }
    return sum(cell in moving for cell, _ in cells) > 0.3 * len(cells)

"""`format=auto`: telling the formats apart by the start of a file."""

import re
from collections.abc import Sequence
from itertools import islice

from patternwell.data.readers.sequence_files import is_spmf
from patternwell.data.recognition import baskets
from patternwell.data.recognition.layout import Layout
from patternwell.data.recognition.molecules import are_smiles, is_smi, smiles_names
from patternwell.data.recognition.orders import names_lines
from patternwell.data.recognition.structures import is_multilabel_libsvm, is_spmf_itemsets
from patternwell.data.tables.grid import Row
from patternwell.errors import ambiguous, reading
from patternwell.specs.datasets import Format, ReadSpec

#: The formats that a table can be read as.
TABLE_FORMATS = ("table", "orders", "events", "sequences", "smiles", "baskets")
_START_BYTES = 2**14
_TABLE_OPTIONS = ("target", "weight", "header", "ignore", "types", "cuts", "missing", "decimal", "dates")
_EQUAL_BASKETS = reading("baskets of equal size", format="baskets")
_HEADED_TABLE = reading("a table with a header", format="table", header=True)
_BARE_TABLE = reading("a table with no header", format="table", header=False)


def wants_table(spec: ReadSpec) -> bool:
    return any(getattr(spec, option) not in (None, []) for option in _TABLE_OPTIONS)


def is_json(text: bytes) -> bool:
    return bool(re.match(rb'\s*(\{\s*["}]|\[\s*([\[\]{"]|\d+\s*(,\s*\d+\s*)*\]\s*(\[|$)))', text))


def is_one_basket(text: bytes, rows: Sequence[object]) -> bool:
    """Whether a bare list is a single line of JSON Lines. Molecules, or names with commas, may each be a row."""
    if not rows or not text.startswith(b"[") or not all(type(row) in (str, int) for row in rows):
        return False
    names = list(map(str, rows))
    return text.find(b"\n") >= len(text.rstrip()) and "," not in "".join(names) and not are_smiles(names[:40])


def is_arff(text: bytes) -> bool:
    return b"@" in text[: 2**18] and bool(re.search(rb"(?im)^[ \t]*@(relation|attribute)\s", text[: 2**18]))


def is_sdf(text: bytes) -> bool:
    return bool(re.match(rb"(.*\n){3}[ \d]{6}.*V[23]000", text))


def text_format(text: bytes, spec: ReadSpec, for_new_rows: bool) -> Format | None:
    """The reader that a text is for. None for text with separators, whose cells must decide.

    A format that is asked for may come in several syntaxes: a table as JSON or ARFF, and molecules as SDF.
    """
    if spec.format in ("table", "baskets") and spec.separator and spec.leave_out:  # a whole plan for separators
        return None
    format = _by_syntax(text, spec) if spec.format == "auto" else spec.format
    if (for_new_rows or format in TABLE_FORMATS) and is_json(text):
        return "json"
    if format == "table" and is_arff(text):
        return "arff"
    if format == "smiles" and is_sdf(text):
        return "sdf"
    if format == "smiles" and _is_spaced(text, spec):
        return "smiles"
    if format == "sequences" and not _is_log(text, spec):
        return "sequences"
    return None if format in TABLE_FORMATS else format


def _is_log(text: bytes, spec: ReadSpec) -> bool:
    """Whether sequences come as an event log, and not one on each line."""
    return bool(spec.group_by) or names_lines(re.split("[,;\t]", text[: text.find(b"\n")].decode()))


def _is_spaced(text: bytes, spec: ReadSpec) -> bool:
    """Whether spaces follow the SMILES, as in a .smi file. The names after them may hold commas."""
    start = text[:_START_BYTES]
    return spec.separator in (None, "space") and b"\t" not in start and (not re.search(rb"[,;]", start) or is_smi(text))


def _by_syntax(text: bytes, spec: ReadSpec) -> Format | None:
    """The formats that a file's own syntax gives away."""
    start = text[:_START_BYTES]
    start = start[: start.rfind(b"\n") + 1] or start
    filled = (words for words in map(bytes.split, start.splitlines()) if words and words[0][:1] not in b"#%@")
    lines = list(islice(filled, 100))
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
    if not spec.separator and is_spmf_itemsets(text):
        return "fimi"
    if is_multilabel_libsvm(text):
        return "libsvm"
    if spec.separator in (None, "space") and b"\t" not in start and is_smi(text):
        return "smiles"
    if b":" in start and _are_libsvm(lines):
        return "libsvm"
    if spec.separator or spec.group_by or spec.skip_columns or wants_table(spec) or not lines:
        return None
    return _by_whole_numbers(start, lines)


def _are_libsvm(lines: list[list[bytes]]) -> bool:
    """Whether most lines have a label and then `feature:value` pairs. A date before a time of day is no label."""
    with_pairs = [line for line in lines if len(line) > 1]
    labelled = [line for line in with_pairs if not re.search(rb"[,;/]|\d-", line[0])]
    n_fitting = sum(all(re.fullmatch(rb"(\d+|qid):[^:,;]+", word) for word in line[1:3]) for line in labelled)
    return 2 * n_fitting > len(with_pairs)


def _by_whole_numbers(start: bytes, lines: list[list[bytes]]) -> Format | None:
    """Lines of whole numbers between blanks are FIMI, unless they could as well be a table or sequences."""
    are_whole = [b"".join(line).isdigit() for line in lines]
    if not are_whole[0] or 2 * sum(are_whole) <= len(lines):
        return None
    if any(mark in start for mark in b",;|") and re.search(rb"(?m)^[^#%@\n]*[,;|]", start):
        return None
    itemsets = reading("lists of item numbers", format="fimi")
    sequences = reading("sequences of item numbers", format="sequences")
    n_repeating = sum(len(set(line)) < len(line) for line in lines)
    width = len(lines[0])
    if any(len(line) != width for line in lines):
        if n_repeating > max(1, len(lines) / 4):
            raise ambiguous("Many lines repeat an item, which a set cannot.", sequences, itemsets)
        return "fimi"
    if width == 1:
        return "fimi"
    heading = re.match(rb"# (.*)\n\s*\d", start)
    is_headed = bool(heading and len(heading[1].split()) == width)
    if not all(are_whole) or (n_repeating and (is_headed or b"\t" in start)):
        return None
    if n_repeating or is_headed or _are_measures(lines):
        table = reading("a table of numbers", format="table", separator="space")
        raise ambiguous(f"Every line has {width} whole numbers.", itemsets, table, sequences)
    return "fimi"


def _are_measures(lines: list[list[bytes]]) -> bool:
    """Items recur, and mostly come in rising order. A table's numbers do neither."""
    numbers = [[int(word[:18]) for word in line] for line in lines]
    if len(lines) < 5 or all(line == sorted(line) for line in numbers):
        return False
    return not baskets.cells_change_columns([Row(0, list(map(str, line))) for line in numbers])


def by_cells(rows: list[Row], layout: Layout, spec: ReadSpec) -> Format:
    """The format of text with separators. `rows` are its first, and `layout` is what they would be as a table.

    `smiles` and `orders` only say what the table may be. Its whole columns decide, in `plan_structure`.
    """
    if not spec.group_by and _may_be_molecules(layout):
        return "smiles"
    if spec.group_by or spec.item_column or spec.order_by or spec.quantity or spec.price:
        return "orders"
    if not spec.target and (baskets.numbered_header(rows) or baskets.overflow_their_heading(rows)):
        return "baskets"
    if layout.header is not False and _is_regular(layout) and (names_lines(layout.rows[0].cells) or _has_lists(layout)):
        return "orders"
    if wants_table(spec):
        return "table"
    return _table_or_baskets(layout)


def _may_be_molecules(layout: Layout) -> bool:
    if layout.header is not False and smiles_names(layout.rows[0].cells):
        return True
    body = layout.rows[1:40] or layout.rows
    texts = sorted(set(range(layout.width)) - set(layout.typed))[:20]
    return any(are_smiles([row.cells[at] for row in body if at < len(row.cells)]) for at in texts)


def _has_lists(layout: Layout) -> bool:
    body = layout.rows[1:]
    return 2 * sum(any(cell.startswith(("[", "{", "c(")) for cell in row.cells[:20]) for row in body) > len(body)


def _is_regular(layout: Layout) -> bool:
    return sum(len(row.cells) == layout.width for row in layout.rows) >= 0.9 * len(layout.rows)


def _table_or_baskets(layout: Layout) -> Format:
    rows = layout.rows
    body = rows[1:] if layout.header else rows
    is_regular = _is_regular(layout)
    fits_the_header = all(len(row.cells) <= len(rows[0].cells) for row in body)
    fills_the_header = all(row.filled == len(row.cells) == layout.width for row in rows)
    if baskets.starts_with_headings(rows) and not (layout.typed and (layout.width == 1 or fills_the_header)):
        return "baskets"
    if layout.header and layout.typed and (is_regular or fits_the_header):
        return "table"
    if not is_regular:
        is_sloppy_table = layout.header and len(body) > 20 and not baskets.cells_change_columns(body)
        if not is_sloppy_table:
            return "baskets"
    if layout.width == 1 or len(rows) == 1:
        return "baskets"

    change_columns = baskets.cells_change_columns(body)
    if change_columns and not layout.header:
        rows = body = baskets.without_cells(rows, [baskets.padding(rows)])
    is_ragged = len({row.filled for row in rows}) > 1
    if is_ragged and baskets.starts_with_counts(rows):
        return "baskets"
    if not all(map(baskets.is_packed, body)) or not baskets.has_distinct_cells(body):
        return "table"
    if is_ragged and (change_columns or not (layout.header or layout.typed)):
        return "baskets"
    if not is_ragged and not layout.header:
        return _rectangle(layout, change_columns)
    if change_columns and not layout.typed:
        raise ambiguous("The same values stand in several columns.", _HEADED_TABLE, _EQUAL_BASKETS)
    return "table"


def _rectangle(layout: Layout, change_columns: bool) -> Format:
    """Rows of equal length with no header, and no value twice in a row."""
    rows = layout.rows
    cause = f"Every line has {layout.width} cells, and none is plainly a header."
    firsts_repeat = len({row.cells[0] for row in rows}) < len(rows)
    if layout.width == 2 and layout.typed == [0] and firsts_repeat:
        raise ambiguous(cause, reading("order lines", format="orders"), _BARE_TABLE)
    if not layout.typed:
        if layout.header is None and not change_columns:
            raise ambiguous(cause, _HEADED_TABLE, _BARE_TABLE, _EQUAL_BASKETS)
        return "baskets" if change_columns or layout.width <= 3 else "table"
    are_whole = all(cell.isdigit() for row in rows for cell in row.cells if cell)
    if change_columns and (are_whole or (layout.typed == [0] and not firsts_repeat)):
        raise ambiguous(cause, _BARE_TABLE, _EQUAL_BASKETS)
    return "table"

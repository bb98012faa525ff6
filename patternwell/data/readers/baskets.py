"""Baskets: one row a line, of item names between separators."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.report import Report
from patternwell.data.tables.delimited import Delimited, Row
from patternwell.data.tokens import Tokens, tokenize
from patternwell.errors import AmbiguousFile
from patternwell.specs.datasets import ReadSpec
from patternwell.specs.names import clean

_HEADINGS = {"items", "item", "item(s)", "products", "basket", "transaction", "transactions"}


def numbered_columns(source: Delimited) -> tuple[Row, int] | None:
    """A header such as `count, Item 1, Item 2`, and the first of its numbered columns."""
    for at, row in enumerate([row for row in source.start if row.filled][:6]):
        names = [cell.casefold() for cell in row.cells if cell]
        found = re.fullmatch(r"(.*?)[01]", next((name for name in names[:3] if name[-1] in "01"), ""))
        if not found or len(names) < 2:
            continue
        first, begins = names.index(found[0]), int(found[0][-1])
        if len(names) - first > 1 and names[first:] == [f"{found[1]}{begins + k}" for k in range(len(names) - first)]:
            below = [other.cells[first:] for other in source.start if other.filled][at + 1 :]
            lengths = {sum(map(bool, cells)) for cells in below}
            packed = all(all(cells[: sum(map(bool, cells))]) for cells in below)
            recurs = bool(set(names[first:]) & {cell.casefold() for cells in below for cell in cells})
            if (
                packed
                and not recurs
                and (re.search("item|product|article", found[1]) or (len(lengths) > 2 and len(below) > 5))
            ):
                return row, row.cells.index(next(cell for cell in row.cells if cell.casefold() == found[0]))
    return None


def read_baskets(source: Delimited, spec: ReadSpec, report: Report) -> Dataset:
    line, n_leading = _start_of_data(source, spec, report)
    text = source.body(line)
    if b'"' in text or n_leading > 1:
        rows = ("\x1f".join(row.cells[n_leading:]) + "\x1e" for row in source.rows(line))
        tokens = tokenize("".join(rows).encode(), b"\x1f", b"\x1e")
    else:
        text = re.sub(rb"(?m)^[^\n%b]*" % re.escape(source.separator).encode(), b"", text) if n_leading else text
        tokens = tokenize(text, source.separator.encode())
    tokens = tokens.without_lines("# ")
    if not n_leading and len(tokens.lines) > 2:
        tokens = _without_bookkeeping(tokens, report)
    if not spec.separator and not any(len(row.cells) > 1 for row in source.start) and tokens.lengths.max(initial=0) < 2:
        _refuse_words(source)
    dataset = Dataset.from_codes(tokens.names, tokens.indptr, tokens.codes)
    if len(dataset.indices) < len(tokens.codes):
        report.note("Blank cells are no items, and an item that a row repeats counts once.")
    filled = np.diff(dataset.indptr) > 0
    return replace(
        dataset if filled.all() or not filled.any() else dataset.take(filled),
        reading=spec.model_dump(include={"separator", "encoding"}, exclude_none=True),
    )


def _start_of_data(source: Delimited, spec: ReadSpec, report: Report) -> tuple[int, int]:
    """The first line with a basket, and how many cells stand before each basket's items."""
    rows = [row for row in source.start if row.filled]
    header, n_leading = (None if spec.header is False else numbered_columns(source)) or (None, 0)
    if not header and spec.header is not False and len(rows) > 1:
        seen = Counter(cell for row in rows for cell in row.cells)
        breaks = [at for at in range(1, len(rows)) if rows[at].line > rows[at - 1].line + 1]
        titles = rows[: breaks[0]] if len(breaks) == 1 and breaks[0] <= min(4, len(rows) // 3) else []
        if spec.header or (rows[0].filled == 1 and rows[0].cells[0].casefold() in _HEADINGS):
            header = rows[0]
        elif (
            titles
            and all(seen[cell] == 1 for row in titles for cell in row.cells if cell)
            and any(" " in row.cells[0] or ":" in row.cells[0] for row in titles)
        ):
            header = titles[-1]
    if not header:
        return source.first_line, 0
    report.note(f"Up to line {header.line} the file holds a title or a header, and no baskets.")
    if n_leading:
        report.note(
            f"Left out, as they precede the numbered columns: {', '.join(map(repr, header.cells[:n_leading]))}."
        )
    return header.line + 1 + sum(cell.count("\n") for cell in header.cells), n_leading


def _without_bookkeeping(tokens: Tokens, report: Report) -> Tokens:
    """Drop a first column that counts each row's items, or numbers the rows."""
    if not all(tokens.names[code].strip().isdecimal() for code in tokens.firsts[:50]):
        return tokens
    numbers = np.array(
        [int(name.strip()) if name.strip().isdecimal() and len(name) < 18 else -1 for name in tokens.names]
    )
    firsts, rest = numbers[tokens.firsts], tokens.without_firsts()
    named = np.array([bool(clean(name)) for name in tokens.names])[rest.codes]
    sizes = np.diff(np.concatenate([[0], np.cumsum(named)])[rest.indptr])
    if (numbers[rest.codes[named]] < 0).any() and ((firsts == sizes).all() or (np.diff(firsts) == 1).all()):
        report.note("The first column counts the items or numbers the rows, and was left out.")
        return rest
    return tokens


def _refuse_words(source: Delimited) -> None:
    if 2 * sum(" " in row.cells[0] for row in source.start if row.filled) > sum(row.filled for row in source.start):
        raise AmbiguousFile(
            "The lines hold words but no separator. They could be baskets of words (separator=space), sequences of "
            "words (format=sequences), or one item each (separator=comma). Say which.",
            param="separator",
        )

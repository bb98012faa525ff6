"""Baskets: a line of item names between separators, a row of a data frame, or a list in a cell."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.limits import check_size
from patternwell.data.report import Report
from patternwell.data.tables.delimited import Delimited
from patternwell.data.tables.encoding import coded
from patternwell.data.tables.table import Table, as_text
from patternwell.data.tables.targets import read_target
from patternwell.data.tokens import Tokens, tokenize
from patternwell.errors import InvalidSpec, reading
from patternwell.specs.datasets import ReadSpec

#: Control characters that stand for a separator and a line end once quotes have been read.
_UNIT_END = "\x1f"
_RECORD_END = "\x1e"


def read_baskets(source: Delimited, plan: ReadSpec, report: Report) -> Dataset:
    line = 1
    if plan.header and source.start:
        line = source.start[0].next_line
        report.note(f"Line {source.start[0].line} is a header.")
    if plan.skip_columns:
        report.note(f"The first {plan.skip_columns} cell(s) of each line name or count its basket, and are no items.")
    tokens = _cells(source, line, plan.skip_columns or 0)
    absent = {"", *(plan.missing or ())}
    names = ["" if name.strip() in absent else name for name in tokens.names]
    names = _as_whole_numbers(names)
    if plan.missing:
        report.note(f"Cells that hold {' or '.join(map(repr, plan.missing))} are no items.")

    n_cells = len(tokens.codes)
    dataset = Dataset.from_codes(names, tokens.indptr, tokens.codes)
    if len(dataset.indices) < n_cells:
        report.note("Blank cells are no items, and an item that a row repeats counts once.")
    filled = np.diff(dataset.indptr) > 0
    if filled.all():
        return dataset
    if plan.skip_columns or plan.missing:
        _report_empty(source, tokens.lines[~filled], report)
    check_size(int(filled.sum()))
    return dataset.take(filled)


def _as_whole_numbers(names: list[str]) -> list[str]:
    """pandas writes the item 7 as 7.0 in a column that it has padded, and as 7 in one that is full."""
    n_padded = sum(name.endswith(".0") for name in names)
    if not n_padded:
        return names
    whole = [name.strip().removesuffix(".0") for name in names]
    is_mixed = n_padded < sum(map(bool, names))
    return whole if is_mixed and all(name.isdecimal() for name in whole if name) else names


def _cells(source: Delimited, line: int, n_skipped: int) -> Tokens:
    """Each row's cells from a line on, less the first `n_skipped`."""
    text = source.body(line)
    if source.quote.encode() in text:
        lines, records = [], []
        for row in source.rows(line):
            lines.append(row.line)
            records.append(_UNIT_END.join(row.cells[n_skipped:]) + _RECORD_END)
        tokens = tokenize("".join(records).encode(), _UNIT_END.encode(), _RECORD_END.encode())
        return replace(tokens, lines=np.resize(lines, len(tokens.lines)))
    separator = source.separator.encode()
    if n_skipped:
        gap = b" *" if separator == b" " else re.escape(separator) + b"?"
        leading = rb"(?m)^(?:[^\n%b]*%b){%d}" % (re.escape(separator), gap, n_skipped)
        text = re.sub(leading, b"", text)
    tokens = tokenize(text, separator)
    return replace(tokens, lines=tokens.lines + line - 1)


def _report_empty(source: Delimited, numbers: np.ndarray, report: Report) -> None:
    lines = source.text.split(b"\n")
    blanks = f" {source.separator}{source.quote}".encode()
    report.leave_out([number for number in numbers if lines[number - 1].strip(blanks)], "it has no item")


def read_table_of_baskets(table: Table, plan: ReadSpec, report: Report) -> Dataset:
    """The cells of each row are its items."""
    target = read_target(table, plan)
    lists = _rows_as_lists(table, plan)
    indptr = np.append(0, np.cumsum(lists.list.len().fill_null(0).to_numpy(), dtype=np.int64))
    items = coded(lists.filter(lists.list.len() > 0).explode(), plan.missing or ())
    return Dataset.from_codes([name or "" for name in items.values], indptr, items.codes, target=target)


def _rows_as_lists(table: Table, plan: ReadSpec) -> pl.Series:
    unused = set(table.find_all(plan.ignore, "ignore"))
    if plan.target:
        unused.add(table.find(plan.target, "target"))
    columns = [cells for cells in table.frame if cells.name not in unused]
    are_flags = all(cells.dtype == pl.Boolean or (cells.dtype.is_numeric() and cells.max() == 1) for cells in columns)
    if are_flags:
        raise InvalidSpec(
            "In baskets, the cells are the names of items, and these cells are not. Set `format` to table.",
            param="format",
            readings=[reading("a table with a column for each item", format="table")],
        )
    lists = [cells.cast(pl.List(pl.String)) if cells.dtype.is_nested() else as_text(cells) for cells in columns]
    return pl.select(pl.concat_list(lists)).to_series()

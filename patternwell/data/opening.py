"""From a file's bytes to its format, and to the form in which that format's reader takes it."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from patternwell.data import recognition
from patternwell.data.readers.json_rows import parse_rows
from patternwell.data.readers.orders import order_columns
from patternwell.data.readers.typed_tables import arff_table, parquet_table, workbook_text
from patternwell.data.tables.delimited import Delimited, Row, delimit
from patternwell.data.tables.layout import lay_out, table_of
from patternwell.data.tables.table import Table, as_text, from_records, match_name
from patternwell.data.text import as_utf8, decompressed, zip_members
from patternwell.errors import InvalidFile
from patternwell.specs.datasets import Format, ReadSpec

Source = str | os.PathLike[str] | bytes
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


@dataclass
class Opened:
    """One of the fields after `format` is set."""

    format: Format
    text: bytes = b""
    delimited: Delimited | None = None
    table: Table | None = None
    rows: list[Any] | None = None
    targets: list[Any] | None = field(default=None, kw_only=True)


def open_file(
    source: Source, spec: ReadSpec, max_bytes: int, notes: list[str], model_columns: Collection[str] | None = None
) -> Opened:
    """`model_columns` is given for new rows. Those may be JSON or ARFF whatever `spec.format` says."""
    data = decompressed(source if isinstance(source, bytes) else Path(source).read_bytes(), notes, max_bytes)
    is_workbook = data.startswith(_OLD_WORKBOOK)
    if data.startswith(b"PK\x03\x04"):
        members = zip_members(data, max_bytes)
        if not (is_workbook := bool({"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & members.keys())):
            if len(members) != 1 or (data := members.popitem()[1]).startswith(b"PK\x03\x04"):
                raise InvalidFile("A zip file must hold exactly one file of data.")
            notes.append("The file was compressed with zip.")
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _typed(parquet_table(data, notes), spec)
    if is_workbook:
        return _delimited(
            workbook_text(data, spec, notes), spec.model_copy(update={"separator": ","}), notes, model_columns
        )

    text = as_utf8(data, spec.encoding, notes)
    format = recognition.by_syntax(text, spec) if spec.format == "auto" else spec.format
    if model_columns is not None and recognition.is_json(text):
        format = "json"
    if format == "json":
        rows, targets = parse_rows(text)
        if rows and all(isinstance(row, dict) for row in rows):
            return replace(_typed(from_records(rows, targets, notes), spec, "json"), targets=targets)
        return Opened("json", rows=rows, targets=targets)
    if format == "arff" or (format == "table" and recognition.is_arff(text)):
        return Opened("arff", table=arff_table(text, notes))
    if format in (None, "baskets", "orders", "table"):
        return _delimited(text, spec, notes, model_columns)
    return Opened(format, text=text)


def _typed(table: Table, spec: ReadSpec, default: Format = "table") -> Opened:
    names = table.frame.columns
    start = table.frame.head(400).select(
        as_text(table.frame[name].head(400))
        for name in names
        if not table.frame[name].dtype.is_nested() and table.frame[name].dtype not in (pl.Binary, pl.Duration)
    )
    rows = [Row(0, start.columns), *(Row(0, [cell or "" for cell in cells]) for cells in start.iter_rows())]
    guessed = spec.format == "auto" and not spec.target and order_columns(rows)
    return Opened("orders" if spec.format == "orders" or spec.group_by or guessed else default, table=table)


def _delimited(text: bytes, spec: ReadSpec, notes: list[str], model_columns: Collection[str] | None) -> Opened:
    source = delimit(text, spec, notes)
    if spec.format == "baskets":
        return Opened("baskets", delimited=source)
    asked = [name for name in (spec.target, spec.group_by, spec.item_column, *spec.ignore) if name]
    layout = lay_out(source, spec, [*asked, *(model_columns or ())])
    format = recognition.by_cells(source, layout, spec) if spec.format == "auto" else spec.format
    if format == "baskets":
        return Opened("baskets", delimited=source)
    headed = layout.header
    if model_columns:
        headed = any(match_name(name, layout.rows[0].cells) for name in model_columns)
    elif headed is None:
        raise recognition.ambiguous(
            f"a table whose line {layout.rows[0].line} names the columns (header=true)",
            "one that starts with data (header=false)",
            "header",
        )
    as_written = format != "table" or model_columns is not None or bool(spec.types or spec.decimal)
    return Opened(format, table=table_of(source, layout, bool(headed), as_written, notes))

"""From a file's bytes to its format, and to the form in which that format's reader takes it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from patternwell.data.omissions import without_asked_lines
from patternwell.data.readers.graph_files import is_graph, is_tu
from patternwell.data.readers.json_rows import parse_rows
from patternwell.data.readers.molecules import smiles_columns
from patternwell.data.readers.orders import order_columns
from patternwell.data.readers.typed_tables import arff_table, frame_table, parquet_table, workbook_text
from patternwell.data.recognition import formats as recognition
from patternwell.data.recognition.delimited import plan_delimited
from patternwell.data.recognition.encoding import plan_encoding
from patternwell.data.report import Report
from patternwell.data.tables.delimited import Delimited
from patternwell.data.tables.grid import Row
from patternwell.data.tables.table import Table, from_records
from patternwell.data.text import as_utf8, decompressed, zip_members
from patternwell.errors import InvalidFile, reading
from patternwell.sources import Source, as_bytes, as_polars, is_frame, is_path
from patternwell.specs.datasets import Format, ReadSpec

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


@dataclass
class Opened:
    """One of the fields after `format` is set. JSON may add `targets`."""

    format: Format
    text: bytes = b""
    files: dict[str, bytes] = field(default_factory=dict)
    delimited: Delimited | None = None
    table: Table | None = None
    rows: list[Any] | None = None
    targets: list[Any] | None = None
    plan: ReadSpec | None = None
    """The plan, where opening has added to it."""


def open_file(
    source: Source, spec: ReadSpec, max_bytes: int, report: Report, model_columns: Collection[str] | None = None
) -> Opened:
    """`model_columns` is given for new rows. Those may be JSON whatever `spec.format` says."""
    if is_frame(source):
        return _typed(frame_table(as_polars(source), report), spec)
    if is_path(source) and Path(source).is_dir():
        return Opened("tu", files={path.name: path.read_bytes() for path in Path(source).glob("*.txt")})
    data = decompressed(as_bytes(source), report, max_bytes)
    is_workbook = data.startswith(_OLD_WORKBOOK)
    if data.startswith(b"PK\x03\x04"):
        members = zip_members(data, max_bytes)
        if is_tu(members) or spec.format == "tu":
            return Opened("tu", files=members)
        if not (is_workbook := bool({"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & members.keys())):
            if len(members) != 1 or (data := members.popitem()[1]).startswith(b"PK\x03\x04"):
                raise InvalidFile("A zip file must hold a TU dataset, or exactly one file of data.")
            report.note("The file was compressed with zip.")
    is_parquet = data.startswith(b"PAR1") and data.endswith(b"PAR1")
    if (is_parquet or is_workbook) and spec.format not in ("auto", "table", "orders", "smiles", "baskets"):
        raise InvalidFile(f"The file is a workbook or Parquet, and cannot be read as {spec.format}.", param="format")
    if is_parquet:
        return _typed(parquet_table(data, report), spec)
    if is_workbook:
        text = without_asked_lines(workbook_text(data, spec, report), spec, report)
        return _delimited(text, spec.but(separator=","), report, model_columns)

    spec = plan_encoding(data, spec)
    opened = _open_text(as_utf8(data, spec.encoding, report), spec, report, model_columns)
    return replace(opened, plan=opened.plan or spec)


def _open_text(text: bytes, spec: ReadSpec, report: Report, model_columns: Collection[str] | None) -> Opened:
    text = without_asked_lines(text, spec, report)
    format = recognition.by_syntax(text, spec) if spec.format == "auto" else spec.format
    takes_json = model_columns is not None or format in ("sequences", "smiles", "table", "orders")
    if format == "json" or (takes_json and recognition.is_json(text)):
        return _json(text, spec, report)
    if format == "arff" or (format == "table" and recognition.is_arff(text)):
        return Opened("arff", table=arff_table(text, report))
    if format == "smiles" and recognition.is_sdf(text):
        return Opened("sdf", text=text)
    if format in (None, "baskets", "orders", "table", "smiles"):
        return _delimited(text, spec, report, model_columns)
    return Opened(format, text=text)


def _json(text: bytes, spec: ReadSpec, report: Report) -> Opened:
    rows, targets = parse_rows(text)
    if spec.format == "smiles":
        rows = [{spec.item_column or "smiles": row} if isinstance(row, str) else row for row in rows]
    if rows and all(isinstance(row, dict) and not is_graph(row) for row in rows):
        return replace(_typed(from_records(rows, targets, report), spec, "json"), targets=targets)
    return Opened("json", rows=rows, targets=targets)


def _typed(table: Table, spec: ReadSpec, default: Format = "table") -> Opened:
    if spec.format == "baskets":
        return Opened("baskets", table=table)
    if spec.format not in ("auto", "table", "orders", "smiles", default):
        raise InvalidFile(
            f"The rows are a table's, and cannot be read as {spec.format}.",
            param="format",
            readings=[reading("a table", format="table")],
        )
    start = table.frame.head(200).select(pl.selectors.string() | pl.selectors.integer()).cast(pl.String).fill_null("")
    rows, guess = [Row(0, start.columns), *(Row(0, list(cells)) for cells in start.iter_rows())], spec.format == "auto"
    if spec.format == "orders" or spec.group_by or (guess and not spec.target and order_columns(rows)):
        return Opened("orders", table=table)
    return Opened(
        "smiles" if spec.format == "smiles" or (guess and smiles_columns(start.columns)) else default, table=table
    )


def _delimited(text: bytes, spec: ReadSpec, report: Report, model_columns: Collection[str] | None) -> Opened:
    plan, parsed = plan_delimited(text, spec, report, model_columns)
    if isinstance(parsed, Table):
        return Opened(plan.format, table=parsed, plan=plan)
    return Opened(plan.format, delimited=parsed, plan=plan)

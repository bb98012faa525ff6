"""From a file's bytes to its format, and to the form in which that format's reader takes it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from patternwell.data.omissions import without_asked_lines
from patternwell.data.readers.arff import arff_table
from patternwell.data.readers.frames import frame_table, parquet_table
from patternwell.data.readers.graph_files import is_graph
from patternwell.data.readers.json_rows import parse_rows
from patternwell.data.readers.matrices import Matrix, checked, is_matrix_file, is_npz, load_matrix, matrix_table
from patternwell.data.readers.molecules import smi_table
from patternwell.data.readers.tu import is_tu
from patternwell.data.readers.workbooks import read_sheet
from patternwell.data.recognition.delimited import plan_delimited
from patternwell.data.recognition.encoding import plan_encoding
from patternwell.data.recognition.formats import TABLE_FORMATS, is_one_basket, text_format
from patternwell.data.recognition.matrices import plan_matrix
from patternwell.data.recognition.molecules import plan_smi
from patternwell.data.recognition.sequences import plan_sequences
from patternwell.data.recognition.sheets import plan_sheet
from patternwell.data.report import Report
from patternwell.data.tables.delimited import Delimited
from patternwell.data.tables.table import Table, from_records
from patternwell.data.text import as_utf8, decompressed, zip_members
from patternwell.errors import InvalidFile, InvalidSpec, reading
from patternwell.sources import Source, as_bytes, is_frame, is_matrix, is_path
from patternwell.specs.datasets import Format, ReadSpec

_LAYOUT_OPTIONS = ("quote", "skip_columns", "leave_out")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


@dataclass
class Opened:
    """One of the fields after `format` is set. JSON may add `targets` and `values`."""

    format: Format
    text: bytes = b""
    files: dict[str, bytes] = field(default_factory=dict)
    delimited: Delimited | None = None
    table: Table | None = None
    rows: list[Any] | None = None
    matrix: "Matrix | None" = None
    targets: list[Any] | None = None
    values: list[Any] | None = None
    plan: ReadSpec | None = None
    """The plan, where opening has added to it."""


def open_file(
    source: Source, spec: ReadSpec, max_bytes: int, report: Report, model_columns: Collection[str] | None = None
) -> Opened:
    """`model_columns` is given for new rows. Those may be JSON whatever `spec.format` says."""
    if is_frame(source):
        _refuse(spec, _LAYOUT_OPTIONS, "a data frame")
        return _typed(frame_table(source, report), spec)
    if is_matrix(source):
        return _matrix(checked(source), spec, model_columns)
    if is_path(source) and Path(source).is_dir():
        return Opened("tu", files={path.name: path.read_bytes() for path in Path(source).glob("*.txt")})
    data = decompressed(as_bytes(source), report, max_bytes)
    if is_matrix_file(data):
        return _matrix(load_matrix(data), spec, model_columns)
    is_workbook = data.startswith(_OLD_WORKBOOK)
    members: dict[str, bytes] = {}
    if data.startswith(b"PK\x03\x04"):
        members = zip_members(data, max_bytes)
        if is_npz(members):
            return _matrix(load_matrix(data, members), spec, model_columns)
        if is_tu(members) or spec.format == "tu":
            return Opened("tu", files=members)
        if not (is_workbook := bool({"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & members.keys())):
            if len(members) != 1 or (data := members.popitem()[1]).startswith(b"PK\x03\x04"):
                raise InvalidFile("A zip file must hold a TU dataset, or exactly one file of data.")
            report.note("The file was compressed with zip.")
    is_parquet = data.startswith(b"PAR1") and data.endswith(b"PAR1")
    if is_workbook:
        _require_a_table_format(spec)
    if is_parquet:
        _refuse(spec, _LAYOUT_OPTIONS, "a Parquet file")
        return _typed(parquet_table(data, report, max_bytes), spec)
    if is_workbook:
        plan, table = plan_sheet(read_sheet(data, members, spec.sheet, max_bytes), spec, report, model_columns)
        return Opened("table", table=table, plan=plan)

    spec = plan_encoding(data, spec)
    opened = _open_text(as_utf8(data, spec.encoding, report), spec, max_bytes, report, model_columns)
    return replace(opened, plan=opened.plan or spec)


def _open_text(
    text: bytes, spec: ReadSpec, max_bytes: int, report: Report, model_columns: Collection[str] | None
) -> Opened:
    text = without_asked_lines(text, spec, report)
    format = text_format(text, spec, for_new_rows=model_columns is not None)
    if format is None:
        return _delimited(text, spec, report, model_columns)
    _refuse(spec, ("quote", "skip_columns"), f"a file read as {format}")
    match format:
        case "json":
            return _json(text, spec, report)
        case "arff":
            return Opened("arff", table=arff_table(text, report, max_bytes))
        case "smiles":
            plan = plan_smi(text, spec)
            return Opened("table", table=smi_table(text, bool(plan.header), report), plan=plan)
        case "sequences":
            return Opened("sequences", text=text, plan=plan_sequences(text, spec, report))
        case "matrix":
            raise InvalidFile("A matrix comes as an .npy, .npz or Matrix Market file.", param="format")
    return Opened(format, text=text)


def _refuse(spec: ReadSpec, options: Collection[str], source: str) -> None:
    for option in options:
        if getattr(spec, option) not in (None, 0, "none"):
            raise InvalidSpec(f"{option} does not apply to {source}.", param=option)


def _json(text: bytes, spec: ReadSpec, report: Report) -> Opened:
    rows, targets, values = parse_rows(text)
    if spec.format == "smiles":
        rows = [row if isinstance(row, dict | list) else {spec.item_column or "smiles": row} for row in rows]
    if is_one_basket(text, rows):
        rows = [rows]
    if not rows or not all(isinstance(row, dict) and not is_graph(row) for row in rows):
        return Opened("json", rows=rows, targets=targets, values=values)
    if values is not None:
        raise InvalidFile("`values` is for rows that are lists of items.", param="values")
    plan = spec if targets is None else spec.but(target="target")
    return replace(_typed(from_records(rows, targets, report), spec, "json"), plan=plan)


def _typed(table: Table, spec: ReadSpec, default: Format = "table") -> Opened:
    if spec.format != default:
        _require_a_table_format(spec)
    return Opened(default, table=table)


def _require_a_table_format(spec: ReadSpec) -> None:
    if spec.format not in ("auto", *TABLE_FORMATS):
        raise InvalidFile(
            f"The rows are a table's, and cannot be read as {spec.format}.",
            param="format",
            readings=[reading("a table", format="table")],
        )


def _delimited(text: bytes, spec: ReadSpec, report: Report, model_columns: Collection[str] | None) -> Opened:
    plan, parsed = plan_delimited(text, spec, report, model_columns)
    if not isinstance(parsed, Table):
        return Opened(plan.format, delimited=parsed, plan=plan)
    return Opened("table", table=parsed, plan=plan if plan.format == "baskets" else plan.but(format=spec.format))


def _matrix(matrix: Matrix, spec: ReadSpec, model_columns: Collection[str] | None) -> Opened:
    """New rows have no names of their own, so their columns count by position."""
    _refuse(spec, _LAYOUT_OPTIONS, "a matrix")
    if model_columns:
        return Opened("table", table=replace(matrix_table(matrix), headed=False))
    is_listed = model_columns is not None and spec.format != "matrix" and isinstance(matrix, np.ndarray)
    format = "baskets" if is_listed else plan_matrix(matrix, spec).format
    if format == "matrix":
        return Opened("matrix", matrix=matrix)
    if format in ("baskets", "sequences"):
        return Opened(format, rows=matrix.tolist())
    return Opened("table", table=matrix_table(matrix))

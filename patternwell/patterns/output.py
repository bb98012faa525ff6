"""Measured patterns as bytes. Pieces of NDJSON or CSV join into one file by concatenation."""

import io
from pathlib import Path
from typing import IO

import polars as pl

from patternwell.specs.datasets import DatasetInfo

#: For so few rows, starting polars' NDJSON writer takes longer than writing them. Its JSON writer gives the same bytes.
_FEW_ROWS = 1000


def write(table: pl.DataFrame, format: str, file: IO[bytes], first: bool = True) -> None:
    """Write one piece of a file. Only the `first` piece of a CSV file has the header.

    `format` is ndjson, csv or parquet. A piece of Parquet is an Arrow file, for `join_parquet` to take.
    """
    if format == "ndjson" and 0 < len(table) <= _FEW_ROWS:
        file.write(_ndjson_from_json(table))
    elif format == "ndjson":
        table.write_ndjson(file)
    elif format == "csv":
        _flattened(table).write_csv(file, include_header=first)
    else:
        table.write_ipc(file, compression="lz4")


def as_bytes(table: pl.DataFrame, format: str, first: bool = True) -> bytes:
    buffer = io.BytesIO()
    write(table, format, buffer, first)
    return buffer.getvalue()


def join_parquet(pieces: list[Path], file: IO[bytes] | Path) -> None:
    pl.scan_ipc(pieces, glob=False).sink_parquet(file, row_group_size=2**16)


def from_ndjson(lines: bytes, info: DatasetInfo, with_probability: bool) -> pl.DataFrame:
    """Read patterns back, without `conditions`: those follow from the items, and take four fifths of the time."""
    schema = pl.Schema({"index": pl.Int64(), "items": pl.List(pl.String), "support": pl.Int64()})
    schema.update({measure: pl.Float64() for measure in ("frequency", "lift", "log_lift")})
    if info.target and info.target.classes:
        schema["class_support"] = pl.Struct(dict.fromkeys(info.target.classes, pl.Int64))
    if with_probability:
        schema["log_probability"] = pl.Float64()
    return pl.read_ndjson(io.BytesIO(lines), schema=schema) if lines else pl.DataFrame(schema=schema)


def _ndjson_from_json(table: pl.DataFrame) -> bytes:
    """Cut a JSON array into lines. A row's opening cannot occur within a string, where its quotes would be escaped."""
    opening = '{"' + table.columns[0] + '":'
    rows = table.write_json().removeprefix("[").removesuffix("]")
    return (rows.replace("}," + opening, "}\n" + opening) + "\n").encode()


def _flattened(table: pl.DataFrame) -> pl.DataFrame:
    """A table that CSV can hold.

    Items become a JSON list, and a class's column gets a prefix. So no name is lost, and none can start a formula.
    """
    if "items" in table.columns:
        as_json = pl.struct("items").struct.json_encode().str.strip_prefix('{"items":').str.strip_suffix("}")
        table = table.with_columns(items=as_json).drop("conditions", strict=False)
    while nested := [name for name, kind in table.schema.items() if kind == pl.Struct]:
        table = table.unnest(nested, separator=":")
    return table

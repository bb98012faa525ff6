"""Measured patterns as bytes. Pieces of NDJSON or CSV join into one file by concatenation."""

import io
from pathlib import Path
from typing import IO

import polars as pl

from patternwell.specs.datasets import DatasetInfo

#: For so few rows, starting polars' NDJSON writer takes longer than writing them. Its JSON writer gives the same bytes.
_FEW = 1000


def write(table: pl.DataFrame, format: str, file: IO[bytes], first: bool = True) -> None:
    """`format` is ndjson, csv, or parquet for a piece that `join_parquet` takes."""
    if format == "ndjson" and 0 < len(table) <= _FEW:
        start = f'{{"{table.columns[0]}":'  # within a string, its quotes would be escaped
        file.write(f"{table.write_json()[1:-1]}\n".replace(f"}},{start}", f"}}\n{start}").encode())
    elif format == "ndjson":
        table.write_ndjson(file)
    elif format == "csv":
        _flat(table).write_csv(file, include_header=first)
    else:
        table.write_ipc(file, compression="lz4")


def as_bytes(table: pl.DataFrame, format: str, first: bool = True) -> bytes:
    write(table, format, buffer := io.BytesIO(), first)
    return buffer.getvalue()


def join_parquet(pieces: list[Path], file: IO[bytes] | Path) -> None:
    pl.scan_ipc(pieces, glob=False).sink_parquet(file, row_group_size=2**16)


def from_ndjson(lines: bytes, info: DatasetInfo, with_probability: bool) -> pl.DataFrame:
    """Without `conditions`, which take four fifths of the time to parse and follow from the items."""
    schema = pl.Schema({"index": pl.Int64(), "items": pl.List(pl.String), "support": pl.Int64()})
    schema.update({measure: pl.Float64() for measure in ("frequency", "lift", "log_lift")})
    if info.target and info.target.classes:
        schema["class_support"] = pl.Struct(dict.fromkeys(info.target.classes, pl.Int64))
    if with_probability:
        schema["log_probability"] = pl.Float64()
    return pl.read_ndjson(io.BytesIO(lines), schema=schema) if lines else pl.DataFrame(schema=schema)


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    """Items go as a JSON list, and classes behind a prefix: no name is lost, and none can start a formula."""
    if "items" in table.columns:
        as_json = pl.struct("items").struct.json_encode().str.strip_prefix('{"items":').str.strip_suffix("}")
        table = table.with_columns(items=as_json).drop("conditions", strict=False)
    while nested := [name for name, kind in table.schema.items() if kind == pl.Struct]:
        table = table.unnest(nested, separator=":")
    return table

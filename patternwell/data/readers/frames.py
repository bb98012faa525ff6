"""Data frames and Parquet files, whose cells keep their types. A frame is read as its Parquet file is."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import orjson
import polars as pl

from patternwell.data.limits import check_cells, check_size
from patternwell.data.report import Report
from patternwell.data.tables.table import Table, distinct_names
from patternwell.errors import InvalidFile
from patternwell.sources import Source, as_polars, has_named_columns

_OFFSET = re.compile(r"(?:UTC)?([-+])(\d\d):?(\d\d)")
_MAX_DECIMAL_DIGITS = 38
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


class _PandasRecord(NamedTuple):
    """What pandas notes in a Parquet file."""

    index_columns: Collection[str] = ()
    categoricals: Collection[str] = ()
    is_crosstab: bool = False


def frame_table(source: Source, report: Report) -> Table:
    return _table(as_polars(source), _PandasRecord(is_crosstab=has_named_columns(source)), report)


def parquet_table(data: bytes, report: Report, max_bytes: int) -> Table:
    try:
        with _any_time_zone():
            record = _pandas_record(pl.read_parquet_metadata(data).get("pandas"))
            schema = pl.read_parquet_schema(data)
            names = [name for name in schema if name not in record.index_columns]
            if too_long := [name for name in names if _is_too_long(schema[name])]:
                listed = ", ".join(map(repr, too_long))
                report.note(f"Left out because their decimals may have over {_MAX_DECIMAL_DIGITS} digits: {listed}.")
                names = [name for name in names if name not in too_long]
            n_rows = pl.scan_parquet(data).select(pl.len()).collect().item()
            check_size(n_rows if names else 0, n_columns=len(names))
            n_booleans = sum(schema[name] == pl.Boolean for name in names)
            check_cells(n_rows, len(names) - n_booleans + n_booleans // 8, max_bytes)
            wanted = set(names)
            frame = pl.read_parquet(data, columns=[at for at, name in enumerate(schema) if name in wanted])
            return _table(frame, record, report)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidFile(f"The Parquet file cannot be read: {error}") from None


@contextmanager
def _any_time_zone() -> Iterator[None]:
    """Without this variable, polars panics at a zone such as +05:30."""
    was_set = _ANY_ZONE in os.environ
    os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_ANY_ZONE, None)


def _is_too_long(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > _MAX_DECIMAL_DIGITS


def _pandas_record(text: str | None) -> _PandasRecord:
    try:
        record = orjson.loads(text or "{}")
        return _PandasRecord(
            index_columns={name for name in record.get("index_columns", ()) if isinstance(name, str)},
            categoricals={
                column["field_name"] for column in record.get("columns", ()) if column["pandas_type"] == "categorical"
            },
            is_crosstab=any(level["name"] is not None for level in record.get("column_indexes", ())),
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InvalidFile("The Parquet file's record of its pandas frame is damaged.") from None


def _table(frame: pl.DataFrame, record: _PandasRecord, report: Report) -> Table:
    header = frame.columns
    columns = []
    declared = {}
    float_bits: dict[str, Literal[16, 32]] = {}
    for name, cells in zip(distinct_names(header, report), frame.get_columns(), strict=True):
        if cells.dtype in (pl.Float16, pl.Float32):
            float_bits[name] = 16 if cells.dtype == pl.Float16 else 32
        if cells.name in record.categoricals or isinstance(cells.dtype, pl.Categorical | pl.Enum):
            declared[name] = "category"
            columns.append(_plain(cells).cast(pl.String).cast(pl.Categorical(pl.Categories.random())).alias(name))
        else:
            columns.append(_plain(cells).alias(name))
    frame = pl.DataFrame(columns)
    if record.is_crosstab and _has_margins(frame):
        report.leave_out([frame.height], "a row of totals")
        report.note(f"The column {header[-1]!r} holds each row's total, and was left out.")
        frame = frame[:-1, :-1]
    return Table(
        frame,
        source_names=dict(zip(frame.columns, header, strict=False)),
        declared=declared,
        float_bits=float_bits,
        is_crosstab=record.is_crosstab,
    )


def _plain(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if isinstance(dtype, pl.BaseExtension):
        return _plain(cells.ext.storage())
    if isinstance(dtype, pl.Float32):  # by its shortest digits, so that 0.1 stays 0.1, as in a CSV file of the table
        return cells.cast(pl.String).cast(pl.Float64)
    if isinstance(dtype, pl.Float16):
        return pl.Series(cells.name, cells.cast(pl.Float32).to_numpy().astype("f2").astype(str).astype(float)).fill_nan(
            None
        )
    if isinstance(dtype, pl.Datetime) and (offset := _OFFSET.fullmatch(dtype.time_zone or "")):
        minutes = int(f"{offset[1]}1") * (60 * int(offset[2]) + int(offset[3]))
        return cells.to_physical().cast(pl.Datetime(dtype.time_unit)).dt.offset_by(f"{minutes}m")
    return cells


def _has_margins(frame: pl.DataFrame) -> bool:
    """Whether the last row and the last column are the sums of the others."""
    if min(frame.shape) < 3 or not all(dtype.is_numeric() for dtype in frame.dtypes):
        return False
    corner = frame[-1, -1]
    if not corner or corner != frame[:-1, -1].sum() or corner != sum(filter(None, frame.row(-1)[:-1])):
        return False
    return bool((frame[:, :-1].sum_horizontal() == frame[:, -1]).all())

"""Results that are tables. NDJSON parts let the API send pages by itself, and other formats are made from Arrow."""

from typing import Any

import polars as pl

from patternwell.patterns import output
from patternwell.store import parts
from workers.handlers.context import Context

_TABLE, _PART_SIZE = "table.arrow", 2**15


def store_table(context: Context, table: pl.DataFrame) -> dict[str, Any]:
    table.write_ipc(context.folder / _TABLE)
    for part, rows in enumerate(table.iter_slices(_PART_SIZE)):
        (context.folder / parts.part_name(part)).write_bytes(output.as_bytes(rows, "ndjson"))
    return {"n": len(table), "part_size": _PART_SIZE}


def stored_table(context: Context, files: str) -> pl.LazyFrame:
    return pl.scan_ipc(context.fetch(f"{files}/{_TABLE}", context.folder / _TABLE), glob=False)

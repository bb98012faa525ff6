"""Results that are tables. NDJSON parts let the API send pages by itself, and other formats are made from Arrow."""

import orjson
import polars as pl

from patternwell.patterns import output
from patternwell.specs.base import JsonObject
from patternwell.store import parts
from workers.calls import ConvertTablePiece, JoinParquet, WritePiece
from workers.handlers.context import Context
from workers.handlers.registry import answers

_TABLE_FILE = "table.arrow"
_PART_SIZE = 2**15


def store_table(context: Context, table: pl.DataFrame) -> JsonObject:
    """Write a job's table, and return the fields of the result that its pages and downloads need."""
    table.write_ipc(context.folder / _TABLE_FILE)
    for part, rows in enumerate(table.iter_slices(_PART_SIZE)):
        (context.folder / parts.part_name(part)).write_bytes(output.as_bytes(rows, "ndjson"))
    return {"n": len(table), "part_size": _PART_SIZE}


def store_entries(context: Context, entries: list[JsonObject], table: pl.DataFrame) -> JsonObject:
    """The same for a list of one part, perhaps empty, whose pages show `entries` in place of the table's lines."""
    assert len(table) == len(entries) <= _PART_SIZE
    table.write_ipc(context.folder / _TABLE_FILE)
    lines = (orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE) for entry in entries)
    (context.folder / parts.part_name(0)).write_bytes(b"".join(lines))
    return {"n": len(entries), "part_size": _PART_SIZE}


def stored_table(context: Context, files: str) -> pl.LazyFrame:
    return pl.scan_ipc(context.fetch(f"{files}/{_TABLE_FILE}", context.folder / _TABLE_FILE), glob=False)


def stored_piece(context: Context, call: WritePiece) -> pl.DataFrame:
    record = context.jobs.succeeded(call.kind, call.id)
    table = stored_table(context, str(record.files)).slice(call.piece.offset(call.part_size), call.piece.take)
    return table.collect()


@answers(ConvertTablePiece)
def convert_table_piece(context: Context, call: ConvertTablePiece) -> None:
    context.answer(output.as_bytes(stored_piece(context, call), call.format, call.is_first))


@answers(JoinParquet)
def join_parquet(context: Context, call: JoinParquet) -> None:
    pieces = [context.fetch(key, context.folder / str(at)) for at, key in enumerate(call.piece_keys)]
    output.join_parquet(pieces, context.answer_path)

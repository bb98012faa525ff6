"""Tables as data on standard output, in the bytes that a server would send."""

import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


def write_tables(tables: Iterable["pl.DataFrame"], format: str) -> None:
    from patternwell.patterns import output  # it loads polars, which a job on a server does without

    if format != "parquet":
        for number, table in enumerate(tables):
            sys.stdout.buffer.write(output.as_bytes(table, format, first=number == 0))
        return
    with tempfile.TemporaryDirectory() as folder:
        pieces = []
        for number, table in enumerate(tables):
            piece = Path(folder, str(number))
            piece.write_bytes(output.as_bytes(table, format))
            pieces.append(piece)
        output.join_parquet(pieces, sys.stdout.buffer)

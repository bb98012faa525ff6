"""CSV that is meant to be opened in a spreadsheet."""

import csv
import io
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

#: A spreadsheet runs a cell that begins so, unless it is a plain number.
_FORMULA = re.compile(r"(?!-?[\d.]+$)[-=+@\t\r]")


def as_cell(value: object) -> object:
    """Text that would run as a formula gets an apostrophe.

    >>> [as_cell(value) for value in ("=1+1", "-5 <= heat", "-5", -0.5)]
    ["'=1+1", "'-5 <= heat", '-5', -0.5]
    """
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def spreadsheet_csv(table: "pl.DataFrame") -> bytes:
    """A flat table as a whole file."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(as_cell, row) for row in [table.columns, *table.rows()])
    text = buffer.getvalue()
    # Excel garbles accents unless a byte order mark says UTF-8. Programs may trip over one, so ASCII goes without.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")

"""Reading a column as the type that it is taken for, with an error that names the cell where that fails."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from patternwell.data.tables import dates
from patternwell.data.tables.encoding import Coded
from patternwell.data.tables.numbers import Readings
from patternwell.data.tables.table import Table
from patternwell.errors import AmbiguousFile
from patternwell.specs.columns import DecimalMark
from patternwell.specs.datasets import MISSING, MISSING_NUMBER


def markers(own: Sequence[str] | None, numeric: bool) -> list[str]:
    return ["", *own] if own is not None else MISSING_NUMBER if numeric else MISSING


def require_numbers(table: Table, name: str, unread: pl.Series, advice: str) -> None:
    if unread.any():
        row = int(unread.arg_true()[0])
        raise table.fault(row, f"has {str(table.frame[name][row])[:60]!r} among the numbers of {name!r}. {advice}")


def shown_mark(all_readings: Sequence[Readings]) -> DecimalMark | None:
    """The decimal mark of the columns that show one, if they agree."""
    shown = {next(iter(readings)) for readings in all_readings if len(readings) == 1}
    return shown.pop() if len(shown) == 1 else None


def choose_mark(table: Table, name: str, readings: Readings, mark: DecimalMark | None) -> DecimalMark:
    """`mark` is what the user said, or what the file's other columns show."""
    if len(readings) == 1:
        return next(iter(readings))
    if mark or readings["."] is readings[","] or readings["."].equals(readings[","]):
        return mark or table.decimal or "."
    row = int((readings["."] != readings[","]).arg_true()[0])
    if table.decimal == "." and "," not in table.frame[name][row]:
        return "."
    raise table.fault(
        row,
        f"has {table.frame[name][row]!r} in {name!r}, which could be {readings['.'][row]:g} or {readings[','][row]:g}. "
        "Set `decimal` to the mark that the file uses.",
        AmbiguousFile,
        "decimal",
    )


def date_formats(values: Coded) -> list[str]:
    """The formats that read every value."""
    distinct = pl.Series(sorted(values.present), dtype=pl.String)
    return [
        one
        for one in dates.FORMATS
        if all(dates.read_dates(part, one)["read"].all() for part in (distinct[:20], distinct))
    ]


def choose_date_format(table: Table, name: str, values: Coded, order: str | None) -> str:
    texts, formats = pl.Series(values.values, dtype=pl.String), date_formats(values)
    if not formats:
        closest = max((dates.read_dates(texts, one)["read"] for one in dates.FORMATS), key=lambda read: read.sum())
        row = int(np.argmax(~np.append(closest.to_numpy(), True)[values.codes] & ~values.absent))
        raise table.fault(
            row,
            f"has {values.values[values.codes[row]]!r} among the dates of {name!r}. Correct it, name it in `missing`, "
            f"or set `types` to {name}:category.",
        )
    if formats[0] == "" and len(formats) > 1:  # 10.11.12 is more often a date
        formats = formats[1:]
    if formats[0] in dates.DAY_FIRST and (american := [one for one in formats if one in dates.MONTH_FIRST]):
        differ = dates.read_dates(texts, formats[0])["month"] != dates.read_dates(texts, american[0])["month"]
        rows = np.flatnonzero(np.append(differ.fill_null(False).to_numpy(), False)[values.codes])
        if not order and len(rows) and "." not in (text := str(values.values[values.codes[rows[0]]]))[:3]:
            advice = "Set `dates` to dmy if the day comes first, or to mdy if the month does."
            raise table.fault(int(rows[0]), f"has {text!r} in {name!r}. {advice}", AmbiguousFile, "dates")
        return american[0] if order == "mdy" else formats[0]
    return formats[0]

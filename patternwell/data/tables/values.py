"""Reading a column as the type that it is taken for, with an error that names the cell where that fails."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from patternwell.data.tables import dates
from patternwell.data.tables.encoding import Coded
from patternwell.data.tables.markers import with_markers
from patternwell.data.tables.numbers import Readings
from patternwell.data.tables.table import Table, as_text
from patternwell.errors import AmbiguousFile, InvalidFile, Reading, reading
from patternwell.specs.columns import DecimalMark
from patternwell.specs.datasets import ReadSpec

#: The most texts that an error offers to take as markers of missing values.
_MAX_OFFERED_MARKERS = 20


def require_numbers(table: Table, name: str, unread: pl.Series, advice: str, readings: Sequence[Reading] = ()) -> None:
    if unread.any():
        raise _among_numbers(table, name, unread, advice, readings)


def _among_numbers(table: Table, name: str, unread: pl.Series, advice: str, readings: Sequence[Reading]) -> InvalidFile:
    row = int(unread.arg_true()[0])
    text = str(table.cells(name)[row])[:60]
    return table.fault(row, f"has {text!r} among the numbers of {name!r}. {advice}", readings=readings)


def stray_texts(table: Table, name: str, unread: pl.Series) -> list[str]:
    return as_text(table.cells(name)).filter(unread).str.strip_chars().unique().sort().to_list()


def stray_error(
    table: Table, name: str, unread: pl.Series, plan: ReadSpec, may_be_category: bool = True
) -> InvalidFile:
    advice, readings = _ways_out(name, stray_texts(table, name, unread), plan, may_be_category)
    return _among_numbers(table, name, unread, advice, readings)


def _ways_out(name: str, strays: Sequence[str], plan: ReadSpec, may_be_category: bool) -> tuple[str, list[Reading]]:
    advice = "Correct it"
    readings = []
    if len(strays) <= _MAX_OFFERED_MARKERS:
        missing = with_markers(plan.missing, name, strays)
        advice += ", or set " + "&".join(f"missing={entry}" for entry in missing)
        readings.append(reading("such texts stand for missing values", missing=missing))
    if may_be_category:
        advice += f", or set types={name}:category"
        readings.append(reading("a column of categories", types=[*plan.types, f"{name}:category"]))
    return f"{advice}.", readings


def shown_mark(all_readings: Sequence[Readings]) -> DecimalMark | None:
    """The decimal mark of the columns that show one, if they agree."""
    shown = {next(iter(readings)) for readings in all_readings if len(readings) == 1}
    return shown.pop() if len(shown) == 1 else None


def is_open(readings: Readings) -> bool:
    """Whether the numbers depend on a decimal mark that their cells do not show."""
    return len(readings) > 1 and readings["."] is not readings[","] and not readings["."].equals(readings[","])


def choose_mark(table: Table, name: str, readings: Readings, mark: DecimalMark | None) -> DecimalMark:
    """The mark that the cells allow. Where they allow both, it is the plan's `mark`, or else a question."""
    if len(readings) == 1:
        return next(iter(readings))
    if mark or not is_open(readings):
        return mark or "."
    by_point = readings["."]
    by_comma = readings[","]
    row = int((by_point != by_comma).arg_true()[0])
    text = table.cells(name)[row]
    if table.decimal == "." and "," not in text:
        return "."
    raise table.fault(
        row,
        f"has {text!r} in {name!r}, which could be {by_point[row]:g} or {by_comma[row]:g}. "
        "Set `decimal` to the mark that the file uses.",
        AmbiguousFile,
        "decimal",
        [reading(f"{text} is {readings[one][row]:g}", decimal=one) for one in readings],
    )


def date_formats(texts: Coded) -> list[str]:
    """The formats that read every value."""
    distinct = pl.Series(sorted(texts.present), dtype=pl.String)
    return [
        format
        for format in dates.formats_like(distinct[0] if len(distinct) else None)
        if all(dates.read_dates(part, format)["read"].all() for part in (distinct[:20], distinct))
    ]


def choose_date_format(table: Table, name: str, texts: Coded, plan: ReadSpec) -> str:
    formats = date_formats(texts)
    if not formats:
        raise _stray_among_dates(table, name, texts, plan)
    if formats[0] == "" and len(formats) > 1:  # 10.11.12 is more often a date than a time
        formats = formats[1:]
    month_first = [format for format in formats if format in dates.MONTH_FIRST]
    if formats[0] not in dates.DAY_FIRST or not month_first:
        return formats[0]
    if plan.dates:
        return month_first[0] if plan.dates == "mdy" else formats[0]
    distinct = pl.Series(texts.values, dtype=pl.String)
    differ = dates.read_dates(distinct, formats[0])["month"] != dates.read_dates(distinct, month_first[0])["month"]
    rows = np.flatnonzero(np.append(differ.fill_null(False).to_numpy(), False)[texts.codes])
    if not len(rows):
        return formats[0]
    text = str(texts.values[texts.codes[rows[0]]])
    if "." in text[:3]:  # where dates have points, the day comes first
        return formats[0]
    raise table.fault(
        int(rows[0]),
        f"has {text!r} in {name!r}. Set `dates` to dmy if the day comes first, or to mdy if the month does.",
        AmbiguousFile,
        "dates",
        [reading("the day comes first", dates="dmy"), reading("the month comes first", dates="mdy")],
    )


def _stray_among_dates(table: Table, name: str, texts: Coded, plan: ReadSpec) -> InvalidFile:
    distinct = pl.Series(texts.values, dtype=pl.String)
    closest = max((dates.read_dates(distinct, format)["read"] for format in dates.FORMATS), key=lambda read: read.sum())
    row = int(np.argmax(~np.append(closest.to_numpy(), True)[texts.codes] & ~texts.absent))
    advice, readings = _ways_out(name, distinct.filter(~closest).drop_nulls().sort().to_list(), plan, True)
    what = f"has {texts.values[texts.codes[row]]!r} among the dates of {name!r}. {advice}"
    return table.fault(row, what, readings=readings)

"""A column that puts lines in order: dates, times of day, both, or numbers."""

import re

import numpy as np
import polars as pl

from patternwell.data.tables import dates
from patternwell.data.tables.amounts import read_amounts
from patternwell.data.tables.dates import DateOrder
from patternwell.data.tables.encoding import Coded, coded
from patternwell.data.tables.groups import key_cells
from patternwell.data.tables.markers import markers_of
from patternwell.data.tables.numbers import looks_numeric
from patternwell.data.tables.table import Table
from patternwell.data.tables.values import choose_date_format
from patternwell.errors import AmbiguousFile, InvalidFile, InvalidSpec
from patternwell.specs.datasets import ReadSpec

_CLOCK = (
    r"(?:^|T|:|,? +)(?P<hour>\d\d?)(?::|\.)(?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    rf"\s*(?P<half>[AaPp][Mm])?\s*(?P<zone>{dates.ZONE})?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?$"
)


def looks_like_time(text: str) -> bool:
    """A date, a time of day, or both."""
    return dates.looks_like_date(text) or dates.looks_like_date(re.sub(_CLOCK, "", text))


def read_times(table: Table, name: str, plan: ReadSpec) -> tuple[pl.Series, DateOrder | None]:
    """Values that sort as the times do, with null where one is missing; and the order of day and month, if written."""
    cells = key_cells(table, table.cells(name), plan)
    if cells.dtype.is_temporal() or cells.dtype.is_numeric():
        return cells, None
    if cells.dtype != pl.String:
        raise InvalidSpec(f"The column {name!r} holds neither times nor numbers.", param="order_by")
    cells = cells.set(cells.is_in(markers_of(table, name, plan, numeric=True)).fill_null(False), None)
    start = cells.drop_nulls().head(20)
    if 2 * sum(looks_numeric(text) and not dates.looks_like_date(text) for text in start) >= len(start):
        whole = cells.cast(pl.Int64, strict=False)  # a float cannot tell nanoseconds apart
        if whole.count() == cells.count():
            return whole, None
        return pl.Series(name, read_amounts(table, name, plan), nan_to_null=True), None
    for iso_format in ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z"):
        if start.str.to_datetime(iso_format, strict=False).count() == len(start):
            instants = cells.str.to_datetime(iso_format, strict=False, cache=False)
            if instants.count() == cells.count():
                return instants, None
    return _written_times(table, dates.without_weekdays(cells), plan)


def _written_times(table: Table, cells: pl.Series, plan: ReadSpec) -> tuple[pl.Series, DateOrder | None]:
    """As microseconds in UTC. A date stands before its time of day, and either may be absent."""
    is_dotted_day = cells.str.contains(r"^\d+\.\d+\.\d+$").fill_null(False)
    days = coded(cells.zip_with(is_dotted_day, cells.str.replace(_CLOCK, "")), ())
    clocks = cells.set(is_dotted_day, None).str.extract_groups(_CLOCK).struct.unnest()
    day_numbers = np.zeros(len(cells), np.int64)
    order: DateOrder | None = None
    if days.present:
        if (undated := days.absent & cells.is_not_null().to_numpy()).any():
            raise table.fault(int(undated.argmax()), f"has a time but no date in {cells.name!r}.")
        format = _date_format(table, cells.name, days, plan)
        order = dates.order_of(format)
        distinct = dates.read_dates(pl.Series(days.values, dtype=pl.String), format)["day"]
        day_numbers = np.append(distinct.cast(pl.Int64).fill_null(0).to_numpy(), 0)[days.codes]
    times = pl.Series(cells.name, day_numbers * 86_400_000_000) + clocks.select(_microseconds()).to_series()
    return times.set(cells.is_null(), None), order


def _date_format(table: Table, name: str, days: Coded, plan: ReadSpec) -> str:
    try:
        return choose_date_format(table, name, days, plan)
    except AmbiguousFile:
        raise
    except InvalidFile as error:  # its advice is for a table's features
        where = f"Line {error.line}" if error.line else "A row"
        advice = "Write times as 2024-03-01 10:05:00+01:00, or as numbers."
        raise InvalidFile(f"{where} has no readable time in {name!r}. {advice}", line=error.line) from None


def _microseconds() -> pl.Expr:
    """From midnight in UTC, by the groups of `_CLOCK`."""

    def number(group: str) -> pl.Expr:
        return pl.col(group).cast(pl.Int64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    zone = (number("zone_hour") * 60 + number("zone_minute")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    named_zone = pl.col("zone").replace_strict(dates.ZONES, default=0, return_dtype=pl.Int64)
    zone = pl.when(pl.col("sign").is_null()).then(named_zone).otherwise(zone)
    seconds = (hour * 60 + number("minute") - zone) * 60 + number("second")
    return seconds * 10**6 + pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)

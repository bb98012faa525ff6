"""Dates and times of day, as the parts that recur: year, month, weekday and hour."""

import re

import polars as pl

_CLOCK = r"(\d{1,2}):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?\s*([AaPp][Mm])?\s*(?:Z|UTC|[-+]\d\d:?(?:\d\d)?)?$"
_DOTTED_CLOCK = r"(?:^| )([01]\d|2[0-3])\.[0-5]\d\.[0-5]\d$"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
)
_WRITTEN = re.compile(rf"(?:{_DAY})$|(?:(?:{_DAY})(?:T|,? +))?(?:{_CLOCK})|(?:{_DAY})?{_DOTTED_CLOCK}")
#: After `-`, `.` and spaces have become `/`. A column of times alone has the format "".
DAY_FIRST, MONTH_FIRST = ("%d/%m/%Y", "%d/%m/%y"), ("%m/%d/%Y", "%m/%d/%y")
FORMATS = ("", "%Y/%m/%d", *DAY_FIRST, *MONTH_FIRST, "%d/%B/%Y", "%d/%B/%y", "%B/%d/%Y")
PARTS = ("year", "month", "weekday", "hour")


def looks_like_date(cell: str) -> bool:
    return bool(_WRITTEN.match(cell))


def read_dates(distinct: pl.Series, format: str) -> pl.DataFrame:
    """The parts of each text, and whether it was `read`. An hour is taken as written, whatever the time zone."""
    text = pl.col("text")
    bare = text.str.replace(rf"(^|T|,? +){_CLOCK}", "")
    hour = text.str.extract(rf"(?:^|T| ){_CLOCK}").cast(pl.Int32)
    half = text.str.extract(_CLOCK, 2).str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(pl.Int32))
    dotted = (" " if format else "^") + _DOTTED_CLOCK.removeprefix("(?:^| )")
    hour, bare = hour.fill_null(text.str.extract(dotted).cast(pl.Int32)), bare.str.replace(dotted, "")
    day = bare.str.replace_all(r"[-., ]+", "/").str.to_date(format or "%Y/%m/%d", strict=False)
    read = day.dt.year() >= 1000 if format else (bare == "") & hour.is_not_null()
    return distinct.to_frame("text").select(
        read=(read & (hour.fill_null(0) < 24)).fill_null(False),
        day=day,
        year=day.dt.strftime("%Y"),
        month=day.dt.strftime("%B"),
        weekday=day.dt.strftime("%A"),
        hour=hour.cast(pl.Float64),
    )

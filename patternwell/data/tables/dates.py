"""Dates and times of day, as the parts that recur: year, month, weekday and hour."""

import re
from typing import Literal

import polars as pl

DateOrder = Literal["dmy", "mdy"]
#: The usual names of time zones, each with its minutes ahead of UTC. CST is the American one, and IST the Indian.
ZONES = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 60,
    "BST": 60,
    "CET": 60,
    "CEST": 120,
    "MEZ": 60,
    "MESZ": 120,
    "EET": 120,
    "EEST": 180,
    "MSK": 180,
    "IST": 330,
    "SGT": 480,
    "HKT": 480,
    "JST": 540,
    "KST": 540,
    "AEST": 600,
    "AEDT": 660,
    "NZST": 720,
    "NZDT": 780,
    "BRT": -180,
    "HST": -600,
    "AKST": -540,
    "AKDT": -480,
    "EST": -300,
    "EDT": -240,
    "CST": -360,
    "CDT": -300,
    "MST": -420,
    "MDT": -360,
    "PST": -480,
    "PDT": -420,
}
ZONE = "|".join(ZONES)
_CLOCK = (
    r"(\d{1,2}):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?\s*([AaPp][Mm])?"
    rf"\s*(?:{ZONE})?(?:[-+]\d\d:?(?:\d\d)?)?$"
)
_WEEKDAY = r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +"
#: As Java and the command `date` write it, after the weekday: Jan 13 08:00:00 CET 2024.
_YEAR_LAST = rf"^([A-Z][a-z][a-z]) +(\d\d?) (\d\d:\d\d:\d\d(?: (?:{ZONE}))?) (\d{{4}})$"
_DOTTED_CLOCK = r"(?:^| )([01]\d|2[0-3])\.[0-5]\d\.[0-5]\d$"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
)
#: 20240518, with or without a time. Only with its T can one such text be told from a number.
_COMPACT = r"^(\d{4})(\d\d)(\d\d)"
_COMPACT_CLOCK = r"^(\d{8})[T ]?(\d\d)(\d\d)(?:[0-5]\d(?:[.,]\d+)?)?(?:Z|[-+]\d\d:?(?:\d\d)?)?$"
_COMPACT_FORMAT = "%Y%m%d"
_COMPACT_YEARS = (1900, 2100)
_WRITTEN = re.compile(
    rf"\d{{8}}(?:T\d\d:?\d\d| \d\d?:\d\d)|(?:{_DAY})$|(?:(?:{_DAY})(?:T|,? +))?(?:{_CLOCK})|(?:{_DAY})?{_DOTTED_CLOCK}"
)
_STARTS_WITH_WEEKDAY = re.compile(_WEEKDAY)
#: After `-`, `.` and spaces have become `/`. A column of times alone has the format "".
DAY_FIRST, MONTH_FIRST = ("%d/%m/%Y", "%d/%m/%y"), ("%m/%d/%Y", "%m/%d/%y")
FORMATS = ("", "%Y/%m/%d", *DAY_FIRST, *MONTH_FIRST, "%d/%B/%Y", "%d/%B/%y", "%B/%d/%Y", _COMPACT_FORMAT)
PARTS = ("year", "month", "weekday", "hour")


def looks_like_date(cell: str) -> bool:
    if weekday := _STARTS_WITH_WEEKDAY.match(cell):
        cell = re.sub(_YEAR_LAST, r"\1 \2 \4 \3", cell[weekday.end() :])
    return bool(_WRITTEN.match(cell))


def without_weekdays(texts: pl.Series) -> pl.Series:
    """Also with the year before the time of day."""
    if not texts.str.contains(_WEEKDAY).any():
        return texts
    return texts.str.replace(_WEEKDAY, "").str.replace(_YEAR_LAST, "${1} ${2} ${4} ${3}")


def formats_like(text: str | None) -> tuple[str, ...]:
    """The formats that may read a text. Trying one is slow, so the commonest texts have theirs at once."""
    if text and re.match(r"[1-9]\d{3}-\d\d-\d\d", text):
        return ("%Y/%m/%d",)
    return ("",) if text and re.match(r"\d\d?:\d\d", text) else FORMATS


def order_of(format: str | None) -> DateOrder | None:
    """The value of the option `dates` that agrees with a format."""
    if format in DAY_FIRST:
        return "dmy"
    return "mdy" if format in MONTH_FIRST else None


def are_compact_dates(numbers: pl.Series, least: float, most: float) -> bool:
    """For whole numbers, such as 20240518 or 20240518093000. By chance, one in 27 is a date, so three must differ."""
    first_year, last_year = _COMPACT_YEARS
    if not any(first_year * year <= least and most < last_year * year for year in (10**4, 10**8, 10**10)):
        return False
    distinct = numbers.drop_nulls().drop_nans().unique().cast(pl.Int64).cast(pl.String)
    return len(distinct) >= 3 and bool(read_dates(distinct, _COMPACT_FORMAT)["read"].all())


def read_dates(distinct: pl.Series, format: str) -> pl.DataFrame:
    """The parts of each text, and whether it was `read`. An hour is taken as written, whatever the time zone."""
    if format == _COMPACT_FORMAT:
        spelt_out = distinct.str.strip_suffix(".0").str.replace(_COMPACT_CLOCK, "${1} ${2}:${3}")
        return read_dates(spelt_out.str.replace(_COMPACT, "${1}/${2}/${3}"), "%Y/%m/%d")
    text = pl.col("text")
    bare = text.str.replace(rf"(^|T|,? +){_CLOCK}", "")
    hour = text.str.extract(rf"(?:^|T| ){_CLOCK}").cast(pl.Int32)
    half = text.str.extract(_CLOCK, 2).str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(pl.Int32))
    dotted = (" " if format else "^") + _DOTTED_CLOCK.removeprefix("(?:^| )")
    hour, bare = hour.fill_null(text.str.extract(dotted).cast(pl.Int32)), bare.str.replace(dotted, "")
    day = bare.str.replace_all(r"[-., ]+", "/").str.to_date(format or "%Y/%m/%d", strict=False)
    read = day.dt.year() >= 1000 if format else (bare == "") & hour.is_not_null()
    return (
        without_weekdays(distinct)
        .to_frame("text")
        .select(
            read=(read & (hour.fill_null(0) < 24)).fill_null(False),
            day=day,
            year=day.dt.strftime("%Y"),
            month=day.dt.strftime("%B"),
            weekday=day.dt.strftime("%A"),
            hour=hour.cast(pl.Float64),
        )
    )

"""A cell as the parts of a date, read as `patternwell.data.tables.dates` reads it.

It may be written as in training or in ISO form, which is how every database prints its own dates. Their functions for
dates are of no use here: some fail on a wrong date, some correct it, and some move the hour to another time zone.
"""

from collections.abc import Collection

from patternwell.models.sql.cells import Cell
from patternwell.models.sql.numbers import head_before
from patternwell.models.sql.writer import DIGITS, Query, Sql

_MONTHS = [
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
]
_WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
_NUMBERS = {name: at for names, first in ((_MONTHS, 1), (_WEEKDAYS, 0)) for at, name in enumerate(names, first)}
_TWO = "[0-9][0-9]"
#: A year of two digits is in the 1900s from here on.
_FIRST_OLD_YEAR = 70


def number_of_level(level: str) -> float:
    return _NUMBERS[level] if level in _NUMBERS else float(level)


def read_date(sql: Query, cell: Cell, wanted: Collection[str]) -> dict[str, Sql]:
    """The parts as numbers, which are NULL where it is missing. January is 1, and Sunday is 0."""
    name = cell.column.name
    format = cell.column.date_format
    text = sql.text(f"{name} text", sql.replaced(cell.text, {"\xa0": " ", "\u202f": " "}))
    present = sql.text(f"{name} present", sql.case([(sql.among(text, cell.markers), None)], text))
    if format == "%Y%m%d":
        present = _spelt_out(sql, name, present)
    day, clock = _day_and_clock(sql, name, present, has_day=format != "")
    hour, is_time = _hour(sql, name, clock)
    parts = {"hour": hour}
    if format == "":
        is_read = sql(":day = '' AND :is_time", day=day, is_time=is_time)
    else:
        year, month, day_of_month = _calendar(sql, name, day, format or "")
        parts |= {"year": year, "month": month}
        if "weekday" in wanted:
            parts["weekday"] = _weekday(sql, name, year, month, day_of_month)
        is_day = _is_in_calendar(sql, year, month, day_of_month)
        is_read = sql(":is_day AND (:clock = '' OR :is_time)", is_day=is_day, clock=clock, is_time=is_time)
    sql.require(sql(":present IS NULL OR :is_read", present=present, is_read=is_read))
    return parts


def _spelt_out(sql: Query, name: str, text: Sql) -> Sql:
    """20240518T0930 becomes 2024-05-18 09:30."""
    without_point = sql.case([(sql.fits(text, "*.0"), sql("SUBSTRING(:text, 1, LENGTH(:text) - 2)", text=text))], text)
    text = sql.text(f"{name} compact", without_point)
    time = sql.text(f"{name} time", sql.trimmed(sql("SUBSTRING(:text, 9)", text=text), "T ", "LTRIM"))
    with_seconds = sql("SUBSTRING(:t, 1, 2) || ':' || SUBSTRING(:t, 3, 2) || ':' || SUBSTRING(:t, 5)", t=time)
    with_minutes = sql("SUBSTRING(:t, 1, 2) || ':' || SUBSTRING(:t, 3)", t=time)
    clock = sql.case(
        [(sql.fits(time, f"{_TWO * 3}*"), with_seconds), (sql.fits(time, f"{_TWO * 2}*"), with_minutes)], time
    )
    iso = sql(
        "RTRIM(SUBSTRING(:t, 1, 4) || '-' || SUBSTRING(:t, 5, 2) || '-' || SUBSTRING(:t, 7, 2) || ' ' || :clock)",
        t=text,
        clock=clock,
    )
    return sql.text(f"{name} iso", sql.case([(sql.fits(text, f"{_TWO * 4}*"), iso)], text))


def _day_and_clock(sql: Query, name: str, text: Sql, has_day: bool) -> tuple[Sql, Sql]:
    """The clock starts with the digits before the first colon. One such as 18.00.00 gets colons first."""
    is_dotted = sql.fits(text, ("* " if has_day else "") + f"{_TWO}.[0-5][0-9].[0-5][0-9]")
    with_colon = sql("SUBSTRING(:text, 1, LENGTH(:text) - 6) || ':00'", text=text)
    text = sql.text(f"{name} timed", sql.case([(is_dotted, with_colon)], text))
    to_colon = sql("SUBSTRING(:text, 1, STR_POSITION(:text, ':') - 1)", text=text)
    has_clock = sql.fits(text, "*:*")
    start = sql.text(f"{name} start", sql.case([(has_clock, sql.trimmed(to_colon, DIGITS, "RTRIM"))], text))
    day = sql.case([(has_clock, sql.trimmed(start, "T, ", "RTRIM"))], start)
    clock = sql("SUBSTRING(:text, LENGTH(:start) + 1)", text=text, start=start)
    return sql.text(f"{name} date", day), sql.text(f"{name} clock", clock)


def _hour(sql: Query, name: str, clock: Sql) -> tuple[Sql, Sql]:
    """The hour as it is written, whatever the time zone; and whether the clock is one."""
    ending = sql.text(f"{name} ending", sql.trimmed(clock, f"{DIGITS}:., ", "LTRIM"))
    half = sql.text(f"{name} half", sql("UPPER(SUBSTRING(:ending, 1, 2))", ending=ending))
    digits = sql("SUBSTRING(:clock, 1, STR_POSITION(:clock || ':', ':') - 1)", clock=clock)
    written = sql.number(f"{name} hours", _whole(sql, sql.text(f"{name} digits", digits), 1, 2))
    hour = sql(
        "CASE :half WHEN 'AM' THEN :hour % 12 WHEN 'PM' THEN :hour % 12 + 12 ELSE :hour END", half=half, hour=written
    )
    hour = sql.number(f"{name} hour", hour)

    past_hour = sql(
        "RTRIM(SUBSTRING(:head, STR_POSITION(:clock, ':') + 1))", head=head_before(sql, clock, ending), clock=clock
    )
    minutes = sql.text(f"{name} minutes", past_hour)
    forms = ("[0-5][0-9]", "[0-5][0-9]:[0-5][0-9]", "[0-5][0-9]:[0-5][0-9][.,][0-9]*")
    has_minutes = sql.any_of(sql.fits(minutes, form) for form in forms)
    has_junk = sql.fits(minutes, "??????*[^0-9]*")
    zone = sql("CASE WHEN :half IN ('AM', 'PM') THEN LTRIM(SUBSTRING(:rest, 3)) ELSE :rest END", half=half, rest=ending)
    zone = sql.text(f"{name} zone", zone)
    offsets = (sql.fits(zone, f"[-+]{_TWO}{more}") for more in ("", _TWO, f":{_TWO}"))
    has_zone = sql.any_of([sql.among(zone, ["", "Z", "UTC"]), *offsets])
    template = ":hour < 24 AND :has_minutes AND NOT :has_junk AND :has_zone"
    return hour, sql(template, hour=hour, has_minutes=has_minutes, has_junk=has_junk, has_zone=has_zone)


def _calendar(sql: Query, name: str, day: Sql, format: str) -> tuple[Sql, Sql, Sql]:
    """The year, the month and the day of the month."""
    rest = sql.text(f"{name} slashed", sql.replaced(day, dict.fromkeys("-., ", "/") | {"///": "/", "//": "/"}))
    fields = []
    for _ in range(2):
        field = sql("SUBSTRING(:rest, 1, STR_POSITION(:rest || '/', '/') - 1)", rest=rest)
        fields.append(sql.text(f"{name} field", field))
        rest = sql.text(f"{name} rest", sql("SUBSTRING(:rest, STR_POSITION(:rest || '/', '/') + 1)", rest=rest))
    first, second = fields
    year, month, day_of_month = _whole(sql, first, 4, 4), _whole(sql, second, 1, 2), _whole(sql, rest, 1, 2)
    if format[:2] in ("%d", "%m", "%B"):
        day_field, month_field = (first, second) if format.startswith("%d") else (second, first)
        own_month = _named_month(sql, month_field) if "%B" in format else _whole(sql, month_field, 1, 2)
        short_year = sql(
            "(:year + 100 - :first) % 100 + 1900 + :first", year=_whole(sql, rest, 2, 2), first=_FIRST_OLD_YEAR
        )
        own_year = sql("COALESCE(:long, :short)", long=_whole(sql, rest, 4, 4), short=short_year)
        is_iso = sql.fits(first, _TWO * 2)
        year = sql.case([(is_iso, year)], own_year)
        month = sql.case([(is_iso, month)], own_month)
        day_of_month = sql.case([(is_iso, day_of_month)], _whole(sql, day_field, 1, 2))
    return sql.number(f"{name} year", year), sql.number(f"{name} month", month), sql.number(f"{name} day", day_of_month)


def _named_month(sql: Query, text: Sql) -> Sql:
    lower = sql("LOWER(:text)", text=text)
    return sql.case((sql.among(lower, [month.lower()[:3], month.lower()]), at) for at, month in enumerate(_MONTHS, 1))


def _whole(sql: Query, text: Sql, fewest: int, most: int) -> Sql:
    """NULL unless the text is so many digits."""
    is_whole = sql.any_of(sql.fits(text, "[0-9]" * length) for length in range(fewest, most + 1))
    return sql.case([(is_whole, sql("CAST(:text AS INT)", text=text))])


def _is_in_calendar(sql: Query, year: Sql, month: Sql, day: Sql) -> Sql:
    return sql(
        ":year >= 1000 AND :month BETWEEN 1 AND 12 AND :day BETWEEN 1 AND CASE"
        " WHEN :month IN (4, 6, 9, 11) THEN 30 WHEN :month <> 2 THEN 31"
        " WHEN :year % 4 = 0 AND (:year % 100 <> 0 OR :year % 400 = 0) THEN 29 ELSE 28 END",
        year=year,
        month=month,
        day=day,
    )


def _weekday(sql: Query, name: str, year: Sql, month: Sql, day: Sql) -> Sql:
    """Zeller's congruence. Its years start in March, so that a leap day comes last."""

    def quotient(a: Sql, b: int) -> Sql:
        return sql.native(sql.idioms.quotient, a=a, b=b)

    from_march = sql("CASE WHEN :month < 3 THEN :year - 1 ELSE :year END", year=year, month=month)
    years = sql.number(f"{name} years", from_march)
    weekday = sql(
        "(:day + :months + :years + :leap - :centuries + :leap_centuries + 3) % 7",
        day=sql(":day - 1", day=day),
        months=quotient(sql("13 * ((:month + 9) % 12) + 2", month=month), 5),
        years=years,
        leap=quotient(years, 4),
        centuries=quotient(years, 100),
        leap_centuries=quotient(years, 400),
    )
    return sql.number(f"{name} weekday", weekday)

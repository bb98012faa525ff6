"""A cell as a number, read as `patternwell.data.tables.numbers` reads it."""

import math
import sys
from contextlib import suppress

import numpy as np

from patternwell.models.sql.cells import Cell
from patternwell.models.sql.writer import DIGITS, Query, Sql
from patternwell.specs.columns import Column

_PLAIN = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
#: As DuckDB and PostgreSQL print a float.
_INFINITE = "|^-?(inf|Infinity)$"
_LOOKALIKES = {"\xa0": " ", "\u202f": " ", "\u2009": " ", "−": "-", "’": "'"}
_CURRENCIES = dict.fromkeys("€£¥￥", "$")
_PREFIXES = ["", "-", "+", "(", "$", "-$", "+$", "($", "$-", "$+"]
#: Infinity is beyond every cut, and so is this, which every database can hold.
_HUGE = sys.float_info.max
_WORDS = {1.0: ["true"], 0.0: ["false"], _HUGE: ["inf", "+inf", "infinity"], -_HUGE: ["-inf", "-infinity"]}


def read_number(sql: Query, cell: Cell) -> Sql:
    """NULL where it is missing."""
    column = cell.column
    is_plain = column.notation == "plain" and column.decimal != ","
    marked = [stored for number in numbers_among(cell.markers) for stored in stored_forms(column, number)]
    text = cell.text if is_plain else sql.text(f"{column.name} text", cell.text)
    value = stored_number(sql, cell) if is_plain else _written_number(sql, cell, text)
    number = sql.number(column.name, value)
    sql.require(sql(":number IS NOT NULL OR :is_marker", number=number, is_marker=sql.among(text, cell.markers)))
    if not marked:
        return number
    return sql.number(column.name, sql.case([(sql.among(number, marked), None)], number))


def numbers_among(markers: tuple[str, ...]) -> list[float]:
    numbers = []
    for marker in markers:
        with suppress(ValueError):
            numbers.append(float(marker.replace(",", ".")))
    return [min(max(number, -_HUGE), _HUGE) for number in numbers if not math.isnan(number)]


def plain_number(sql: Query, text: Sql) -> Sql:
    """NULL unless the text is a number as programs write it."""
    if sql.dialect == "sqlite":  # the comparison converts its right side, but only if all of that is a number
        return sql.native("CASE WHEN CAST(:text AS REAL) = :text THEN CAST(:text AS REAL) END", text=text)
    pattern = _PLAIN if sql.dialect == "mysql" else _PLAIN + _INFINITE
    return sql.case([(sql.matches(text, pattern), sql("CAST(:text AS DOUBLE)", text=text))])


def stored_number(sql: Query, cell: Cell) -> Sql:
    """By way of its text, a 32-bit 0.1 stays 0.1. But SQLite and MySQL print too few digits."""
    as_double = sql("CAST(:cell AS DOUBLE)", cell=cell.stored)
    if sql.dialect == "sqlite":
        is_number = sql.native("TYPEOF(:cell) = 'integer' OR CAST(:cell AS REAL) = :cell", cell=cell.stored)
        return sql.case([(is_number, as_double)])
    if sql.dialect == "mysql" and cell.column.float_bits:
        return sql.case([(cell.is_typed, as_double)], plain_number(sql, cell.text))
    return plain_number(sql, cell.text)


def _written_number(sql: Query, cell: Cell, text: Sql) -> Sql:
    """A text is a prefix such as `-$`, a mantissa such as `1,920.00`, and a suffix such as ` kg` or `e-05`."""
    name = cell.column.name
    tidy = sql.text(f"{name} tidy", sql.replaced(text, _LOOKALIKES | _CURRENCIES))
    rest = sql.text(f"{name} rest", sql.trimmed(tidy, "-+( $", "LTRIM"))
    prefix = sql.text(f"{name} prefix", sql.replaced(head_before(sql, tidy, rest), {" ": ""}))
    after = sql.trimmed(rest, f"{DIGITS}.,' ", "LTRIM")
    mantissa = sql.text(f"{name} mantissa", sql("RTRIM(:head)", head=head_before(sql, rest, after)))
    suffix = sql.text(f"{name} suffix", sql("SUBSTRING(:rest, LENGTH(:mantissa) + 1)", rest=rest, mantissa=mantissa))

    digits, is_grouped_well = _ungrouped(sql, cell.column, mantissa)
    with_exponent = sql(":digits || :suffix", digits=digits, suffix=suffix)
    endings = [(_is_unit(sql, cell.column, suffix), digits), (sql.fits(suffix, "[eE]*"), with_exponent)]
    bare = sql.text(f"{name} digits", sql.case(endings))
    is_negative = sql.any_of([sql.fits(prefix, "*-*"), sql.fits(tidy, "*-"), sql.fits(tidy, "[(]*[)]")])
    sign = sql.case([(is_negative, -1)], sql.value(1))
    value = sql(":sign * :size", sign=sign, size=plain_number(sql, bare))
    words = [(sql.among(sql("LOWER(:text)", text=text), texts), number) for number, texts in _WORDS.items()]
    is_number = sql.all_of([sql.among(prefix, _PREFIXES), is_grouped_well])
    return sql.case([(cell.is_typed, stored_number(sql, cell)), *words, (is_number, value)])


def head_before(sql: Query, text: Sql, tail: Sql) -> Sql:
    return sql("SUBSTRING(:text, 1, LENGTH(:text) - LENGTH(:tail))", text=text, tail=tail)


def _ungrouped(sql: Query, column: Column, mantissa: Sql) -> tuple[Sql, Sql]:
    """The mantissa with a point and no marks between thousands, and whether those stood where they belong."""
    mark, grouping = (",", ".") if column.decimal == "," else (".", ",")
    marked = sql.replaced(mantissa, dict.fromkeys(f"{grouping}' ", "_") | ({",": "."} if mark == "," else {}))
    marked = sql.text(f"{column.name} marked", marked)
    up_to_point = sql("SUBSTRING(:marked, 1, STR_POSITION(:marked || '.', '.') - 1) || '_'", marked=marked)
    groups = sql.text(f"{column.name} groups", up_to_point)
    faults = [sql.fits(groups, glob) for glob in ("[0_]*", "*[0-9][0-9][0-9][0-9]*", "*__*", "*_?_*", "*_??_*")]
    is_faulty = sql.all_of([sql.fits(marked, "*_*"), sql.any_of([*faults, sql.fits(marked, "*.*_*")])])
    return sql.replaced(marked, {"_": ""}), sql("NOT :is_faulty", is_faulty=is_faulty)


def _is_unit(sql: Query, column: Column, suffix: Sql) -> Sql:
    """Only the training's unit is dropped, as 5 kg are not 5 g. A model that did not record it drops any."""
    units = ["", "$", " $"]
    if column.unit == "%" or column.notation is None:
        units += ["%", " %"]
    elif column.unit:
        units.append(" " + column.unit.translate(str.maketrans(_CURRENCIES)))
    is_known = sql.among(suffix, [unit + closing for unit in units for closing in ("", "-", ")")])
    if column.notation is not None:
        return is_known
    is_word = sql(
        "LENGTH(:suffix) <= 7 AND :is_apart AND NOT :has_more",
        suffix=suffix,
        is_apart=sql.fits(suffix, " ?*"),
        has_more=sql.fits(suffix, " *[0-9 ]*"),
    )
    return sql.any_of([is_known, is_word])


def stored_forms(column: Column, number: float) -> list[float]:
    """A column of narrow floats holds 0.1 as 0.10000000149 once the database has widened it."""
    if not column.float_bits:
        return [number]
    narrow = _narrowed(column, number)
    return list(dict.fromkeys([number, float(narrow)])) if float(str(narrow)) == number else [number]


def stored_cut(column: Column, cut: float) -> float:
    """A cut that parts narrow floats as `predict` does, by their shortest digits, even once they are widened."""
    if not column.float_bits:
        return cut
    narrow = _narrowed(column, cut)
    is_above = float(str(narrow)) >= cut
    if (float(narrow) >= cut) == is_above:
        return cut
    neighbour = np.nextafter(narrow, type(narrow)(-np.inf if is_above else np.inf))
    return (float(narrow) + float(neighbour)) / 2


def _narrowed(column: Column, number: float) -> np.floating:
    with np.errstate(over="ignore"):
        return np.float16(number) if column.float_bits == 16 else np.float32(number)

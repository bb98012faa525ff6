"""A cell as a category or a flag, read as `patternwell.data.tables.applying` reads it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from patternwell.models.sql.cells import Cell
from patternwell.models.sql.numbers import numbers_among, plain_number, stored_forms
from patternwell.models.sql.writer import Query, Sql
from patternwell.specs.columns import FALSE, TRUE
from patternwell.specs.levels import value_of_level

#: What `clean` may change, and most databases cannot: rare spaces, accents that stand apart, and full-width letters.
_UNCLEAN = "\v\f\x85\xa0\u0300-\u036f\u1100-\u11ff\u2000-\u200b\u2028-\u202f\u3099\u309a\ufeff\uff01-\uff5e"
#: A float tells apart all numbers of so many digits.
_EXACT_DIGITS = 15


def read_category(sql: Query, cell: Cell, known: Collection[str], wanted: Collection[str], asks_missing: bool) -> Sql:
    """Each `wanted` level has its own text, however the cell spells it. With `asks_missing`, a marker is NULL."""
    name = cell.column.name
    text = _cleaned(sql, cell, known, wanted)
    branches: list[tuple[Sql, str | None]] = []
    lower = sql("LOWER(:text)", text=text)
    n_of_value = Counter(map(value_of_level, known))
    by_value = {
        level: value for level in wanted if (value := value_of_level(level)) is not None and n_of_value[value] == 1
    }
    if by_value:
        pointed = sql.case([(sql.fits(text, "[0-9]*,0"), sql.replaced(text, {",": "."}))], text)
        number = sql.number(f"{name} number", plain_number(sql, pointed))
    for level in wanted:
        value = by_value.get(level)
        if level in ("true", "false") or value in (0, 1):
            branches.append((sql.among(lower, ["true" if level == "true" or value == 1 else "false"]), level))
        if value is not None and len(value.as_tuple().digits) <= _EXACT_DIGITS and abs(value.adjusted()) < 300:
            branches.append((sql.among(number, stored_forms(cell.column, float(value))), level))
        elif value is not None:
            branches.append((sql.among(text, [f"{level}.0", f"{level},0"]), level))
        elif level.lstrip("-").isdecimal():
            branches.append((_is_whole_float(sql, cell, text, [level]), level))
    if asks_missing or (branches and numbers_among(cell.markers)):
        branches.insert(0, (_is_marker(sql, cell, text), None))
    return sql.text(name, sql.case(branches, text)) if branches else text


def _cleaned(sql: Query, cell: Cell, known: Collection[str], wanted: Collection[str]) -> Sql:
    """A text that `clean` would change is respelt where the model knows how, and is unreadable elsewhere."""
    name = cell.column.name
    spellings = {apart: level for level in known if (apart := unicodedata.normalize("NFD", level)) != level}
    spellings |= cell.column.spellings or {}
    spellings = {written.replace("\xa0", " "): level for written, level in spellings.items()}
    spellings = {written: level for written, level in spellings.items() if written != level}
    has_spaces = any(" " in one for one in (*known, *spellings, *cell.markers))
    text = sql.text(name, sql.replaced(cell.text, {"\xa0": " "}) if has_spaces else cell.text)

    unclean = re.compile(f"[{_UNCLEAN}]")
    allowed = sorted(one for one in {*known, *spellings, *cell.markers} if unclean.search(one))
    is_clean = sql("NOT :is_unclean", is_unclean=sql.fits(text, f"*[{_UNCLEAN}]*"))
    sql.require(sql.any_of([is_clean, sql.among(text, allowed)]) if allowed else is_clean)
    branches = [
        (sql.among(text, [written]), level)
        for written, level in sorted(spellings.items())
        if level in wanted or level in cell.markers or value_of_level(level.lower()) is not None
    ]
    return sql.text(name, sql.case(branches, text)) if branches else text


def read_flag(sql: Query, cell: Cell) -> Sql:
    """`true`, `false` or NULL. A word that is neither counts as missing."""
    name = cell.column.name
    text = sql.text(f"{name} text", cell.text)
    number = sql.number(f"{name} number", plain_number(sql, sql.replaced(text, {",": "."})))
    lower = sql("LOWER(:text)", text=text)
    is_marker = _is_marker(sql, cell, text)
    branches: list[tuple[Sql, str | None]] = [
        (is_marker, "false" if cell.column.blank_is_false else None),
        (sql(":number > 0 OR :is_word", number=number, is_word=sql.among(lower, _words(TRUE))), "true"),
        (sql(":number <= 0 OR :is_word", number=number, is_word=sql.among(lower, _words(FALSE))), "false"),
    ]
    flag = sql.text(name, sql.case(branches))
    may_be_more = sql.any_of([sql.fits(lower, f"*[0-9{_UNCLEAN}]*"), sql.fits(lower, "*inf*")])
    sql.require(sql(":flag IS NOT NULL OR :marker OR NOT :more", flag=flag, marker=is_marker, more=may_be_more))
    return flag


def _words(spellings: set[str]) -> list[str]:
    return sorted(filter(str.isalpha, spellings))


def _is_marker(sql: Query, cell: Cell, text: Sql) -> Sql:
    is_listed = sql.among(text, cell.markers)
    whole = [marker for marker in cell.markers if marker.lstrip("-").isdecimal()]
    return sql.any_of([is_listed, _is_whole_float(sql, cell, text, whole)]) if whole else is_listed


def _is_whole_float(sql: Query, cell: Cell, text: Sql, numbers: list[str]) -> Sql:
    """A database may print the float 2 as 2.0."""
    return sql.all_of([cell.is_typed, sql.among(text, [f"{number}.0" for number in numbers])])

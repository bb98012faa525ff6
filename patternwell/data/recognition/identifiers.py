"""Columns of whole numbers that name things and measure nothing."""

import re
from itertools import islice

import polars as pl

from patternwell.data.tables.numbers import Profile
from patternwell.data.tables.table import Table

#: A column is an identifier if this share of its values is distinct.
UNIQUE_SHARE = 0.9
_MIN_COUNTED_ROWS = 20
_MIN_SERIAL_ROWS = 8
_MAX_INDEX_LEVELS = 3

#: What pandas, R and pyarrow call an index that had no name.
_INDEX_NAME = re.compile(r"(?i)unnamed: ?0(\.\d+)?|\.\.\.1|__index_level_\d+__")
_CODE_NAME = re.compile(r"(?i:(^|[^a-z])(id|zip)$)|[a-z](Id|ID)$")
#: These say less than `_CODE_NAME`: many a column of amounts or counts is called so too.
_SERIAL_NAME = re.compile(
    r"(?i)((id|num|nbr|number|nummer|code|key|#)|(?<![a-z])(no|nr|ref|account|acct|serial|phone|ssn|mrn)"
    r"|(?-i:[a-z](No|Nr)|[A-Z]{4}(NO|NR)))\.?$|^id[ _]|^(?-i:id[A-Z])"
)
_WORD_IN_ID = re.compile(r"(?i)(paid|(?<![a-z])aid|acid|bid|valid|liquid|fluid|lipid|solid|humid|grid)$")
_ROW_NAME = re.compile(r"(?i)index|idx|level_0|row")


def is_index(table: Table, name: str) -> bool:
    """Whether a data frame's index was saved as this column. Whatever it holds, it is no feature."""
    position = table.names[name]
    if table.headed and position < min(_MAX_INDEX_LEVELS, len(table.names) - 1):
        written = map(table.source_name, islice(table.names, position + 1))
        if all(heading is not None and not heading.strip() for heading in written):
            return True
    return bool(_INDEX_NAME.fullmatch(name))


def names_codes(name: str) -> bool:
    """Whether whole numbers under this name are codes, as in `store_id`."""
    return bool(_CODE_NAME.search(name))


def is_identifier(table: Table, name: str, numbers: pl.Series, profile: Profile) -> bool:
    """For a column of whole numbers. A name counts only where the values bear it out."""
    n_rows = table.frame.height
    span = profile.most - profile.least + 1
    spans_the_rows = profile.least in (0, 1) and span == profile.n_filled == n_rows >= _MIN_COUNTED_ROWS
    is_first = spans_the_rows and all(is_index(table, other) for other in islice(table.names, table.names[name]))
    if is_first and _distinct_share(table, name, numbers) == 1:
        return True
    if names_codes(name):
        return profile.n_filled > 2 and _distinct_share(table, name, numbers) >= UNIQUE_SHARE
    if profile.n_filled < _MIN_SERIAL_ROWS or profile.least < 0:
        return False
    if _ROW_NAME.fullmatch(name) and table.declared.get(name) != "number":
        return _distinct_share(table, name, numbers) == 1
    if _SERIAL_NAME.search(name) and not _WORD_IN_ID.search(name):
        # Amounts and counts thin out towards their largest values. Serial numbers do not.
        is_even = 5 * float(numbers.to_frame().median().item()) >= profile.most
        return is_even and _distinct_share(table, name, numbers) >= 0.99
    return False


def _distinct_share(table: Table, name: str, numbers: pl.Series) -> float:
    """By the cells themselves, since floats cannot tell the longest numbers apart."""
    filled = table.cells(name).filter(numbers.is_not_null() & numbers.is_not_nan())
    return filled.n_unique() / len(filled)

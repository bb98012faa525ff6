"""Columns that say whether something is there: true and false, ticks, or counts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from patternwell.data.tables.numbers import as_array, read_numbers
from patternwell.data.tables.parsing import ParsedTable
from patternwell.specs.columns import FALSE, TRUE


class Flags(NamedTuple):
    true_rows: np.ndarray
    missing_rows: np.ndarray
    says_false: bool  # whether any cell does, as opposed to being blank
    others: dict[str, np.ndarray]  # the rows of each text that is neither true, false nor a number


def read_flags(parsed: ParsedTable, name: str) -> Flags:
    """A number above 0 is true."""
    if sparse := parsed.table.sparse.get(name):
        return Flags(sparse.rows[sparse.values > 0], sparse.rows[np.isnan(sparse.values)], True, {})
    cells = parsed.table.cells(name)
    others = {}
    if cells.dtype == pl.Boolean:
        numbers = as_array(cells.cast(pl.Float64))
    elif cells.dtype.is_numeric() or parsed.is_plain(name):
        numbers = as_array(next(iter(parsed.numbers(name)[0].values())))
    else:
        texts = parsed.texts(name, numeric=True)
        by_code = [_as_number(text) for text in texts.values]
        for code, text in enumerate(texts.values):
            if text is not None and by_code[code] is None:
                others[text] = np.flatnonzero(texts.codes == code)
        numbers = np.array([*by_code, None], float)[texts.codes]
    true_rows = np.flatnonzero(numbers > 0)
    missing_rows = np.flatnonzero(np.isnan(numbers))
    return Flags(true_rows, missing_rows, len(true_rows) + len(missing_rows) < len(numbers), others)


def _as_number(text: str | None) -> float | None:
    if text is None:
        return None
    if text.lower() in TRUE | FALSE:
        return float(text.lower() in TRUE)
    if text.isdecimal():
        return float(text)
    readings, _ = read_numbers(pl.Series([text]), [])
    number: float | None = next(iter(readings.values()))[0]  # either decimal mark gives the same sign
    return number

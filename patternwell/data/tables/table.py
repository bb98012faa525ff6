"""Cells under column names, before anything is made of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from patternwell.data.limits import check_size
from patternwell.data.report import Report
from patternwell.errors import InvalidFile, InvalidSpec, Reading
from patternwell.specs.columns import DecimalMark, number_text
from patternwell.specs.datasets import MAX_LISTED_ROWS
from patternwell.specs.names import clean


@dataclass(frozen=True)
class Table:
    """A column is text, unless the file gave it a type. An Enum is a column that the file declared nominal."""

    frame: pl.DataFrame
    line_of: Callable[[int], int] | None = None
    headed: bool = True
    decimal: DecimalMark | None = "."
    """The mark to assume where the numbers leave it open; None where it would be a guess."""

    def __post_init__(self) -> None:
        check_size(self.frame.height, n_columns=self.frame.width)

    def find(self, wanted: str, param: str) -> str:
        """The column of that name, in any letter case, or at that position."""
        names = self.frame.columns
        if found := match_name(wanted, names):
            return found
        if wanted.removeprefix("-").isdecimal() and len(wanted) < 9 and 0 < abs(int(wanted)) <= len(names):
            return names[int(wanted) - (int(wanted) > 0)]
        listed = ", ".join(map(repr, get_close_matches(wanted[:200], names, n=30, cutoff=0)))
        raise InvalidSpec(f"There is no column {wanted!r}. The columns include {listed}.", param=param)

    def fault(
        self,
        row: int,
        what: str,
        kind: type[InvalidFile] = InvalidFile,
        param: str | None = None,
        readings: Sequence[Reading] = (),
    ) -> InvalidFile:
        line = self.line_of(row) if self.line_of else None
        return kind(
            f"{f'Line {line}' if line else f'Row {row + 1}'} {what}", line=line, param=param, readings=list(readings)
        )

    def leave_out(self, rows: "Sequence[int] | np.ndarray", why: str, report: Report) -> None:
        """List these rows, which ascend, as skipped."""
        listed = [int(row) for row in rows[:MAX_LISTED_ROWS]]
        report.leave_out([self.line_of(row) if self.line_of else row + 1 for row in listed], why, len(rows))


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    if (wanted := clean(wanted)) in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    return alike[0] if len(alike) == 1 else None


def distinct_names(header: Sequence[str], report: Report) -> list[str]:
    names: dict[str, None] = {}
    for position, written in enumerate(header, 1):
        name = base = " ".join(clean(written).split()) or f"column_{position}"
        while name in names:
            name += f"_{position}"
        if name != base:
            report.note(f"Two columns are called {base!r}; the later one is now {name!r}.")
        names[name] = None
    return list(names)


def from_records(records: Sequence[dict[str, Any]], targets: Sequence[Any] | None, report: Report) -> Table:
    """Rows as objects keyed by column. A key that a row lacks is a missing value."""
    if targets is not None:
        if len(targets) != len(records) or any("target" in record for record in records):
            raise InvalidFile("`targets` needs one entry for each row, and no column called target.", param="targets")
        records = [record | {"target": target} for record, target in zip(records, targets, strict=True)]
    keys, columns = list({key: None for record in records for key in record}), []
    for key, name in zip(keys, distinct_names(keys, report), strict=True):
        values = [record.get(key) for record in records]
        if {list, dict} & set(map(type, values)):
            columns.append(_lists_of_names(name, key, values))
        elif set(map(type, values)) <= {float, type(None)}:
            columns.append(pl.Series(name, values, pl.Float64))
        else:
            columns.append(
                pl.Series(name, [None if value is None else cell_text(value) for value in values], pl.String)
            )
    return Table(pl.DataFrame(columns or [pl.Series("column_1", [None] * len(records), pl.String)]))


def _lists_of_names(name: str, key: str, values: list[Any]) -> pl.Series:
    for at, value in enumerate(values):
        if value is not None and (not isinstance(value, list) or set(map(type, value)) - {str, int}):
            raise InvalidFile(
                f"rows.{at}.{key} must be a single value, or a list of names if that key has one in every row.",
                param=f"rows.{at}.{key}",
            )
    return pl.Series(name, [value and list(map(str, value)) for value in values], pl.List(pl.String))


def cell_text(value: Any) -> str:
    return number_text(value) if isinstance(value, float) else str(value)


def as_text(cells: pl.Series) -> pl.Series:
    """The number 1.0 is the text `1`."""
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text

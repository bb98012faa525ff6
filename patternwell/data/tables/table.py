"""Cells under column names, before anything is made of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from patternwell.data.limits import MAX_BYTES, check_cells, check_size
from patternwell.data.report import Report
from patternwell.data.tables.sparse import SparseColumn
from patternwell.errors import InvalidFile, InvalidSpec, Reading
from patternwell.specs.columns import DecimalMark, number_text
from patternwell.specs.datasets import MAX_LISTED_ROWS
from patternwell.specs.names import clean, match_name, name_at


@dataclass(frozen=True)
class Table:
    """A column is text, unless the file gave it a type. An Enum is a column that the file declared nominal."""

    frame: pl.DataFrame
    line_of: Callable[[int], int] | None = None
    headed: bool = True
    decimal: DecimalMark | None = "."
    """The mark to assume where the numbers leave it open; None where it would be a guess."""
    source_names: Mapping[str, str] = field(default_factory=dict)
    """Each column's name as the source wrote it."""
    declared: Mapping[str, str] = field(default_factory=dict)
    """The types that the source states, by column."""
    date_formats: Mapping[str, str] = field(default_factory=dict)
    """How the source wrote the columns that are dates here, where new rows may write them so too."""
    float_bits: Mapping[str, Literal[16, 32]] = field(default_factory=dict)
    """The columns that the source held as narrower floats."""
    missing: list[str] | None = None
    """The markers of missing values, where the format fixes them."""
    weights: np.ndarray | None = None
    """The rows' weights, where the format has a place for them."""
    number_cells: Mapping[str, pl.Series] = field(default_factory=dict)
    """Of a workbook's column with both texts and numbers: the numbers."""
    sparse: Mapping[str, SparseColumn] = field(default_factory=dict)
    """Columns for which `frame` holds only a place."""
    is_crosstab: bool = False
    """Whether the columns are the values of one variable, as pandas records it."""
    has_labels: bool = False
    """Whether the rows' targets come beside the table."""
    max_bytes: int = MAX_BYTES
    """The most that sparse columns may grow to."""

    def __post_init__(self) -> None:
        check_size(self.frame.height, n_columns=self.frame.width)

    @cached_property
    def names(self) -> dict[str, int]:
        """Each column's position."""
        return {name: position for position, name in enumerate(self.frame.columns)}

    @cached_property
    def _columns(self) -> list[pl.Series]:
        return self.frame.get_columns()

    def cells(self, name: str) -> pl.Series:
        if name in self.sparse:
            return self.sparse[name].dense(name, self.frame.height)
        return self._columns[self.names[name]]

    def source_name(self, name: str) -> str | None:
        """None where the source wrote the name as it is here."""
        written = self.source_names.get(name, name)
        return written if self.headed and written != name else None

    def check_dense_size(self, n_columns: int) -> None:
        if self.sparse:
            check_cells(self.frame.height, n_columns, self.max_bytes)

    def renamed(self, new_names: Mapping[str, str]) -> "Table":
        """Only these columns, under their new names."""
        columns = [self._columns[self.names[old]].alias(new) for old, new in new_names.items()]
        return Table(
            pl.DataFrame(columns) if columns else pl.DataFrame(height=self.frame.height),
            self.line_of,
            decimal=self.decimal,
            number_cells={new: self.number_cells[old] for old, new in new_names.items() if old in self.number_cells},
            sparse={new: self.sparse[old] for old, new in new_names.items() if old in self.sparse},
            max_bytes=self.max_bytes,
        )

    def find(self, wanted: str, param: str) -> str:
        """The column of that name, in any letter case, or at that position."""
        if found := match_name(wanted, self.names) or name_at(wanted, list(self.names)):
            return found
        listed = ", ".join(map(repr, get_close_matches(wanted[:200], self.names, n=30, cutoff=0)))
        raise InvalidSpec(f"There is no column {wanted!r}. The columns include {listed}.", param=param)

    def find_all(self, entries: Sequence[str] | None, param: str) -> list[str]:
        """The distinct columns that a repeated option names. One entry may name several, between commas."""
        wanted = []
        for entry in entries or ():
            wanted += [entry] if match_name(entry, self.names) else entry.split(",")
        return list(dict.fromkeys(self.find(name, param) for name in wanted))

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
    if not columns:
        return Table(pl.DataFrame([pl.Series("column_1", [None] * len(records), pl.String)]))
    return Table(
        pl.DataFrame(columns), source_names={cells.name: key for cells, key in zip(columns, keys, strict=True)}
    )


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


def is_opaque(cells: pl.Series) -> bool:
    """Whether the cells are no numbers, texts or dates."""
    return cells.dtype.is_nested() or isinstance(cells.dtype, pl.Binary | pl.Object | pl.Duration)


def is_text(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.String | pl.Enum | pl.Categorical)


def as_text(cells: pl.Series) -> pl.Series:
    """The number 1.0 is the text `1`."""
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text

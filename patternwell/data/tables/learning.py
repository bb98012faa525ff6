"""Reading a table's columns as the plan types them, and choosing the bins of its numbers."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.report import Report
from patternwell.data.tables import dates
from patternwell.data.tables.binning import distinct_counts, quantile_cuts
from patternwell.data.tables.building import TableBuilder, hours_of
from patternwell.data.tables.flags import read_flags
from patternwell.data.tables.numbers import Readings, WrittenReadings, count_missing, notation_of
from patternwell.data.tables.parsing import ParsedTable
from patternwell.data.tables.remarks import Remarks
from patternwell.data.tables.roles import roles_of
from patternwell.data.tables.spelling import as_whole_codes
from patternwell.data.tables.table import as_text, is_opaque
from patternwell.data.tables.targets import read_target, read_weights
from patternwell.data.tables.values import choose_date_format, choose_mark, stray_error
from patternwell.errors import InvalidFile, InvalidSpec, reading
from patternwell.specs.columns import Column, DecimalMark, Notation
from patternwell.specs.datasets import ReadSpec

_WHY_LEFT_OUT = "Left out"


def from_table(parsed: ParsedTable, plan: ReadSpec, report: Report) -> Dataset:
    """The plan must give each column that it does not ignore a type."""
    table = parsed.table
    reader = _ColumnReader(parsed, plan)
    columns = parsed.for_each(reader.read, list(table.names))
    reader.remarks.write_to(report)
    if not reader.builder.gives_items:
        reasons = [note for note in report.notes if note.startswith(_WHY_LEFT_OUT)]
        raise InvalidFile(" ".join(["No column gives any item.", *reasons]))
    weights, weight_name = read_weights(table, plan)
    return replace(
        reader.builder.dataset(columns),
        target=read_target(table, plan),
        weights=weights,
        weight_name=weight_name,
        reading=plan.model_dump(include={"missing", "separator", "encoding"}, exclude_none=True),
    )


class _ColumnReader:
    def __init__(self, parsed: ParsedTable, plan: ReadSpec) -> None:
        self._parsed = parsed
        self._table = parsed.table
        self._plan = plan
        self._roles = roles_of(self._table, plan)
        numbers = [name for name in self._roles.features if self._roles.type_of(name) == "number"]
        self.builder = TableBuilder(self._table.frame.height, numbers)
        self.remarks = Remarks(self._table)

    def read(self, name: str) -> Column:
        roles = self._roles
        if name == roles.target:
            return self._column(name)(type="target")
        if name == roles.weight:
            return self._column(name)(type="weight")
        if name in roles.ignored:
            return self._column(name)(type="ignored")
        kind = roles.type_of(name)
        if name not in self._table.sparse and is_opaque(self._table.cells(name)):
            raise InvalidSpec(f"The column {name!r} holds lists, durations or bytes, and is no {kind}.", param="types")
        by_type = {"number": self._numbers, "category": self._category, "flag": self._flag, "date": self._dates}
        column = by_type[str(kind)](name)
        self._parsed.forget(name)
        if column.n_missing:
            self.remarks.add("A row with a missing value gets no item from that column. Some are missing in {}.", name)
        return column

    def _column(self, name: str) -> "partial[Column]":
        return partial(
            Column, name=name, source_name=self._table.source_name(name), float_bits=self._table.float_bits.get(name)
        )

    def _leave_out(self, name: str, why: str) -> Column:
        self.remarks.add(f"{_WHY_LEFT_OUT} because {why}: {{}}.", name)
        return self._column(name)(type="ignored")

    def _numbers(self, name: str) -> Column:
        readings, unread = self._parsed.numbers(name)
        if unread is not None:
            raise stray_error(self._table, name, unread, self._plan)
        mark = choose_mark(self._table, name, readings, self._plan.decimal)
        if list(readings) == [","]:
            self.remarks.add("A comma is the decimal mark in {}.", name)
        numbers = self.builder.keep_numbers(name, readings[mark])
        n_missing = count_missing(numbers)
        if n_missing == len(numbers):
            return self._leave_out(name, "they are empty")
        values, counts = distinct_counts(numbers)
        cuts = None
        if name in self._roles.cuts or not self._are_few(values):
            self.remarks.add("Numbers were cut into bins in {}.", name)
            cuts = self._cuts(name, values, counts)
        thresholds = cuts is not None and self._plan.binning == "thresholds"
        has_infinity = counts.sum() + n_missing < len(numbers)
        notation, unit = self._notation(name, readings, mark, has_infinity)
        column = self._column(name)(
            type="number",
            n_missing=n_missing,
            cuts=cuts,
            thresholds=thresholds,
            decimal=mark,
            notation=notation,
            unit=unit,
        )
        self.builder.add_numbers(column)
        return column

    def _notation(
        self, name: str, readings: Readings, mark: DecimalMark, has_infinity: bool
    ) -> tuple[Notation, str | None]:
        """And the unit. Most columns are known to be plain without a second look at their cells."""
        if has_infinity or isinstance(readings, WrittenReadings) or name in self._table.number_cells:
            return notation_of(as_text(self._table.cells(name)), readings[mark])
        return "plain", None

    def _are_few(self, values: np.ndarray) -> bool:
        """Whether each value is to be an item: there is only one, or they are a few consecutive whole numbers."""
        if len(values) > (self._plan.bins if self._plan.binning == "quantiles" else 2):
            return False
        return len(values) < 2 or bool(values[-1] - values[0] == len(values) - 1 and not (values % 1).any())

    def _cuts(self, name: str, values: np.ndarray, counts: np.ndarray) -> list[float]:
        return self._roles.cuts.get(name) or quantile_cuts(values, counts, self._plan.bins)

    def _category(self, name: str) -> Column:
        texts = self._parsed.texts(name)
        if not texts.present:
            return self._leave_out(name, "they are empty")
        if self._table.cells(name).dtype == pl.String:
            texts = as_whole_codes(texts)
        column = self._column(name)(type="category", n_missing=texts.n_absent, spellings=texts.spellings)
        self.builder.add_category(column, texts)
        return column

    def _flag(self, name: str) -> Column:
        flags = read_flags(self._parsed, name)
        if flags.others:
            text, rows = min(flags.others.items(), key=lambda other: other[1][0])
            readings = [
                reading("a column of categories", types=[*self._plan.types, f"{name}:category"]),
                reading("a column to leave out", ignore=[*self._plan.ignore, name]),
            ]
            what = f"has {text!r} in {name!r}, which is neither true nor false, nor a count."
            raise self._table.fault(int(rows[0]), what, readings=readings)
        if len(flags.missing_rows) == self._table.frame.height:
            return self._leave_out(name, "they are empty")
        self.remarks.add("Each of these gives one item, present where it is true or above 0: {}.", name)
        blank_is_false = len(flags.missing_rows) > 0 and not flags.says_false
        n_missing = 0 if blank_is_false else len(flags.missing_rows)
        column = self._column(name)(type="flag", n_missing=n_missing, blank_is_false=blank_is_false)
        self.builder.add_flag(column, flags)
        return column

    def _dates(self, name: str) -> Column:
        texts = self._parsed.texts(name, numeric=True)
        if not texts.present:
            return self._leave_out(name, "they are empty")
        format = choose_date_format(self._table, name, texts, self._plan)
        parts = dates.read_dates(pl.Series(texts.values, dtype=pl.String), format)
        varying = [part for part in dates.PARTS if parts[part].drop_nulls().n_unique() > 1]
        if not varying:
            return self._leave_out(name, "their dates do not vary")
        cuts = self._cuts(name, *distinct_counts(hours_of(parts, texts.codes))) if "hour" in varying else None
        format = self._table.date_formats.get(name, format)
        how = f", read as {format}" if format else ""
        self.remarks.add(f"The {', '.join(varying)} of {{}} became items{how}.", name)
        column = self._column(name)(
            type="date",
            n_missing=texts.n_absent,
            cuts=cuts,
            thresholds=cuts is not None and self._plan.binning == "thresholds",
            date_format=format,
            parts=varying,
        )
        self.builder.add_dates(column, parts, texts.codes)
        return column

"""New rows of a table, encoded as the training rows were."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.names import occurrences
from patternwell.data.tables import dates
from patternwell.data.tables.building import TableBuilder
from patternwell.data.tables.encoding import Coded
from patternwell.data.tables.flags import Flags, read_flags
from patternwell.data.tables.numbers import Readings
from patternwell.data.tables.parsing import ParsedTable
from patternwell.data.tables.spelling import as_known
from patternwell.data.tables.table import Table, as_text, is_opaque
from patternwell.data.tables.values import choose_date_format, choose_mark, date_formats, require_numbers, shown_mark
from patternwell.errors import InvalidFile
from patternwell.specs.base import JsonObject
from patternwell.specs.columns import Column
from patternwell.specs.datasets import ReadSpec
from patternwell.specs.levels import known_levels
from patternwell.specs.markers import Markers, missing_in_new_rows
from patternwell.specs.names import match_name


def encode_new(
    table: Table,
    encoding: JsonObject,
    used: Collection[str],
    plan: ReadSpec,
    keyed: bool,
    void_rows: dict[int, str] | None = None,
) -> tuple[Dataset, dict[int, list[str]]]:
    """The rows, and by row the `used` columns that it has no value in. `keyed` rows may leave a column out.

    `encoding` is that of the training rows, and `plan` has the options that they were read with.

    A cell that is no number or no date is an error. Given `void_rows`, it counts as blank instead, and if its column
    is used, its row is entered there with the reason.
    """
    columns = [Column(**column) for column in encoding["columns"]]
    used = set(used)
    sources = _sources(table, columns, used, keyed)
    given = [column for column in columns if column.gives_items and column.name in sources]
    encoder = _Encoder(_under_known_names(table, given, sources), columns, plan, keyed, void_rows is None)
    levels = known_levels(encoding)
    missing = defaultdict(list)
    for column in columns:
        if not column.gives_items:
            continue
        missing_rows = encoder.add(column, levels.get(column.name, ()))
        if column.name in used and column.type != "flag":
            for row in missing_rows.tolist():
                missing[row].append(column.name)
    if void_rows is not None:
        for name, row, why in encoder.bad_cells:
            if name in used:
                void_rows.setdefault(row, why)
    return encoder.builder.dataset(columns), missing


class _Encoder:
    def __init__(self, table: Table, columns: Sequence[Column], plan: ReadSpec, keyed: bool, strict: bool) -> None:
        self._strict = strict
        #: Unless `strict`: the column and the row of each cell that cannot be read, and the reason.
        self.bad_cells: list[tuple[str, int, str]] = []
        self._table = table
        self._plan = plan
        self._parsed = ParsedTable(table, None)
        self._parsed.markers = Markers(missing_in_new_rows(columns, plan.missing), [column.name for column in columns])
        given = [column for column in columns if column.name in table.names]
        self._parsed.parse_together([column.name for column in given if column.type in ("number", "flag")])
        numbers = [column.name for column in given if column.type == "number"]
        table.check_dense_size(len(numbers))
        self._readings = {name: self._read_numbers(name) for name in numbers}
        self._mark = shown_mark(list(self._readings.values())) or ("." if keyed else None)
        self.builder = TableBuilder(table.frame.height, numbers)

    def _read_numbers(self, name: str) -> Readings:
        readings, unread = self._parsed.numbers(name)
        if unread is None:
            return readings
        words = as_text(self._table.cells(name)).str.strip_chars().str.to_lowercase()
        truths = words.replace_strict({"true": 1.0, "false": 0.0}, default=None, return_dtype=pl.Float64)
        unread &= truths.is_null()
        if self._strict:
            require_numbers(self._table, name, unread, "Correct it, or leave it blank.")
        readings = {mark: numbers.fill_null(truths) for mark, numbers in readings.items()}
        for first, second in combinations(readings.values(), 2):  # as many cells speak for one mark as for the other
            unread |= first.is_null() != second.is_null()
        self._note_bad_cells(name, unread.to_numpy(), "number")
        return {mark: numbers.clone().set(unread, None) for mark, numbers in readings.items()}

    def _without_bad_dates(self, column: Column, texts: Coded) -> Coded:
        """Bad are the texts that the format which reads the most rows leaves unread."""
        if self._strict or not texts.present or date_formats(texts):
            return texts
        distinct = pl.Series(texts.values, dtype=pl.String)
        formats = dates.FORMATS if column.date_format is None else (column.date_format, *dates.FORMATS)
        by_format = [dates.read_dates(distinct, format)["read"].fill_null(False).to_numpy() for format in formats]
        counts = occurrences(texts.codes, len(texts.values))
        is_read = max(by_format, key=lambda read: counts[read].sum())
        dated = Coded([text if read else None for text, read in zip(texts.values, is_read, strict=True)], texts.codes)
        self._note_bad_cells(column.name, dated.absent & ~texts.absent, "date")
        return dated

    def _note_bad_cells(self, name: str, is_bad: np.ndarray, noun: str) -> None:
        rows = np.flatnonzero(is_bad)
        texts = as_text(self._table.cells(name).gather(rows))
        for row, text in zip(rows.tolist(), texts, strict=True):
            self.bad_cells.append((name, row, f"The cell {text[:60]!r} of {name!r} cannot be read as a {noun}."))

    def add(self, column: Column, known: Collection[str]) -> np.ndarray:
        """Encode a column, and give the rows that have no value in it."""
        name = column.name
        if name not in self._table.names:
            all_rows = np.arange(self._table.frame.height)
            if column.type == "flag":
                self.builder.add_flag(column, Flags(all_rows[:0], all_rows, False, {}))
            return all_rows
        if column.type == "flag":
            flags = read_flags(self._parsed, name)
            self.builder.add_flag(column, flags)
            return flags.missing_rows
        if column.type == "number":
            readings = self._readings.pop(name)
            mark = choose_mark(self._table, name, readings, self._mark or column.decimal)
            numbers = self.builder.keep_numbers(name, readings[mark])
            self.builder.add_numbers(column)
            return np.flatnonzero(np.isnan(numbers))
        texts = self._parsed.texts(name, numeric=column.type == "date")
        if column.type == "category":
            self.builder.add_category(column, as_known(texts, known))
            return np.flatnonzero(texts.absent)
        texts = self._without_bad_dates(column, texts)
        if texts.present:
            plan = self._plan.but(dates=dates.order_of(column.date_format) or self._plan.dates)
            format = choose_date_format(self._table, name, texts, plan)
            parts = dates.read_dates(pl.Series(texts.values, dtype=pl.String), format)
            self.builder.add_dates(column, parts, texts.codes)
        return np.flatnonzero(texts.absent)


def _under_known_names(table: Table, columns: Sequence[Column], sources: Mapping[str, str]) -> Table:
    renamed = table.renamed({sources[column.name]: column.name for column in columns})
    for column in columns:
        if column.name not in renamed.sparse and is_opaque(renamed.cells(column.name)):
            raise InvalidFile(f"The column {column.name!r} must hold single values.", param=column.name)
    return renamed


def _sources(table: Table, columns: Sequence[Column], used: set[str], keyed: bool) -> dict[str, str]:
    """The table's column for each of the model's."""
    names = [column.name for column in columns]
    if not table.headed:
        for absent_types in ((), ("target",), ("target", "weight")):
            expected = [column.name for column in columns if column.type not in absent_types]
            if len(table.names) == len(expected):
                return dict(zip(expected, table.names, strict=True))
        raise InvalidFile(
            f"The first row names none of the model's columns, and has {len(table.names)} cells where training had "
            f"{len(names)}. The columns are {', '.join(map(repr, names[:30]))}.",
            line=table.line_of(0) if table.line_of else None,
        )
    sources = {name: name for name in names if name in table.names}
    spare = [name for name in table.names if name not in sources]
    for name in names:
        if spare and name not in sources and (found := match_name(name, spare)):
            sources[name] = found
            spare.remove(found)
    lacking = sorted(used - sources.keys())
    if lacking and (spare or not keyed):
        perhaps = f" The model knows no column {spare[0]!r}." if spare else ""
        raise InvalidFile(f"The column {lacking[0]!r} is needed; it may be blank.{perhaps}", param=lacking[0])
    return sources

"""Deciding what each column of a table is, and how it becomes items."""

import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.report import Report
from patternwell.data.tables import dates
from patternwell.data.tables.binning import distinct_counts, quantile_cuts
from patternwell.data.tables.encoding import Coded, Items, Values, assemble, coded, items_of
from patternwell.data.tables.numbers import Readings, looks_numeric, read_numbers
from patternwell.data.tables.table import Table, as_text
from patternwell.data.tables.values import choose_date_format, choose_mark, markers, require_numbers, shown_mark
from patternwell.data.target import Target
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.specs.columns import FALSE, TRUE, Column, DecimalMark
from patternwell.specs.datasets import ReadSpec

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|zip|unnamed: ?0)$)|[a-z](Id|ID)$")
#: A column is an identifier if this share of its values is distinct, and numeric if this share reads as numbers.
_UNIQUE_SHARE, _NUMERIC_SHARE = 0.9, 0.8
_GLANCE = 300


def from_table(table: Table, spec: ReadSpec, report: Report) -> Dataset:
    learner = _Learner(table, spec)

    def encoded(name: str) -> tuple[Column, list[Items]]:
        column, values = learner.learn(name)
        return column, [] if values is None else items_of(column, values)

    columns, by_column = zip(*_for_each(encoded, table.frame.columns, table), strict=True)
    groups = [group for own in by_column for group in own]
    report.notes += learner.notes()
    if not any(group.codes for group in groups):
        raise InvalidFile(f"No column gives any item. {' '.join(learner.notes())}".strip())
    target = read_target(table, spec, learner.mark)
    reading = spec.model_dump(include={"missing", "separator", "encoding"}, exclude_none=True)
    return assemble(groups, table.frame.height, target=target, columns=tuple(columns), reading=reading)


def read_target(table: Table, spec: ReadSpec, mark: DecimalMark | None = None) -> Target | None:
    if spec.target is None:
        return None
    cells = table.frame[table.find(spec.target, "target")]
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise InvalidSpec(f"The column {cells.name!r} holds neither labels nor numbers.", param="target")
    readings, unread = read_numbers(cells if _may_be_numbers(cells) else as_text(cells), markers(spec.missing, True))
    if cells.dtype != pl.Boolean and not unread.any() and not _has_codes(cells):
        cells = readings[choose_mark(table, cells.name, readings, spec.decimal or mark)].alias(cells.name)
    else:
        if _mostly_numbers(readings, unread):
            require_numbers(table, cells.name, unread, "Correct it or remove the row.")
        cells = as_text(cells)
        cells = cells.set(cells.str.strip_chars().is_in(markers(spec.missing, False)).fill_null(False), None)
    return Target.from_series(cells, table.line_of)


def _for_each(work: Callable[[Any], Any], columns: Sequence[Any], table: Table) -> list[Any]:
    """polars and NumPy release the GIL, so the columns of a large table are shared among threads."""
    if table.frame.height < 50_000:
        return list(map(work, columns))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))


def _may_be_numbers(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype == pl.String


def _has_codes(cells: pl.Series) -> bool:
    """0501 is a code, not a number, and a float cannot tell numbers of 16 digits apart."""
    return cells.dtype == pl.String and bool(
        cells.drop_nulls().head(10 * _GLANCE).str.contains(r"^\s*(0\d+|\d{16,})\s*$").any()
    )


def _mostly_numbers(readings: Readings, unread: pl.Series) -> bool:
    numbers = next(iter(readings.values())).drop_nulls()
    return len(numbers) >= _NUMERIC_SHARE * (len(numbers) + int(unread.sum())) and numbers.n_unique() > 5


def _listed(names: Iterable[str]) -> str:
    shown = list(map(repr, names))
    return ", ".join(shown[:12]) + (f" and {len(shown) - 12} more" if len(shown) > 12 else "")


class _Learner:
    """Reads all columns first, since the decimal mark and the use of flags are decided for the whole table."""

    def __init__(self, table: Table, spec: ReadSpec) -> None:
        self._table, self._spec = table, spec
        self._remarks: dict[str, list[str]] = {}
        self._target = None if spec.target is None else table.find(spec.target, "target")
        self._ignored = {
            table.find(name, "ignore")
            for entry in spec.ignore
            for name in ([entry] if entry in table.frame.columns else entry.split(","))
        }
        self._types, self._cuts = (
            {table.find(entry.rpartition(":")[0], param): entry.rpartition(":")[2] for entry in getattr(spec, param)}
            for param in ("types", "cuts")
        )
        used = [name for name in table.frame.columns if name != self._target and name not in self._ignored]
        looks = _for_each(self._first_look, [table.frame[name] for name in used], table)
        self._read = {name: found for name, found in zip(used, looks, strict=True) if found is not None}
        self.mark = spec.decimal or shown_mark([one for one in self._read.values() if isinstance(one, dict)])
        self._booleans = {name for name, found in self._read.items() if _is_boolean(found)}

    def notes(self) -> list[str]:
        order = self._table.frame.get_column_index
        return [
            sentence.format(_listed(sorted(self._remarks[sentence], key=order))) for sentence in sorted(self._remarks)
        ]

    def learn(self, name: str) -> tuple[Column, Values | None]:
        found, kind = self._read.pop(name, None), self._types.get(name)
        if found is None:
            return Column(name=name, type="target" if name == self._target else "ignored"), None
        fields: dict[str, Any] = {"name": name}
        if isinstance(found, dict):
            fields["decimal"] = mark = choose_mark(self._table, name, found, self.mark)
            values: Values = found[mark].to_numpy(writable=True)
            if mark == "," and len(found) == 1:
                self._remark("A comma is the decimal mark in {}.", name)
        else:
            values = found
        fields["n_missing"] = values.n_absent if isinstance(values, Coded) else int(np.isnan(values).sum())
        if fields["n_missing"] == self._table.frame.height:
            return self._leave_out("Left out because they are empty: {}.", name)
        if fields["n_missing"]:
            self._remark("A row with a missing value gets no item from that column. Some are missing in {}.", name)
        mostly_boolean = (
            2 * len(self._booleans) >= self._table.frame.width - len(self._ignored) - bool(self._target) - 1
        )
        if kind == "flag" or (not kind and name in self._booleans and name not in self._cuts and mostly_boolean):
            self._remark("Each of these gives one item, present where it is true: {}.", name)
            return Column(type="flag", **fields), self._checked_flag(name, values)
        if not isinstance(values, Coded):
            return self._numbers(name, values, fields)
        present = sorted(values.present)
        if kind == "date" or (
            not kind
            and np.mean([dates.looks_like_date(text) for text in present[:: 1 + len(present) // _GLANCE]])
            >= _NUMERIC_SHARE
        ):
            return self._dates(name, values, fields)
        filled = self._table.frame.height - fields["n_missing"]
        if not kind and filled > 2 and len(present) >= _UNIQUE_SHARE * filled:
            return self._leave_out_identifier(name)
        return Column(type="category", **fields), values

    def _first_look(self, cells: pl.Series) -> Readings | Coded | None:
        name, kind, own = cells.name, self._types.get(cells.name), self._spec.missing
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
            self._remark("Left out because they hold lists, durations or bytes: {}.", name)
            return None
        wanted = kind == "number" or (name in self._cuts and kind != "date")
        glance = [
            text
            for text in as_text(cells.drop_nulls().head(_GLANCE)).str.strip_chars()
            if text not in markers(own, True)
        ]
        if glance and name in self._cuts and not kind and dates.looks_like_date(glance[0]):
            wanted = False
        likely = 2 * sum(map(looks_numeric, glance)) >= len(glance) and not any(map(dates.looks_like_date, glance[:9]))
        if wanted or (
            not kind and likely and _may_be_numbers(cells) and not _ID_NAME.search(name) and not _has_codes(cells)
        ):
            readings, unread = read_numbers(cells if _may_be_numbers(cells) else as_text(cells), markers(own, True))
            if wanted or not unread.any() or _mostly_numbers(readings, unread):
                require_numbers(
                    self._table, name, unread, f"Correct it, name it in `missing`, or set `types` to {name}:category."
                )
                return readings
        elif not kind and len(set(glance)) == _GLANCE and not dates.looks_like_date(glance[0]):  # noqa: SIM102
            if cells.n_unique() >= _UNIQUE_SHARE * cells.count():  # found here, it costs no Python string for each row
                self._leave_out_identifier(name)
                return None
        return coded(cells, markers(own, numeric=kind == "date" or any(map(dates.looks_like_date, glance[:1]))))

    def _numbers(self, name: str, numbers: np.ndarray, fields: dict[str, Any]) -> tuple[Column, Values | None]:
        values, counts = distinct_counts(numbers)
        steps = bool(
            len(values) and values[0] % 1 == 0 and values[-1] - values[0] == len(values) - 1 and not (values % 1).any()
        )
        untouched = name not in self._types and name not in self._cuts
        if (
            untouched
            and steps
            and len(values) == len(numbers) >= 20
            and values[0] in (0, 1)
            and name == self._table.frame.columns[0]
        ):
            return self._leave_out_identifier(name)
        few = steps and len(values) <= (self._spec.bins if self._spec.binning == "quantiles" else 2)
        if name not in self._cuts and (few or len(values) < 2):
            return Column(type="number", **fields), numbers
        self._remark("Numbers were cut into bins in {}.", name)
        return Column(type="number", **fields, **self._binning(name, values, counts)), numbers

    def _binning(self, name: str, values: np.ndarray, counts: np.ndarray) -> dict[str, Any]:
        own = self._cuts.get(name)
        cuts = list(map(float, own.split(","))) if own else quantile_cuts(values, counts, self._spec.bins)
        return {"cuts": cuts, "thresholds": self._spec.binning == "thresholds"}

    def _dates(self, name: str, values: Coded, fields: dict[str, Any]) -> tuple[Column, Values | None]:
        format = choose_date_format(self._table, name, values, self._spec.dates)
        parts = dates.read_dates(pl.Series(values.values, dtype=pl.String), format)
        varying = [part for part in dates.PARTS if parts[part].drop_nulls().n_unique() > 1]
        if not varying:
            return self._leave_out("Left out because their dates do not vary: {}.", name)
        if "hour" in varying:
            fields |= self._binning(name, *distinct_counts(np.append(parts["hour"].to_numpy(), np.nan)[values.codes]))
        self._remark(
            f"The {', '.join(varying)} of {{}} became items" + (f", read as {format}." if format else "."), name
        )
        return Column(type="date", date_format=format, parts=varying, **fields), values

    def _checked_flag(self, name: str, values: Values) -> Values:
        if isinstance(values, Coded):
            for code, text in enumerate(values.values):
                if text is not None and text.lower() not in TRUE | FALSE:
                    raise self._table.fault(
                        int(np.argmax(values.codes == code)),
                        f"has {text!r} in {name!r}, which is neither true nor false.",
                    )
        return values

    def _leave_out_identifier(self, name: str) -> tuple[Column, None]:
        return self._leave_out(
            "Left out as identifiers, since nearly every row has its own value: {}. `types` keeps one.", name
        )

    def _leave_out(self, sentence: str, name: str) -> tuple[Column, None]:
        self._remark(sentence, name)
        return Column(name=name, type="ignored"), None

    def _remark(self, sentence: str, name: str) -> None:
        self._remarks.setdefault(sentence, []).append(name)


def _is_boolean(found: Readings | Coded) -> bool:
    """0 and 1, true and false, or a tick and blanks. In a column of y and n, both answers may matter."""
    if isinstance(found, dict):
        numbers = next(iter(found.values()))
        return numbers.count() > 0 and all(
            part.drop_nans().is_in([0.0, 1.0]).all() for part in (numbers.head(_GLANCE), numbers)
        )
    present = {text.lower() for text in found.present}
    return bool(present) and (
        present <= {"0", "1"} or present <= {"true", "false"} or (len(present) == 1 and present <= TRUE)
    )

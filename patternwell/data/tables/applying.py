"""New rows of a table, encoded as the training rows were."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.tables import dates
from patternwell.data.tables.encoding import Coded, Values, assemble, coded, items_of
from patternwell.data.tables.numbers import read_numbers
from patternwell.data.tables.table import Table, as_text, match_name
from patternwell.data.tables.values import choose_date_format, choose_mark, markers, require_numbers, shown_mark
from patternwell.errors import InvalidFile
from patternwell.specs.columns import Column


def encode_new(
    table: Table, columns: Sequence[Column], used: Collection[str], own_markers: list[str] | None, keyed: bool
) -> tuple[Dataset, dict[int, list[str]]]:
    """The rows, and by row the `used` columns that it has no value in. `keyed` rows may leave a column out."""
    sources = _sources(table, columns, used, keyed)
    numeric = {}
    for column in columns:
        if column.type == "number" and column.name in sources:
            cells = table.frame[sources[column.name]]
            cells = cells if cells.dtype.is_numeric() else as_text(cells)
            if column.cuts is None and cells.dtype == pl.String:
                cells = (
                    cells.str.to_lowercase().replace({"true": "1", "false": "0"})
                    if cells.str.contains("(?i)true|false").any()
                    else cells
                )
            numeric[column.name], unread = read_numbers(cells, markers(own_markers, True))
            require_numbers(table, cells.name, unread, "Correct it, or leave it blank.")
    mark = shown_mark(list(numeric.values())) or ("." if keyed else None)

    groups, missing = [], defaultdict(list)
    for column in columns:
        absent = np.ones(table.frame.height, bool)
        if column.gives_items and (source := sources.get(column.name)):
            values: Values
            if readings := numeric.get(column.name):
                values = readings[choose_mark(table, source, readings, mark or column.decimal)].to_numpy(writable=True)
            else:
                values = coded(table.frame[source], markers(own_markers, column.type == "date"))
            if isinstance(values, Coded) and column.type == "date" and values.present:
                order = (
                    "mdy"
                    if column.date_format in dates.MONTH_FIRST
                    else "dmy"
                    if column.date_format in dates.DAY_FIRST
                    else None
                )
                column = column.model_copy(update={"date_format": choose_date_format(table, source, values, order)})
            groups += items_of(column, values)
            absent = values.absent if isinstance(values, Coded) else np.isnan(values)
        for row in np.flatnonzero(absent).tolist() if column.name in used and column.type != "flag" else ():
            missing[row].append(column.name)
    return assemble(groups, table.frame.height, columns=tuple(columns)), missing


def _sources(table: Table, columns: Sequence[Column], used: Collection[str], keyed: bool) -> dict[str, str]:
    """The table's column for each of the model's."""
    given, names = table.frame.columns, [column.name for column in columns]
    if not table.headed:
        for expected in (names, [column.name for column in columns if column.type != "target"]):
            if len(given) == len(expected):
                return dict(zip(expected, given, strict=True))
        raise InvalidFile(
            f"The first row names none of the model's columns, and has {len(given)} cells where training had "
            f"{len(names)}. The columns are {', '.join(map(repr, names[:30]))}.",
            line=table.line_of(0) if table.line_of else None,
        )
    sources = {name: found for name in names if (found := match_name(name, given))}
    lacking, unknown = sorted(set(used) - sources.keys()), [name for name in given if name not in sources.values()]
    if lacking and (unknown or not keyed):
        perhaps = f" The model knows no column {unknown[0]!r}." if unknown else ""
        raise InvalidFile(f"The column {lacking[0]!r} is needed; it may be blank.{perhaps}", param=lacking[0])
    return sources

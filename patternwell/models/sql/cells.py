"""A model's column as the database holds it: its name there, its text, and its markers of missing values."""

from collections import Counter
from typing import NamedTuple

from patternwell.errors import InvalidSpec
from patternwell.models.sql.writer import Query, Sql
from patternwell.specs.base import JsonObject
from patternwell.specs.columns import Column
from patternwell.specs.markers import Markers, missing_in_new_rows
from patternwell.specs.names import BLANKS


class Cell(NamedTuple):
    column: Column
    stored: Sql
    text: Sql  # trimmed, and empty for NULL
    is_typed: Sql  # whether it is stored as a number
    markers: tuple[str, ...]


class Cells:
    def __init__(self, encoding: JsonObject) -> None:
        columns = [Column(**column) for column in encoding["columns"]]
        options = encoding["options"]
        self._columns = {column.name: column for column in columns}
        self._markers = Markers(missing_in_new_rows(columns, options.get("missing")), list(self._columns))
        self._lists = [entry.removesuffix(":items") for entry in options.get("types", ()) if entry.endswith(":items")]
        self.source_names = [_source_name(column) for column in columns]
        self._n_alike = Counter(name.lower() for name in self.source_names)

    def cell(self, sql: Query, name: str) -> Cell:
        column = self._columns[name]
        self._check_name(column, sql)
        stored = sql.column(_source_name(column))
        text = sql.trimmed(sql.native(sql.idioms.text, cell=stored), BLANKS)
        return Cell(
            column=column,
            stored=stored,
            text=sql("COALESCE(:text, '')", text=text),
            is_typed=sql.native(sql.idioms.is_typed, cell=stored),
            markers=self._markers.of(name, numeric=column.type != "category"),
        )

    def _check_name(self, column: Column, sql: Query) -> None:
        name = _source_name(column)
        n_alike = self.source_names.count(name) if sql.dialect == "postgres" else self._n_alike[name.lower()]
        if lists := [one for one in self._lists if column.type == "flag" and column.name.startswith(f"{one}=")]:
            why = f"is an item of the lists in {lists[0]!r}, which SQL cannot split. Give each item a column"
        elif not name.strip():
            why = "has no heading, so its name in the database is unknown. Give it one"
        elif n_alike > 1:
            why = f"shares the heading {name!r} with another column, so {sql.dialect} cannot tell them apart. Rename it"
        else:
            return
        raise InvalidSpec(f"The model uses {column.name!r}, which {why}, and fit again.", param="model")


def _source_name(column: Column) -> str:
    return column.name if column.source_name is None else column.source_name

"""A model's terms over the cells that they use."""

from collections import defaultdict
from collections.abc import Sequence

from patternwell.errors import InvalidSpec
from patternwell.models.sql.categories import read_category, read_flag
from patternwell.models.sql.cells import Cells
from patternwell.models.sql.dates import number_of_level, read_date
from patternwell.models.sql.numbers import read_number, stored_cut, stored_forms
from patternwell.models.sql.writer import Query, Sql
from patternwell.specs.base import JsonObject
from patternwell.specs.columns import Column
from patternwell.specs.levels import known_levels


class Terms:
    def __init__(self, sql: Query, cells: Cells, model: JsonObject) -> None:
        self._sql = sql
        self._terms = model["terms"]
        self._columns: dict[str, Column] = {}
        self._values: dict[tuple[str, str | None], Sql] = {}
        uses = defaultdict(list)
        for term in self._terms:
            for use in _uses(term):
                uses[use["column"]].append(use)
        levels = known_levels(model["encoding"])
        for name, own in uses.items():
            cell = cells.cell(sql, name)
            self._columns[name] = cell.column
            if cell.column.type == "date":
                parts = read_date(sql, cell, {use["part"] for use in own})
                self._values |= {(name, part): value for part, value in parts.items()}
            elif cell.column.type == "category":
                wanted = dict.fromkeys(level for use in own for level in _levels(use))
                asks_missing = any(use.get("missing") for use in own)
                self._values[name, None] = read_category(sql, cell, levels[name], wanted, asks_missing)
            elif cell.column.type == "flag":
                self._values[name, None] = read_flag(sql, cell)
            else:
                self._values[name, None] = read_number(sql, cell)

    def sum(self, intercept: float, coefficients: Sequence[float]) -> Sql:
        start = self._sql("CAST(:intercept AS DOUBLE)", intercept=float(intercept))
        parts = [self._part(term, float(one)) for term, one in zip(self._terms, coefficients, strict=True) if one]
        return self._sql.chain([start, *parts], "+")

    def _part(self, term: JsonObject, coefficient: float) -> Sql:
        sql = self._sql
        if term.get("kind") != "ramp":
            holds = sql.all_of(map(self._holds, term["conditions"]))
            return sql("CASE WHEN :holds THEN :coefficient ELSE 0 END", holds=holds, coefficient=coefficient)
        return sql(
            ":coefficient * CASE WHEN :x < :min THEN :min WHEN :x > :max THEN :max ELSE COALESCE(:x, :fill) END",
            coefficient=coefficient,
            x=self._values[term["column"], term["part"]],
            **{field: float(term[field]) for field in ("min", "max", "fill")},
        )

    def _holds(self, test: JsonObject) -> Sql:
        sql = self._sql
        column = self._columns[test["column"]]
        value = self._values[column.name, test["part"]]
        if test.get("missing"):
            return sql(":value IS NULL", value=value)
        if (levels := _levels(test)) and column.type in ("category", "flag"):
            return sql.among(value, levels)
        if levels:
            return sql.among(value, [form for level in levels for form in stored_forms(column, number_of_level(level))])
        return sql.all_of(
            sql(f":value {sign} :cut", value=value, cut=stored_cut(column, float(test[end])))
            for end, sign in (("min", ">="), ("max", "<"))
            if test[end] is not None
        )


def _uses(term: JsonObject) -> list[JsonObject]:
    if term.get("kind") == "ramp":
        return [term]
    if term.get("kind", "rule") != "rule" or not term.get("conditions"):
        raise InvalidSpec(f"The term {term['text']!r} is no condition on a table's columns.", param="model")
    return term["conditions"]


def _levels(test: JsonObject) -> list[str]:
    return test.get("values") or ([] if test.get("value") is None else [test["value"]])

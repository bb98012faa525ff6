"""Cells that hold a list of items: `tea;jam`, R's `{tea,jam}` and `c("tea", "jam")`, Python's `['tea', 'jam']`."""

import ast
import warnings
from dataclasses import replace

import numpy as np
import orjson
import polars as pl

from patternwell.data.limits import check_size
from patternwell.data.tables.encoding import coded
from patternwell.data.tables.table import Table, as_text
from patternwell.errors import InvalidSpec, TooLarge, reading
from patternwell.specs.base import JsonObject
from patternwell.specs.datasets import ReadSpec

#: A cell in brackets. Its one group that matches is what lies within them.
BRACKETED = (
    r"(?s)^(?:\[(.*)\]|(?:frozenset\()?\{(.*)\}\)?|(?:c|list)\((.*)\)|\((\s*['\x22].*|[\d\s,]*)\)"
    r"|(?:frozen)?set\(()\)|character\(0()\))$"
)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
#: A list among other columns becomes a flag for each of its items, in at most this many cells.
MAX_FLAG_CELLS = 200_000_000


def is_list_type(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested() and dtype.inner != pl.Binary


def list_columns(table: Table, plan: ReadSpec) -> list[str]:
    """The columns to which `types` gives the type `items`."""
    names = [entry.removesuffix(":items") for entry in plan.types if entry.endswith(":items")]
    return list(dict.fromkeys(table.find(name, "types") for name in names))


def list_options(table: Table, plan: ReadSpec) -> JsonObject:
    """The options that split the lists of new rows in the same way."""
    types = [f"{name}:items" for name in list_columns(table, plan)]
    return {"types": types, "item_separator": plan.item_separator} if types else {}


def split_lists(cells: pl.Series, separator: str | None) -> tuple[np.ndarray, pl.Series]:
    """Each item's cell, by position, and its text. A cell with no item gives one null."""
    if cells.dtype.is_nested() and not is_list_type(cells.dtype):
        raise InvalidSpec(f"The column {cells.name!r} holds no lists of names.", param="types")
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    lists = cells if is_list_type(cells.dtype) else _parsed(as_text(cells), separator or ",")
    items = lists.to_frame("item").with_row_index().explode("item", empty_as_null=True, keep_nulls=True)
    return items["index"].to_numpy(), as_text(items["item"]).alias(cells.name)


def _parsed(cells: pl.Series, separator: str) -> pl.Series:
    text = pl.col("text")
    bare = cells.str.strip_chars().str.replace(BRACKETED, "${1}${2}${3}${4}").to_frame("text")
    bare = bare.select(text.replace(["NA", "NaN", "nan", "NULL", "null"], None))  # a whole list that is missing
    plain = text.str.split(" " if separator == "space" else separator)
    if not bare["text"].str.contains(r"""^\s*['"]""").any():
        return bare.select(plain).to_series()
    is_quoted = text.str.contains(rf"^\s*(?:(?:{_QUOTED}|None|null|nan|NA)[\s,;|]*)+$")
    quoted = text.str.extract_all(_QUOTED)
    escaped = bare.select(quoted.explode()).filter(text.str.contains("\\", literal=True))["text"].unique()
    literals = {literal: f'"{_unescaped(literal)}"' for literal in escaped}
    element = pl.element().replace(literals) if literals else pl.element()
    unquoted = quoted.list.eval(element.str.slice(1).str.head(-1))
    return bare.select(pl.when(is_quoted).then(unquoted).otherwise(plain)).to_series()


def _unescaped(literal: str) -> str:
    """The text of a string as JSON writes it, or else as Python does."""
    try:
        return orjson.loads(literal)
    except orjson.JSONDecodeError:
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(literal).encode(errors="replace").decode()
    except (SyntaxError, ValueError):
        return literal[1:-1]


def with_lists_as_flags(table: Table, plan: ReadSpec, known: list[str] | None = None) -> tuple[Table, ReadSpec]:
    """In place of each list of a table, a flag `column=item` for each item; and the plan with their types.

    `known` is given for new rows: the columns of the training rows, whose flags they get whatever their lists hold.
    """
    names = list_columns(table, plan)
    if not names:
        return table, plan
    columns = []
    types = [entry for entry in plan.types if not entry.endswith(":items")]
    for cells in table.frame:
        if cells.name in names:
            flags = _flags(cells, plan, known)
            columns += flags
            types += [f"{flag.name}:flag" for flag in flags]
        else:
            columns.append(cells)
    if len({cells.name for cells in columns}) < len(columns):
        raise InvalidSpec("An item of a list has the name of another column. Rename that column.", param="types")
    return replace(table, frame=pl.DataFrame(columns)), plan.but(types=types)


def _flags(cells: pl.Series, plan: ReadSpec, known: list[str] | None) -> list[pl.Series]:
    rows, texts = split_lists(cells, plan.item_separator)
    found = coded(texts, plan.missing or ())
    prefix = f"{cells.name}="
    written = [prefix + " ".join(value.split()) if value else "" for value in found.values]
    names = sorted(set(written) - {""}) if known is None else [name for name in known if name.startswith(prefix)]
    try:
        check_size(len(cells), n_columns=len(names))
        if len(names) * len(cells) > MAX_FLAG_CELLS:
            raise TooLarge(f"A table can hold {MAX_FLAG_CELLS:,} flags.")
    except TooLarge as error:
        raise TooLarge(
            f"The lists in {cells.name!r} have {len(names):,} items, each a column. {error.detail}",
            readings=[reading("baskets, without the other columns", format="baskets", item_column=cells.name)],
        ) from None
    places = {name: place for place, name in enumerate(names)}
    item_places = np.array([*(places.get(name, -1) for name in written), -1])[found.codes]
    present = np.zeros((len(names), len(cells)), bool)
    present[item_places[item_places >= 0], rows[item_places >= 0]] = True
    return [pl.Series(name, flags) for name, flags in zip(names, present, strict=True)]

"""Finding the cells that hold a list of items, and what separates those."""

import re

import polars as pl

from patternwell.data.tables.lists import BRACKETED, is_list_type, list_columns
from patternwell.data.tables.roles import roles_of
from patternwell.data.tables.table import Table
from patternwell.specs.datasets import ReadSpec

_GLANCE = 1000
_OPENS = re.compile(r"\s*([\[{]|\w*\()")
_PLURAL = re.compile(r"(?i)(.*[ _])?(items|products|basket|articles)([ _]list)?")


def holds_lists(cells: pl.Series, name: str = "") -> bool:
    """Whether the type or the brackets show lists. Under a `name` such as `items`, separators do too."""
    if cells.dtype != pl.String:
        return is_list_type(cells.dtype) and not cells.dtype.inner.is_float()  # type: ignore[attr-defined]
    if not _PLURAL.fullmatch(name) and not any(map(_OPENS.match, filter(None, cells.head(20).to_list()))):
        return False
    start = cells.head(_GLANCE).drop_nulls().str.strip_chars()
    start = start.filter(~start.is_in(["", "NA"]))
    if not len(start):
        return False
    is_interval = start.str.contains(r"^[\[(][-+\d.e]+, ?[-+\d.e]+[\])]$").all()
    is_object = start.str.contains(r"""^\[?\{\s*(["'][^"']*["']\s*:|\})""").any() and start.str.contains(":").any()
    if is_interval or is_object:
        return False
    is_bracketed = start.str.contains(BRACKETED)
    has_several = start.str.contains(r"""[,;|]|['"\d] ['"\d]""")
    # R writes a list of one item without its c().
    if has_several.any() and is_bracketed.filter(has_several).mean() == 1 and 3 * is_bracketed.sum() > len(start):
        return True
    return bool(_PLURAL.fullmatch(name)) and _are_separated(start)


def _are_separated(cells: pl.Series) -> bool:
    """Whether many cells have a separator, and the parts recur in other company, which those of a name do not."""
    mark = _separator(cells)
    if 2 * cells.str.contains(mark, literal=True).sum() > len(cells) and len(cells) < 20:
        return True
    lists = cells.unique().str.split(mark)
    lengths = lists.list.len()
    return 4 * (lengths > 1).sum() > len(lists) and 3 * lists.explode().str.strip_chars().n_unique() < 2 * lengths.sum()


def _separator(cells: pl.Series) -> str:
    """A semicolon or a bar is seldom part of a name, so a few of them outweigh many commas."""
    counts = {mark: int(cells.str.contains(mark, literal=True).sum()) for mark in ";|,"}
    rare = max(";|", key=counts.__getitem__)
    return rare if 2 * counts[rare] > counts[","] else ","


def plan_lists(table: Table, plan: ReadSpec) -> ReadSpec:
    """Give the type `items` to a column of items that holds lists, and find their separator."""
    item = plan.item_column
    if item and plan.format != "table" and item not in list_columns(table, plan):
        is_typed = item in roles_of(table, plan).types
        if not plan.group_by or (not is_typed and _lists_each_order(table, plan.group_by, item)):
            plan = plan.but(types=[*plan.types, f"{item}:items"])
    texts = [table.frame[name] for name in list_columns(table, plan) if table.frame[name].dtype == pl.String]
    if plan.item_separator or not texts:
        return plan
    cells = pl.concat([one.head(100 * _GLANCE) for one in texts])
    mark = _separator(cells)
    is_spaced = not cells.str.contains(mark, literal=True).any() and cells.str.contains(r"^\[[\d\s]*\]$").all()
    return plan.but(item_separator="space" if is_spaced else mark)


def _lists_each_order(table: Table, keys: list[str], item: str) -> bool:
    cells = table.frame[item]
    if holds_lists(cells):
        return True
    if cells.dtype != pl.String or not cells.head(_GLANCE).str.contains("[,;|]").any():
        return False
    if table.frame.n_unique(keys) < table.frame.height:
        return holds_lists(cells, item)
    return 2 * cells.str.contains("[,;|]").sum() > len(cells) or _are_separated(cells.head(_GLANCE).drop_nulls())

"""Order lines: one line for each item of each order."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.report import Report
from patternwell.data.tables.encoding import coded
from patternwell.data.tables.grid import Row
from patternwell.data.tables.learning import read_target
from patternwell.data.tables.table import Table, as_text
from patternwell.data.target import Target
from patternwell.errors import InvalidSpec
from patternwell.specs.datasets import ReadSpec

_SUFFIX = r"[ _.-]?(id|no|nr|num|number|#)?\.?"
_ORDER = re.compile(rf"(?i)(transaction|trans|txn|order|invoice|basket|receipt|bill|cart|session|tid){_SUFFIX}")
_ITEM = re.compile(r"(?i)(items?|products?|article|sku|stock ?code|description)([ _.-]?(name|description|id|code|no))?")


def _named(names: Sequence[str], pattern: re.Pattern[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(name)]


def order_columns(rows: Sequence[Row]) -> bool:
    """Whether the header names an order and an item, and orders span several lines or list their items."""
    orders, items = _named(rows[0].cells, _ORDER), _named(rows[0].cells, _ITEM)
    if not orders or not items:
        return False
    ids, lists = (
        [cell for row in rows[1:] for cell in row.cells[rows[0].cells.index(name) :][:1]]
        for name in (orders[0], items[0])
    )
    return len(set(ids)) < len(ids) or len(rows[0].cells) == 2 or 2 * sum("," in cell for cell in lists) > len(lists)


def read_orders(table: Table, spec: ReadSpec, report: Report) -> Dataset:
    group, item = (
        _column(table, spec.group_by, _ORDER, 0, "group_by"),
        _column(table, spec.item_column, _ITEM, 1, "item_column"),
    )
    if group == item:
        raise InvalidSpec("group_by and item_column must be different columns.", param="item_column")
    report.note(f"Lines with the same {group!r} are one row, and {item!r} names its items. Other columns are not used.")
    orders = as_text(table.frame[group]).str.strip_chars()
    if (blank := orders.fill_null("") == "").any():
        raise table.fault(int(blank.arg_true()[0]), f"has no value for {group!r}, so its order is not known.")
    lines = pl.DataFrame({"order": orders, "item": as_text(table.frame[item])}).with_row_index()
    if orders.is_unique().all() and 2 * lines["item"].str.contains("[,;|]").sum() > len(orders):
        report.note(f"Each order has one line, so the lists in {item!r} were split into items.")
        mark = max(";|,", key=lambda one: lines["item"].str.contains(one, literal=True).sum())
        lines = lines.with_columns(pl.col("item").str.split(mark)).explode("item")
    lines = lines.with_columns(first=pl.col("index").min().over("order")).sort("first", maintain_order=True)
    starts = np.flatnonzero(np.diff(lines["first"].cast(pl.Int64).to_numpy(), prepend=-1))
    items = coded(lines["item"], spec.missing or ())
    target = read_target(table, spec)
    if target:
        if len(differ := np.flatnonzero(target.codes[lines["index"]] != target.codes[lines["first"]])):
            raise table.fault(
                lines["index"][int(differ[0])], f"has another {target.name!r} than the first line of its order."
            )
        target = Target(target.name, target.levels, target.codes[lines["first"].to_numpy()[starts]])
    reading = spec.model_dump(include={"missing", "separator", "encoding"}, exclude_none=True) | {
        "group_by": group,
        "item_column": item,
    }
    names = [value or "" for value in items.values]
    dataset = Dataset.from_codes(names, np.append(starts, len(lines)), items.codes, target=target, reading=reading)
    if merged := len(lines) - len(dataset.indices):
        report.note(f"{merged} line(s) had no item, or repeated one within their order.")
    return dataset


def _column(table: Table, asked: str | None, pattern: re.Pattern[str], position: int, param: str) -> str:
    names = table.frame.columns
    if asked is not None:
        return table.find(asked, param)
    found = _named(names, pattern)
    readable = [name for name in found if not re.search("(?i)id|code|no|sku", name)] if position else found
    if len(readable or found) == 1:
        return (readable or found)[0]
    if len(names) == 2:
        return names[position]
    raise InvalidSpec(f"Set {param} to one of the columns {', '.join(map(repr, (found or names)[:30]))}.", param=param)

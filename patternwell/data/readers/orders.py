"""Order lines and event logs: one line for each item of an order, or for each activity of a case."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.names import number_items, occurrences
from patternwell.data.report import Report
from patternwell.data.sequences import Sequences
from patternwell.data.tables.amounts import read_amounts
from patternwell.data.tables.encoding import coded
from patternwell.data.tables.groups import Groups
from patternwell.data.tables.lists import list_columns, list_options, split_lists
from patternwell.data.tables.table import Table
from patternwell.data.tables.times import read_times
from patternwell.errors import InvalidFile, InvalidSpec, reading
from patternwell.specs.datasets import ReadSpec

#: The options that new rows are read with.
_KEPT_OPTIONS = {
    *("group_by", "item_column", "order_by", "quantity", "price"),
    *("missing", "dates"),
}
#: Sums are rounded to this many decimals before their sign counts, so that 0.1 + 0.2 - 0.3 is nothing.
_DECIMALS = 9


class _Entries(NamedTuple):
    """One for each item that a line names, and one with the item -1 for a line that names none."""

    lines: np.ndarray  # rows of the table
    baskets: np.ndarray  # the order of each, or in a log its event; ascending
    items: np.ndarray

    def where(self, kept: np.ndarray) -> "_Entries":
        return _Entries(self.lines[kept], self.baskets[kept], self.items[kept])


def read_orders(table: Table, plan: ReadSpec, report: Report) -> Dataset:
    """A row for each order, or for the format `events` a sequence for each case."""
    item_column = table.find(plan.item_column or "", "item_column")
    groups = Groups.of(table, plan, report)
    if item_column in groups.keys:
        raise InvalidSpec("group_by and item_column must be different columns.", param="item_column")
    _describe(groups, item_column, plan, report)

    lines = np.flatnonzero(groups.owners >= 0)
    if plan.format == "events":
        lines, baskets, plan = _events(table, groups, lines, plan, report)
    else:
        baskets = groups.owners[lines]
        if (baskets[1:] < baskets[:-1]).any():
            lines = lines[np.argsort(baskets, kind="stable")]
            baskets = groups.owners[lines]
    names, entries = _named_entries(table, item_column, lines, baskets, plan)
    entries = _without_blanks(table, groups, entries, report)
    amounts = None
    if plan.quantity or plan.price:
        entries, amounts = _bought(table, groups, entries, plan, report)

    row_lengths = occurrences(groups.owners[entries.lines], groups.count)
    row_starts = np.cumulative_sum(row_lengths, include_initial=True)
    if plan.format == "events":
        item_starts = np.append(np.flatnonzero(np.diff(entries.baskets, prepend=-1)), len(entries.lines))
        event_starts = np.searchsorted(item_starts, row_starts)
        dataset: Dataset = Sequences.from_events(names, event_starts, item_starts, entries.items, amounts)
    else:
        dataset = Dataset.from_codes(names, row_starts, entries.items, amounts)
        if repeats := len(entries.lines) - len(dataset.indices):
            report.note(f"An item counts once in its order, and {repeats:,} came again.")
    options = plan.model_dump(include=_KEPT_OPTIONS, exclude_defaults=True) | list_options(table, plan)
    return groups.labelled(replace(dataset, reading=options), plan, report)


def _describe(groups: Groups, item_column: str, plan: ReadSpec, report: Report) -> None:
    keys = " and ".join(map(repr, groups.keys))
    rows = f"Lines with the same {keys} are one row" if keys else "Each line is one row"
    report.note(f"{rows}, and {item_column!r} names its items.")
    if plan.order_by:
        times = " and ".join(map(repr, plan.order_by))
        report.note(f"A row is a sequence in the order of {times}. Lines of equal time are one event.")
    elif plan.format == "events":
        report.note("A row is a sequence in the order of the file, and each line is one event.")
    if factors := [repr(name) for name in (plan.quantity, plan.price) if name]:
        report.note(f"An item's value is {' × '.join(factors)}.")


def _events(
    table: Table, groups: Groups, lines: np.ndarray, plan: ReadSpec, report: Report
) -> tuple[np.ndarray, np.ndarray, ReadSpec]:
    """The lines by case and time, the event of each, and the plan with the order of day and month that they show."""
    keys = [pl.Series(groups.owners)]
    for name in plan.order_by or ():
        times, date_order = read_times(table, table.find(name, "order_by"), plan)
        plan = plan.but(dates=plan.dates or date_order)
        untimed = times.is_null().to_numpy()[lines]
        table.leave_out(lines[untimed], f"no value for {times.name!r}", report)
        lines = lines[~untimed]
        keys.append(times)
    for row in np.flatnonzero(np.bincount(groups.owners[lines], minlength=groups.count) == 0).tolist():
        report.void_rows[row] = "No line of this case has a time."
    line_numbers = pl.int_range(table.frame.height, eager=True)
    if not plan.order_by:
        keys.append(line_numbers)
    by = {f"key {at}": key for at, key in enumerate(keys)}
    ordered = pl.DataFrame(by | {"line": line_numbers})[lines].sort(list(by))
    is_new = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in by)
    events = ordered.select(is_new.cum_sum().cast(pl.Int64)).to_series()
    return ordered["line"].to_numpy(), events.to_numpy(), plan


def _named_entries(
    table: Table, column: str, lines: np.ndarray, baskets: np.ndarray, plan: ReadSpec
) -> tuple[tuple[str, ...], _Entries]:
    cells = table.cells(column)
    if column in list_columns(table, plan):
        if plan.quantity or plan.price:
            raise InvalidSpec(
                f"{column!r} holds lists, so a line has no one quantity or price.",
                param="quantity" if plan.quantity else "price",
            )
        places, cells = split_lists(cells.gather(lines), plan.item_separator)
        lines, baskets = lines[places], baskets[places]
        found = coded(cells, plan.missing or ())
        codes = found.codes
    else:
        found = coded(cells, plan.missing or ())
        codes = found.codes[lines]
    names, numbers = number_items([value or "" for value in found.values], codes)
    return names, _Entries(lines, baskets, numbers[codes + 1])


def _without_blanks(table: Table, groups: Groups, entries: _Entries, report: Report) -> _Entries:
    """An order that names no item at all stays, as an empty row: its label still says something."""
    named = entries.items >= 0
    if named.all():
        return entries
    kept = entries.where(named)
    is_filled = np.bincount(groups.owners[kept.lines], minlength=groups.count) > 0
    has_item = np.bincount(kept.lines, minlength=table.frame.height) > 0
    blank_lines = np.unique(entries.lines[~named & ~has_item[entries.lines]])
    table.leave_out(blank_lines[is_filled[groups.owners[blank_lines]]], "no item", report)
    if n_empty := groups.count - int(is_filled.sum()):
        report.note(f"{n_empty:,} row(s) name no item, and are empty.")
    return kept


def _bought(
    table: Table, groups: Groups, entries: _Entries, plan: ReadSpec, report: Report
) -> tuple[_Entries, np.ndarray]:
    """The entries of what was bought and kept, and what each is worth. A return counts against its own basket."""
    quantities = _factor(table, plan.quantity, "quantity", plan)[entries.lines]
    amounts = _factor(table, plan.price, "price", plan)[entries.lines]
    amounts *= quantities
    if (unknown := np.isnan(amounts)).any():
        report.note(f"{unknown.sum():,} line(s) lack a quantity or a price. Their items count, and are worth 0.")
        amounts[unknown] = 0
        quantities[np.isnan(quantities)] = 1
    if not np.isfinite(np.abs(amounts).sum()):
        raise table.fault(int(entries.lines[np.abs(amounts).argmax()]), "has a value that is too large.")

    is_return = (quantities <= 0) | (amounts < 0)
    if not is_return.any():
        return entries, amounts
    has_return = np.zeros(entries.baskets[-1] + 1, bool)
    has_return[entries.baskets[is_return]] = True
    in_doubt = np.flatnonzero(has_return[entries.baskets])
    pairs = entries.baskets[in_doubt].astype(np.int64) * (int(entries.items.max()) + 1) + entries.items[in_doubt]
    pair_of = np.unique(pairs, return_inverse=True)[1]
    net_quantities = np.bincount(pair_of, quantities[in_doubt]).round(_DECIMALS)
    net_amounts = np.bincount(pair_of, amounts[in_doubt])
    amounts[in_doubt[net_amounts[pair_of] < 0]] = 0
    kept = np.ones(len(amounts), bool)
    kept[in_doubt] = ((net_quantities > 0) & (net_amounts.round(_DECIMALS) >= 0))[pair_of]

    table.leave_out(np.sort(entries.lines[~kept]), "returned, refunded, or a quantity of 0", report)
    bought = entries.where(kept)
    with_returns = groups.owners[entries.lines[~kept]]
    n_bought = occurrences(groups.owners[bought.lines], groups.count)
    for row in np.unique(with_returns[n_bought[with_returns] == 0]).tolist():
        report.void_rows[row] = "Nothing in this order was bought."
    return bought, amounts[kept]


def _factor(table: Table, name: str | None, param: str, plan: ReadSpec) -> np.ndarray:
    if name is None:
        return np.ones(table.frame.height)
    column = table.find(name, param)
    try:
        return read_amounts(table, column, plan)
    except InvalidFile as error:
        unused = reading(f"order lines without {column!r}", ignore=[*plan.ignore, column])
        error.more["readings"] = error.readings or [unused]
        raise

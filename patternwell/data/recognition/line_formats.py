"""Telling order lines, event logs and lists in a cell from an ordinary table."""

import re

import polars as pl

from patternwell.data.recognition.candidates import (
    ACTIVITY,
    CASE,
    CLOCK,
    ITEM,
    NUMBER,
    NUMBERED_ORDER,
    ORDER,
    PERSON,
    PRICE,
    QUANTITY,
    TIME,
    Candidates,
    named,
    readable,
    time_columns,
    varying_names,
)
from patternwell.data.recognition.lists import holds_lists
from patternwell.data.tables.lists import list_columns
from patternwell.data.tables.roles import roles_of
from patternwell.errors import ambiguous, reading
from patternwell.specs.datasets import ReadSpec

_AS_TABLE = reading("a table, with a row for each line", format="table")
#: Many lines with no more than so many values are groups of a table, unless the values are called numbers or ids.
_FEW_KEYS = 5
_MANY_LINES = 30


def plan_line_format(columns: Candidates, plan: ReadSpec) -> ReadSpec:
    """The plan with the format that the columns show, or still with `auto` for an ordinary table."""
    items = columns.named(ITEM)
    activities = [name for name in columns.named(ACTIVITY) if columns.holds_names(name)]
    if plan.group_by or plan.item_column or plan.quantity or plan.price:
        is_log = activities and not (plan.item_column or items) and time_columns(columns, plan)
        return plan.but(format="events" if is_log else "orders")
    if not columns.table.headed:
        return plan
    if cell := _list_of_items(columns, plan):
        return plan.but(format="orders", item_column=cell)

    keys = columns.keys(f"{ORDER}|{NUMBERED_ORDER}")
    orders = [name for name in keys if not _is_category(columns, name)]
    if items and orders:
        return _as_orders(columns, plan, orders)
    if items and not keys and columns.named(ORDER) and columns.table.frame.width == 2:
        return plan.but(format="orders")
    if activities and (cases := columns.keys(CASE) or orders or columns.keys(PERSON)):
        return _as_log(columns, plan, cases[0], activities[0])
    if items and not columns.named(ORDER) and (people := columns.keys(PERSON)):
        return _as_purchases(columns, plan, people[0], readable(items)[0])
    if items and columns.named("lineitemname"):  # as shops export orders, which they key by any name
        keys = [name for name in columns.free if name not in items and not columns.is_unique(name)][:3]
        if keys and all(re.fullmatch(r"#\w+", text) for text in columns.glance(keys[0])):
            return plan.but(format="orders", group_by=keys[:1])
        choices = [reading(f"an order for each {name!r}", group_by=[name]) for name in keys]
        if choices:
            raise ambiguous("The lines are items of orders, and no column is called an order.", *choices, _AS_TABLE)
    if numbered := columns.keys(NUMBERED_ORDER):
        return _as_unnamed_items(columns, plan, numbered[0])
    _ask_about_lists(columns, plan, items)
    _ask_about_pairs(columns, plan)
    _ask_about_unnamed_activities(columns, plan)
    return plan


def _is_category(columns: Candidates, name: str) -> bool:
    """Whether a column such as `order` or `transaction` holds kinds of things: Rodentia, debit, or 1 to 3."""
    if named([name], NUMBERED_ORDER) or columns.table.frame.height < _MANY_LINES:
        return False
    if not columns.is_scattered(name) or _second_keys(columns, name):
        return False
    return not any(re.search(r"\d", text) for text in columns.glance(name)) or _has_few_keys(columns, name)


def _has_few_keys(columns: Candidates, name: str) -> bool:
    cells = columns.table.cells(name)
    return len(cells) >= _MANY_LINES and bool(_measurements(columns, [name])) and cells.n_unique() <= _FEW_KEYS


def _second_keys(columns: Candidates, key: str) -> list[str]:
    """Where each shop or day numbers its orders anew: the columns with which the key has one run for each value."""
    runs = columns.run_lengths(key)
    start = columns.table.frame.head(int(runs.sum()))
    if 3 * len(runs) > 2 * start.height or not columns.is_scattered(key):
        return []
    usual = {key, *columns.named(f"{ITEM}|{QUANTITY}|{PRICE}")}
    others = [name for name in columns.free[:30] if name not in usual and columns.glance(name)]
    return [name for name in others if start.n_unique([name, key]) == len(runs)]


def _measurements(columns: Candidates, keys: list[str]) -> list[str]:
    """The columns of numbers that order lines have no use for."""
    usual = {*keys, *columns.named(f"{ITEM}|{QUANTITY}|{PRICE}|{PERSON}|{TIME}|.*{NUMBER}|column1|unnamed0")}
    return [name for name in columns.free if name not in usual and columns.holds_numbers(name)]


def _as_orders(columns: Candidates, plan: ReadSpec, keys: list[str]) -> ReadSpec:
    """A `bill` whose values come here and there among measurements may be one of them."""
    key = (named(keys, NUMBERED_ORDER) or keys)[0]
    orders = reading(f"an order for each {key!r}", format="orders", group_by=[key])
    if seconds := _second_keys(columns, key):
        pairs = [reading(f"an order for each {name!r} and {key!r}", group_by=[name, key]) for name in seconds]
        raise ambiguous(f"The values of {key!r} start again with each {seconds[0]!r}.", *pairs, orders)
    if not named([key], NUMBERED_ORDER):
        is_among_measurements = all(map(columns.is_scattered, keys)) and len(_measurements(columns, keys)) > 1
        if is_among_measurements or _has_few_keys(columns, key):
            raise ambiguous(f"Lines share their {key!r}, and hold measurements too.", orders, _AS_TABLE)
    return plan.but(format="orders")


def _ask_about_unnamed_activities(columns: Candidates, plan: ReadSpec) -> None:
    """A case or a person, a time, and one column of names, with nothing else."""
    cases = columns.keys(CASE) or columns.keys(PERSON)
    if len(columns.free) != 3 or not cases:
        return
    names = varying_names(columns, cases[:1])
    times = [text for name in columns.free if columns.holds_times(name) for text in columns.glance(name)]
    is_panel = not named(cases, CASE) and not any(map(CLOCK.search, times))  # a person's state on each day
    if len(names) == 1 and times and not is_panel:
        log = reading(f"a sequence for each {cases[0]!r}", format="events", group_by=cases[:1], item_column=names[0])
        raise ambiguous(f"Lines share their {cases[0]!r}, and each has a time.", log, _AS_TABLE)


def _ask_about_pairs(columns: Candidates, plan: ReadSpec) -> None:
    """Two columns of any names: codes in short runs of uneven length, and names that seldom come twice in a run."""
    frame = columns.table.frame
    if frame.width != 2 or len(columns.free) != 2 or frame.height < _MANY_LINES or plan.types or plan.cuts:
        return
    key, item = columns.free
    if not all(re.fullmatch(r"[\w#-]*\d", text) for text in columns.glance(key)) or not columns.holds_names(item):
        return
    runs = columns.run_lengths(key)
    are_like_orders = len(runs) >= 10 and runs.n_unique() > 2 and 3 * len(runs) <= 2 * runs.sum()
    if are_like_orders and not columns.is_scattered(key) and frame.n_unique() >= 0.9 * frame.height:
        orders = reading(f"orders of {item!r}", format="orders", group_by=[key], item_column=item)
        raise ambiguous(f"Lines in a row share a {key!r}.", orders, _AS_TABLE)


def _ask_about_lists(columns: Candidates, plan: ReadSpec, names: list[str]) -> None:
    """Text that lists items, beside other columns, would else become a category for each list."""
    roles = roles_of(columns.table, plan)
    for name in names:
        cells = columns.table.frame[name]
        if cells.dtype == pl.String and not roles.type_of(name) and holds_lists(cells, name):
            raise ambiguous(
                f"The column {name!r} holds lists, beside other columns.",
                reading("baskets, without the other columns", format="baskets", item_column=name),
                reading("a table with a flag for each item", format="table", types=[*plan.types, f"{name}:items"]),
                reading("a table in which each list is one value", format="table"),
            )


def _list_of_items(columns: Candidates, plan: ReadSpec) -> str | None:
    """The column with each row's basket: one named for items, or one beside which nothing else could give items."""
    table = columns.table
    declared = list_columns(table, plan)
    texts = set(table.frame.select(pl.selectors.string() | pl.selectors.nested()).columns)
    found = declared or [name for name in columns.free if name in texts and holds_lists(table.cells(name), name)]
    if len(found) != 1:
        return None
    if not declared and named(found, f"{ITEM}|baskets?") and columns.named(ORDER):
        return found[0]
    others = [name for name in columns.free if name != found[0]]
    identifiers = named(others, rf".*{NUMBER}|{ORDER}|{PERSON}|index|name|title|column\d+|unnamed0|")
    first = table.frame.to_series()
    if len(first) >= _MANY_LINES and first.dtype.is_integer() and (first.diff() == 1).all():
        identifiers.append(first.name)
    is_alone = all(name in identifiers and columns.is_unique(name) for name in others)
    return found[0] if is_alone else None


def _as_log(columns: Candidates, plan: ReadSpec, case: str, activity: str) -> ReadSpec:
    """Sensor readings and panels also have a person, an activity and a time, but among many measurements."""
    times = time_columns(columns, plan)
    is_case = bool(named([case], CASE))
    if not times and not is_case:
        return plan
    # Beside a person, even one number may be what the table is about, such as a mark for a task.
    n_allowed = 1 if is_case else 0
    if (times and is_case) or len(_measurements(columns, [case, activity, *times])) <= n_allowed:
        return plan.but(format="events")
    log = reading(f"a sequence for each {case!r}", format="events", group_by=[case], item_column=activity)
    raise ambiguous(f"Lines share a {case!r}, and {activity!r} names what happened.", log, _AS_TABLE)


def _as_purchases(columns: Candidates, plan: ReadSpec, person: str, item: str) -> ReadSpec:
    """Lines that say who bought what, but in which order only by their date, if at all."""
    known = {person, *columns.named(f"{ITEM}|{QUANTITY}|{PRICE}")}
    others = [name for name in columns.free if name not in known]
    if not others and plan.target is None:
        return plan.but(format="orders", group_by=[person])
    days = [name for name in others if columns.holds_times(name)]
    if not days or len(others) - len(days) > 1:
        return plan
    raise ambiguous(
        f"Lines share a {person!r}, and no column numbers the orders.",
        reading(f"a basket for each {person!r} and {days[0]!r}", group_by=[person, days[0]], item_column=item),
        reading(f"a basket for each {person!r}", group_by=[person], item_column=item),
        reading(f"a sequence for each {person!r}", group_by=[person], item_column=item, order_by=days[:1]),
        _AS_TABLE,
    )


def _as_unnamed_items(columns: Candidates, plan: ReadSpec, order: str) -> ReadSpec:
    """Numbered orders of several lines, with no column that is called an item."""
    candidates = varying_names(columns, [order])
    if not candidates or 10 * columns.table.frame[order].n_unique() > 9 * columns.table.frame.height:
        return plan
    amounts = columns.named(f"{QUANTITY}|{PRICE}")
    if len(candidates) == 1 and (amounts or len(columns.free) <= 3):
        return plan.but(format="orders", group_by=[order], item_column=candidates[0])
    choices = [reading(f"orders of {name!r}", group_by=[order], item_column=name) for name in candidates]
    raise ambiguous(f"Lines share their {order!r}, and no column is called an item.", *choices, _AS_TABLE)

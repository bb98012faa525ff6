"""Finding the columns of order lines, of event logs and of lists in a cell."""

from collections.abc import Sequence

from patternwell.data.recognition.candidates import (
    ACTIVITY,
    CASE,
    ITEM,
    NUMBERED_ORDER,
    ORDER,
    PERSON,
    PRICE,
    QUANTITY,
    Candidates,
    named,
    readable,
    time_columns,
    varying_names,
)
from patternwell.data.recognition.line_formats import plan_line_format
from patternwell.data.recognition.lists import holds_lists, plan_lists
from patternwell.data.tables.lists import list_columns
from patternwell.data.tables.table import Table
from patternwell.errors import InvalidSpec, Reading, ambiguous, reading
from patternwell.specs.datasets import ReadSpec


def names_lines(header: Sequence[str]) -> bool:
    """Whether a row reads as the header of order lines or of an event log."""
    has_key = named(header, f"{ORDER}|{NUMBERED_ORDER}|{CASE}|{PERSON}")
    return bool(has_key and named(header, f"{ITEM}|{ACTIVITY}"))


def plan_orders(table: Table, plan: ReadSpec) -> ReadSpec:
    """A complete plan of the format `orders`, `events` or `baskets`, or else the plan as it came."""
    plan = plan.but(
        group_by=table.find_all(plan.group_by, "group_by") or None,
        order_by=table.find_all(plan.order_by, "order_by") or None,
    )
    columns = Candidates(table, plan)
    if plan.format == "sequences" or (plan.order_by and plan.format in ("auto", "orders")):
        plan = plan.but(format="events")
    elif plan.format == "baskets":
        return _plan_baskets(columns, plan)
    elif plan.format == "auto":
        plan = plan_line_format(columns, plan)
    if plan.format not in ("orders", "events"):
        return plan

    item = table.find(plan.item_column or _item_column(columns, plan), "item_column")
    plan = plan.but(item_column=item)
    if not plan.group_by and (plan.format == "events" or not _is_whole_order(columns, plan, item)):
        plan = plan.but(group_by=[_key_column(columns, plan)])
    plan = plan_lists(table, plan)
    if not plan.group_by:
        return plan.but(format="baskets")
    if plan.format == "events" and not plan.order_by:
        plan = plan.but(order_by=time_columns(columns, plan) or None)
    return plan.but(
        quantity=_factor(columns, plan, "quantity", QUANTITY),
        price=_factor(columns, plan, "price", PRICE),
    )


def _is_whole_order(columns: Candidates, plan: ReadSpec, item: str) -> bool:
    """Whether each line lists all the items of its order."""
    is_list = item in list_columns(columns.table, plan) or holds_lists(columns.table.cells(item), item)
    return is_list and not columns.keys(NUMBERED_ORDER) and not columns.keys(ORDER)


def _plan_baskets(columns: Candidates, plan: ReadSpec) -> ReadSpec:
    """With no column of lists, the cells of a row are its items."""
    table = columns.table
    if plan.group_by:
        return plan_orders(table, plan.but(format="orders"))
    found = list_columns(table, plan) or [name for name in columns.free if holds_lists(table.frame[name], name)]
    if plan.item_column is None and not found:
        return plan
    item = plan.item_column or _only(found, columns, plan, "item_column", "the items")
    return plan_lists(table, plan.but(item_column=table.find(item, "item_column")))


def _item_column(columns: Candidates, plan: ReadSpec) -> str:
    table = columns.table
    found = list_columns(table, plan)
    if not found and plan.format == "events":
        found = readable(columns.named(ACTIVITY))
    found = found or readable(columns.named(ITEM))
    found = found or [name for name in columns.free if holds_lists(table.frame[name])]
    keys = plan.group_by or []
    if not found and table.frame.width == 2:
        return columns.free[-1] if columns.free else table.frame.columns[1]
    if not found and (keys := keys or columns.keys(f"{ORDER}|{NUMBERED_ORDER}|{CASE}")[:1]):
        found = varying_names(columns, keys)
    return _only(found, columns, plan, "item_column", "the items")


def _key_column(columns: Candidates, plan: ReadSpec) -> str:
    patterns = [NUMBERED_ORDER, ORDER, CASE, PERSON]
    if plan.format == "events":
        patterns.insert(0, CASE)
    others = [name for name in columns.free if name != plan.item_column]
    choices = [columns.keys(pattern) for pattern in patterns] + [named(others, pattern) for pattern in patterns]
    if columns.table.frame.width == 2:
        choices.append(others)
    found = next(filter(None, choices), [])
    return _only(found, columns, plan, "group_by", "the rows")


def _only(found: list[str], columns: Candidates, plan: ReadSpec, param: str, what: str) -> str:
    if len(found) == 1:
        return found[0]
    names = (found or [name for name in columns.free if name != plan.item_column and columns.glance(name)])[:30]
    readings: list[Reading] = [reading(f"{name!r} names {what}", **{param: name}) for name in names]
    listed = ", ".join(map(repr, names))
    raise InvalidSpec(f"Set {param} to one of the columns {listed}.", param=param, readings=readings)


def _factor(columns: Candidates, plan: ReadSpec, param: str, pattern: str) -> str | None:
    """The column of quantities or of prices. `ignore` sets one aside."""
    if given := getattr(plan, param):
        name = columns.table.find(given, param)
        return None if name in columns.ignored else name
    if plan.format == "events" or list_columns(columns.table, plan):
        return None
    found = [name for name in columns.named(pattern) if name != plan.item_column and columns.holds_numbers(name)]
    if len(found) > 1:
        choices = [reading(f"the {param} in {name!r}", **{param: name}) for name in found]
        raise ambiguous(f"Several columns could hold the {param}.", *choices)
    return found[0] if found else None
